/* Finding and merging kubeconfig files, as kubectl does. */
#include "adapters/probe/kubernetes/kubeconfig.h"

#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"
#include "model/kubeconfig.h"

#include <string.h>

/* A pod's service account as a kubeconfig, which lacks only its server. */
#define IN_CLUSTER                                                                                 \
    "{\"current-context\": \"in-cluster\","                                                        \
    "\"contexts\": [{\"name\": \"in-cluster\", \"context\": {\"cluster\": \"own\", \"user\": "     \
    "\"own\"}}],"                                                                                  \
    "\"clusters\": [{\"name\": \"own\", \"cluster\": {\"certificate-authority\": \"ca.crt\"}}],"   \
    "\"users\": [{\"name\": \"own\", \"user\": {\"tokenFile\": \"token\"}}]}"

struct merger {
    struct arena *arena;
    struct kube_config *config;
    struct map clusters, users, contexts; /* of struct kube_entry, by name */
    string_list context_names;
};

const char *kube_setting(const json_t *settings, const char *key)
{
    const char *text = document_text(settings, key);

    return text && *text ? text : NULL;
}

int kube_entry_pem(struct arena *arena, const struct kube_entry *entry, const char *key,
                   struct bytes *pem, struct error *err)
{
    const char *data = kube_setting(entry->settings, arena_printf(arena, "%s-data", key));
    const char *path = kube_setting(entry->settings, key);

    *pem = (struct bytes){0};
    if (data) {
        string_list lines = text_split(arena, data, " \t\r\n");

        return crypto_unbase64(arena, text_join(arena, &lines, ""), pem)
                   ? 0
                   : error_set(err, "its %s-data is not base64", key);
    }
    return path ? file_read(arena, path_from(arena, entry->directory, path), pem, err) : 0;
}

const char *kube_server_normal(struct arena *arena, const char *server)
{
    struct url url;

    if (!server || !*server)
        return NULL;
    if (!strstr(server, "://"))
        server = arena_printf(arena, "https://%s", server);
    if (!url_parse(arena, server, &url))
        return NULL;

    bool usual_port = url.port == (text_is(url.scheme, "https") ? 443 : 80);
    return arena_printf(arena, "%s://%s%s", url.scheme,
                        text_lower(arena, usual_port ? url.host : url.authority), url.path);
}

static const char *without_spaces(struct arena *arena, const char *text)
{
    string_list pieces = text_split(arena, text, " \t\r\n");

    return text_join(arena, &pieces, "");
}

bool kube_context_trusts(struct arena *arena, const struct kube_context *context,
                         const char *authority)
{
    struct bytes decoded;

    if (!authority || !context->authority.size)
        return false;
    authority = without_spaces(arena, authority);
    if (crypto_unbase64(arena, authority, &decoded))
        authority = without_spaces(arena, decoded.data);
    return text_starts(authority, "-----BEGINCERTIFICATE-----") &&
           strstr(authority, "-----ENDCERTIFICATE-----") &&
           strstr(without_spaces(arena, context->authority.data), authority);
}

static void merge_section(struct merger *merger, const json_t *file, const char *directory,
                          const char *field, struct map *into)
{
    const json_t *item;
    size_t i;

    json_array_foreach (json_object_get(file, arena_printf(merger->arena, "%ss", field)), i, item) {
        const char *name = document_text(item, "name");

        if (!name || map_get(into, name))
            continue;

        struct kube_entry *entry = ARENA_NEW(merger->arena, struct kube_entry);
        *entry = (struct kube_entry){json_object_get(item, field), directory};
        *map_place(merger->arena, into, name) = entry;
        if (into == &merger->contexts)
            LIST_PUSH(merger->arena, merger->context_names, name);
    }
}

static void merge(struct merger *merger, const json_t *file, const char *directory)
{
    merge_section(merger, file, directory, "cluster", &merger->clusters);
    merge_section(merger, file, directory, "user", &merger->users);
    merge_section(merger, file, directory, "context", &merger->contexts);
    merger->config->current =
        text_or(merger->config->current, kube_setting(file, "current-context"));
}

static int merge_file(struct merger *merger, const char *path, struct error *err)
{
    const char *directory = path_resolve(merger->arena, path_directory(merger->arena, path));
    struct bytes text;
    json_t *file;

    if (file_read(merger->arena, path, &text, err) < 0)
        return -1;
    if (kubeconfig_parse(merger->arena, text, &file, err) < 0)
        return error_wrap(err, "the kubeconfig %s", path);
    merge(merger, file, directory);
    return 0;
}

static int resolve(struct merger *merger, struct kube_context *context, struct error *err)
{
    const struct kube_entry *own = map_get(&merger->contexts, context->name);
    const char *user_name = kube_setting(own->settings, "user");
    const struct kube_entry *user = user_name ? map_get(&merger->users, user_name) : NULL;

    context->cluster_name = text_or(kube_setting(own->settings, "cluster"), "");

    const struct kube_entry *cluster = map_get(&merger->clusters, context->cluster_name);
    if (!cluster)
        return error_set(err, "its cluster \"%s\" is not defined", context->cluster_name);
    context->cluster = *cluster;
    context->server = kube_server_normal(merger->arena, kube_setting(cluster->settings, "server"));
    if (!context->server)
        return error_set(err, "its server is not an http or https URL");
    if (user_name && !user)
        return error_set(err, "its user \"%s\" is not defined", user_name);
    if (user)
        context->user = *user;
    return kube_entry_pem(merger->arena, cluster, "certificate-authority", &context->authority,
                          err);
}

static void resolve_all(struct merger *merger)
{
    struct error err;

    EACH (name, merger->context_names) {
        struct kube_context *context = ARENA_NEW(merger->arena, struct kube_context);

        context->name = *name;
        if (resolve(merger, context, &err) < 0)
            context->problem =
                arena_printf(merger->arena, "the context %s cannot be used: %s", *name, err.text);
        LIST_PUSH(merger->arena, merger->config->contexts, context);
    }
}

static void load_files(struct arena *arena, const string_list *paths, bool required,
                       struct kube_config *config)
{
    struct merger merger = {.arena = arena, .config = config};
    struct error err;

    EACH (written, *paths) {
        const char *path = text_starts(*written, "~/") ? path_from(arena, ".", *written) : *written;

        if ((required || file_exists(path)) && merge_file(&merger, path, &err) < 0) {
            config->problem = arena_strdup(arena, err.text);
            return;
        }
    }
    resolve_all(&merger);
}

static void load_service_account(struct arena *arena, struct kube_config *config)
{
    const char *host = text_from_environment("KUBERNETES_SERVICE_HOST");
    const char *port = text_from_environment("KUBERNETES_SERVICE_PORT");
    const char *directory = text_or(text_from_environment("STATEFIX_SERVICE_ACCOUNT_DIR"),
                                    "/var/run/secrets/kubernetes.io/serviceaccount");
    struct merger merger = {.arena = arena, .config = config};

    if (!host || !port || !file_exists(path_join(arena, directory, "token")))
        return;

    const char *server =
        arena_printf(arena, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    json_t *file = document_parse(arena, bytes_of(IN_CLUSTER));
    json_object_set_new((json_t *)kubeconfig_entry(file, "clusters", "own", "cluster"), "server",
                        document_string(server));
    merge(&merger, file, directory);
    resolve_all(&merger);
    config->in_cluster = true;
}

static bool is_empty(const struct kube_config *config)
{
    return !config->contexts.count && !config->problem;
}

static void load(struct probe_context *probes, kube_config_list *configs)
{
    struct arena *arena = probes->arena;
    const json_t *settings = json_object_get(probes->config, "kubernetes");
    string_list chosen = document_texts(arena, settings, "kubeconfig");
    string_list kubectls =
        text_split(arena, text_or(text_from_environment("KUBECONFIG"), "~/.kube/config"), ":");
    string_list terraforms =
        text_split(arena,
                   text_or(text_from_environment("KUBE_CONFIG_PATH"),
                           text_or(text_from_environment("KUBE_CONFIG_PATHS"), "")),
                   ":");
    const char *pinned = document_text(settings, "context");
    struct kube_config *first = ARENA_NEW(arena, struct kube_config);
    struct kube_config *second = ARENA_NEW(arena, struct kube_config);

    *first = (struct kube_config){.current = pinned, .pinned = pinned};
    *second = (struct kube_config){.current = text_or(pinned, text_from_environment("KUBE_CTX")),
                                   .pinned = pinned};
    load_files(arena, chosen.count ? &chosen : &kubectls, chosen.count, first);
    if (!chosen.count)
        load_files(arena, &terraforms, false, second);
    if (!chosen.count && is_empty(first) && is_empty(second))
        load_service_account(arena, first);
    if (!is_empty(first) || is_empty(second))
        LIST_PUSH(arena, *configs, first);
    if (!is_empty(second))
        LIST_PUSH(arena, *configs, second);
}

const kube_config_list *kube_configs_load(struct probe_context *probes)
{
    kube_config_list *configs = probe_session(probes, "kubeconfig", sizeof *configs);

    if (!configs->count)
        load(probes, configs);
    return configs;
}

const struct kube_config *kube_config_load(struct probe_context *probes)
{
    return kube_configs_load(probes)->items[0];
}

int kube_config_choose(struct probe_context *probes, const char *name,
                       const struct kube_context **context, struct error *err)
{
    return kube_config_pick(probes->arena, kube_config_load(probes), name, context, err);
}

int kube_config_pick(struct arena *arena, const struct kube_config *config, const char *name,
                     const struct kube_context **context, struct error *err)
{
    string_list names = {0};

    name = text_or(name, config->current);
    if (config->problem)
        return error_set(err, "%s", config->problem);
    if (!config->contexts.count)
        return error_set(err, "no kubeconfig with a context was found; set KUBECONFIG, or "
                              "kubernetes.kubeconfig in statefix.yaml");
    EACH (each, config->contexts) {
        LIST_PUSH(arena, names, (*each)->name);
        if (text_is((*each)->name, name)) {
            *context = *each;
            return (*each)->problem ? error_set(err, "%s", (*each)->problem) : 0;
        }
    }
    return error_set(err, "the kubeconfig has no %s%s; its contexts are %s",
                     name ? "context " : "current context", text_or(name, ""),
                     text_join(arena, &names, ", "));
}
