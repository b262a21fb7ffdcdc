/* Where Google Cloud credentials are looked for: as Terraform's provider does, and then gcloud. */
#include "adapters/probe/gcp/gcp.h"

#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>

struct session {
    const char *token, *problem;
};

static const char *const gcloud_default[] = {"gcloud", "auth", "application-default",
                                             "print-access-token", NULL};
static const char *const gcloud_own[] = {"gcloud", "auth", "print-access-token", NULL};

/* A value that is not a file's path is never shown, since it may be a key that was mangled. */
static int from_path_or_json(struct probe_context *context, const char *name, const char *value,
                             const char **token, struct error *err)
{
    struct arena *arena = context->arena;
    const char *text = text_trim(arena, value);

    if (*text != '{' && rest_read_secret(arena, value, &text, err) < 0)
        return error_set(err, "%s is neither JSON nor the path of a file that can be read", name);
    if (gcp_token_from(context, document_parse(arena, bytes_of(text)), token, err) < 0)
        return error_wrap(err, "%s", name);
    return 0;
}

/* NULL where nothing suggests that there is one, so that no other network's address is dialled. */
static const char *metadata_host(struct arena *arena)
{
    struct error ignored;
    struct bytes product;

    if (text_from_environment("GCE_METADATA_HOST") ||
        probe_is_on(text_from_environment("NO_GCE_CHECK")))
        return text_from_environment("GCE_METADATA_HOST");

    bool on_google = text_from_environment("K_SERVICE") || text_from_environment("CLOUD_RUN_JOB") ||
                     (file_read(arena, "/sys/class/dmi/id/product_name", &product, &ignored) == 0 &&
                      text_starts(product.data, "Google"));
    return on_google ? "169.254.169.254" : NULL;
}

static int from_metadata(struct probe_context *context, const char *host, const char **token,
                         struct error *err)
{
    struct rest_call *call = rest_call_to(
        context, "the metadata server",
        arena_printf(context->arena,
                     "http://%s/computeMetadata/v1/instance/service-accounts/default/token", host),
        NULL);

    call->local = true;
    LIST_PUSH(context->arena, call->headers, "Metadata-Flavor: Google");
    return rest_fetch_token(call, "access_token", token, err);
}

static int from_machine(struct probe_context *context, const char **token, struct error *err)
{
    struct arena *arena = context->arena;
    const char *directory = text_or(text_from_environment("CLOUDSDK_CONFIG"), "~/.config/gcloud");
    const char *path =
        path_from(arena, ".", path_join(arena, directory, "application_default_credentials.json"));
    const char *host = file_exists(path) ? NULL : metadata_host(arena);

    if (file_exists(path))
        return from_path_or_json(context, path, path, token, err);
    if (host)
        return from_metadata(context, host, token, err);
    return error_set(err, "GOOGLE_CREDENTIALS and GOOGLE_APPLICATION_CREDENTIALS are not set");
}

static int find_token(struct probe_context *context, const char **token, struct error *err)
{
    static const char *const variables[] = {"GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON",
                                            "GCLOUD_KEYFILE_JSON"};
    const char *path = text_from_environment("GOOGLE_APPLICATION_CREDENTIALS");
    struct error gcloud;

    if ((*token = text_or(text_from_environment("GOOGLE_OAUTH_ACCESS_TOKEN"),
                          text_from_environment("CLOUDSDK_AUTH_ACCESS_TOKEN"))))
        return 0;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (text_from_environment(variables[i]))
            return from_path_or_json(context, variables[i], text_from_environment(variables[i]),
                                     token, err);
    if ((path ? from_path_or_json(context, "GOOGLE_APPLICATION_CREDENTIALS", path, token, err)
              : from_machine(context, token, err)) == 0)
        return 0;
    /* gcloud reads the same files, and knows the rarer sources of a federated token. */
    if (rest_token_from(context, gcloud_default, token, &gcloud) == 0 ||
        (!path && rest_token_from(context, gcloud_own, token, &gcloud) == 0))
        return 0;
    return error_set(err, "%s, and %s", arena_strdup(context->arena, err->text), gcloud.text);
}

static struct rest_api api_of(struct probe_context *context, const char *service, const char *token)
{
    static const struct {
        const char *service, *title;
    } titles[] = {{"compute", "Compute Engine"}, {"container", "GKE"}, {"sqladmin", "Cloud SQL"}};
    const json_t *endpoints = json_object_get(json_object_get(context->config, "gcp"), "endpoints");
    struct rest_api api = {context, service,
                           arena_printf(context->arena, "https://%s.googleapis.com", service),
                           document_text(endpoints, service), token};

    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (text_is(titles[i].service, service))
            api.name = titles[i].title;
    return api;
}

static int impersonate(struct probe_context *context, const char *account, const char **token,
                       struct error *err)
{
    struct rest_api api = api_of(context, "iamcredentials", NULL);

    if (!text_is_word(account, "@.-_"))
        return error_set(err, "the service account to impersonate is not an email address");
    if (gcp_impersonate(context,
                        arena_printf(context->arena,
                                     "%s/v1/projects/-/serviceAccounts/%s:generateAccessToken",
                                     rest_root(&api), account),
                        NULL, token, err) < 0)
        return error_wrap(err, "%s", account);
    return 0;
}

/* `account` is the service account to impersonate, or NULL. */
static const struct session *session_for(struct probe_context *context, const char *account)
{
    struct session *session = probe_session(
        context, arena_printf(context->arena, "gcp %s", text_or(account, "")), sizeof *session);
    struct error err;

    if (session->token || session->problem)
        return session;
    if (account)
        *session = *session_for(context, NULL);
    if (!session->problem && (account ? impersonate(context, account, &session->token, &err)
                                      : find_token(context, &session->token, &err)) < 0)
        *session = (struct session){.problem = arena_strdup(context->arena, err.text)};
    return session;
}

int gcp_api_for(struct probe_context *context, const char *service, const json_t *settings,
                const struct rest_api **api, struct error *err)
{
    const char *providers = probe_setting(settings, "impersonate_service_account");
    const struct session *session = providers ? session_for(context, providers) : NULL;
    struct rest_api *made = ARENA_NEW(context->arena, struct rest_api);

    /* Whoever may not act as the provider does may still be allowed to read. */
    if (!session || session->problem)
        session = session_for(context, text_from_environment("GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"));
    if (session->problem)
        return error_set(err, "no Google Cloud credentials: %s", session->problem);
    *made = api_of(context, service, session->token);
    *api = made;
    return 0;
}
