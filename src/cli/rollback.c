#include "cli/subject.h"

#include "adapters/format/formats.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/text.h"

struct restoration {
    const struct snapshot *snapshot;
    struct bytes stored;
    struct encoding encoding;
    struct graph *graph;
    bool needed;
};

static int choose(struct subject *subject, const struct snapshot **chosen, struct error *err)
{
    if (subject->options->to)
        return subject_find_snapshot(subject, subject->options->to, chosen, err);
    /* A rollback that was torn is finished, not undone: what it saved may be torn as well. */
    if (subject->torn_by)
        return subject_find_snapshot(
            subject, text_or(subject->torn_by->undoes, subject->torn_by->id), chosen, err);
    *chosen = NULL;
    EACH (snapshot, subject->snapshots) {
        if (*chosen && snapshot->identity && !text_is(snapshot->identity, (*chosen)->identity))
            return error_set(
                err,
                "the snapshots are of more than one state of this name; choose one with --to "
                "(`%s` lists them)",
                subject_command(subject, "history"));
        if (!*chosen && text_is(snapshot->action, "prune"))
            *chosen = snapshot;
    }
    if (!*chosen)
        return error_set(
            err,
            "%s has no snapshot of a prune in %s; if they are kept elsewhere, give --snapshot-dir",
            subject->store->label, subject->snapshot_directory);
    return 0;
}

static int check_unchanged(const struct subject *subject, struct restoration *restoration,
                           struct error *err)
{
    const struct snapshot *target = restoration->snapshot, *last = subject->snapshots.items;
    const char *digest = subject_digest(subject->arena, subject);

    /* A backend may store other bytes than it was given, so a rollback's own record counts too. */
    restoration->needed = !text_is(digest, target->before) &&
                          !(text_is(last->undoes, target->id) && text_is(digest, last->written));
    if (!restoration->needed || subject->options->force || subject->torn_by ||
        text_is(digest, target->written) || text_is(digest, target->planned))
        return 0;
    return error_set(
        err,
        "%s has changed since that %s, and rolling back would lose those changes; to do it "
        "anyway add --force (the state as it is now gets a snapshot first)",
        subject->store->label, target->action);
}

static int prepare(struct subject *subject, struct change *change, struct error *err)
{
    const struct restoration *restoration = change->context;
    struct bytes stored = restoration->stored;

    if (restoration->graph->serial.start &&
        encoding_encode(subject->arena, format_restore(restoration->graph, subject->graph),
                        restoration->encoding, &stored, err) < 0)
        return -1;
    change->digest = restoration->snapshot->before;
    change->stored = rope_of(subject->arena, stored);
    return 0;
}

static int restore(struct subject *subject, struct restoration *restoration, struct error *err)
{
    const struct snapshot *snapshot = restoration->snapshot;
    const struct graph *old = restoration->graph, *now = subject->graph;
    struct change change = {.action = "rollback",
                            .undoes = snapshot->id,
                            .format = old->format->name,
                            .identity = old->identity,
                            .prepare = prepare,
                            .context = restoration};

    if (now && now->format != old->format)
        return error_set(err, "the snapshot is of a %s state, and this is now a %s state",
                         old->format->title, now->format->title);
    store_use_format(subject->store, old->format->name);
    if (write_check(subject, old->pending_operations + (now ? now->pending_operations : 0), err) <
            0 ||
        write_check_idle(subject, err) < 0)
        return -1;
    if (subject->options->dry_run)
        return 0;
    if (confirm(subject->arena, subject->options,
                arena_printf(subject->arena,
                             "Put %s back as it was before the %s of %s (%zu resources)?",
                             subject->store->label, snapshot->action,
                             instant_format(subject->arena, snapshot->time), old->nodes.count),
                err) < 0)
        return -1;
    return write_state(subject, &change, err);
}

static void print_result(const struct subject *subject, const struct restoration *restoration)
{
    const struct state_report *report = &subject->report;
    struct arena *arena = subject->arena;
    const char *id = snapshot_short_id(arena, restoration->snapshot);
    struct outline outline = {.arena = arena};

    if (text_is(subject->options->format, "json")) {
        output_json(document_own(
            arena, json_pack("{si ss so ss sb sb so so}", "version", REPORT_VERSION, "command",
                             "rollback", "state", document_string(report->name), "restores", id,
                             "needed", restoration->needed, "written", report->written, "snapshot",
                             document_string(report->snapshot), "import_command",
                             document_string(report->import_command))));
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
    if (report->snapshot_warning)
        outline_add(&outline, (struct line){.kind = LINE_ADVICE, .text = report->snapshot_warning});
    if (report->import_command)
        outline_add(&outline, (struct line){.kind = LINE_ADVICE,
                                            .text = "This file is an export. To apply it:",
                                            .code = report->import_command});
    if (report->written && !subject->torn_by)
        outline_add(&outline,
                    (struct line){.kind = LINE_ADVICE,
                                  .text = "To undo:",
                                  .code = arena_printf(arena, "%s --to %s", report->undo_command,
                                                       report->snapshot)});
    output_outline(&outline, subject->options->format);
}

static int run(struct arena *arena, struct options *options, struct error *err)
{
    struct restoration restoration = {0};
    struct subject *subject;

    if (subject_open_with_snapshots(arena, options, &subject, err) < 0 ||
        choose(subject, &restoration.snapshot, err) < 0 ||
        archive_read_state(subject->archive, arena, restoration.snapshot, &restoration.stored,
                           err) < 0)
        return -1;
    if (formats_load(arena, restoration.stored, &restoration.graph, &restoration.encoding, err) < 0)
        return error_wrap(err, "snapshot %s is not of a sound state",
                          snapshot_short_id(arena, restoration.snapshot));
    if (check_unchanged(subject, &restoration, err) < 0 ||
        (restoration.needed && restore(subject, &restoration, err) < 0))
        return -1;
    print_result(subject, &restoration);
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
    .run = run,
};
