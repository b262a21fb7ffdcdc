#include "cli/planning.h"
#include "cli/snapshot_listing.h"

static int show(const struct state *state, struct error *err)
{
    const struct snapshot *snapshot;
    struct bytes stored;

    if (state_find_snapshot(state, state->options->show, &snapshot, err) < 0 ||
        repository_read_state(state->repository, state->arena, snapshot, &stored, err) < 0)
        return -1;
    output_write(stored);
    return EXIT_CLEAN;
}

static int run_history(struct arena *arena, struct options *options, struct error *err)
{
    struct state *state;

    if (options->show && options->expire)
        return error_set(err, "give either --show or --expire");
    if (open_with_snapshots(arena, options, &state, err) < 0)
        return -1;
    if (options->show)
        return show(state, err);

    struct snapshot_listing listing = {
        .arena = arena,
        .options = options,
        .name = state->report.name,
        .directory = state->snapshot_directory,
        .snapshots = state->snapshots,
        .note = state->last_write,
        .repair = state->torn_by ? state_command(state, "rollback") : NULL,
    };
    if (options->expire)
        return snapshot_listing_expire(&listing, err);
    snapshot_listing_print(&listing);
    return EXIT_CLEAN;
}

const struct command history_command = {
    .name = "history",
    .bit = HISTORY,
    .arguments = "[STATE]",
    .summary = "list, print or expire a state's snapshots",
    .description = "Lists the snapshots of a state, newest first. Each holds the state as it was "
                   "before a prune or a rollback.",
    .formats = "text json markdown",
    .most_arguments = 1,
    .examples = {"statefix history", "statefix history --show 3f2a9c1e07 > before.json",
                 "statefix history --expire 90d --yes"},
    .run = run_history,
};
