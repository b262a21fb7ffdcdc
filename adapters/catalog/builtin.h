/* The catalog files of this directory, and the schemas, as the build compiles them in. */
#ifndef STATEFIX_ADAPTERS_CATALOG_BUILTIN_H
#define STATEFIX_ADAPTERS_CATALOG_BUILTIN_H

#include "model/catalog.h"

struct embedded_file {
    const char *path; /* from the root of the source tree */
    const unsigned char *data;
    size_t size;
};

/* Written by scripts/embed.sh. Ends with a row of zeros. */
extern const struct embedded_file embedded_files[];

const json_t *builtin_document(struct arena *arena, const char *path);

/*
 * The built-in catalog, with the user's additions (which may be NULL) ahead of it. The files in
 * on-demand/ are deferred, so that a run pays only for the providers that its states use.
 */
int builtin_catalog(struct arena *arena, const json_t *additions, struct catalog **catalog,
                    struct error *err);

#endif
