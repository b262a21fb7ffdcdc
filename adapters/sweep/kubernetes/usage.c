/* Who owns an object, and what uses it. */
#include "adapters/sweep/kubernetes/cluster.h"

#include "base/instant.h"
#include "base/text.h"

#include <stdlib.h>

#define CRDS_TO_RECORD (120 * SECOND)

const char *usage_release(const struct object *object)
{
    const char *name = object_annotation(object, "meta.helm.sh/release-name");
    const char *namespace = object_annotation(object, "meta.helm.sh/release-namespace");

    return name && namespace ? arena_printf(object->cluster->arena, "%s/%s", namespace, name)
                             : NULL;
}

/* Helm keeps its records in Secrets or, if told to, in ConfigMaps. */
static const char *recorded_release(const struct object *object)
{
    const char *name = object_label(object, "name");

    if (!name || !text_is(object_label(object, "owner"), "helm") ||
        !(text_starts(object->label, "Secret/") || text_starts(object->label, "ConfigMap/")))
        return NULL;
    return arena_printf(object->cluster->arena, "%s/%s", object->namespace, name);
}

static struct object *role_of(const struct object *binding)
{
    const json_t *reference = json_object_get(binding->json, "roleRef");
    bool local = text_is(document_text(reference, "kind"), "Role");

    return cluster_find(binding->cluster, local ? "Role" : "ClusterRole",
                        local ? binding->namespace : NULL, document_text(reference, "name"));
}

static struct object *account_of(const struct object *binding, const json_t *subject)
{
    return cluster_find(binding->cluster, "ServiceAccount",
                        text_or(document_text(subject, "namespace"), binding->namespace),
                        document_text(subject, "name"));
}

static void index_binding(struct cluster *cluster, struct object *binding)
{
    const struct object *role = role_of(binding);
    struct object *account = NULL;
    const json_t *item;
    size_t i;

    if (!role)
        return;
    object_list_add(cluster->arena, &cluster->bindings, role->uid, binding);
    json_array_foreach (json_object_get(binding->json, "subjects"), i, item)
        if (!account && text_is(document_text(item, "kind"), "ServiceAccount"))
            account = account_of(binding, item);
    /* The built-in roles cover every group that is installed, and show no use of any. */
    if (!account ||
        (!role->namespace && (text_is(role->name, "admin") || text_is(role->name, "edit") ||
                              text_is(role->name, "view"))))
        return;
    json_array_foreach (json_object_get(role->json, "rules"), i, item) {
        string_list groups = document_texts(cluster->arena, item, "apiGroups");

        EACH (group, groups)
            if (!text_is(*group, "*") || !text_starts(role->name, "system:"))
                *map_place(cluster->arena, &cluster->group_users, *group) = account;
    }
}

static long revision_of(const struct object *record)
{
    return strtol(text_or(object_label(record, "version"), "0"), NULL, 10);
}

static void index_record(struct cluster *cluster, const char *release, struct object *record)
{
    void **latest = map_place(cluster->arena, &cluster->releases, release);

    LIST_PUSH(cluster->arena, cluster->records, record);
    if (!*latest || revision_of(*latest) < revision_of(record))
        *latest = record;
    if (!text_is(object_label(record, "status"), "uninstalled"))
        *map_place(cluster->arena, &cluster->release_names, object_label(record, "name")) = record;
}

/* `helm uninstall --keep-history` leaves the records, and marks the last. */
static bool is_installed(const struct cluster *cluster, const char *release)
{
    const struct object *latest = map_get(&cluster->releases, release);

    return latest && !text_is(object_label(latest, "status"), "uninstalled");
}

void usage_index(struct cluster *cluster)
{
    EACH (each, cluster->objects) {
        struct object *object = *each;
        const char *recorded = recorded_release(object), *release = usage_release(object);

        if (recorded)
            index_record(cluster, recorded, object);
        /* A ReplicaSet has its Deployment's annotations, and the Deployment comes first. */
        if (release && object_is_workload(object) && !object->deleting &&
            !map_get(&cluster->workloads, release))
            *map_place(cluster->arena, &cluster->workloads, release) = object;
        if (object->family == FAMILY_BINDING)
            index_binding(cluster, object);
    }
}

const struct object *usage_group_user(const struct cluster *cluster, const char *group)
{
    return group ? map_get(&cluster->group_users, group) : NULL;
}

const char *usage_owner(const struct object *object)
{
    const struct cluster *cluster = object->cluster;
    const char *release = text_or(usage_release(object), recorded_release(object));
    const char *entry = release ? map_get(&cluster->survey->request->records.held,
                                          arena_printf(cluster->arena, "release/%s", release))
                                : NULL;

    if (release && is_installed(cluster, release))
        return arena_printf(cluster->arena, "the Helm release %s", release);
    if (entry)
        return arena_printf(cluster->arena, "%s, which is in the state", entry);
    return object_manager(object);
}

static bool goes(const struct object *user, leftover_list *needs)
{
    struct leftover *leftover = object_leftover(user);

    if (leftover_goes(leftover))
        LIST_PUSH(user->cluster->arena, *needs, leftover);
    return leftover_goes(leftover);
}

static const char *usage_of_binding(const struct object *binding, leftover_list *needs)
{
    const json_t *subject;
    size_t i;

    json_array_foreach (json_object_get(binding->json, "subjects"), i, subject) {
        const char *kind = text_or(document_text(subject, "kind"), "subject");
        const struct object *account = account_of(binding, subject);

        if (!text_is(kind, "ServiceAccount") || (account && !goes(account, needs)))
            return arena_printf(binding->cluster->arena, "it grants rights to the %s %s", kind,
                                text_or(document_text(subject, "name"), ""));
    }
    return NULL;
}

/* An expression is taken to match, so that only labels can rule a role out. */
static bool gathers(const struct object *gatherer, const struct object *role)
{
    const json_t *rule = json_object_get(gatherer->json, "aggregationRule"), *selector;
    size_t i;

    json_array_foreach (json_object_get(rule, "clusterRoleSelectors"), i, selector) {
        bool all = true;
        const char *key;
        json_t *value;

        json_object_foreach (json_object_get(selector, "matchLabels"), key, value)
            all &= text_is(object_label(role, key), json_string_value(value));
        if (all)
            return true;
    }
    return false;
}

static const char *usage_of_role(const struct object *role, leftover_list *needs)
{
    const struct cluster *cluster = role->cluster;
    const object_list *bindings = map_get(&cluster->bindings, role->uid);
    const object_list *roles =
        map_get(&cluster->by_resource, "clusterroles.rbac.authorization.k8s.io");

    for (size_t i = 0; bindings && i < bindings->count; i++)
        if (!goes(bindings->items[i], needs))
            return arena_printf(cluster->arena, "%s binds it", bindings->items[i]->label);
    for (size_t i = 0; roles && !role->namespace && i < roles->count; i++)
        if (roles->items[i] != role && gathers(roles->items[i], role))
            return arena_printf(cluster->arena, "%s gathers its rules", roles->items[i]->label);
    return NULL;
}

/* Helm marks nothing from a chart's crds directory, but makes it just before the record. */
static const char *release_made_with(const struct object *definition)
{
    EACH (record, definition->cluster->records) {
        const char *release = recorded_release(*record);
        int64_t gap = (*record)->created - definition->created;

        if (gap >= 0 && gap <= CRDS_TO_RECORD && is_installed(definition->cluster, release))
            return release;
    }
    return NULL;
}

/* An operator whose role grants it everything shows itself only by the objects that it serves. */
static const struct object *staying_in_group(const struct object *definition, const char *group)
{
    const object_list *definitions = map_get(&definition->cluster->by_resource,
                                             "customresourcedefinitions.apiextensions.k8s.io");

    for (size_t i = 0; definitions && i < definitions->count; i++) {
        const struct object *sibling = definitions->items[i];
        const object_list *contents;

        if (sibling->deleting ||
            !text_is(json_string_value(object_spec(sibling, "group")), group) ||
            !(contents = object_contents(sibling)))
            continue;
        EACH (object, *contents)
            if (!(*object)->deleting && !leftover_goes(object_leftover(*object)))
                return *object;
    }
    return NULL;
}

static const char *usage_of_container(const struct object *container, leftover_list *needs)
{
    const struct cluster *cluster = container->cluster;
    const object_list *contents = object_contents(container);
    const struct object *first = NULL;
    size_t count = 0;

    if (!contents)
        return "what it holds could not be listed";
    EACH (object, *contents) {
        if (goes(*object, needs) ||
            (container->family == FAMILY_NAMESPACE && object_is_namespace_default(*object)))
            continue;
        first = first ? first : *object;
        count++;
    }
    if (first)
        return arena_printf(cluster->arena, "it holds %s%s", first->label,
                            count > 1 ? arena_printf(cluster->arena, " and %zu more", count - 1)
                                      : "");

    if (container->family != FAMILY_DEFINITION)
        return NULL;

    const char *release = usage_release(container) ? NULL : release_made_with(container);
    if (release)
        return arena_printf(cluster->arena,
                            "it is as old as the Helm release %s, and may be its chart's", release);

    const char *group = json_string_value(object_spec(container, "group"));
    const struct object *user = usage_group_user(cluster, group);
    if (user && !goes(user, needs))
        return arena_printf(cluster->arena, "%s is granted its group, and may be its operator",
                            user->label);

    const struct object *relative =
        usage_group_user(cluster, "*") ? staying_in_group(container, group) : NULL;
    return relative ? arena_printf(cluster->arena, "its group is in use, by %s", relative->label)
                    : NULL;
}

const char *usage_of(const struct object *object, leftover_list *needs)
{
    switch (object->family) {
    case FAMILY_BINDING:
        return usage_of_binding(object, needs);
    case FAMILY_ROLE:
        return usage_of_role(object, needs);
    case FAMILY_DEFINITION:
    case FAMILY_NAMESPACE:
        return usage_of_container(object, needs);
    default:
        return "nothing can show that it is unused";
    }
}
