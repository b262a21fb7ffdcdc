/* The named values that identify a resource and its scope: id, region, account and the like. */
#ifndef STATEFIX_MODEL_FIELDS_H
#define STATEFIX_MODEL_FIELDS_H

#include "model/catalog.h"
#include "model/graph.h"

struct field {
    const char *name, *value;
};

/* They may be shown: none comes from a secret. */
struct fields {
    LIST(struct field) list;
    const char *locator;  /* the ARN or the like that some were taken from, or NULL */
    const char *conflict; /* a field that the state gives two values for, or NULL */
};

const char *fields_get(const struct fields *fields, const char *name);
void fields_set(struct arena *arena, struct fields *fields, const char *name, const char *value);
void fields_unset(struct fields *fields, const char *name);

/*
 * Takes fields from a locator, if it fits one of the patterns. In a pattern "{name}" stands for
 * one or more bytes other than ':' and '/', "{name...}" for all the rest, and '*' for anything.
 */
bool fields_match(struct arena *arena, struct fields *fields, const string_list *patterns,
                  const char *locator);

struct fields fields_read(struct graph *graph, const struct node *node,
                          const struct locating *locating);
struct fields fields_copy(struct arena *arena, const struct fields *fields);

#endif
