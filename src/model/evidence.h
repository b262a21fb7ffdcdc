/* All that is known of where a state's resources live. It needs no verdicts. */
#ifndef STATEFIX_MODEL_EVIDENCE_H
#define STATEFIX_MODEL_EVIDENCE_H

#include "model/record.h"

/* What is known of one node. */
struct ties {
    const struct traits *traits;
    record_list records; /* the first `weighty` are those that can outrank or doubt another */
    uint32_t weighty;
    bool excluded;
    struct parent *self;  /* the parent that the node is an entry of, or NULL */
    const char *unlinked; /* why a source found no host for it, or NULL */
};

struct evidence {
    struct arena *arena;
    struct graph *graph;
    struct catalog *catalog;
    struct ties *ties; /* by node index */
    LIST(struct parent *) parents;
    struct map parents_by_key;
    string_list notices;
    struct index *index; /* what the sources look things up in */
};

static inline struct ties *ties_of(const struct evidence *evidence, const struct node *node)
{
    return &evidence->ties[node->index];
}

/* When it was made, or 0. */
int64_t birth_of(const struct evidence *evidence, const struct node *node);

/* A lasting copy, which many nodes may share. */
const struct record *record_new(struct arena *arena, struct record record);

/* The one way in which a source says anything. `record` may be NULL. */
void evidence_add(struct evidence *evidence, const struct node *node, const struct record *record);

/* A record of the node that sets this one aside, or NULL. */
const struct record *ties_outranking(const struct ties *ties, const struct record *record);

/* The record that contradicts an unscoped standing link of the node, or NULL. */
const struct record *ties_conflict(const struct ties *ties);

/* Whether a lives_in or outlives record counts as holding the node in its parent. */
bool record_holds(const struct ties *ties, const struct record *record);

/* Why the node's host is not known; or NULL if it is, or if it has none. */
const char *ties_unlinked(const struct ties *ties);

#endif
