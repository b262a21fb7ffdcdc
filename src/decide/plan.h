/*
 * From evidence and verdicts to what becomes of each resource. Planning is pure: when it lacks a
 * verdict it adds a request to the queue. The caller has those answered and plans again, until
 * none is left open; only then is the plan final.
 */
#ifndef STATEFIX_DECIDE_PLAN_H
#define STATEFIX_DECIDE_PLAN_H

#include "decide/table.h"

struct plan {
    struct evidence *evidence;
    struct decision *decisions; /* by node index */
    bool *removed;              /* by node index */
    size_t to_remove, undecided, probable;
    size_t unknown, critical_unknown; /* parents that hold something and could not be checked */
};

struct plan *plan_begin(struct evidence *evidence);
int plan_decide(struct plan *plan, const struct plan_options *options, struct probe_queue *queue,
                struct error *err);

static inline const struct decision *plan_decision(const struct plan *plan, const struct node *node)
{
    return &plan->decisions[node->index];
}

#endif
