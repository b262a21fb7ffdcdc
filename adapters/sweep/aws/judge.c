/* Which of a region's pieces are leftovers. docs/sweep.md has the rules in words. */
#include "adapters/sweep/aws/region.h"

#include "base/text.h"

static const struct {
    const char *kind;
    enum stage stage;
} types[] = {
    [PIECE_BALANCER] = {"load-balancer", STAGE_BALANCERS},
    [PIECE_CLASSIC] = {"classic-load-balancer", STAGE_BALANCERS},
    [PIECE_TARGET_GROUP] = {"target-group", STAGE_TARGET_GROUPS},
    [PIECE_SECURITY_GROUP] = {"security-group", STAGE_FIREWALL},
};

static const char *const owner_nouns[] = {[OWNER_CLUSTER] = "cluster",
                                          [OWNER_INGRESS] = "Ingress",
                                          [OWNER_GROUP] = "IngressGroup",
                                          [OWNER_SERVICE] = "Service",
                                          [OWNER_GATEWAY] = "Gateway"};

static bool is_balancer(const struct piece *piece)
{
    return piece->type == PIECE_BALANCER || piece->type == PIECE_CLASSIC;
}

static const char *name_of(const struct piece *piece)
{
    return arena_printf(piece->region->arena, "%s/%s", types[piece->type].kind,
                        piece->type == PIECE_SECURITY_GROUP ? piece->id : piece->name);
}

static const char *cause_of(const struct piece *piece)
{
    const struct map *causes = &piece->region->survey->request->records.causes;
    struct arena *arena = piece->region->arena;
    const char *cause = map_get(
        causes, arena_printf(arena, "%s/%s", text_lower(arena, owner_nouns[piece->mark.kind]),
                             piece->mark.stack));

    if (!cause && piece->host)
        cause = map_get(causes, piece->host);
    return cause || piece->site->cluster ? cause : piece->site->entry;
}

/* A network balancer may have an application balancer as its target, and so goes before it. */
static size_t rank_of(const struct piece *piece)
{
    if (piece->type == PIECE_SECURITY_GROUP)
        return piece->mark.kind == OWNER_CLUSTER ? 2 : 1;
    return !text_is(xml_text(piece->xml, "Type"), "network");
}

static struct leftover *propose(struct piece *piece, const char *fact)
{
    struct region *region = piece->region;
    const struct mark *mark = &piece->mark;
    const char *owner = arena_printf(region->arena, "%s %s", owner_nouns[mark->kind],
                                     mark->kind == OWNER_CLUSTER ? mark->cluster : mark->stack);

    return piece->leftover = findings_add(
               &region->survey->findings,
               (struct leftover){
                   .area = piece->site->area,
                   .name = name_of(piece),
                   /* Only its host name tells a classic balancer from a later one. */
                   .id = piece->type == PIECE_CLASSIC ? text_or(piece->host, piece->id) : piece->id,
                   .kind = types[piece->type].kind,
                   .owner = owner,
                   .caused_by = cause_of(piece),
                   .reason = arena_printf(region->arena, "made for the %s%s", owner, fact),
                   .fate = FATE_DELETE,
                   .stage = types[piece->type].stage,
                   .rank = rank_of(piece),
                   .hunch = piece->site->hunch,
                   .sweeper = &piece_sweeper,
                   .details = piece,
               });
}

static bool cluster_has_live_balancer(const struct site *site)
{
    EACH (piece, site->pieces)
        if (is_balancer(*piece) && !(*piece)->leftover)
            return true;
    return false;
}

static void propose_in_live_cluster(struct piece *piece)
{
    const struct survey *survey = piece->region->survey;
    const char *controller = owners_controller(piece->site->cluster);
    const struct object *stuck;
    enum owner_state state = owners_state(piece, &stuck);

    if (state == OWNER_LIVE)
        return;
    if (piece->mark.kind == OWNER_CLUSTER) {
        if (!cluster_has_live_balancer(piece->site))
            propose(piece, ", which has no controller and nothing left that needs it");
    } else if (state == OWNER_GONE) {
        propose(piece, piece->mark.kind == OWNER_GROUP ? ", where no Ingress has it any more"
                                                       : ", which no longer exists");
    } else if (!controller || text_among(&survey->request->includes, stuck->label)) {
        propose(piece, ", which is stuck deleting");
    } else {
        leftover_hold(survey->arena, propose(piece, ", which is stuck deleting"), FATE_UNDECIDED,
                      survey_flag(survey, "--include", stuck->label),
                      "its controller is running (%s)", controller);
    }
}

static void propose_if_orphaned(struct piece *piece)
{
    const struct site *site = piece->site;

    if (site->area->problem)
        return;
    if (site->cluster)
        propose_in_live_cluster(piece);
    else if (site->area->verdict == VERDICT_UNKNOWN)
        leftover_hold(site->region->arena, propose(piece, ""), FATE_UNDECIDED, site->settle_with,
                      "its cluster may be alive");
    else if (site->area->verdict != VERDICT_PRESENT)
        propose(piece, piece->mark.kind == OWNER_CLUSTER ? ", which is gone"
                                                         : ", in a cluster that is gone");
}

static void apply_safeguards(const struct piece *piece)
{
    const struct survey *survey = piece->region->survey;
    const struct records *records = &survey->request->records;
    const char *entry = map_get(&records->held, piece->id);
    const char *mention = map_get(&records->mentioned, piece->id);
    /* A controller adopts whatever has been given its tags, but only AWS can set this one. */
    const char *stack = document_text(piece->tags, "aws:cloudformation:stack-name");
    const struct object *user = owners_user(piece);
    struct leftover *leftover = piece->leftover;
    struct arena *arena = survey->arena;

    if (survey_excludes(survey, leftover->name, piece->id, piece->name) ||
        survey_excludes(
            survey, arena_printf(arena, "%s/%s", owner_nouns[piece->mark.kind], piece->mark.stack),
            NULL, NULL))
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "it is excluded");
    if (entry)
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "it is in the state, as %s", entry);
    if (piece->mark.shared)
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "its tags share it with another cluster");
    if (user)
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "%s uses it", user->label);
    if (piece->protected)
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "it has deletion protection");
    if (piece->interface)
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "the network interface %s has it",
                      piece->interface);
    if (is_balancer(piece) && survey_is_young(survey, piece->created))
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "it is younger than --min-age");
    if (piece->site->cluster && piece->site->eks->created &&
        survey_is_young(survey, piece->site->eks->created))
        leftover_hold(arena, leftover, FATE_KEEP, NULL,
                      "its cluster is younger than --min-age, and may yet adopt it");
    if (stack)
        survey_doubt(survey, leftover, "the CloudFormation stack %s made it", stack);
    if (mention)
        survey_doubt(survey, leftover, "%s, in the state, refers to it", mention);
}

static bool same_stack(const struct piece *left, const struct piece *right)
{
    return left->site && left->site == right->site && left->mark.kind == right->mark.kind &&
           text_is(left->mark.stack, right->mark.stack);
}

static void weigh_balancer(const struct piece *balancer)
{
    const struct survey *survey = balancer->region->survey;
    size_t healthy = balancer->healthy;

    EACH (each, balancer->region->pieces) {
        const struct piece *group = *each;

        if (group->type != PIECE_TARGET_GROUP || !text_among(&group->links, balancer->id))
            continue;
        healthy += group->healthy;
        if (!same_stack(group, balancer) || owners_user(group))
            survey_doubt(survey, balancer->leftover, "it also routes for someone else, to %s",
                         name_of(group));
    }
    if (healthy)
        survey_doubt(survey, balancer->leftover, "it still has %zu healthy target%s", healthy,
                     text_plural(healthy));
}

/* A target group or security group follows every balancer that uses it or shares its owner. */
static void follow_balancers(const struct piece *piece)
{
    struct arena *arena = piece->region->arena;
    struct leftover *leftover = piece->leftover;

    EACH (each, piece->region->pieces) {
        const struct piece *balancer = *each;

        if (!is_balancer(balancer))
            continue;

        bool uses =
            text_among(&balancer->links, piece->id) || text_among(&piece->links, balancer->id);
        bool kin = same_stack(balancer, piece) ||
                   (piece->mark.kind == OWNER_CLUSTER && balancer->site == piece->site);
        if (uses && !balancer->leftover)
            leftover_hold(arena, leftover, FATE_KEEP, NULL, "%s still uses it", name_of(balancer));
        else if ((uses || kin) && balancer->leftover)
            LIST_PUSH(arena, leftover->needs, balancer->leftover);
    }
}

static bool is_the_controllers_rule(const struct rule_removal *rule)
{
    const char *description = text_or(xml_text(rule->pair, "description"), "");

    return text_starts(description, "elbv2.k8s.aws/") ||
           (!*description && !rule->egress && rule->source->mark.builtin);
}

static void propose_rule(struct rule_removal found)
{
    struct survey *survey = found.source->region->survey;
    struct arena *arena = survey->arena;
    struct rule_removal *rule = ARENA_NEW(arena, struct rule_removal);
    struct leftover *source = found.source->leftover;
    const char *entry = map_get(&survey->request->records.held, found.holder->id);
    const char *name =
        arena_printf(arena, "security-group-rule/%s/%s/%s/%s:%s-%s", found.holder->id,
                     found.egress ? "to" : "from", found.source->id,
                     text_or(xml_text(found.permission, "ipProtocol"), "-1"),
                     text_or(xml_text(found.permission, "fromPort"), ""),
                     text_or(xml_text(found.permission, "toPort"), ""));
    struct leftover *leftover = findings_add(&survey->findings, *source);

    *rule = found;
    leftover->name = leftover->id = name;
    leftover->kind = "security-group-rule";
    leftover->reason = arena_printf(arena, "a rule of the group %s that names %s",
                                    found.holder->name, source->name);
    leftover->rank = 0;
    leftover->sweeper = &rule_sweeper;
    leftover->details = rule;
    leftover->needs = (leftover_list){0};
    EACH (need, source->needs)
        if ((*need)->stage < STAGE_FIREWALL)
            LIST_PUSH(arena, leftover->needs, *need);
    if (survey_excludes(survey, name, found.holder->id, found.holder->name))
        leftover_hold(arena, leftover, FATE_KEEP, NULL, "it is excluded");
    if (entry && !is_the_controllers_rule(rule))
        survey_doubt(survey, leftover, "it may be part of %s, in the state", entry);
    LIST_PUSH(arena, source->needs, leftover);
}

static void propose_rules_of(const struct piece *holder, bool egress)
{
    const struct xml *permission =
        xml_children(holder->xml, egress ? "ipPermissionsEgress" : "ipPermissions");

    for (; permission; permission = permission->next)
        for (const struct xml *pair = xml_children(permission, "groups"); pair; pair = pair->next) {
            const struct piece *source =
                map_get(&holder->region->by_id, text_or(xml_text(pair, "groupId"), ""));

            if (source && source != holder && source->type == PIECE_SECURITY_GROUP &&
                source->leftover && source->leftover->fate != FATE_KEEP)
                propose_rule((struct rule_removal){holder, source, permission, pair, egress});
        }
}

void region_judge(struct region *region)
{
    for (int shared = 0; shared < 2; shared++)
        EACH (piece, region->pieces)
            if ((*piece)->site && shared == ((*piece)->mark.kind == OWNER_CLUSTER))
                propose_if_orphaned(*piece);
    region_inspect(region);
    EACH (piece, region->pieces) {
        if (!(*piece)->leftover)
            continue;
        apply_safeguards(*piece);
        (is_balancer(*piece) ? weigh_balancer : follow_balancers)(*piece);
    }
    EACH (piece, region->pieces)
        if ((*piece)->type == PIECE_SECURITY_GROUP) {
            propose_rules_of(*piece, false);
            propose_rules_of(*piece, true);
        }
    EACH (site, region->sites) {
        if ((*site)->cluster && !(*site)->area->problem)
            owners_judge_finalizers(*site);
        (*site)->area->problem = text_or((*site)->area->problem, region->problem);
    }
}
