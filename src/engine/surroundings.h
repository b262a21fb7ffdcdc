/* What lies around a state: its project's files, kubeconfigs, and the states of other layers. */
#ifndef STATEFIX_ENGINE_SURROUNDINGS_H
#define STATEFIX_ENGINE_SURROUNDINGS_H

#include "engine/state.h"
#include "evidence/gather.h"

/*
 * Sets state->surroundings. It never fails: what cannot be read is evidence, or a notice. `others`
 * are the states of the same run, which may be its other layers.
 */
void surroundings_open(struct state *state, const state_list *others);

/* The evidence about an older version of the state, in the same surroundings. */
struct evidence *gather_older(struct state *state, struct graph *older, const string_list *assumed);

#endif
