/* The last lines of a report: what was done, what to run next, and what was not checked. */
#include "report/report.h"

#include "base/quote.h"
#include "base/text.h"
#include "model/format.h"

/* Of many providers whose hosts are not known, this many are named. */
#define MAX_PROVIDERS 5

static void advise(struct outline *outline, const char *text, const char *code)
{
    outline_add(outline, (struct line){.kind = LINE_ADVICE, .text = text, .code = code});
}

/* The gone parent that a plan needs before it can say anything about the node; or NULL. */
static const struct parent *blocker_of(const struct plan *plan, const struct node *node,
                                       const struct parent **by_provider)
{
    const struct ties *ties = ties_of(plan->evidence, node);

    if (node->data && ties->self && ties->self->verdict == VERDICT_GONE)
        return ties->self;
    if (node->provider && (node->data || ties->traits->blocks_plan))
        return by_provider[node->provider->index];
    return NULL;
}

static const struct node *managed_entry(const struct parent *parent)
{
    EACH (entry, parent->entries)
        if (!(*entry)->data && !(*entry)->external && !(*entry)->superseded)
            return *entry;
    return NULL;
}

struct next_steps next_steps_for(struct arena *arena, const struct state_report *state)
{
    const struct plan *plan = state->plan;
    const struct graph *graph = plan->evidence->graph;
    const struct parent **by_provider = arena_array(arena, graph->providers.count, sizeof(void *));
    const char *tool = text_or(state->store->project_command,
                               text_or(state->store->native_command, graph->format->name));
    struct next_steps steps = {0};
    string_list targets = {0};

    EACH (node, graph->nodes) {
        const struct decision *decision = plan_decision(plan, *node);
        const struct parent *parent = decision->parent;

        if (decision->outcome != OUTCOME_REMOVE || !decision->record ||
            !decision->record->provider || parent->verdict != VERDICT_GONE)
            continue;
        by_provider[decision->record->provider->index] = parent;
        if (parent->kind && !parent->remembered_from && !managed_entry(parent))
            steps.outside = parent;
    }
    EACH (node, graph->nodes) {
        const struct parent *parent =
            graph->format->records_providers ? NULL : blocker_of(plan, *node, by_provider);
        const struct node *entry = parent ? managed_entry(parent) : NULL;
        const char *address = entry ? entry->address : NULL;

        if (parent && !entry && parent->remembered_from &&
            !text_is(parent->label, parent->selector))
            address = parent->label;

        const char *target =
            address ? quote_shell(arena, arena_printf(arena, "-target=%s", address)) : NULL;
        if (target && !text_among(&targets, target))
            LIST_PUSH(arena, targets, target);
    }
    if (targets.count)
        LIST_PUSH(arena, steps.commands,
                  arena_printf(arena, "%s apply %s", tool, text_join(arena, &targets, " ")));
    if (graph->format->records_providers && state->store->stack)
        LIST_PUSH(
            arena, steps.commands,
            arena_printf(arena, "%s up --stack %s", tool, quote_shell(arena, state->store->stack)));
    else
        LIST_PUSH(
            arena, steps.commands,
            arena_printf(arena, "%s %s", tool, graph->format->records_providers ? "up" : "apply"));
    return steps;
}

static void say_written(const struct state_report *state, struct outline *outline)
{
    struct arena *arena = outline->arena;
    struct next_steps steps = next_steps_for(arena, state);

    outline_add(outline, (struct line){LINE_SUMMARY, TONE_GOOD,
                                       arena_printf(arena, "Removed %zu from the state.",
                                                    state->plan->to_remove),
                                       NULL,
                                       arena_printf(arena, "Snapshot %s is in %s.", state->snapshot,
                                                    state->snapshot_directory)});
    if (state->snapshot_warning)
        advise(outline, state->snapshot_warning, NULL);
    if (state->import_command)
        advise(outline, "This file is an export. To apply it:", state->import_command);
    if (steps.outside)
        advise(outline, "First make this again where it is managed:", steps.outside->selector);
    EACH (command, steps.commands)
        if (!state->plan->undecided)
            advise(outline, command == steps.commands.items ? "Next:" : "Then:", *command);
    advise(outline, "To undo:", state->undo_command);
}

/* Whether it goes through a provider whose host was not identified, or could not be checked. */
static bool is_unchecked(const struct plan *plan, const struct node *node)
{
    const struct ties *ties = ties_of(plan->evidence, node);

    if (node->defines || node->component || ties->excluded || !node->provider ||
        plan_decision(plan, node)->outcome >= OUTCOME_UNDECIDED)
        return false;
    EACH (record, ties->records)
        if ((*record)->provider && record_holds(ties, *record))
            EACH (parent, (*record)->parents->members)
                if ((*parent)->verdict == VERDICT_UNKNOWN && !parent_lacks_probe(*parent))
                    return true;
    return ties_unlinked(ties) && !ties->traits->connection;
}

static void say_unchecked(const struct state_report *state, bool alone, struct outline *outline)
{
    struct arena *arena = outline->arena;
    size_t total = 0, providers = 0;
    string_list flags = {0};

    EACH (provider, state->plan->evidence->graph->providers) {
        size_t before = total;

        EACH (user, (*provider)->users)
            total += is_unchecked(state->plan, *user);
        if (total > before && providers++ < MAX_PROVIDERS)
            LIST_PUSH(arena, flags, quote_shell(arena, (*provider)->brief));
    }
    if (!total)
        return;
    advise(outline,
           arena_printf(arena,
                        "%s%s%zu resource%s not checked, since the host of %zu provider%s is not "
                        "known or could not be asked (see above).",
                        alone ? "" : state->name, alone ? "" : ": ", total,
                        total == 1 ? " was" : "s were", providers, text_plural(providers)),
           NULL);
    EACH (flag, flags)
        advise(outline, "If you know that this provider's host is gone:",
               arena_printf(arena, "--assume-gone %s", *flag));
}

static bool has_present_host(const struct plan *plan)
{
    EACH (parent, plan->evidence->parents)
        EACH (set, (*parent)->sets)
            if ((*parent)->verdict == VERDICT_PRESENT && (*parent)->entries.count &&
                (*set)->holders.items[0].record->provider)
                return true;
    return false;
}

void report_result(const struct report *report, struct outline *outline)
{
    struct totals totals = report_totals(report);
    struct arena *arena = report->arena;
    bool any_present = false;

    EACH (each, report->states) {
        const struct state_report *state = *each;

        if (!state->plan || state->error)
            continue;
        any_present |= has_present_host(state->plan) &&
                       !state->plan->evidence->graph->format->records_providers;
        if (!state->plan->to_remove)
            say_unchecked(state, report->states.count == 1, outline);
        else if (state->written)
            say_written(state, outline);
        else if (state->store->ops->write)
            advise(outline, "Nothing was changed. To do it:",
                   report->saved_plan ? arena_printf(arena, "statefix prune --plan %s",
                                                     quote_shell(arena, report->saved_plan))
                                      : arena_printf(arena, "statefix prune --parent-missing %s%s",
                                                     state->store->argument, report->flags));
    }
    if (report->at_terminal && any_present && !totals.remove && !totals.undecided &&
        !totals.unknown)
        advise(outline,
               "If a plan fails on localhost all the same, the parent is alive and due for "
               "replacement. Prune nothing; see \"connection refused on localhost\" in",
               "docs/repairs.md");
}
