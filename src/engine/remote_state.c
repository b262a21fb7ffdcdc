#include "engine/remote_state.h"

#include "base/file.h"
#include "base/text.h"
#include "model/surroundings.h"
#include "model/value.h"

#include <string.h>

#define MOST_KEYS 4

/* The settings that tell one state from another. Without the first, nothing is known to match. */
static const struct {
    const char *type, *keys[MOST_KEYS];
} identities[] = {
    {"s3", {"key", "bucket", "workspace_key_prefix"}},
    {"gcs", {"bucket", "prefix"}},
    {"azurerm", {"key", "container_name", "storage_account_name"}},
    {"oss", {"bucket", "prefix", "key"}},
    {"cos", {"bucket", "prefix", "key"}},
    {"consul", {"path", "address", "datacenter"}},
    {"http", {"address"}},
};

/* Which object is meant is the state's to say. Where to ask, and as whom, is not. */
static const char *const s3_object[] = {"bucket", "key", "region", "workspace_key_prefix"};
static const char *const s3_access[] = {"endpoint",
                                        "endpoints.s3",
                                        "sts_endpoint",
                                        "endpoints.sts",
                                        "http_proxy",
                                        "https_proxy",
                                        "custom_ca_bundle",
                                        "use_path_style",
                                        "force_path_style",
                                        "profile",
                                        "role_arn",
                                        "external_id",
                                        "assume_role.role_arn",
                                        "assume_role.external_id",
                                        "access_key",
                                        "secret_key",
                                        "token",
                                        "sse_customer_key",
                                        "shared_credentials_file",
                                        "shared_credentials_files",
                                        "shared_config_files",
                                        "assume_role_with_web_identity"};

static const char *recorded(const struct state *state, const struct node *entry, const char *path)
{
    string_list found = {0};

    value_collect(state->graph, entry, &(string_list){&path, 1, 1}, &found);
    return found.count ? found.items[0] : NULL;
}

static const char *recorded_setting(const struct state *state, const struct node *entry,
                                    const char *name)
{
    return recorded(state, entry, arena_printf(state->arena, "config.%s", name));
}

static const char *workspace_of(const struct state *state, const struct node *entry)
{
    return text_or(recorded(state, entry, "workspace"), "default");
}

bool remote_state_is(const struct state *state, const struct node *entry, const struct state *other)
{
    const json_t *backend =
        other->store->tool ? terraform_backend(state->arena, other->store->directory) : NULL;
    const char *type = document_text(backend, "type");

    if (!text_is(type, recorded(state, entry, "backend")) ||
        !text_is(state_workspace(other), workspace_of(state, entry)))
        return false;
    for (size_t i = 0; i < COUNT_OF(identities); i++) {
        const char *const *keys = identities[i].keys;
        bool same = text_is(identities[i].type, type) && recorded_setting(state, entry, keys[0]);

        for (size_t k = 0; same && k < MOST_KEYS && keys[k]; k++)
            same = text_is(text_or(recorded_setting(state, entry, keys[k]), ""),
                           text_or(document_text(json_object_get(backend, "config"), keys[k]), ""));
        if (same)
            return true;
    }
    return false;
}

bool remote_state_is_readable(const struct state *state, const struct node *entry)
{
    const char *backend = recorded(state, entry, "backend");

    return text_is(backend, "local") || (text_is(backend, "s3") && !state->options->offline);
}

static void put(struct arena *arena, json_t *config, const char *path, const char *value)
{
    const char *dot = strchr(path, '.');

    if (dot) {
        const char *name = arena_strndup(arena, path, (size_t)(dot - path));

        if (!json_object_get(config, name))
            json_object_set_new(config, name, json_object());
        config = json_object_get(config, name);
    }
    json_object_set_new(config, dot ? dot + 1 : path,
                        text_ends(path, "path_style") ? json_boolean(text_is(value, "true"))
                                                      : document_string(value));
}

/* Leaves *value NULL if neither the files nor the state have the setting. */
static int read_access(struct state *state, const struct node *entry, const char *name,
                       const char **value, struct error *err)
{
    struct project *project = state->surroundings->project;
    const struct answer *answer =
        project->resource_argument(project, entry, arena_printf(state->arena, "config.%s", name));
    const char *key = span_text(state->arena, span_get(entry->entry, "index_key"));
    bool is_given = recorded_setting(state, entry, name);
    bool is_address = strstr(name, "endpoint") || strstr(name, "proxy");

    EACH (origin, answer->origins)
        is_given |= origin->kind != ORIGIN_EMPTY;
    *value = answer->text && *answer->text ? answer->text : NULL;
    /* each.key is taken from the state. */
    if (*value && is_address && key && strstr(*value, key))
        *value = NULL;
    if (is_given && !*value)
        return error_set(err, "the files give no literal value for its config.%s", name);
    return 0;
}

static int open_s3(struct state *state, const struct node *entry, struct store **store,
                   struct error *err)
{
    struct arena *arena = state->arena;
    json_t *config = document_own(arena, json_object());
    struct store_options options = state->store_options;
    const char *value;

    for (size_t i = 0; i < COUNT_OF(s3_object); i++)
        if ((value = recorded_setting(state, entry, s3_object[i])))
            put(arena, config, s3_object[i], value);
    for (size_t i = 0; i < COUNT_OF(s3_access); i++) {
        if (read_access(state, entry, s3_access[i], &value, err) < 0)
            return -1;
        if (value)
            put(arena, config, s3_access[i], value);
    }
    options.workspace = workspace_of(state, entry);
    return terraform_s3_open(arena, state->surroundings->project->directory, config, &options,
                             store, err);
}

static int open_local(struct state *state, const struct node *entry, struct store **store,
                      struct error *err)
{
    struct arena *arena = state->arena;
    const char *base = state->surroundings->project->directory;
    const char *workspace = workspace_of(state, entry);
    const char *path = path_from(
        arena, base, text_or(recorded_setting(state, entry, "path"), "terraform.tfstate"));
    const char *directory = path_directory(arena, path);

    if (!text_is(workspace, "default"))
        path = path_from(arena, base,
                         arena_printf(arena, "%s/%s/terraform.tfstate",
                                      text_or(recorded_setting(state, entry, "workspace_dir"),
                                              "terraform.tfstate.d"),
                                      workspace));
    path = path_relative(arena, path_resolve(arena, path));
    /* "-" would be standard input. */
    path = text_is(path, "-") ? "./-" : path;
    if (store_open(arena, &(struct place){PLACE_FILE, path}, &state->store_options, store, err) < 0)
        return -1;
    store_use_format(*store, state->graph->format->name);
    (*store)->directory = directory;
    return 0;
}

int remote_state_open(struct state *state, const struct node *entry, struct store **store,
                      struct error *err)
{
    *store = NULL;
    if (!remote_state_is_readable(state, entry))
        return 0;
    if (text_is(recorded(state, entry, "backend"), "local"))
        return open_local(state, entry, store, err);
    return open_s3(state, entry, store, err);
}
