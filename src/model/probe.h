/* The interface of something that can check whether parents exist. */
#ifndef STATEFIX_MODEL_PROBE_H
#define STATEFIX_MODEL_PROBE_H

#include "model/probe_request.h"

struct probe_context {
    struct arena *arena;
    struct http_pool *http;
    const json_t *config;            /* statefix.yaml, or an empty object */
    int64_t timeout;                 /* for each request or connection */
    void (*trace)(const char *line); /* for --verbose; may be NULL */
    struct map sessions;             /* what each probe keeps between rounds, under its name */
};

struct probe {
    const char *name;

    /*
     * Gives each request its result, now or from calls that it leaves in context->http. It cannot
     * fail: whatever goes wrong is the evidence for an unknown result. What it finds absent it is
     * asked about once more, with `recheck` set, and must then not answer from a cache.
     */
    void (*ask)(struct probe_context *context, const probe_request_list *requests);
};

#endif
