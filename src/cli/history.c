#include "cli/subject.h"

#include "base/file.h"
#include "base/instant.h"
#include "base/text.h"

static json_t *snapshot_json(struct arena *arena, const struct snapshot *snapshot)
{
    return json_pack(
        "{ss ss ss sI sI sb sb so}", "id", snapshot_short_id(arena, snapshot), "time",
        instant_format(arena, snapshot->time), "action", snapshot->action, "removed",
        (json_int_t)snapshot->removed, "size", (json_int_t)snapshot->size, "encrypted",
        snapshot->encrypted, "finished", snapshot->written != NULL, "restores",
        document_string(
            snapshot->undoes ? arena_strndup(arena, snapshot->undoes, SNAPSHOT_ID_DIGITS) : NULL));
}

static const char *describe(struct arena *arena, const struct snapshot *snapshot)
{
    return arena_printf(
        arena, " %s  before %s%s%s", instant_format(arena, snapshot->time),
        snapshot->undoes
            ? arena_printf(arena, "a rollback to %.*s", SNAPSHOT_ID_DIGITS, snapshot->undoes)
            : arena_printf(arena, "a %s of %zu", snapshot->action, snapshot->removed),
        snapshot->encrypted ? ", encrypted" : "", snapshot->written ? "" : ", not finished");
}

static void print_list(const struct subject *subject, const snapshot_list *snapshots,
                       const char *what)
{
    struct arena *arena = subject->arena;
    struct outline outline = {.arena = arena};

    if (text_is(subject->options->format, "json")) {
        json_t *list = json_array();

        EACH (snapshot, *snapshots)
            json_array_append_new(list, snapshot_json(arena, snapshot));
        output_json(document_own(
            arena, json_pack("{si ss so so so}", "version", REPORT_VERSION, "command", "history",
                             "state", document_string(subject->report.name), "directory",
                             document_string(subject->snapshot_directory), "snapshots", list)));
        return;
    }
    outline_add(&outline,
                (struct line){LINE_TITLE, TONE_PLAIN, NULL, subject->report.name,
                              arena_printf(arena, "(%zu snapshot%s %s %s)", snapshots->count,
                                           text_plural(snapshots->count), what,
                                           path_relative(arena, subject->snapshot_directory))});
    EACH (snapshot, *snapshots)
        outline_add(&outline,
                    (struct line){LINE_HEADING, TONE_PLAIN, NULL,
                                  snapshot_short_id(arena, snapshot), describe(arena, snapshot)});
    if (subject->torn_by)
        outline_add(&outline,
                    (struct line){LINE_ADVICE, TONE_BAD, "The state is torn.",
                                  subject_command(subject, "rollback"), "To restore it:"});
    output_outline(&outline, subject->options->format);
}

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

static int expire(const struct subject *subject, struct error *err)
{
    const struct options *options = subject->options;
    struct arena *arena = subject->arena;
    snapshot_list old = {0};
    struct archive *archive;
    bool packed = false;
    int64_t age;

    if (duration_parse(options->expire, &age, err) < 0)
        return error_wrap(err, "--expire");
    if (subject->torn_by)
        return error_set(err, "the state is torn, and its snapshots are needed; run `%s` first",
                         subject_command(subject, "rollback"));
    EACH (snapshot, subject->snapshots)
        if (instant_now() - snapshot->time >= age)
            LIST_PUSH(arena, old, *snapshot);
    if (old.count && !options->dry_run &&
        (confirm(arena, options,
                 arena_printf(arena, "Delete %zu of the %zu snapshots of %s for good?", old.count,
                              subject->snapshots.count, subject->report.name),
                 err) < 0 ||
         archive_open(arena, subject->snapshot_directory, ARCHIVE_WRITE, NULL, &archive, err) < 0 ||
         archive_expire(archive, &old, &packed, err) < 0))
        return -1;
    print_list(subject, &old, options->dry_run ? "would be deleted from" : "deleted from");
    if (packed)
        say_error("the repository has been packed; run `git gc --prune=now` in it to drop their "
                  "content too");
    return old.count && options->dry_run ? EXIT_FINDINGS : EXIT_CLEAN;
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
    if (options->expire)
        return expire(subject, err);
    print_list(subject, &subject->snapshots, "in");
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
