/* What states tell a sweep: which clusters to look at, what to spare, and what caused a leftover.
 */
#ifndef STATEFIX_ADAPTERS_SWEEP_RECORDS_H
#define STATEFIX_ADAPTERS_SWEEP_RECORDS_H

#include "model/graph.h"

/* An EKS cluster. */
struct recorded_cluster {
    const char *name, *region, *account;
    const char *vpc; /* or NULL */
    int64_t created;
    const char *entry;
};

/* The maps lead to a state entry's name. They outlive the graphs that they were read from. */
struct records {
    struct arena *arena;
    size_t states;
    LIST(struct recorded_cluster) clusters;
    struct map uids;      /* of Kubernetes objects, in any of the states */
    bool has_uids;        /* a current state has some */
    bool uses_kubernetes; /* any state has an object or a release */
    struct map held;      /* what a current state manages: ids, ARNs, uids and object keys */
    struct map mentioned; /* ids and ARNs that something in a current state refers to */
    struct map causes;    /* object keys and balancers' host names, in any of the states */
};

/* `older` names an older state, and is NULL for a current one. Add the current ones first. */
void records_add(struct records *records, struct graph *graph, const char *older);

/* The key of a Kubernetes object, or of a Helm release with the kind "release". */
const char *records_key(struct arena *arena, const char *kind, const char *namespace,
                        const char *name);

/* Whether the entry is an Ingress or a Service of type LoadBalancer. */
bool records_wants_balancer(struct graph *graph, const struct node *node);

#endif
