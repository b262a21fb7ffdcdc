/* A state's older versions: backups, the backend's history, snapshots and --previous. */
#ifndef STATEFIX_ENGINE_OLDER_H
#define STATEFIX_ENGINE_OLDER_H

#include "engine/state.h"

/*
 * Consults the older states that are at hand. `revealed`: secrets come from the native
 * tool. `alone`: it is the only state of the run, so each --previous must be its own.
 */
int older_states_consult(struct state *state, bool revealed, bool alone, struct error *err);

/* Shows each older state that is at hand to `visit`. The graph lasts only for the call. */
int older_states_visit(struct state *state, bool alone,
                       void (*visit)(struct graph *older, const char *name, void *context),
                       void *context, struct error *err);

/* The same for the snapshots of its prunes alone. */
void older_snapshots_visit(struct state *state,
                           void (*visit)(struct graph *older, const char *name, void *context),
                           void *context);

#endif
