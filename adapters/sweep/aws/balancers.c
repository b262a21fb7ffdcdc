/* Evidence on balancers, their target groups and their security groups. */
#include "adapters/sweep/aws/region.h"

#include "base/instant.h"
#include "base/text.h"

/* A cluster that is made again gets its controller and its Ingresses within hours, if at all. */
#define ADOPTION_PERIOD (SECOND * 60 * 60 * 24)

static bool has_live_balancer(const struct footprint *footprint)
{
    EACH (resource, footprint->resources)
        if (resource_is_balancer(*resource) && !(*resource)->leftover)
            return true;
    return false;
}

static bool may_be_orphaned(const struct aws_resource *resource)
{
    const struct footprint *footprint = resource->footprint;
    const struct object *stuck;

    if (!footprint->cluster)
        return footprint->area->verdict != VERDICT_PRESENT;
    return owners_state(resource, &stuck) != OWNER_LIVE &&
           (resource->origin.kind != OWNER_BACKEND || !has_live_balancer(footprint));
}

void balancers_propose(struct footprint *footprint)
{
    /* The backend group last: it depends on what becomes of the balancers. */
    for (int backend = 0; backend < 2; backend++)
        EACH (resource, footprint->resources)
            if (backend == ((*resource)->origin.kind == OWNER_BACKEND) &&
                may_be_orphaned(*resource))
                resource_propose(*resource);
}

static bool same_stack(const struct aws_resource *left, const struct aws_resource *right)
{
    return left->footprint && left->footprint == right->footprint &&
           left->origin.kind == right->origin.kind &&
           text_is(left->origin.stack, right->origin.stack);
}

static bool is_made_for(const struct aws_resource *resource, const struct aws_resource *balancer)
{
    return resource_is_balancer(balancer) &&
           (resource->origin.kind == OWNER_BACKEND || same_stack(resource, balancer));
}

static void record_owner(const struct aws_resource *resource, struct leftover *leftover)
{
    const struct survey *survey = resource->region->survey;
    const char *controller = owners_controller(resource->footprint->cluster);
    const char *fact = "which no longer exists";
    const struct object *stuck;

    owners_state(resource, &stuck);
    if (resource->origin.kind == OWNER_BACKEND)
        fact = "which has no controller and nothing left that needs it";
    else if (stuck)
        fact = "which is stuck deleting";
    else if (resource->origin.kind == OWNER_GROUP)
        fact = "where no Ingress has it any more";
    leftover_record(survey->arena, leftover,
                    evidence_of(LEFTOVER_ORPHANED, GRADE_INFERRED, "owner"), "made for the %s, %s",
                    leftover->owner, fact);
    if (stuck)
        survey_record_age(survey, leftover,
                          instant_parse(kube_meta(stuck->json, "deletionTimestamp")),
                          "its owner's deletion began");
    if (stuck && controller)
        leftover_record(survey->arena, leftover,
                        evidence_until_included(stuck, LEFTOVER_IN_USE, GRADE_PROBABLE, "owner"),
                        "its controller is running (%s)", controller);
}

/* An owner that had this very host name, and that the state has given up, was destroyed on purpose.
 */
static void record_history(const struct aws_resource *balancer, struct leftover *leftover)
{
    const struct recorded *recorded = &balancer->region->survey->request->recorded;
    const char *entry = balancer->host ? map_get(&recorded->causes, balancer->host) : NULL;
    const struct object *stuck;

    if (entry &&
        !map_get(&recorded->mentioned, text_lower(balancer->region->arena, balancer->host)) &&
        owners_state(balancer, &stuck) == OWNER_GONE)
        leftover_record(balancer->region->arena, leftover,
                        evidence_of(LEFTOVER_ORPHANED, GRADE_PROVED, "history"),
                        "%s had its host name, and has left the state", entry);
}

static void record_targets(const struct aws_resource *balancer, struct leftover *leftover)
{
    struct arena *arena = balancer->region->arena;
    size_t healthy = balancer->healthy;

    EACH (each, balancer->region->of_type[RESOURCE_TARGET_GROUP]) {
        const struct aws_resource *group = *each;

        if (!text_among(&group->links, balancer->id))
            continue;
        healthy += group->healthy;
        if (!same_stack(group, balancer) || owners_user(group))
            leftover_record(
                arena, leftover,
                evidence_until_resource_named(balancer, LEFTOVER_IN_USE, GRADE_PROBABLE, "targets"),
                "it also routes for someone else, to %s", resource_name(group));
    }
    if (healthy)
        leftover_record(
            arena, leftover,
            evidence_until_resource_named(balancer, LEFTOVER_SERVING, GRADE_PROVED, "targets"),
            "it still has %zu healthy target%s", healthy, text_plural(healthy));
}

/* A target group or security group follows every balancer that uses it or shares its owner. */
static void record_balancers(const struct aws_resource *group, struct leftover *leftover)
{
    const struct survey *survey = group->region->survey;

    EACH (arn, group->links) {
        const struct aws_resource *balancer = map_get(&group->region->by_id, *arn);

        if (balancer)
            leftover_record(
                survey->arena, leftover,
                evidence_unless_deleted(evidence_of(LEFTOVER_IN_USE, GRADE_PROVED, "targets"),
                                        balancer->leftover),
                "%s still uses it", resource_name(balancer));
    }
    EACH (balancer, group->footprint->resources)
        if ((*balancer)->leftover && is_made_for(group, *balancer) &&
            !text_among(&group->links, (*balancer)->id) &&
            !text_among(&(*balancer)->links, group->id))
            survey_record_follows(survey, leftover, (*balancer)->leftover);
}

/*
 * Doubts about a whole stack are recorded against its balancer, which its groups follow. A group
 * bears them itself only if this sweep has never seen it with a balancer.
 */
static bool answers_for_its_stack(const struct aws_resource *resource)
{
    const struct survey *survey = resource->region->survey;
    const char *balancer = NULL;

    if (resource_is_balancer(resource) || resource->origin.kind == OWNER_BACKEND)
        return true;
    EACH (other, resource->footprint->resources)
        if ((*other)->leftover && is_made_for(resource, *other))
            balancer = (*other)->id;
    return !survey_remember(survey, arena_printf(survey->arena, "balancer of %s", resource->id),
                            balancer);
}

/* A group has no date of its own: any balancer of its stack that is newer than the cluster vouches
 * for it. */
static bool may_predate_cluster(const struct aws_resource *resource)
{
    const struct survey *survey = resource->region->survey;
    int64_t cluster = resource->footprint->eks->created;
    const char *newer = NULL;

    if (resource_is_balancer(resource))
        return resource->created < cluster - SECOND;
    EACH (other, resource->footprint->resources)
        if (is_made_for(resource, *other) && (*other)->created >= cluster - SECOND)
            newer = (*other)->id;
    return !survey_remember(
        survey, arena_printf(survey->arena, "newer than the cluster: %s", resource->id), newer);
}

static void record_adoption(const struct aws_resource *resource, struct leftover *leftover)
{
    const struct survey *survey = resource->region->survey;
    int64_t created = resource->footprint->eks->created;
    struct sweep_record record =
        evidence_until_resource_named(resource, LEFTOVER_YOUNG, GRADE_PROBABLE, "adoption");

    record.until = created + ADOPTION_PERIOD;
    if (created && record.until > survey->now && may_predate_cluster(resource))
        leftover_record(survey->arena, leftover, record,
                        "its cluster was made anew at %s, and may yet adopt it",
                        instant_format(survey->arena, created));
}

void balancers_record(const struct aws_resource *resource, struct leftover *leftover)
{
    struct arena *arena = resource->region->arena;
    const struct object *user = owners_user(resource);
    bool alive = resource->footprint->cluster;

    if (alive)
        record_owner(resource, leftover);
    if (alive && resource_is_balancer(resource))
        record_history(resource, leftover);
    if (user)
        leftover_record(arena, leftover, evidence_of(LEFTOVER_IN_USE, GRADE_PROVED, "owner"),
                        "%s uses it", user->label);
    if (resource_is_balancer(resource))
        record_targets(resource, leftover);
    else
        record_balancers(resource, leftover);
    if (!answers_for_its_stack(resource))
        return;

    const char *doubt = neighbours_doubt(resource);
    if (doubt)
        leftover_record(
            arena, leftover,
            evidence_until_resource_named(resource, LEFTOVER_IN_USE, GRADE_POSSIBLE, "neighbours"),
            "%s", doubt);
    if (alive)
        record_adoption(resource, leftover);
}
