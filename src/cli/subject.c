#include "cli/subject.h"

#include "adapters/format/formats.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_ID 4

int place_choose(struct arena *arena, const struct options *options, const char *path,
                 struct place *place, struct error *err)
{
    struct outline menu = {.arena = arena};
    string_list names = {0};
    place_list places;

    if (places_at(arena, path, &options->store, &places, err) < 0)
        return -1;
    *place = places.items[0];
    if (place->kind == PLACE_FILE && (options->store.stack || options->store.workspace))
        return error_set(err, "--stack and --workspace choose within a project, but %s is a file",
                         place->path);
    if (places.count == 1)
        return 0;
    EACH (candidate, places) {
        LIST_PUSH(arena, names, place_describe(arena, candidate));
        outline_add(&menu, (struct line){.kind = LINE_HEADING,
                                         .tag = arena_printf(arena, "%zu", names.count),
                                         .text = names.items[names.count - 1]});
    }
    if (!can_ask())
        return error_set(err,
                         "more than one state could be meant: %s. Name a file, or choose a project "
                         "with its directory, --stack or --workspace",
                         text_join(arena, &names, "; "));
    say_outline(&menu);

    size_t choice = strtoul(ask_line(arena, "Which state?"), NULL, 10);
    if (choice < 1 || choice > places.count)
        return error_set(err, "no state was chosen");
    *place = places.items[choice - 1];
    return 0;
}

void subject_notice(struct subject *subject, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    const char *notice = arena_vprintf(subject->arena, format, values);
    va_end(values);
    if (!text_among(&subject->report.notices, notice))
        LIST_PUSH(subject->arena, subject->report.notices, notice);
}

int subject_open(struct arena *arena, const struct options *options, const struct place *place,
                 struct subject **opened, struct error *err)
{
    struct subject *subject = *opened = ARENA_NEW(arena, struct subject);
    struct store_options store_options = options->store;

    subject->arena = arena;
    subject->options = options;
    subject->report.name = place_describe(arena, place);
    if (place->problem)
        return error_set(err, "%s", place->problem);
    if (config_load(arena, options, place_directory(arena, place), &subject->config, err) < 0)
        return -1;
    if (place->kind == PLACE_TERRAFORM_PROJECT)
        store_options.binary =
            text_or(store_options.binary, document_text(subject->config, "binary"));
    if (store_open(arena, place, &store_options, &subject->store, err) < 0)
        return -1;

    const struct store *store = subject->store;
    subject->report.store = store;
    subject->report.name = store->label;
    subject->snapshot_name =
        text_or(store->slot, path_name(store->path ? path_resolve(arena, store->path) : ""));
    subject->snapshot_directory =
        text_or(options->snapshot_dir, text_or(document_text(subject->config, "snapshot_dir"),
                                               path_join(arena, store->home, ".statefix")));
    return 0;
}

const char *snapshot_key(void)
{
    return text_from_environment(SNAPSHOT_KEY_VARIABLE);
}

const char *snapshot_short_id(struct arena *arena, const struct snapshot *snapshot)
{
    return arena_strndup(arena, snapshot->id, SNAPSHOT_ID_DIGITS);
}

static int list_snapshots(struct subject *subject, struct error *err)
{
    const char *identity = subject->graph ? subject->graph->identity : NULL;
    snapshot_list all;

    subject->snapshots = (snapshot_list){0};
    if (archive_open(subject->arena, subject->snapshot_directory, ARCHIVE_READ, snapshot_key(),
                     &subject->archive, err) < 0 ||
        archive_list(subject->archive, subject->snapshot_name, &all, err) < 0)
        return -1;
    /* States of one name can share a directory of snapshots. */
    EACH (snapshot, all)
        if (!identity || !snapshot->identity || text_is(identity, snapshot->identity))
            LIST_PUSH(subject->arena, subject->snapshots, *snapshot);
    return 0;
}

int subject_find_snapshot(const struct subject *subject, const char *id,
                          const struct snapshot **found, struct error *err)
{
    *found = NULL;
    if (strlen(id) < SHORTEST_ID)
        return error_set(err, "give at least %d digits of the snapshot's id", SHORTEST_ID);
    EACH (snapshot, subject->snapshots) {
        if (!text_starts(snapshot->id, id) && !text_starts(snapshot->commit, id))
            continue;
        if (*found)
            return error_set(err, "more than one snapshot's id begins with %s; give more digits",
                             id);
        *found = snapshot;
    }
    return *found ? 0
                  : error_set(err, "this state has no snapshot %s; `%s` lists them", id,
                              subject_command(subject, "history"));
}

const char *subject_command(const struct subject *subject, const char *command)
{
    const char *directory = subject->options->snapshot_dir;

    return arena_printf(subject->arena, "statefix %s %s%s%s", command, subject->store->argument,
                        directory ? " --snapshot-dir " : "",
                        directory ? quote_shell(subject->arena, directory) : "");
}

const char *subject_digest(struct arena *arena, const struct subject *subject)
{
    const struct graph *graph = subject->graph;

    return graph ? format_digest(arena, graph->text, graph->serial)
                 : format_digest(arena, subject->stored, (struct span){0});
}

/*
 * A write in place that was killed leaves new bytes followed by old ones. That is rarely JSON, but
 * it can be: then it still has the old size, and is neither what was there nor what was planned.
 */
static void look_for_tear(struct subject *subject)
{
    const struct snapshot *last = subject->snapshots.items;

    if (!last || last->written || !text_is(last->format, "terraform") || !subject->store->path)
        return;
    if (subject->graph) {
        const char *digest =
            subject->stored.size == last->size ? subject_digest(subject->arena, subject) : NULL;

        if (!digest || text_is(digest, last->before) || text_is(digest, last->planned))
            return;
    }
    subject->torn_by = last;
}

int subject_load(struct subject *subject, struct error *err)
{
    struct store *store = subject->store;
    struct error archive_error;

    if (store->ops->read(store, &subject->stored, err) < 0)
        return -1;

    int result =
        formats_load(subject->arena, subject->stored, &subject->graph, &subject->encoding, err);
    if (result < 0)
        subject->graph = NULL;
    else
        store_use_format(store, subject->graph->format->name);
    if (store->ops->write && list_snapshots(subject, &archive_error) < 0)
        subject_notice(subject, "%s", archive_error.text);
    look_for_tear(subject);
    if (subject->torn_by)
        return error_set(err,
                         "%s is torn: statefix was killed while writing it. `%s` restores it from "
                         "snapshot %s",
                         store->label, subject_command(subject, "rollback"),
                         snapshot_short_id(subject->arena, subject->torn_by));
    if (result < 0)
        return error_wrap(err, "%s", store->label);
    if (!subject->graph->nodes.count)
        subject_notice(subject, "the state is empty: nothing has been applied yet, or this is not "
                                "the stack or workspace that you meant");
    if (subject->encoding.oddity)
        subject_notice(subject,
                       "the file has %s, which the native tools cannot read; a prune writes "
                       "plain UTF-8",
                       subject->encoding.oddity);
    return 0;
}

int subject_open_with_snapshots(struct arena *arena, const struct options *options,
                                struct subject **opened, struct error *err)
{
    struct error unsound = {""};
    struct place place;

    if (place_choose(arena, options, options_argument(options, 0), &place, err) < 0 ||
        subject_open(arena, options, &place, opened, err) < 0)
        return -1;

    struct subject *subject = *opened;
    const char *path = subject->store->path;
    /* Bytes that cannot be read at all cannot be saved before they are replaced. */
    if (subject_load(subject, &unsound) < 0 && !subject->stored.data &&
        (!path || file_exists(path)))
        return error_set(err, "%s", unsound.text);
    if (!subject->stored.data)
        subject->stored = (struct bytes){"", 0};
    if (list_snapshots(subject, err) < 0)
        return -1;
    return *unsound.text && !subject->snapshots.count ? error_set(err, "%s", unsound.text) : 0;
}
