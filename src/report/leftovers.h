/* What a sweep found and did, and its renderings. */
#ifndef STATEFIX_REPORT_LEFTOVERS_H
#define STATEFIX_REPORT_LEFTOVERS_H

#include "model/leftover.h"
#include "report/outline.h"

#define SWEEP_REPORT_VERSION 1

struct sweep_report {
    const struct findings *findings;
    string_list states;
    string_list protectors; /* states that were read only for what they manage */
    const char *command;    /* the one that finds the same, ready for more flags */
    const char *saved_plan; /* or NULL */
    const char *error;
    const char *snapshot, *snapshot_directory; /* set once deletion has begun */
    const char *show_command;                  /* what prints that snapshot */
    bool unfolded, deleting;
    int exit_code;
};

/* For people: up to the point where a sweep asks, and what follows it. */
void sweep_findings(const struct sweep_report *report, struct outline *outline);
void sweep_result(const struct sweep_report *report, struct outline *outline);

/* leftovers_owners.c */

/* The leftovers under one heading. */
struct owner_summary {
    const char *name;
    leftover_list leftovers;
    size_t to_delete, suggested;
    const char *command; /* deletes those that may be suggested, and no other owner's; or NULL */
};

typedef LIST(struct owner_summary *) owner_summary_list;

/* In the order of deletion. */
owner_summary_list sweep_owners(const struct sweep_report *report);

/* The whole command that deletes an undecided leftover. NULL if anything alive may be at stake. */
const char *sweep_command_for(const struct sweep_report *report, const struct leftover *leftover);
/* The flags that would have it deleted, or NULL. */
const char *sweep_flags_for(const struct sweep_report *report, const struct leftover *leftover);

/* leftovers_json.c: schemas/sweep.schema.json. The first is the arena's, the second a new
 * reference. */
json_t *sweep_json(const struct sweep_report *report);
json_t *sweep_json_leftover(const struct sweep_report *report, const struct leftover *leftover);

#endif
