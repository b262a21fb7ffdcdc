/* How each kind of AWS parent is asked about. */
#ifndef STATEFIX_ADAPTERS_PROBE_AWS_KINDS_H
#define STATEFIX_ADAPTERS_PROBE_AWS_KINDS_H

#include "adapters/probe/aws/aws.h"

/* Questions of one kind in one scope. */
struct aws_batch {
    struct aws_scope scope;
    const struct aws_kind *kind;
    const char *doubt; /* why "not found" would prove nothing here, or NULL */
    question_list questions;
};

/* A kind that is listed with a filter on its ids, many in a call. */
struct aws_listing {
    const char *id_prefix; /* then 8 or 17 hexadecimal digits */
    const char *filter, *extra;
    const char *set,
        *nested_set; /* the items are in `set`, or in each of its items' `nested_set` */
    const char *id, *status;
    const char *terminal; /* the status of one that is listed, yet gone; or NULL */
};

/* A kind that is fetched by name, one in a call. */
struct aws_lookup {
    const char *id_characters; /* those allowed besides letters and digits */
    const char *path;          /* the id follows */
    const char *not_found;     /* the error code */
    const char *object;        /* the reply's member that describes it */
    const char *id, *status, *created;
};

struct aws_kind {
    const char *name;
    const struct aws_service *service;
    const char *action;
    void (*ask)(struct aws_batch *batch);
    struct aws_listing listing;
    struct aws_lookup lookup;
};

void aws_ask_listing(struct aws_batch *batch);
void aws_ask_lookup(struct aws_batch *batch);

/* Answers with evidence that names the call and the scope. Applies the batch's doubt. */
void aws_answer(const struct aws_batch *batch, struct question *question, enum sighting sighting,
                const char *what);

#endif
