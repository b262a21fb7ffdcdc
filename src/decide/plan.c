#include "decide/plan.h"

#include <string.h>

struct planner {
    struct plan *plan;
    struct evidence *evidence;
    const struct plan_options *options;
    struct arena *scratch;
    LIST(struct parent *) vanished; /* in the order in which they were found so */
    bool again;                     /* something was learnt that changes earlier decisions */
};

static struct decision *decision_of(const struct planner *planner, const struct node *node)
{
    return &planner->plan->decisions[node->index];
}

/* Adds what the set holds to each of its parents, and whether not knowing about that matters. */
static void weigh(const struct evidence *evidence, struct parent_set *set)
{
    const struct node *last = NULL;
    size_t holds = 0, at_stake = 0, provisioned = 0;
    bool linked = false, hosting = false;

    EACH (holder, set->holders) {
        const struct ties *ties = ties_of(evidence, holder->node);

        if (holder->node->defines || holder->node->component || !record_holds(ties, holder->record))
            continue;
        holds += holder->node != last;
        last = holder->node;
        linked |= holder->record->source == SOURCE_USER;
        hosting |= holder->record->rule == RULE_PROVIDER &&
                   holder->record->grade >= GRADE_PROBABLE && !ties->excluded;
        if (holder->record->optional || ties->excluded)
            continue;
        at_stake++;
        provisioned +=
            holder->record->source == SOURCE_PROJECT && holder->record->rule == RULE_PROVISIONER;
    }
    EACH (parent, set->members) {
        LIST_PUSH(evidence->arena, (*parent)->sets, set);
        (*parent)->holds += holds;
        (*parent)->hosting |= hosting || at_stake > 0;
        /* A parent that nothing can check would fail every run, unless the user asked for that. */
        if (!parent_checkable(*parent) && !linked)
            continue;
        (*parent)->at_stake += at_stake;
        (*parent)->provisioned += provisioned;
    }
}

static bool is_contained(const struct evidence *evidence, const struct parent *parent)
{
    EACH (entry, parent->entries)
        EACH (record, ties_of(evidence, *entry)->records)
            if ((*record)->parents)
                return true;
    return false;
}

struct plan *plan_begin(struct evidence *evidence)
{
    struct arena *arena = evidence->arena;
    struct plan *plan = ARENA_NEW(arena, struct plan);
    LIST(struct parent_set *) sets = {0};

    plan->evidence = evidence;
    plan->decisions = arena_array(arena, evidence->graph->nodes.count, sizeof *plan->decisions);
    plan->removed = arena_array(arena, evidence->graph->nodes.count, sizeof *plan->removed);
    EACH (node, evidence->graph->nodes)
        EACH (record, ties_of(evidence, *node)->records) {
            struct parent_set *set = (*record)->parents;

            if (!set || (*record)->claim == CLAIM_LIVES_ELSEWHERE ||
                (*record)->claim == CLAIM_UNREADABLE)
                continue;
            if (!set->holders.count)
                LIST_PUSH(arena, sets, set);
            LIST_PUSH(arena, set->holders, (struct holder){*node, *record});
        }
    EACH (set, sets)
        weigh(evidence, *set);
    EACH (parent, evidence->parents) {
        (*parent)->wanted |= (*parent)->holds || (*parent)->assumed;
        if ((*parent)->assumed && (*parent)->same_address_as)
            (*parent)->same_address_as->wanted = true;
        (*parent)->inner =
            is_contained(evidence, *parent) &&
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
            (*parent)->supposed = assumed;
            EACH (set, (*parent)->sets) {
                (*set)->vanished = NULL;
                (*set)->cited = false;
            }
            if ((*parent)->wanted && parent_judge(planner->evidence->arena, *parent, queue,
                                                  &planner->options->verdicts, err) < 0)
                return -1;
            if (parent_vanished(*parent))
                LIST_PUSH(planner->scratch, planner->vanished, *parent);
        }
    return 0;
}

static void keep(struct decision *decision, const char *reason)
{
    *decision = (struct decision){.outcome = OUTCOME_SURVIVES,
                                  .parent = decision->parent,
                                  .record = decision->record,
                                  .reason = reason,
                                  .probable = decision->probable};
}

static void want(struct planner *planner, struct parent *parent)
{
    planner->again |= !parent->wanted;
    parent->wanted = true;
}

static bool check_is_due(const struct situation *at, const struct parent *self)
{
    bool may_be_outside =
        at->parent->verdict == VERDICT_REPLACED || (at->parent->kind && at->parent->kind->lets_go);

    if (!self || !(parent_checkable(self) || parent_found_by_provider(self)) ||
        at->options->verdicts.offline || made_after_replacement(at))
        return false;
    return !self->kind || self->kind->own_check != OWN_CHECK_IF_HOLDING || self->holds ||
           self->check || may_be_outside;
}

/* Asks what the table will want to know: whether the resource is alive, and its other homes. */
static void check_directly(struct planner *planner, struct situation *at)
{
    const struct ties *ties = ties_of(planner->evidence, at->node);
    struct cohort *cohort = at->record->cohort;
    struct parent *self = ties->self;

    for (size_t i = 0; i < ties->weighty; i++) {
        const struct record *doubt = ties->records.items[i];

        if (doubt->instead && !doubt->idle && record_doubts(doubt, at->record))
            EACH (parent, doubt->instead->members)
                want(planner, *parent);
    }
    if (!check_is_due(at, self))
        return;
    at->checked = self;
    want(planner, self);

    /* A namesake is what a lost parent's contents look like once they are made again. */
    bool alive = self->verdict == VERDICT_PRESENT ||
                 (self->verdict == VERDICT_REPLACED && !parent_only_vetoes(self));
    bool in_successor =
        at->record->rule == RULE_ATTRIBUTE && at->parent->verdict == VERDICT_REPLACED;
    if (alive && !in_successor && cohort && !cohort->refutation) {
        cohort->refutation =
            arena_printf(planner->evidence->arena,
                         "%s is linked there on the same evidence, and is alive", at->node->brief);
        planner->again = true;
    }
}

/* Of two decisions, the stronger outcome stands, and then the one on the better evidence. */
static bool is_stronger(const struct decision *new, const struct decision *old)
{
    if (new->outcome != old->outcome || !new->record || !old->record)
        return new->outcome > old->outcome;
    return new->record->grade > old->record->grade;
}

static void settle(struct planner *planner, const struct node *node, struct decision decision)
{
    struct parent *self = ties_of(planner->evidence, node)->self;

    if (decision.outcome == OUTCOME_REMOVE && node->protected &&
        !planner->options->include_protected) {
        decision.outcome = OUTCOME_UNDECIDED;
        decision.remedy = REMEDY_INCLUDE_PROTECTED;
        decision.reason = "it is protected";
    }
    if (!is_stronger(&decision, decision_of(planner, node)))
        return;
    *decision_of(planner, node) = decision;
    /* What lived in a resource that goes has gone with it. */
    if (decision.outcome == OUTCOME_REMOVE && self && self->holds && !parent_vanished(self)) {
        self->verdict = VERDICT_GONE;
        self->inherited = !decision.record || decision.record->source != SOURCE_USER;
        self->supposed = decision.parent->supposed;
        self->evidence =
            arena_printf(planner->evidence->arena, "it lived in %s, which is %s",
                         decision.parent->label, verdict_name(decision.parent->verdict));
        LIST_PUSH(planner->scratch, planner->vanished, self);
    }
}

static struct decision decide_entry(const struct planner *planner, struct parent *parent,
                                    const struct node *entry)
{
    struct decision decision = {
        .outcome = OUTCOME_REMOVE, .parent = parent, .reason = "it is gone"};

    if (parent->verdict == VERDICT_REPLACED) {
        keep(&decision, "a new one has its name");
    } else if (entry->data || entry->external) {
        keep(&decision, "it is only read, not managed");
    } else if (planner->options->keep_parents && parent->holds) {
        keep(&decision, "kept by --keep-parents");
    } else if (ties_of(planner->evidence, entry)->excluded) {
        keep(&decision, "excluded");
        decision.excluded = true;
    } else if (parent->contents.refutation &&
               !(parent->assumed && planner->options->verdicts.force)) {
        decision.outcome = OUTCOME_UNDECIDED;
        decision.reason = "something in it was found alive, so it can hardly be gone";
    }
    return decision;
}

static void decide_contents(struct planner *planner)
{
    for (size_t next = 0; next < planner->vanished.count; next++) {
        struct parent *parent = planner->vanished.items[next];

        EACH (entry, parent->entries)
            settle(planner, *entry, decide_entry(planner, parent, *entry));
        EACH (set, parent->sets) {
            if ((*set)->vanished)
                continue;
            (*set)->vanished = parent;
            EACH (holder, (*set)->holders) {
                struct situation at = {planner->evidence, planner->options, holder->node,
                                       holder->record, parent};
                const struct ties *ties = ties_of(planner->evidence, at.node);

                if (at.record->firsthand && parent->inherited)
                    continue;
                if (at.record->idle && !record_holds(ties, at.record))
                    continue;
                if (record_holds(ties, at.record))
                    check_directly(planner, &at);
                settle(planner, at.node, table_decide(&at));
            }
        }
    }
}

static void keep_cited(struct planner *planner, const node_list *nodes, node_list *waiting)
{
    EACH (node, *nodes)
        if (decision_of(planner, *node)->outcome == OUTCOME_REMOVE) {
            keep(decision_of(planner, *node),
                 "it is the evidence for what is undecided, and goes once that is settled");
            LIST_PUSH(planner->scratch, *waiting, *node);
        }
}

/* Without what an undecided resource's records rest on, the next run would decide otherwise. */
static void keep_evidence(struct planner *planner)
{
    const struct graph *graph = planner->evidence->graph;
    bool *cited = arena_array(planner->scratch, graph->groups.count, sizeof *cited);
    const struct record *last = NULL;
    node_list waiting = {0};

    EACH (node, graph->nodes)
        if (decision_of(planner, *node)->outcome == OUTCOME_UNDECIDED && !(*node)->defines &&
            !(*node)->component)
            LIST_PUSH(planner->scratch, waiting, *node);
    for (size_t next = 0; next < waiting.count; next++)
        EACH (each, ties_of(planner->evidence, waiting.items[next])->records) {
            const struct record *record = *each;

            if (record->cites.count && record != last) {
                last = record;
                EACH (group, record->cites) {
                    if (!cited[(*group)->index])
                        keep_cited(planner, &(*group)->members, &waiting);
                    cited[(*group)->index] = true;
                }
            }
            if (record->claim != CLAIM_LIVES_IN || record->parents->cited)
                continue;
            record->parents->cited = true;
            EACH (parent, record->parents->members) {
                (*parent)->blocked = parent_vanished(*parent);
                keep_cited(planner, &(*parent)->entries, &waiting);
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

        if (node->component && decision->record && decision->record->source != SOURCE_USER &&
            (owns_a_survivor[node->group->index] || decision->outcome == OUTCOME_UNDECIDED))
            keep(decision, "it groups resources that stay");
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
            keep(decision, "it is a provider that is still in use");
        else if (decision->record && decision->outcome == OUTCOME_UNDECIDED &&
                 decision->remedy != REMEDY_INCLUDE_PROTECTED)
            keep(decision, "it is an unused provider, which the next update drops");
        else if (decision->outcome == OUTCOME_REMOVE)
            decision->reason =
                "it is a provider that was configured from it, and nothing uses it now";
    }
}

/* Whether a record says that the node belongs with another member of the group. */
static bool belongs_to_sibling(const struct ties *ties, const struct group *group)
{
    EACH (record, ties->records) {
        const struct parent *parent = record_parent(*record);

        if ((*record)->claim == CLAIM_LIVES_IN && (*record)->grade >= GRADE_PROBABLE &&
            !parent_vanished(parent) && group_leads_to(parent, group))
            return true;
    }
    return group->members.count > 1 && ties->traits->provisioner && ties->records.count;
}

static void list_survivors(struct planner *planner)
{
    const struct graph *graph = planner->evidence->graph;
    struct parent **lost = arena_array(planner->scratch, graph->groups.count, sizeof *lost);

    EACH (node, graph->nodes) {
        const struct decision *decision = decision_of(planner, *node);

        if (decision->outcome == OUTCOME_REMOVE || (decision->parent && !decision->record))
            lost[(*node)->group->index] = decision->parent;
    }
    EACH (node, graph->nodes)
        EACH (edge, (*node)->edges) {
            struct decision *decision = decision_of(planner, *node);

            if (decision->outcome == OUTCOME_UNAFFECTED && lost[edge->target->index] &&
                !belongs_to_sibling(ties_of(planner->evidence, *node), edge->target)) {
                decision->parent = lost[edge->target->index];
                keep(decision, decision->parent->kind || decision->parent->route
                                   ? "it depends on it, but does not live in it"
                                   : "it depends on it, and nothing shows that it lives in it");
            }
        }
}

/* The user asked for its provider's word, and there is reason not to let the run pass without. */
static bool provider_left_open(const struct parent *parent)
{
    return parent->provider_request && (parent->hosting || parent->provider_request->missed);
}

static void tally(struct plan *plan, const struct plan_options *options)
{
    bool by_hand = false;

    plan->to_remove = plan->undecided = plan->probable = 0;
    plan->unknown = plan->critical_unknown = 0;
    for (size_t i = 0; i < plan->evidence->graph->nodes.count; i++) {
        plan->removed[i] = plan->decisions[i].outcome == OUTCOME_REMOVE;
        plan->to_remove += plan->removed[i];
        plan->undecided += plan->decisions[i].outcome == OUTCOME_UNDECIDED;
        plan->probable += plan->decisions[i].remedy == REMEDY_INCLUDE_PROBABLE;
    }
    EACH (parent, plan->evidence->parents)
        by_hand |= options->verdicts.offline && (*parent)->assumed;
    EACH (parent, plan->evidence->parents) {
        /* Whoever names the gone hosts offline knows of the others, and they block no plan. */
        (*parent)->critical = (*parent)->at_stake > (by_hand ? (*parent)->provisioned : 0) ||
                              provider_left_open(*parent);
        if ((*parent)->holds && !(*parent)->inner && (*parent)->verdict == VERDICT_UNKNOWN) {
            plan->unknown += (*parent)->hosting || !parent_lacks_probe(*parent);
            plan->critical_unknown += (*parent)->critical;
        }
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
    if (result == 0 && planner.vanished.count) {
        keep_evidence(&planner);
        keep_scaffolding(&planner);
        list_survivors(&planner);
    }
    tally(plan, options);
    arena_release(&scratch);
    return result;
}
