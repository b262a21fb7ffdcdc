#include "engine/sweep_snapshot.h"

#include "base/quote.h"
#include "base/text.h"

#include <string.h>

/* No state has this name, so rollback and history never take one of these for a state's. */
#define SNAPSHOT_NAME "//live resources"
#define SNAPSHOT_VERSION 1
#define SHORTEST_ID 4

static int describe_all(const struct sweep_report *report, struct bytes *text, string_list *names,
                        struct error *err)
{
    struct arena *arena = report->findings->arena;
    json_t *entries = json_array();
    json_t *document = document_own(arena, json_pack("{ss si sb so}", "statefix", "sweep-snapshot",
                                                     "version", SNAPSHOT_VERSION, "secrets",
                                                     snapshot_key() != NULL, "leftovers", entries));
    struct buf dumped = {0};

    EACH (each, report->findings->leftovers) {
        const struct leftover *leftover = *each;

        if (!leftover_goes(leftover))
            continue;

        json_t *entry = sweep_json_leftover(report, leftover), *objects = json_array();
        json_object_set_new(entry, "objects", objects);
        json_array_append_new(entries, entry);
        LIST_PUSH(arena, *names, leftover->name);
        if (leftover->sweeper->describe(leftover, snapshot_key(), objects, err) < 0)
            return error_wrap(err, "%s", leftover->name);
    }
    document_dump(document, &dumped);
    *text = buf_finish(&dumped, arena);
    return 0;
}

/* The repository is held only for this long: a prune need not wait for AWS. */
int sweep_snapshot_take(struct sweep_report *report, const char *directory, struct error *err)
{
    struct snapshot snapshot = {.action = "sweep", .state = SNAPSHOT_NAME, .format = "sweep"};
    struct arena *arena = report->findings->arena;
    struct arena scratch = {0};
    struct snapshot_repository *repository;
    struct packed_content content;
    string_list names = {0};
    struct bytes text;
    int result = -1;

    if (describe_all(report, &text, &names, err) == 0 &&
        repository_open(&scratch, directory, REPOSITORY_WRITE, snapshot_key(), &repository, err) ==
            0 &&
        repository_pack(&scratch, text, &content, err) == 0 &&
        repository_put(repository, &content, err) == 0 &&
        (result = repository_commit(repository, &snapshot, &names, err)) == 0) {
        report->snapshot = snapshot_short_id(arena, &snapshot);
        report->show_command = arena_printf(arena, "statefix sweep --show %s --snapshot-dir %s",
                                            report->snapshot, quote_shell(arena, directory));
    }
    arena_release(&scratch);
    return result < 0 ? error_wrap(err, "no snapshot could be taken, so nothing was deleted") : 0;
}

static int open_and_list(struct arena *arena, const char *directory,
                         struct snapshot_repository **repository, snapshot_list *snapshots,
                         struct error *err)
{
    if (repository_open(arena, directory, REPOSITORY_READ, snapshot_key(), repository, err) < 0)
        return -1;
    return repository_list(*repository, SNAPSHOT_NAME, snapshots, err);
}

int sweep_snapshots_list(struct arena *arena, const char *directory, snapshot_list *snapshots,
                         struct error *err)
{
    struct snapshot_repository *repository;

    return open_and_list(arena, directory, &repository, snapshots, err);
}

int sweep_snapshot_read(struct arena *arena, const char *directory, const char *id,
                        struct bytes *text, struct error *err)
{
    struct snapshot_repository *repository;
    snapshot_list snapshots;
    string_list ids = {0};

    if (open_and_list(arena, directory, &repository, &snapshots, err) < 0)
        return -1;
    EACH (snapshot, snapshots) {
        if (text_is(id, "last") || (strlen(id) >= SHORTEST_ID && text_starts(snapshot->id, id)))
            return repository_read_state(repository, arena, snapshot, text, err);
        LIST_PUSH(arena, ids, snapshot_short_id(arena, snapshot));
    }
    return error_set(err, "%s has no sweep's snapshot %s%s%s", directory, id,
                     ids.count ? "; it has " : "", text_join(arena, &ids, ", "));
}
