#include "cli/shelf.h"
#include "cli/subject.h"

static int show(const struct subject *subject, struct error *err)
{
    const struct snapshot *snapshot;
    struct bytes stored;

    if (subject_find_snapshot(subject, subject->options->show, &snapshot, err) < 0 ||
        archive_read_state(subject->archive, subject->arena, snapshot, &stored, err) < 0)
        return -1;
    output_write(stored);
    return EXIT_CLEAN;
}

static int run(struct arena *arena, struct options *options, struct error *err)
{
    struct subject *subject;

    if (options->show && options->expire)
        return error_set(err, "give either --show or --expire");
    if (subject_open_with_snapshots(arena, options, &subject, err) < 0)
        return -1;
    if (options->show)
        return show(subject, err);

    struct shelf shelf = {
        .arena = arena,
        .options = options,
        .name = subject->report.name,
        .directory = subject->snapshot_directory,
        .snapshots = subject->snapshots,
        .repair = subject->torn_by ? subject_command(subject, "rollback") : NULL,
    };
    if (options->expire)
        return shelf_expire(&shelf, err);
    shelf_list(&shelf);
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
    .run = run,
};
