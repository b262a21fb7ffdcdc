/* Looking for live leftovers and deleting them: what sweep, scan and prune share. */
#ifndef STATEFIX_CLI_SWEEPING_H
#define STATEFIX_CLI_SWEEPING_H

#include "adapters/sweep/survey.h"
#include "cli/planning.h"

struct sweeping {
    struct arena *arena;
    const struct options *options;
    struct sweep_request request;
    struct findings *findings;
    struct sweep_report report;
    const char *snapshot_directory;
};

/* sweep_survey.c: reads the run's states and their older versions, and looks. */
int sweep_survey(const struct run *run, struct sweeping *sweeping, struct error *err);
int sweep_exit_code(const struct sweep_report *report, const struct options *options);

int sweep_check_scan(const struct options *options, struct error *err);
int sweep_for_scan(const struct run *run, struct report *report, struct error *err);

/* Adds a notice if the plan forgets something that may have a load balancer. */
void sweep_warn_of_balancers(struct state *state);

/*
 * sweep_delete.c: takes the snapshot, and then deletes stage by stage whatever a fresh look still
 * condemns. What goes wrong with one leftover is its result, and not the function's.
 */
int sweep_delete(struct sweeping *sweeping, int64_t wait, struct error *err);

/* sweep_snapshot.c: schemas/sweep-snapshot.schema.json. */
int sweep_take_snapshot(struct sweeping *sweeping, struct error *err);
/* Carries out --show or --expire, and returns the exit code. */
int sweep_snapshots(struct arena *arena, const struct options *options, const char *directory,
                    struct error *err);

/* sweep_plan.c: schemas/sweep-plan.schema.json. */
int sweep_plan_write(const struct sweeping *sweeping, const char *path, struct error *err);
/* Puts the plan's states and options into `options`. */
int sweep_plan_read(struct arena *arena, struct options *options, const json_t **plan,
                    struct error *err);
/* Holds back whatever the plan does not list. */
void sweep_plan_apply(const json_t *plan, struct findings *findings);

#endif
