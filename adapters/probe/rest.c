#include "adapters/probe/rest.h"

#include "base/process.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define MAX_PAGES 200
/* A cloud's CLI can take several seconds just to start. */
#define CLI_PATIENCE 30000

const char *rest_root(const struct rest_api *api)
{
    const char *root = text_or(api->override, api->standard);

    return arena_strndup(api->context->arena, root, strlen(root) - text_ends(root, "/"));
}

/* Google's envelope, then Azure's and Hetzner's, OAuth's, and DigitalOcean's. */
static void read_error(struct rest_call *call)
{
    const json_t *error = json_object_get(call->json, "error");
    const char *codes[] = {
        document_text(json_array_get(json_object_get(error, "errors"), 0), "reason"),
        document_text(error, "status"),
        document_text(error, "code"),
        json_string_value(error),
        document_text(call->json, "id"),
    };

    for (size_t i = 0; i < COUNT_OF(codes) && !call->code; i++)
        if (text_is_word(codes[i], "_."))
            call->code = codes[i];
    call->message = document_text(error ? error : call->json, "message");
}

/* The service's message is left out, since it may quote the request. */
static const char *describe_failure(const struct rest_call *call)
{
    struct arena *arena = call->api->context->arena;
    const struct http_request *http = &call->http;
    const char *what = http->reply.failure;

    if (!what && call->status == 200)
        what = "the reply is cut off, or is not JSON";
    if (!what && call->code)
        what = arena_printf(arena, "HTTP %ld %.80s", call->status, call->code);
    if (!what)
        what = arena_printf(arena, "HTTP %ld, without an error code of %s's own", call->status,
                            call->api->name);
    return http->retries ? arena_printf(arena, "%s (tried %d times)", what, http->retries + 1)
                         : what;
}

static bool is_worth_retrying(const struct rest_call *call)
{
    /* Google throttles with 403. */
    return http_is_passing_fault(&call->http.reply) || text_is(call->code, "rateLimitExceeded") ||
           text_is(call->code, "userRateLimitExceeded");
}

static void on_reply(struct http_request *http)
{
    struct rest_call *call = http->context;
    struct probe_context *context = call->api->context;
    bool whole = !http->reply.failure;

    call->status = whole ? http->reply.status : 0;
    call->json = whole ? document_parse(context->arena, http->reply.body) : NULL;
    call->code = call->message = call->failure = NULL;
    if (call->status != 200 || !json_is_object(call->json)) {
        read_error(call);
        if (is_worth_retrying(call) && http_retry(probe_http(context), http))
            return;
        call->failure = describe_failure(call);
    }
    if (call->done)
        call->done(call);
}

void rest_submit(struct rest_call *call, int64_t delay)
{
    const struct rest_api *api = call->api;
    struct arena *arena = api->context->arena;

    call->http =
        (struct http_request){.method = call->form ? "POST" : "GET",
                              .url = arena_printf(arena, "%s%s", rest_root(api), call->path),
                              .body = call->form,
                              .purpose = api->name,
                              .done = on_reply,
                              .context = call};
    LIST_PUSH(arena, call->http.headers, "Accept: application/json");
    if (api->token)
        LIST_PUSH(arena, call->http.headers,
                  arena_printf(arena, "Authorization: Bearer %s", api->token));
    http_submit(probe_http(api->context), &call->http, delay);
}

const struct rest_call *rest_get(const struct rest_api *api, const char *path)
{
    struct rest_call *call = ARENA_NEW(api->context->arena, struct rest_call);

    *call = (struct rest_call){.api = api, .path = path};
    rest_submit(call, 0);
    http_run(probe_http(api->context));
    return call;
}

static void on_look(struct rest_call *call)
{
    struct rest_lookup *lookup = (struct rest_lookup *)call;

    if (call->failure && lookup->says_missing(lookup) && ++lookup->misses == 1) {
        call->path = text_or(lookup->second_path, call->path);
        rest_submit(call, probe_recheck_delay());
    }
}

void rest_look(struct rest_lookup *lookup)
{
    lookup->call.done = on_look;
    rest_submit(&lookup->call, 0);
}

const struct rest_listing *
rest_list(const struct rest_api *api, const char *path, const char *member,
          const char *(*next)(const struct rest_call *page, const char *first_path,
                              struct rest_listing *listing))
{
    struct arena *arena = api->context->arena;
    struct rest_listing **known = probe_session(
        api->context, arena_printf(arena, "listing %s%s", rest_root(api), path), sizeof *known);

    if (*known)
        return *known;

    struct rest_listing *listing = *known = ARENA_NEW(arena, struct rest_listing);
    const char *at = path;
    for (int pages = 0; at && !listing->failure; pages++) {
        const struct rest_call *page = rest_get(api, at);
        const json_t *items = json_object_get(page->json, member), *item;
        size_t i;

        listing->failure = page->failure;
        if (!listing->failure && items && !json_is_array(items))
            listing->failure = "the reply is not a listing";
        json_array_foreach (items, i, item) {
            /* An item with no name might be the very one that seems to be missing. */
            if (!document_text(item, "name"))
                listing->failure = "an item has no name";
            LIST_PUSH(arena, listing->items, item);
        }
        at = listing->failure ? NULL : next(page, path, listing);
        if (at && pages == MAX_PAGES)
            listing->failure = "it never ends";
    }
    return listing;
}

void rest_answer(const struct rest_lookup *lookup, const char *scope, enum probe_result result,
                 const char *what)
{
    const struct rest_api *api = lookup->call.api;
    struct arena *arena = api->context->arena;
    const char *override = "";
    struct url url;

    if (api->override && url_parse(arena, api->override, &url))
        override = arena_printf(arena, ", at %s://%s (statefix.yaml)", url.scheme, url.authority);
    probe_answer(api->context, lookup->request, result, "%s%s%s%s: %s", api->name,
                 scope ? ", " : "", text_or(scope, ""), override, what);
}

void rest_answer_missing(const struct rest_lookup *lookup, const char *scope, const char *doubt)
{
    rest_answer(lookup, scope, doubt ? PROBE_UNKNOWN : PROBE_ABSENT,
                arena_printf(lookup->call.api->context->arena, "%s, twice%s%s", lookup->call.code,
                             doubt ? "; but " : "", text_or(doubt, "")));
}

bool rest_is_uuid(const char *text)
{
    for (const char *shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"; *shape; shape++, text++)
        if (*shape == '-' ? *text != '-' : !isxdigit((unsigned char)*text))
            return false;
    return !*text;
}

int rest_token_from(struct probe_context *context, const char *const *argv, const char **token,
                    struct error *err)
{
    struct process process = {.argv = argv, .timeout = context->timeout + CLI_PATIENCE};

    if (!process_find(context->arena, argv[0]))
        return error_set(err, "%s is not installed", argv[0]);
    if (process_run(context->arena, &process, err) < 0)
        return -1;
    if (process.status)
        return error_set(err, "%s failed: %.300s", argv[0],
                         process_complaint(context->arena, &process));

    const char *printed = text_trim(context->arena, process.output.data);
    if (!text_is_word(printed, "-._~+/="))
        return error_set(err, "%s printed no token", argv[0]);
    *token = printed;
    return 0;
}
