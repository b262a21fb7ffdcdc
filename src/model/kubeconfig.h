/* What linking needs from a kubeconfig. Nothing in it is ever run or dialled here. */
#ifndef STATEFIX_MODEL_KUBECONFIG_H
#define STATEFIX_MODEL_KUBECONFIG_H

#include "base/document.h"

/* Reads what kubectl reads, and refuses what it refuses, such as two clusters of one name. */
int kubeconfig_parse(struct arena *arena, struct bytes text, json_t **config, struct error *err);

/* The `field` of the entry called `name` in the list `section`, such as a cluster. Or NULL. */
const json_t *kubeconfig_entry(const json_t *config, const char *section, const char *name,
                               const char *field);

/*
 * The settings of the cluster that the text (YAML or JSON) selects. `context` and `cluster`
 * override its own choice and may be NULL. NULL when the text is something else, such as a path.
 */
const json_t *kubeconfig_cluster(struct arena *arena, const char *text, const char *context,
                                 const char *cluster);

/* That cluster's server, or NULL. */
const char *kubeconfig_server(struct arena *arena, const char *text, const char *context,
                              const char *cluster);

#endif
