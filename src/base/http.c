#include "base/http.h"

#include "base/instant.h"
#include "base/map.h"
#include "base/text.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_IN_FLIGHT 128
#define MAX_PER_SERVER 32
#define MAX_RETRIES 4
#define FIRST_PAUSE 100

struct transfer {
    struct transfer *next;
    struct http_pool *pool;
    struct http_request *request;
    int64_t not_before, started;
    CURL *handle;
    size_t *server_load;
    struct curl_slist *headers, *connect_to;
    struct buf body;
    char problem[CURL_ERROR_SIZE];
};

struct http_pool {
    struct arena *arena;
    struct http_settings settings;
    CURLM *multi;
    struct transfer *waiting, **waiting_tail;
    size_t in_flight;
    struct map loads; /* requests under way, by server */
};

static void close_pool(void *pool)
{
    curl_multi_cleanup(((struct http_pool *)pool)->multi);
    curl_global_cleanup();
}

struct http_pool *http_open(struct arena *arena, const struct http_settings *settings)
{
    struct http_pool *pool = ARENA_NEW(arena, struct http_pool);

    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        memory_exhausted();
    *pool = (struct http_pool){arena, *settings, curl_multi_init(), NULL, &pool->waiting, 0, {0}};
    if (!pool->multi)
        memory_exhausted();
    arena_defer(arena, close_pool, pool);
    return pool;
}

void http_submit(struct http_pool *pool, struct http_request *request, int64_t delay)
{
    struct transfer *transfer = ARENA_NEW(pool->arena, struct transfer);
    struct url url;
    void **load = map_place(pool->arena, &pool->loads,
                            url_parse(pool->arena, request->url, &url) ? url.authority : "");

    if (!*load)
        *load = ARENA_NEW(pool->arena, size_t);
    transfer->server_load = *load;
    transfer->pool = pool;
    transfer->request = request;
    transfer->not_before = instant_ticks() + delay;
    *pool->waiting_tail = transfer;
    pool->waiting_tail = &transfer->next;
}

bool http_retry(struct http_pool *pool, struct http_request *request)
{
    const char *asked = http_header(&request->reply, "Retry-After");
    int64_t pause = (int64_t)FIRST_PAUSE << request->retries;
    double asked_pause = asked ? strtod(asked, NULL) * SECOND : 0;

    if (request->retries == MAX_RETRIES || asked_pause > (double)pool->settings.timeout)
        return false;
    /* The jitter only has to differ between requests. */
    pause += (int64_t)(((uintptr_t)request / 8 + (uintptr_t)instant_ticks()) % (uintptr_t)pause);
    request->retries++;
    http_submit(pool, request, asked_pause > (double)pause ? (int64_t)asked_pause : pause);
    return true;
}

bool http_is_passing_fault(const struct http_reply *reply)
{
    return reply->failure ? reply->transient : reply->status == 429 || reply->status >= 500;
}

const char *http_header(const struct http_reply *reply, const char *name)
{
    size_t size = strlen(name);

    EACH (line, reply->headers)
        if (strncasecmp(*line, name, size) == 0 && (*line)[size] == ':')
            return *line + size + 1 + strspn(*line + size + 1, " \t");
    return NULL;
}

static size_t on_body(char *data, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;

    if (transfer->body.size + unit * count > HTTP_MAX_REPLY)
        return 0;
    buf_add(&transfer->body, data, unit * count);
    return unit * count;
}

static size_t on_header(char *data, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct arena *arena = transfer->pool->arena;
    string_list *headers = &transfer->request->reply.headers;
    const char *line = text_trim(arena, arena_strndup(arena, data, unit * count));

    /* A proxy's answer to CONNECT comes first, and is not the server's. */
    if (text_starts(line, "HTTP/"))
        headers->count = 0;
    LIST_PUSH(arena, *headers, line);
    return headers->count < 1000 ? unit * count : 0;
}

static int64_t timeout_of(const struct transfer *transfer)
{
    return transfer->request->timeout ? transfer->request->timeout
                                      : transfer->pool->settings.timeout;
}

static bool set_blob(CURL *handle, CURLoption option, struct bytes pem)
{
    struct curl_blob blob = {(void *)pem.data, pem.size, CURL_BLOB_COPY};

    return !pem.size || !curl_easy_setopt(handle, option, &blob);
}

static bool configure_tls(struct transfer *transfer, const struct http_tls *tls)
{
    CURL *handle = transfer->handle;

    if (tls->connect_to && !(transfer->connect_to = curl_slist_append(NULL, tls->connect_to)))
        memory_exhausted();
    /* Its own authority is to be the only one, so the system's directory of them is set aside. */
    if (tls->authority.size)
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    return set_blob(handle, CURLOPT_CAINFO_BLOB, tls->authority) &&
           set_blob(handle, CURLOPT_SSLCERT_BLOB, tls->certificate) &&
           set_blob(handle, CURLOPT_SSLKEY_BLOB, tls->key) &&
           !curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, tls->unverified ? 0L : 1L) &&
           !curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, tls->unverified ? 0L : 2L) &&
           !curl_easy_setopt(handle, CURLOPT_CONNECT_TO, transfer->connect_to) &&
           !(tls->proxy && curl_easy_setopt(handle, CURLOPT_PROXY, tls->proxy));
}

/* False if any option did not take: the request would then not be the one that was meant. */
static bool configure(struct transfer *transfer)
{
    const struct http_settings *settings = &transfer->pool->settings;
    const struct http_request *request = transfer->request;
    const char *proxy = request->direct ? "" : settings->proxy;
    const char *ca_bundle = text_or(
        settings->ca_bundle, text_or(request->ca_bundle, text_from_environment("SSL_CERT_FILE")));
    CURL *handle = transfer->handle;

    return !curl_easy_setopt(handle, CURLOPT_URL, request->url) &&
           !curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method) &&
           !curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers) &&
           !curl_easy_setopt(handle, CURLOPT_USERAGENT, "statefix/" STATEFIX_VERSION) &&
           !curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)timeout_of(transfer)) &&
           !curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L) &&
           /* Over HTTP/2, libcurl 7.88 stalls streams whose data has already arrived. */
           !curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           !curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L) &&
           !curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->problem) &&
           !curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer) &&
           !curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body) &&
           !curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer) &&
           !curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header) &&
           !curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer) &&
           !(request->body && curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body)) &&
           !(proxy && curl_easy_setopt(handle, CURLOPT_PROXY, proxy)) &&
           !(ca_bundle && (curl_easy_setopt(handle, CURLOPT_CAINFO, ca_bundle) ||
                           curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, ca_bundle)));
}

static const char *describe_failure(const struct transfer *transfer, CURLcode code)
{
    struct arena *arena = transfer->pool->arena;

    switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
        return arena_printf(arena, "timed out after %s",
                            duration_format(arena, timeout_of(transfer)));
    case CURLE_COULDNT_CONNECT:
        return "the connection was refused, or the host is unreachable";
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
        return "the reply was cut off";
    case CURLE_WRITE_ERROR:
        return "the reply is too large";
    default:
        return *transfer->problem ? transfer->problem : curl_easy_strerror(code);
    }
}

static void trace(const struct transfer *transfer)
{
    const struct http_request *request = transfer->request;
    struct arena *arena = transfer->pool->arena;
    struct url url;

    if (!transfer->pool->settings.trace || !url_parse(arena, request->url, &url))
        return;
    transfer->pool->settings.trace(arena_printf(
        arena, "%s %s://%s%s (%s): %s in %lld ms", request->method, url.scheme, url.authority,
        url.path, text_or(request->purpose, "request"),
        text_or(request->reply.failure, arena_printf(arena, "HTTP %ld", request->reply.status)),
        (long long)(instant_ticks() - transfer->started)));
}

static void finish(struct transfer *transfer, CURLcode code)
{
    struct http_request *request = transfer->request;
    struct http_reply *reply = &request->reply;

    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &reply->status);
    reply->failure = code ? describe_failure(transfer, code) : NULL;
    reply->transient = code == CURLE_PARTIAL_FILE || code == CURLE_GOT_NOTHING ||
                       code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR;
    reply->body = buf_finish(&transfer->body, transfer->pool->arena);
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->connect_to);
    --*transfer->server_load;
    trace(transfer);
    if (request->done)
        request->done(request);
}

static void add_header(struct transfer *transfer, const char *line)
{
    if (!(transfer->headers = curl_slist_append(transfer->headers, line)))
        memory_exhausted();
}

static void start(struct transfer *transfer)
{
    struct http_request *request = transfer->request;
    struct url url;
    bool sound = url_parse(transfer->pool->arena, request->url, &url);

    request->reply = (struct http_reply){0};
    transfer->started = instant_ticks();
    ++*transfer->server_load;
    if (request->prepare)
        request->prepare(request);
    if (!(transfer->handle = curl_easy_init()))
        memory_exhausted();
    add_header(transfer, "Expect:");
    EACH (line, request->headers) {
        sound &= !strpbrk(*line, "\r\n");
        add_header(transfer, *line);
    }
    if (!sound || !configure(transfer) ||
        (request->tls && !configure_tls(transfer, request->tls)) ||
        curl_multi_add_handle(transfer->pool->multi, transfer->handle)) {
        strcpy(transfer->problem, "the URL or a credential is malformed");
        finish(transfer, CURLE_URL_MALFORMAT);
        return;
    }
    transfer->pool->in_flight++;
}

/* Starts what is due, and returns how long to wait for the next. */
static int start_due(struct http_pool *pool)
{
    int64_t now = instant_ticks(), wait = SECOND;

    for (struct transfer **place = &pool->waiting; *place && pool->in_flight < MAX_IN_FLIGHT;) {
        struct transfer *transfer = *place;

        if (transfer->not_before > now || *transfer->server_load >= MAX_PER_SERVER) {
            if (transfer->not_before > now && transfer->not_before - now < wait)
                wait = transfer->not_before - now;
            place = &transfer->next;
            continue;
        }
        if (!(*place = transfer->next))
            pool->waiting_tail = place;
        start(transfer);
    }
    return (int)wait;
}

static bool collect_finished(struct http_pool *pool)
{
    const CURLMsg *message;
    bool any = false;
    int unused;

    while ((message = curl_multi_info_read(pool->multi, &unused))) {
        CURLcode code = message->data.result;
        char *transfer;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        curl_multi_remove_handle(pool->multi, message->easy_handle);
        pool->in_flight--;
        finish((struct transfer *)(void *)transfer, code);
        any = true;
    }
    return any;
}

void http_run(struct http_pool *pool)
{
    while (pool->waiting || pool->in_flight) {
        int wait = start_due(pool), unused;

        /* With valid handles these fail only for lack of memory. */
        if (curl_multi_perform(pool->multi, &unused))
            memory_exhausted();
        if (!collect_finished(pool) && (pool->waiting || pool->in_flight) &&
            curl_multi_poll(pool->multi, NULL, 0, wait, NULL))
            memory_exhausted();
    }
}
