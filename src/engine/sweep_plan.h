/* Plans that a sweep saves and a later one carries out: schemas/sweep-plan.schema.json. */
#ifndef STATEFIX_ENGINE_SWEEP_PLAN_H
#define STATEFIX_ENGINE_SWEEP_PLAN_H

#include "report/leftovers.h"

/* Its member "options" is empty, for the caller to fill. */
json_t *sweep_plan_make(const struct sweep_report *report, const string_list *arguments);
int sweep_plan_read(struct arena *arena, const char *path, const json_t **plan, struct error *err);

/* Records an objection to whatever the plan does not list. */
void sweep_plan_record(const json_t *plan, struct findings *findings);

#endif
