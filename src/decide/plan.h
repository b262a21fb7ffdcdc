/*
 * From links and verdicts to what becomes of each resource. Planning is pure: when it lacks a
 * verdict it adds a question to the queue. The caller has those answered and plans again, until
 * none is left open; only then is the plan final.
 */
#ifndef STATEFIX_DECIDE_PLAN_H
#define STATEFIX_DECIDE_PLAN_H

#include "evidence/link.h"

enum outcome {
    OUTCOME_UNAFFECTED,
    OUTCOME_SURVIVES,  /* is tied to something that vanished, and stays */
    OUTCOME_UNDECIDED, /* stays until the user says otherwise */
    OUTCOME_REMOVE,
};

/* What would make an undecided resource go. --exclude always makes it stay. */
enum remedy {
    REMEDY_NONE,
    REMEDY_INCLUDE_PROBABLE,
    REMEDY_INCLUDE_PROTECTED,
    REMEDY_LINK,
    REMEDY_ASSUME_PARENT,
    REMEDY_ASSUME_ITSELF,
};

struct decision {
    enum outcome outcome;
    enum remedy remedy;
    struct parent *parent;   /* the vanished one that it is listed under */
    const struct link *link; /* NULL for a parent's own entry, or a mere dependent */
    const char *why;
    bool excluded;
};

struct plan_options {
    struct verdict_rules verdicts;
    bool include_probable, include_protected, keep_parents;
};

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

const char *outcome_name(enum outcome outcome);

#endif
