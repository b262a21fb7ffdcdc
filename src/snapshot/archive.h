/*
 * Snapshots, as commits on `main` of a private bare git repository. docs/snapshots.md describes
 * the layout, which later versions must go on reading.
 */
#ifndef STATEFIX_SNAPSHOT_ARCHIVE_H
#define STATEFIX_SNAPSHOT_ARCHIVE_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define SNAPSHOT_ID_DIGITS 10
#define SNAPSHOT_KEY_VARIABLE "STATEFIX_SNAPSHOT_KEY"

struct snapshot {
    const char *id;     /* of its tree, which stays the same when older snapshots expire */
    const char *commit; /* as `git log` shows it now */
    const char *action; /* what was about to be done: "prune", "rollback" or "sweep" */
    const char *state;  /* which of the states that share the archive */
    const char *format, *identity;
    const char *undoes; /* a rollback's target */
    int64_t time;
    size_t size, removed;
    bool encrypted, packed;

    /* Digests of the state: as saved here, as it was to become, and as it was then read back. */
    const char *before, *planned;
    const char *written; /* NULL if the write never finished */
};

typedef LIST(struct snapshot) snapshot_list;

struct packed_content {
    struct bytes bytes;
    size_t size; /* before packing */
};

struct archive;

enum archive_access {
    ARCHIVE_READ,  /* one that does not exist is empty */
    ARCHIVE_WRITE, /* creates it, and shuts other writers out until the arena is released */
};

/* `key` encrypts new snapshots and opens old ones; it may be NULL. */
int archive_open(struct arena *arena, const char *directory, enum archive_access access,
                 const char *key, struct archive **archive, struct error *err);

/* Newest first. With `state` NULL, those of every state. */
int archive_list(struct archive *archive, const char *state, snapshot_list *snapshots,
                 struct error *err);

int archive_read_state(struct archive *archive, struct arena *arena,
                       const struct snapshot *snapshot, struct bytes *stored, struct error *err);
int archive_read_removed(struct archive *archive, struct arena *arena,
                         const struct snapshot *snapshot, string_list *removed, struct error *err);

/*
 * Saving takes three steps, so that the slow ones can run beside other work: archive_pack() only
 * compresses, archive_put() stores the bytes, and archive_commit() makes the snapshot, durably, and
 * fills in its id.
 */
int archive_pack(struct arena *arena, struct bytes stored, struct packed_content *content,
                 struct error *err);
int archive_put(struct archive *archive, const struct packed_content *content, struct error *err);
int archive_commit(struct archive *archive, struct snapshot *snapshot, const string_list *removed,
                   struct error *err);

/* These two act on the snapshot that was just committed. */
int archive_confirm(struct archive *archive, struct snapshot *snapshot, struct error *err);
int archive_discard(struct archive *archive, struct error *err);

/* Drops the snapshots and deletes their content. *packed is set if `git gc` has kept a copy. */
int archive_expire(struct archive *archive, const snapshot_list *expired, bool *packed,
                   struct error *err);

#endif
