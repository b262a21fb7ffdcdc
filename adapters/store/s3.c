#include "adapters/store/s3.h"

#include "adapters/probe/aws/aws.h"
#include "base/crypto.h"
#include "base/document.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/url.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MOST_PAGES 100
/* The first few older states usually settle it; if not, all may be needed. */
#define FIRST_BATCH 3
#define BATCH_BYTES ((size_t)64 << 20)
#define ACCOUNT "backend"
#define SSE_HEADER "x-amz-server-side-encryption-customer-"

static const struct aws_service s3 = {.name = "S3", .prefix = "s3", .variable = "S3"};

struct call {
    struct bucket *bucket;
    struct arena *arena;
    struct http_pool *pool;
    const char *path, *query;
    struct http_request request;
};

struct object {
    const char *key, *query;
    size_t size;
    struct call *call; /* while it is in the batch */
};

struct bucket {
    struct s3_settings settings;
    struct probe_context context;
    struct aws_scope scope;
    struct url base;

    LIST(struct object) objects; /* the older states; an older_state's `number` is its place here */
    struct map contents;         /* their ETags */
    struct arena batch;
};

/* The settings as statefix.yaml would give them, which is how the AWS adapter takes them. */
static const json_t *as_configuration(struct arena *arena, const struct s3_settings *settings)
{
    return document_own(
        arena, json_pack("{ss* s{s{ss* ss*} s{s{ss* ss* ss*}}}}", "proxy", settings->proxy, "aws",
                         "endpoints", "s3", settings->endpoint, "sts", settings->sts_endpoint,
                         "accounts", ACCOUNT, "profile", settings->profile, "role_arn",
                         settings->role_arn, "external_id", settings->external_id));
}

static int find_base(struct arena *arena, struct bucket *bucket, struct error *err)
{
    const struct s3_settings *settings = &bucket->settings;
    struct aws_endpoint endpoint = aws_endpoint(&bucket->scope, &s3);
    struct url *base = &bucket->base;

    if (!text_is_word(settings->name, ".-_") ||
        (!endpoint.override && !aws_scope_is_sound(&bucket->scope)) ||
        !url_parse(arena, endpoint.url, base))
        return error_set(err, "the backend's bucket, region and endpoint make no usable URL");

    /* A name with a dot would not match the certificate. */
    bool is_address = *base->host == '[' || !base->host[strspn(base->host, "0123456789.")];
    if (settings->path_style || is_address || !text_is_word(settings->name, "-"))
        base->path = arena_printf(arena, "%s/%s", base->path, settings->name);
    else
        base->authority = arena_printf(arena, "%s.%s", settings->name, base->authority);
    return 0;
}

static void release_batch(void *bucket)
{
    arena_release(&((struct bucket *)bucket)->batch);
}

int s3_open(struct store *store, const struct s3_settings *settings, struct error *err)
{
    struct arena *arena = store->arena;

    if (store->bucket)
        return 0;

    struct bucket *bucket = ARENA_NEW(arena, struct bucket);
    bucket->settings = *settings;
    bucket->context = (struct probe_context){.arena = arena,
                                             .config = as_configuration(arena, settings),
                                             .timeout = store->request_timeout};
    arena_defer(arena, release_batch, bucket);

    struct aws_session *session = aws_session_for(&bucket->context, "aws", ACCOUNT);
    const char *regions[] = {settings->region, text_from_environment("AWS_REGION"),
                             text_from_environment("AWS_DEFAULT_REGION"),
                             aws_profile_get(&bucket->context, session->profile, "region"),
                             "us-east-1"};
    const char *const *region = regions;
    while (!*region)
        region++;
    bucket->scope = (struct aws_scope){session, aws_partition_of(*region), *region};
    if (!settings->ca_bundle)
        bucket->settings.ca_bundle =
            text_or(text_from_environment("AWS_CA_BUNDLE"),
                    aws_profile_get(&bucket->context, session->profile, "ca_bundle"));
    if (settings->key_id && settings->secret)
        session->credentials = (struct aws_credentials){settings->key_id, settings->secret,
                                                        settings->token, "the backend's settings"};
    if (find_base(arena, bucket, err) < 0)
        return -1;

    const char *problem = aws_session_sign_in(&bucket->scope);
    if (problem)
        return error_set(err, "%s", problem);
    store->bucket = bucket;
    return 0;
}

static void add_customer_key(struct arena *arena, const char *key, string_list *headers)
{
    struct bytes raw;

    if (!key || !crypto_unbase64(arena, key, &raw))
        return;
    LIST_PUSH(arena, *headers, SSE_HEADER "algorithm: AES256");
    LIST_PUSH(arena, *headers, arena_printf(arena, SSE_HEADER "key: %s", key));
    LIST_PUSH(arena, *headers,
              arena_printf(arena, SSE_HEADER "key-MD5: %s",
                           crypto_base64(arena, crypto_md5(arena, &raw, 1))));
}

static void sign(struct http_request *request)
{
    const struct call *call = request->context;
    const struct bucket *bucket = call->bucket;
    time_t now = time(NULL);
    char stamp[20] = "";
    struct tm parts;

    request->headers = (string_list){0};
    if (!call->query || text_starts(call->query, "versionId="))
        add_customer_key(call->arena, bucket->settings.customer_key, &request->headers);
    if (gmtime_r(&now, &parts))
        strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &parts);
    aws_sign(call->arena, &bucket->scope.session->credentials,
             &(struct aws_signing){request->method, bucket->base.authority, call->path, call->query,
                                   NULL, s3.prefix, bucket->scope.region, stamp},
             &request->headers);
    LIST_PUSH(call->arena, request->headers,
              arena_printf(call->arena, "Host: %s", bucket->base.authority));
}

static void retry_if_passing(struct http_request *request)
{
    http_retry(((struct call *)request->context)->pool, request, false);
}

/* A pool of its own, since replies stay in a pool's arena, and states are large. */
static struct http_pool *open_pool(const struct bucket *bucket, struct arena *arena)
{
    return http_open(arena, &(struct http_settings){.timeout = bucket->context.timeout,
                                                    .ca_bundle = bucket->settings.ca_bundle,
                                                    .proxy = bucket->settings.proxy});
}

static struct call *submit(struct bucket *bucket, struct arena *arena, struct http_pool *pool,
                           const char *method, const struct object *object)
{
    struct call *call = ARENA_NEW(arena, struct call);
    struct buf path = {0};

    buf_printf(&path, "%s/", bucket->base.path);
    for (const char *at = text_or(object->key, ""); *at; at++) {
        if (*at == '/')
            buf_putc(&path, '/');
        else
            quote_url(&path, (char[]){*at, '\0'});
    }
    *call = (struct call){bucket, arena, pool, buf_finish(&path, arena).data,
                          object->query ? object->query + 1 : NULL};
    call->request = (struct http_request){
        .method = method,
        .url = arena_printf(arena, "%s://%s%s%s%s", bucket->base.scheme, bucket->base.authority,
                            call->path, call->query ? "?" : "", text_or(call->query, "")),
        .prepare = sign,
        .done = retry_if_passing,
        .context = call};
    http_submit(pool, &call->request, 0);
    return call;
}

/* S3's own message is left out: after a signature error it quotes the session token. */
static int take_reply(const struct call *call, struct bytes *body, struct error *err)
{
    const struct http_reply *reply = &call->request.reply;

    if (reply->failure || reply->status / 100 != 2) {
        const char *code = xml_text(xml_parse(call->arena, reply->body), "Code");

        return error_set(err, "the bucket %s: %s", call->bucket->settings.name,
                         http_describe(call->arena, &call->request, s3.name, code));
    }
    *body = reply->body;
    return 0;
}

int s3_request(struct store *store, const char *method, const char *key, const char *query,
               struct bytes *body, struct error *err)
{
    struct http_pool *pool = open_pool(store->bucket, store->arena);
    const struct call *call = submit(store->bucket, store->arena, pool, method,
                                     &(struct object){.key = key, .query = query});

    http_run(pool);
    return take_reply(call, body, err);
}

int s3_list(struct store *store, const char *prefix, xml_list *objects, struct error *err)
{
    struct arena *arena = store->arena;
    const char *token = NULL;
    struct bytes body;

    for (int page = 0; page < MOST_PAGES; page++) {
        if (s3_request(store, "GET", NULL,
                       arena_printf(arena, "&list-type=2%s%s",
                                    url_parameter(arena, "prefix", prefix),
                                    url_parameter(arena, "continuation-token", token)),
                       &body, err) < 0)
            return -1;

        const struct xml *listing = xml_parse(arena, body);
        if (!listing || !text_is(listing->name, "ListBucketResult"))
            return error_set(err, "the bucket's listing is not one that S3 would send");
        for (const struct xml *entry = listing->children; entry; entry = entry->next)
            if (text_is(entry->name, "Contents") && xml_text(entry, "Key"))
                LIST_PUSH(arena, *objects, entry);
        token = xml_text(listing, "NextContinuationToken");
        if (!text_is(xml_text(listing, "IsTruncated"), "true"))
            return 0;
    }
    return error_set(err, "the listing of %s runs to more than %d pages", prefix, MOST_PAGES);
}

void s3_add_older(struct store *store, const struct xml *entry, int64_t time, older_list *older)
{
    struct arena *arena = store->arena;
    struct bucket *bucket = store->bucket;
    const char *key = xml_text(entry, "Key"), *version = xml_text(entry, "VersionId");
    const char *tag = xml_text(entry, "ETag");
    const char *name = arena_printf(arena, "s3://%s/%s", bucket->settings.name, key);

    if (tag && map_get(&bucket->contents, tag))
        return;
    if (tag)
        *map_place(arena, &bucket->contents, tag) = bucket;
    if (version)
        name = arena_printf(arena, "version %s of %s", version, name);
    LIST_PUSH(arena, *older,
              (struct older_state){.name = name, .time = time, .number = bucket->objects.count});
    LIST_PUSH(arena, bucket->objects,
              (struct object){key, version ? url_parameter(arena, "versionId", version) : NULL,
                              strtoull(text_or(xml_text(entry, "Size"), "0"), NULL, 10)});
}

/* Returns the call for the first. */
static struct call *fetch_batch(struct bucket *bucket, size_t first)
{
    size_t end = first < FIRST_BATCH ? FIRST_BATCH : MOST_OLDER_STATES;

    arena_release(&bucket->batch);
    EACH (object, bucket->objects)
        object->call = NULL;

    struct http_pool *pool = open_pool(bucket, &bucket->batch);
    struct object *objects = bucket->objects.items;
    struct call *call = objects[first].call =
        submit(bucket, &bucket->batch, pool, "GET", &objects[first]);
    size_t bytes = objects[first].size;
    for (size_t i = first + 1; i < end && i < bucket->objects.count; i++) {
        bytes += objects[i].size;
        if (bytes > BATCH_BYTES)
            break;
        objects[i].call = submit(bucket, &bucket->batch, pool, "GET", &objects[i]);
    }
    http_run(pool);
    return call;
}

int s3_read_older(struct store *store, const struct older_state *older, struct bytes *stored,
                  struct error *err)
{
    const struct call *call = store->bucket->objects.items[older->number].call;

    return take_reply(call ? call : fetch_batch(store->bucket, older->number), stored, err);
}
