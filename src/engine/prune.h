/* Carrying out a state's plan. */
#ifndef STATEFIX_ENGINE_PRUNE_H
#define STATEFIX_ENGINE_PRUNE_H

#include "engine/state.h"

/* Loads a state that is about to be pruned. *limit is the most that may be removed from it. */
int prune_load(struct state *state, size_t *limit, struct error *err);

/* Adds what the plan would change, having checked it as a write would. */
int prune_diff(struct state *state, struct outline *outline, struct error *err);

/* Asks, and writes, unless this is a dry run or the plan removes nothing. */
int prune_apply(struct state *state, size_t limit, struct error *err);

#endif
