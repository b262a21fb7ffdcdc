/* Edits to JSON text as cuts and replacements of byte ranges. Zeroed, a splice changes nothing. */
#ifndef STATEFIX_BASE_SPLICE_H
#define STATEFIX_BASE_SPLICE_H

#include "base/span.h"

struct splice_edit {
    const char *start, *end;
    const char *replacement;
};

struct splice {
    LIST(struct splice_edit) edits;
};

void splice_replace(struct arena *arena, struct splice *splice, struct span value,
                    const char *replacement);

/*
 * Removes the members or elements for which `drop` returns true, with their commas, leaving the
 * layout as its writer would have. `drop` sees each item once, in order, and may itself add edits
 * inside an item; those inside a dropped one are discarded. Returns how many items remain.
 */
size_t splice_filter(struct arena *arena, struct splice *splice, struct span container,
                     bool (*drop)(const struct span_item *item, void *context), void *context);

/* The edited text, as pieces of the old text and of the replacements; or joined. */
struct rope splice_pieces(struct arena *arena, struct splice *splice, struct bytes text);
struct bytes splice_apply(struct arena *arena, struct splice *splice, struct bytes text);

#endif
