/*
 * The user's own kubeconfig files: their contexts, and the credentials of each. A kubeconfig that
 * is found inside a state never comes through here, since this runs what `exec` names.
 */
#ifndef STATEFIX_ADAPTERS_PROBE_KUBERNETES_KUBECONFIG_H
#define STATEFIX_ADAPTERS_PROBE_KUBERNETES_KUBECONFIG_H

#include "adapters/probe/probes.h"

/* A cluster's or a user's settings, and the directory that its relative paths start from. */
struct kube_entry {
    const json_t *settings;
    const char *directory;
};

struct kube_context {
    const char *name;
    const char *cluster_name; /* the kubeconfig's own name for it, which proves nothing */
    const char *server;       /* as kube_server_normal() spells it; may be shown */
    struct bytes authority;   /* PEM; empty when the system's are used */
    const char *problem;      /* why it cannot be used; then `server` may be NULL */
    struct kube_entry cluster, user;
};

struct kube_config {
    LIST(struct kube_context *) contexts;
    const char *current; /* from statefix.yaml, or else the files' current-context; or NULL */
    bool pinned;         /* `current` is from statefix.yaml */
    bool in_cluster;     /* a pod's service account, which nobody chose */
    const char *problem; /* why a file could not be read; then there are no contexts */
};

typedef LIST(const struct kube_config *) kube_config_list;

/*
 * Reads, once a run, the files that kubernetes.kubeconfig in statefix.yaml names. Or else, as two
 * configurations, kubectl's (KUBECONFIG or ~/.kube/config) and those of Terraform's providers
 * (KUBE_CONFIG_PATH or KUBE_CONFIG_PATHS). Or else a pod's service account. There is always at
 * least one, which may be empty. Within each, the first definition of a name wins. Nothing is run.
 */
const kube_config_list *kube_configs_load(struct probe_context *probes);

/* The first of those. */
const struct kube_config *kube_config_load(struct probe_context *probes);

/*
 * The usable context of that name; with `name` NULL, the current one. If there is one but it has a
 * problem, this fails with *context set.
 */
int kube_config_pick(struct arena *arena, const struct kube_config *config, const char *name,
                     const struct kube_context **context, struct error *err);

/* The same, from the first configuration. */
int kube_config_choose(struct probe_context *probes, const char *name,
                       const struct kube_context **context, struct error *err);

/* "scheme://host[:port][/path]", with the host in lower case and no default port. Or NULL. */
const char *kube_server_normal(struct arena *arena, const char *server);

/* Whether the context trusts this certificate, given in PEM or as base64 of PEM. */
bool kube_context_trusts(struct arena *arena, const struct kube_context *context,
                         const char *authority);

/* A scalar of a kubeconfig; NULL when it is missing, empty or null. */
const char *kube_setting(const json_t *settings, const char *key);

/* All secret. */
struct kube_credentials {
    string_list headers;
    struct bytes certificate, key;
    int64_t expires; /* or 0 */
};

/* Runs the user's exec plugin, if there is one. A user with no credentials is anonymous. */
int kube_credentials_find(struct probe_context *probes, const struct kube_context *context,
                          struct kube_credentials *credentials, struct error *err);

/* The content of KEY-data, or else of the file that KEY names; empty if neither is set. */
int kube_entry_pem(struct arena *arena, const struct kube_entry *entry, const char *key,
                   struct bytes *pem, struct error *err);

#endif
