/* Which of a cluster's objects are leftovers. docs/sweep.md has the rules in words. */
#include "adapters/sweep/kubernetes/cluster.h"

#include "base/instant.h"
#include "base/text.h"

static const enum stage stages[FAMILY_COUNT] = {
    [FAMILY_WEBHOOK] = STAGE_HOOKS,        [FAMILY_API_SERVICE] = STAGE_HOOKS,
    [FAMILY_OTHER] = STAGE_OBJECTS,        [FAMILY_BINDING] = STAGE_OBJECTS,
    [FAMILY_ROLE] = STAGE_OBJECTS,         [FAMILY_DEFINITION] = STAGE_DEFINITIONS,
    [FAMILY_NAMESPACE] = STAGE_NAMESPACES,
};

static const char *key_of(const struct object *object)
{
    return records_key(object->cluster->arena, object->resource->kind, object->namespace,
                       object->name);
}

static const char *group_of(const struct object *definition)
{
    return text_or(json_string_value(object_spec(definition, "group")), "");
}

struct leftover *object_propose(const struct object *object, enum deed deed, const char *reason)
{
    struct survey *survey = object->cluster->survey;
    const struct map *causes = &survey->request->records.causes;
    struct removal *removal = ARENA_NEW(survey->arena, struct removal);
    const char *release = usage_release(object);
    const char *cause =
        release ? map_get(causes, arena_printf(survey->arena, "release/%s", release)) : NULL;

    removal->object = object;
    return *map_place(survey->arena, &survey->listed, object->uid) = findings_add(
               &survey->findings,
               (struct leftover){
                   .area = object->cluster->area,
                   .name = object->label,
                   .id = object->uid,
                   .kind = object->resource->kind,
                   .owner =
                       release ? arena_printf(survey->arena, "Helm release %s", release) : NULL,
                   .caused_by = text_or(cause, map_get(causes, key_of(object))),
                   .reason = reason,
                   .fate = FATE_DELETE,
                   .deed = deed,
                   .stage =
                       deed == DEED_CLEAR_FINALIZERS ? STAGE_FINALIZERS : stages[object->family],
                   .rank = object->family,
                   .sweeper = &kubernetes_sweeper,
                   .details = removal,
               });
}

const char *object_protection(const struct object *object)
{
    const struct survey *survey = object->cluster->survey;
    const struct map *held = &survey->request->records.held;
    const char *entry = text_or(map_get(held, object->uid), map_get(held, key_of(object)));

    if (survey_excludes(survey, object->label, object->uid, object->name))
        return "is excluded";
    if (object->deleting)
        return NULL;
    if (object_is_system(object))
        return "is part of the cluster itself";
    if (entry)
        return arena_printf(survey->arena, "is in the state, as %s", entry);
    if (survey_is_young(survey, object->created) && !object_label(object, RECREATED_LABEL))
        return "is younger than --min-age, and an install may be under way";
    return NULL;
}

bool object_is_named(const struct object *object)
{
    const struct sweep_request *request = object->cluster->survey->request;

    if (object->family == FAMILY_DEFINITION)
        return text_glob_any(&request->crd_groups, group_of(object));
    return object->family == FAMILY_NAMESPACE && text_glob_any(&request->namespaces, object->name);
}

bool object_is_new(const struct object *object)
{
    const struct baseline *baseline = object->cluster->survey->request->baseline;

    if (!baseline)
        return false;
    return object->namespace ? object->created >= baseline->created - SECOND
                             : !map_get(&baseline->objects, object->label);
}

static bool is_kept(const struct object *object)
{
    return object_annotation(object, "helm.sh/resource-policy") &&
           !object->cluster->survey->request->include_kept;
}

static bool has_owner_reference(const struct object *object)
{
    return json_array_size(
        json_object_get(json_object_get(object->json, "metadata"), "ownerReferences"));
}

/* What holds for every deletion, whatever the reason for it. */
static void apply_safeguards(const struct object *object, struct leftover *leftover)
{
    const struct survey *survey = object->cluster->survey;
    const char *protection = object_protection(object);
    const object_list *contents = object_contents(object);
    struct arena *arena = survey->arena;

    if (protection)
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "it %s", protection);
    if (survey->request->baseline && !object_is_new(object) && !survey_includes(survey, leftover))
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "it was there before the baseline");
    if (is_kept(object))
        leftover_hold(arena, leftover, FATE_UNDECIDED, "--include-kept",
                      "its chart asks for it to be kept");
    if (!contents) {
        leftover_hold(arena, leftover, FATE_UNDECIDED, NULL, "no snapshot of it could be whole");
        return;
    }
    EACH (each, *contents) {
        const char *inner = object_protection(*each), *owner = usage_owner(*each);

        if (object_is_namespace_default(*each))
            continue;
        if (inner)
            leftover_hold(arena, leftover, FATE_KEEP, NULL, "%s %s", (*each)->label, inner);
        else if (owner && !(*each)->deleting)
            leftover_hold(arena, leftover, FATE_KEEP, NULL, "%s belongs to %s", (*each)->label,
                          owner);
        else if (is_kept(*each) && leftover_goes(leftover))
            leftover_hold(arena, leftover, FATE_UNDECIDED, "--include-kept",
                          "the chart of %s asks for it to be kept", (*each)->label);
    }
}

/* Returns a missing Service that it calls, or NULL. *live is set if it calls anything else. */
static const json_t *missing_service(const struct object *object, bool *live)
{
    const json_t *missing = NULL, *hook;
    size_t i;

    if (object->family == FAMILY_API_SERVICE)
        return cluster_lacks_service(object->cluster, object_spec(object, "service"))
                   ? object_spec(object, "service")
                   : NULL;
    json_array_foreach (json_object_get(object->json, "webhooks"), i, hook) {
        const json_t *service = json_object_get(json_object_get(hook, "clientConfig"), "service");

        if (cluster_lacks_service(object->cluster, service))
            missing = service;
        else
            *live = true;
    }
    return missing;
}

static bool judge_dead_hook(const struct object *object)
{
    const struct survey *survey = object->cluster->survey;
    const char *owner = has_owner_reference(object) ? "another object" : usage_owner(object);
    bool live = false;
    const json_t *service = missing_service(object, &live);

    if (!service || object_is_system(object))
        return false;

    const char *release = usage_release(object);
    const struct object *workload = release ? map_get(&object->cluster->workloads, release) : NULL;
    struct leftover *leftover = object_propose(
        object, DEED_DELETE,
        arena_printf(survey->arena, "it calls the Service %s/%s, which does not exist",
                     document_text(service, "namespace"), document_text(service, "name")));
    leftover->unused = true;
    if (live)
        survey_doubt(survey, leftover, "it has other webhooks, which may work");
    if (owner)
        survey_doubt(survey, leftover, "it belongs to %s, which may bring the Service back", owner);
    else if (workload)
        survey_doubt(survey, leftover, "its release still has %s", workload->label);
    apply_safeguards(object, leftover);
    return true;
}

static bool group_is_empty(const struct object *definition)
{
    const object_list *all = map_get(&definition->cluster->by_resource,
                                     "customresourcedefinitions.apiextensions.k8s.io");

    EACH (other, *all) {
        const object_list *contents = object_contents(*other);

        if (!(*other)->deleting && text_is(group_of(*other), group_of(definition)) &&
            (!contents || contents->count))
            return false;
    }
    return true;
}

static bool calls_only_services(const struct object *object)
{
    const json_t *hook;
    size_t i;

    json_array_foreach (json_object_get(object->json, "webhooks"), i, hook)
        if (!json_object_get(json_object_get(hook, "clientConfig"), "service"))
            return false;
    return true;
}

/* Why it may be a leftover, on evidence; or NULL. */
static const char *suspicion(const struct object *object)
{
    const char *release = usage_release(object);

    if (release)
        return arena_printf(object->cluster->arena, "its Helm release %s is not installed",
                            release);
    if (object->family == FAMILY_NAMESPACE && object_label(object, RECREATED_LABEL))
        return "an interrupted sweep made it, to reach what had outlived it";
    if (object->namespace || object->family == FAMILY_OTHER || !object_is_new(object))
        return NULL;
    /* A Service that exists is a live owner. */
    return object->family > FAMILY_OTHER || !calls_only_services(object)
               ? "it appeared after the baseline, and has no live owner"
               : NULL;
}

/* With no baseline, all there is to go on is that nothing uses it. */
static const char *hunch(const struct object *object, const char *usage)
{
    if (object->cluster->survey->request->baseline)
        return NULL;
    if (object->family == FAMILY_DEFINITION && group_is_empty(object))
        return arena_printf(object->cluster->arena, "the group %s has no objects",
                            group_of(object));
    if (object->family == FAMILY_NAMESPACE && !usage)
        return "it holds nothing but its defaults";
    if (object->family > FAMILY_OTHER && !usage && !object->namespace &&
        object_annotation(object, "helm.sh/hook"))
        return "a Helm hook made it, and nothing uses it";
    return NULL;
}

static const char *naming_flag(const struct object *object)
{
    const struct survey *survey = object->cluster->survey;

    /* The group's flag would also take its definitions that are in use. */
    if (object->family == FAMILY_DEFINITION && group_is_empty(object))
        return survey_flag(survey, "--crd-group", group_of(object));
    if (object->family == FAMILY_NAMESPACE)
        return survey_flag(survey, "--namespace", object->name);
    return survey_flag(survey, "--include", object->label);
}

/* A missing record proves little: another tool may have taken the release over. */
static void weigh_release(const struct object *object, struct leftover *leftover)
{
    const struct cluster *cluster = object->cluster;
    const char *release = usage_release(object);
    const struct object *workload = map_get(&cluster->workloads, release);
    const struct object *namesake =
        map_get(&cluster->release_names, object_annotation(object, "meta.helm.sh/release-name"));

    if (workload)
        leftover_hold(
            cluster->arena, leftover, FATE_KEEP, survey_flag(cluster->survey, "--release", release),
            "the release still has %s, and another tool may manage it now", workload->label);
    else if (namesake && !map_get(&cluster->releases, release))
        survey_doubt(cluster->survey, leftover, "%s records a release of that name",
                     namesake->label);
}

static void judge_object(const struct object *object)
{
    const struct survey *survey = object->cluster->survey;
    const struct sweep_request *request = survey->request;
    const char *release = usage_release(object), *reason = suspicion(object);
    const char *owner = has_owner_reference(object) ? "another object" : usage_owner(object);
    bool named = object_is_named(object), guessed = !reason;
    leftover_list needs = {0};

    if (!named && (owner || object_is_system(object) || (!reason && object->namespace)))
        return;

    const char *usage = usage_of(object, &needs);
    if (!reason && !(reason = text_or(hunch(object, usage), named ? "it is named" : NULL)))
        return;

    struct leftover *leftover = object_propose(object, DEED_DELETE, reason);
    named |= survey_includes(survey, leftover) || text_among(&request->releases, release);
    leftover->needs = needs;
    leftover->unused = !usage;
    leftover->hunch = guessed && !named;
    ((struct removal *)leftover->details)->must_be_empty = !usage;
    if (owner)
        leftover_hold(survey->arena, leftover, FATE_KEEP, NULL, "it belongs to %s", owner);
    if (release && !named)
        weigh_release(object, leftover);
    if (named && usage && object->family > FAMILY_OTHER)
        leftover->reason =
            arena_printf(survey->arena, "%s; named, though %s", leftover->reason, usage);
    else if (!named && (usage || guessed))
        leftover_hold(survey->arena, leftover, FATE_UNDECIDED, naming_flag(object), "%s",
                      text_or(usage, "nothing shows who made it"));
    else if (!usage && !guessed && leftover_goes(leftover))
        leftover->reason = arena_printf(survey->arena, "%s; nothing uses it", leftover->reason);
    apply_safeguards(object, leftover);
}

void cluster_judge(struct cluster *cluster)
{
    usage_index(cluster);
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (family == FAMILY_DEFINITION)
            stuck_judge_finalizers(cluster);
        EACH (each, cluster->objects) {
            const struct object *object = *each;

            if (object->family != family || object_leftover(object))
                continue;
            if (object->deleting && family >= FAMILY_DEFINITION)
                stuck_judge_container(object);
            else if (!object->deleting && !(family < FAMILY_OTHER && judge_dead_hook(object)))
                judge_object(object);
        }
    }
}
