/* One piece of evidence about where a resource lives. Records never change once they are made. */
#ifndef STATEFIX_MODEL_RECORD_H
#define STATEFIX_MODEL_RECORD_H

#include "model/parent.h"

enum claim {
    CLAIM_LIVES_IN,
    CLAIM_LIVES_ELSEWHERE,
    CLAIM_OUTLIVES,
    CLAIM_UNREADABLE, /* a setting that could tell is sealed or broken */
};

enum grade {
    GRADE_POSSIBLE,
    GRADE_PROBABLE,
    GRADE_INFERRED,
    GRADE_PROVED,
};

/* How the resource is tied to the parent. The first two name a container, the others a host. */
enum rule {
    RULE_DECLARED,
    RULE_ATTRIBUTE,
    RULE_PROVIDER,
    RULE_CONNECTION,
    RULE_PROVISIONER,
};

/* Who says so. */
enum record_source {
    SOURCE_STATE,
    SOURCE_PROJECT,
    SOURCE_HISTORY,
    SOURCE_USER,
};

typedef LIST(const struct group *) group_list;

struct record {
    enum claim claim;
    enum grade grade; /* never above possible if there are several parents to live in */
    enum rule rule;
    enum record_source source;
    struct parent_set *parents; /* those that it is about; NULL for any host, except in lives_in */
    struct parent_set *instead; /* where it lives elsewhere, if that is known */
    const char *reason;         /* quotes no value from the state or the files */
    struct cohort *cohort;      /* the records that it stands or falls with, or NULL */
    group_list cites;           /* what it rests on, besides its parents' entries */
    const struct provider *provider; /* the one that it goes through, or NULL */
    const char *remembered_from;     /* the older state, for SOURCE_HISTORY */
    bool unscoped : 1;  /* a standing link that may have been meant for another stack */
    bool idle : 1;      /* only for an assumption or a check to act on: no reason to probe */
    bool optional : 1;  /* an unknown verdict does not fail the run */
    bool firsthand : 1; /* counts only if the parent itself was found gone, and the node too */
    bool spread : 1;    /* it may live elsewhere as well, so no link would be true */
    bool odd_port : 1;  /* only the absence of a second port shows that it is the host's own */
    bool by_files : 1;  /* remembered, with the project's files already weighed */
    bool copied : 1;    /* the node holds the parent's own id or address */
};

typedef LIST(const struct record *) record_list;

/* The one parent that a record is about, or NULL. */
static inline struct parent *record_parent(const struct record *record)
{
    return record->parents && record->parents->members.count == 1
               ? record->parents->members.items[0]
               : NULL;
}

/* A resource can be in a container on a host, so only claims about its host compete. */
static inline bool record_names_host(const struct record *record)
{
    return record->rule >= RULE_PROVIDER || record->source == SOURCE_USER;
}

/* It says only that there is an edge which nothing else accounts for. */
static inline bool record_is_hunch(const struct record *record)
{
    return record->grade == GRADE_POSSIBLE && record->optional;
}

static inline bool record_is_firm(const struct record *record)
{
    return record->claim == CLAIM_LIVES_IN && record->grade >= GRADE_INFERRED;
}

/* Whether the first, which says no place of its own, bears on the second. */
static inline bool record_bears_on(const struct record *other, const struct record *record)
{
    bool is_its_own_place = other->instead == record->parents && !other->spread;

    return record_names_host(record) && (!other->parents || other->parents == record->parents) &&
           !is_its_own_place && !(record->by_files && other->source == SOURCE_PROJECT);
}

static inline bool record_doubts(const struct record *doubt, const struct record *record)
{
    return (doubt->claim == CLAIM_LIVES_ELSEWHERE || doubt->claim == CLAIM_UNREADABLE) &&
           record_bears_on(doubt, record);
}

const char *claim_name(enum claim claim);
const char *grade_name(enum grade grade);
const char *rule_name(enum rule rule);
/* The rule, for what the state itself shows. */
const char *record_source_name(const struct record *record);

#endif
