/*
 * Where a provider connects, when the state records no provider configuration.
 *
 * A resource's edges include whatever its provider block refers to, so the provider's host is
 * among the parents on which all of its resources depend. But an edge may have another cause: a
 * hub cluster's record of a spoke depends on the spoke too. Only an edge that no value explains
 * points at the provider block.
 */
#include "evidence/index.h"

#include "base/crypto.h"
#include "base/text.h"
#include "model/kubeconfig.h"
#include "model/value.h"

#include <string.h>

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

            edges_mark(evidence, *user, NULL);
            EACH (parent, common->members)
                if (is_reached(evidence, *parent))
                    common->members.items[kept++] = *parent;
            common->members.count = kept;
        } else {
            set_list sets = edges_reach(evidence, *user, NULL, role);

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
    static const char *naming[] = {"id", "name", "arn"};
    const char *id = fields_get(&parent->fields, "id");

    if (!parent->kind)
        value_collect(evidence->graph, parent->entries.items[0],
                      &(string_list){naming, COUNT_OF(naming), 0}, &values);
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

bool holds_mark_of(struct evidence *evidence, const struct node *node, const struct parent *parent)
{
    string_list marks = marks_of(evidence, parent);

    return value_any_text(evidence->graph, node, has_mark, &marks);
}

bool text_tells_of(struct evidence *evidence, const char *text, const struct parent *parent)
{
    string_list marks = marks_of(evidence, parent);

    return has_mark(text, &marks);
}

/* One search for what could explain the edges from a provider's resources to a parent. */
struct search {
    struct evidence *evidence;
    const struct parent *parent;
    string_list marks;
    bool through_provisioners; /* those that set a service up hold its host's address too */
    group_list explainers;
};

/* Whether something in the group could have passed the parent's values on. */
static bool group_explains(struct search *search, const struct group *group)
{
    struct evidence *evidence = search->evidence;
    struct group_notes *notes = &evidence->index->groups[group->index];

    if (notes->pass == evidence->index->pass)
        return notes->tally;
    notes->pass = evidence->index->pass;
    notes->tally = false;
    EACH (member, group->members) {
        const struct ties *ties = ties_of(evidence, *member);
        bool sets_up = ties->traits->provisioner || ties->traits->connection;

        if (ties->self == search->parent || ties->traits->credential || ties->traits->address_of ||
            (sets_up && !search->through_provisioners))
            continue;
        /* A data source has no edges of its own, so any of them may stand in between. */
        edges_mark(evidence, *member, NULL);
        if (((*member)->data || is_reached(evidence, search->parent)) &&
            value_any_text(evidence->graph, *member, has_mark, &search->marks)) {
            LIST_PUSH(evidence->arena, search->explainers, group);
            notes->tally = true;
            break;
        }
    }
    return notes->tally;
}

/* Whether the node holds one of the parent's values, or has an edge to something that does. */
static bool is_explained(struct search *search, const struct node *user)
{
    bool explained = false;

    if (value_any_text(search->evidence->graph, user, has_mark, &search->marks))
        return true;
    EACH (edge, user->edges)
        explained |= group_explains(search, edge->target);
    return explained;
}

static bool any_edge_unexplained(struct search *search, const struct provider *provider)
{
    search->evidence->index->pass++;
    EACH (user, provider->users)
        if (!(*user)->data && !is_explained(search, *user))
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
    const char *server = strstr(text, "clusters") ? kubeconfig_server(rivalry->arena, text) : NULL;

    return server && !text_among(&rivalry->parent->addresses, address_host(rivalry->arena, server));
}

/* A machine can run any service, and a cluster any but another cluster's. */
static bool could_run(const struct parent *parent, const struct pairing *pairing)
{
    return parent && (parent->vague || parent_has_role(parent, ROLE_HOST) ||
                      (!pairing->kubeconfig && parent_has_role(parent, ROLE_CLUSTER)));
}

static string_list other_addresses(struct evidence *evidence, const struct node *node,
                                   const string_list *paths, const struct parent *parent)
{
    string_list addresses = {0}, others = {0};

    value_collect(evidence->graph, node, paths, &addresses);
    EACH (address, addresses) {
        const char *host = address_host(evidence->arena, *address);

        if (!text_among(&parent->addresses, host))
            LIST_PUSH(evidence->arena, others, host);
    }
    return others;
}

/* Whether there are marks, and an edge to their owner may be the provider's: a resource has none.
 */
static bool any_user_lacks(struct evidence *evidence, const struct provider *provider,
                           string_list marks)
{
    if (marks.count)
        EACH (user, provider->users)
            if (!(*user)->data && !value_any_text(evidence->graph, *user, has_mark, &marks))
                return true;
    return false;
}

static bool was_made_from(struct evidence *evidence, const struct parent *parent,
                          const struct group *group)
{
    EACH (entry, parent->entries) {
        edges_mark(evidence, *entry, NULL);
        if (group_is_reached(evidence, group))
            return true;
    }
    return false;
}

/* Whether a provider could have been configured from this resource, and not from the parent. */
static bool is_rival(struct evidence *evidence, const struct node *node,
                     const struct placement *placement, const struct parent *parent)
{
    const struct pairing *pairing = placement->pairing;
    const struct ties *ties = ties_of(evidence, node);
    const char *package = node->provider ? node->provider->package : "";
    struct rivalry rivalry = {evidence->arena, parent};

    if (ties->self == parent || ties->traits->address_of ||
        names_as_container(evidence, node, parent))
        return false;
    if (pairing->kubeconfig && value_any_text(evidence->graph, node, leads_elsewhere, &rivalry))
        return true;
    if (parent->kind && text_is(pairing->role, ROLE_HOST) &&
        other_addresses(evidence, node, &parent->kind->addresses, parent).count)
        return true;
    /* What the parent itself was made from is among the edges whatever the provider says. */
    if (was_made_from(evidence, parent, node->group))
        return false;
    edges_mark(evidence, node, NULL);

    bool leads_to_parent = is_reached(evidence, parent);
    if (could_run(ties->self, pairing))
        return leads_to_parent ||
               any_user_lacks(evidence, placement->provider, marks_of(evidence, ties->self));
    /* No database is a cluster, but one may speak another's protocol, as Redshift does. */
    if ((pairing->kubeconfig && ties->self && parent_has_role(ties->self, ROLE_ANY)) ||
        catalog_pairing(evidence->catalog, package))
        return false;

    string_list others = other_addresses(evidence, node, &evidence->catalog->addresses, parent);
    /* A service that runs on the parent, as Rancher does, can hand out other clusters. */
    if (!text_among(&evidence->catalog->unhosted, package))
        return leads_to_parent || any_user_lacks(evidence, placement->provider, others);
    return leads_to_parent && others.count;
}

static group_list common_groups(struct evidence *evidence, const struct provider *provider)
{
    uint32_t pass = ++evidence->index->pass, users = 0;
    const struct node *last = NULL;
    group_list common = {0};

    EACH (user, provider->users) {
        if ((*user)->data)
            continue;
        EACH (edge, (*user)->edges) {
            struct group_notes *notes = &evidence->index->groups[edge->target->index];

            if (notes->pass != pass)
                notes->tally = 0;
            notes->pass = pass;
            notes->tally += notes->tally == users;
        }
        last = *user;
        users++;
    }
    if (last)
        EACH (edge, last->edges)
            if (evidence->index->groups[edge->target->index].tally == users)
                LIST_PUSH(evidence->arena, common, edge->target);
    return common;
}

/*
 * Edges are transitive: a provider that is configured from a rival has an edge to all behind it.
 * Cites the rivals, and adds those that are parents themselves to `hosts`.
 */
static bool find_rivals(struct evidence *evidence, const struct placement *placement,
                        const struct parent *parent, group_list *cites, struct parent_set *hosts)
{
    group_list common = common_groups(evidence, placement->provider);
    size_t before = cites->count;

    EACH (group, common) {
        bool cited = false;

        EACH (member, (*group)->members) {
            struct parent *self = ties_of(evidence, *member)->self;

            if (!is_rival(evidence, *member, placement, parent))
                continue;
            cited = true;
            if (could_run(self, placement->pairing))
                set_add(evidence->arena, hosts, self);
        }
        if (cited)
            LIST_PUSH(evidence->arena, *cites, *group);
    }
    return cites->count > before;
}

static void infer_paired(struct evidence *evidence, struct placement *placement)
{
    const struct pairing *pairing = placement->pairing;
    struct record record = {
        .parents = set_paired(
            evidence, common_parents(evidence, placement->provider, pairing->role), pairing),
        .reason = "all of its provider's resources depend on more than one parent that could be "
                  "their host"};
    size_t count = record.parents->members.count;
    struct record elsewhere = {.parents = set_new(evidence->arena),
                               .reason = "all of its provider's resources depend on it, and the "
                                         "service may have run there",
                               .optional = true};
    bool rivalled = false;

    for (size_t i = 0; count <= MAX_CANDIDATES && i < count; i++) {
        struct parent *parent = record.parents->members.items[i];
        struct search search = {evidence, parent, marks_of(evidence, parent), true};

        rivalled = find_rivals(evidence, placement, parent, &record.cites, elsewhere.parents);
        if (!any_edge_unexplained(&search, placement->provider))
            EACH (group, search.explainers)
                LIST_PUSH(evidence->arena, record.cites, *group);
        else if (!rivalled)
            record.grade = GRADE_INFERRED;
    }
    if (count == 1 && rivalled)
        record.reason = "all of its provider's resources depend on it, but also on something else "
                        "that the provider may have been configured from";
    else if (count == 1 && record.grade == GRADE_INFERRED)
        record.reason = "its provider was configured from it (inferred: all of that provider's "
                        "resources depend on it)";
    else if (count == 1)
        record.reason = "all of its provider's resources depend on it, but each also refers to it, "
                        "so they may live elsewhere and only describe it";
    if (elsewhere.parents->members.count)
        placement_add(evidence, placement, elsewhere);
    if (record.parents->members.count)
        placement_add(evidence, placement, record);
}

static void infer_unpaired(struct evidence *evidence, struct placement *placement)
{
    struct parent_set *common = common_parents(evidence, placement->provider, ROLE_CONCEIVABLE);
    struct search search = {.evidence = evidence};
    struct record record = {.parents = set_new(evidence->arena),
                            .reason = "its provider seems to be configured from it, which does not "
                                      "show where its data is kept",
                            .optional = true};

    if (!placement->pairing && common->members.count > MAX_CANDIDATES)
        return;
    /* Each of several DNS records holds one host's address, and that explains its one edge. */
    for (size_t i = 0; !placement->pairing && i < common->members.count; i++) {
        string_list own = marks_of(evidence, common->members.items[i]);

        EACH (mark, own)
            LIST_PUSH(evidence->arena, search.marks, *mark);
    }
    EACH (parent, common->members) {
        search.parent = *parent;
        if (placement->pairing ? could_run(*parent, placement->pairing)
                               : any_edge_unexplained(&search, placement->provider))
            set_add(evidence->arena, record.parents, *parent);
    }
    if (record.parents->members.count)
        placement_add(evidence, placement, record);
}

void infer_placement(struct evidence *evidence, struct placement *placement)
{
    if (placement->pairing)
        infer_paired(evidence, placement);
    if (!placement->records.count &&
        !text_among(&evidence->catalog->unhosted, placement->provider->package))
        infer_unpaired(evidence, placement);
    if (!placement->records.count && placement->pairing && !placement->pairing->often_outside)
        placement->unlinked =
            "no parent in this state is common to all of its provider's resources";
}

static bool takes_input_from(const struct node *node, const struct group *group)
{
    EACH (edge, node->edges)
        if (edge->target == group && edge->input)
            return true;
    return false;
}

/* The machines behind the commands that a node only waits for. Those go to `commands`. */
static set_list hosts_of_commands(struct evidence *evidence, const struct node *node,
                                  group_list *commands)
{
    set_list sets = {0};

    EACH (edge, node->edges) {
        const node_list *members = &edge->target->members;

        if (!members->count || !ties_of(evidence, members->items[0])->traits->connection ||
            takes_input_from(node, edge->target))
            continue;

        set_list behind = edges_reach(evidence, members->items[0], NULL, ROLE_HOST);
        EACH (set, behind)
            LIST_PUSH(evidence->arena, sets, *set);
        LIST_PUSH(evidence->arena, *commands, edge->target);
    }
    return sets;
}

static bool any_host_explained(struct evidence *evidence, const struct node *node,
                               const struct parent_set *hosts)
{
    EACH (host, hosts->members) {
        struct search search = {evidence, *host, marks_of(evidence, *host)};

        evidence->index->pass++;
        if (is_explained(&search, node))
            return true;
    }
    return false;
}

/*
 * A provider that reads a file or the environment leaves no edge. But if one of its resources
 * waits for a machine of which it says nothing, it may have waited for the service to start there.
 */
void infer_from_waiting(struct evidence *evidence, struct placement *placement)
{
    struct record record = {.reason = "some of its provider's resources wait for it, so the "
                                      "service may have run there",
                            .optional = true};
    set_list awaited = {0};

    if (text_is(placement->pairing->role, ROLE_HOST))
        return;
    EACH (user, placement->provider->users) {
        if ((*user)->data)
            continue;

        set_list sets = edges_reach(evidence, *user, NULL, ROLE_HOST);
        if (!sets.count)
            sets = hosts_of_commands(evidence, *user, &record.cites);
        EACH (set, sets)
            if ((*set)->members.count <= MAX_CANDIDATES &&
                !any_host_explained(evidence, *user, *set))
                LIST_PUSH(evidence->arena, awaited, *set);
    }
    record.parents = set_union(evidence->arena, &awaited);
    if (record.parents->members.count)
        placement_add(evidence, placement, record);
}
