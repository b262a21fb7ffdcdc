/* A growing run of bytes, always followed by a NUL. Zeroed, it is empty. */
#ifndef STATEFIX_BASE_BUF_H
#define STATEFIX_BASE_BUF_H

#include "base/arena.h"

struct buf {
    char *data;
    size_t size, capacity;
};

/* Returns room for `extra` more bytes; buf_advance() says how many of them were filled. */
char *buf_reserve(struct buf *buf, size_t extra);
void buf_advance(struct buf *buf, size_t filled);

void buf_add(struct buf *buf, const void *data, size_t size);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list values) PRINTF_LIKE(2, 0);

void buf_clear(struct buf *buf);
const char *buf_text(const struct buf *buf);

/* Both leave the buffer empty. buf_finish() hands its content to the arena. */
struct bytes buf_finish(struct buf *buf, struct arena *arena);
void buf_release(struct buf *buf);

/* Text as pieces that lie elsewhere, so that an edit of a large state need not copy it. */
struct rope {
    LIST(struct bytes) pieces;
    size_t size;
};

void rope_add(struct arena *arena, struct rope *rope, struct bytes piece);
struct rope rope_of(struct arena *arena, struct bytes text);
struct bytes rope_join(struct arena *arena, const struct rope *rope);

#endif
