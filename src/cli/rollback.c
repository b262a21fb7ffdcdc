#include "cli/planning.h"

#include "base/text.h"
#include "engine/rollback.h"

static void print_result(const struct state *state, const struct restoration *restoration)
{
    const struct state_report *report = &state->report;
    struct arena *arena = state->arena;
    const char *id = snapshot_short_id(arena, restoration->snapshot);
    struct outline outline = {.arena = arena};

    if (text_is(state->options->format, "json")) {
        output_json(document_own(
            arena, json_pack("{si ss so ss sb sb so so so}", "version", REPORT_VERSION, "command",
                             "rollback", "state", document_string(report->name), "restores", id,
                             "needed", restoration->needed, "written", report->written, "snapshot",
                             document_string(report->snapshot), "import_command",
                             document_string(report->import_command), "warning",
                             document_string(report->snapshot_warning))));
        return;
    }
    outline_add(&outline,
                (struct line){LINE_TITLE, TONE_GOOD,
                              report->written       ? "Restored"
                              : restoration->needed ? "Would restore"
                                                    : "Nothing to do:",
                              report->name,
                              arena_printf(arena, "%s snapshot %s (%zu resources).",
                                           restoration->needed ? "from" : "is already as in", id,
                                           restoration->graph->nodes.count)});
    if (state->last_write && !report->written)
        outline_add(&outline,
                    (struct line){LINE_ADVICE, TONE_PLAIN, "Note:", NULL, state->last_write});
    if (report->snapshot_warning)
        outline_add(&outline, (struct line){.kind = LINE_ADVICE, .text = report->snapshot_warning});
    if (report->import_command)
        outline_add(&outline, (struct line){.kind = LINE_ADVICE,
                                            .text = "This file is an export. To apply it:",
                                            .code = report->import_command});
    if (report->written && !state->torn_by)
        outline_add(&outline,
                    (struct line){.kind = LINE_ADVICE,
                                  .text = "To undo:",
                                  .code = arena_printf(arena, "%s --to %s", report->undo_command,
                                                       report->snapshot)});
    output_outline(&outline, state->options->format);
}

static int run_rollback(struct arena *arena, struct options *options, struct error *err)
{
    struct restoration restoration = {0};
    struct state *state;

    if (open_with_snapshots(arena, options, &state, err) < 0 ||
        rollback_state(state, &restoration, err) < 0)
        return -1;
    print_result(state, &restoration);
    return restoration.needed && options->dry_run ? EXIT_FINDINGS : EXIT_CLEAN;
}

const struct command rollback_command = {
    .name = "rollback",
    .bit = ROLLBACK,
    .arguments = "[STATE] [--to ID]",
    .summary = "put back the state as it was before a prune",
    .description = "Restores the snapshot that the last prune took, or the one named. It takes a "
                   "snapshot itself, and refuses if the state has changed since that prune.",
    .formats = "text json markdown",
    .most_arguments = 1,
    .examples = {"statefix rollback", "statefix rollback stack.json --to 3f2a9c1e07 --yes"},
    .run = run_rollback,
};
