/*
 * Reading a node's values. A path is member names joined by dots; arrays on the way are entered,
 * and wrappers and secrets are opened. One that begins with "/" starts at the node's whole entry,
 * "$type" is the node's type, "$provider" its provider's address, and "=text" that text.
 */
#ifndef STATEFIX_MODEL_VALUE_H
#define STATEFIX_MODEL_VALUE_H

#include "model/catalog.h"
#include "model/format.h"

/* One member of an object, unwrapped. *openness is raised to the member's, never lowered. */
struct span value_member(struct graph *graph, struct span object, const char *name,
                         enum openness *openness);

/* A top-level value as last applied, or else as last given. */
struct span value_setting(struct graph *graph, const struct node *node, const char *name,
                          enum openness *openness);

/* Adds each non-empty string or number at any of the paths. They may be secrets. */
void value_collect(struct graph *graph, const struct node *node, const string_list *paths,
                   string_list *found);

/* The first such value that is not a secret, and so may be shown; or NULL. */
const char *value_public(struct graph *graph, const struct node *node, const string_list *paths);

bool value_meets(struct graph *graph, const struct node *node, const condition_list *conditions);

/* Calls `visit` with every string, number and member name until it returns true. */
bool value_any_text(struct graph *graph, const struct node *node,
                    bool (*visit)(const char *text, void *context), void *context);

#endif
