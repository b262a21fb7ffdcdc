/* The git repository under an archive. Private to src/snapshot. */
#ifndef STATEFIX_SNAPSHOT_REPOSITORY_H
#define STATEFIX_SNAPSHOT_REPOSITORY_H

#include "snapshot/archive.h"

#include <git2.h>

#define SNAPSHOT_FORMAT 1
#define BRANCH "refs/heads/main"

struct archive {
    struct arena *arena;
    const char *directory, *key;
    git_repository *repository; /* NULL while the archive does not exist */
    git_odb *objects;
    int lock_fd;
    git_oid content; /* from archive_put() */
    size_t content_size;
    git_oid tip_before;
    bool had_tip;
};

typedef LIST(git_commit *) commit_list;

/* Turns a libgit2 result into this program's convention. */
int repository_check(const struct archive *archive, int code, struct error *err);

/* The branch's commits, newest first. The archive's arena owns them. */
int repository_log(struct archive *archive, commit_list *commits, struct error *err);

/* `tip` NULL removes the branch. */
int repository_set_tip(struct archive *archive, const git_oid *tip, struct error *err);

/* `parent` may be NULL. */
int repository_commit(struct archive *archive, const git_oid *tree, const git_oid *parent,
                      int64_t time, const char *message, git_oid *commit, struct error *err);

/* It may run beside other work: it uses no shared arena. */
int repository_put_blob(struct archive *archive, struct bytes content, bool compress, git_oid *id,
                        struct error *err);

/* guard.c: makes a damaged object an error. */
int repository_guard(struct archive *archive, struct error *err);

/* seal.c */
int seal_content(struct arena *arena, const char *key, struct bytes clear, struct bytes *sealed,
                 struct error *err);
int unseal_content(struct arena *arena, const char *key, struct bytes sealed, struct bytes *clear,
                   struct error *err);

#endif
