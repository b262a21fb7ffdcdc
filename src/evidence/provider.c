/* By provider: what a provider manages lives in the parent that it was configured from. */
#include "evidence/index.h"

#include "base/crypto.h"
#include "base/text.h"
#include "base/url.h"
#include "evidence/naming.h"
#include "model/value.h"

#include <string.h>

static const char *setting(struct graph *graph, const struct node *node, const char *name,
                           enum openness *openness)
{
    struct span value = value_setting(graph, node, name, openness);

    /* An SDK may pass a kubeconfig as an object, and a list of servers as itself or as JSON. */
    const char *text = span_is_object(value) || span_is_array(value)
                           ? arena_strndup(graph->arena, value.start, span_size(value))
                           : span_text(graph->arena, value);
    const json_t *list = text && *text == '['
                             ? document_parse(graph->arena, (struct bytes){text, strlen(text)})
                             : NULL;

    return list ? json_string_value(json_array_get(list, 0)) : text;
}

/* What a provider's own entry says of where it connects. */
struct settings {
    const char *host, *context; /* each may be NULL, or a secret */
    const char *path;           /* of a kubeconfig that is not given whole, or NULL */
    struct clues clues;
    int port;       /* if it connects by SSH */
    bool is_pinned; /* to a context of a file */
    bool broken;    /* part of the answer is there, and cannot be read */
};

static struct settings read_settings(struct graph *graph, const struct node *node,
                                     const struct pairing *pairing)
{
    enum openness whole = VALUE_PLAIN, choice = VALUE_PLAIN;
    struct settings settings = {0};
    const char *text = NULL;
    struct error ignored;
    json_t *config;

    EACH (name, pairing->settings)
        if (!text || !*text)
            text = setting(graph, node, *name, &whole);
    if (pairing->kubeconfig) {
        const char *cluster = setting(graph, node, "cluster", &choice);
        bool is_path = text && !strpbrk(text, "{\n");

        settings.context = setting(graph, node, "context", &choice);
        settings.path = is_path && *text ? text : NULL;
        settings.broken = choice == VALUE_SEALED || (text && !is_path);
        if (text && !is_path && choice != VALUE_SEALED &&
            kubeconfig_parse(graph->arena, bytes_of(text), &config, &ignored) == 0)
            settings.clues =
                clues_of(kubeconfig_choose(graph->arena, config, settings.context, cluster));
        settings.clues.is_secret = whole != VALUE_PLAIN;
        settings.is_pinned =
            settings.context && !cluster && !settings.broken && whole != VALUE_SEALED;
        text = settings.clues.server;
    }
    settings.host = text && *text ? address_host(graph->arena, text) : NULL;
    if (text && text_starts(text, "ssh://"))
        settings.port = url_port(graph->arena, text) ? url_port(graph->arena, text) : SSH_PORT;
    return settings;
}

static bool connects_nowhere(const struct node *node, const struct pairing *pairing)
{
    EACH (name, pairing->unless) {
        struct span value = span_get(node->inputs, *name);

        if (!span_is_nothing(value) && !span_equals(value, ""))
            return true;
    }
    return false;
}

struct parent_set *set_paired(struct evidence *evidence, const struct parent_set *set,
                              const struct pairing *pairing)
{
    struct parent_set *paired = set_new(evidence->arena);

    EACH (parent, set->members)
        if (!(*parent)->engine || !pairing->engines.count ||
            text_glob_any(&pairing->engines, (*parent)->engine))
            set_add(evidence->arena, paired, *parent);
    return paired;
}

const struct record *placement_record(struct evidence *evidence, struct placement *placement,
                                      struct record record)
{
    record.rule = RULE_PROVIDER;
    record.provider = placement->provider;
    record.cohort = &placement->cohort;
    return record_new(evidence->arena, record);
}

void placement_add(struct evidence *evidence, struct placement *placement, struct record record)
{
    const struct parent *sole = record_parent(&record);

    if (record.claim == CLAIM_LIVES_IN && sole && !sole->kind) {
        record.grade = GRADE_POSSIBLE;
        record.spread = sole->entries.count && sole->entries.items[0]->group->members.count > 1;
    }

    const struct record *added = placement_record(evidence, placement, record);
    const struct record *doubt =
        record.claim == CLAIM_LIVES_IN ? doubt_copies(evidence, added) : NULL;
    LIST_PUSH(evidence->arena, placement->records, added);
    if (doubt)
        LIST_PUSH(evidence->arena, placement->records, doubt);
}

static bool says_where(const struct edge *edge, const struct pairing *pairing)
{
    return edge_is_for(edge, &pairing->settings) || text_is(edge->input, "context");
}

/* Whether the node is the parent, a part or a container of it, or a way of signing in to it. */
static bool belongs_with(struct evidence *evidence, const struct node *node,
                         const struct parent *parent)
{
    const struct ties *ties = ties_of(evidence, node);

    /* Credentials are looked up by the cluster's name and by that of its resource group. */
    EACH (entry, parent->entries)
        if (ties->self && names_as_container(evidence, *entry, ties->self))
            return true;
    return ties->self == parent || ties->traits->credential ||
           group_leads_to(parent, node->group) || names_as_container(evidence, node, parent);
}

/* Whatever else fed a setting that cannot be read may have been what chose the host. */
static void note_unreadable(struct evidence *evidence, const struct node *node,
                            struct placement *placement, struct parent *parent, bool broken)
{
    struct record record = {.claim = CLAIM_UNREADABLE,
                            .parents = &parent->alone,
                            .reason = "its provider was configured from it, but the setting cannot "
                                      "be read, and may lead elsewhere"};

    EACH (edge, node->edges)
        if (says_where(edge, placement->pairing))
            EACH (member, edge->target->members)
                if (!belongs_with(evidence, *member, parent))
                    LIST_PUSH(evidence->arena, record.cites, edge->target);
    if (broken || record.cites.count)
        placement_add(evidence, placement, record);
}

/* With no edge to a cluster, the kubeconfig itself may name one, in this state or in another. */
static bool place_named(struct evidence *evidence, const struct node *node,
                        struct placement *placement, struct settings settings)
{
    const struct surroundings *around = &evidence->index->around;
    const char *problem = NULL;

    if (settings.is_pinned && around->kubeconfig) {
        string_list paths = {&settings.path, settings.path != NULL, 1};

        settings.clues = clues_of(kubeconfig_choose(
            evidence->arena, around->kubeconfig(around->context, &paths, &problem),
            settings.context, NULL));
    }
    EACH (edge, node->edges)
        if (says_where(edge, placement->pairing))
            EACH (member, edge->target->members)
                if ((*member)->external)
                    LIST_PUSH(evidence->arena, settings.clues.outputs, *member);

    struct named named = cluster_named(evidence, &settings.clues, placement->pairing->role);
    if (named.parent)
        placement_add(
            evidence, placement,
            (struct record){.grade = problem && named.grade > GRADE_PROBABLE ? GRADE_PROBABLE
                                                                             : named.grade,
                            .parents = &named.parent->alone,
                            .reason = settings.is_pinned ? "its provider's context leads to it"
                                                         : "its provider's kubeconfig names it",
                            .optional = true});
    return named.parent != NULL;
}

static void place_paired(struct evidence *evidence, const struct node *node,
                         struct placement *placement)
{
    const struct pairing *pairing = placement->pairing;
    struct settings settings = read_settings(evidence->graph, node, pairing);
    const char *host = placement->host = settings.host;
    set_list reached = edges_reach(evidence, node, &pairing->settings, pairing->role);
    struct parent_set *owners = parents_at(evidence, host, pairing->role);
    struct record record = {.grade = GRADE_PROVED,
                            .parents = reached_within(evidence, owners),
                            .reason = "its provider was configured from it, and leads to its "
                                      "address"};
    bool is_owned = host && owners->members.count && is_host_name(host);

    if (pairing->kubeconfig && !reached.count && !is_owned &&
        place_named(evidence, node, placement, settings))
        return;
    if (!record.parents->members.count && host && owners->members.count) {
        /* With no edge, an address counts only if it is a name: numbers are given out again. */
        record.parents = owners;
        record.grade = pairing->kubeconfig && is_host_name(host) ? GRADE_INFERRED : GRADE_POSSIBLE;
        record.reason = "its provider leads to its address";
    } else if (!record.parents->members.count) {
        record.parents = set_paired(evidence, set_union(evidence->arena, &reached), pairing);
        record.grade = host ? GRADE_POSSIBLE : GRADE_INFERRED;
        record.reason = host ? "its provider was configured from it, but leads to another address"
                             : "its provider was configured from it";
    }
    placement->port = settings.port;
    record.odd_port = settings.port && settings.port != SSH_PORT;
    if (settings.port)
        EACH (owner, owners->members)
            host_note_port(*owner, settings.port);
    if (record.parents->members.count > 1)
        record.reason = "its provider's settings fit more than one parent";
    if (record.parents->members.count)
        placement_add(evidence, placement, record);
    if (!host && record_parent(&record))
        note_unreadable(evidence, node, placement, record_parent(&record), settings.broken);
}

/* Adds the parents that the group is, or lives in. Returns whether there are any. */
static bool add_feeders(struct evidence *evidence, const struct group *group, set_list *sets,
                        group_list *cites)
{
    struct parent_set *own = set_with_role(evidence, group, ROLE_CONCEIVABLE);
    size_t before = sets->count;

    if (own->members.count)
        LIST_PUSH(evidence->arena, *sets, own);
    EACH (member, group->members) {
        record_list homes = connection_records(evidence, *member);

        if (!homes.count && (*member)->provider)
            homes = evidence->index->placements[(*member)->provider->index].records;
        EACH (home, homes)
            if ((*home)->claim == CLAIM_LIVES_IN && (*home)->grade >= GRADE_PROBABLE) {
                LIST_PUSH(evidence->arena, *sets, (*home)->parents);
                LIST_PUSH(evidence->arena, *cites, group);
            }
    }
    return sets->count > before;
}

static void visit(struct evidence *evidence, group_list *visited, const struct group *group)
{
    struct group_notes *notes = &evidence->index->groups[group->index];

    if (notes->pass != evidence->index->pass)
        LIST_PUSH(evidence->arena, *visited, group);
    notes->pass = evidence->index->pass;
}

/*
 * The parents that any input came from, directly or through something that lives in one. What
 * says where it connects is followed further back: a kubeconfig may be fetched, edited and stored.
 */
static void find_feeders(struct evidence *evidence, const struct node *node,
                         const struct placement *placement, struct record *record)
{
    group_list visited = {0};
    set_list sets = {0};

    evidence->index->pass++;
    EACH (edge, node->edges)
        if (placement->pairing && says_where(edge, placement->pairing))
            visit(evidence, &visited, edge->target);
        else if (edge->input)
            add_feeders(evidence, edge->target, &sets, &record->cites);
    for (size_t next = 0; next < visited.count; next++) {
        const struct group *group = visited.items[next];

        if (add_feeders(evidence, group, &sets, &record->cites))
            continue;
        LIST_PUSH(evidence->arena, record->cites, group);
        EACH (member, group->members)
            EACH (edge, (*member)->edges)
                if (edge->input)
                    visit(evidence, &visited, edge->target);
    }

    struct parent_set *owners = parents_at(evidence, placement->host, ROLE_HOST);
    LIST_PUSH(evidence->arena, sets, owners);
    record->parents = set_union(evidence->arena, &sets);
    /* If its address shows as much, what lies in between need not stay as evidence. */
    if (owners->members.count == record->parents->members.count)
        record->cites.count = 0;
}

static void place_unpaired(struct evidence *evidence, const struct node *node,
                           struct placement *placement)
{
    struct record record = {.reason = "its provider was configured from it, which does not show "
                                      "where its data is kept",
                            .optional = true};

    find_feeders(evidence, node, placement, &record);
    if (placement->pairing && connects_nowhere(node, placement->pairing))
        placement_add(evidence, placement,
                      (struct record){.claim = CLAIM_OUTLIVES,
                                      .grade = GRADE_PROVED,
                                      .parents = record.parents,
                                      .reason = "its provider writes files, and connects to "
                                                "nothing"});
    else if (record.parents->members.count)
        placement_add(evidence, placement, record);
    else if (placement->pairing && !placement->pairing->often_outside)
        placement->unlinked = "its provider was not configured from any parent in this state";
}

static bool manages_anything(const struct provider *provider)
{
    EACH (user, provider->users)
        if (!(*user)->data)
            return true;
    return false;
}

void placements_find(struct evidence *evidence)
{
    struct placement *placements = evidence->index->placements;

    EACH (provider, evidence->graph->providers) {
        struct placement *placement = &placements[(*provider)->index];
        const struct node *node = (*provider)->node;

        placement->provider = *provider;
        if (node || manages_anything(*provider))
            placement->pairing = catalog_pairing(evidence->catalog, (*provider)->package);
        if (node && placement->pairing && !connects_nowhere(node, placement->pairing))
            place_paired(evidence, node, placement);
    }
    /* Only now, since one provider may be configured from what another has made. */
    EACH (provider, evidence->graph->providers) {
        struct placement *placement = &placements[(*provider)->index];

        if (!(*provider)->node)
            infer_placement(evidence, placement);
        else if (!placement->records.count)
            place_unpaired(evidence, (*provider)->node, placement);
        if (placement->unlinked && !placement->host)
            infer_from_waiting(evidence, placement);
    }
}

void provider_locate(struct evidence *evidence, const struct provider *provider,
                     struct siblings *siblings)
{
    const struct placement *placement = &evidence->index->placements[provider->index];
    struct graph *graph = evidence->graph;
    struct settings settings = {0};

    if (!placement->pairing || !placement->pairing->kubeconfig)
        return;
    if (provider->node)
        settings = read_settings(graph, provider->node, placement->pairing);
    siblings->inferred = !provider->node;
    siblings->context = text_or(settings.context, placement->context);
    if (settings.clues.server) {
        LIST_PUSH(graph->arena, siblings->servers, settings.clues.server);
        if (settings.clues.authority)
            LIST_PUSH(graph->arena, siblings->authorities, settings.clues.authority);
        return;
    }

    const struct record *home = placement->filed;
    EACH (record, placement->records)
        if (!home && record_is_firm(*record))
            home = *record;
    if (!home)
        return;
    /* An edge shows what the settings were made from, not what they say. */
    siblings->inferred = true;
    siblings->servers = record_parent(home)->addresses;
    EACH (entry, record_parent(home)->entries)
        value_collect(graph, *entry, &record_parent(home)->kind->marks, &siblings->authorities);
}

bool outlives_host(const struct evidence *evidence, const struct node *node,
                   const struct pairing *pairing)
{
    return pairing &&
           (text_glob_any(&pairing->exceptions, node->type) ||
            !value_meets(evidence->graph, node, &ties_of(evidence, node)->traits->hosted_when));
}

static void apply(struct evidence *evidence, const struct node *node,
                  const struct placement *placement)
{
    static const struct record outlives = {
        .claim = CLAIM_OUTLIVES,
        .grade = GRADE_PROVED,
        .rule = RULE_PROVIDER,
        .reason = "it was made through that provider, but is kept elsewhere"};
    static const struct record unlisted = {
        .claim = CLAIM_LIVES_ELSEWHERE,
        .rule = RULE_PROVIDER,
        .reason = "its provider was configured from it, but the catalog does not say where this "
                  "type is kept"};
    const struct pairing *pairing = placement->pairing;

    if (outlives_host(evidence, node, pairing))
        evidence_add(evidence, node, &outlives);
    else if (pairing && pairing->only.count && !node->defines &&
             !text_glob_any(&pairing->only, node->type))
        evidence_add(evidence, node, &unlisted);
    EACH (record, placement->records) {
        evidence_add(evidence, node, *record);
        evidence_add(evidence, node, doubt_age(evidence, node, *record, placement->host));
        if ((*record)->odd_port)
            evidence_add(evidence, node, doubt_port(evidence, *record, placement->port));
    }
    if (placement->unlinked && !node->defines && !node->component)
        ties_of(evidence, node)->unlinked = placement->unlinked;
}

void source_provider(struct evidence *evidence, const struct node *node)
{
    const char *package = ties_of(evidence, node)->traits->connects_like;
    const struct provider *provider = node->defines ? node->defines : node->provider;

    if (package) {
        struct placement *own = ARENA_NEW(evidence->arena, struct placement);

        own->pairing = catalog_pairing(evidence->catalog, package);
        if (own->pairing)
            place_paired(evidence, node, own);
        if (!own->records.count)
            place_unpaired(evidence, node, own);
        apply(evidence, node, own);
    } else if (provider) {
        apply(evidence, node, &evidence->index->placements[provider->index]);
    }
}
