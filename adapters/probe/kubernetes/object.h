/* Looking in a cluster for one object or Helm release that a state records. */
#ifndef STATEFIX_ADAPTERS_PROBE_KUBERNETES_OBJECT_H
#define STATEFIX_ADAPTERS_PROBE_KUBERNETES_OBJECT_H

#include "adapters/probe/kubernetes/discovery.h"

enum kube_finding {
    KUBE_UNKNOWN,  /* the state says too little to ask */
    KUBE_FAILED,   /* the server did not say */
    KUBE_FOUND,    /* something of that name */
    KUBE_MISSING,  /* the server says so of this very object */
    KUBE_UNSERVED, /* no custom resource of that kind is defined */
};

struct kube_object {
    struct kube_call call;
    const struct fields *fields;
    const char *plural;

    enum kube_finding finding;
    const char *what; /* for evidence */
    const char *uid;  /* of what was found, or NULL */
    int64_t created;
};

/*
 * `kind` is the name of the catalog's. The finding is in once kube_wait() has returned. Only
 * metadata is fetched.
 */
void kube_object_look(struct kube_object *object, struct kube_client *client,
                      const struct kube_discovery *discovery, const char *kind,
                      const struct fields *fields);

/* Whether what was found has the uid that the state records. */
bool kube_object_is_recorded(const struct kube_object *object);

#endif
