/* Which token serves which subscription, and Resource Manager's word that it reaches it. */
#include "adapters/probe/azure/azure.h"

#include "adapters/probe/azure/credentials.h"
#include "base/text.h"

#include <strings.h>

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

const struct azure_session *azure_session_for(struct probe_context *context, const json_t *settings,
                                              const char *subscription)
{
    struct arena *arena = context->arena;
    struct azure_session *session =
        probe_session(context,
                      arena_printf(arena, "azure %s %s", text_lower(arena, subscription),
                                   probe_settings_key(arena, settings)),
                      sizeof *session);
    struct error err;

    if (session->api.token || session->problem)
        return session;
    session->problem = azure_sign_in(context, settings, subscription, &session->api, &err) < 0
                           ? arena_printf(arena, "no Azure credentials: %s", err.text)
                           : prove(&session->api, subscription);
    return session;
}
