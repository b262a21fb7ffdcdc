/* Which kinds a cluster serves, and under which plural and scope. Neither is ever guessed. */
#ifndef STATEFIX_ADAPTERS_PROBE_KUBERNETES_DISCOVERY_H
#define STATEFIX_ADAPTERS_PROBE_KUBERNETES_DISCOVERY_H

#include "adapters/probe/kubernetes/client.h"

struct kube_resource {
    const char *group;       /* "" for the core group */
    const char *api_version; /* the most preferred one that serves it */
    const char *kind, *plural;
    bool namespaced, listable, deletable;
};

struct kube_discovery {
    LIST(struct kube_resource) resources; /* each once; no subresources */
    string_list broken;                   /* the "group/version"s that did not answer */
    const char *failure;                  /* why nothing is known; or NULL */
    bool obstructed;                      /* that failure, as kube_call_is_obstructed() has it */
};

/* Sends the first call of kube_discover() without waiting, so that many clusters share a timeout.
 */
void kube_discover_ahead(struct kube_client *client);

/* Asked once a run for each client. It waits, so it is not to be called from a call's `done`. */
const struct kube_discovery *kube_discover(struct kube_client *client);

/* Asks again, for a run that has changed what the cluster serves. */
const struct kube_discovery *kube_discover_afresh(struct kube_client *client);

/* By kind or by plural. NULL means "not served" only if the group is not broken. */
const struct kube_resource *kube_resource_find(const struct kube_discovery *discovery,
                                               const char *group, const char *name);
bool kube_group_is_broken(const struct kube_discovery *discovery, const char *group);

/* "apps" for "apps/v1", and "" for "v1". */
const char *kube_group_of(struct arena *arena, const char *api_version);

#endif
