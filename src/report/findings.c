/* The report for people: what is said, in which order, and what is folded away. */
#include "report/report.h"

#include "base/text.h"
#include "model/format.h"

#include <string.h>

/* A list longer than this shows its first FOLDED_ROWS and a count of the rest. */
#define LONGEST_LIST 15
#define FOLDED_ROWS 5
#define FOLDED_TYPES 3

struct writer {
    const struct report *report;
    const struct plan *plan;
    struct outline *outline;
    struct arena *arena;
    struct map *sets_listed;
};

/* Like rows, in the order in which the first of each was met. */
struct bundles {
    struct map by_key;
    LIST(node_list *) in_order;
};

static void bundle(struct arena *arena, struct bundles *bundles, const char *key, struct node *node)
{
    node_list *nodes = map_get(&bundles->by_key, key);

    if (!nodes) {
        nodes = ARENA_NEW(arena, node_list);
        *map_place(arena, &bundles->by_key, arena_strdup(arena, key)) = nodes;
        LIST_PUSH(arena, bundles->in_order, nodes);
    }
    LIST_PUSH(arena, *nodes, node);
}

static void say(const struct writer *writer, enum line_kind kind, const char *text,
                const char *code)
{
    outline_add(writer->outline, (struct line){.kind = kind, .text = text, .code = code});
}

static size_t rows_shown(const struct writer *writer, size_t count)
{
    return writer->report->unfolded || count <= LONGEST_LIST ? count : FOLDED_ROWS;
}

/* A note that every resource of a type would have is said once, under them. */
static const char *shared_note(const struct writer *writer, const struct node *node,
                               enum outcome outcome)
{
    return outcome > OUTCOME_SURVIVES ? writer->plan->evidence->ties[node->index].traits->on_removal
                                      : NULL;
}

static bool has_own_note(const struct writer *writer, const struct node *node, enum outcome outcome)
{
    return outcome > OUTCOME_SURVIVES && skipped_on_removal(writer->plan, node) &&
           !shared_note(writer, node, outcome);
}

static void say_folded(const struct writer *writer, const node_list *nodes, size_t shown,
                       enum outcome outcome)
{
    struct bundles types = {0};
    string_list counts = {0};
    size_t scripts = 0;

    for (size_t i = shown; i < nodes->count; i++) {
        bundle(writer->arena, &types, nodes->items[i]->type, nodes->items[i]);
        scripts += has_own_note(writer, nodes->items[i], outcome);
    }
    EACH (type, types.in_order)
        if (counts.count < FOLDED_TYPES)
            LIST_PUSH(
                writer->arena, counts,
                arena_printf(writer->arena, "%zu %s", (*type)->count, (*type)->items[0]->type));
    say(writer, LINE_HINT,
        arena_printf(writer->arena, "and %zu more (%s%s)%s; list them with", nodes->count - shown,
                     text_join(writer->arena, &counts, ", "),
                     types.in_order.count > FOLDED_TYPES ? ", ..." : "",
                     scripts ? arena_printf(writer->arena,
                                            ", %zu with a delete script or hook that will not run",
                                            scripts)
                             : ""),
        "--all");
}

static void say_item(const struct writer *writer, const struct node *node, enum outcome outcome)
{
    static const struct line marks[] = {[OUTCOME_UNAFFECTED] = {LINE_ITEM, TONE_PLAIN, "~"},
                                        [OUTCOME_SURVIVES] = {LINE_ITEM, TONE_GOOD, "="},
                                        [OUTCOME_UNDECIDED] = {LINE_ITEM, TONE_WARNING, "?"},
                                        [OUTCOME_REMOVE] = {LINE_ITEM, TONE_BAD, "-"}};
    struct line line = marks[outcome];

    line.code = node->brief;
    if (!strstr(node->brief, node->type))
        line.text = arena_printf(writer->arena, "(%s)", node->type);
    if (has_own_note(writer, node, outcome))
        line.text = arena_printf(writer->arena, "%s%s%s", text_or(line.text, ""),
                                 line.text ? " " : "", skipped_on_removal(writer->plan, node));
    outline_add(writer->outline, line);
}

static void say_items(const struct writer *writer, const node_list *nodes, enum outcome outcome)
{
    size_t shown = rows_shown(writer, nodes->count);

    for (size_t i = 0; i < shown; i++)
        say_item(writer, nodes->items[i], outcome);
    if (shown < nodes->count)
        say_folded(writer, nodes, shown, outcome);
}

static void suggest_asking(const struct writer *writer, const struct parent *parent)
{
    if (parent->askable)
        say(writer, LINE_HINT, "to check through the project's own provider:", "--ask-provider");
}

static void say_remedies(const struct writer *writer, const node_list *nodes)
{
    const struct node *first = nodes->items[0];
    const struct parent *self = ties_of(writer->plan->evidence, first)->self;
    const char *flag = advice_to_remove(writer->arena, writer->plan, first);
    bool shared = nodes->count == 1 ||
                  text_is(flag, advice_to_remove(writer->arena, writer->plan, nodes->items[1]));

    if (self && self->verdict == VERDICT_UNKNOWN && parent_checkable(self))
        suggest_asking(writer, self);
    if (flag && nodes->count == 1)
        say(writer, LINE_HINT, "to remove it:", flag);
    else if (flag)
        say(writer, LINE_HINT, shared ? "to remove them:" : "to remove one:", flag);
    say(writer, LINE_HINT,
        nodes->count == 1 ? "to keep it:" : "to keep one:", advice_to_keep(writer->arena, first));
}

static void say_outcome(const struct writer *writer, const node_list *nodes, enum outcome outcome)
{
    static const struct line headings[] = {
        [OUTCOME_SURVIVES] = {LINE_HEADING, TONE_GOOD, "Stays"},
        [OUTCOME_UNDECIDED] = {LINE_HEADING, TONE_WARNING, "Undecided"},
        [OUTCOME_REMOVE] = {LINE_HEADING, TONE_BAD, "Remove from state"}};
    struct line heading = headings[outcome];
    struct bundles reasons = {0};
    struct buf key = {0};
    size_t count = 0;

    EACH (node, *nodes) {
        const struct decision *decision = plan_decision(writer->plan, *node);
        const char *skipped = shared_note(writer, *node, outcome);

        if (decision->outcome != outcome)
            continue;
        buf_clear(&key);
        buf_printf(&key, "%s\n%s\n%d %d", decision->reason, text_or(skipped, ""),
                   (int)decision->remedy, outcome == OUTCOME_UNDECIDED && (*node)->protected);
        if (decision->remedy == REMEDY_LINK && decision->record->provider)
            buf_puts(&key, decision->record->provider->address);
        bundle(writer->arena, &reasons, key.data, *node);
        count++;
    }
    buf_release(&key);
    heading.text = arena_printf(writer->arena, "(%zu)", count);
    if (count)
        outline_add(writer->outline, heading);
    EACH (like, reasons.in_order) {
        const struct node *first = (*like)->items[0];
        const char *skipped = shared_note(writer, first, outcome);

        say(writer, LINE_REASON,
            arena_printf(writer->arena, "%s:", plan_decision(writer->plan, first)->reason), NULL);
        say_items(writer, *like, outcome);
        if (skipped)
            say(writer, LINE_HINT,
                arena_printf(writer->arena, "%s%s",
                             outcome == OUTCOME_REMOVE ? "note: " : "if removed: ", skipped),
                NULL);
        if (outcome == OUTCOME_UNDECIDED)
            say_remedies(writer, *like);
    }
}

static const char *describe_parent(const struct writer *writer, const struct parent *parent)
{
    const char *id = fields_get(&parent->fields, "id");

    if (id && !text_is(id, parent->label))
        return arena_printf(writer->arena, "(%s %s)", parent_noun(parent), id);
    return arena_printf(writer->arena, "(%s)", parent_noun(parent));
}

static void say_parent(const struct writer *writer, const struct parent *parent)
{
    static const char *const tags[] = {"UNKNOWN", "PRESENT", "GONE", "REPLACED"};

    outline_add(writer->outline,
                (struct line){LINE_SECTION, verdict_tone(parent->verdict), tags[parent->verdict],
                              parent->label, describe_parent(writer, parent)});
    say(writer, LINE_DETAIL, parent->evidence, NULL);
    if (parent->remembered_from)
        say(writer, LINE_DETAIL, "This is an earlier holder of that name, known from",
            parent->remembered_from);
}

/* What a set of several parents holds is listed once, and not again under each of them. */
static node_list holders_of(const struct writer *writer, const struct parent *parent,
                            size_t *listed_before)
{
    node_list nodes = {0};

    EACH (set, parent->sets) {
        void **listed = map_place(writer->arena, writer->sets_listed,
                                  arena_printf(writer->arena, "%p", (void *)*set));

        if (*listed && (*set)->holders.count > FOLDED_ROWS) {
            *listed_before += (*set)->holders.count;
            continue;
        }
        *listed = *set;
        EACH (holder, (*set)->holders)
            if (!holder->node->defines &&
                (!nodes.count || nodes.items[nodes.count - 1] != holder->node) &&
                record_holds(ties_of(writer->plan->evidence, holder->node), holder->record))
                LIST_PUSH(writer->arena, nodes, holder->node);
    }
    return nodes;
}

static void say_standing(const struct writer *writer, const struct parent *parent)
{
    size_t listed_before = 0;
    node_list holders = holders_of(writer, parent, &listed_before);
    const char *history = advice_for_history(writer->arena, writer->plan);

    say_parent(writer, parent);
    say(writer, LINE_REASON, "it holds, or may hold:", NULL);
    say_items(writer, &holders, OUTCOME_UNAFFECTED);
    if (listed_before)
        say(writer, LINE_HINT,
            arena_printf(writer->arena, "%zu that are listed above, under another parent",
                         listed_before),
            NULL);
    if (parent->verdict != VERDICT_UNKNOWN)
        return;
    if (parent->route && history) {
        say(writer, LINE_HINT,
            "if it was a cloud host, an older state can prove it gone:", history);
        say(writer, LINE_HINT,
            "or, with one from `pulumi stack export --version N`:", "--previous FILE");
    }
    suggest_asking(writer, parent);
    say(writer, LINE_HINT,
        "if you know that it is gone:", advice_for_unknown(writer->arena, parent));
}

typedef LIST(const struct parent *) parent_list;

static const struct parent *first_askable(const parent_list *parents)
{
    EACH (parent, *parents)
        if ((*parent)->askable)
            return *parent;
    return parents->items[0];
}

/* Missing credentials make every parent unknown for one reason, which is then told once. */
static void say_common_cause(const struct writer *writer, const parent_list *parents)
{
    size_t shown = rows_shown(writer, parents->count);

    outline_add(writer->outline,
                (struct line){LINE_SECTION, TONE_WARNING, "UNKNOWN", NULL,
                              arena_printf(writer->arena, "(%zu parents)", parents->count)});
    say(writer, LINE_DETAIL, parents->items[0]->evidence, NULL);
    for (size_t i = 0; i < shown; i++)
        outline_add(writer->outline,
                    (struct line){LINE_ITEM, TONE_PLAIN, "~", parents->items[i]->label,
                                  arena_printf(writer->arena, "%s holds %zu",
                                               describe_parent(writer, parents->items[i]),
                                               parents->items[i]->holds)});
    if (shown < parents->count)
        say(writer, LINE_HINT,
            arena_printf(writer->arena, "and %zu more; list them with", parents->count - shown),
            "--all");
    suggest_asking(writer, first_askable(parents));
    say(writer, LINE_HINT,
        "if you know that one is gone:", advice_for_unknown(writer->arena, parents->items[0]));
}

static void say_unprobed(const struct writer *writer, const parent_list *parents)
{
    size_t shown = parents->count < FOLDED_ROWS ? parents->count : FOLDED_ROWS;
    string_list names = {0};

    if (!shown)
        return;
    for (size_t i = 0; i < shown; i++)
        LIST_PUSH(writer->arena, names, parents->items[i]->label);
    if (shown < parents->count)
        LIST_PUSH(writer->arena, names,
                  arena_printf(writer->arena, "and %zu more (--all)", parents->count - shown));
    outline_add(writer->outline, (struct line){LINE_SECTION, TONE_PLAIN, "NO PROBE", NULL,
                                               text_join(writer->arena, &names, ", ")});
    suggest_asking(writer, first_askable(parents));
    say(writer, LINE_HINT,
        "if you know that one is gone:", advice_for_unknown(writer->arena, parents->items[0]));
}

static void say_unknown(const struct writer *writer)
{
    parent_list unprobed = {0};
    LIST(parent_list *) causes = {0};
    struct map by_evidence = {0};

    EACH (parent, writer->plan->evidence->parents) {
        if (!parent_is_reported(*parent) || (*parent)->verdict != VERDICT_UNKNOWN)
            continue;
        if (parent_lacks_probe(*parent) && !writer->report->unfolded) {
            LIST_PUSH(writer->arena, unprobed, *parent);
            continue;
        }

        void **place = map_place(writer->arena, &by_evidence, (*parent)->evidence);
        if (!*place) {
            *place = ARENA_NEW(writer->arena, parent_list);
            LIST_PUSH(writer->arena, causes, *place);
        }
        LIST_PUSH(writer->arena, *(parent_list *)*place, *parent);
    }
    EACH (like, causes) {
        bool over_ssh = (*like)->items[0]->route;

        if (!writer->report->unfolded && (*like)->count > (over_ssh ? LONGEST_LIST : 2))
            say_common_cause(writer, *like);
        else
            EACH (parent, **like)
                say_standing(writer, *parent);
    }
    say_unprobed(writer, &unprobed);
}

static bool is_present(const struct parent *parent)
{
    return parent_is_reported(parent) && parent->verdict == VERDICT_PRESENT;
}

static void say_outcomes(const struct writer *writer, const node_list *nodes)
{
    for (enum outcome outcome = OUTCOME_REMOVE; nodes && outcome > OUTCOME_UNAFFECTED; outcome--)
        say_outcome(writer, nodes, outcome);
}

static void say_vanished(const struct writer *writer, const struct bundles *listed)
{
    parent_list parents = {0};
    node_list rest = {0};

    EACH (parent, writer->plan->evidence->parents)
        /* One that is listed under its own container, with all that it held, needs no section. */
        if (parent_vanished(*parent) &&
            (!(*parent)->entries.count ||
             map_get(&listed->by_key, arena_printf(writer->arena, "%p", (void *)*parent))))
            LIST_PUSH(writer->arena, parents, *parent);

    size_t shown = rows_shown(writer, parents.count);
    for (size_t i = 0; i < parents.count; i++) {
        const node_list *nodes = map_get(
            &listed->by_key, arena_printf(writer->arena, "%p", (const void *)parents.items[i]));

        if (i < shown) {
            say_parent(writer, parents.items[i]);
            say_outcomes(writer, nodes);
        } else if (nodes) {
            EACH (node, *nodes)
                LIST_PUSH(writer->arena, rest, *node);
        }
    }
    if (shown == parents.count)
        return;
    say(writer, LINE_SECTION,
        arena_printf(writer->arena, "And %zu more parents that have vanished (--all shows each)",
                     parents.count - shown),
        NULL);
    say_outcomes(writer, &rest);
}

static void say_unlinked(const struct writer *writer)
{
    const struct evidence *evidence = writer->plan->evidence;
    const char *history = advice_for_history(writer->arena, writer->plan);
    struct bundles reasons = {0};
    struct buf key = {0};

    EACH (node, evidence->graph->nodes) {
        if (!node_is_unlinked(writer->plan, *node))
            continue;
        buf_clear(&key);
        buf_printf(&key, "%s %p", evidence->ties[(*node)->index].unlinked,
                   (void *)(*node)->provider);
        bundle(writer->arena, &reasons, key.data, *node);
    }
    buf_release(&key);
    if (reasons.in_order.count)
        outline_add(writer->outline,
                    (struct line){LINE_SECTION, TONE_PLAIN, "UNLINKED", NULL,
                                  "(nothing shows which parent these live in, so they stay)"});
    EACH (like, reasons.in_order) {
        const struct node *first = (*like)->items[0];

        say(writer, LINE_REASON,
            arena_printf(writer->arena, "%s:", evidence->ties[first->index].unlinked), NULL);
        say_items(writer, *like, OUTCOME_UNAFFECTED);
        say(writer, LINE_HINT, "to say where:", advice_to_link(writer->arena, writer->plan, first));
        if (history)
            say(writer, LINE_HINT, "or, to find out from older states:", history);
    }
}

static void say_list(const struct writer *writer, const char *tag, const string_list *texts,
                     const char *advice)
{
    size_t shown = rows_shown(writer, texts->count);

    if (!texts->count)
        return;
    outline_add(writer->outline, (struct line){LINE_SECTION, TONE_WARNING, tag, NULL, advice});
    for (size_t i = 0; i < shown; i++)
        say(writer, LINE_DETAIL, arena_printf(writer->arena, "* %s", texts->items[i]), NULL);
    if (shown < texts->count)
        say(writer, LINE_DETAIL,
            arena_printf(writer->arena, "and %zu more; list them with", texts->count - shown),
            "--all");
}

static const char *describe_state(struct arena *arena, const struct plan *plan)
{
    const struct graph *graph = plan->evidence->graph;
    size_t present = 0;

    EACH (parent, plan->evidence->parents)
        present += is_present(*parent);
    return arena_printf(arena, "(%s %s, %zu resource%s, %zu parent%s present)",
                        graph->format->title, graph->is_export ? "export" : "state",
                        graph->nodes.count, text_plural(graph->nodes.count), present,
                        text_plural(present));
}

static void say_state(struct writer *writer, const struct state_report *state)
{
    string_list warnings = state_warnings(writer->arena, state);
    struct bundles listed = {0};
    struct buf key = {0};

    writer->plan = state->plan;
    if (!state->plan) {
        outline_add(writer->outline,
                    (struct line){LINE_TITLE, TONE_BAD, "ERROR", state->name, NULL});
        say(writer, LINE_DETAIL, state->error, NULL);
        return;
    }

    const struct graph *graph = state->plan->evidence->graph;
    say(writer, LINE_TITLE, describe_state(writer->arena, state->plan), state->name);
    EACH (node, graph->nodes) {
        if (!plan_decision(state->plan, *node)->parent)
            continue;
        buf_clear(&key);
        buf_printf(&key, "%p", (void *)plan_decision(state->plan, *node)->parent);
        bundle(writer->arena, &listed, key.data, *node);
    }
    buf_release(&key);
    say_vanished(writer, &listed);
    say_unknown(writer);
    EACH (parent, state->plan->evidence->parents)
        if (writer->report->unfolded && is_present(*parent))
            say_standing(writer, *parent);
    say_unlinked(writer);
    say_list(writer, "INTEGRITY", &graph->faults,
             arena_printf(writer->arena, "(statefix leaves these as they are; %s)",
                          graph->format->repair_advice));
    say_list(writer, "NOTE", &warnings, NULL);
}

static void add_count(struct arena *arena, string_list *parts, size_t count, const char *what)
{
    if (count)
        LIST_PUSH(arena, *parts, arena_printf(arena, "%zu %s", count, what));
}

static void say_totals(const struct writer *writer)
{
    struct totals totals = report_totals(writer->report);
    struct line line = {LINE_SUMMARY, TONE_GOOD, "Nothing to remove.", NULL, NULL};
    struct arena *arena = writer->arena;
    string_list parts = {0};

    if (totals.remove)
        line.tag = arena_printf(arena, "%zu to remove from state.", totals.remove);
    if (totals.remove || totals.undecided || totals.critical_unknown || totals.errors)
        line.tone = totals.remove || totals.errors ? TONE_BAD : TONE_WARNING;
    add_count(arena, &parts, totals.undecided, "undecided");
    add_count(arena, &parts, totals.unknown,
              totals.unknown == 1 ? "parent could not be checked" : "parents could not be checked");
    add_count(arena, &parts, totals.unlinked, "unlinked");
    add_count(arena, &parts, totals.errors,
              totals.errors == 1 ? "state could not be read" : "states could not be read");
    if (parts.count)
        line.text = arena_printf(arena, "%s.", text_join(arena, &parts, "; "));
    outline_add(writer->outline, line);
}

void report_findings(const struct report *report, struct outline *outline)
{
    struct writer writer = {report, NULL, outline, report->arena, &(struct map){0}};

    EACH (state, report->states)
        say_state(&writer, *state);
    say_totals(&writer);
}
