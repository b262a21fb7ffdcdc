#include "cli/snapshot_listing.h"

#include "base/file.h"
#include "base/instant.h"
#include "base/text.h"
#include "cli/planning.h"

/* No write follows a sweep's snapshot. */
static bool is_finished(const struct snapshot *snapshot)
{
    return snapshot->written || text_is(snapshot->action, "sweep");
}

static json_t *snapshot_json(struct arena *arena, const struct snapshot *snapshot)
{
    return json_pack(
        "{ss ss ss sI sI sb sb so}", "id", snapshot_short_id(arena, snapshot), "time",
        instant_format(arena, snapshot->time), "action", snapshot->action, "removed",
        (json_int_t)snapshot->removed, "size", (json_int_t)snapshot->size, "encrypted",
        snapshot->encrypted, "finished", is_finished(snapshot), "restores",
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
        snapshot->encrypted ? ", encrypted" : "", is_finished(snapshot) ? "" : ", not finished");
}

static void print_list(const struct snapshot_listing *listing, const snapshot_list *snapshots,
                       const char *what)
{
    struct arena *arena = listing->arena;
    struct outline outline = {.arena = arena};

    if (text_is(listing->options->format, "json")) {
        json_t *list = json_array();

        EACH (snapshot, *snapshots)
            json_array_append_new(list, snapshot_json(arena, snapshot));
        output_json(document_own(
            arena, json_pack("{si ss so so so}", "version", REPORT_VERSION, "command", "history",
                             "state", document_string(listing->name), "directory",
                             document_string(listing->directory), "snapshots", list)));
        return;
    }
    outline_add(&outline,
                (struct line){LINE_TITLE, TONE_PLAIN, NULL, listing->name,
                              arena_printf(arena, "(%zu snapshot%s %s %s)", snapshots->count,
                                           text_plural(snapshots->count), what,
                                           path_relative(arena, listing->directory))});
    EACH (snapshot, *snapshots)
        outline_add(&outline,
                    (struct line){LINE_HEADING, TONE_PLAIN, NULL,
                                  snapshot_short_id(arena, snapshot), describe(arena, snapshot)});
    if (listing->note)
        outline_add(&outline, (struct line){LINE_ADVICE, TONE_PLAIN, "Note:", NULL, listing->note});
    if (listing->repair)
        outline_add(&outline, (struct line){LINE_ADVICE, TONE_BAD, "The state is torn.",
                                            listing->repair, "To restore it:"});
    output_outline(&outline, listing->options->format);
}

void snapshot_listing_print(const struct snapshot_listing *listing)
{
    print_list(listing, &listing->snapshots, "in");
}

int snapshot_listing_expire(const struct snapshot_listing *listing, struct error *err)
{
    const struct options *options = listing->options;
    struct arena *arena = listing->arena;
    snapshot_list old = {0};
    struct snapshot_repository *repository;
    bool packed = false;
    int64_t age;

    if (duration_parse(options->expire, &age, err) < 0)
        return error_wrap(err, "--expire");
    if (listing->repair)
        return error_set(err, "the state is torn, and its snapshots are needed; run `%s` first",
                         listing->repair);
    EACH (snapshot, listing->snapshots)
        if (instant_now() - snapshot->time >= age)
            LIST_PUSH(arena, old, *snapshot);
    if (old.count && !options->dry_run &&
        (confirm(arena, options,
                 arena_printf(arena, "Delete %zu of the %zu snapshots of %s for good?", old.count,
                              listing->snapshots.count, listing->name),
                 err) < 0 ||
         repository_open(arena, listing->directory, REPOSITORY_WRITE, NULL, &repository, err) < 0 ||
         repository_expire(repository, &old, &packed, err) < 0))
        return -1;
    print_list(listing, &old, options->dry_run ? "would be deleted from" : "deleted from");
    if (packed)
        say_error("the repository has been packed; run `git gc --prune=now` in it to drop their "
                  "content too");
    return old.count && options->dry_run ? EXIT_FINDINGS : EXIT_CLEAN;
}
