/* Finding and reading the state of another layer. It is never locked or written. */
#ifndef STATEFIX_ENGINE_LAYERS_H
#define STATEFIX_ENGINE_LAYERS_H

#include "engine/state.h"
#include "evidence/gather.h"

struct layer_versions;

/* Of the state that the output is read from. Never NULL: what cannot be read is a notice. */
struct layer_versions *layer_find(struct state *state, const state_list *others,
                                  const struct origin *output);

/* The newest that holds anything has age 0. NULL if there is none so old. */
const struct layer *layer_version(struct layer_versions *versions, size_t age);

#endif
