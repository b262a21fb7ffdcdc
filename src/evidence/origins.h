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
    const char *caveat;          /* why the way allows no more than "probable", as a clause */
    bool is_ambient;             /* it takes whatever the user's environment gives */
    bool is_lost;                /* it names a resource that the state does not have */
};

/* Adds what the answer leads to. */
void trace_follow(struct evidence *evidence, const struct answer *answer, struct trace *trace);

/* For the sources below. Returns whether it is a parent that anything could live in. */
bool trace_add_parent(struct evidence *evidence, struct trace *trace, struct parent *parent);
void trace_limit(struct trace *trace, enum grade most);
/* `value` is what the origin gives, or NULL. A name or a kubeconfig may be altered freely. */
void trace_note_alteration(struct trace *trace, const struct origin *origin, const char *value);
/* The one parent with the role that has this address, which may be NULL; or NULL. */
struct parent *address_owner(struct evidence *evidence, const char *address, const char *role);
/* The one text at the path in the node's values, or NULL. */
const char *node_text_at(struct evidence *evidence, const struct node *node, const char *path);

/* outputs.c: adds what another state's output leads to. */
void trace_follow_output(struct evidence *evidence, const struct answer *answer,
                         const struct origin *origin, struct trace *trace);

/* Whether the node has an edge that the references would have left. */
bool trace_is_borne_out(struct evidence *evidence, const struct trace *trace,
                        const struct node *node);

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
