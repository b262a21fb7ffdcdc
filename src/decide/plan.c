#include "decide/plan.h"

#include "base/instant.h"
#include "evidence/linker.h"
#include "model/value.h"

#include <string.h>

struct planner {
    struct plan *plan;
    struct evidence *evidence;
    const struct plan_options *options;
    struct arena *scratch;
    LIST(struct parent *) queue;
    bool again; /* something was learnt that changes earlier decisions */
};

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"unaffected", "survives", "undecided", "remove"};

    return names[outcome];
}

static struct decision *decision_of(const struct planner *planner, const struct node *node)
{
    return &planner->plan->decisions[node->index];
}

/* How many things a set holds, and whether not knowing about it matters. */
struct load {
    size_t holds;
    bool critical;
};

static void weigh(struct load *load, const struct node *node, bool excluded,
                  const struct link *link)
{
    const struct parent *parent = link_parent(link);

    if (link->strength == LINK_OUTLIVES || node->defines || node->component ||
        (link->idle && !(parent && (parent->assumed || parent->check))))
        return;
    load->holds++;
    load->critical |= !link->optional && !excluded;
}

struct plan *plan_begin(struct evidence *evidence)
{
    struct arena *arena = evidence->arena;
    struct plan *plan = ARENA_NEW(arena, struct plan);
    set_list sets = {0};

    plan->evidence = evidence;
    plan->decisions = arena_array(arena, evidence->graph->nodes.count, sizeof *plan->decisions);
    plan->removed = arena_array(arena, evidence->graph->nodes.count, sizeof *plan->removed);
    EACH (node, evidence->graph->nodes)
        EACH (link, ties_of(evidence, *node)->links) {
            if (!link->parents->holders.count)
                LIST_PUSH(arena, sets, link->parents);
            LIST_PUSH(arena, link->parents->holders, (struct holder){*node, link});
        }
    EACH (set, sets) {
        struct load load = {0};

        EACH (holder, (*set)->holders)
            weigh(&load, holder->node, ties_of(evidence, holder->node)->excluded, holder->link);
        EACH (parent, (*set)->members) {
            LIST_PUSH(arena, (*parent)->sets, *set);
            (*parent)->holds += load.holds;
            (*parent)->critical |= load.critical;
        }
    }
    EACH (parent, evidence->parents) {
        const struct node *entry = (*parent)->entries.count ? (*parent)->entries.items[0] : NULL;

        (*parent)->wanted |= (*parent)->holds || (*parent)->assumed;
        if ((*parent)->assumed && (*parent)->same_address_as)
            (*parent)->same_address_as->wanted = true;
        (*parent)->inner =
            entry && ties_of(evidence, entry)->links.count &&
            (!parent_checkable(*parent) || ((*parent)->holds && parent_only_vetoes(*parent)));
    }
    return plan;
}

/* Assumptions come last, since they may rest on another parent's verdict. */
static int judge_parents(struct planner *planner, struct probe_queue *queue, struct error *err)
{
    for (int assumed = 0; assumed <= 1; assumed++)
        EACH (parent, planner->evidence->parents) {
            if ((*parent)->assumed != assumed)
                continue;
            (*parent)->verdict = VERDICT_UNKNOWN;
            (*parent)->blocked = (*parent)->inherited = false;
            EACH (set, (*parent)->sets) {
                (*set)->vanished = NULL;
                (*set)->blocked = false;
            }
            if ((*parent)->wanted && parent_judge(planner->evidence->arena, *parent, queue,
                                                  &planner->options->verdicts, err) < 0)
                return -1;
            if (parent_vanished(*parent))
                LIST_PUSH(planner->scratch, planner->queue, *parent);
        }
    return 0;
}

static void hesitate(struct decision *decision, enum remedy remedy, const char *why)
{
    decision->outcome = OUTCOME_UNDECIDED;
    decision->remedy = remedy;
    decision->why = why ? why : decision->why;
}

static void spare(struct decision *decision, const char *why)
{
    decision->outcome = OUTCOME_SURVIVES;
    decision->remedy = REMEDY_NONE;
    decision->why = why;
}

/* A successor of the same name is alive, so only what was made in the old one can go. */
static void weigh_replacement(const struct planner *planner, const struct node *node,
                              struct decision *decision)
{
    const struct parent *parent = decision->parent;
    const struct traits *traits = ties_of(planner->evidence, node)->traits;
    struct graph *graph = planner->evidence->graph;
    int64_t born = instant_parse(value_public(graph, node, &traits->born));
    int64_t since = parent->replaced_at;

    born = born > node->created ? born : node->created;
    if (since && born >= since)
        spare(decision, "it was made after its parent was replaced");
    else if (parent->assumed)
        return;
    else if (!parent->kind->starts_empty)
        hesitate(decision, REMEDY_ASSUME_PARENT,
                 "its parent was replaced, and the new one may have been restored with it");
    else if (parent->presumed ||
             (!decision->link->remembered_from && graph->format->records_times &&
              (!since || !born || node->modified >= since)))
        hesitate(
            decision, REMEDY_ASSUME_PARENT,
            "its parent was replaced, and the state does not show that it predates the new one");
}

/* A resource that can itself be checked has the last word on whether it exists. */
static void weigh_own_verdict(struct planner *planner, const struct node *node,
                              struct decision *decision)
{
    struct parent *self = ties_of(planner->evidence, node)->self;
    struct basis *basis = decision->link->basis;

    if (!self || !parent_checkable(self) || self->verdict == VERDICT_GONE ||
        (self->kind && self->kind->own_check == OWN_CHECK_IF_HOLDING && !self->holds &&
         !self->check && !(decision->parent->kind && decision->parent->kind->lets_go)))
        return;
    planner->again |= !self->wanted;
    self->wanted = true;
    if (self->verdict == VERDICT_REPLACED && parent_only_vetoes(self)) {
        /* That is what a lost parent's contents look like once they are made again. */
        spare(decision, "it was checked itself, and a new one has its name");
    } else if (self->verdict != VERDICT_UNKNOWN) {
        spare(decision, "it was checked itself, and is alive");
        if (basis && !basis->refuted_by) {
            basis->refuted_by = node;
            planner->again = true;
        }
    } else if (!decision->parent->assumed && decision->outcome == OUTCOME_REMOVE &&
               (!parent_only_vetoes(self) || decision->link->firsthand)) {
        hesitate(decision, REMEDY_ASSUME_ITSELF,
                 "it could be checked itself, but that check failed");
    }
}

static struct decision follow_link(struct planner *planner, const struct node *node,
                                   const struct link *link)
{
    struct decision decision = {OUTCOME_REMOVE, REMEDY_NONE, link->parents->vanished,
                                link,           link->why,   false};
    bool can_link = !link->remembered_from && decision.parent->verdict == VERDICT_GONE;

    if (link->strength == LINK_OUTLIVES) {
        spare(&decision, link->why);
        return decision;
    }
    if (link->strength == LINK_DOUBTFUL)
        hesitate(&decision, can_link ? REMEDY_LINK : REMEDY_ASSUME_ITSELF, NULL);
    else if (decision.parent->verdict == VERDICT_REPLACED)
        weigh_replacement(planner, node, &decision);
    if (decision.outcome != OUTCOME_SURVIVES)
        weigh_own_verdict(planner, node, &decision);
    if (decision.outcome != OUTCOME_SURVIVES && link->basis && link->basis->refuted_by)
        hesitate(&decision, REMEDY_ASSUME_ITSELF,
                 arena_printf(planner->evidence->arena,
                              "%s is linked there on the same evidence, and is alive",
                              link->basis->refuted_by->brief));
    if (decision.outcome == OUTCOME_REMOVE && link->strength == LINK_PROBABLE &&
        !planner->options->include_probable)
        hesitate(&decision, REMEDY_INCLUDE_PROBABLE, NULL);
    return decision;
}

static void apply_guards(const struct planner *planner, const struct node *node,
                         struct decision *decision)
{
    if (decision->outcome < OUTCOME_UNDECIDED)
        return;
    if (ties_of(planner->evidence, node)->excluded) {
        spare(decision, "excluded");
        decision->excluded = true;
    } else if (decision->outcome == OUTCOME_REMOVE && node->protected &&
               !planner->options->include_protected) {
        hesitate(decision, REMEDY_INCLUDE_PROTECTED, "it is protected");
    }
}

/* The strongest outcome stands. What lived in a resource that goes has gone with it. */
static void offer(struct planner *planner, const struct node *node, struct decision decision)
{
    struct decision *current = decision_of(planner, node);
    struct parent *self = ties_of(planner->evidence, node)->self;

    apply_guards(planner, node, &decision);
    if (decision.outcome < current->outcome ||
        (decision.outcome == current->outcome &&
         (decision.remedy != REMEDY_INCLUDE_PROBABLE || current->remedy != REMEDY_LINK)))
        return;
    *current = decision;
    if (decision.outcome == OUTCOME_REMOVE && self && self->holds && !parent_vanished(self)) {
        self->verdict = VERDICT_GONE;
        self->inherited = !decision.link || !decision.link->by_user;
        self->evidence =
            arena_printf(planner->evidence->arena, "it lived in %s, which is %s",
                         decision.parent->label, verdict_name(decision.parent->verdict));
        LIST_PUSH(planner->scratch, planner->queue, self);
    }
}

static void decide_entries(struct planner *planner, struct parent *parent)
{
    EACH (entry, parent->entries) {
        struct decision decision = {
            .outcome = OUTCOME_REMOVE, .parent = parent, .why = "it is gone"};

        if (decision_of(planner, *entry)->outcome == OUTCOME_REMOVE)
            continue;
        if (parent->verdict == VERDICT_REPLACED)
            spare(&decision, "a new one has its name");
        else if ((*entry)->data || (*entry)->external)
            spare(&decision, "it is only read, not managed");
        else if (planner->options->keep_parents && parent->holds)
            spare(&decision, "kept by --keep-parents");
        offer(planner, *entry, decision);
    }
}

static void decide_contents(struct planner *planner)
{
    for (size_t next = 0; next < planner->queue.count; next++) {
        struct parent *parent = planner->queue.items[next];

        decide_entries(planner, parent);
        EACH (set, parent->sets) {
            if ((*set)->vanished)
                continue;
            (*set)->vanished = parent;
            EACH (holder, (*set)->holders)
                if (!holder->link->firsthand || !parent->inherited)
                    offer(planner, holder->node, follow_link(planner, holder->node, holder->link));
        }
    }
}

/* A gone parent's entry is the evidence for whatever in it is undecided, so it stays with them. */
static void keep_evidence(struct planner *planner)
{
    node_list waiting = {0};

    EACH (node, planner->evidence->graph->nodes)
        if (decision_of(planner, *node)->outcome == OUTCOME_UNDECIDED && !(*node)->defines &&
            !(*node)->component)
            LIST_PUSH(planner->scratch, waiting, *node);
    for (size_t next = 0; next < waiting.count; next++)
        EACH (link, ties_of(planner->evidence, waiting.items[next])->links) {
            if (link->strength == LINK_OUTLIVES || link->parents->blocked)
                continue;
            link->parents->blocked = true;
            EACH (parent, link->parents->members) {
                (*parent)->blocked = parent_vanished(*parent);
                EACH (entry, (*parent)->entries)
                    if (decision_of(planner, *entry)->outcome == OUTCOME_REMOVE) {
                        spare(decision_of(planner, *entry),
                              "it is the evidence for what is undecided, and goes once that is "
                              "settled");
                        LIST_PUSH(planner->scratch, waiting, *entry);
                    }
            }
        }
}

static bool any_stays(const struct planner *planner, const node_list *nodes)
{
    EACH (node, *nodes)
        if (decision_of(planner, *node)->outcome != OUTCOME_REMOVE)
            return true;
    return false;
}

/* Components and providers exist for others, and stay for as long as one of those does. */
static void keep_scaffolding(struct planner *planner)
{
    const struct graph *graph = planner->evidence->graph;
    bool *owns_a_survivor = arena_array(planner->scratch, graph->groups.count, sizeof(bool));

    /* Backwards, since an owner comes before what it owns. */
    for (size_t i = graph->nodes.count; i-- > 0;) {
        const struct node *node = graph->nodes.items[i];
        struct decision *decision = decision_of(planner, node);

        if (node->component && decision->link && !decision->link->by_user &&
            (owns_a_survivor[node->group->index] || decision->outcome == OUTCOME_UNDECIDED))
            spare(decision, "it groups resources that stay");
        if (decision->outcome != OUTCOME_REMOVE)
            EACH (edge, node->edges)
                owns_a_survivor[edge->target->index] |= edge->kind == EDGE_OWNER;
    }
    EACH (provider, graph->providers) {
        struct decision *decision =
            (*provider)->node ? decision_of(planner, (*provider)->node) : NULL;

        if (!decision || decision->outcome < OUTCOME_UNDECIDED)
            continue;
        if ((*provider)->pinned || any_stays(planner, &(*provider)->users))
            spare(decision, "it is a provider that is still in use");
        else if (decision->link && decision->link->strength == LINK_DOUBTFUL)
            spare(decision, "it is an unused provider, which the next update drops");
        else if (decision->outcome == OUTCOME_REMOVE)
            decision->why = "it is a provider that was configured from it, and nothing uses it now";
    }
}

/* Whether a link says that the node belongs with another member of the group. */
static bool belongs_to_sibling(const struct planner *planner, const struct node *node,
                               const struct group *group)
{
    EACH (link, ties_of(planner->evidence, node)->links) {
        const struct parent *parent = link_parent(link);

        if (link->strength >= LINK_PROBABLE && parent && !parent_vanished(parent))
            EACH (own, parent->groups)
                if (*own == group)
                    return true;
    }
    return group->members.count > 1 && ties_of(planner->evidence, node)->traits->provisioner &&
           ties_of(planner->evidence, node)->links.count;
}

static void list_survivors(struct planner *planner)
{
    const struct graph *graph = planner->evidence->graph;
    struct parent **lost = arena_array(planner->scratch, graph->groups.count, sizeof *lost);

    EACH (node, graph->nodes) {
        const struct decision *decision = decision_of(planner, *node);

        if (decision->outcome == OUTCOME_REMOVE || (decision->parent && !decision->link))
            lost[(*node)->group->index] = decision->parent;
    }
    EACH (node, graph->nodes)
        EACH (edge, (*node)->edges) {
            struct decision *decision = decision_of(planner, *node);

            if (decision->outcome == OUTCOME_UNAFFECTED && lost[edge->target->index] &&
                !belongs_to_sibling(planner, *node, edge->target)) {
                spare(decision, "it depends on it, but does not live in it");
                decision->parent = lost[edge->target->index];
            }
        }
}

static void tally(struct plan *plan)
{
    plan->to_remove = plan->undecided = plan->probable = 0;
    plan->unknown = plan->critical_unknown = 0;
    for (size_t i = 0; i < plan->evidence->graph->nodes.count; i++) {
        plan->removed[i] = plan->decisions[i].outcome == OUTCOME_REMOVE;
        plan->to_remove += plan->removed[i];
        plan->undecided += plan->decisions[i].outcome == OUTCOME_UNDECIDED;
        plan->probable += plan->decisions[i].remedy == REMEDY_INCLUDE_PROBABLE;
    }
    EACH (parent, plan->evidence->parents)
        if ((*parent)->holds && !(*parent)->inner && (*parent)->verdict == VERDICT_UNKNOWN) {
            plan->unknown++;
            plan->critical_unknown += (*parent)->critical;
        }
}

int plan_decide(struct plan *plan, const struct plan_options *options, struct probe_queue *queue,
                struct error *err)
{
    struct arena scratch = {0};
    struct planner planner;
    int result;

    do {
        planner = (struct planner){
            .plan = plan, .evidence = plan->evidence, .options = options, .scratch = &scratch};
        memset(plan->decisions, 0, plan->evidence->graph->nodes.count * sizeof *plan->decisions);
        result = judge_parents(&planner, queue, err);
        if (result == 0)
            decide_contents(&planner);
    } while (result == 0 && planner.again);
    if (result == 0 && planner.queue.count) {
        keep_evidence(&planner);
        keep_scaffolding(&planner);
        list_survivors(&planner);
    }
    tally(plan);
    arena_release(&scratch);
    return result;
}
