/* Definitions and namespaces that cannot finish terminating, and the objects that hold them. */
#include "adapters/sweep/kubernetes/cluster.h"

#include "base/instant.h"
#include "base/text.h"

#include <string.h>

static bool only_just_deleted(const struct object *object)
{
    return survey_is_young(object->cluster->survey,
                           instant_parse(kube_meta(object->json, "deletionTimestamp")));
}

static const struct object *definition_of(const struct object *object)
{
    return cluster_find(object->cluster, "CustomResourceDefinition", NULL,
                        arena_printf(object->cluster->arena, "%s.%s", object->resource->plural,
                                     object->resource->group));
}

struct leftover *stuck_propose(const struct object *object, const string_list *finalizers,
                               const char *reason)
{
    const struct survey *survey = object->cluster->survey;
    struct arena *arena = survey->arena;
    const char *protection = object_protection(object);
    struct leftover *leftover = object_propose(
        object, DEED_CLEAR_FINALIZERS,
        arena_printf(arena, "it has been deleting since %s, held by the finalizer %s; %s",
                     kube_meta(object->json, "deletionTimestamp"),
                     text_join(arena, finalizers, ", "), reason));

    ((struct removal *)leftover->details)->finalizers = *finalizers;
    leftover->unused = true;
    if (protection)
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "it %s", protection);
    if (only_just_deleted(object))
        leftover_hold(arena, leftover, FATE_KEEP, NULL,
                      "that is less than --min-age, and it may yet finish");
    if (!survey->request->clear_finalizers)
        leftover_hold(arena, leftover, FATE_UNDECIDED, "--clear-finalizers",
                      "clearing a finalizer skips the cleanup that it stands for");
    return leftover;
}

/* Its namespace must be made and deleted again, which takes along whatever else outlived it. */
static void weigh_lost_namespace(const struct object *object, struct leftover *leftover)
{
    const struct cluster *cluster = object->cluster;
    const object_list *others = map_get(&cluster->by_namespace, object->namespace);

    ((struct removal *)leftover->details)->may_recreate = true;
    if (cluster->blind_spot)
        leftover_hold(cluster->arena, leftover, FATE_UNDECIDED, NULL,
                      "what else outlived its namespace could not be listed");
    EACH (other, *others)
        if (!(*other)->deleting && !object_is_namespace_default(*other)) {
            leftover_hold(cluster->arena, leftover, FATE_UNDECIDED, NULL,
                          "%s outlived the namespace too, and would be deleted with it; delete "
                          "that first, or create the namespace again",
                          (*other)->label);
            return;
        }
}

/* What it keeps from going, or NULL. */
static const char *what_it_holds(const struct object *object, bool *namespace_lost)
{
    const struct object *containers[] = {
        definition_of(object), cluster_find(object->cluster, "Namespace", NULL, object->namespace)};
    struct arena *arena = object->cluster->arena;
    string_list held = {0};

    for (size_t i = 0; i < COUNT_OF(containers); i++) {
        const struct object *container = containers[i];

        if (container && (container->deleting || object_is_named(container) ||
                          object_is_new(container) || object_label(container, RECREATED_LABEL)))
            LIST_PUSH(arena, held, container->label);
    }
    *namespace_lost = object->namespace && !containers[1];
    if (!held.count)
        return *namespace_lost ? "it outlived its namespace" : NULL;
    return arena_printf(arena, "it holds %s%s", text_join(arena, &held, " and "),
                        *namespace_lost ? ", and outlived its namespace" : "");
}

/* A controller is granted its kind's group, or else the one that its finalizer is named after. */
static const struct object *controller_of(const struct object *object,
                                          const string_list *finalizers)
{
    const struct cluster *cluster = object->cluster;
    const struct object *user =
        definition_of(object) ? usage_group_user(cluster, object->resource->group) : NULL;

    EACH (finalizer, *finalizers)
        if (!user)
            user = usage_group_user(
                cluster, arena_strndup(cluster->arena, *finalizer, strcspn(*finalizer, "/")));
    return user;
}

static void judge_holder(const struct object *object)
{
    const struct survey *survey = object->cluster->survey;
    string_list all = object_finalizers(object), clearable = {0};
    bool namespace_lost, guards_balancer = false;
    const char *holds = all.count ? what_it_holds(object, &namespace_lost) : NULL;

    if (!holds)
        return;
    EACH (finalizer, all) {
        guards_balancer |= finalizer_guards_balancer(*finalizer);
        if (!finalizer_is_builtin(*finalizer))
            LIST_PUSH(survey->arena, clearable, *finalizer);
    }

    struct leftover *leftover = stuck_propose(object, clearable.count ? &clearable : &all, holds);
    const struct object *user = controller_of(object, &clearable);
    const struct object *namespace =
        cluster_find(object->cluster, "Namespace", NULL, object->namespace);
    if (!clearable.count)
        leftover_hold(survey->arena, leftover, FATE_KEEP, NULL,
                      "that finalizer is Kubernetes's own, and is never cleared");
    if (guards_balancer)
        survey_doubt(survey, leftover,
                     "it guards a load balancer that was not looked for (see --cluster)");
    else if (user)
        survey_doubt(survey, leftover, "%s is granted its group, and may still clean up",
                     user->label);
    else if (!definition_of(object) && namespace && !namespace->deleting)
        survey_doubt(survey, leftover, "nothing shows that the finalizer's controller is gone");
    if (namespace_lost)
        weigh_lost_namespace(object, leftover);
}

void stuck_judge_finalizers(struct cluster *cluster)
{
    EACH (object, cluster->objects)
        if ((*object)->deleting && (*object)->family < FAMILY_DEFINITION &&
            !object_leftover(*object))
            judge_holder(*object);
}

/* A namespace cannot be emptied while any API fails to say what it serves. */
static void need_dead_apis(const struct cluster *cluster, leftover_list *needs)
{
    const object_list *apis = map_get(&cluster->by_resource, "apiservices.apiregistration.k8s.io");

    EACH (api, *apis)
        if (object_leftover(*api) && cluster_lacks_service(cluster, object_spec(*api, "service")))
            LIST_PUSH(cluster->arena, *needs, object_leftover(*api));
}

static const char *last_complaint(const struct object *object)
{
    const json_t *condition;
    const char *message = NULL;
    size_t i;

    json_array_foreach (json_object_get(json_object_get(object->json, "status"), "conditions"), i,
                        condition)
        if (text_is(document_text(condition, "status"), "True"))
            message = document_text(condition, "reason");
    return text_or(message, "no cause");
}

void stuck_judge_container(const struct object *object)
{
    const struct cluster *cluster = object->cluster;
    const object_list *contents = object_contents(object);
    struct arena *arena = cluster->arena;
    struct leftover *leftover = object_propose(object, DEED_AWAIT, "");
    string_list holders = {0};
    bool all_kept = true;

    for (size_t i = 0; contents && i < contents->count; i++)
        if (object_leftover(contents->items[i]))
            LIST_PUSH(arena, leftover->needs, object_leftover(contents->items[i]));
    if (object->family == FAMILY_NAMESPACE)
        need_dead_apis(cluster, &leftover->needs);
    EACH (need, leftover->needs) {
        all_kept &= (*need)->fate == FATE_KEEP;
        if (holders.count < 3)
            LIST_PUSH(arena, holders, (*need)->name);
    }
    leftover->reason = arena_printf(
        arena, "it has been terminating since %s%s%s%s",
        kube_meta(object->json, "deletionTimestamp"), holders.count ? ", held by " : "",
        text_join(arena, &holders, ", "), leftover->needs.count > holders.count ? " and more" : "");
    if (object_protection(object))
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "it is excluded");
    if (all_kept && only_just_deleted(object))
        leftover_hold(arena, leftover, FATE_KEEP, NULL,
                      "that is less than --min-age, and it may yet finish");
    if (!holders.count)
        leftover_hold(arena, leftover, FATE_UNDECIDED, NULL,
                      "nothing that a sweep may clear holds it (it reports %s), and its own "
                      "finalizer is never cleared",
                      last_complaint(object));
}
