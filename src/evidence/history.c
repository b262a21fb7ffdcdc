#include "evidence/history.h"

#include "base/instant.h"
#include "base/text.h"
#include "evidence/linker.h"
#include "model/value.h"

#include <string.h>

struct history {
    struct evidence *evidence;
    node_list open; /* those that an older state may still speak for */
    size_t wanting; /* how many of them are reason enough to read one */
};

enum likeness {
    ANOTHER_OBJECT,
    APPLIED_SINCE,
    SAME_NAME,
    SAME_OBJECT,
    ONLY_REPOINTED, /* applied since, in a way that did nothing on the new host */
};

/* One older state, while it is being consulted. */
struct witness {
    struct evidence *older;
    const char *name;
    struct map by_address; /* node_list */
    struct map sets;       /* the counterpart of each of its parent sets */
};

static bool has_a_host(const struct evidence *evidence, const struct node *node)
{
    const struct traits *traits = ties_of(evidence, node)->traits;
    const struct provider *provider = node->defines ? node->defines : node->provider;

    return !node->data && (traits->connection || traits->provisioner || traits->connects_like ||
                           (provider && evidence->linker->placements[provider->index].pairing));
}

static int64_t birth_of(const struct evidence *evidence, const struct node *node)
{
    const string_list *paths = &ties_of(evidence, node)->traits->born;

    return node->created ? node->created
                         : instant_parse(value_public(evidence->graph, node, paths));
}

/* A container that is declared, or named in an attribute, may itself be on any host. */
static bool names_a_host(const struct link *link)
{
    return link->strength == LINK_CERTAIN && link->rule != RULE_DECLARED &&
           link->rule != RULE_ATTRIBUTE;
}

/* Whether the current state leaves room for a parent that it no longer shows. */
static bool is_in_question(const struct evidence *evidence, const struct node *node)
{
    if (node->defines || node->component)
        return false;
    /* Where edges stand in for provider settings they are never erased: none means none lost. */
    if (!node->edges.count && !evidence->graph->format->records_providers)
        return false;
    EACH (link, ties_of(evidence, node)->links) {
        const struct parent *parent = link_parent(link);
        int64_t made = !parent ? 0 : parent->recorded ? parent->recorded : parent->created;

        if (link->copied && parent)
            return false;
        if (names_a_host(link) && made && birth_of(evidence, node) >= made)
            return false;
    }
    return true;
}

static void count_wanting(struct history *history)
{
    history->wanting = 0;
    EACH (node, history->open)
        history->wanting += is_in_question(history->evidence, *node);
}

struct history *history_begin(struct evidence *evidence)
{
    struct history *history = ARENA_NEW(evidence->arena, struct history);

    history->evidence = evidence;
    EACH (node, evidence->graph->nodes)
        if (has_a_host(evidence, *node))
            LIST_PUSH(evidence->arena, history->open, *node);
    count_wanting(history);
    return history;
}

bool history_wanted(const struct history *history)
{
    return history->wanting > 0;
}

int history_admissible(const struct graph *current, const struct graph *older, struct error *err)
{
    uint64_t now, then;

    if (current->format != older->format || !text_is(current->identity, older->identity))
        return error_set(err, "it belongs to %s, and this state to %s",
                         text_or(older->identity, "no stack or lineage"),
                         text_or(current->identity, "none"));
    if (span_to_uint64(current->serial, &now) && span_to_uint64(older->serial, &then) && then > now)
        return error_set(err, "its serial is higher than this state's, so it is not older");
    return 0;
}

static const char *values_at(const struct evidence *evidence, const struct node *node,
                             const string_list *paths)
{
    string_list found = {0};

    value_collect(evidence->graph, node, paths, &found);
    return found.count ? text_join(evidence->arena, &found, "\n") : NULL;
}

/* An identity that the host itself gave out, such as a uid, is not restored with the object. */
static bool has_hosts_own_identity(const struct evidence *evidence, const struct node *node)
{
    const struct traits *traits = ties_of(evidence, node)->traits;

    return !traits->applied.count && values_at(evidence, node, &traits->identity);
}

static bool same_members(const struct node *node, const struct node *old, const string_list *names)
{
    EACH (name, *names)
        if (!span_same(span_get(node->values, *name), span_get(old->values, *name)))
            return false;
    return true;
}

static bool same_payload(const struct evidence *now, const struct node *node,
                         const struct evidence *then, const struct node *old)
{
    const string_list *paths = &ties_of(now, node)->traits->payload;

    EACH (path, *paths) {
        string_list one = {path, 1, 1};

        if (!text_is(values_at(now, node, &one), values_at(then, old, &one)))
            return false;
    }
    return paths->count > 0;
}

static enum likeness compare(const struct evidence *now, const struct node *node,
                             const struct evidence *then, const struct node *old)
{
    const struct traits *traits = ties_of(now, node)->traits;
    const char *identity = values_at(now, node, &traits->identity);
    const char *old_identity = values_at(then, old, &traits->identity);

    if (node->created != old->created || ((node->id || old->id) && !text_is(node->id, old->id)) ||
        ((identity || old_identity) && !text_is(identity, old_identity)))
        return ANOTHER_OBJECT;
    if (!identity && !node->created)
        return span_same(node->values, old->values) ? SAME_NAME : APPLIED_SINCE;
    if (has_hosts_own_identity(now, node))
        return SAME_OBJECT;
    if (node->created ? node->modified == old->modified : same_members(node, old, &traits->applied))
        return SAME_OBJECT;
    return same_payload(now, node, then, old) ? ONLY_REPOINTED : APPLIED_SINCE;
}

/* The very same object in a evidence, not a successor with its name; or NULL. */
static struct parent *same_parent_in(const struct evidence *evidence, const struct parent *parent)
{
    struct parent *found = map_get(&evidence->parents_by_key, parent->key);
    const char *unique = fields_get(&parent->fields, "unique");
    const char *found_unique = found ? fields_get(&found->fields, "unique") : NULL;

    if (!found || !found->entries.count ||
        (unique && found_unique && !text_is(unique, found_unique)))
        return NULL;
    if (found->created && parent->created && !instant_same(found->created, parent->created))
        return NULL;
    return found;
}

/* Those of an older set that the current state has lost. */
static struct parent_set *lost_parents(struct evidence *evidence, struct witness *witness,
                                       const struct parent_set *old)
{
    struct arena *scratch = witness->older->arena;
    void **place =
        map_place(scratch, &witness->sets, arena_printf(scratch, "%p", (const void *)old));

    if (*place)
        return *place;

    struct parent_set *set = *place = set_new(evidence->arena);
    EACH (member, old->members) {
        if (!(*member)->kind || same_parent_in(evidence, *member))
            continue;

        struct parent *parent =
            parent_adopt(evidence, *member,
                         arena_printf(scratch, "remembered\n%s\n%lld\n%s", (*member)->key,
                                      (long long)((*member)->created / SECOND),
                                      text_or(fields_get(&(*member)->fields, "unique"), "")));
        parent->remembered_from = text_or(parent->remembered_from, witness->name);
        set_add(evidence->arena, set, parent);
    }
    return set;
}

/* The present state's host for it, as the older state knew that; NULL if it did not. */
static const struct parent *host_known_then(const struct evidence *evidence,
                                            const struct node *node, const struct evidence *older)
{
    EACH (link, ties_of(evidence, node)->links)
        if (names_a_host(link) && link_parent(link)->kind &&
            same_parent_in(older, link_parent(link)))
            return same_parent_in(older, link_parent(link));
    return NULL;
}

static bool is_hosted_elsewhere(const struct ties *ties, const struct parent *host)
{
    EACH (link, ties->links)
        if (names_a_host(link) && link_parent(link)->kind && link_parent(link) != host)
            return true;
    return false;
}

/* How far an old link by provider still holds, for things that a restore would have carried off. */
static enum strength allow_for_restore(const struct evidence *evidence, const struct node *node,
                                       const struct link *old)
{
    const struct provider *provider = node->defines ? node->defines : node->provider;
    const struct placement *now = provider ? &evidence->linker->placements[provider->index] : NULL;
    const struct parent *parent = link_parent(old);

    if (old->rule != RULE_PROVIDER || !now || !now->pairing ||
        (!now->pairing->portable && has_hosts_own_identity(evidence, node)))
        return old->strength;
    EACH (link, now->links)
        if (names_a_host(link) &&
            (now->pairing->portable || !parent || !text_is(link_parent(link)->key, parent->key)))
            return LINK_OUTLIVES;
    if (!now->pairing->portable)
        return old->strength;
    if (!now->host || !parent)
        return LINK_DOUBTFUL;
    return text_among(&parent->addresses, now->host) ? old->strength : LINK_OUTLIVES;
}

/* A remembered host outranks guesses, and makes dialling the bare address needless. */
static void drop_guesses(struct ties *ties)
{
    size_t kept = 0;

    EACH (link, ties->links) {
        if (link_parent(link) && link_parent(link)->route)
            link->idle = true;
        if (link->strength == LINK_CERTAIN || link->strength == LINK_OUTLIVES)
            ties->links.items[kept++] = *link;
    }
    ties->links.count = kept;
}

static struct link remembered_link(struct evidence *evidence, const struct witness *witness,
                                   const struct link *old, enum likeness likeness)
{
    struct link link = {.rule = old->rule,
                        .strength = old->strength,
                        .why = old->why,
                        .remembered_from = witness->name,
                        .optional = old->optional};

    if (likeness == ONLY_REPOINTED)
        link.why = "it was made there; pointing it at a new host copied nothing";
    if (likeness == SAME_NAME) {
        link.strength = LINK_DOUBTFUL;
        link.why = "a resource of this name lived there, but nothing shows that it is this one";
    }
    link.why = arena_strdup(evidence->arena, link.why);
    return link;
}

/* Returns whether the older state has settled the node. */
static bool import_links(struct evidence *evidence, const struct node *node,
                         struct witness *witness, const struct node *old, enum likeness likeness)
{
    struct ties *ties = ties_of(evidence, node);
    const struct parent *host = host_known_then(evidence, node, witness->older);
    link_list found = {0};
    bool firm = false;

    /* If it was moved between two parents that stood side by side, no earlier home counts. */
    if (host && likeness != ONLY_REPOINTED)
        return is_hosted_elsewhere(ties_of(witness->older, old), host);
    EACH (old_link, ties_of(witness->older, old)->links) {
        /* A declaration may have been withdrawn on purpose; refresh mends the attribute kind. */
        if (old_link->rule == RULE_DECLARED || old_link->rule == RULE_ATTRIBUTE ||
            old_link->strength == LINK_OUTLIVES)
            continue;

        struct link link = remembered_link(evidence, witness, old_link, likeness);
        enum strength most = allow_for_restore(evidence, node, old_link);
        if (most == LINK_OUTLIVES)
            continue;
        if (most < link.strength) {
            link.strength = most;
            link.why = "it lived there, but may have been restored wherever its provider now leads";
        }
        link.parents = lost_parents(evidence, witness, old_link->parents);
        if (!link.parents->members.count)
            continue;
        if (link_parent(&link))
            link.parents = &link_parent(&link)->alone;
        link.provider = old_link->provider ? node->provider : NULL;
        if (link.provider)
            link.basis = &evidence->linker->placements[link.provider->index].remembered;
        firm |= link.strength >= LINK_PROBABLE;
        LIST_PUSH(witness->older->arena, found, link);
    }
    if (firm)
        drop_guesses(ties);
    EACH (link, found) {
        LIST_PUSH(evidence->arena, ties->links, *link);
        ties->unlinked = NULL;
    }
    return found.count > 0;
}

/* Returns whether the node is settled, so that states older still need not be asked. */
static bool consult(struct evidence *evidence, const struct node *node, struct witness *witness,
                    const struct map *removed)
{
    const node_list *namesakes = map_get(&witness->by_address, node->address);
    const string_list *identity = &ties_of(evidence, node)->traits->identity;
    enum likeness likeness = ANOTHER_OBJECT;
    const struct node *old = NULL;

    if (namesakes)
        EACH (namesake, *namesakes) {
            enum likeness own = compare(evidence, node, witness->older, *namesake);

            if (own > likeness) {
                likeness = own;
                old = *namesake;
            }
        }
    if (old && removed && map_get(removed, old->label))
        old = NULL;
    if (old)
        return likeness == APPLIED_SINCE || import_links(evidence, node, witness, old, likeness);

    /* Behind a gap a name means nothing. An identity does: a rollback may have undone the gap. */
    if (node->created)
        return witness->older->graph->written && witness->older->graph->written < node->created &&
               !namesakes;
    return !values_at(evidence, node, identity);
}

void history_add(struct history *history, struct evidence *older, const char *name,
                 const struct map *removed)
{
    struct witness witness = {.older = older, .name = name};
    size_t kept = 0;

    EACH (node, older->graph->nodes) {
        void **place = map_place(older->arena, &witness.by_address, (*node)->address);

        if (!*place)
            *place = ARENA_NEW(older->arena, node_list);
        LIST_PUSH(older->arena, *(node_list *)*place, *node);
    }
    EACH (node, history->open)
        if (!consult(history->evidence, *node, &witness, removed))
            history->open.items[kept++] = *node;
    history->open.count = kept;
    count_wanting(history);
}
