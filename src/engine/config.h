/* statefix.yaml: schemas/config.schema.json. */
#ifndef STATEFIX_ENGINE_CONFIG_H
#define STATEFIX_ENGINE_CONFIG_H

#include "base/document.h"
#include "engine/options.h"

/* Reads that of the directory (may be NULL) over that of the working directory. */
int config_load(struct arena *arena, const struct options *options, const char *directory,
                const json_t **config, struct error *err);

#endif
