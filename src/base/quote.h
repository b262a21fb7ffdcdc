/* Text from a state or an API stays text, wherever it is put. */
#ifndef STATEFIX_BASE_QUOTE_H
#define STATEFIX_BASE_QUOTE_H

#include "base/buf.h"

/* For a terminal: control characters, direction marks and invalid UTF-8 are spelled out. */
void quote_printable(struct buf *out, const char *text);

/* Valid UTF-8, for JSON: invalid bytes become U+FFFD, and C0 80 (see span.h) a real NUL. */
void quote_utf8(struct buf *out, const char *text);

/* Percent-encodes all but RFC 3986's unreserved characters. */
void quote_url(struct buf *out, const char *text);

/* One word of a command that is shown for a person to paste. statefix itself runs no shell. */
const char *quote_shell(struct arena *arena, const char *text);

#endif
