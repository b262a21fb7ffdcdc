/*
 * Memory. A refresh drops a vanished parent, and the next update may put another at its address.
 * Older states of the same stack still show what was made in the old one.
 *
 * Call recall_from() with each older state, newest first, for as long as recall_wanted().
 */
#ifndef STATEFIX_CORE_RECALL_H
#define STATEFIX_CORE_RECALL_H

#include "core/link.h"

struct recall;

struct recall *recall_begin(struct linkage *linkage);

/* Whether any resource's host is still open to question. */
bool recall_wanted(const struct recall *recall);

/* Fails, saying why, if `older` is not an earlier state of the same stack or lineage. */
int recall_admissible(const struct graph *current, const struct graph *older, struct error *err);

/*
 * Copies what it needs, so the older state may be released afterwards. `removed` holds the labels
 * of what was pruned from that state, if it is a snapshot, and may be NULL.
 */
void recall_from(struct recall *recall, struct linkage *older, const char *name,
                 const struct map *removed);

#endif
