/* From bytes as they are stored to UTF-8 text, and back. Told by content, never by name. */
#ifndef STATEFIX_BASE_ENCODING_H
#define STATEFIX_BASE_ENCODING_H

#include "base/arena.h"

#include <stdbool.h>

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
};

struct encoding {
    enum compression compression;
    const char *oddity; /* "UTF-16" or "a byte-order mark", which is not written back; or NULL */
};

/* Whether decoding would leave bytes that begin like this as they are. */
bool encoding_is_plain(struct bytes head);
int encoding_decode(struct arena *arena, struct bytes stored, struct bytes *text,
                    struct encoding *encoding, struct error *err);
/* Takes off one layer of compression, and does nothing else. */
int encoding_unpack(struct arena *arena, struct bytes stored, enum compression compression,
                    struct bytes *text, struct error *err);
int encoding_encode(struct arena *arena, struct bytes text, struct encoding encoding,
                    struct bytes *stored, struct error *err);

#endif
