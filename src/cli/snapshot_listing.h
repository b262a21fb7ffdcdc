/* Listing and expiring the snapshots of one state, or those of the sweeps. */
#ifndef STATEFIX_CLI_SNAPSHOT_LISTING_H
#define STATEFIX_CLI_SNAPSHOT_LISTING_H

#include "cli/cli.h"
#include "snapshot/repository.h"

struct snapshot_listing {
    struct arena *arena;
    const struct options *options;
    const char *name, *directory;
    snapshot_list snapshots;
    const char *repair; /* the command that restores the state, if it is torn */
    const char *note;   /* or NULL */
};

void snapshot_listing_print(const struct snapshot_listing *listing);

/* Carries out --expire, and returns the exit code. */
int snapshot_listing_expire(const struct snapshot_listing *listing, struct error *err);

#endif
