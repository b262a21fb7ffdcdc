/*
 * Many HTTP requests at once, on libcurl's multi interface. A request's `done` may submit more, or
 * the same one again; http_run() returns when none is left. Redirects are never followed, and no
 * server has more than 32 requests under way.
 */
#ifndef STATEFIX_BASE_HTTP_H
#define STATEFIX_BASE_HTTP_H

#include "base/buf.h"
#include "base/url.h"

#include <stdbool.h>
#include <stdint.h>

#define HTTP_MAX_REPLY ((size_t)64 << 20)

struct http_settings {
    int64_t timeout;                 /* for each request */
    const char *ca_bundle;           /* NULL: the system's */
    const char *proxy;               /* NULL: as the environment says */
    void (*trace)(const char *line); /* told of each finished request; may be NULL */
};

struct http_reply {
    const char *failure; /* why no whole reply came; then the rest means nothing */
    bool transient;      /* whether that failure is worth another try */
    long status;
    string_list headers;
    struct bytes body;
};

/* For a server with its own authority, or one that wants a client certificate. All in PEM. */
struct http_tls {
    struct bytes authority, certificate, key; /* each may be empty */
    bool unverified;                          /* accept any server */
    const char *connect_to; /* "::host:port" when the URL has the certificate's name; or NULL */
    const char *proxy;      /* or NULL */
};

struct http_request {
    const char *method, *url;
    string_list headers;        /* "Name: value" */
    const char *body;           /* or NULL */
    int64_t timeout;            /* 0: the pool's */
    const char *purpose;        /* for the trace, which shows no query, header or body */
    const char *ca_bundle;      /* used if the pool has none; may be NULL */
    const struct http_tls *tls; /* or NULL */
    bool direct;                /* never through a proxy */

    /* Called just before each sending, so that a signature is fresh. May be NULL. */
    void (*prepare)(struct http_request *request);
    /* May be NULL. */
    void (*done)(struct http_request *request);
    void *context;

    struct http_reply reply;
    int retries;
};

struct http_pool;

struct http_pool *http_open(struct arena *arena, const struct http_settings *settings);
void http_submit(struct http_pool *pool, struct http_request *request, int64_t delay);
void http_run(struct http_pool *pool);

/*
 * Submits the request again after a growing, jittered pause, or the one that Retry-After names.
 * False when it has been tried often enough, or the pause would exceed the timeout.
 */
bool http_retry(struct http_pool *pool, struct http_request *request);

/* A dropped connection, 429 or 5xx: worth http_retry(). */
bool http_is_passing_fault(const struct http_reply *reply);

const char *http_header(const struct http_reply *reply, const char *name);

#endif
