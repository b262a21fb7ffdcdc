/* Gathers the evidence about a state from every source. It does no I/O. */
#ifndef STATEFIX_EVIDENCE_GATHER_H
#define STATEFIX_EVIDENCE_GATHER_H

#include "model/evidence.h"

/* What the state itself shows. `assumed` (may be NULL) names resources to treat as parents. */
struct evidence *evidence_gather(struct graph *graph, struct catalog *catalog,
                                 const string_list *assumed);

#endif
