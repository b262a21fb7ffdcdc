/* Listing and expiring the snapshots of one state, or those of the sweeps. */
#ifndef STATEFIX_CLI_SHELF_H
#define STATEFIX_CLI_SHELF_H

#include "cli/cli.h"
#include "snapshot/archive.h"

struct shelf {
    struct arena *arena;
    const struct options *options;
    const char *name, *directory;
    snapshot_list snapshots;
    const char *repair; /* the command that restores the state, if it is torn */
};

void shelf_list(const struct shelf *shelf);

/* Carries out --expire, and returns the exit code. */
int shelf_expire(const struct shelf *shelf, struct error *err);

#endif
