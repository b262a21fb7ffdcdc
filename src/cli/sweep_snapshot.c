/* The record that a sweep keeps of what it deletes. */
#include "cli/sweeping.h"

#include "base/quote.h"
#include "base/text.h"
#include "cli/snapshot_listing.h"

#include <string.h>

/* In the repository, no state's name: so rollback and memory never take one of these for a state.
 */
#define SNAPSHOT_NAME "//live resources"
#define SNAPSHOT_VERSION 1
#define SHORTEST_ID 4

static int describe_all(struct sweeping *sweeping, struct bytes *text, string_list *names,
                        struct error *err)
{
    json_t *entries = json_array();
    json_t *document =
        document_own(sweeping->arena, json_pack("{ss si sb so}", "statefix", "sweep-snapshot",
                                                "version", SNAPSHOT_VERSION, "secrets",
                                                snapshot_key() != NULL, "leftovers", entries));
    struct buf dumped = {0};

    EACH (each, sweeping->findings->leftovers) {
        const struct leftover *leftover = *each;

        if (!leftover_goes(leftover))
            continue;

        json_t *entry = sweep_json_leftover(&sweeping->report, leftover), *objects = json_array();
        json_object_set_new(entry, "objects", objects);
        json_array_append_new(entries, entry);
        LIST_PUSH(sweeping->arena, *names, leftover->name);
        if (leftover->sweeper->describe(leftover, snapshot_key(), objects, err) < 0)
            return error_wrap(err, "%s", leftover->name);
    }
    document_dump(document, &dumped);
    *text = buf_finish(&dumped, sweeping->arena);
    return 0;
}

/* The repository is held only for this long: a prune need not wait for AWS. */
int sweep_take_snapshot(struct sweeping *sweeping, struct error *err)
{
    struct snapshot snapshot = {.action = "sweep", .state = SNAPSHOT_NAME, .format = "sweep"};
    const char *directory = sweeping->snapshot_directory;
    struct arena scratch = {0};
    struct snapshot_repository *repository;
    struct packed_content content;
    string_list names = {0};
    struct bytes text;
    int result = -1;

    if (describe_all(sweeping, &text, &names, err) == 0 &&
        repository_open(&scratch, directory, REPOSITORY_WRITE, snapshot_key(), &repository, err) ==
            0 &&
        repository_pack(&scratch, text, &content, err) == 0 &&
        repository_put(repository, &content, err) == 0 &&
        (result = repository_commit(repository, &snapshot, &names, err)) == 0) {
        sweeping->report.snapshot = snapshot_short_id(sweeping->arena, &snapshot);
        sweeping->report.show_command =
            arena_printf(sweeping->arena, "statefix sweep --show %s --snapshot-dir %s",
                         sweeping->report.snapshot, quote_shell(sweeping->arena, directory));
    }
    arena_release(&scratch);
    return result < 0 ? error_wrap(err, "no snapshot could be taken, so nothing was deleted") : 0;
}

static int show(const struct snapshot_listing *listing, struct snapshot_repository *repository,
                struct error *err)
{
    const char *id = listing->options->show;
    struct arena *arena = listing->arena;
    const struct snapshot *found = NULL;
    string_list ids = {0};
    struct bytes text;

    EACH (snapshot, listing->snapshots) {
        LIST_PUSH(arena, ids, snapshot_short_id(arena, snapshot));
        if (!found &&
            (text_is(id, "last") || (strlen(id) >= SHORTEST_ID && text_starts(snapshot->id, id))))
            found = snapshot;
    }
    if (!found)
        return error_set(err, "%s has no sweep's snapshot %s%s%s", listing->directory, id,
                         ids.count ? "; it has " : "", text_join(arena, &ids, ", "));
    if (repository_read_state(repository, arena, found, &text, err) < 0)
        return -1;
    output_write(text);
    return EXIT_CLEAN;
}

int sweep_snapshots(struct arena *arena, const struct options *options, const char *directory,
                    struct error *err)
{
    struct snapshot_listing listing = {arena, options, "live resources", directory};
    struct snapshot_repository *repository;

    if (options->show && options->expire)
        return error_set(err, "give either --show or --expire");
    if (repository_open(arena, directory, REPOSITORY_READ, snapshot_key(), &repository, err) < 0 ||
        repository_list(repository, SNAPSHOT_NAME, &listing.snapshots, err) < 0)
        return -1;
    return options->show ? show(&listing, repository, err) : snapshot_listing_expire(&listing, err);
}
