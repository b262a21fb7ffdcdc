/* From the records on each leftover to its outcome. docs/sweep.md lists the table row for row. */
#ifndef STATEFIX_DECIDE_SWEEP_H
#define STATEFIX_DECIDE_SWEEP_H

#include "model/leftover.h"

/*
 * Sorts the leftovers into the order of deletion, and sets each one's decision from its records
 * alone, whatever their order. It may be called again after more records have been added.
 */
void sweep_decide(struct findings *findings);

#endif
