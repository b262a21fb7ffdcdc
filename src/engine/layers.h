/* Finding and reading the state of another layer. It is never locked or written. */
#ifndef STATEFIX_ENGINE_LAYERS_H
#define STATEFIX_ENGINE_LAYERS_H

#include "engine/state.h"
#include "evidence/gather.h"

/* The state that the output is read from, then its backup. What cannot be read is a notice. */
layer_list layers_read(struct state *state, const struct origin *output);

#endif
