/* One call to an AWS service: signing, retries, and reading its errors. */
#include "adapters/probe/aws/aws.h"

#include "base/text.h"

#include <string.h>
#include <time.h>

/* AWS throttles with several statuses, so it is the code that tells. */
static const char *const throttling_codes[] = {"Throttling",
                                               "ThrottlingException",
                                               "ThrottledException",
                                               "RequestThrottled",
                                               "RequestThrottledException",
                                               "TooManyRequestsException",
                                               "RequestLimitExceeded",
                                               "EC2ThrottledException",
                                               "SlowDown",
                                               "PriorRequestNotComplete",
                                               "LimitExceededException",
                                               "BandwidthLimitExceeded",
                                               "ProvisionedThroughputExceededException"};

static struct arena *arena_of(const struct aws_call *call)
{
    return call->scope.session->context->arena;
}

const char *aws_next_page(const struct aws_call *call, const char *name, const char *token)
{
    return token && *token ? url_parameter(arena_of(call), name, token) : NULL;
}

static bool is_query_api(const struct aws_call *call)
{
    return call->service->version && !call->path;
}

static const char *query_of(const struct aws_call *call)
{
    const char *next = is_query_api(call) ? NULL : call->pager.token;

    if (!next)
        return call->query;
    return call->query ? arena_printf(arena_of(call), "%s%s", call->query, next) : next + 1;
}

static const char *path_of(const struct aws_call *call)
{
    return arena_printf(arena_of(call), "%s%s", call->endpoint.path, text_or(call->path, "/"));
}

static void sign(struct http_request *request)
{
    struct aws_call *call = request->context;
    struct arena *arena = arena_of(call);
    time_t now = time(NULL);
    char stamp[20] = "";
    struct tm parts;

    request->headers = (string_list){0};
    EACH (header, call->headers)
        LIST_PUSH(arena, request->headers, *header);
    if (is_query_api(call))
        LIST_PUSH(arena, request->headers,
                  "Content-Type: application/x-www-form-urlencoded; charset=utf-8");
    if (gmtime_r(&now, &parts))
        strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &parts);
    if (!call->anonymous)
        aws_sign(arena, call->credentials ? call->credentials : &call->scope.session->credentials,
                 &(struct aws_signing){request->method, call->endpoint.authority, path_of(call),
                                       query_of(call), request->body, call->service->prefix,
                                       call->scope.region, stamp},
                 &request->headers);
    /* libcurl would leave out a default port that the signature has. */
    LIST_PUSH(arena, request->headers, arena_printf(arena, "Host: %s", call->endpoint.authority));
}

static void read_error(struct aws_call *call)
{
    const struct xml *error = xml_find(call->xml, "Errors/Error");
    const char *code = http_header(&call->request.reply, "x-amzn-errortype");

    if (!error)
        error = call->xml && text_is(call->xml->name, "Error") ? call->xml
                                                               : xml_find(call->xml, "Error");
    code = text_or(xml_text(error, "Code"), text_or(code, document_text(call->json, "__type")));
    call->message =
        text_or(xml_text(error, "Message"), text_or(document_text(call->json, "message"),
                                                    document_text(call->json, "Message")));
    /* A JSON service may send "namespace#Code:url". */
    if (code && (call->xml || call->json)) {
        code = arena_strndup(arena_of(call), code, strcspn(code, ":"));
        call->code = strchr(code, '#') ? strchr(code, '#') + 1 : code;
    }
}

static bool is_throttled(const struct aws_call *call)
{
    for (size_t i = 0; i < COUNT_OF(throttling_codes); i++)
        if (text_is(call->code, throttling_codes[i]))
            return true;
    return false;
}

static void send_page(struct aws_call *call, int64_t delay);

static void on_reply(struct http_request *request)
{
    struct aws_call *call = request->context;
    struct bytes body = request->reply.body;
    bool whole = !request->reply.failure;

    call->status = whole ? request->reply.status : 0;
    call->xml = whole ? xml_parse(arena_of(call), body) : NULL;
    call->json = whole && !call->xml ? document_parse(arena_of(call), body) : NULL;
    call->code = call->message = call->failure = NULL;
    if (call->status / 100 != 2) {
        read_error(call);
        if (http_retry(probe_http(call->scope.session->context), request, is_throttled(call)))
            return;
        /* The service's message is left out: after a signature error it quotes the session token.
         */
        call->failure = http_describe(arena_of(call), request, call->service->name, call->code);
    }

    const char *next = NULL;
    if (call->page && !call->failure)
        call->failure = call->page(call, &next);
    if (pager_advance(arena_of(call), &call->pager, next, &call->failure))
        send_page(call, 0);
    else if (call->done)
        call->done(call);
}

static void send_page(struct aws_call *call, int64_t delay)
{
    struct probe_context *context = call->scope.session->context;
    struct aws_endpoint endpoint = aws_endpoint(&call->scope, call->service);
    struct arena *arena = context->arena;
    const char *body = call->json_body, *query = query_of(call);

    if (!url_parse(arena, endpoint.url, &call->endpoint)) {
        call->code = NULL;
        call->failure = arena_printf(arena, "%s is not an http or https URL",
                                     text_or(endpoint.override, "the endpoint"));
        if (call->done)
            call->done(call);
        return;
    }
    if (is_query_api(call))
        body = arena_printf(arena, "Action=%s&Version=%s%s%s", call->action, call->service->version,
                            text_or(call->form, ""), text_or(call->pager.token, ""));
    call->request = (struct http_request){
        .method = body ? "POST" : "GET",
        .url = arena_printf(arena, "%s://%s%s%s%s", call->endpoint.scheme, call->endpoint.authority,
                            path_of(call), query ? "?" : "", text_or(query, "")),
        .purpose = call->action,
        .service = call->service->prefix,
        .per_second = call->service->per_second,
        .body = body,
        .ca_bundle = text_or(text_from_environment("AWS_CA_BUNDLE"),
                             aws_profile_get(context, call->scope.session->profile, "ca_bundle")),
        .prepare = sign,
        .done = on_reply,
        .context = call,
    };
    http_submit(probe_http(context), &call->request, delay);
}

void aws_call_submit(struct aws_call *call, int64_t delay)
{
    call->pager = (struct pager){0};
    send_page(call, delay);
}
