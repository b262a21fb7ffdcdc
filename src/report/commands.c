/* The native commands that would make the same change as a prune. */
#include "report/report.h"

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "model/format.h"

#include <string.h>

static void comment(struct buf *out, const char *state, const char *remark)
{
    buf_puts(out, "# ");
    quote_printable(out, state);
    buf_puts(out, ": ");
    quote_printable(out, remark);
    buf_putc(out, '\n');
}

static bool has_twin(const struct node *node)
{
    const node_list *members = &node->group->members;

    /* Twins are next to each other in Terraform, and a Pulumi group is nothing but twins. */
    EACH (other, *members)
        if (*other != node && ((*other)->superseded || node->superseded) &&
            text_is((*other)->address, node->address))
            return true;
    return false;
}

static void terraform_commands(struct arena *arena, const struct state_report *state,
                               struct buf *out)
{
    const struct store *store = state->store;
    const struct graph *graph = state->plan->evidence->graph;
    bool any_superseded = false;

    EACH (node, graph->nodes)
        any_superseded |= (*node)->superseded;
    EACH (node, graph->nodes) {
        if (!state->plan->removed[(*node)->index])
            continue;
        if (any_superseded && has_twin(*node)) {
            comment(out, (*node)->label, "no equivalent: `state rm` would take its twin too");
            continue;
        }
        buf_printf(out, "%s state rm ", text_or(store->native_command, "terraform"));
        if (store->path)
            buf_printf(out, "%s ",
                       quote_shell(arena, arena_printf(arena, "-state=%s", store->path)));
        buf_printf(out, "%s\n", quote_shell(arena, (*node)->address));
    }
}

/* Backwards, since `state delete` refuses a resource while anything refers to it. */
static void pulumi_commands(struct arena *arena, const struct state_report *state, struct buf *out)
{
    const struct graph *graph = state->plan->evidence->graph;
    bool *referred_to = arena_array(arena, graph->groups.count, sizeof(bool));
    const char *stack = text_or(state->store->stack, path_name(text_or(graph->identity, "STACK")));

    for (size_t i = graph->nodes.count; i-- > 0;) {
        const struct node *node = graph->nodes.items[i];

        if (state->plan->removed[i] && has_twin(node)) {
            comment(out, node->label, "no equivalent: `state delete` cannot tell it from its twin");
        } else if (state->plan->removed[i] && referred_to[node->group->index]) {
            comment(out, node->label,
                    "no equivalent: --target-dependents would take resources that stay");
        } else if (state->plan->removed[i]) {
            buf_printf(out, "%s state delete --yes%s --stack %s %s\n",
                       text_or(state->store->native_command, "pulumi"),
                       node->protected ? " --force" : "", quote_shell(arena, stack),
                       quote_shell(arena, node->address));
            continue;
        }
        EACH (edge, node->edges)
            referred_to[edge->target->index] = true;
        if (node->provider)
            referred_to[node->provider->node->group->index] = true;
    }
}

void report_commands(const struct report *report, struct buf *out)
{
    EACH (each, report->states) {
        const struct state_report *state = *each;
        const struct plan *plan = state->plan;

        comment(out, state->name,
                plan ? arena_printf(report->arena,
                                    "%zu to remove, %zu undecided; these commands keep no snapshot",
                                    plan->to_remove, plan->undecided)
                     : state->error);
        if (plan)
            (text_is(plan->evidence->graph->format->name, "pulumi")
                 ? pulumi_commands
                 : terraform_commands)(report->arena, state, out);
    }
}
