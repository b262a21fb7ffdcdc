/*
 * JSON read in place. One validating pass records the extent of every object and array; after that
 * a value is a span of the original bytes, and nothing is converted until it is asked for. That is
 * what lets an edit leave every other byte alone, whatever numbers or escapes they hold.
 *
 * A zeroed span is "missing". Every function here accepts one, so lookups can be chained.
 */
#ifndef STATEFIX_BASE_SPAN_H
#define STATEFIX_BASE_SPAN_H

#include "base/buf.h"
#include "base/map.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SPAN_MAX_DEPTH 1000

struct span_extent {
    uint32_t size;   /* in bytes, brackets included */
    uint32_t nested; /* how many of the following extents lie inside this one */
    uint64_t keys;   /* an object's span_key_bit()s, so that most misses need no search */
};

struct span {
    const char *start, *end;
    const struct span_extent *extent; /* objects and arrays only */
};

/* One member or element, and the position from which span_next() goes on. */
struct span_item {
    struct span key; /* missing in an array */
    struct span value;
    const char *cursor, *limit;
    const struct span_extent *next_extent;
    bool in_object;
};

/* The text must be followed by a NUL and outlive the spans. Errors give the line and column. */
int span_parse(struct arena *arena, struct bytes text, struct span *root, struct error *err);

static inline bool span_is_object(struct span value)
{
    return value.start && *value.start == '{';
}

static inline bool span_is_array(struct span value)
{
    return value.start && *value.start == '[';
}

static inline bool span_is_string(struct span value)
{
    return value.start && *value.start == '"';
}

static inline bool span_is_number(struct span value)
{
    return value.start && (*value.start == '-' || (*value.start >= '0' && *value.start <= '9'));
}

static inline bool span_is_true(struct span value)
{
    return value.start && *value.start == 't';
}

/* Missing or null: Go, which writes both formats, does not tell them apart. */
static inline bool span_is_nothing(struct span value)
{
    return !value.start || *value.start == 'n';
}

static inline size_t span_size(struct span value)
{
    return value.start ? (size_t)(value.end - value.start) : 0;
}

struct span_item span_items(struct span container);
bool span_next(struct span_item *item);
size_t span_count(struct span container);

/* Declares `item` as each member or element in turn. Anything else has none. */
#define SPAN_EACH(item, container)                                                                 \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (struct span_item item = span_items(container); span_next(&(item));)

/* Of duplicate keys the last counts, as in Go. */
struct span span_get_sized(struct span object, const char *key, size_t size);

static inline struct span span_get(struct span object, const char *key)
{
    return span_get_sized(object, key, strlen(key));
}

/*
 * Looks up many keys, none empty, in one pass. A duplicate of one is an error, since an edit could
 * miss a copy; but with `err` NULL the last counts.
 */
int span_pick(struct span object, const char *const *keys, size_t count, struct span *values,
              struct error *err);

/*
 * A string's content, or a number's digits. U+0000 becomes the bytes C0 80, so that the result is
 * a C string that cannot pass for its own prefix. span_text() gives NULL for other values.
 */
void span_decode(struct span value, struct buf *out);
const char *span_text(struct arena *arena, struct span value);
/* As span_text() of a string, but one that `known` has met before is not copied again. */
const char *span_intern(struct arena *arena, struct map *known, struct span string);
bool span_equals(struct span string, const char *text);
bool span_to_uint64(struct span number, uint64_t *value);

/* Equal but for white space, escapes and the order of members. */
bool span_same(struct span left, struct span right);

#endif
