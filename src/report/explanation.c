#include "report/explanation.h"

#include "base/text.h"

/* Of a link that fits many parents, this many are shown, the vanished ones first. */
#define MAX_CANDIDATES 5
#define MAX_DEPTH 20

/* One step of the chain: a resource, a link of it, and a parent that the link may mean. */
struct step {
    const struct node *node;
    const struct link *link; /* NULL when the resource is the parent's own entry */
    const struct parent *parent;
};

typedef LIST(struct step) chain;

static const char *strength_name(enum strength strength)
{
    static const char *const names[] = {"outlives", "doubtful", "probable", "certain"};

    return names[strength];
}

static void follow(struct arena *arena, const struct plan *plan, const struct node *node, int depth,
                   struct map *seen, chain *steps)
{
    void **visited = map_place(arena, seen, node->label);

    if (*visited || depth == MAX_DEPTH)
        return;
    *visited = seen;
    EACH (link, plan->evidence->ties[node->index].links) {
        size_t shown = 0;

        for (int vanished = 1; vanished >= 0; vanished--)
            EACH (parent, link->parents->members) {
                if (parent_vanished(*parent) != vanished || (link->idle && !(*parent)->wanted) ||
                    shown++ >= MAX_CANDIDATES)
                    continue;
                LIST_PUSH(arena, *steps, (struct step){node, link, *parent});
                EACH (entry, (*parent)->entries)
                    follow(arena, plan, *entry, depth + 1, seen, steps);
            }
    }
}

static chain chain_of(struct arena *arena, const struct plan *plan, const struct node *node)
{
    const struct parent *self = plan->evidence->ties[node->index].self;
    struct map seen = {0};
    chain steps = {0};

    if (self && !self->inner && (self->wanted || parent_vanished(self)))
        LIST_PUSH(arena, steps, (struct step){node, NULL, self});
    follow(arena, plan, node, 0, &seen, &steps);
    return steps;
}

static const char *reason_for(const struct plan *plan, const struct node *node, const chain *steps)
{
    const struct ties *ties = &plan->evidence->ties[node->index];

    if (plan_decision(plan, node)->why)
        return plan_decision(plan, node)->why;
    if (ties->unlinked)
        return ties->unlinked;
    if (steps->count)
        return "nothing that it is, or lives in, is known to have vanished";
    if (ties->self)
        return "it is a parent that holds nothing, so it is not checked; a refresh would notice "
               "its loss";
    return "no rule links it to a parent";
}

/* The flags that would turn the outcome the other way. */
static string_list levers(struct arena *arena, const struct plan *plan, const struct node *node,
                          const chain *steps, string_list *effects)
{
    const struct decision *decision = plan_decision(plan, node);
    const char *to_remove = advice_to_remove(arena, plan, node);
    string_list flags = {0};

    EACH (step, *steps)
        if (!to_remove && decision->outcome < OUTCOME_UNDECIDED && step->parent->wanted &&
            !step->parent->inner && (!step->link || step->link->strength >= LINK_PROBABLE))
            to_remove = advice_for_unknown(arena, step->parent);
    if (!to_remove && decision->outcome < OUTCOME_UNDECIDED && !decision->excluded && !node->data &&
        !node->defines && !plan->evidence->ties[node->index].self)
        to_remove = advice_to_link(arena, plan, node);
    if (to_remove) {
        LIST_PUSH(arena, flags, to_remove);
        LIST_PUSH(arena, *effects,
                  decision->outcome == OUTCOME_UNDECIDED ? "To remove it:" : "If you know better:");
    }
    if (decision->outcome >= OUTCOME_UNDECIDED) {
        LIST_PUSH(arena, flags, advice_to_keep(arena, node));
        LIST_PUSH(arena, *effects, "To keep it:");
    }
    return flags;
}

static void say_step(const struct step *step, struct outline *outline)
{
    static const char *const verbs[] = {"is tied to, but outlives,", "may live in",
                                        "probably lives in", "lives in"};
    const struct parent *parent = step->parent;
    const struct link *link = step->link;
    struct arena *arena = outline->arena;

    outline_add(
        outline,
        (struct line){LINE_HEADING, TONE_PLAIN, NULL, step->node->brief,
                      link ? arena_printf(arena, "%s %s (%s)", verbs[link->strength], parent->label,
                                          parent_noun(parent))
                           : arena_printf(arena, "is itself a parent (%s)", parent_noun(parent))});
    if (link)
        outline_add(outline, (struct line){.kind = LINE_REASON,
                                           .tag = "rule:",
                                           .text = arena_printf(arena, "%s: %s",
                                                                rule_name(link->rule), link->why)});
    if (link && link->parents->members.count > 1)
        outline_add(outline, (struct line){.kind = LINE_REASON,
                                           .tag = "rivals:",
                                           .text = arena_printf(arena, "%zu parents fit",
                                                                link->parents->members.count)});
    if (link && link->remembered_from)
        outline_add(outline,
                    (struct line){
                        .kind = LINE_REASON, .tag = "known from:", .text = link->remembered_from});
    outline_add(
        outline,
        (struct line){.kind = LINE_REASON,
                      .tone = verdict_tone(parent->verdict),
                      .tag = arena_printf(arena, "%s:", verdict_name(parent->verdict)),
                      .text = text_or(parent->evidence, "not checked, since nothing hangs on it")});
}

void explanation_outline(const struct plan *plan, const struct node *node, struct outline *outline)
{
    static const struct line titles[] = {{LINE_TITLE, TONE_GOOD, "STAYS"},
                                         {LINE_TITLE, TONE_GOOD, "STAYS"},
                                         {LINE_TITLE, TONE_WARNING, "UNDECIDED"},
                                         {LINE_TITLE, TONE_BAD, "GOES"}};
    enum outcome outcome = plan_decision(plan, node)->outcome;
    struct arena *arena = outline->arena;
    chain steps = chain_of(arena, plan, node);
    string_list effects = {0}, flags = levers(arena, plan, node, &steps, &effects);
    struct line title = titles[outcome];

    title.code = node->label;
    outline_add(outline, title);
    outline_add(outline, (struct line){.kind = LINE_DETAIL,
                                       .text = arena_printf(arena, "Why: %s.",
                                                            reason_for(plan, node, &steps))});
    EACH (step, steps)
        say_step(step, outline);
    if (outcome >= OUTCOME_UNDECIDED && skipped_on_removal(plan, node))
        outline_add(outline, (struct line){.kind = LINE_DETAIL,
                                           .text = arena_printf(arena, "If it is removed, %s.",
                                                                skipped_on_removal(plan, node))});
    for (size_t i = 0; i < flags.count && i < effects.count; i++)
        outline_add(
            outline,
            (struct line){.kind = LINE_DETAIL, .text = effects.items[i], .code = flags.items[i]});
}

json_t *explanation_json(struct arena *arena, const struct plan *plan, const struct node *node)
{
    chain steps = chain_of(arena, plan, node);
    string_list effects = {0}, flags = levers(arena, plan, node, &steps, &effects);
    json_t *list = json_array();

    EACH (step, steps)
        json_array_append_new(
            list,
            json_pack("{so so so so so}", "resource", document_string(step->node->brief), "rule",
                      document_string(step->link ? rule_name(step->link->rule) : NULL), "strength",
                      document_string(step->link ? strength_name(step->link->strength) : NULL),
                      "reason", document_string(step->link ? step->link->why : NULL), "parent",
                      report_json_parent(arena, step->parent)));
    return json_pack("{so ss so so so}", "resource", report_json_node(arena, plan, node), "outcome",
                     outcome_name(plan_decision(plan, node)->outcome), "reason",
                     document_string(reason_for(plan, node, &steps)), "chain", list, "flags",
                     document_strings(&flags));
}
