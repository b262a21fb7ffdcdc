/* The interface of something that can answer questions about parents. */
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
     * Answers the questions, now or from requests that it leaves in context->http. It cannot fail:
     * whatever goes wrong is the evidence for an unknown answer.
     */
    void (*ask)(struct probe_context *context, const probe_request_list *requests);
};

#endif
