/* A kubeconfig user's credentials: certificates, tokens and exec plugins. */
#include "adapters/probe/kubernetes/kubeconfig.h"

#include "base/crypto.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/process.h"
#include "base/text.h"
#include "base/yaml.h"

#include <string.h>

/* A plugin may have to start an interpreter and sign in, which takes longer than a request. */
#define LEAST_PLUGIN_TIME (30 * SECOND)

static void add_header(struct arena *arena, struct kube_credentials *credentials, const char *start,
                       const char *value)
{
    if (value)
        LIST_PUSH(arena, credentials->headers, arena_printf(arena, "%s %s", start, value));
}

static json_t *cluster_info(struct arena *arena, const struct kube_context *context)
{
    const json_t *settings = context->cluster.settings, *extension;
    json_t *cluster = json_pack("{so}", "server", document_string(context->server));
    size_t i;

    if (context->authority.size)
        json_object_set_new(cluster, "certificate-authority-data",
                            json_string(crypto_base64(arena, context->authority)));
    if (kube_setting(settings, "tls-server-name"))
        json_object_set(cluster, "tls-server-name", json_object_get(settings, "tls-server-name"));
    if (kube_setting(settings, "proxy-url"))
        json_object_set(cluster, "proxy-url", json_object_get(settings, "proxy-url"));
    json_array_foreach (json_object_get(settings, "extensions"), i, extension)
        if (text_is(document_text(extension, "name"), "client.authentication.k8s.io/exec"))
            json_object_set(cluster, "config", json_object_get(extension, "extension"));
    return cluster;
}

static const char *const *plugin_environment(struct arena *arena,
                                             const struct kube_context *context, const json_t *exec)
{
    json_t *spec = json_pack("{sb}", "interactive", false);
    json_t *info = json_pack("{ss so so}", "kind", "ExecCredential", "apiVersion",
                             document_string(kube_setting(exec, "apiVersion")), "spec", spec);
    string_list environment = {0};
    struct buf text = {0};
    const json_t *variable;
    size_t i;

    if (yaml_is_true(json_object_get(exec, "provideClusterInfo")))
        json_object_set_new(spec, "cluster", cluster_info(arena, context));
    json_array_foreach (json_object_get(exec, "env"), i, variable)
        if (kube_setting(variable, "name"))
            LIST_PUSH(arena, environment,
                      arena_printf(arena, "%s=%s", document_text(variable, "name"),
                                   text_or(document_text(variable, "value"), "")));
    buf_puts(&text, "KUBERNETES_EXEC_INFO=");
    document_dump(document_own(arena, info), &text);
    LIST_PUSH(arena, environment, buf_finish(&text, arena).data);
    LIST_PUSH(arena, environment, NULL);
    return environment.items;
}

static int read_plugin_output(struct arena *arena, const json_t *exec, struct bytes output,
                              struct kube_credentials *credentials, struct error *err)
{
    const json_t *reply = document_parse(arena, output);
    const json_t *status = json_object_get(reply, "status");
    const char *token = kube_setting(status, "token");
    const char *certificate = kube_setting(status, "clientCertificateData");
    const char *key = kube_setting(status, "clientKeyData");
    const char *expires = kube_setting(status, "expirationTimestamp");

    if (!text_is(document_text(reply, "kind"), "ExecCredential") ||
        !text_is(document_text(reply, "apiVersion"), kube_setting(exec, "apiVersion")))
        return error_set(err, "it printed no ExecCredential of the kubeconfig's apiVersion");
    if (!token && !(certificate && key))
        return error_set(err, "it gave neither a token nor a certificate with its key");
    add_header(arena, credentials, "Authorization: Bearer", token);
    if (certificate && key) {
        credentials->certificate = bytes_of(certificate);
        credentials->key = bytes_of(key);
    }
    credentials->expires = expires ? instant_parse(expires) : 0;
    return 0;
}

static int run_plugin(struct probe_context *probes, const struct kube_context *context,
                      const json_t *exec, struct kube_credentials *credentials, struct error *err)
{
    struct arena *arena = probes->arena;
    const char *command = kube_setting(exec, "command");
    string_list argv = {0};
    const json_t *argument;
    size_t i;

    if (!command)
        return error_set(err, "its exec plugin names no command");
    LIST_PUSH(arena, argv,
              strchr(command, '/') ? path_from(arena, context->user.directory, command) : command);
    json_array_foreach (json_object_get(exec, "args"), i, argument)
        LIST_PUSH(arena, argv, text_or(json_string_value(argument), ""));
    LIST_PUSH(arena, argv, NULL);

    struct process plugin = {
        .argv = argv.items,
        .environment = plugin_environment(arena, context, exec),
        .timeout = probes->timeout > LEAST_PLUGIN_TIME ? probes->timeout : LEAST_PLUGIN_TIME,
    };
    if (process_run(arena, &plugin, err) < 0)
        return error_wrap(err, "its exec plugin");
    /* What it printed on standard output may be a credential, and is never quoted. */
    plugin.output = plugin.status ? bytes_of("") : plugin.output;
    if (plugin.status)
        return error_set(err, "its exec plugin %s failed with status %d: %s", command,
                         plugin.status, url_redact(arena, process_complaint(arena, &plugin)));
    if (read_plugin_output(arena, exec, plugin.output, credentials, err) < 0)
        return error_wrap(err, "its exec plugin %s", command);
    return 0;
}

static int find_authorization(struct arena *arena, const struct kube_entry *user,
                              struct kube_credentials *credentials, struct error *err)
{
    const json_t *provider = json_object_get(user->settings, "auth-provider");
    const char *token = kube_setting(user->settings, "token");
    const char *path = kube_setting(user->settings, "tokenFile");
    const char *name = kube_setting(user->settings, "username");
    const char *password = text_or(kube_setting(user->settings, "password"), "");
    struct bytes text;

    if (path && file_read(arena, path_from(arena, user->directory, path), &text, err) == 0)
        token = text_trim(arena, text.data);
    else if (path && !token)
        return -1;
    if (!token && json_is_object(provider) &&
        !(token = kube_setting(json_object_get(provider, "config"), "id-token")))
        return error_set(err, "its auth-provider holds no id-token; use an exec plugin");
    if (token)
        add_header(arena, credentials, "Authorization: Bearer", token);
    else if (name)
        add_header(arena, credentials, "Authorization: Basic",
                   crypto_base64(arena, bytes_of(arena_printf(arena, "%s:%s", name, password))));
    return 0;
}

int kube_credentials_find(struct probe_context *probes, const struct kube_context *context,
                          struct kube_credentials *credentials, struct error *err)
{
    const struct kube_entry *user = &context->user;
    const json_t *exec = json_object_get(user->settings, "exec"), *group;
    struct arena *arena = probes->arena;
    size_t i;

    *credentials = (struct kube_credentials){0};
    if (kube_entry_pem(arena, user, "client-certificate", &credentials->certificate, err) < 0 ||
        kube_entry_pem(arena, user, "client-key", &credentials->key, err) < 0 ||
        find_authorization(arena, user, credentials, err) < 0)
        return -1;
    if (!credentials->certificate.size != !credentials->key.size)
        return error_set(err, "its user has only one of a client certificate and its key");
    if (json_is_object(exec) && !credentials->headers.count && !credentials->key.size &&
        run_plugin(probes, context, exec, credentials, err) < 0)
        return -1;
    /* Ignoring these would act with more rights than the context was given. */
    add_header(arena, credentials, "Impersonate-User:", kube_setting(user->settings, "as"));
    add_header(arena, credentials, "Impersonate-Uid:", kube_setting(user->settings, "as-uid"));
    json_array_foreach (json_object_get(user->settings, "as-groups"), i, group)
        add_header(arena, credentials, "Impersonate-Group:", json_string_value(group));
    return 0;
}
