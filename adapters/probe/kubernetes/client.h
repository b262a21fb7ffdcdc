/*
 * Requests to a Kubernetes API server, on the pool that all probes share. Submit any number of
 * calls, then http_run(probe_http(...)) or kube_wait().
 */
#ifndef STATEFIX_ADAPTERS_PROBE_KUBERNETES_CLIENT_H
#define STATEFIX_ADAPTERS_PROBE_KUBERNETES_CLIENT_H

#include "adapters/probe/kubernetes/kubeconfig.h"
#include "adapters/probe/pager.h"

struct kube_client {
    struct probe_context *probes;
    const struct kube_context *context;
    const char *problem; /* why it has no credentials; every call then fails with this */

    const char *base, *host;
    struct http_tls tls;
    struct kube_credentials credentials;
    struct http_request knock; /* made without credentials, if it has a problem */
};

/*
 * The run's one client for that context. The first call signs in, which may run an exec plugin.
 * As with kubectl, no credentials are sent to a server that is reached without TLS.
 */
struct kube_client *kube_client_for(struct probe_context *probes,
                                    const struct kube_context *context);

struct kube_call {
    struct kube_client *client;
    const char *method;                   /* NULL: GET */
    const char *path;                     /* percent-encoded, as from kube_path() */
    const char *query;                    /* percent-encoded, without the "?"; or NULL */
    const char *accept;                   /* NULL: JSON */
    const json_t *body;                   /* or NULL; a PATCH is a JSON Patch */
    bool metadata_only;                   /* so that no Secret's data is fetched */
    bool list;                            /* follow the pages, and gather `items` */
    size_t enough;                        /* a list may stop once it has this many; 0 for all */
    void (*done)(struct kube_call *call); /* may be NULL; may submit calls, this one included */
    void *context;

    /*
     * `failure` is NULL only for a whole 2xx reply that is a JSON object, and for a list only if
     * every page came. 429, 5xx and dropped connections have been retried.
     */
    const char *failure;
    long status;        /* 0 when no whole reply came */
    const char *reason; /* of the server's Status, such as "NotFound"; or NULL */
    const json_t *json; /* the reply, or that Status */
    json_t *items;      /* NULL after a failure */

    struct http_request request;
    struct pager pager;
};

void kube_call_submit(struct kube_call *call, int64_t delay);

/* Returns when every request in the pool is done. Not to be called from a call's `done`. */
void kube_wait(struct kube_client *client);

/* Submits and waits. True unless the call failed. */
bool kube_call_run(struct kube_call *call);

/*
 * Whether a call failed although a server may well be there: a denial, a 5xx, a dead proxy, or no
 * credentials for a server that answers. A deleted cluster's calls fail in other ways. Wait first.
 */
bool kube_call_is_obstructed(const struct kube_call *call);

/*
 * Whether the server said that this very object does not exist. Other 404s come from a proxy, a
 * version or group that is not served, a wrong plural, or (on a write) a missing namespace.
 */
bool kube_call_not_found(const struct kube_call *call, const char *plural, const char *name);

/*
 * `api_version` is "v1" or "group/version"; `namespace` and `name` may be NULL. The result is NULL,
 * which fails the call, if a part could lead to another path than its own.
 */
const char *kube_path(struct arena *arena, const char *api_version, const char *plural,
                      const char *namespace, const char *name);

/* A string in the object's metadata, or NULL. */
const char *kube_meta(const json_t *object, const char *key);

#endif
