/* What the sources of evidence may ask of the world around a state. The engine answers. */
#ifndef STATEFIX_MODEL_SURROUNDINGS_H
#define STATEFIX_MODEL_SURROUNDINGS_H

#include "model/evidence.h"
#include "model/references.h"

/* Another layer's state, which is only ever read. */
struct layer {
    const char *name;
    struct evidence *evidence;
    struct project *project; /* or NULL */
};

/* What lies around a state. Each function returns what lasts as long as the state. */
struct surroundings {
    struct project *project; /* or NULL */

    /*
     * The kubeconfig files, or with none the user's own, as one document. NULL if there is no such
     * file, or if one is broken, which sets *problem.
     */
    const json_t *(*kubeconfig)(void *context, const string_list *paths, const char **problem);

    /*
     * The state that an output is read from: as it is now if `age` is 0, or an earlier version.
     * NULL if there is none so old. Each is fetched only when it is first asked for.
     */
    const struct layer *(*layer)(void *context, const struct origin *output, size_t age);

    void *context;
};

#endif
