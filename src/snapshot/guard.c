/*
 * libgit2 1.5 never returns from reading a loose object that was cut short. This back end is asked
 * before libgit2's own, refuses such a file, and passes on everything else.
 */
#include "snapshot/gitdir.h"

#include "base/file.h"

#include <git2/sys/odb_backend.h>
#include <zlib.h>
#if __has_include(<git2/sys/errors.h>)
#include <git2/sys/errors.h>
#endif

#define AHEAD_OF_BUILT_IN 100

struct guard {
    git_odb_backend backend;
    const char *directory;
};

static bool inflates_to_its_end(struct bytes file)
{
    z_stream stream = {.next_in = (Bytef *)file.data, .avail_in = (uInt)file.size};
    Bytef discarded[1 << 14];
    int code = inflateInit(&stream);

    while (code == Z_OK) {
        stream.next_out = discarded;
        stream.avail_out = sizeof discarded;
        code = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    if (code == Z_MEM_ERROR)
        memory_exhausted();
    return code == Z_STREAM_END;
}

static int refuse_if_damaged(void **data, size_t *size, git_object_t *type,
                             git_odb_backend *backend, const git_oid *id)
{
    struct arena scratch = {0};
    const char *name = git_oid_tostr_s(id);
    const char *path = arena_printf(&scratch, "%s/objects/%.2s/%s",
                                    ((struct guard *)backend)->directory, name, name + 2);
    struct error err = {0};
    struct bytes file;
    int code = GIT_PASSTHROUGH;

    *data = NULL;
    *size = 0;
    *type = GIT_OBJECT_INVALID;
    if (file_exists(path) &&
        (file_read(&scratch, path, &file, &err) < 0 || !inflates_to_its_end(file))) {
        git_error_set_str(GIT_ERROR_ODB,
                          arena_printf(&scratch, "object %s is damaged or unreadable", name));
        code = GIT_ERROR;
    }
    arena_release(&scratch);
    return code;
}

static int list_nothing(git_odb_backend *backend, git_odb_foreach_cb callback, void *payload)
{
    (void)backend, (void)callback, (void)payload;
    return 0;
}

static void leave_to_arena(git_odb_backend *backend)
{
    (void)backend;
}

int gitdir_guard(struct gitdir *git, struct error *err)
{
    struct guard *guard = ARENA_NEW(git->arena, struct guard);

    guard->backend = (git_odb_backend){.version = GIT_ODB_BACKEND_VERSION,
                                       .read = refuse_if_damaged,
                                       .foreach = list_nothing,
                                       .free = leave_to_arena};
    guard->directory = git->directory;
    return gitdir_check(git, git_odb_add_backend(git->objects, &guard->backend, AHEAD_OF_BUILT_IN),
                        err);
}
