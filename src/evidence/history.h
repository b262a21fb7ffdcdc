/*
 * Memory. A refresh drops a vanished parent, and the next update may put another at its address.
 * Older states of the same stack still show what was made in the old one.
 *
 * Call history_add() with each older state, newest first, for as long as history_wanted().
 */
#ifndef STATEFIX_EVIDENCE_HISTORY_H
#define STATEFIX_EVIDENCE_HISTORY_H

#include "evidence/link.h"

struct history;

struct history *history_begin(struct evidence *evidence);

/* Whether any resource's host is still open to question. */
bool history_wanted(const struct history *history);

/* Fails, saying why, if `older` is not an earlier state of the same stack or lineage. */
int history_admissible(const struct graph *current, const struct graph *older, struct error *err);

/*
 * Copies what it needs, so the older state may be released afterwards. `removed` holds the labels
 * of what was pruned from that state, if it is a snapshot, and may be NULL.
 */
void history_add(struct history *history, struct evidence *older, const char *name,
                 const struct map *removed);

#endif
