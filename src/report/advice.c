/* The counts, warnings and suggested flags that every rendering of a report shares. */
#include "report/report.h"

#include "base/quote.h"
#include "base/text.h"
#include "model/value.h"

#include <string.h>

enum tone verdict_tone(enum verdict verdict)
{
    return verdict == VERDICT_UNKNOWN   ? TONE_WARNING
           : verdict == VERDICT_PRESENT ? TONE_GOOD
                                        : TONE_BAD;
}

bool parent_is_reported(const struct parent *parent)
{
    return (parent->holds && !parent->inner) || parent_vanished(parent);
}

bool node_is_unlinked(const struct plan *plan, const struct node *node)
{
    const struct ties *ties = &plan->evidence->ties[node->index];

    return ties_unlinked(ties) && !ties->excluded &&
           plan_decision(plan, node)->outcome < OUTCOME_UNDECIDED;
}

struct totals state_totals(const struct state_report *state)
{
    const struct plan *plan = state->plan;
    struct totals totals = {.errors = state->error != NULL};

    if (!plan)
        return totals;
    totals.remove = plan->to_remove;
    totals.undecided = plan->undecided;
    totals.unknown = plan->unknown;
    totals.critical_unknown = plan->critical_unknown;
    EACH (node, plan->evidence->graph->nodes)
        totals.unlinked += node_is_unlinked(plan, *node);
    return totals;
}

struct totals report_totals(const struct report *report)
{
    struct totals sum = {0};

    EACH (state, report->states) {
        struct totals own = state_totals(*state);

        sum.remove += own.remove;
        sum.undecided += own.undecided;
        sum.unknown += own.unknown;
        sum.critical_unknown += own.critical_unknown;
        sum.unlinked += own.unlinked;
        sum.errors += own.errors;
    }
    return sum;
}

static const char *flag(struct arena *arena, const char *name, const char *value)
{
    return arena_printf(arena, "%s %s", name, quote_shell(arena, value));
}

static const char *remedy_flag(struct arena *arena, const struct decision *decision,
                               const struct node *node)
{
    const struct provider *provider = decision->record ? decision->record->provider : NULL;

    switch (decision->remedy) {
    case REMEDY_INCLUDE_PROBABLE:
        return "--include-probable";
    case REMEDY_INCLUDE_PROTECTED:
        return "--include-protected";
    case REMEDY_LINK:
        return flag(arena, "--link",
                    arena_printf(arena, "%s=%s", provider ? provider->brief : node->brief,
                                 decision->parent->selector));
    case REMEDY_ASSUME_PARENT:
        return flag(arena, "--assume-gone", decision->parent->selector);
    case REMEDY_ASSUME_ITSELF:
        return flag(arena, "--assume-gone", node->brief);
    default:
        return NULL;
    }
}

const char *advice_to_remove(struct arena *arena, const struct plan *plan, const struct node *node)
{
    const struct decision *decision = plan_decision(plan, node);
    const char *first = remedy_flag(arena, decision, node);

    if (first && node->protected && decision->remedy != REMEDY_INCLUDE_PROTECTED)
        return arena_printf(arena, "%s --include-protected", first);
    return first;
}

const char *advice_to_keep(struct arena *arena, const struct node *node)
{
    return flag(arena, "--exclude", node->brief);
}

const char *advice_for_unknown(struct arena *arena, const struct parent *parent)
{
    return parent->verdict == VERDICT_UNKNOWN ? flag(arena, "--assume-gone", parent->selector)
                                              : NULL;
}

const char *advice_to_link(struct arena *arena, const struct plan *plan, const struct node *node)
{
    const struct traits *traits = plan->evidence->ties[node->index].traits;
    bool own_host = traits->connection || traits->connects_like || !node->provider ||
                    !node_is_unlinked(plan, node);
    /* What one of a provider's resources depends on says nothing of where they all live. */
    const struct parent *parent = own_host ? plan_decision(plan, node)->parent : NULL;

    return flag(arena, "--link",
                arena_printf(arena, "%s=%s", own_host ? node->brief : node->provider->brief,
                             parent ? parent->selector : "PARENT"));
}

const char *advice_for_history(struct arena *arena, const struct plan *plan)
{
    const struct graph *graph = plan->evidence->graph;

    if (!graph->is_export || !graph->identity)
        return NULL;
    return arena_printf(arena, "--previous ~/.pulumi/history/%s",
                        quote_shell(arena, graph->identity));
}

const char *skipped_on_removal(const struct plan *plan, const struct node *node)
{
    const struct traits *traits = plan->evidence->ties[node->index].traits;

    /* A sealed script counts too, so this looks only at whether the member is there. */
    EACH (name, traits->delete_script) {
        struct span script = span_get(node->values, *name);

        if (span_is_nothing(script))
            script = span_get(node->inputs, *name);
        if (!span_is_nothing(script) && !span_equals(script, ""))
            return "its delete script will not run";
    }
    return node->delete_hooks ? "its delete hooks will not run" : traits->on_removal;
}

static void add_once(struct arena *arena, string_list *list, const char *text)
{
    if (!text_among(list, text))
        LIST_PUSH(arena, *list, text);
}

static void add_all(struct arena *arena, string_list *list, const string_list *more)
{
    EACH (text, *more)
        LIST_PUSH(arena, *list, *text);
}

static const char *may_come_back(struct arena *arena, const struct plan *plan,
                                 const struct node *node)
{
    const struct traits *traits = ties_of(plan->evidence, node)->traits;
    const struct decision *decision = plan_decision(plan, node);
    bool lost = decision->outcome >= OUTCOME_UNDECIDED ||
                (decision->parent && !decision->record &&
                 decision->parent == ties_of(plan->evidence, node)->self);

    if (!traits->comes_back || !lost ||
        (traits->comes_back_if.count &&
         !value_public(plan->evidence->graph, node, &traits->comes_back_if)))
        return NULL;
    return arena_printf(arena, "%s %s; what it held then comes back, and must be imported",
                        node->brief, traits->comes_back);
}

string_list state_warnings(struct arena *arena, const struct state_report *state)
{
    const struct evidence *evidence = state->plan ? state->plan->evidence : NULL;
    string_list warnings = {0};
    size_t obstructed = 0;

    if (evidence) {
        EACH (node, evidence->graph->nodes) {
            const struct decision *decision = plan_decision(state->plan, *node);
            const char *blocker = evidence->ties[(*node)->index].traits->blocks_plan;
            const struct parent *self = ties_of(evidence, *node)->self;
            const char *returning = may_come_back(arena, state->plan, *node);

            if (returning)
                LIST_PUSH(arena, warnings, returning);
            if (decision->outcome == OUTCOME_UNDECIDED && self && self->obstructed && !obstructed++)
                LIST_PUSH(arena, warnings,
                          arena_printf(arena, "%s could not be checked: %s", (*node)->brief,
                                       self->evidence));
            if (blocker && decision->outcome >= OUTCOME_UNDECIDED)
                add_once(arena, &warnings, blocker);
            if (((*node)->data || (*node)->external) && self && self->verdict == VERDICT_GONE &&
                decision->outcome == OUTCOME_SURVIVES)
                LIST_PUSH(
                    arena, warnings,
                    arena_printf(arena,
                                 "%s reads something that is gone, and will block a plan until "
                                 "that exists again or the configuration changes",
                                 (*node)->brief));
        }
        if (evidence->graph->sealed_because)
            LIST_PUSH(arena, warnings, evidence->graph->sealed_because);
        add_all(arena, &warnings, &evidence->graph->notices);
        add_all(arena, &warnings, &evidence->notices);
    }
    add_all(arena, &warnings, &state->notices);
    return warnings;
}
