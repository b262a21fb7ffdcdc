/* What charts and operators leave in a cluster. */
#ifndef STATEFIX_ADAPTERS_SWEEP_KUBERNETES_CLUSTER_H
#define STATEFIX_ADAPTERS_SWEEP_KUBERNETES_CLUSTER_H

#include "adapters/probe/kubernetes/discovery.h"
#include "adapters/sweep/survey.h"

/* On a namespace that a sweep made in order to reach an object that had outlived it. */
#define RECREATED_LABEL "statefix-recreated"

/* The kinds that have rules of their own, in the order in which they are judged. */
enum family {
    FAMILY_WEBHOOK,
    FAMILY_API_SERVICE,
    FAMILY_OTHER,
    FAMILY_BINDING,
    FAMILY_ROLE,
    FAMILY_DEFINITION,
    FAMILY_NAMESPACE,
    FAMILY_COUNT,
};

struct object {
    struct cluster *cluster;
    const struct kube_resource *resource;
    enum family family;
    const json_t *json; /* only its metadata, for FAMILY_OTHER */
    const char *label;  /* Kind[.group][/namespace]/name */
    const char *name, *namespace, *uid;
    int64_t created;
    bool deleting;
};

typedef LIST(struct object *) object_list;

struct cluster {
    struct survey *survey;
    struct arena *arena;
    struct kube_client *client;
    struct area *area;
    const char *uid;       /* of kube-system; NULL if the cluster could not be reached */
    bool chosen;           /* by the user */
    const char *proof;     /* that it is a cluster that was asked about; or NULL */
    struct owners *owners; /* the AWS sweeper's */

    const struct kube_discovery *discovery;
    object_list objects;
    struct map by_label;
    struct map by_resource, by_namespace; /* of object_list, under "plural.group" or a name */
    const char *blind_spot;               /* a kind that could not be listed, or NULL */

    /* usage.c's indexes */
    object_list records; /* Helm's */
    struct map releases, release_names, workloads, bindings, group_users;
};

/* inventory.c */

/* Asks for the cluster's identity, and adds its area to the survey. */
struct cluster *cluster_open(struct survey *survey, const struct kube_context *context);

/* Lists everything, or with the second only what has no namespace. Failures go to the area. */
void cluster_take_stock(struct cluster *cluster);
void cluster_take_stock_of_globals(struct cluster *cluster);

/* NULL for an item that has no name or uid. */
struct object *object_new(struct cluster *cluster, const struct kube_resource *resource,
                          const json_t *json);

/* A built-in kind's object; `namespace` may be NULL. */
struct object *cluster_find(const struct cluster *cluster, const char *kind, const char *namespace,
                            const char *name);

/* What would go with a definition or a namespace. NULL if that could not be listed. */
const object_list *object_contents(const struct object *object);

/* Whether a reference of the form {namespace, name} names a Service that does not exist. */
bool cluster_lacks_service(const struct cluster *cluster, const json_t *reference);

const char *object_label(const struct object *object, const char *key);
const char *object_annotation(const struct object *object, const char *key);
string_list object_finalizers(const struct object *object);
const json_t *object_spec(const struct object *object, const char *key);
struct leftover *object_leftover(const struct object *object);
void object_list_add(struct arena *arena, struct map *lists, const char *key,
                     struct object *object);

/* system.c */
bool object_is_system(const struct object *object);
bool object_is_namespace_default(const struct object *object);
bool object_is_workload(const struct object *object);
/* The deployment tool that has marked it as its own, or NULL. */
const char *object_manager(const struct object *object);
bool finalizer_is_builtin(const char *finalizer);
bool finalizer_guards_balancer(const char *finalizer);

/* usage.c */
void usage_index(struct cluster *cluster);
/* "namespace/name" of the Helm release that it says it belongs to, or NULL. */
const char *usage_release(const struct object *object);
/* What it belongs to that is alive, as in "it belongs to ..."; or NULL. */
const char *usage_owner(const struct object *object);
/* Why it is, or may be, in use; NULL if it is not. Adds to `needs` the users that go themselves. */
const char *usage_of(const struct object *object, leftover_list *needs);
/* A ServiceAccount that is granted this API group by name, as a controller is; or NULL. */
const struct object *usage_group_user(const struct cluster *cluster, const char *group);

/* judge.c */
void cluster_judge(struct cluster *cluster);
/* Lists the object as to be deleted, for the caller to hold back. */
struct leftover *object_propose(const struct object *object, enum deed deed, const char *reason);
/* Why nothing may delete it, even along with something that is named; or NULL. */
const char *object_protection(const struct object *object);
/* Whether --crd-group or --namespace names it. */
bool object_is_named(const struct object *object);
bool object_is_new(const struct object *object);

/* stuck.c */
void stuck_judge_finalizers(struct cluster *cluster);
void stuck_judge_container(const struct object *object);
/* For an object that is being deleted. Holds it back as the flags and its age demand. */
struct leftover *stuck_propose(const struct object *object, const string_list *finalizers,
                               const char *reason);

/* remove.c */
struct removal {
    const struct object *object;
    string_list finalizers; /* those to clear */
    bool must_be_empty;
    bool may_recreate, recreated; /* its namespace */
};

extern const struct sweeper kubernetes_sweeper;

#endif
