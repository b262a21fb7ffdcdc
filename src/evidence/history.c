#include "evidence/history.h"

#include "base/instant.h"
#include "base/text.h"
#include "evidence/index.h"
#include "model/value.h"

#include <string.h>

struct history {
    struct evidence *evidence;
    node_list open; /* those that an older state may still speak for */
    enum history_need need;
    bool ports_matter;
};

enum likeness {
    ANOTHER_OBJECT,
    APPLIED_SINCE,
    SAME_NAME,
    SAME_OBJECT,
    ONLY_REPOINTED, /* applied since, in a way that did nothing on the new host */
};

/* One older state, while it is being consulted. */
struct older {
    struct evidence *evidence;
    const char *name;
    struct map by_address; /* node_list */
    struct map sets;       /* the counterpart of each of its parent sets */
};

static bool has_a_host(const struct evidence *evidence, const struct node *node)
{
    const struct traits *traits = ties_of(evidence, node)->traits;
    const struct provider *provider = node->defines ? node->defines : node->provider;

    return !node->data && (traits->connection || traits->provisioner || traits->connects_like ||
                           (provider && evidence->index->placements[provider->index].pairing));
}

/* A container that is declared, or named in an attribute, may itself be on any host. */
static bool names_a_host(const struct ties *ties, const struct record *record)
{
    return record_is_firm(record) && record_names_host(record) && !ties_outranking(ties, record);
}

/* The parent that the present state firmly puts the node in, or NULL. */
static struct parent *present_host(const struct ties *ties)
{
    EACH (record, ties->records)
        if (names_a_host(ties, *record) && (*record)->source != SOURCE_HISTORY)
            return record_parent(*record);
    return NULL;
}

static bool has_dangling_edge(const struct node *node)
{
    EACH (edge, node->edges)
        if (!edge->target->members.count)
            return true;
    return false;
}

/* How much room the current state leaves for a parent that it no longer shows. */
static enum history_need need_of(const struct history *history, const struct node *node)
{
    const struct evidence *evidence = history->evidence;
    const struct ties *ties = ties_of(evidence, node);
    bool erases_edges = evidence->graph->format->records_providers;
    enum history_need need = NEED_ALL;

    if (node->defines || node->component)
        return NEED_NONE;
    if (!erases_edges && !ties->records.count && !has_dangling_edge(node))
        return NEED_NONE;
    EACH (record, ties->records) {
        const struct parent *parent = record_parent(*record);

        if (!parent)
            continue;

        int64_t made = parent->recorded ? parent->recorded : parent->created;
        if ((*record)->copied ||
            (names_a_host(ties, *record) && made && birth_of(evidence, node) >= made))
            return (*record)->odd_port && history->ports_matter ? NEED_ALL : NEED_NONE;
        if (!erases_edges && (*record)->rule == RULE_PROVIDER && !has_dangling_edge(node))
            need = NEED_LOCAL;
    }
    return need;
}

static void weigh_need(struct history *history)
{
    history->need = NEED_NONE;
    EACH (node, history->open) {
        enum history_need need = need_of(history, *node);

        if (need > history->need)
            history->need = need;
    }
}

struct history *history_begin(struct evidence *evidence, bool ports_matter)
{
    struct history *history = ARENA_NEW(evidence->arena, struct history);

    history->evidence = evidence;
    history->ports_matter = ports_matter;
    EACH (node, evidence->graph->nodes)
        if (has_a_host(evidence, *node))
            LIST_PUSH(evidence->arena, history->open, *node);
    weigh_need(history);
    return history;
}

enum history_need history_need(const struct history *history)
{
    return history->need;
}

/* Marks the entries that must have been otherwise, if the node is to have had another host. */
static bool mark_basis(const struct evidence *evidence, const struct node *node, bool *marked)
{
    const struct provider *provider = node->provider;
    const struct placement *placement =
        provider ? &evidence->index->placements[provider->index] : NULL;
    const struct parent *host = present_host(ties_of(evidence, node));

    if (!placement || !placement->pairing)
        return false;
    if (host)
        EACH (entry, host->entries)
            marked[(*entry)->index] = true;
    else if (provider->node)
        marked[provider->node->index] = true;
    if (host)
        return host->entries.count > 0;
    EACH (edge, provider->node ? provider->node->edges : node->edges)
        if (edge->input)
            return false;
    return provider->node && !placement->host;
}

bool history_basis(const struct history *history, struct arena *arena, struct rope *entries)
{
    const struct evidence *evidence = history->evidence;
    bool *marked = arena_array(arena, evidence->graph->nodes.count, sizeof *marked);

    EACH (node, history->open)
        if (need_of(history, *node) != NEED_NONE &&
            (history->ports_matter || !mark_basis(evidence, *node, marked)))
            return false;
    EACH (node, evidence->graph->nodes)
        if (marked[(*node)->index])
            rope_add(arena, entries,
                     (struct bytes){(*node)->entry.start, span_size((*node)->entry)});
    return true;
}

void history_add_gap(struct history *history)
{
    struct evidence *evidence = history->evidence;
    const struct record *gap = record_new(
        evidence->arena,
        (struct record){.claim = CLAIM_UNREADABLE,
                        .rule = RULE_CONNECTION,
                        .source = SOURCE_HISTORY,
                        .reason = "its port may be forwarded to another machine, and the older "
                                  "state that could tell cannot be read"});

    EACH (node, history->open) {
        bool odd_port = false;

        EACH (record, ties_of(evidence, *node)->records)
            odd_port |= (*record)->odd_port;
        if (odd_port)
            evidence_add(evidence, *node, gap);
    }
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

/* The very same object in a state, not a successor with its name; or NULL. */
static struct parent *same_parent_in(const struct evidence *evidence, const struct parent *parent)
{
    struct parent *found = map_get(&evidence->parents_by_key, parent->key);
    const char *unique = fields_get(&parent->fields, "unique");
    const char *found_unique = found ? fields_get(&found->fields, "unique") : NULL;

    if (!found || (!found->entries.count && (parent->entries.count || found->remembered_from)) ||
        (unique && found_unique && !text_is(unique, found_unique)))
        return NULL;
    if (found->created && parent->created && !instant_same(found->created, parent->created))
        return NULL;
    return found;
}

/* Those of an older set that the current state has lost. */
static struct parent_set *lost_parents(struct evidence *evidence, struct older *past,
                                       const struct parent_set *old)
{
    struct arena *scratch = past->evidence->arena;
    void **place = map_place(scratch, &past->sets, arena_printf(scratch, "%p", (const void *)old));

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
        parent->remembered_from = text_or(parent->remembered_from, past->name);
        set_add(evidence->arena, set, parent);
    }
    return set;
}

/* The present state's host for it, as the older state knew that; NULL if it did not. */
static const struct parent *host_known_then(const struct ties *ties, const struct evidence *older)
{
    EACH (record, ties->records)
        if (names_a_host(ties, *record) && record_parent(*record)->kind &&
            same_parent_in(older, record_parent(*record)))
            return same_parent_in(older, record_parent(*record));
    return NULL;
}

static bool is_hosted_elsewhere(const struct ties *ties, const struct parent *host)
{
    EACH (record, ties->records)
        if (names_a_host(ties, *record) && record_parent(*record)->kind &&
            record_parent(*record) != host)
            return true;
    return false;
}

/* Whether nothing shows that its provider was pointed anywhere else since. */
static bool has_same_provider(struct evidence *evidence, const struct node *node,
                              const struct node *old)
{
    const struct node *now = node->provider ? node->provider->node : NULL;
    const struct node *then = old->provider ? old->provider->node : NULL;

    if (now || then)
        return now && then && span_same(now->inputs, then->inputs);
    edges_mark(evidence, node, NULL);
    EACH (edge, old->edges) {
        const struct group *same = map_get(&evidence->graph->groups, edge->target->name);

        if (!same || !group_is_reached(evidence, same))
            return false;
    }
    return node->edges.count == old->edges.count;
}

enum restore {
    NOT_RESTORED,
    MAYBE_RESTORED,
    RESTORED
};

/* What can be restored or migrated keeps its recorded identity on the new host. */
static enum restore judge_restore(struct evidence *evidence, const struct node *node,
                                  const struct node *old, const struct record *record)
{
    const struct provider *provider = node->defines ? node->defines : node->provider;
    const struct placement *now = provider ? &evidence->index->placements[provider->index] : NULL;
    const struct parent *present = present_host(ties_of(evidence, node));
    const struct parent *parent = record_parent(record);

    if (record->rule != RULE_PROVIDER || !now || !now->pairing ||
        (!now->pairing->portable && has_hosts_own_identity(evidence, node)))
        return NOT_RESTORED;
    if (present)
        return !now->pairing->portable && parent && text_is(present->key, parent->key)
                   ? NOT_RESTORED
                   : RESTORED;
    if (now->host && parent && text_among(&parent->addresses, now->host))
        return NOT_RESTORED;
    if (now->host && parent && now->pairing->portable)
        return RESTORED;
    if (!now->host && !now->pairing->portable && has_same_provider(evidence, node, old))
        return NOT_RESTORED;
    return MAYBE_RESTORED;
}

/* Doubts are not copied for a parent that is lost, so they lower the record itself. */
static void weaken(struct record *record, const struct ties *then, const struct record *old,
                   enum likeness likeness, enum restore restore)
{
    if (likeness == ONLY_REPOINTED)
        record->reason = "it was made there; pointing it at a new host copied nothing";
    EACH (doubt, then->records) {
        enum grade most = (*doubt)->claim == CLAIM_UNREADABLE ? GRADE_PROBABLE : GRADE_POSSIBLE;

        if (record_doubts(*doubt, old) && record->grade > most) {
            record->grade = most;
            record->reason = (*doubt)->reason;
        }
    }
    if (likeness == SAME_NAME) {
        record->grade = GRADE_POSSIBLE;
        record->reason =
            "a resource of this name lived there, but nothing shows that it is this one";
    } else if (restore == MAYBE_RESTORED && record->grade > GRADE_POSSIBLE) {
        record->grade = GRADE_POSSIBLE;
        record->reason =
            "it lived there, but may have been restored wherever its provider now leads";
    }
}

static void remember(struct evidence *evidence, const struct node *node, const struct older *past,
                     struct record record)
{
    record.source = SOURCE_HISTORY;
    record.remembered_from = past->name;
    record.reason = arena_strdup(evidence->arena, record.reason);
    evidence_add(evidence, node, record_new(evidence->arena, record));
}

/* The command that showed a second port may have been pruned since, or the address moved. */
static void import_doubts(struct evidence *evidence, const struct node *node,
                          const struct older *past, const struct ties *then)
{
    struct parent *now = present_host(ties_of(evidence, node));

    EACH (old, then->records) {
        bool by_ssh = (*old)->rule >= RULE_CONNECTION || (*old)->odd_port;
        struct parent *host = now && by_ssh && record_parent(*old)
                                  ? same_parent_in(evidence, record_parent(*old))
                                  : NULL;
        struct record doubt = {.claim = CLAIM_LIVES_ELSEWHERE, .rule = (*old)->rule};

        if (host && host == now && (*old)->claim == CLAIM_LIVES_ELSEWHERE && (*old)->odd_port)
            doubt.reason = (*old)->reason;
        else if (host && host != now && (*old)->grade > GRADE_POSSIBLE && record_holds(then, *old))
            doubt.reason = "it was made on another host, and has not been applied since";
        else
            continue;
        doubt.parents = &now->alone;
        remember(evidence, node, past, doubt);
    }
}

/* Returns whether the older state has settled the node. */
static bool import_records(struct evidence *evidence, const struct node *node, struct older *past,
                           const struct node *old, enum likeness likeness)
{
    const struct ties *then = ties_of(past->evidence, old);
    const struct parent *host = host_known_then(ties_of(evidence, node), past->evidence);
    bool found = false;

    if (likeness == SAME_OBJECT)
        import_doubts(evidence, node, past, then);
    /* If it was moved between two parents that stood side by side, no earlier home counts. */
    if (host && likeness != ONLY_REPOINTED)
        return is_hosted_elsewhere(then, host);
    EACH (each, then->records) {
        /* A declaration may have been withdrawn on purpose; refresh mends the attribute kind. */
        if (!record_names_host(*each) || !record_holds(then, *each))
            continue;

        enum restore restore = judge_restore(evidence, node, old, *each);
        if (restore == RESTORED)
            continue;

        struct record record = {.grade = (*each)->grade,
                                .rule = (*each)->rule,
                                .parents = lost_parents(evidence, past, (*each)->parents),
                                .reason = (*each)->reason,
                                .provider = (*each)->provider ? node->provider : NULL,
                                .optional = (*each)->optional,
                                .by_files = (*each)->source == SOURCE_PROJECT};
        if (!record.parents->members.count)
            continue;
        if (record.provider)
            record.cohort = &evidence->index->placements[record.provider->index].remembered;
        weaken(&record, then, *each, likeness, restore);
        remember(evidence, node, past, record);
        found = true;
    }
    return found;
}

/* Returns whether the node is settled, so that states older still need not be asked. */
static bool consult(struct evidence *evidence, const struct node *node, struct older *past,
                    const struct map *removed)
{
    const node_list *namesakes = map_get(&past->by_address, node->address);
    const string_list *identity = &ties_of(evidence, node)->traits->identity;
    enum likeness likeness = ANOTHER_OBJECT;
    const struct node *old = NULL;

    if (namesakes)
        EACH (namesake, *namesakes) {
            enum likeness own = compare(evidence, node, past->evidence, *namesake);

            if (own > likeness) {
                likeness = own;
                old = *namesake;
            }
        }
    if (old && removed && map_get(removed, old->label))
        old = NULL;
    if (old)
        return likeness == APPLIED_SINCE || import_records(evidence, node, past, old, likeness);

    /* Behind a gap a name means nothing. An identity does: a rollback may have undone the gap. */
    if (node->created)
        return past->evidence->graph->written && past->evidence->graph->written < node->created &&
               !namesakes;
    return !values_at(evidence, node, identity);
}

void history_add(struct history *history, struct evidence *older, const char *name,
                 const struct map *removed)
{
    struct older past = {.evidence = older, .name = name};
    size_t kept = 0;

    EACH (node, older->graph->nodes) {
        void **place = map_place(older->arena, &past.by_address, (*node)->address);

        if (!*place)
            *place = ARENA_NEW(older->arena, node_list);
        LIST_PUSH(older->arena, *(node_list *)*place, *node);
    }
    EACH (node, history->open)
        if (!consult(history->evidence, *node, &past, removed))
            history->open.items[kept++] = *node;
    history->open.count = kept;
    weigh_need(history);
}
