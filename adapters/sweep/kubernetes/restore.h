/* From a sweep's snapshot to what `kubectl apply` accepts. */
#ifndef STATEFIX_ADAPTERS_SWEEP_KUBERNETES_RESTORE_H
#define STATEFIX_ADAPTERS_SWEEP_KUBERNETES_RESTORE_H

#include "base/document.h"

struct restoration {
    json_t *list;        /* a v1 List, in the order in which its items can be made */
    string_list caveats; /* what does not come back, and why */
};

/* Changes the snapshot's objects in place. */
int restoration_make(struct arena *arena, json_t *snapshot, struct restoration *restoration,
                     struct error *err);

#endif
