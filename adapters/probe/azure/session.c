/* Which token serves which subscription, and Resource Manager's word that it reaches it. */
#include "adapters/probe/azure/azure.h"

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"

#include <strings.h>

/* Terraform and Pulumi read ARM_*, and Microsoft's SDKs AZURE_*. */
static const char *setting(struct arena *arena, const char *name)
{
    return text_or(text_from_environment(arena_printf(arena, "ARM_%s", name)),
                   text_from_environment(arena_printf(arena, "AZURE_%s", name)));
}

static void add_parameter(struct buf *form, const char *name, const char *value)
{
    buf_printf(form, "&%s=", name);
    quote_url(form, value);
}

/* Sets *form to NULL if the environment names no service principal. */
static int principal_form(const struct rest_api *api, const char **form, struct error *err)
{
    struct arena *arena = api->context->arena;
    const char *client = setting(arena, "CLIENT_ID"), *secret = setting(arena, "CLIENT_SECRET");
    const char *assertion = text_from_environment("ARM_OIDC_TOKEN");
    const char *file = text_or(text_from_environment("ARM_OIDC_TOKEN_FILE_PATH"),
                               text_from_environment("AZURE_FEDERATED_TOKEN_FILE"));
    struct buf out = {0};
    struct bytes content;

    *form = NULL;
    if (!client || !(secret || assertion || file))
        return 0;
    if (!secret && !assertion) {
        if (file_read(arena, file, &content, err) < 0)
            return -1;
        assertion = text_trim(arena, content.data);
    }
    buf_puts(&out, "grant_type=client_credentials");
    add_parameter(&out, "client_id", client);
    add_parameter(&out, "scope", arena_printf(arena, "%s/.default", rest_root(api)));
    if (secret) {
        add_parameter(&out, "client_secret", secret);
    } else {
        add_parameter(&out, "client_assertion_type",
                      "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
        add_parameter(&out, "client_assertion", assertion);
    }
    *form = buf_finish(&out, arena).data;
    return 0;
}

static int sign_in_principal(struct rest_api *api, const char *form, struct error *err)
{
    struct probe_context *context = api->context;
    struct rest_call *call = probe_session(context, "azure principal", sizeof *call);
    const char *tenant = setting(context->arena, "TENANT_ID");

    if (!text_is_word(tenant, "-."))
        return error_set(err, "ARM_CLIENT_ID is set, but ARM_TENANT_ID names no tenant");
    if (!call->api) {
        struct rest_api *login = ARENA_NEW(context->arena, struct rest_api);

        *login = (struct rest_api){
            context, "Microsoft Entra", "https://login.microsoftonline.com",
            text_or(document_text(json_object_get(context->config, "azure"), "authority"),
                    text_from_environment("AZURE_AUTHORITY_HOST"))};
        call->api = login;
        call->path = arena_printf(context->arena, "/%s/oauth2/v2.0/token", tenant);
        call->form = form;
        rest_submit(call, 0);
        http_run(probe_http(context));
    }
    api->token = call->failure ? NULL : document_text(call->json, "access_token");
    return api->token ? 0
                      : error_set(err, "the service principal could not sign in: %s",
                                  text_or(call->failure, "the reply has no token"));
}

static int sign_in(struct rest_api *api, const char *subscription, struct error *err)
{
    const char *const argv[] = {"az",         "account", "get-access-token", "--subscription",
                                subscription, "--query", "accessToken",      "--output",
                                "tsv",        NULL};
    const char *form;

    if ((api->token = text_from_environment("ARM_ACCESS_TOKEN")))
        return 0;
    if (principal_form(api, &form, err) < 0)
        return -1;
    if (form)
        return sign_in_principal(api, form, err);
    return rest_token_from(api->context, argv, &api->token, err) < 0
               ? error_wrap(err, "the environment names no service principal")
               : 0;
}

/* A subscription that is disabled or deleted hides what may yet come back with it. */
static const char *prove(const struct rest_api *api, const char *subscription)
{
    struct arena *arena = api->context->arena;
    const struct rest_call *call = rest_get(
        api, arena_printf(arena, "/subscriptions/%s?api-version=2022-12-01", subscription));
    const char *state = document_text(call->json, "state"), *why = call->failure;

    if (!why &&
        strcasecmp(text_or(document_text(call->json, "subscriptionId"), ""), subscription) != 0)
        why = REST_NOT_DESCRIBED;
    if (!why && !text_is(state, "Enabled") && !text_is(state, "Warned") &&
        !text_is(state, "PastDue"))
        why = arena_printf(arena, "its state is %.40s", text_or(state, "not given"));
    return why ? arena_printf(arena, "the credentials are not shown to reach subscription %s: %s",
                              subscription, why)
               : NULL;
}

const struct azure_session *azure_session_for(struct probe_context *context,
                                              const char *subscription)
{
    struct arena *arena = context->arena;
    struct azure_session *session = probe_session(
        context, arena_printf(arena, "azure %s", text_lower(arena, subscription)), sizeof *session);
    struct error err;

    if (session->api.context)
        return session;
    session->api =
        (struct rest_api){context, "Azure Resource Manager", "https://management.azure.com",
                          document_text(json_object_get(context->config, "azure"), "endpoint")};
    session->problem = sign_in(&session->api, subscription, &err) < 0
                           ? arena_printf(arena, "no Azure credentials: %s", err.text)
                           : prove(&session->api, subscription);
    return session;
}
