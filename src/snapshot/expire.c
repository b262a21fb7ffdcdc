/* Dropping old snapshots: the branch is rebuilt without them, and their objects are deleted. */
#include "snapshot/gitdir.h"

#include "base/file.h"
#include "base/instant.h"
#include "base/map.h"
#include "base/text.h"

#include <unistd.h>

static void keep(struct gitdir *git, struct map *kept, const git_oid *id)
{
    *map_place(git->arena, kept, arena_strdup(git->arena, git_oid_tostr_s(id))) = git;
}

static int keep_tree(struct gitdir *git, const git_commit *commit, struct map *kept,
                     struct error *err)
{
    git_tree *tree;

    if (gitdir_check(git, git_commit_tree(&tree, commit), err) < 0)
        return -1;
    keep(git, kept, git_tree_id(tree));
    for (size_t i = 0; i < git_tree_entrycount(tree); i++)
        keep(git, kept, git_tree_entry_id(git_tree_entry_byindex(tree, i)));
    git_tree_free(tree);
    return 0;
}

static int delete_loose(struct gitdir *git, const struct map *kept, bool *packed, struct error *err)
{
    struct arena *arena = git->arena;
    const char *objects = path_join(arena, git->directory, "objects");
    string_list prefixes, names;

    if (file_list(arena, objects, &prefixes, err) < 0)
        return -1;
    EACH (prefix, prefixes) {
        const char *directory = path_join(arena, objects, *prefix);

        /* A write that was killed leaves a temporary file, which may hold a state too. */
        if (!file_is_directory(directory)) {
            unlink(directory);
            continue;
        }
        if (file_list(arena, directory, &names, err) < 0)
            return -1;
        *packed |= text_is(*prefix, "pack") && names.count;
        if (!text_glob("??", *prefix))
            continue;
        EACH (name, names)
            if (!map_get(kept, arena_printf(arena, "%s%s", *prefix, *name)) &&
                unlink(path_join(arena, directory, *name)) < 0)
                return error_errno(err, "cannot delete %s in %s", *name, directory);
    }
    return 0;
}

int gitdir_drop(struct gitdir *git, const struct map *trees, bool *packed, struct error *err)
{
    struct map kept = {0};
    bool any_kept = false;
    commit_list commits;
    git_oid tip;

    *packed = false;
    if (gitdir_log(git, &commits, err) < 0)
        return -1;
    for (size_t i = commits.count; i-- > 0;) {
        const git_commit *commit = commits.items[i];
        git_oid rebuilt;

        if (map_get(trees, git_oid_tostr_s(git_commit_tree_id(commit))))
            continue;
        if (keep_tree(git, commit, &kept, err) < 0 ||
            gitdir_commit(git, git_commit_tree_id(commit), any_kept ? &tip : NULL,
                          git_commit_time(commit) * SECOND, git_commit_message(commit), &rebuilt,
                          err) < 0)
            return -1;
        tip = rebuilt;
        any_kept = true;
        keep(git, &kept, &tip);
    }
    if (gitdir_set_tip(git, any_kept ? &tip : NULL, err) < 0)
        return -1;
    return delete_loose(git, &kept, packed, err);
}
