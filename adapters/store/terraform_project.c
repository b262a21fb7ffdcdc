/* What can be learnt of a Terraform or OpenTofu project without running either. */
#include "adapters/store/internal.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* The file's text, or "" if it cannot be read: the native tool will then say why. */
static const char *peek(struct arena *arena, const char *directory, const char *name)
{
    struct error ignored;
    struct bytes text;

    return file_read(arena, path_from(arena, directory, name), &text, &ignored) == 0 ? text.data
                                                                                     : "";
}

static const char *peek_data(struct arena *arena, const char *directory, const char *name)
{
    const char *data = text_or(text_from_environment("TF_DATA_DIR"), ".terraform");

    return peek(arena, directory, path_join(arena, data, name));
}

static string_list sources(struct arena *arena, const char *directory)
{
    static const char *const endings[] = {".tf", ".tf.json", ".tofu", ".tofu.json"};
    string_list names = {0}, found = {0};
    struct error ignored;

    file_list(arena, directory, &names, &ignored);
    EACH (name, names)
        for (size_t i = 0; i < COUNT_OF(endings); i++)
            if (**name != '.' && text_ends(*name, endings[i]))
                LIST_PUSH(arena, found, *name);
    return found;
}

static bool is_commented(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    at += strspn(at, " \t");
    return *at == '#' || text_starts(at, "//");
}

/*
 * Whether the word opens a block anywhere: `word` followed by `opener`. This is no HCL parser. A
 * false yes only sends statefix through the native tool, or makes it ask for a snapshot key.
 */
static bool has_block(struct arena *arena, const char *directory, const char *word, char opener)
{
    string_list names = sources(arena, directory);

    EACH (name, names) {
        const char *text = peek(arena, directory, *name);
        bool json = text_ends(*name, ".json");

        for (const char *at = text; (at = strstr(at, word)); at++) {
            const char *after = at + strlen(word);

            after += strspn(after, json ? "\": \t\r\n" : " \t");
            if (*after == (json ? '{' : opener) && !is_commented(text, at) &&
                (at == text || (!isalnum((unsigned char)at[-1]) && at[-1] != '_')))
                return true;
        }
    }
    return false;
}

bool terraform_is_project(struct arena *arena, const char *directory)
{
    return sources(arena, directory).count ||
           file_exists(path_join(arena, directory, "terragrunt.hcl"));
}

const char *terraform_workspace(struct arena *arena, const char *directory,
                                const struct store_options *options)
{
    const char *selected = text_trim(arena, peek_data(arena, directory, "environment"));

    return text_or(options->workspace, text_or(text_from_environment("TF_WORKSPACE"),
                                               *selected ? selected : "default"));
}

static const json_t *pointer_of(struct arena *arena, const char *directory)
{
    const char *text = peek_data(arena, directory, "terraform.tfstate");

    return document_own(arena, json_loads(text, JSON_DECODE_INT_AS_REAL, NULL));
}

const json_t *terraform_backend(struct arena *arena, const char *directory)
{
    return json_object_get(pointer_of(arena, directory), "backend");
}

static const char *local_path(struct arena *arena, const char *directory,
                              const struct store_options *options)
{
    const json_t *pointer = pointer_of(arena, directory);
    const json_t *backend = json_object_get(pointer, "backend");
    const json_t *config = json_object_get(backend, "config");
    const char *workspace = terraform_workspace(arena, directory, options);

    if (json_is_object(backend) ? !text_is(document_text(backend, "type"), "local")
                                : json_is_object(json_object_get(pointer, "state_store")) ||
                                      has_block(arena, directory, "backend", '"') ||
                                      has_block(arena, directory, "cloud", '{'))
        return NULL;
    if (text_is(workspace, "default"))
        return path_from(arena, directory,
                         text_or(document_text(config, "path"), "terraform.tfstate"));
    return path_from(
        arena, directory,
        arena_printf(arena, "%s/%s/terraform.tfstate",
                     text_or(document_text(config, "workspace_dir"), "terraform.tfstate.d"),
                     workspace));
}

bool terraform_is_local(struct arena *arena, const char *directory,
                        const struct store_options *options)
{
    return local_path(arena, directory, options) &&
           !file_exists(path_join(arena, directory, "terragrunt.hcl"));
}

bool terraform_is_encrypted(struct arena *arena, const char *directory,
                            const struct store_options *options)
{
    const char *path = local_path(arena, directory, options);

    if (path && file_exists(path))
        return file_tail_has(path, "\"encryption_version\"");
    return text_from_environment("TF_ENCRYPTION") || has_block(arena, directory, "encryption", '{');
}

const char *terraform_local_state(struct arena *arena, const char *directory,
                                  const struct store_options *options)
{
    const char *path = local_path(arena, directory, options);

    if (!path || !file_exists(path) || options->via_cli ||
        !terraform_is_local(arena, directory, options) ||
        terraform_is_encrypted(arena, directory, options))
        return NULL;
    return path;
}

/* Each tool writes its own registry's name into the lock file, and its own members in the pointer.
 */
const char *terraform_binary(struct arena *arena, const char *directory)
{
    const char *locks = peek(arena, directory, ".terraform.lock.hcl");
    const json_t *pointer = pointer_of(arena, directory);
    string_list names = sources(arena, directory);

    EACH (name, names)
        if (!text_ends(*name, ".tf") && !text_ends(*name, ".tf.json"))
            return "tofu";
    if (strstr(locks, ".opentofu.org/") || strstr(locks, "\"tofu init\""))
        return "tofu";
    if (strstr(locks, "\"terraform init\"") || json_object_get(pointer, "terraform_version"))
        return "terraform";
    if (process_find(arena, "tofu") && (pointer || has_block(arena, directory, "encryption", '{') ||
                                        !process_find(arena, "terraform")))
        return "tofu";
    return "terraform";
}
