/* By provider: what a provider manages lives in the parent that it was configured from. */
#include "evidence/linker.h"

#include "base/text.h"
#include "model/kubeconfig.h"
#include "model/value.h"

#include <string.h>

static const char *setting(struct graph *graph, const struct node *node, const char *name)
{
    enum openness openness = VALUE_PLAIN;
    struct span value = value_setting(graph, node, name, &openness);

    /* An SDK may pass a kubeconfig as an object. */
    if (span_is_object(value))
        return arena_strndup(graph->arena, value.start, span_size(value));
    return span_text(graph->arena, value);
}

/* The host that the settings lead to, or NULL when they cannot be read. */
static const char *configured_host(struct graph *graph, const struct node *node,
                                   const struct pairing *pairing)
{
    const char *text = NULL;

    EACH (name, pairing->settings)
        if (!text || !*text)
            text = setting(graph, node, *name);
    if (text && pairing->kubeconfig)
        text = kubeconfig_server(graph->arena, text, setting(graph, node, "context"),
                                 setting(graph, node, "cluster"));
    text = text ? address_host(graph->arena, text) : NULL;
    return text && *text ? text : NULL;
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

/* The parents that any input came from, directly or through something that lives in one. */
static set_list all_sources(struct evidence *evidence, const struct node *node)
{
    string_list inputs = {0};

    EACH (edge, node->edges)
        if (edge->input && !text_among(&inputs, edge->input))
            LIST_PUSH(evidence->arena, inputs, edge->input);

    set_list sets = sources_of(evidence, node, &inputs, ROLE_ANY);
    EACH (edge, node->edges) {
        if (!edge->input)
            continue;
        EACH (member, edge->target->members)
            EACH (link, ties_of(evidence, *member)->links)
                if (link->strength >= LINK_PROBABLE && link->rule != RULE_ATTRIBUTE)
                    LIST_PUSH(evidence->arena, sets, link->parents);
    }
    return sets;
}

static struct parent_set *paired_at(struct evidence *evidence, const char *host, const char *role)
{
    struct parent_set *paired = set_new(evidence->arena);
    const struct parent_set *all = host ? parents_at(evidence, host) : NULL;

    if (all)
        EACH (parent, all->members)
            if (parent_has_role(*parent, role))
                set_add(evidence->arena, paired, *parent);
    return paired;
}

static void place_paired(struct evidence *evidence, const struct node *node,
                         struct placement *placement)
{
    const struct pairing *pairing = placement->pairing;
    const char *host = placement->host = configured_host(evidence->graph, node, pairing);
    set_list sources = sources_of(evidence, node, &pairing->settings, pairing->role);
    struct parent_set *owners = paired_at(evidence, host, pairing->role);
    struct parent_set *matching = sources_within(evidence, owners);
    struct link link = {.rule = RULE_PROVIDER, .strength = LINK_CERTAIN};

    if (matching->members.count) {
        link.parents = matching;
        link.why = "its provider was configured from it, and leads to its address";
    } else if (!host && sources_sole(&sources)) {
        link.parents = &sources_sole(&sources)->alone;
        link.why = "its provider was configured from it";
    } else if (owners->members.count) {
        /* With no edge, an address counts only if it is a name: numbers are given out again. */
        link.parents = owners;
        link.strength =
            pairing->kubeconfig && host && host[strspn(host, "0123456789.")] && !strchr(host, ':')
                ? LINK_CERTAIN
                : LINK_DOUBTFUL;
        link.why = "its provider leads to its address";
    } else {
        link.why = host ? "its provider was configured from it, but leads to another address"
                        : "its provider was configured from more than one parent";
        link_add_doubts(evidence, &placement->links, &sources, link);
        return;
    }
    if (link_parent(&link))
        link.parents = &link_parent(&link)->alone;
    else
        link.why = "its provider's address fits more than one parent";
    link_add(evidence, &placement->links, link);
}

/* For a node that records its own settings: a provider, or a resource that acts like one. */
static void place_configured(struct evidence *evidence, const struct node *node,
                             struct placement *placement)
{
    const struct pairing *pairing = placement->pairing;
    bool nowhere = pairing && connects_nowhere(node, pairing);

    if (pairing && !nowhere)
        place_paired(evidence, node, placement);
    if (placement->links.count)
        return;

    set_list sources = all_sources(evidence, node);
    link_add_doubts(evidence, &placement->links, &sources,
                    (struct link){.rule = RULE_PROVIDER,
                                  .why = "its provider was configured from it, which does not show "
                                         "where its data is kept",
                                  .optional = true});
    if (nowhere)
        EACH (link, placement->links) {
            link->strength = LINK_OUTLIVES;
            link->why = "its provider writes files, and connects to nothing";
        }
    else if (pairing && !sources.count)
        placement->unlinked = "its provider was not configured from any parent in this state";
}

static const struct placement *place(struct evidence *evidence, const struct provider *provider)
{
    struct placement *placement = &evidence->linker->placements[provider->index];

    if (placement->known)
        return placement;
    placement->known = true;
    placement->pairing = catalog_pairing(evidence->catalog, provider->package);
    if (provider->node)
        place_configured(evidence, provider->node, placement);
    else
        link_infer_provider(evidence, provider, placement);

    struct basis *basis = ARENA_NEW(evidence->arena, struct basis);
    EACH (link, placement->links) {
        link->basis = basis;
        link->provider = provider;
    }
    return placement;
}

void provider_locate(struct evidence *evidence, const struct provider *provider,
                     struct siblings *siblings)
{
    const struct placement *placement = &evidence->linker->placements[provider->index];
    const struct node *node = provider->node;
    struct graph *graph = evidence->graph;
    const json_t *cluster = NULL;

    if (!placement->pairing || !placement->pairing->kubeconfig)
        return;
    siblings->inferred = !node;
    if (node && placement->pairing->settings.count) {
        const char *text = setting(graph, node, placement->pairing->settings.items[0]);

        siblings->context = setting(graph, node, "context");
        cluster = text ? kubeconfig_cluster(graph->arena, text, siblings->context,
                                            setting(graph, node, "cluster"))
                       : NULL;
    }
    if (cluster) {
        siblings->servers = document_texts(graph->arena, cluster, "server");
        siblings->authorities = document_texts(graph->arena, cluster, "certificate-authority-data");
        return;
    }
    EACH (link, placement->links) {
        const struct parent *parent = link_parent(link);

        if (link->strength != LINK_CERTAIN)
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
    struct ties *ties = ties_of(evidence, node);
    const struct pairing *pairing = placement->pairing;
    bool exception = outlives_host(evidence, node, pairing);
    bool unlisted = pairing && pairing->only.count && !node->defines &&
                    !text_glob_any(&pairing->only, node->type);

    EACH (shared, placement->links) {
        struct link link = *shared;

        if (exception) {
            link.strength = LINK_OUTLIVES;
            link.why = "it was made through that provider, but is kept elsewhere";
        } else if (unlisted && link.strength > LINK_DOUBTFUL) {
            link.strength = LINK_DOUBTFUL;
            link.why = "its provider was configured from it, but the catalog does not say where "
                       "this type is kept";
        }
        if (!ties->self || link_parent(&link) != ties->self)
            LIST_PUSH(evidence->arena, ties->links, link);
    }
    if (placement->unlinked && !exception && !node->defines && !node->component)
        ties->unlinked = placement->unlinked;
}

void link_by_provider(struct evidence *evidence, const struct node *node)
{
    const char *package = ties_of(evidence, node)->traits->connects_like;
    const struct provider *provider = node->defines ? node->defines : node->provider;

    if (package) {
        struct placement own = {.pairing = catalog_pairing(evidence->catalog, package)};

        place_configured(evidence, node, &own);
        apply(evidence, node, &own);
    } else if (provider) {
        apply(evidence, node, place(evidence, provider));
    }
}
