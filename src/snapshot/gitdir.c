#include "snapshot/gitdir.h"

#include "base/crypto.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MARKER "statefix-format"

/*
 * Written here, not by git_repository_init(), so that each file appears whole and a run that was
 * killed half way is finished by the next. HEAD comes last: without it the repository is empty.
 */
static const struct {
    const char *name, *content;
} skeleton[] = {
    {MARKER, "1\n"},
    {".gitignore", "*\n"},
    {"objects", NULL},
    {"refs/heads", NULL},
    {"config", "[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n"},
    {"HEAD", "ref: " BRANCH "\n"},
};

int gitdir_check(const struct gitdir *git, int code, struct error *err)
{
    const git_error *cause = code < 0 ? git_error_last() : NULL;

    if (code >= 0)
        return 0;
    return error_set(err,
                     "cannot use the snapshots in %s: %s. If they are damaged, `git fsck` there "
                     "says how; move the directory aside, or give another with --snapshot-dir",
                     git->directory, cause ? cause->message : "unknown cause");
}

static int check_marker(const struct gitdir *git, struct error *err)
{
    const char *path = path_join(git->arena, git->directory, MARKER);
    string_list names;
    struct bytes text;

    if (file_exists(path)) {
        if (file_read(git->arena, path, &text, err) < 0)
            return -1;
        if (strtol(text.data, NULL, 10) != SNAPSHOT_FORMAT)
            return error_set(err,
                             "the snapshots in %s are in a format that this statefix does not "
                             "know; upgrade it",
                             git->directory);
        return 0;
    }
    if (file_list(git->arena, git->directory, &names, err) < 0)
        return -1;
    /* The marker is looked for again, since another statefix may be creating the repository. */
    EACH (name, names)
        if (!text_starts(*name, ".statefix-tmp-") && !text_is(*name, "lost+found") &&
            !file_exists(path))
            return error_set(err,
                             "%s holds other files, and is not statefix's; give a new or empty "
                             "directory with --snapshot-dir",
                             git->directory);
    return 0;
}

static int create_and_lock(struct gitdir *git, struct error *err)
{
    struct arena *arena = git->arena;
    const char *directory = git->directory;

    if (file_make_directories(directory, 0700, err) < 0)
        return error_wrap(err,
                          "no snapshot can be kept, so nothing is written (see --snapshot-dir)");
    if ((git->lock_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(err, "cannot open %s", directory);
    while (flock(git->lock_fd, LOCK_EX) < 0)
        if (errno != EINTR)
            return error_errno(err, "cannot lock %s", directory);
    if (check_marker(git, err) < 0)
        return -1;
    if (fchmod(git->lock_fd, 0700) < 0)
        return error_errno(err, "cannot make %s private", directory);
    for (size_t i = 0; i < COUNT_OF(skeleton); i++) {
        const char *path = path_join(arena, directory, skeleton[i].name);

        if (!file_size(path) &&
            (skeleton[i].content ? file_replace(path, bytes_of(skeleton[i].content), 0600, err)
                                 : file_make_directories(path, 0700, err)) < 0)
            return -1;
    }
    /* No other statefix is running here, so a lock on the branch was left by one that died. */
    unlink(path_join(arena, directory, BRANCH ".lock"));
    if (file_sync_directory(path_join(arena, directory, "refs"), err) < 0)
        return -1;
    return file_sync_directory(path_directory(arena, path_resolve(arena, directory)), err);
}

static void close_repository(void *object)
{
    struct gitdir *git = object;

    git_odb_free(git->objects);
    git_repository_free(git->repository);
    if (git->lock_fd >= 0)
        close(git->lock_fd);
}

static int library_code;

static void start_library(void)
{
    static const int levels[] = {GIT_CONFIG_LEVEL_SYSTEM, GIT_CONFIG_LEVEL_XDG,
                                 GIT_CONFIG_LEVEL_GLOBAL};
    int code = git_libgit2_init();

    /* The user's git configuration has no say here, and nothing in a repository is ever run. */
    for (size_t i = 0; i < COUNT_OF(levels) && code >= 0; i++)
        code = git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, levels[i], "");
#if LIBGIT2_VER_MAJOR > 1 || LIBGIT2_VER_MINOR >= 5
    if (code >= 0)
        code = git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
#endif
    if (code >= 0)
        code = git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
    library_code = code;
}

int gitdir_start_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_library);
    return library_code;
}

int gitdir_open(struct arena *arena, const char *directory, bool writing, struct gitdir *git,
                struct error *err)
{
    *git = (struct gitdir){.arena = arena, .directory = directory, .lock_fd = -1};
    arena_defer(arena, close_repository, git);
    if ((writing ? create_and_lock(git, err) : check_marker(git, err)) < 0)
        return -1;
    if (!file_exists(path_join(arena, directory, "HEAD")))
        return 0;
    if (gitdir_check(git, gitdir_start_library(), err) < 0)
        return -1;

    int code = git_repository_open_bare(&git->repository, directory);
    if (code >= 0)
        code = git_repository_odb(&git->objects, git->repository);
    return gitdir_check(git, code, err) < 0 ? -1 : gitdir_guard(git, err);
}

/* A loose object's file: one zlib stream of a header, a NUL and the content. */
static struct bytes loose_blob(struct arena *arena, struct bytes content, int level)
{
    const char *header = arena_printf(arena, "blob %zu", content.size);
    z_stream stream = {.next_in = (Bytef *)header, .avail_in = (uInt)strlen(header) + 1};

    if (deflateInit(&stream, level) != Z_OK)
        memory_exhausted();
    stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in + content.size);

    char *file = arena_array(arena, stream.avail_out, 1);
    stream.next_out = (Bytef *)file;
    deflate(&stream, Z_NO_FLUSH);
    stream.next_in = (Bytef *)content.data;
    stream.avail_in = (uInt)content.size;
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
        memory_exhausted();
    deflateEnd(&stream);
    return (struct bytes){file, stream.total_out};
}

/*
 * Not git_odb_write(): that trusts a damaged object which already has the id, and it compresses
 * what is already packed, which takes a third of a prune.
 */
int gitdir_put_blob(struct gitdir *git, struct bytes content, bool compress, git_oid *id,
                    struct error *err)
{
    struct arena scratch = {0};
    char name[GIT_OID_HEXSZ + 1];

    if (gitdir_check(git, git_odb_hash(id, content.data, content.size, GIT_OBJECT_BLOB), err) < 0)
        return -1;
    git_oid_tostr(name, sizeof name, id);

    const char *directory = arena_printf(&scratch, "%s/objects/%.2s", git->directory, name);
    struct bytes file = loose_blob(&scratch, content, compress ? Z_BEST_SPEED : Z_NO_COMPRESSION);
    int result = 0;

    if (file_make_directories(directory, 0700, err) < 0 ||
        file_replace(path_join(&scratch, directory, name + 2), file, 0444, err) < 0)
        result = -1;
    arena_release(&scratch);
    return result;
}

static void free_commit(void *commit)
{
    git_commit_free(commit);
}

int gitdir_log(struct gitdir *git, commit_list *commits, struct error *err)
{
    git_oid tip;
    int code =
        git->repository ? git_reference_name_to_id(&tip, git->repository, BRANCH) : GIT_ENOTFOUND;

    *commits = (commit_list){0};
    if (code == GIT_ENOTFOUND)
        return 0;
    for (const git_oid *next = &tip; code >= 0 && next;) {
        git_commit *commit;

        if ((code = git_commit_lookup(&commit, git->repository, next)) < 0)
            break;
        arena_defer(git->arena, free_commit, commit);
        LIST_PUSH(git->arena, *commits, commit);
        next = git_commit_parentcount(commit) ? git_commit_parent_id(commit, 0) : NULL;
    }
    return gitdir_check(git, code, err);
}

int gitdir_set_tip(struct gitdir *git, const git_oid *tip, struct error *err)
{
    git_reference *reference = NULL;

    /* libgit2 syncs an object and its directory, but not the name of a directory that is new. */
    if (file_sync_directory(path_join(git->arena, git->directory, "objects"), err) < 0)
        return -1;

    int code = tip ? git_reference_create(&reference, git->repository, BRANCH, tip, 1, NULL)
                   : git_reference_remove(git->repository, BRANCH);

    git_reference_free(reference);
    return gitdir_check(git, code, err);
}

int gitdir_commit(struct gitdir *git, const git_oid *tree_id, const git_oid *parent_id,
                  int64_t time, const char *message, git_oid *commit, struct error *err)
{
    git_signature *signature = NULL;
    git_commit *parent = NULL;
    git_tree *tree = NULL;
    int code = git_signature_new(&signature, "statefix", "statefix@localhost", time / SECOND, 0);

    if (code >= 0)
        code = git_tree_lookup(&tree, git->repository, tree_id);
    if (code >= 0 && parent_id)
        code = git_commit_lookup(&parent, git->repository, parent_id);
    if (code >= 0)
        code = git_commit_create_v(commit, git->repository, NULL, signature, signature, NULL,
                                   message, tree, parent ? 1 : 0, parent);
    git_commit_free(parent);
    git_tree_free(tree);
    git_signature_free(signature);
    return gitdir_check(git, code, err);
}
