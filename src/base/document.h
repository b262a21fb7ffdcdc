/*
 * Small documents as jansson values that an arena owns: API replies, the catalog, configuration,
 * plans and reports. State itself never comes through here; see span.h.
 */
#ifndef STATEFIX_BASE_DOCUMENT_H
#define STATEFIX_BASE_DOCUMENT_H

#include "base/buf.h"

#include <jansson.h>

/* Makes jansson treat a lack of memory as the rest of the program does. Call once, first. */
void document_init(void);

json_t *document_own(struct arena *arena, json_t *value);

/* NULL when the text is not JSON. */
json_t *document_parse(struct arena *arena, struct bytes text);

/* NULL when the member is missing or not a string. */
const char *document_text(const json_t *object, const char *key);

/* A member that is a string or an array of strings. */
string_list document_texts(struct arena *arena, const json_t *object, const char *key);

/* New references. Any bytes will do; NULL becomes null. */
json_t *document_string(const char *text);
json_t *document_strings(const string_list *texts);

/* Indented, ASCII only, with a final newline. */
void document_dump(const json_t *value, struct buf *out);

#endif
