/*
 * Where a provider connects, when the state records no provider configuration.
 *
 * A resource's edges include whatever its provider block refers to, so the provider's host is
 * among the parents on which all of its resources depend. But an edge may have another cause: a
 * hub cluster's record of a spoke depends on the spoke too. Only an edge that no value explains
 * points at the provider block.
 */
#include "evidence/linker.h"

#include "base/crypto.h"
#include "base/text.h"
#include "model/kubeconfig.h"
#include "model/value.h"

#include <string.h>

/* An unpaired provider that fits more parents than this was hardly configured from them. */
#define MAX_UNPAIRED 8

static bool same_edges(const struct node *left, const struct node *right)
{
    if (left->edges.count != right->edges.count)
        return false;
    for (size_t i = 0; i < left->edges.count; i++)
        if (left->edges.items[i].target != right->edges.items[i].target)
            return false;
    return true;
}

static struct parent_set *common_parents(struct evidence *evidence, const struct provider *provider,
                                         const char *role)
{
    struct parent_set *common = set_new(evidence->arena);
    const struct node *previous = NULL;

    EACH (user, provider->users) {
        if ((*user)->data || (previous && same_edges(previous, *user)))
            continue;
        if (previous) {
            size_t kept = 0;

            sources_mark(evidence, *user, NULL);
            EACH (parent, common->members)
                if (is_source(evidence, *parent))
                    common->members.items[kept++] = *parent;
            common->members.count = kept;
        } else {
            set_list sets = sources_of(evidence, *user, NULL, role);

            EACH (set, sets)
                EACH (parent, (*set)->members)
                    set_add(evidence->arena, common, *parent);
        }
        if (!common->members.count)
            break;
        previous = *user;
    }
    return common;
}

/* Adds a value in the forms in which a configuration would copy it. */
static void add_mark(struct arena *arena, string_list *marks, const char *value)
{
    const char *scheme_end = strstr(value, "://");
    char *bare = arena_strdup(arena, scheme_end ? scheme_end + 3 : value);
    struct bytes decoded;

    if (text_ends(bare, "/"))
        bare[strlen(bare) - 1] = '\0';
    LIST_PUSH(arena, *marks, bare);
    if (crypto_unbase64(arena, value, &decoded) && text_starts(decoded.data, "-----BEGIN"))
        LIST_PUSH(arena, *marks, text_trim(arena, decoded.data));
    else if (strlen(value) >= 12)
        LIST_PUSH(arena, *marks, crypto_base64(arena, bytes_of(value)));
}

static string_list marks_of(struct evidence *evidence, const struct parent *parent)
{
    string_list values = {0}, marks = {0};
    const char *id_path = "id";
    const char *id = parent->kind ? fields_get(&parent->fields, "id")
                                  : value_public(evidence->graph, parent->entries.items[0],
                                                 &(string_list){&id_path, 1, 1});

    if (id)
        LIST_PUSH(evidence->arena, values, id);
    if (parent->fields.locator)
        LIST_PUSH(evidence->arena, values, parent->fields.locator);
    EACH (address, parent->addresses)
        LIST_PUSH(evidence->arena, values, *address);
    if (parent->kind)
        EACH (entry, parent->entries) {
            value_collect(evidence->graph, *entry, &parent->kind->addresses, &values);
            value_collect(evidence->graph, *entry, &parent->kind->marks, &values);
        }
    EACH (value, values)
        add_mark(evidence->arena, &marks, *value);
    return marks;
}

static bool has_mark(const char *text, void *context)
{
    const string_list *marks = context;

    EACH (mark, *marks)
        if (text_has_token(text, *mark))
            return true;
    return false;
}

/* Whether something in the group could have passed the parent's values on. */
static bool group_explains(struct evidence *evidence, const struct group *group,
                           const struct parent *parent, string_list *marks)
{
    struct group_notes *notes = &evidence->linker->groups[group->index];

    if (notes->explained_for == parent)
        return notes->explains;
    notes->explained_for = parent;
    notes->explains = false;
    EACH (member, group->members) {
        const struct ties *ties = ties_of(evidence, *member);

        if (ties->self == parent || ties->traits->credential || ties->traits->address_of)
            continue;
        /* A data source has no edges of its own, so any of them may stand in between. */
        sources_mark(evidence, *member, NULL);
        if (((*member)->data || is_source(evidence, parent)) &&
            value_any_text(evidence->graph, *member, has_mark, marks)) {
            notes->explains = true;
            break;
        }
    }
    return notes->explains;
}

static bool edge_is_explained(struct evidence *evidence, const struct node *node,
                              const struct parent *parent, string_list *marks)
{
    if (value_any_text(evidence->graph, node, has_mark, marks))
        return true;
    EACH (edge, node->edges)
        if (group_explains(evidence, edge->target, parent, marks))
            return true;
    return false;
}

static bool any_edge_unexplained(struct evidence *evidence, const struct provider *provider,
                                 const struct parent *parent, string_list *marks)
{
    EACH (user, provider->users)
        if (!(*user)->data && !edge_is_explained(evidence, *user, parent, marks))
            return true;
    return false;
}

struct rivalry {
    struct arena *arena;
    const struct parent *parent;
};

static bool leads_elsewhere(const char *text, void *context)
{
    const struct rivalry *rivalry = context;
    const char *server =
        strstr(text, "clusters") ? kubeconfig_server(rivalry->arena, text, NULL, NULL) : NULL;

    return server && !text_among(&rivalry->parent->addresses, address_host(rivalry->arena, server));
}

/* Whether a provider could have been configured from this resource, and not from the parent. */
static bool is_rival(struct evidence *evidence, const struct node *node,
                     const struct pairing *pairing, const struct parent *parent)
{
    const struct ties *ties = ties_of(evidence, node);
    const char *package = node->provider ? node->provider->package : "";
    struct rivalry rivalry = {evidence->arena, parent};
    string_list addresses = {0};

    if (ties->self == parent || ties->traits->address_of)
        return false;
    if (pairing->kubeconfig && value_any_text(evidence->graph, node, leads_elsewhere, &rivalry))
        return true;
    if (parent->kind && text_is(pairing->role, ROLE_HOST))
        value_collect(evidence->graph, node, &parent->kind->addresses, &addresses);
    EACH (address, addresses)
        if (!text_among(&parent->addresses, address_host(evidence->arena, *address)))
            return true;
    /* A service that runs on the parent, as Rancher does, can hand out other clusters. */
    sources_mark(evidence, node, NULL);
    return is_source(evidence, parent) && !catalog_pairing(evidence->catalog, package) &&
           !text_among(&evidence->catalog->unhosted, package);
}

static bool all_depend_on(const struct provider *provider, const struct group *group)
{
    EACH (user, provider->users) {
        bool depends = (*user)->data;

        EACH (edge, (*user)->edges)
            depends |= edge->target == group;
        if (!depends)
            return false;
    }
    return true;
}

/* Edges are transitive: a provider that is configured from a rival has an edge to all behind it. */
static bool has_rival(struct evidence *evidence, const struct provider *provider,
                      const struct pairing *pairing, const struct parent *parent)
{
    struct node *const *first = provider->users.items;

    while ((*first)->data)
        first++;
    EACH (edge, (*first)->edges)
        if (all_depend_on(provider, edge->target))
            EACH (member, edge->target->members)
                if (is_rival(evidence, *member, pairing, parent))
                    return true;
    return false;
}

static void infer_paired(struct evidence *evidence, const struct provider *provider,
                         struct placement *placement)
{
    struct link link = {.rule = RULE_PROVIDER,
                        .strength = LINK_DOUBTFUL,
                        .parents = common_parents(evidence, provider, placement->pairing->role),
                        .why = "all of its provider's resources depend on more than one parent "
                               "that could be their host"};
    struct parent *sole = link_parent(&link);

    if (sole) {
        string_list marks = marks_of(evidence, sole);

        link.parents = &sole->alone;
        link.why = "all of its provider's resources depend on it, but each also refers to it, so "
                   "they may live elsewhere and only describe it";
        if (has_rival(evidence, provider, placement->pairing, sole)) {
            link.why = "all of its provider's resources depend on it, but also on something else "
                       "that the provider may have been configured from";
        } else if (any_edge_unexplained(evidence, provider, sole, &marks)) {
            link.strength = LINK_CERTAIN;
            link.why = "its provider was configured from it (inferred: all of that provider's "
                       "resources depend on it)";
        }
    }
    if (link.parents->members.count)
        link_add(evidence, &placement->links, link);
}

static void infer_unpaired(struct evidence *evidence, const struct provider *provider,
                           struct placement *placement)
{
    struct parent_set *common = common_parents(evidence, provider, ROLE_ANY);
    struct parent_set *suspects = set_new(evidence->arena);
    string_list marks = {0};

    if (common->members.count > MAX_UNPAIRED)
        return;
    /* Each of several DNS records holds one host's address, and that explains its one edge. */
    EACH (parent, common->members) {
        string_list own = marks_of(evidence, *parent);

        EACH (mark, own)
            LIST_PUSH(evidence->arena, marks, *mark);
    }
    EACH (parent, common->members)
        if (any_edge_unexplained(evidence, provider, *parent, &marks))
            set_add(evidence->arena, suspects, *parent);
    if (suspects->members.count)
        link_add(evidence, &placement->links,
                 (struct link){.rule = RULE_PROVIDER,
                               .strength = LINK_DOUBTFUL,
                               .parents = suspects,
                               .why = "its provider seems to be configured from it, which does not "
                                      "show where its data is kept",
                               .optional = true});
}

void link_infer_provider(struct evidence *evidence, const struct provider *provider,
                         struct placement *placement)
{
    if (placement->pairing)
        infer_paired(evidence, provider, placement);
    if (!placement->links.count && !text_among(&evidence->catalog->unhosted, provider->package))
        infer_unpaired(evidence, provider, placement);
    if (!placement->links.count && placement->pairing)
        placement->unlinked =
            "no parent in this state is common to all of its provider's resources";
}
