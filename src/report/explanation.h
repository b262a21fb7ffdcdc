/* Why one resource stays or goes. */
#ifndef STATEFIX_REPORT_EXPLANATION_H
#define STATEFIX_REPORT_EXPLANATION_H

#include "report/report.h"

void explanation_outline(const struct plan *plan, const struct node *node, struct outline *outline);

/* A new reference: one item of schemas/explain.schema.json's "resources". */
json_t *explanation_json(struct arena *arena, const struct plan *plan, const struct node *node);

#endif
