/* Writing and reading snapshots. */
#include "snapshot/repository.h"

#include "base/crypto.h"
#include "base/document.h"
#include "base/encoding.h"
#include "base/instant.h"
#include "base/quote.h"
#include "base/text.h"
#include "snapshot/gitdir.h"
#include "snapshot/seal.h"

#include <string.h>

#define MANIFEST "snapshot.json"
#define REMOVED "removed.json"
#define WRITTEN "\nWritten: "

/*
 * git's own zlib and collision-checking SHA-1 take five times as long as zstd does. Below this size
 * that does not matter, and `git show` and `git diff` are worth more.
 */
#define PACK_FROM ((size_t)512 << 10)

struct snapshot_repository {
    struct gitdir git;
    const char *key;

    /* Of the snapshot that is being saved. */
    git_oid content;
    size_t content_size;
    const char *salt;
    git_oid tip_before;
    bool had_tip;
};

int repository_open(struct arena *arena, const char *directory, enum repository_access access,
                    const char *key, struct snapshot_repository **opened, struct error *err)
{
    *opened = ARENA_NEW(arena, struct snapshot_repository);
    (*opened)->key = key;
    return gitdir_open(arena, directory, access == REPOSITORY_WRITE, &(*opened)->git, err);
}

static const char *content_name(const struct snapshot *snapshot)
{
    if (snapshot->packed)
        return snapshot->encrypted ? "state.zst.sealed" : "state.zst";
    return snapshot->encrypted ? "state.sealed" : "state";
}

static const char *hex(struct arena *arena, const git_oid *id)
{
    return arena_strdup(arena, git_oid_tostr_s(id));
}

static int read_entry(struct snapshot_repository *repository, struct arena *arena,
                      const char *tree_id, const char *name, struct bytes *content,
                      struct error *err)
{
    git_tree_entry *entry = NULL;
    git_odb_object *blob = NULL;
    git_tree *tree = NULL;
    git_oid id;
    int code = git_oid_fromstr(&id, tree_id);

    if (code >= 0)
        code = git_tree_lookup(&tree, repository->git.repository, &id);
    if (code >= 0)
        code = git_tree_entry_bypath(&entry, tree, name);
    if (code >= 0)
        code = git_odb_read(&blob, repository->git.objects, git_tree_entry_id(entry));
    if (code >= 0) {
        struct buf copy = {0};

        buf_add(&copy, git_odb_object_data(blob), git_odb_object_size(blob));
        *content = buf_finish(&copy, arena);
    }
    git_odb_object_free(blob);
    git_tree_entry_free(entry);
    git_tree_free(tree);
    return code < 0 ? (gitdir_check(&repository->git, code, err), -1) : 0;
}

static size_t count_in(const json_t *manifest, const char *key)
{
    return (size_t)json_integer_value(json_object_get(manifest, key));
}

static int read_manifest(struct snapshot_repository *repository, const git_commit *commit,
                         struct snapshot *snapshot, struct error *err)
{
    struct arena *arena = repository->git.arena;
    const char *id = hex(arena, git_commit_tree_id(commit));
    const char *written = strstr(git_commit_message(commit), WRITTEN);
    struct bytes text;

    if (read_entry(repository, arena, id, MANIFEST, &text, err) < 0)
        return -1;

    const json_t *manifest = document_parse(arena, text);
    *snapshot = (struct snapshot){
        .id = id,
        .commit = hex(arena, git_commit_id(commit)),
        .action = document_text(manifest, "action"),
        .state = document_text(manifest, "state"),
        .format = document_text(manifest, "format"),
        .identity = document_text(manifest, "identity"),
        .undoes = document_text(manifest, "undoes"),
        .time = json_integer_value(json_object_get(manifest, "time_ms")),
        .size = count_in(manifest, "size"),
        .removed = count_in(manifest, "removed"),
        .encrypted = json_is_true(json_object_get(manifest, "encrypted")),
        .packed = json_is_true(json_object_get(manifest, "zstd")),
        .before = document_text(manifest, "before"),
        .planned = document_text(manifest, "planned"),
        .planned_resources = document_text(manifest, "planned_resources"),
        .salt = document_text(manifest, "salt"),
        .written = written ? text_trim(arena, written + strlen(WRITTEN)) : NULL,
    };
    if (count_in(manifest, "version") != SNAPSHOT_FORMAT || !snapshot->action || !snapshot->state ||
        !snapshot->format)
        return error_set(err, "snapshot %.*s in %s is damaged, or was made by a newer statefix",
                         SNAPSHOT_ID_DIGITS, id, repository->git.directory);
    return 0;
}

/* A name as the manifest has it, where bytes that are not UTF-8 have been replaced. */
static const char *as_recorded(struct arena *arena, const char *name)
{
    return json_string_value(document_own(arena, document_string(name)));
}

int repository_list(struct snapshot_repository *repository, const char *state,
                    snapshot_list *snapshots, struct error *err)
{
    const char *wanted = as_recorded(repository->git.arena, state);
    commit_list commits;

    *snapshots = (snapshot_list){0};
    if (gitdir_log(&repository->git, &commits, err) < 0)
        return -1;
    EACH (commit, commits) {
        struct snapshot snapshot;

        if (read_manifest(repository, *commit, &snapshot, err) < 0)
            return -1;
        if (!wanted || text_is(snapshot.state, wanted))
            LIST_PUSH(repository->git.arena, *snapshots, snapshot);
    }
    return 0;
}

int repository_read_state(struct snapshot_repository *repository, struct arena *arena,
                          const struct snapshot *snapshot, struct bytes *stored, struct error *err)
{
    if (snapshot->encrypted && !repository->key)
        return error_set(err,
                         "snapshot %.*s: it is encrypted; set " SNAPSHOT_KEY_VARIABLE
                         " to the key it was made with",
                         SNAPSHOT_ID_DIGITS, snapshot->id);
    if (read_entry(repository, arena, snapshot->id, content_name(snapshot), stored, err) < 0 ||
        (snapshot->encrypted && unseal_content(arena, repository->key, *stored, stored, err) < 0) ||
        (snapshot->packed && encoding_unpack(arena, *stored, COMPRESSION_ZSTD, stored, err) < 0))
        return error_wrap(err, "snapshot %.*s", SNAPSHOT_ID_DIGITS, snapshot->id);
    return 0;
}

int repository_read_removed(struct snapshot_repository *repository, struct arena *arena,
                            const struct snapshot *snapshot, string_list *removed,
                            struct error *err)
{
    struct bytes text;

    if (read_entry(repository, arena, snapshot->id, REMOVED, &text, err) < 0)
        return -1;
    *removed = document_texts(arena, document_parse(arena, text), "removed");
    return 0;
}

void repository_warm_up(void)
{
    gitdir_start_library();
}

int repository_pack(struct arena *arena, struct bytes stored, struct packed_content *content,
                    struct error *err)
{
    *content = (struct packed_content){stored, stored.size};
    if (stored.size < PACK_FROM)
        return 0;
    return encoding_encode(arena, stored, (struct encoding){.compression = COMPRESSION_ZSTD},
                           &content->bytes, err);
}

/* The snapshots of a repository share a salt, so that one derived key opens them all. */
static int choose_salt(struct snapshot_repository *repository, struct bytes *salt,
                       struct error *err)
{
    struct arena *arena = repository->git.arena;
    struct error ignored; /* damage to older snapshots must not prevent a new one */
    snapshot_list snapshots;

    repository_list(repository, NULL, &snapshots, &ignored);
    EACH (snapshot, snapshots)
        if (snapshot->salt && crypto_unbase64(arena, snapshot->salt, salt) &&
            salt->size == SEAL_SALT_SIZE)
            return 0;
    return crypto_random(arena, SEAL_SALT_SIZE, salt, err);
}

static int seal(struct snapshot_repository *repository, struct arena *arena, struct bytes *content,
                struct error *err)
{
    struct bytes salt;

    if (choose_salt(repository, &salt, err) < 0)
        return -1;
    repository->salt = crypto_base64(repository->git.arena, salt);
    return seal_content(arena, repository->key, salt.data, *content, content, err);
}

int repository_put(struct snapshot_repository *repository, const struct packed_content *content,
                   struct error *err)
{
    struct arena scratch = {0};
    struct bytes bytes = content->bytes;
    int result = repository->key ? seal(repository, &scratch, &bytes, err) : 0;

    repository->content_size = content->size;
    if (result == 0)
        result = gitdir_put_blob(&repository->git, bytes, content->size < PACK_FROM,
                                 &repository->content, err);
    arena_release(&scratch);
    return result;
}

static int put_document(struct snapshot_repository *repository, json_t *document, git_oid *id,
                        struct error *err)
{
    struct buf text = {0};

    document_dump(document_own(repository->git.arena, document), &text);
    return gitdir_put_blob(&repository->git, buf_finish(&text, repository->git.arena), true, id,
                           err);
}

static json_t *manifest_of(const struct snapshot *snapshot)
{
    return json_pack(
        "{si ss so ss so so sI sI sI sb sb so so so so}", "version", SNAPSHOT_FORMAT, "action",
        snapshot->action, "state", document_string(snapshot->state), "format", snapshot->format,
        "identity", document_string(snapshot->identity), "undoes",
        document_string(snapshot->undoes), "time_ms", (json_int_t)snapshot->time, "size",
        (json_int_t)snapshot->size, "removed", (json_int_t)snapshot->removed, "encrypted",
        snapshot->encrypted, "zstd", snapshot->packed, "before", document_string(snapshot->before),
        "planned", document_string(snapshot->planned), "planned_resources",
        document_string(snapshot->planned_resources), "salt", document_string(snapshot->salt));
}

static int put_tree(struct snapshot_repository *repository, const struct snapshot *snapshot,
                    const string_list *removed, git_oid *tree, struct error *err)
{
    const char *names[] = {MANIFEST, REMOVED, content_name(snapshot)};
    git_oid ids[] = {{{0}}, {{0}}, repository->content};
    git_treebuilder *builder = NULL;

    if (put_document(repository, manifest_of(snapshot), &ids[0], err) < 0 ||
        put_document(repository, json_pack("{so}", "removed", document_strings(removed)), &ids[1],
                     err) < 0)
        return -1;

    int code = git_treebuilder_new(&builder, repository->git.repository, NULL);
    for (size_t i = 0; i < COUNT_OF(names) && code >= 0; i++)
        code = git_treebuilder_insert(NULL, builder, names[i], &ids[i], GIT_FILEMODE_BLOB);
    if (code >= 0)
        code = git_treebuilder_write(tree, builder);
    git_treebuilder_free(builder);
    return gitdir_check(&repository->git, code, err);
}

/* Commits the snapshot's tree on top of the tip that the branch had before it. */
static int publish(struct snapshot_repository *repository, struct snapshot *snapshot,
                   struct error *err)
{
    struct buf message = {0};
    git_oid tree, commit;

    buf_printf(&message, "%.*s: before the %s of ", SNAPSHOT_ID_DIGITS, snapshot->id,
               snapshot->action);
    quote_printable(&message, snapshot->state);
    if (snapshot->undoes)
        buf_printf(&message, "\n\nRestores snapshot %.*s.\n", SNAPSHOT_ID_DIGITS, snapshot->undoes);
    else
        buf_printf(&message, "\n\nRemoves %zu; " REMOVED " lists them.\n", snapshot->removed);
    if (snapshot->written)
        buf_printf(&message, WRITTEN "%s\n", snapshot->written);

    const char *text = buf_finish(&message, repository->git.arena).data;
    if (gitdir_check(&repository->git, git_oid_fromstr(&tree, snapshot->id), err) < 0 ||
        gitdir_commit(&repository->git, &tree, repository->had_tip ? &repository->tip_before : NULL,
                      snapshot->time, text, &commit, err) < 0)
        return -1;
    snapshot->commit = hex(repository->git.arena, &commit);
    return gitdir_set_tip(&repository->git, &commit, err);
}

int repository_commit(struct snapshot_repository *repository, struct snapshot *snapshot,
                      const string_list *removed, struct error *err)
{
    int code =
        git_reference_name_to_id(&repository->tip_before, repository->git.repository, BRANCH);
    git_oid tree;

    repository->had_tip = code >= 0;
    snapshot->time = instant_now();
    snapshot->size = repository->content_size;
    snapshot->removed = removed->count;
    snapshot->encrypted = repository->key != NULL;
    snapshot->salt = repository->salt;
    snapshot->packed = snapshot->size >= PACK_FROM;
    if ((code != GIT_ENOTFOUND && gitdir_check(&repository->git, code, err) < 0) ||
        put_tree(repository, snapshot, removed, &tree, err) < 0)
        return -1;
    snapshot->id = hex(repository->git.arena, &tree);
    return publish(repository, snapshot, err);
}

int repository_confirm(struct snapshot_repository *repository, struct snapshot *snapshot,
                       struct error *err)
{
    return publish(repository, snapshot, err);
}

int repository_discard(struct snapshot_repository *repository, struct error *err)
{
    return gitdir_set_tip(&repository->git, repository->had_tip ? &repository->tip_before : NULL,
                          err);
}

int repository_expire(struct snapshot_repository *repository, const snapshot_list *expired,
                      bool *packed, struct error *err)
{
    struct map trees = {0};

    EACH (snapshot, *expired)
        *map_place(repository->git.arena, &trees, snapshot->id) = repository;
    return gitdir_drop(&repository->git, &trees, packed, err);
}
