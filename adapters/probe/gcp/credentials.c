/* Google's credentials files: keys, users, workload identity federation and impersonation. */
#include "adapters/probe/gcp/gcp.h"

#include "adapters/probe/jwt.h"
#include "base/crypto.h"
#include "base/text.h"

#define SCOPE "https://www.googleapis.com/auth/cloud-platform"
#define OAUTH_URL "https://oauth2.googleapis.com/token"
#define STS_URL "https://sts.googleapis.com/v1/token"

static const char *parameter_from(struct arena *arena, const json_t *file, const char *key)
{
    return url_parameter(arena, key, probe_setting(file, key));
}

static struct rest_call *oauth_call(struct probe_context *context, const json_t *file)
{
    return rest_call_to(context, "Google's token service",
                        text_or(probe_setting(file, "token_uri"), OAUTH_URL), NULL);
}

static struct rest_call *sts_call(struct probe_context *context, const json_t *file)
{
    struct arena *arena = context->arena;
    const char *client = probe_setting(file, "client_id");
    const char *secret = probe_setting(file, "client_secret");
    struct rest_call *call = rest_call_to(context, "Google's Security Token Service",
                                          text_or(probe_setting(file, "token_url"), STS_URL), NULL);

    if (client && secret)
        LIST_PUSH(arena, call->headers,
                  arena_printf(arena, "Authorization: Basic %s",
                               crypto_base64(
                                   arena, bytes_of(arena_printf(arena, "%s:%s", client, secret)))));
    return call;
}

static int from_key(struct probe_context *context, const json_t *file, const char **token,
                    struct error *err)
{
    struct arena *arena = context->arena;
    struct rest_call *call = oauth_call(context, file);
    json_t *claims =
        document_own(arena, json_pack("{ss? ss ss}", "iss", probe_setting(file, "client_email"),
                                      "scope", SCOPE, "aud", call->api->standard));
    struct bytes pem = bytes_of(text_or(probe_setting(file, "private_key"), ""));
    const char *assertion;
    struct jwt_key key;

    if (jwt_key_read(arena, pem, NULL, &key, err) < 0)
        return -1;
    key.id = probe_setting(file, "private_key_id");
    if (jwt_sign(arena, &key, claims, &assertion, err) < 0)
        return -1;
    call->form = arena_printf(
        arena, "%s%s",
        url_parameter(arena, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
        url_parameter(arena, "assertion", assertion));
    return rest_fetch_token(call, "access_token", token, err);
}

static int from_user(struct probe_context *context, const json_t *file, const char **token,
                     struct error *err)
{
    struct arena *arena = context->arena;
    struct rest_call *call = oauth_call(context, file);

    call->form = arena_printf(
        arena, "grant_type=refresh_token%s%s%s", parameter_from(arena, file, "refresh_token"),
        parameter_from(arena, file, "client_id"), parameter_from(arena, file, "client_secret"));
    return rest_fetch_token(call, "access_token", token, err);
}

static int from_workforce_user(struct probe_context *context, const json_t *file,
                               const char **token, struct error *err)
{
    struct rest_call *call = sts_call(context, file);

    call->form = arena_printf(context->arena, "grant_type=refresh_token%s",
                              parameter_from(context->arena, file, "refresh_token"));
    return rest_fetch_token(call, "access_token", token, err);
}

/* The reply need not be JSON, so the call's own failure does not count. */
static int fetch_subject(struct probe_context *context, const json_t *source, const char **text,
                         struct error *err)
{
    struct arena *arena = context->arena;
    const char *url = probe_setting(source, "url"), *name;
    struct rest_call *call = rest_call_to(context, "the identity provider", url, NULL);
    const json_t *value;

    json_object_foreach (json_object_get(source, "headers"), name, value)
        LIST_PUSH(arena, call->headers,
                  arena_printf(arena, "%s: %s", name, text_or(json_string_value(value), "")));
    call->local = text_is(url_host(arena, url), "169.254.169.254");
    if (rest_run(call)->status != 200)
        return error_set(err, "%s: %s", call->api->name, call->failure);
    *text = text_trim(arena, call->http.reply.body.data);
    return 0;
}

static int subject_token(struct probe_context *context, const json_t *source, const char **subject,
                         struct error *err)
{
    const json_t *format = json_object_get(source, "format");
    const char *path = probe_setting(source, "file");
    const char *member = text_or(probe_setting(format, "subject_token_field_name"), "");

    if (probe_setting(source, "environment_id") || !(path || probe_setting(source, "url")))
        return error_set(err, "a credential_source other than a file or a URL needs gcloud, and "
                              "the file's path in GOOGLE_APPLICATION_CREDENTIALS");
    if ((path ? rest_read_secret(context->arena, path, subject, err)
              : fetch_subject(context, source, subject, err)) < 0)
        return -1;
    if (text_is(probe_setting(format, "type"), "json"))
        *subject = probe_setting(document_parse(context->arena, bytes_of(*subject)), member);
    return *subject ? 0 : error_set(err, "its credential_source gave no \"%s\"", member);
}

static int from_federation(struct probe_context *context, const json_t *file, const char **token,
                           struct error *err)
{
    struct arena *arena = context->arena;
    const char *impersonation = probe_setting(file, "service_account_impersonation_url");
    const char *project = probe_setting(file, "workforce_pool_user_project"), *subject;
    struct rest_call *call = sts_call(context, file);

    if (subject_token(context, json_object_get(file, "credential_source"), &subject, err) < 0)
        return -1;

    const char *form[] = {
        url_parameter(arena, "grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        url_parameter(arena, "requested_token_type",
                      "urn:ietf:params:oauth:token-type:access_token"),
        url_parameter(arena, "scope", SCOPE),
        url_parameter(arena, "subject_token", subject),
        parameter_from(arena, file, "subject_token_type"),
        parameter_from(arena, file, "audience"),
        url_parameter(arena, "options",
                      project && !call->headers.count
                          ? arena_printf(arena, "{\"userProject\":\"%s\"}", project)
                          : NULL),
    };
    call->form = text_join(arena, &(string_list){form, COUNT_OF(form)}, "");
    if (rest_fetch_token(call, "access_token", token, err) < 0)
        return -1;
    return impersonation ? gcp_impersonate(context, impersonation, NULL, token, err) : 0;
}

static int from_impersonation(struct probe_context *context, const json_t *file, const char **token,
                              struct error *err)
{
    if (gcp_token_from(context, json_object_get(file, "source_credentials"), token, err) < 0)
        return error_wrap(err, "its source_credentials");
    return gcp_impersonate(context,
                           text_or(probe_setting(file, "service_account_impersonation_url"), ""),
                           json_object_get(file, "delegates"), token, err);
}

int gcp_impersonate(struct probe_context *context, const char *url, const json_t *delegates,
                    const char **token, struct error *err)
{
    struct rest_call *call = rest_call_to(context, "impersonation", url, *token);

    call->body =
        document_own(context->arena, json_pack("{s[s] sO*}", "scope", SCOPE, "delegates",
                                               json_array_size(delegates) ? delegates : NULL));
    return rest_fetch_token(call, "accessToken", token, err);
}

int gcp_token_from(struct probe_context *context, const json_t *credentials, const char **token,
                   struct error *err)
{
    static const struct {
        const char *name;
        int (*token)(struct probe_context *, const json_t *, const char **, struct error *);
    } types[] = {
        {"service_account", from_key},
        {"authorized_user", from_user},
        {"external_account", from_federation},
        {"external_account_authorized_user", from_workforce_user},
        {"impersonated_service_account", from_impersonation},
    };

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (text_is(types[i].name, document_text(credentials, "type")))
            return types[i].token(context, credentials, token, err);
    return error_set(err, "it is not JSON with a \"type\" of credentials that statefix knows");
}
