/* What evidence needs from a kubeconfig. Nothing in it is ever run or dialled here. */
#ifndef STATEFIX_MODEL_KUBECONFIG_H
#define STATEFIX_MODEL_KUBECONFIG_H

#include "base/document.h"

/* Reads what kubectl reads, and refuses what it refuses, such as two clusters of one name. */
int kubeconfig_parse(struct arena *arena, struct bytes text, json_t **config, struct error *err);

/* The `field` of the entry called `name` in the list `section`, such as a cluster. Or NULL. */
const json_t *kubeconfig_entry(const json_t *config, const char *section, const char *name,
                               const char *field);

/* What a kubeconfig selects. Each may be missing. */
struct kubeconfig_choice {
    const char *context_name, *cluster_name;
    const json_t *cluster;
    string_list arguments; /* of its user's credential plugin */
};

/* `context` and `cluster` override its own choice. Any of the three may be NULL. */
struct kubeconfig_choice kubeconfig_choose(struct arena *arena, const json_t *config,
                                           const char *context, const char *cluster);

/* The server that the text (YAML or JSON) selects; NULL if it is something else, such as a path. */
const char *kubeconfig_server(struct arena *arena, const char *text);

#endif
