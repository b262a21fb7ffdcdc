/* Walking validated JSON. Nothing here checks syntax: span_parse() has. */
#include "base/span.h"

#include "base/span_scan.h"

#include <stdlib.h>
#include <string.h>

static inline const char *skip_separators(const char *at, const char *limit)
{
    while ((unsigned char)*at <= ' ' || *at == ',' || *at == ':')
        at = *at == '\n' ? skip_indent(at + 1, limit) : at + 1;
    return at;
}

static inline const char *string_end(const char *at)
{
    for (;;) {
        size_t backslashes = 0;

        at = strchr(at + 1, '"');
        while (*(at - 1 - backslashes) == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return at + 1;
    }
}

static inline const char *word_end(const char *at)
{
    while (*at > ' ' && *at != ',' && *at != ']' && *at != '}')
        at++;
    return at;
}

struct span_item span_items(struct span container)
{
    if (!container.extent)
        return (struct span_item){0};
    return (struct span_item){.cursor = container.start + 1,
                              .limit = container.end,
                              .next_extent = container.extent + 1,
                              .in_object = *container.start == '{'};
}

static ALWAYS_INLINE bool advance(struct span_item *item)
{
    if (!item->cursor)
        return false;

    const char *at = skip_separators(item->cursor, item->limit);
    if (*at == '}' || *at == ']')
        return false;
    if (item->in_object) {
        item->key = (struct span){at, string_end(at), NULL};
        at = skip_separators(item->key.end, item->limit);
    }
    if (*at == '{' || *at == '[') {
        item->value = (struct span){at, at + item->next_extent->size, item->next_extent};
        item->next_extent += item->next_extent->nested + 1;
    } else {
        item->value = (struct span){at, *at == '"' ? string_end(at) : word_end(at), NULL};
    }
    item->cursor = item->value.end;
    return true;
}

bool span_next(struct span_item *item)
{
    return advance(item);
}

size_t span_count(struct span container)
{
    size_t count = 0;

    SPAN_EACH (item, container)
        count++;
    return count;
}

static bool has_escapes(struct span string)
{
    return memchr(string.start, '\\', span_size(string)) != NULL;
}

bool span_equals(struct span string, const char *text)
{
    if (!span_is_string(string))
        return false;

    const char *at = string.start + 1, *rest = text;
    while (at < string.end - 1 && *at == *rest && *at != '\\') {
        at++;
        rest++;
    }
    if (*at != '\\')
        return at == string.end - 1 && !*rest;

    struct buf decoded = {0};
    span_decode(string, &decoded);
    bool equal = strcmp(buf_text(&decoded), text) == 0;
    buf_release(&decoded);
    return equal;
}

static inline bool key_is(struct span object, struct span key, const char *text, size_t size)
{
    if (object.extent->keys == ANY_KEY && has_escapes(key)) {
        struct buf decoded = {0};

        span_decode(key, &decoded);
        bool equal = decoded.size == size && memcmp(buf_text(&decoded), text, size) == 0;
        buf_release(&decoded);
        return equal;
    }
    return span_size(key) == size + 2 && memcmp(key.start + 1, text, size) == 0;
}

struct span span_get_sized(struct span object, const char *key, size_t size)
{
    struct span found = {0};

    if (!span_is_object(object) || !(object.extent->keys & span_key_bit(key, size)))
        return found;
    for (struct span_item member = span_items(object); advance(&member);) {
        if (!key_is(object, member.key, key, size))
            continue;
        found = member.value;
        if (!(object.extent->keys & KEYS_MAY_REPEAT))
            break;
    }
    return found;
}

int span_pick(struct span object, const char *const *keys, size_t count, struct span *values,
              struct error *err)
{
    memset(values, 0, count * sizeof *values);
    if (!span_is_object(object))
        return err ? error_set(err, "expected an object") : -1;
    for (struct span_item member = span_items(object); advance(&member);) {
        char first = member.key.start[1];
        size_t i = 0;

        while (i < count &&
               ((first != *keys[i] && first != '\\') || !span_equals(member.key, keys[i])))
            i++;
        if (i == count)
            continue;
        if (values[i].start && err)
            return error_set(err, "\"%s\" occurs twice; keep one", keys[i]);
        values[i] = member.value;
    }
    return 0;
}

static uint32_t read_unit(const char *digits)
{
    char copy[5] = {digits[0], digits[1], digits[2], digits[3], '\0'};

    return (uint32_t)strtoul(copy, NULL, 16);
}

static void put_code_point(struct buf *out, uint32_t point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int trailing = point >= 0x10000 ? 3 : point >= 0x800 ? 2 : point >= 0x80 || !point;

    buf_putc(out, (char)(leads[trailing] | point >> 6 * trailing));
    while (trailing--)
        buf_putc(out, (char)(0x80 | (point >> 6 * trailing & 0x3f)));
}

static const char *decode_escape(const char *at, struct buf *out)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

    if (at[1] != 'u') {
        buf_putc(out, meanings[strchr(letters, at[1]) - letters]);
        return at + 2;
    }

    uint32_t point = read_unit(at + 2);
    at += 6;
    if (point >> 10 == 0xd800 >> 10 && at[0] == '\\' && at[1] == 'u' &&
        read_unit(at + 2) >> 10 == 0xdc00 >> 10) {
        point = 0x10000 + ((point & 0x3ff) << 10) + (read_unit(at + 2) & 0x3ff);
        at += 6;
    } else if (point >= 0xd800 && point <= 0xdfff) {
        point = 0xfffd;
    }
    put_code_point(out, point);
    return at;
}

void span_decode(struct span value, struct buf *out)
{
    if (span_is_number(value))
        buf_add(out, value.start, span_size(value));
    if (!span_is_string(value))
        return;
    for (const char *at = value.start + 1, *end = value.end - 1; at < end;) {
        const char *escape = memchr(at, '\\', (size_t)(end - at));

        buf_add(out, at, (size_t)((escape ? escape : end) - at));
        at = escape ? decode_escape(escape, out) : end;
    }
}

const char *span_text(struct arena *arena, struct span value)
{
    struct buf decoded = {0};

    if (!span_is_string(value) && !span_is_number(value))
        return NULL;
    if (span_is_string(value) && !has_escapes(value))
        return arena_strndup(arena, value.start + 1, span_size(value) - 2);
    span_decode(value, &decoded);
    return buf_finish(&decoded, arena).data;
}

const char *span_intern(struct arena *arena, struct map *known, struct span string)
{
    const char *text = map_get_sized(known, string.start, span_size(string));

    if (!text) {
        text = span_text(arena, string);
        *map_place(arena, known, arena_strndup(arena, string.start, span_size(string))) =
            (void *)text;
    }
    return text;
}

bool span_to_uint64(struct span number, uint64_t *value)
{
    *value = 0;
    if (!span_is_number(number))
        return false;
    for (const char *at = number.start; at < number.end; at++) {
        uint64_t digit = (uint64_t)(*at - '0');

        if (digit > 9 || *value > (UINT64_MAX - digit) / 10)
            return false;
        *value = *value * 10 + digit;
    }
    return true;
}

static bool same_items(struct span left, struct span right)
{
    struct span_item other = span_items(right);
    struct buf key = {0};
    bool same = span_count(left) == span_count(right);

    for (struct span_item item = span_items(left); same && span_next(&item) && span_next(&other);) {
        struct span counterpart = other.value;

        if (!span_same(item.key, other.key)) {
            buf_clear(&key);
            span_decode(item.key, &key);
            counterpart = span_get(right, buf_text(&key));
        }
        same = span_same(item.value, counterpart);
    }
    buf_release(&key);
    return same;
}

bool span_same(struct span left, struct span right)
{
    if (!left.start || !right.start)
        return left.start == right.start;
    if (span_size(left) == span_size(right) &&
        memcmp(left.start, right.start, span_size(left)) == 0)
        return true;
    if (*left.start != *right.start)
        return false;
    if (!span_is_string(left))
        return left.extent && same_items(left, right);

    struct buf text = {0};
    span_decode(left, &text);
    bool same = span_equals(right, buf_text(&text));
    buf_release(&text);
    return same;
}
