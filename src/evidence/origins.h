/* Following an argument in the project's files to the parents that it comes from. */
#ifndef STATEFIX_EVIDENCE_ORIGINS_H
#define STATEFIX_EVIDENCE_ORIGINS_H

#include "evidence/index.h"

struct trace {
    const char *role; /* that the parents should have; the caller sets it */
    bool is_set;
    const char *where; /* "main.tf:12" */

    struct parent_set parents;   /* with the role */
    struct parent_set others;    /* with another role, such as the machine that a service is on */
    group_list groups;           /* to which the references would have left an edge */
    enum grade most;             /* what the way to the parents allows */
    const char *layer;           /* the other state that they are known from, or NULL */
    const char *server;          /* a literal or recorded value; may be a secret */
    node_list outputs;           /* the entries through which another state was read */
    const struct origin *stray;  /* a resource that is no parent and leads to none */
    const struct origin *broken; /* what could not be read */
    bool rivalled;               /* an alternative leads somewhere else */
    bool assumed;                /* a variable that -var could have changed chose the way */
    bool is_ambient;             /* it takes whatever the user's environment gives */
    bool is_lost;                /* it names a resource that the state does not have */
};

/* Adds what the answer leads to. */
void trace_follow(struct evidence *evidence, const struct answer *answer, struct trace *trace);

/* The grade of a lives_in record for the trace's parents, given the node's own edges. */
enum grade trace_grade(struct evidence *evidence, const struct trace *trace,
                       const struct node *node);

/* Why that grade is lower than the trace allows, as a clause. */
const char *trace_weakness(const struct trace *trace, enum grade grade);

/* A record that speaks against every host but those of `home`, as firmly as the files do. */
struct record placed_apart(struct evidence *evidence, const struct record *home,
                           const struct trace *trace);

/* A record's reason for an unreadable origin. The user hears of it once as a notice. */
const char *trace_report_broken(struct evidence *evidence, const struct origin *broken);

#endif
