/* From stored bytes to a graph, in whichever format they are. */
#ifndef STATEFIX_ADAPTERS_FORMAT_FORMATS_H
#define STATEFIX_ADAPTERS_FORMAT_FORMATS_H

#include "base/encoding.h"
#include "model/format.h"

extern const struct format pulumi_format, terraform_format;

/* A file that is not a state is named for what it is. `encoding` may be NULL. */
int formats_load(struct arena *arena, struct bytes stored, struct graph **graph,
                 struct encoding *encoding, struct error *err);

/* The same for text that can only be plain UTF-8, such as a native tool's output. */
int formats_load_text(struct arena *arena, struct bytes text, struct graph **graph,
                      struct error *err);

/* False if no state, in any encoding, begins with these bytes. */
bool formats_could_begin(struct bytes head);

/* Whether a file is meant as a state, sound or not: for telling states from other JSON files. */
bool formats_resemble(struct bytes stored);

/* Teaches the keyring the secrets of `graph`, from the same state exported with them in clear. */
void pulumi_learn_secrets(const struct graph *graph, const struct graph *shown);

#endif
