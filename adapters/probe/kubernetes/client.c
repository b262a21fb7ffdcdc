#include "adapters/probe/kubernetes/client.h"

#include "base/instant.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/yaml.h"

#include <string.h>

#define PAGE_SIZE 500

static void sign_in(struct kube_client *client)
{
    struct error err;

    if (kube_credentials_find(client->probes, client->context, &client->credentials, &err) < 0) {
        client->problem = arena_printf(client->probes->arena, "the context %s cannot sign in: %s",
                                       client->context->name, err.text);
        client->credentials = (struct kube_credentials){0};
    }
    /* Credentials that come expired would otherwise be asked for again with each request. */
    if (client->credentials.expires <= instant_now())
        client->credentials.expires = 0;
    client->tls.certificate = client->credentials.certificate;
    client->tls.key = client->credentials.key;
}

static void set_up(struct kube_client *client)
{
    const struct kube_context *context = client->context;
    const json_t *settings = context->cluster.settings;
    const char *name = kube_setting(settings, "tls-server-name");
    struct arena *arena = client->probes->arena;
    struct url url;

    client->problem = context->problem;
    if (!context->server || !url_parse(arena, context->server, &url)) {
        client->problem = text_or(context->problem, "the server is not an http or https URL");
        return;
    }
    client->base = context->server;
    client->host = url.authority;
    client->tls = (struct http_tls){
        .authority = context->authority,
        .unverified = yaml_is_true(json_object_get(settings, "insecure-skip-tls-verify")),
        .proxy = kube_setting(settings, "proxy-url"),
    };
    if (!text_is(url.scheme, "https"))
        return;
    if (name && !text_is_word(name, ".-_")) {
        client->problem = "the context's tls-server-name is not a host name";
        return;
    }
    if (name) {
        client->base = arena_printf(arena, "https://%s:%d%s", name, url.port, url.path);
        client->tls.connect_to = arena_printf(arena, "::%s:%d", url.host, url.port);
    }
    if (!client->problem)
        sign_in(client);
}

/* A plugin may fail, or a certificate's file be missing, just because the cluster was deleted. */
static void knock(struct kube_client *client)
{
    struct arena *arena = client->probes->arena;
    struct http_tls *tls = ARENA_NEW(arena, struct http_tls);

    *tls = client->tls;
    tls->unverified |= !tls->authority.size;
    client->knock = (struct http_request){.method = "GET",
                                          .url = arena_printf(arena, "%s/api", client->base),
                                          .purpose = "Kubernetes, without credentials",
                                          .tls = tls};
    http_submit(probe_http(client->probes), &client->knock, 0);
}

struct kube_client *kube_client_for(struct probe_context *probes,
                                    const struct kube_context *context)
{
    struct kube_client *client = probe_session(
        probes, arena_printf(probes->arena, "kubernetes client %p", (const void *)context),
        sizeof *client);

    if (!client->probes) {
        client->probes = probes;
        client->context = context;
        set_up(client);
    }
    return client;
}

static bool add_segment(struct buf *path, const char *text)
{
    buf_putc(path, '/');
    quote_url(path, text);
    return *text && !text_is(text, ".") && !text_is(text, "..") && !strpbrk(text, "/%");
}

const char *kube_path(struct arena *arena, const char *api_version, const char *plural,
                      const char *namespace, const char *name)
{
    const char *slash = api_version ? strchr(api_version, '/') : NULL;
    struct buf path = {0};
    bool sound = true;

    if (!api_version || !plural)
        return NULL;
    buf_puts(&path, slash ? "/apis" : "/api");
    if (slash)
        sound &=
            add_segment(&path, arena_strndup(arena, api_version, (size_t)(slash - api_version)));
    sound &= add_segment(&path, slash ? slash + 1 : api_version);
    if (namespace) {
        buf_puts(&path, "/namespaces");
        sound &= add_segment(&path, namespace);
    }
    sound &= add_segment(&path, plural);
    if (name)
        sound &= add_segment(&path, name);

    const char *text = buf_finish(&path, arena).data;
    return sound ? text : NULL;
}

const char *kube_meta(const json_t *object, const char *key)
{
    return document_text(json_object_get(object, "metadata"), key);
}

static const char *accepted(const struct kube_call *call)
{
    if (!call->metadata_only)
        return text_or(call->accept, "application/json");
    /* An aggregated API may know only whole objects. */
    return call->list
               ? "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
               : "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
}

static void add_headers(struct http_request *request)
{
    struct kube_call *call = request->context;
    struct kube_client *client = call->client;
    struct arena *arena = client->probes->arena;

    if (client->credentials.expires && client->credentials.expires <= instant_now())
        sign_in(client);
    request->headers = (string_list){0};
    EACH (header, client->credentials.headers)
        LIST_PUSH(arena, request->headers, *header);
    LIST_PUSH(arena, request->headers, arena_printf(arena, "Host: %s", client->host));
    LIST_PUSH(arena, request->headers, arena_printf(arena, "Accept: %s", accepted(call)));
    if (call->body)
        LIST_PUSH(arena, request->headers,
                  text_is(call->method, "PATCH") ? "Content-Type: application/json-patch+json"
                                                 : "Content-Type: application/json");
}

static void finish(struct kube_call *call, const char *failure)
{
    call->failure = failure;
    if (failure)
        call->items = NULL;
    if (call->done)
        call->done(call);
}

static const char *describe_failure(const struct kube_call *call)
{
    struct arena *arena = call->client->probes->arena;
    const char *detail = NULL;

    if (call->reason)
        detail = arena_printf(arena, "%.40s: %s", call->reason,
                              text_or(document_text(call->json, "message"), "no message"));
    return text_or(call->client->problem,
                   http_describe(arena, &call->request, "Kubernetes", detail));
}

/* Returns why the page is of no use, or NULL. */
static const char *read_page(struct kube_call *call, const char **token)
{
    json_t *items = json_object_get(call->json, "items");

    /* An empty list of metadata has null for its items. */
    if (!text_ends(text_or(document_text(call->json, "kind"), ""), "List") ||
        !(json_is_array(items) || json_is_null(items)))
        return "the reply is not a list";
    json_array_extend(call->items, items);
    if (!call->enough || json_array_size(call->items) < call->enough)
        *token = kube_meta(call->json, "continue");
    return NULL;
}

static void send_page(struct kube_call *call, int64_t delay);

static void on_reply(struct http_request *request)
{
    struct kube_call *call = request->context;
    struct probe_context *probes = call->client->probes;
    bool whole = !request->reply.failure;

    call->status = whole ? request->reply.status : 0;
    call->json = whole ? document_parse(probes->arena, request->reply.body) : NULL;
    call->reason = NULL;
    if (call->status / 100 != 2 && text_is(document_text(call->json, "kind"), "Status"))
        call->reason = text_or(document_text(call->json, "reason"), "Failure");
    if (http_retry(probe_http(probes), request, false))
        return;

    const char *failure = NULL, *token = NULL;
    if (call->status / 100 != 2 || !json_is_object(call->json))
        failure = describe_failure(call);
    else if (call->list)
        failure = read_page(call, &token);
    if (pager_advance(probes->arena, &call->pager, token, &failure))
        send_page(call, 0);
    else
        finish(call, failure);
}

static void send_page(struct kube_call *call, int64_t delay)
{
    struct kube_client *client = call->client;
    struct arena *arena = client->probes->arena;
    struct buf url = {0}, body = {0};

    buf_printf(&url, "%s%s", client->base, call->path);
    if (call->query)
        buf_printf(&url, "?%s", call->query);
    if (call->list)
        buf_printf(&url, "%climit=%zu%s", call->query ? '&' : '?',
                   call->enough && call->enough < PAGE_SIZE ? call->enough : PAGE_SIZE,
                   url_parameter(arena, "continue", call->pager.token));
    if (call->body)
        document_dump(call->body, &body);
    call->request = (struct http_request){
        .method = text_or(call->method, "GET"),
        .url = buf_finish(&url, arena).data,
        .body = call->body ? buf_finish(&body, arena).data : NULL,
        .purpose = "Kubernetes",
        .tls = &client->tls,
        .prepare = add_headers,
        .done = on_reply,
        .context = call,
    };
    http_submit(probe_http(client->probes), &call->request, delay);
}

void kube_call_submit(struct kube_call *call, int64_t delay)
{
    call->status = 0;
    call->failure = call->reason = NULL;
    call->json = NULL;
    call->items = call->list ? document_own(call->client->probes->arena, json_array()) : NULL;
    call->pager = (struct pager){0};
    if (call->client->problem && call->client->base && !call->client->knock.url)
        knock(call->client);
    if (call->client->problem || !call->path)
        finish(call, text_or(call->client->problem, "that is not a name that Kubernetes allows"));
    else
        send_page(call, delay);
}

void kube_wait(struct kube_client *client)
{
    http_run(probe_http(client->probes));
}

bool kube_call_run(struct kube_call *call)
{
    kube_call_submit(call, 0);
    kube_wait(call->client);
    return !call->failure;
}

bool kube_call_is_obstructed(const struct kube_call *call)
{
    const struct kube_client *client = call->client;
    const struct http_reply *reply = client->problem ? &client->knock.reply : &call->request.reply;

    if (!call->failure || !client->base || !call->path)
        return false;
    /* A deleted cluster's address goes to another, whose certificate its own CA did not sign. */
    if (reply->fault == HTTP_STRANGER)
        return !client->tls.authority.size;
    /* A gateway that serves many clusters has no such path for one that was deleted. */
    return reply->fault != HTTP_UNREACHABLE && reply->status != 404;
}

bool kube_call_not_found(const struct kube_call *call, const char *plural, const char *name)
{
    const json_t *details = json_object_get(call->json, "details");

    return call->status == 404 && text_is(call->reason, "NotFound") &&
           text_is(document_text(details, "name"), name) &&
           text_is(document_text(details, "kind"), plural);
}
