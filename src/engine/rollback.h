/* Putting a state back as a snapshot has it. */
#ifndef STATEFIX_ENGINE_ROLLBACK_H
#define STATEFIX_ENGINE_ROLLBACK_H

#include "engine/state.h"

struct restoration {
    const struct snapshot *snapshot;
    struct bytes stored;
    struct encoding encoding;
    struct graph *graph;
    bool needed;
};

/* Chooses the snapshot, and restores it if that is needed and this is no dry run. */
int rollback_state(struct state *state, struct restoration *restoration, struct error *err);

#endif
