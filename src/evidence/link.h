/* What lives in what, as far as the state shows. Linking needs no verdicts, and does no I/O. */
#ifndef STATEFIX_EVIDENCE_LINK_H
#define STATEFIX_EVIDENCE_LINK_H

#include "model/parent.h"

enum rule {
    RULE_NONE,
    RULE_DECLARED,
    RULE_ATTRIBUTE,
    RULE_PROVIDER,
    RULE_CONNECTION,
    RULE_PROVISIONER,
};

enum strength {
    LINK_OUTLIVES, /* is tied to the parent, and known not to live in it */
    LINK_DOUBTFUL,
    LINK_PROBABLE,
    LINK_CERTAIN,
};

/* Shared by links that rest on the same evidence: one live resource refutes them all. */
struct basis {
    const struct node *refuted_by;
};

struct link {
    enum rule rule;
    enum strength strength;
    struct parent_set *parents;      /* more than one only in a doubtful link */
    const char *why;                 /* quotes no value from the state */
    struct basis *basis;             /* or NULL */
    const struct provider *provider; /* the one it goes through, or NULL */
    const char *remembered_from;
    bool by_user;   /* from --link, --assume-gone or the configuration */
    bool idle;      /* only for an assumption or a check to act on: no reason to probe */
    bool optional;  /* an unknown verdict does not fail the run */
    bool firsthand; /* counts only if the parent itself was found gone, and the node too */
    bool copied;    /* the node holds the parent's own id or address */
};

typedef LIST(struct link) link_list;

struct ties {
    const struct traits *traits;
    link_list links;
    struct parent *self;  /* the parent that the node is an entry of, or NULL */
    const char *unlinked; /* why its host is not known, or NULL */
    bool excluded;
};

struct evidence {
    struct arena *arena;
    struct graph *graph;
    struct catalog *catalog;
    struct ties *ties; /* by node index */
    LIST(struct parent *) parents;
    struct map parents_by_key;
    string_list notices;
    struct linker *linker; /* indexes that the rules share */
};

struct declaration {
    const char *child, *parent;
    const char *text; /* "CHILD=PARENT" when they are not split yet */
    bool standing;    /* from the configuration, which may serve other states too */
};

struct choices {
    LIST(struct declaration) links;
    string_list assume_gone, excludes;
    string_list standing_excludes;
    const json_t *checks; /* the configuration's, or NULL */
    /* Other states of this run, which may know a parent that this one only names. */
    LIST(struct evidence *) neighbours;
};

/* Applies the catalog's rules. `assumed` (may be NULL) names resources to treat as parents. */
struct evidence *link_graph(struct graph *graph, struct catalog *catalog,
                            const string_list *assumed);

/*
 * Applies the user's choices, after any older states have been recalled. What they say outranks
 * what was inferred. Each --link and --assume-gone that finds something is marked in `used` (first
 * the links that are not standing, then the assumptions); with `used` NULL, one that finds nothing
 * is an error.
 */
int link_choices(struct evidence *evidence, const struct choices *choices, bool *used,
                 struct error *err);

/* The one parent that a link means, or NULL if it could be several. */
static inline struct parent *link_parent(const struct link *link)
{
    return link->parents->members.count == 1 ? link->parents->members.items[0] : NULL;
}

const char *rule_name(enum rule rule);

#endif
