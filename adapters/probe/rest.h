/* What the probes of JSON APIs with bearer tokens share: calls, second looks and listings. */
#ifndef STATEFIX_ADAPTERS_PROBE_REST_H
#define STATEFIX_ADAPTERS_PROBE_REST_H

#include "adapters/probe/probes.h"

struct rest_api {
    struct probe_context *context;
    const char *name;     /* for people */
    const char *standard; /* its root URL */
    const char *override; /* the one in the configuration, or NULL */
    const char *token;    /* a secret; NULL for a call that needs none */
};

struct rest_call {
    const struct rest_api *api;
    const char *path;                     /* with any query, percent-encoded */
    const char *form;                     /* a body to POST, or NULL */
    void (*done)(struct rest_call *call); /* may be NULL */

    /* `failure` is NULL only for a whole 200 with a JSON object. Throttling has been retried. */
    const char *failure;
    const char *code, *message; /* the service's own, if it sent an error */
    long status;
    const json_t *json;

    struct http_request http;
};

const char *rest_root(const struct rest_api *api);
void rest_submit(struct rest_call *call, int64_t delay);

/* Makes one call and waits for it. Not to be called from a call's `done`. */
const struct rest_call *rest_get(const struct rest_api *api, const char *path);

/* One object, asked for a second time if the service says that it is missing. */
struct rest_lookup {
    struct rest_call call;
    struct probe_request *request;
    const char *second_path; /* another name to ask by the second time, or NULL */
    bool (*says_missing)(const struct rest_lookup *lookup);
    const void *kind; /* the probe's own */

    int misses;
};

/* The call's api and path must be set. The result is in once http_run() has returned. */
void rest_look(struct rest_lookup *lookup);

static inline bool rest_is_missing(const struct rest_lookup *lookup)
{
    return lookup->misses == 2;
}

struct rest_listing {
    const char *failure; /* why it is not complete, or NULL */
    LIST(const json_t *) items;
};

/*
 * Every page of a listing, fetched once in a run. `next` gives the path of the page after this one,
 * or NULL, and sets the listing's failure if the page admits to gaps. It waits, as rest_get() does.
 */
const struct rest_listing *
rest_list(const struct rest_api *api, const char *path, const char *member,
          const char *(*next)(const struct rest_call *page, const char *first_path,
                              struct rest_listing *listing));

/* Answers with evidence that names the API, the scope (may be NULL) and any other endpoint. */
void rest_answer(const struct rest_lookup *lookup, const char *scope, enum probe_result result,
                 const char *what);

/* Answers for a missing object: absent, unless there is a doubt (may be NULL) about that. */
void rest_answer_missing(const struct rest_lookup *lookup, const char *scope, const char *doubt);

/* The token that a program prints, such as a cloud's own CLI. `argv` ends with NULL. */
int rest_token_from(struct probe_context *context, const char *const *argv, const char **token,
                    struct error *err);

bool rest_is_uuid(const char *text);

#define REST_NOT_DESCRIBED "the reply does not describe it"

#endif
