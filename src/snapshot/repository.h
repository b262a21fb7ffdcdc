/*
 * Snapshots, as commits on `main` of a private bare git repository. docs/snapshots.md describes
 * the layout, which later versions must go on reading.
 */
#ifndef STATEFIX_SNAPSHOT_REPOSITORY_H
#define STATEFIX_SNAPSHOT_REPOSITORY_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define SNAPSHOT_ID_DIGITS 10
#define SNAPSHOT_KEY_VARIABLE "STATEFIX_SNAPSHOT_KEY"

struct snapshot {
    const char *id;     /* of its tree, which stays the same when older snapshots expire */
    const char *commit; /* as `git log` shows it now */
    const char *action; /* what was about to be done: "prune", "rollback" or "sweep" */
    const char *state;  /* which of the states that share the repository */
    const char *format, *identity;
    const char *undoes; /* a rollback's target */
    int64_t time;
    size_t size, removed;
    bool encrypted, packed;
    const char *salt; /* of its key, in base64; may be NULL */

    /* Digests of the state: as saved here, as it was to become, and as it was then read back. */
    const char *before, *planned;
    const char *written; /* NULL if the write was not seen to finish */
    /* Of the planned resources alone, which a native tool keeps as it rewrites; may be NULL. */
    const char *planned_resources;
};

typedef LIST(struct snapshot) snapshot_list;

struct packed_content {
    struct bytes bytes;
    size_t size; /* before packing */
};

struct snapshot_repository;

enum repository_access {
    REPOSITORY_READ,  /* one that does not exist is empty */
    REPOSITORY_WRITE, /* creates it, and shuts other writers out until the arena is released */
};

/* `key` encrypts new snapshots and opens old ones; it may be NULL. */
int repository_open(struct arena *arena, const char *directory, enum repository_access access,
                    const char *key, struct snapshot_repository **repository, struct error *err);

/* Newest first. With `state` NULL, those of every state. */
int repository_list(struct snapshot_repository *repository, const char *state,
                    snapshot_list *snapshots, struct error *err);

int repository_read_state(struct snapshot_repository *repository, struct arena *arena,
                          const struct snapshot *snapshot, struct bytes *stored, struct error *err);
int repository_read_removed(struct snapshot_repository *repository, struct arena *arena,
                            const struct snapshot *snapshot, string_list *removed,
                            struct error *err);

/* Starts libgit2, which takes as long as reading a small state. Any thread may call it. */
void repository_warm_up(void);

/*
 * Saving takes three steps, so that the slow ones can run beside other work: repository_pack() only
 * compresses, repository_put() stores the bytes, and repository_commit() makes the snapshot,
 * durably, and fills in its id.
 */
int repository_pack(struct arena *arena, struct bytes stored, struct packed_content *content,
                    struct error *err);
int repository_put(struct snapshot_repository *repository, const struct packed_content *content,
                   struct error *err);
int repository_commit(struct snapshot_repository *repository, struct snapshot *snapshot,
                      const string_list *removed, struct error *err);

/* These two act on the snapshot that was just committed. */
int repository_confirm(struct snapshot_repository *repository, struct snapshot *snapshot,
                       struct error *err);
int repository_discard(struct snapshot_repository *repository, struct error *err);

/* Drops the snapshots and deletes their content. *packed is set if `git gc` has kept a copy. */
int repository_expire(struct snapshot_repository *repository, const snapshot_list *expired,
                      bool *packed, struct error *err);

#endif
