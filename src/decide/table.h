/* The decision table of docs/rules.md. It changes nothing. */
#ifndef STATEFIX_DECIDE_TABLE_H
#define STATEFIX_DECIDE_TABLE_H

#include "model/evidence.h"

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
    struct parent *parent;       /* the vanished one that it is listed under */
    const struct record *record; /* NULL for a parent's own entry, or a mere dependent */
    const char *reason;
    enum outcome outcome : 8;
    enum remedy remedy : 8;
    uint8_t row; /* of the table, or 0 if none decided */
    bool excluded, probable;
};

struct plan_options {
    struct verdict_rules verdicts;
    bool include_probable, include_protected, keep_parents;
};

/* One record of one resource, and a parent in it that is gone or replaced. */
struct situation {
    const struct evidence *evidence;
    const struct plan_options *options;
    const struct node *node;
    const struct record *record;
    struct parent *parent;
    const struct parent *checked; /* the resource as a parent, if a direct check of it was due */
};

struct decision table_decide(const struct situation *situation);

bool made_after_replacement(const struct situation *situation);

/* When a row fits, in the words of docs/rules.md. */
const char *table_row_text(int row);
const char *outcome_name(enum outcome outcome);

#endif
