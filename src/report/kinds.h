/* The catalog's kinds of parent, for `statefix kinds`. */
#ifndef STATEFIX_REPORT_KINDS_H
#define STATEFIX_REPORT_KINDS_H

#include "model/catalog.h"
#include "report/outline.h"

typedef LIST(const struct kind *) kind_list;

json_t *kinds_json(const struct catalog *catalog, const kind_list *chosen);
void kinds_in_brief(const kind_list *chosen, struct outline *outline);
void kinds_in_detail(const struct catalog *catalog, const kind_list *chosen,
                     struct outline *outline);

/* What checking them needs of AWS, and nothing else; NULL if that is nothing. */
json_t *kinds_iam_policy(struct arena *arena, const kind_list *chosen);

#endif
