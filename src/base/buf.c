#include "base/buf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *buf_reserve(struct buf *buf, size_t extra)
{
    size_t needed = buf->size + extra + 1;

    if (!buf->data || needed > buf->capacity) {
        size_t doubled = buf->capacity ? buf->capacity * 2 : 128;

        buf->capacity = needed > doubled ? needed : doubled;
        buf->data = memory_resize(buf->data, buf->capacity, 1);
        buf->data[buf->size] = '\0';
    }
    return buf->data + buf->size;
}

void buf_advance(struct buf *buf, size_t filled)
{
    buf->size += filled;
    buf->data[buf->size] = '\0';
}

void buf_add(struct buf *buf, const void *data, size_t size)
{
    char *room = buf_reserve(buf, size);

    if (size)
        memcpy(room, data, size);
    buf_advance(buf, size);
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char byte)
{
    buf_add(buf, &byte, 1);
}

void buf_vprintf(struct buf *buf, const char *format, va_list values)
{
    va_list again;

    va_copy(again, values);
    int size = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (size < 0)
        memory_exhausted();
    vsnprintf(buf_reserve(buf, (size_t)size), (size_t)size + 1, format, values);
    buf_advance(buf, (size_t)size);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    buf_vprintf(buf, format, values);
    va_end(values);
}

void buf_clear(struct buf *buf)
{
    buf->size = 0;
    if (buf->data)
        buf->data[0] = '\0';
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

struct bytes buf_finish(struct buf *buf, struct arena *arena)
{
    struct bytes content = {.size = buf->size};

    if (buf->size < 4096) {
        content.data = arena_strndup(arena, buf_text(buf), buf->size);
        buf_release(buf);
        return content;
    }
    content.data = buf->data;
    arena_defer(arena, free, buf->data);
    *buf = (struct buf){0};
    return content;
}

void buf_release(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

void rope_add(struct arena *arena, struct rope *rope, struct bytes piece)
{
    if (piece.size)
        LIST_PUSH(arena, rope->pieces, piece);
    rope->size += piece.size;
}

struct rope rope_of(struct arena *arena, struct bytes text)
{
    struct rope rope = {0};

    rope_add(arena, &rope, text);
    return rope;
}

struct bytes rope_join(struct arena *arena, const struct rope *rope)
{
    struct buf whole = {0};

    buf_reserve(&whole, rope->size);
    EACH (piece, rope->pieces)
        buf_add(&whole, piece->data, piece->size);
    return buf_finish(&whole, arena);
}
