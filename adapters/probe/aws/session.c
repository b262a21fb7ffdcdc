/* Which credentials serve which account, and STS's word on whose they are. */
#include "adapters/probe/aws/aws.h"

#include "base/text.h"

const struct aws_service aws_sts = {"STS", "sts", "STS", "2011-06-15"};

static const json_t *account_settings(const struct probe_context *context, const char *account)
{
    const json_t *accounts = json_object_get(json_object_get(context->config, "aws"), "accounts");

    return account ? json_object_get(accounts, account) : NULL;
}

struct aws_session *aws_session_for(struct probe_context *context, const char *partition,
                                    const char *account)
{
    const json_t *settings = account_settings(context, account);
    struct aws_session *session = probe_session(
        context, arena_printf(context->arena, "aws %s %s", partition, settings ? account : ""),
        sizeof *session);

    session->context = context;
    session->settings = settings;
    session->profile =
        text_or(document_text(settings, "profile"),
                text_or(document_text(json_object_get(context->config, "aws"), "profile"),
                        aws_profile_name()));
    return session;
}

struct aws_session *aws_session_as_provider(struct probe_context *context, const char *partition,
                                            const char *account, const json_t *provider)
{
    struct arena *arena = context->arena;
    struct aws_session *usual = aws_session_for(context, partition, account);
    const char *profile = probe_setting(provider, "profile");
    json_t *own = document_own(arena, json_object());

    /* A profile that this machine lacks is its author's, and CI signs in another way. */
    if (profile && aws_profile_exists(context, profile) && !usual->settings &&
        !document_text(json_object_get(context->config, "aws"), "profile"))
        json_object_set(own, "profile", json_object_get(provider, "profile"));
    if (!usual->settings && json_object_get(provider, "assume_role"))
        json_object_set(own, "assume_role", json_object_get(provider, "assume_role"));
    if (probe_is_on(probe_setting(provider, "use_fips_endpoint")))
        json_object_set_new(own, "use_fips_endpoint", json_true());
    if (!json_object_size(own))
        return usual;

    struct aws_session *session = probe_session(
        context, arena_printf(arena, "aws %p %s", (void *)usual, probe_settings_key(arena, own)),
        sizeof *session);
    if (!session->context)
        *session =
            (struct aws_session){.context = context,
                                 .settings = usual->settings,
                                 .provider = own,
                                 .profile = text_or(probe_setting(own, "profile"), usual->profile)};
    return session;
}

const char *aws_session_sign_in(const struct aws_scope *scope)
{
    struct aws_session *session = scope->session;
    struct error err;

    if (!session->credentials.key_id && !session->problem &&
        aws_find_credentials(scope, &session->credentials, &err) < 0) {
        session->problem = arena_strdup(session->context->arena, err.text);
        session->credentials.key_id = NULL;
    }
    return session->credentials.key_id ? NULL : session->problem;
}

static void ask_identity(const struct aws_scope *scope)
{
    struct aws_session *session = scope->session;
    struct aws_call call = {.scope = *scope, .service = &aws_sts, .action = "GetCallerIdentity"};

    aws_call_submit(&call, 0);
    http_run(probe_http(session->context));
    session->account = call.failure ? NULL : xml_text(call.xml, "GetCallerIdentityResult/Account");
    if (!text_is_word(session->account, "")) {
        session->account = NULL;
        session->problem = arena_printf(
            session->context->arena,
            "STS in %s could not confirm the account of the credentials from %s: %s", scope->region,
            session->credentials.source, text_or(call.failure, "its reply names none"));
    }
}

const char *aws_session_prove(const struct aws_scope *scope, const char *account)
{
    struct aws_session *session = scope->session;
    struct arena *arena = session->context->arena;

    if (aws_session_sign_in(scope))
        return session->problem;
    /* A region that the account has not enabled fails by itself, so each gets one try. */
    if (!session->account && !text_among(&session->tried_regions, scope->region)) {
        LIST_PUSH(arena, session->tried_regions, scope->region);
        ask_identity(scope);
    }
    if (!session->account)
        return session->problem;
    if (!account || text_is(account, session->account))
        return NULL;
    return arena_printf(
        arena,
        "wrong account: the state records %s, but the credentials from %s are for %s; "
        "switch profile, or give that account one under aws.accounts in statefix.yaml",
        account, session->credentials.source, session->account);
}
