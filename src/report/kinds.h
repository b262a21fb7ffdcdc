/* The catalog, for people and for programs. docs/kinds.md holds the table. */
#ifndef STATEFIX_REPORT_KINDS_H
#define STATEFIX_REPORT_KINDS_H

#include "model/catalog.h"
#include "report/outline.h"

json_t *kinds_json(const struct catalog *catalog);
void kinds_outline(const struct catalog *catalog, struct outline *outline);
void kinds_table(const struct catalog *catalog, struct buf *out);

#endif
