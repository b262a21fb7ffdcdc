/* Gathers the evidence about a state from every source. It does no I/O of its own. */
#ifndef STATEFIX_EVIDENCE_GATHER_H
#define STATEFIX_EVIDENCE_GATHER_H

#include "model/surroundings.h"

/* `assumed` names resources to treat as parents. It and `around` may be NULL. */
struct evidence *evidence_gather(struct graph *graph, struct catalog *catalog,
                                 const string_list *assumed, const struct surroundings *around);

#endif
