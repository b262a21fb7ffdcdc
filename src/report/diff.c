/* What a prune changes, read back from its result. Values may be secrets, so none is shown. */
#include "report/report.h"

#include "base/text.h"

static void say_removed(struct outline *outline, const struct node *node)
{
    string_list names = {0};

    SPAN_EACH (member, node->values)
        if (!span_is_nothing(member.value))
            LIST_PUSH(outline->arena, names, span_text(outline->arena, member.key));
    outline_add(outline, (struct line){LINE_HEADING, TONE_BAD, "-", node->label, NULL});
    if (names.count)
        outline_add(outline,
                    (struct line){.kind = LINE_REASON,
                                  .text = arena_printf(outline->arena, "values hidden: %s",
                                                       text_join(outline->arena, &names, ", "))});
}

static const char *edge_name(struct arena *arena, const struct edge *edge)
{
    static const char *const names[] = {[EDGE_ORDER] = "a dependency",
                                        [EDGE_OWNER] = "its parent",
                                        [EDGE_INSIDE] = "what it is deleted with"};

    if (edge->kind == EDGE_INPUT)
        return arena_printf(arena, "(a source of its input %s)", edge->input);
    return arena_printf(arena, "(%s)", names[edge->kind]);
}

static void say_changed(struct outline *outline, const struct node *old, const struct node *new)
{
    size_t next = 0;

    if (old->edges.count == new->edges.count)
        return;
    outline_add(outline, (struct line){LINE_HEADING, TONE_WARNING, "~", old->label,
                                       "loses its references to:"});
    EACH (edge, old->edges) {
        const struct edge *kept = next < new->edges.count ? &new->edges.items[next] : NULL;

        if (kept && kept->kind == edge->kind && text_is(kept->target->name, edge->target->name))
            next++;
        else
            outline_add(outline, (struct line){LINE_ITEM, TONE_BAD, "-", edge->target->name,
                                               edge_name(outline->arena, edge)});
    }
}

void report_diff(const struct plan *plan, const struct graph *after, struct outline *outline)
{
    const struct graph *before = plan->evidence->graph;
    struct arena *arena = outline->arena;
    size_t next = 0;

    outline_add(outline, (struct line){LINE_SECTION, TONE_PLAIN, "DIFF", NULL,
                                       "(every other byte stays as it is)"});
    if (before->serial.start)
        outline_add(outline,
                    (struct line){LINE_HEADING, TONE_WARNING, "~", "serial",
                                  arena_printf(arena, "%s -> %s", span_text(arena, before->serial),
                                               span_text(arena, after->serial))});
    EACH (node, before->nodes) {
        if (plan->removed[(*node)->index])
            say_removed(outline, *node);
        else
            say_changed(outline, *node, after->nodes.items[next++]);
    }
}
