/* By provider: what a provider manages lives in the parent that it was configured from. */
#include "evidence/index.h"

#include "base/text.h"
#include "model/kubeconfig.h"
#include "model/value.h"

#include <string.h>

static const char *setting(struct graph *graph, const struct node *node, const char *name,
                           enum openness *openness)
{
    struct span value = value_setting(graph, node, name, openness);

    /* An SDK may pass a kubeconfig as an object. */
    if (span_is_object(value))
        return arena_strndup(graph->arena, value.start, span_size(value));
    return span_text(graph->arena, value);
}

/* What a provider's own entry says of where it connects. */
struct settings {
    const char *host, *context; /* each may be NULL, or a secret */
    const json_t *cluster;
    bool broken; /* part of the answer is there, and cannot be read */
};

static struct settings read_settings(struct graph *graph, const struct node *node,
                                     const struct pairing *pairing)
{
    enum openness whole = VALUE_PLAIN, choice = VALUE_PLAIN;
    struct settings settings = {0};
    const char *text = NULL;

    EACH (name, pairing->settings)
        if (!text || !*text)
            text = setting(graph, node, *name, &whole);
    if (pairing->kubeconfig) {
        const char *cluster = setting(graph, node, "cluster", &choice);

        settings.context = setting(graph, node, "context", &choice);
        if (text && choice != VALUE_SEALED)
            settings.cluster = kubeconfig_cluster(graph->arena, text, settings.context, cluster);
        /* Anything else is the path of a file. */
        settings.broken = choice == VALUE_SEALED || (text && strpbrk(text, "{\n"));
        text = document_text(settings.cluster, "server");
    }
    settings.host = text && *text ? address_host(graph->arena, text) : NULL;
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

void placement_add(struct evidence *evidence, struct placement *placement, struct record record)
{
    const struct parent *parent = record_parent(&record);

    record.rule = RULE_PROVIDER;
    record.provider = placement->provider;
    record.cohort = &placement->cohort;
    if (parent && !parent->kind && record.source == SOURCE_STATE)
        record.grade = GRADE_POSSIBLE;

    const struct record *added = record_new(evidence->arena, record);
    const struct record *doubt =
        record.claim == CLAIM_LIVES_IN ? doubt_copies(evidence, added) : NULL;
    LIST_PUSH(evidence->arena, placement->records, added);
    if (doubt)
        LIST_PUSH(evidence->arena, placement->records, doubt);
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
        if (edge_is_for(edge, &placement->pairing->settings) || text_is(edge->input, "context"))
            EACH (member, edge->target->members)
                if (ties_of(evidence, *member)->self != parent &&
                    !ties_of(evidence, *member)->traits->address_of &&
                    !ties_of(evidence, *member)->traits->credential &&
                    !((*member)->component && group_leads_to(parent, edge->target)) &&
                    !names_as_container(evidence, *member, parent))
                    LIST_PUSH(evidence->arena, record.cites, edge->target);
    if (broken || record.cites.count)
        placement_add(evidence, placement, record);
}

static bool is_host_name(const char *host)
{
    return host[strspn(host, "0123456789.")] && !strchr(host, ':') && !text_is(host, "localhost");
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
    if (record.parents->members.count > 1)
        record.reason = "its provider's settings fit more than one parent";
    if (record.parents->members.count)
        placement_add(evidence, placement, record);
    if (!host && record_parent(&record))
        note_unreadable(evidence, node, placement, record_parent(&record), settings.broken);
}

static struct placement *paired_placement(struct evidence *evidence,
                                          const struct provider *provider)
{
    struct placement *placement = &evidence->index->placements[provider->index];

    if (placement->paired)
        return placement;
    placement->paired = true;
    placement->provider = provider;
    placement->pairing = catalog_pairing(evidence->catalog, provider->package);
    if (provider->node && placement->pairing &&
        !connects_nowhere(provider->node, placement->pairing))
        place_paired(evidence, provider->node, placement);
    return placement;
}

/* The parents that any input came from, directly or through something that lives in one. */
static void find_feeders(struct evidence *evidence, const struct node *node,
                         const struct placement *placement, struct record *record)
{
    struct arena *arena = evidence->arena;
    set_list sets = {0};

    EACH (edge, node->edges) {
        if (!edge->input)
            continue;
        LIST_PUSH(arena, sets, set_with_role(evidence, edge->target, ROLE_ANY));
        EACH (member, edge->target->members) {
            record_list homes = connection_records(evidence, *member);

            if (!homes.count && (*member)->provider)
                homes = paired_placement(evidence, (*member)->provider)->records;
            EACH (home, homes)
                if ((*home)->claim == CLAIM_LIVES_IN && (*home)->grade >= GRADE_PROBABLE) {
                    LIST_PUSH(arena, sets, (*home)->parents);
                    LIST_PUSH(arena, record->cites, edge->target);
                }
        }
    }
    LIST_PUSH(arena, sets, parents_at(evidence, placement->host, ROLE_HOST));
    record->parents = set_union(arena, &sets);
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
    else if (placement->pairing)
        placement->unlinked = "its provider was not configured from any parent in this state";
}

static const struct placement *place(struct evidence *evidence, const struct provider *provider)
{
    struct placement *placement = paired_placement(evidence, provider);

    if (!placement->whole && !provider->node)
        infer_placement(evidence, placement);
    else if (!placement->whole && !placement->records.count)
        place_unpaired(evidence, provider->node, placement);
    placement->whole = true;
    return placement;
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
    siblings->context = settings.context;
    if (settings.cluster) {
        siblings->servers = document_texts(graph->arena, settings.cluster, "server");
        siblings->authorities =
            document_texts(graph->arena, settings.cluster, "certificate-authority-data");
        return;
    }
    EACH (record, placement->records) {
        const struct parent *parent = record_parent(*record);

        if (!record_is_firm(*record))
            continue;
        /* An edge shows what the settings were made from, not what they say. */
        siblings->inferred = true;
        siblings->servers = parent->addresses;
        EACH (entry, parent->entries)
            value_collect(graph, *entry, &parent->kind->marks, &siblings->authorities);
    }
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
        evidence_add(evidence, node, doubt_age(evidence, node, *record));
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
        apply(evidence, node, place(evidence, provider));
    }
}
