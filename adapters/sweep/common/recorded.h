/* What states tell a sweep: where to look, what to protect, and what caused a leftover. */
#ifndef STATEFIX_ADAPTERS_SWEEP_COMMON_RECORDED_H
#define STATEFIX_ADAPTERS_SWEEP_COMMON_RECORDED_H

#include "model/graph.h"

/* An EKS or a GKE cluster. */
struct recorded_cluster {
    const char *name, *region, *account; /* for GKE, the location and the project */
    const char *vpc;                     /* or NULL; for GKE, "projects/P/global/networks/N" */
    const char *alias; /* what its load balancer controller was told to call it; or NULL */
    int64_t created;
    const char *entry;
};

/* A VPC or a Google Cloud network that a current state manages. */
struct recorded_network {
    const char *id, *region, *account;
    const char *entry;
};

typedef LIST(struct recorded_cluster) recorded_cluster_list;
typedef LIST(struct recorded_network) recorded_network_list;

/* The maps lead to a state entry's name. They outlive the graphs that they were read from. */
struct recorded {
    struct arena *arena;
    size_t states;
    recorded_cluster_list eks_clusters, gke_clusters;
    recorded_network_list vpcs, gcp_networks;
    struct map uids;      /* of Kubernetes objects, in any of the states */
    bool has_uids;        /* a current state has some */
    bool uses_kubernetes; /* any state has an object or a release */
    struct map managed;   /* by a current state: ids, ARNs, uids and object keys */
    struct map mentioned; /* ids, ARNs and host names that something in a current state refers to */
    struct map causes;    /* object keys and balancers' host names, in any of the states */
};

/* `older` names an older state, and is NULL for a current one. Add the current ones first. */
void recorded_add(struct recorded *recorded, struct graph *graph, const char *older);

/* For a state that says nothing of where to look: only what it manages or mentions is added. */
void recorded_protect(struct recorded *recorded, struct graph *graph);

/* The key of a Kubernetes object, or of a Helm release with the kind "release". */
const char *recorded_key(struct arena *arena, const char *kind, const char *namespace,
                         const char *name);

/* The host name by which a balancer is known in `mentioned`, from any way to write it; or NULL. */
const char *recorded_balancer_host(struct arena *arena, const char *address);

/* Whether the entry is an Ingress or a Service of type LoadBalancer. */
bool recorded_wants_balancer(struct graph *graph, const struct node *node);

#endif
