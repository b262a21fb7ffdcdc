#include "adapters/sweep/kubernetes/restore.h"

#include "adapters/probe/kubernetes/client.h"
#include "base/text.h"

/* What other things need comes first, and what could refuse them last. */
enum turn {
    TURN_CONTAINERS,
    TURN_OBJECTS,
    TURN_HOOKS,
    TURN_COUNT,
};

struct restorer {
    struct arena *arena;
    struct restoration *restoration;
    bool has_secrets;
    struct map saved, seen; /* objects by uid */
    struct map custom_kinds;
    json_t *turns[TURN_COUNT];
    bool needs_two_passes;
};

static bool is_kind(const json_t *object, const char *kind)
{
    return text_is(document_text(object, "kind"), kind);
}

static json_t *at(json_t *object, const char *outer, const char *inner)
{
    return json_object_get(json_object_get(object, outer), inner);
}

static void remove_members(json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_del(object, *keys);
}

/* What the server assigned, and would refuse or misread in a new object. */
static void strip(json_t *object)
{
    static const char *const metadata[] = {"uid",
                                           "resourceVersion",
                                           "generation",
                                           "creationTimestamp",
                                           "deletionTimestamp",
                                           "deletionGracePeriodSeconds",
                                           "managedFields",
                                           "ownerReferences",
                                           "finalizers",
                                           "selfLink",
                                           NULL};
    static const char *const addresses[] = {"clusterIP", "clusterIPs", NULL};
    static const char *const job_labels[] = {"controller-uid", "batch.kubernetes.io/controller-uid",
                                             NULL};
    static const char *const annotations[] = {
        "kubectl.kubernetes.io/last-applied-configuration", "pv.kubernetes.io/bind-completed",
        "pv.kubernetes.io/bound-by-controller", "kubernetes.io/service-account.uid", NULL};
    json_t *spec = json_object_get(object, "spec");

    json_object_del(object, "status");
    remove_members(json_object_get(object, "metadata"), metadata);
    remove_members(at(object, "metadata", "annotations"), annotations);
    if (is_kind(object, "Service") && !text_is(document_text(spec, "clusterIP"), "None"))
        remove_members(spec, addresses);
    if (is_kind(object, "PersistentVolumeClaim"))
        json_object_del(spec, "volumeName");
    if (is_kind(object, "Job") && !json_is_true(json_object_get(spec, "manualSelector"))) {
        json_object_del(spec, "selector");
        remove_members(at(object, "metadata", "labels"), job_labels);
        remove_members(json_object_get(at(spec, "template", "metadata"), "labels"), job_labels);
    }
}

static bool has_blank_variable(json_t *value)
{
    const char *key;
    json_t *item;
    size_t i;

    json_array_foreach (json_object_get(value, "env"), i, item)
        if (json_is_null(json_object_get(item, "value")))
            return true;
    json_array_foreach (value, i, item)
        if (has_blank_variable(item))
            return true;
    json_object_foreach (value, key, item)
        if (has_blank_variable(item))
            return true;
    return false;
}

static bool lost_its_secrets(json_t *object)
{
    bool helm_record = is_kind(object, "ConfigMap") &&
                       text_is(document_text(at(object, "metadata", "labels"), "owner"), "helm");

    return helm_record || has_blank_variable(object) ||
           (is_kind(object, "Secret") && json_object_size(json_object_get(object, "data")));
}

/* A controller makes these again from their owner, and a copy would stay beside the new one. */
static bool comes_back_by_itself(const struct restorer *restorer, json_t *object)
{
    static const char *const kinds[] = {"Pod", "ReplicaSet", "Job", "ControllerRevision",
                                        "EndpointSlice"};
    const char *owner =
        document_text(json_array_get(at(object, "metadata", "ownerReferences"), 0), "uid");

    for (size_t i = 0; owner && i < COUNT_OF(kinds); i++)
        if (is_kind(object, kinds[i]) && map_get(&restorer->saved, owner))
            return true;
    return is_kind(object, "ConfigMap") && text_is(kube_meta(object, "name"), "kube-root-ca.crt");
}

static void caution(struct restorer *restorer, const char *name, const char *caveat)
{
    LIST_PUSH(restorer->arena, restorer->restoration->caveats,
              arena_printf(restorer->arena, "%s %s.", name, caveat));
}

static enum turn turn_of(const json_t *object)
{
    if (is_kind(object, "Namespace") || is_kind(object, "CustomResourceDefinition"))
        return TURN_CONTAINERS;
    if (json_object_get(object, "webhooks") || is_kind(object, "APIService") ||
        text_ends(document_text(object, "kind"), "AdmissionPolicyBinding"))
        return TURN_HOOKS;
    return TURN_OBJECTS;
}

static void add_object(struct restorer *restorer, json_t *object)
{
    const char *uid = kube_meta(object, "uid"), *namespace = kube_meta(object, "namespace");
    const char *kind = document_text(object, "kind");

    if (map_get(&restorer->seen, uid) || comes_back_by_itself(restorer, object))
        return;
    *map_place(restorer->arena, &restorer->seen, arena_strdup(restorer->arena, uid)) = object;

    const char *name = arena_printf(restorer->arena, "%s/%s%s%s", kind, text_or(namespace, ""),
                                    namespace ? "/" : "", kube_meta(object, "name"));
    if (kube_meta(object, "deletionTimestamp")) {
        caution(restorer, name, "is left out: it was being deleted before the sweep");
    } else if (!restorer->has_secrets && lost_its_secrets(object)) {
        caution(restorer, name,
                "cannot come back: the snapshot was not encrypted, and so lacks its secret values");
    } else if (is_kind(object, "PersistentVolume")) {
        caution(restorer, name, "is left out: its storage may have been deleted with it");
    } else {
        if (is_kind(object, "PersistentVolumeClaim"))
            caution(restorer, name, "comes back without its data");
        if (json_array_size(at(object, "metadata", "ownerReferences")))
            caution(restorer, name, "comes back without its owner references");
        restorer->needs_two_passes |= map_get(&restorer->custom_kinds, kind) != NULL;
        strip(object);
        json_array_append(restorer->turns[turn_of(object)], object);
    }
}

static bool is_manifest(const json_t *object)
{
    return document_text(object, "kind") && kube_meta(object, "uid") && kube_meta(object, "name");
}

static void index_entry(struct restorer *restorer, const json_t *entry)
{
    json_t *object;
    size_t i;

    json_array_foreach (json_object_get(entry, "objects"), i, object) {
        const char *defined = document_text(at(object, "spec", "names"), "kind");

        if (!is_manifest(object))
            continue;
        *map_place(restorer->arena, &restorer->saved,
                   arena_strdup(restorer->arena, kube_meta(object, "uid"))) = object;
        if (defined && is_kind(object, "CustomResourceDefinition"))
            *map_place(restorer->arena, &restorer->custom_kinds, defined) = object;
    }
}

static void add_entry(struct restorer *restorer, const json_t *entry)
{
    const char *name = text_or(document_text(entry, "name"), "Something");
    json_t *object;
    size_t i;

    json_array_foreach (json_object_get(entry, "objects"), i, object)
        if (is_manifest(object))
            add_object(restorer, object);
        else if (text_is(document_text(entry, "kind"), "volume"))
            caution(restorer, name,
                    "can be made again from the EBS snapshot whose description names it");
        else
            caution(restorer, name,
                    "cannot come back: it is a cloud resource, and --format json describes it");
}

int restoration_make(struct arena *arena, json_t *snapshot, struct restoration *restoration,
                     struct error *err)
{
    struct restorer restorer = {arena, restoration,
                                json_is_true(json_object_get(snapshot, "secrets"))};
    const json_t *entries = json_object_get(snapshot, "leftovers"), *entry;
    size_t i;

    if (!json_is_array(entries))
        return error_set(err, "the snapshot is damaged: it has no list of leftovers");

    json_t *items = json_array();
    *restoration = (struct restoration){document_own(
        arena, json_pack("{ss ss so}", "apiVersion", "v1", "kind", "List", "items", items))};
    for (enum turn turn = 0; turn < TURN_COUNT; turn++)
        restorer.turns[turn] = document_own(arena, json_array());
    json_array_foreach (entries, i, entry)
        index_entry(&restorer, entry);
    json_array_foreach (entries, i, entry)
        add_entry(&restorer, entry);
    for (enum turn turn = 0; turn < TURN_COUNT; turn++)
        json_array_extend(items, restorer.turns[turn]);
    if (restorer.needs_two_passes)
        LIST_PUSH(arena, restoration->caveats,
                  "Apply this twice: kubectl refuses a custom object until its CRD is served.");
    return 0;
}
