/* The credentials that a container or an EC2 instance is given. */
#include "adapters/probe/aws/aws.h"

#include "base/file.h"
#include "base/instant.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

#define CONTAINER_SERVICE "http://169.254.170.2"
#define INSTANCE_SERVICE "http://169.254.169.254"
#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"
/* Off EC2 nothing answers there, and that must not cost the whole timeout. */
#define INSTANCE_TIMEOUT SECOND

int aws_credentials_from_json(const json_t *document, const char *source,
                              struct aws_credentials *credentials, struct error *err)
{
    *credentials = (struct aws_credentials){
        document_text(document, "AccessKeyId"), document_text(document, "SecretAccessKey"),
        text_or(document_text(document, "SessionToken"), document_text(document, "Token")), source};
    if (!credentials->key_id || !credentials->secret)
        return error_set(err, "%s gave no AccessKeyId and SecretAccessKey", source);
    return 0;
}

static int fetch(struct probe_context *context, struct http_request *request, const char *header,
                 struct error *err)
{
    request->direct = true;
    request->purpose = "credentials";
    request->headers = (string_list){0};
    if (header)
        LIST_PUSH(context->arena, request->headers, header);
    http_submit(probe_http(context), request, 0);
    http_run(probe_http(context));
    if (request->reply.failure)
        return error_set(err, "%s", request->reply.failure);
    return request->reply.status == 200 ? 0 : error_set(err, "HTTP %ld", request->reply.status);
}

bool aws_in_container(void)
{
    return text_from_environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
           text_from_environment("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

/* The authorization token crosses the network in clear only to where AWS's own SDKs send it. */
static bool is_safe_for_token(struct arena *arena, const char *text)
{
    static const char *const hosts[] = {"localhost", "[::1]", "169.254.170.2", "169.254.170.23",
                                        "[fd00:ec2::23]"};
    struct url url;

    if (!url_parse(arena, text, &url))
        return false;
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        if (text_is(url.host, hosts[i]))
            return true;
    return text_is(url.scheme, "https") ||
           (text_starts(url.host, "127.") && !url.host[strspn(url.host, "0123456789.")]);
}

int aws_container_credentials(struct probe_context *context, struct aws_credentials *credentials,
                              struct error *err)
{
    struct arena *arena = context->arena;
    const char *relative = text_from_environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *token = text_from_environment("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *token_file = text_from_environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    struct http_request request = {
        .method = "GET",
        .url = relative ? arena_printf(arena, CONTAINER_SERVICE "%s", relative)
                        : text_or(text_from_environment("AWS_CONTAINER_CREDENTIALS_FULL_URI"), "")};
    struct bytes text;

    if (!is_safe_for_token(arena, request.url))
        return error_set(err,
                         "AWS_CONTAINER_CREDENTIALS_FULL_URI must be https, or a local address");
    if (token_file) {
        if (file_read(arena, token_file, &text, err) < 0)
            return -1;
        token = text_trim(arena, text.data);
    }
    if (fetch(context, &request, token ? arena_printf(arena, "Authorization: %s", token) : NULL,
              err) < 0)
        return error_wrap(err, "the container's credential service");
    return aws_credentials_from_json(document_parse(arena, request.reply.body),
                                     "the container's role", credentials, err);
}

int aws_instance_credentials(struct probe_context *context, struct aws_credentials *credentials,
                             struct error *err)
{
    struct arena *arena = context->arena;
    const char *disabled = text_from_environment("AWS_EC2_METADATA_DISABLED");
    const char *base =
        text_or(text_from_environment("AWS_EC2_METADATA_SERVICE_ENDPOINT"), INSTANCE_SERVICE);
    struct http_request request = {.method = "PUT", .body = "", .timeout = INSTANCE_TIMEOUT};

    if (disabled && strcasecmp(disabled, "true") == 0)
        return error_set(err, "the instance role is disabled");
    base = arena_strndup(arena, base, strlen(base) - text_ends(base, "/"));
    request.url = arena_printf(arena, "%s/latest/api/token", base);
    if (fetch(context, &request, "X-aws-ec2-metadata-token-ttl-seconds: 60", err) < 0)
        return error_wrap(err, "no instance role");

    const char *token = arena_printf(arena, "X-aws-ec2-metadata-token: %s",
                                     text_trim(arena, request.reply.body.data));
    request =
        (struct http_request){.method = "GET", .url = arena_printf(arena, "%s" ROLES_PATH, base)};
    if (fetch(context, &request, token, err) < 0)
        return error_wrap(err, "no instance role");
    request.url =
        arena_printf(arena, "%s%s", request.url, text_trim(arena, request.reply.body.data));
    if (fetch(context, &request, token, err) < 0)
        return error_wrap(err, "no instance role");
    return aws_credentials_from_json(document_parse(arena, request.reply.body),
                                     "the instance's role", credentials, err);
}
