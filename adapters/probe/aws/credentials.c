/* The AWS credential chain, in the order that the AWS CLI follows. */
#include "adapters/probe/aws/aws.h"

#include "base/file.h"
#include "base/instant.h"
#include "base/process.h"
#include "base/text.h"

#define MAX_ROLE_CHAIN 8
/* A helper may wait for a person to touch a key or type a code. */
#define HELPER_TIMEOUT (120 * SECOND)

struct role {
    const char *arn, *session_name, *external_id;
    const char *token_file;              /* for a web identity */
    const struct aws_credentials *using; /* otherwise */
};

static bool from_environment(struct aws_credentials *credentials)
{
    *credentials = (struct aws_credentials){
        text_from_environment("AWS_ACCESS_KEY_ID"), text_from_environment("AWS_SECRET_ACCESS_KEY"),
        text_from_environment("AWS_SESSION_TOKEN"), "the environment"};
    return credentials->key_id && credentials->secret;
}

static bool from_keys(struct probe_context *context, const char *profile,
                      struct aws_credentials *credentials)
{
    *credentials =
        (struct aws_credentials){aws_profile_get(context, profile, "aws_access_key_id"),
                                 aws_profile_get(context, profile, "aws_secret_access_key"),
                                 aws_profile_get(context, profile, "aws_session_token"),
                                 arena_printf(context->arena, "profile %s", profile)};
    return credentials->key_id && credentials->secret;
}

static int assume_role(const struct aws_scope *scope, const struct role *role,
                       struct aws_credentials *credentials, struct error *err)
{
    struct arena *arena = scope->session->context->arena;
    struct aws_call call = {.scope = *scope,
                            .service = &aws_sts,
                            .credentials = role->using,
                            .anonymous = !role->using,
                            .action = role->using ? "AssumeRole" : "AssumeRoleWithWebIdentity"};
    const char *proof =
        role->external_id ? url_parameter(arena, "ExternalId", role->external_id) : "";
    struct bytes token;

    if (!role->using) {
        if (file_read(arena, path_from(arena, ".", role->token_file), &token, err) < 0)
            return error_wrap(err, "the web identity token");
        proof = url_parameter(arena, "WebIdentityToken", text_trim(arena, token.data));
    }
    call.form = arena_printf(
        arena, "%s%s%s", url_parameter(arena, "RoleArn", role->arn),
        url_parameter(arena, "RoleSessionName", text_or(role->session_name, "statefix")), proof);
    aws_call_submit(&call, 0);
    http_run(probe_http(scope->session->context));

    const struct xml *given =
        xml_find(call.xml, arena_printf(arena, "%sResult/Credentials", call.action));
    *credentials = (struct aws_credentials){
        xml_text(given, "AccessKeyId"), xml_text(given, "SecretAccessKey"),
        xml_text(given, "SessionToken"), arena_printf(arena, "role %s", role->arn)};
    if (call.failure || !credentials->key_id || !credentials->secret)
        return error_set(err, "cannot assume the role %s: %s", role->arn,
                         text_or(call.failure, "STS sent no credentials"));
    return 0;
}

static int from_program(struct arena *arena, const char *const *argv, const char *source,
                        struct aws_credentials *credentials, struct error *err)
{
    struct process process = {.argv = argv, .timeout = HELPER_TIMEOUT};

    if (process_run(arena, &process, err) < 0)
        return error_wrap(err, "%s", source);
    if (process.status)
        return error_set(err, "%s failed: %s", source,
                         url_redact(arena, process_complaint(arena, &process)));
    return aws_credentials_from_json(document_parse(arena, process.output), source, credentials,
                                     err);
}

static int from_process(struct arena *arena, const char *profile, const char *command,
                        struct aws_credentials *credentials, struct error *err)
{
    const char *source = arena_printf(arena, "the credential_process of profile %s", profile);
    string_list argv = {0};

    if (process_split(arena, command, &argv, err) < 0)
        return error_wrap(err, "%s", source);
    LIST_PUSH(arena, argv, NULL);
    return from_program(arena, argv.items, source, credentials, err);
}

/* Single sign-on, `aws login` and MFA keep caches that only the AWS CLI should read. */
static bool needs_cli(struct probe_context *context, const char *profile)
{
    static const char *const keys[] = {"sso_session", "sso_start_url", "login_session",
                                       "mfa_serial"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (aws_profile_get(context, profile, keys[i]))
            return true;
    return false;
}

static int from_cli(struct arena *arena, const char *profile, struct aws_credentials *credentials,
                    struct error *err)
{
    const char *argv[] = {"aws",       "configure", "export-credentials",
                          "--profile", profile,     "--format",
                          "process",   NULL};

    if (from_program(arena, argv, arena_printf(arena, "the AWS CLI for profile %s", profile),
                     credentials, err) < 0)
        return error_set(err, "%s (this needs AWS CLI 2, and `aws sso login`)", err->text);
    return 0;
}

static int from_source(struct probe_context *context, const char *source,
                       struct aws_credentials *credentials, struct error *err)
{
    if (text_is(source, "EcsContainer"))
        return aws_container_credentials(context, credentials, err);
    if (text_is(source, "Ec2InstanceMetadata"))
        return aws_instance_credentials(context, credentials, err);
    if (text_is(source, "Environment") && from_environment(credentials))
        return 0;
    return error_set(
        err, "its role_arn needs a source_profile, or a credential_source that has credentials");
}

/* Leaves credentials->key_id NULL if the profile says nothing of credentials. */
static int from_profile(const struct aws_scope *scope, const char *profile, int depth,
                        struct aws_credentials *credentials, struct error *err);

static int from_profile_role(const struct aws_scope *scope, const char *profile, int depth,
                             struct aws_credentials *credentials, struct error *err)
{
    struct probe_context *context = scope->session->context;
    const char *source_profile = aws_profile_get(context, profile, "source_profile");
    struct role role = {aws_profile_get(context, profile, "role_arn"),
                        aws_profile_get(context, profile, "role_session_name"),
                        aws_profile_get(context, profile, "external_id"),
                        aws_profile_get(context, profile, "web_identity_token_file"), NULL};
    struct aws_credentials base = {0};
    int result = 0;

    if (role.token_file)
        return assume_role(scope, &role, credentials, err);
    if (depth == MAX_ROLE_CHAIN)
        return error_set(err, "source_profile goes round in a circle");
    /* A source profile's own keys come before its role, so that one can be its own source. */
    if (!source_profile)
        result = from_source(context, aws_profile_get(context, profile, "credential_source"), &base,
                             err);
    else if (!from_keys(context, source_profile, &base))
        result = from_profile(scope, source_profile, depth + 1, &base, err);
    if (result == 0 && !base.key_id)
        result = error_set(err, "its source_profile has no credentials");
    if (result < 0)
        return depth ? -1 : error_wrap(err, "AWS profile %s", profile);
    role.using = &base;
    return assume_role(scope, &role, credentials, err);
}

static int from_profile(const struct aws_scope *scope, const char *profile, int depth,
                        struct aws_credentials *credentials, struct error *err)
{
    struct probe_context *context = scope->session->context;
    const char *command = aws_profile_get(context, profile, "credential_process");

    if (!aws_profile_exists(context, profile) && !text_is(profile, "default"))
        return error_set(err, "there is no AWS profile \"%s\"", profile);
    if (needs_cli(context, profile))
        return from_cli(context->arena, profile, credentials, err);
    if (aws_profile_get(context, profile, "role_arn"))
        return from_profile_role(scope, profile, depth, credentials, err);
    if (from_keys(context, profile, credentials))
        return 0;
    credentials->key_id = NULL;
    return command ? from_process(context->arena, profile, command, credentials, err) : 0;
}

static int from_chain(const struct aws_scope *scope, bool named,
                      struct aws_credentials *credentials, struct error *err)
{
    struct probe_context *context = scope->session->context;
    const char *profile = scope->session->profile;
    struct role web = {.arn = text_from_environment("AWS_ROLE_ARN"),
                       .session_name = text_from_environment("AWS_ROLE_SESSION_NAME"),
                       .token_file = text_from_environment("AWS_WEB_IDENTITY_TOKEN_FILE")};

    if (!named && from_environment(credentials))
        return 0;
    if (!named && web.arn && web.token_file && !aws_profile_get(context, profile, "role_arn"))
        return assume_role(scope, &web, credentials, err);
    if (from_profile(scope, profile, 0, credentials, err) < 0)
        return -1;
    if (credentials->key_id)
        return 0;
    if (aws_in_container())
        return aws_container_credentials(context, credentials, err);
    if (aws_instance_credentials(context, credentials, err) == 0)
        return 0;
    return error_set(err,
                     "no AWS credentials: none in the environment or in profile %s, and %s; set "
                     "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
                     profile, err->text);
}

/* Exchanges the credentials for those of the role that the settings name, if they name one. */
static int step_into(const struct aws_scope *scope, const json_t *settings,
                     struct aws_credentials *credentials, struct error *err)
{
    struct aws_credentials base = *credentials;
    struct role role = {.arn = probe_setting(settings, "role_arn"),
                        .session_name = probe_setting(settings, "session_name"),
                        .external_id = probe_setting(settings, "external_id"),
                        .using = &base};

    return role.arn ? assume_role(scope, &role, credentials, err) : 0;
}

int aws_find_credentials(const struct aws_scope *scope, struct aws_credentials *credentials,
                         struct error *err)
{
    const struct aws_session *session = scope->session;
    const json_t *general = json_object_get(session->context->config, "aws");
    const json_t *role = json_object_get(session->provider, "assume_role");
    bool named = document_text(session->settings, "profile") || document_text(general, "profile") ||
                 document_text(session->provider, "profile");

    if (from_chain(scope, named, credentials, err) < 0)
        return -1;
    return step_into(scope, role ? role : session->settings, credentials, err);
}
