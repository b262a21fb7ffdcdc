/* The interface of something that can answer questions about parents. */
#ifndef STATEFIX_CORE_PROBE_H
#define STATEFIX_CORE_PROBE_H

#include "core/question.h"

/* Mere absence is asked about again after this long, in milliseconds. */
#define PROBE_SECOND_LOOK 1000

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
    void (*ask)(struct probe_context *context, const question_list *questions);
};

#endif
