/* The evidence that every AWS leftover has, and the rules that name a leftover group. */
#include "adapters/sweep/aws/region.h"

#include "base/text.h"

static const struct {
    enum stage stage;
    const struct sweeper *sweeper;
} types[RESOURCE_TYPE_COUNT] = {
    [RESOURCE_BALANCER] = {STAGE_BALANCERS, &resource_sweeper},
    [RESOURCE_CLASSIC] = {STAGE_BALANCERS, &resource_sweeper},
    [RESOURCE_TARGET_GROUP] = {STAGE_TARGET_GROUPS, &resource_sweeper},
    [RESOURCE_SECURITY_GROUP] = {STAGE_FIREWALL, &resource_sweeper},
    [RESOURCE_INSTANCE] = {STAGE_INSTANCES, &instance_sweeper},
    [RESOURCE_INTERFACE] = {STAGE_ATTACHMENTS, &resource_sweeper},
    [RESOURCE_VOLUME] = {STAGE_ATTACHMENTS, &volume_sweeper},
};

static const char *const owner_nouns[] = {
    [OWNER_BACKEND] = "cluster", [OWNER_INGRESS] = "Ingress", [OWNER_GROUP] = "IngressGroup",
    [OWNER_SERVICE] = "Service", [OWNER_GATEWAY] = "Gateway", [OWNER_CLUSTER] = "cluster"};

static bool is_the_clusters(const struct aws_resource *resource)
{
    return resource->origin.kind == OWNER_BACKEND || resource->origin.kind == OWNER_CLUSTER;
}

static const char *cause_of(const struct aws_resource *resource)
{
    const struct map *causes = &resource->region->survey->request->recorded.causes;
    struct arena *arena = resource->region->arena;
    const char *cause = map_get(
        causes, arena_printf(arena, "%s/%s", text_lower(arena, owner_nouns[resource->origin.kind]),
                             resource->origin.stack));

    if (!cause && resource->host)
        cause = map_get(causes, resource->host);
    return cause || resource->footprint->cluster ? cause : resource->footprint->entry;
}

/*
 * A network balancer may have an application balancer as its target, and so goes before it. Rules
 * go before groups, and the group that shows the cluster to have been EKS's goes last.
 */
static size_t rank_of(const struct aws_resource *resource)
{
    if (resource->type != RESOURCE_SECURITY_GROUP)
        return !text_is(xml_text(resource->xml, "Type"), "network");
    if (resource->origin.kind == OWNER_CLUSTER)
        return 3;
    return resource->origin.kind == OWNER_BACKEND ? 2 : 1;
}

void resource_propose(struct aws_resource *resource)
{
    struct region *region = resource->region;

    resource->leftover = findings_add(
        &region->survey->findings,
        (struct leftover){
            .area = resource->footprint->area,
            .name = resource_name(resource),
            /* Only its host name tells a classic balancer from a later one. */
            .id = resource->type == RESOURCE_CLASSIC ? text_or(resource->host, resource->id)
                                                     : resource->id,
            .kind = resource_kind(resource),
            .owner = arena_printf(region->arena, "%s %s", owner_nouns[resource->origin.kind],
                                  is_the_clusters(resource) ? resource->footprint->name
                                                            : resource->origin.stack),
            .caused_by = cause_of(resource),
            .stage = types[resource->type].stage,
            .rank = rank_of(resource),
            .sweeper = types[resource->type].sweeper,
            .details = resource,
        });
}

struct sweep_record evidence_until_resource_named(const struct aws_resource *resource,
                                                  enum sweep_claim claim, enum grade grade,
                                                  const char *source)
{
    return evidence_until_named(resource->region->survey, claim, grade, source,
                                resource->leftover->name, resource->leftover->id);
}

static void record_cluster_verdict(const struct aws_resource *resource, struct leftover *leftover)
{
    const struct footprint *footprint = resource->footprint;
    struct sweep_record record = evidence_of(LEFTOVER_ORPHANED, GRADE_INFERRED, "cluster");
    const char *fact = is_the_clusters(resource) ? "which is gone" : "in a cluster that is gone";

    if (!footprint_has_vanished(footprint)) {
        record.grade = footprint->guess ? GRADE_POSSIBLE : GRADE_PROBABLE;
        record.flag = footprint->settle_with;
        fact = "but its cluster may be alive";
    }
    leftover_record(resource->region->arena, leftover, record, "made%s%s for the %s, %s",
                    resource->origin.maker ? " by " : "", text_or(resource->origin.maker, ""),
                    leftover->owner, fact);
}

static void record_safeguards(const struct aws_resource *resource, struct leftover *leftover)
{
    const struct survey *survey = resource->region->survey;
    const struct recorded *recorded = &survey->request->recorded;
    const struct sweep_record protected =
        evidence_of(LEFTOVER_PROTECTED, GRADE_PROVED, "protection");
    const struct sweep_record doubt =
        evidence_until_resource_named(resource, LEFTOVER_IN_USE, GRADE_PROBABLE, "state");
    const char *entry = map_get(&recorded->managed, resource->id);
    const char *mention = map_get(&recorded->mentioned, resource->id);
    /* A controller adopts whatever has been given its tags, but only AWS can set this one. */
    const char *stack = document_text(resource->tags, "aws:cloudformation:stack-name");
    struct arena *arena = survey->arena;
    const char *owner =
        arena_printf(arena, "%s/%s", owner_nouns[resource->origin.kind], resource->origin.stack);

    if (survey_excludes(survey, resource->leftover->name, resource->id, resource->name) ||
        survey_excludes(survey, owner, NULL, NULL))
        leftover_record(arena, leftover, protected, "it is excluded");
    if (entry)
        leftover_record(arena, leftover, protected, "it is in the state, as %s", entry);
    if (resource->origin.shared)
        leftover_record(arena, leftover, protected, "its tags share it with another cluster");
    if (resource->protected)
        leftover_record(arena, leftover, protected, "it has deletion protection");
    if (resource_is_balancer(resource) || resource->created)
        survey_record_age(survey, leftover, resource->created, "it was made");
    if (stack)
        leftover_record(arena, leftover, doubt, "the CloudFormation stack %s made it", stack);
    if (mention)
        leftover_record(arena, leftover, doubt, "%s, in the state, refers to it", mention);
}

static void record_group_users(const struct aws_resource *group, struct leftover *leftover)
{
    struct sweep_record record = evidence_of(LEFTOVER_IN_USE, GRADE_PROVED, "interfaces");

    EACH (balancer, group->region->resources)
        if (resource_is_balancer(*balancer) && text_among(&(*balancer)->links, group->id))
            leftover_record(group->region->arena, leftover,
                            evidence_unless_deleted(record, (*balancer)->leftover),
                            "%s still uses it", resource_name(*balancer));
    EACH (interface, group->users) {
        const struct aws_resource *instance =
            map_get(&group->region->by_id, text_or(resource_instance_id(*interface), ""));

        record.other = (*interface)->leftover;
        if (!record.other && instance &&
            text_is(xml_text((*interface)->xml, "attachment/deleteOnTermination"), "true"))
            record.other = instance->leftover;
        if (!interface_is_a_balancers(*interface))
            leftover_record(group->region->arena, leftover, record,
                            "the network interface %s has it", (*interface)->id);
    }
}

static void record_all(const struct aws_resource *resource, struct leftover *leftover)
{
    if (!resource->footprint->cluster)
        record_cluster_verdict(resource, leftover);
    record_safeguards(resource, leftover);
    if (resource->type == RESOURCE_SECURITY_GROUP)
        record_group_users(resource, leftover);
    if (resource->origin.kind == OWNER_CLUSTER)
        remains_record(resource, leftover);
    else
        balancers_record(resource, leftover);
}

static bool is_the_controllers_rule(const struct rule_removal *rule)
{
    const char *description = text_or(xml_text(rule->pair, "description"), "");

    return text_starts(description, "elbv2.k8s.aws/") ||
           (!*description && !rule->egress && rule->source->origin.builtin);
}

/* A rule has its group's evidence, since it is revoked only so that the group can go. */
static void propose_rule(struct rule_removal found)
{
    struct survey *survey = found.source->region->survey;
    struct arena *arena = survey->arena;
    struct rule_removal *rule = ARENA_NEW(arena, struct rule_removal);
    struct leftover *group = found.source->leftover;
    const char *entry = map_get(&survey->request->recorded.managed, found.holder->id);
    const char *name =
        arena_printf(arena, "security-group-rule/%s/%s/%s/%s:%s-%s", found.holder->id,
                     found.egress ? "to" : "from", found.source->id,
                     text_or(xml_text(found.permission, "ipProtocol"), "-1"),
                     text_or(xml_text(found.permission, "fromPort"), ""),
                     text_or(xml_text(found.permission, "toPort"), ""));
    struct leftover *leftover =
        findings_add(&survey->findings, (struct leftover){.area = group->area,
                                                          .name = name,
                                                          .id = name,
                                                          .kind = "security-group-rule",
                                                          .owner = group->owner,
                                                          .caused_by = group->caused_by,
                                                          .stage = STAGE_FIREWALL,
                                                          .auxiliary = true,
                                                          .sweeper = &rule_sweeper,
                                                          .details = rule});

    *rule = found;
    leftover_record(arena, leftover, evidence_of(LEFTOVER_ORPHANED, GRADE_POSSIBLE, "rules"),
                    "a rule of the group %s that names %s", found.holder->name, group->name);
    record_all(found.source, leftover);
    if (survey_excludes(survey, name, found.holder->id, found.holder->name))
        leftover_record(arena, leftover,
                        evidence_of(LEFTOVER_PROTECTED, GRADE_PROVED, "protection"),
                        "it is excluded");
    if (entry && !is_the_controllers_rule(rule))
        leftover_record(
            arena, leftover,
            evidence_until_named(survey, LEFTOVER_IN_USE, GRADE_PROBABLE, "state", name, name),
            "it may be part of %s, in the state", entry);
    survey_record_follows(survey, group, leftover);
}

static void propose_rules_of(const struct aws_resource *holder, bool egress)
{
    const struct xml *permission =
        xml_children(holder->xml, egress ? "ipPermissionsEgress" : "ipPermissions");

    for (; permission; permission = permission->next)
        for (const struct xml *pair = xml_children(permission, "groups"); pair; pair = pair->next) {
            const struct aws_resource *source =
                map_get(&holder->region->by_id, text_or(xml_text(pair, "groupId"), ""));

            if (source && source != holder && source->type == RESOURCE_SECURITY_GROUP &&
                source->leftover)
                propose_rule((struct rule_removal){holder, source, permission, pair, egress});
        }
}

void region_find_leftovers(struct region *region)
{
    EACH (footprint, region->footprints)
        if (!(*footprint)->area->problem) {
            balancers_propose(*footprint);
            remains_propose(*footprint);
        }
    region_inspect(region);
    neighbours_load_owners(region);
    EACH (resource, region->resources)
        if ((*resource)->leftover)
            record_all(*resource, (*resource)->leftover);
    EACH (group, region->of_type[RESOURCE_SECURITY_GROUP]) {
        propose_rules_of(*group, false);
        propose_rules_of(*group, true);
    }
    EACH (footprint, region->footprints) {
        if ((*footprint)->cluster && !(*footprint)->area->problem)
            owners_propose_finalizers(*footprint);
        (*footprint)->area->problem = text_or((*footprint)->area->problem, region->problem);
    }
}
