/* The validating pass that builds the span index. */
#include "base/span.h"

#include "base/span_scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

struct parser {
    const char *start, *root, *end;
    const char *fault_at, *fault;
    struct span_extent *extents, *many; /* `extents` is `few` until that is full */
    size_t count, capacity;
    size_t depth;
    const char *last_escape;
    struct {
        const char *start;
        size_t extent;
    } open[SPAN_MAX_DEPTH];
    struct span_extent few[16]; /* each opened secret is a small text of its own */
};

static const char *fail(struct parser *parser, const char *at, const char *fault)
{
    parser->fault_at = at;
    parser->fault = fault;
    return NULL;
}

static inline const char *skip_space(const struct parser *parser, const char *at)
{
    while ((unsigned char)*at <= ' ') {
        if (*at == '\n')
            at = skip_indent(at + 1, parser->end);
        else if (*at == ' ' || *at == '\t' || *at == '\r')
            at++;
        else
            break;
    }
    return at;
}

/* The next quote, backslash or control character. The NUL after the text is one. */
static ALWAYS_INLINE const char *find_stop(const char *at, const char *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)), bytes);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        int stops = _mm_movemask_epi8(_mm_or_si128(controls, marks));

        if (stops)
            return at + __builtin_ctz((unsigned)stops);
    }
#endif
    for (; end - at >= 8; at += 8) {
        uint64_t word = load_word(at);
        uint64_t quote = word ^ EVERY_BYTE('"'), backslash = word ^ EVERY_BYTE('\\');
        uint64_t stops =
            (((quote - EVERY_BYTE(1)) & ~quote) | ((backslash - EVERY_BYTE(1)) & ~backslash) |
             ((word - EVERY_BYTE(' ')) & ~word)) &
            EVERY_BYTE(0x80);

        /* A false stop can only follow a true one, so the first is exact. */
        if (stops)
            return at + __builtin_ctzll(stops) / 8;
    }
    while ((unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

static const char *skip_escape(struct parser *parser, const char *at)
{
    parser->last_escape = at;
    if (at[1] && strchr("\"\\/bfnrt", at[1]))
        return at + 2;
    if (at[1] != 'u')
        return fail(parser, at + 1, "an unknown escape in a string");
    for (int i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)at[i]))
            return fail(parser, at + i, "\\u needs four hexadecimal digits");
    return at + 6;
}

static const char *skip_escaped_rest(struct parser *parser, const char *at)
{
    while (*at == '\\') {
        if (!(at = skip_escape(parser, at)))
            return NULL;
        at = find_stop(at, parser->end);
    }
    return *at == '"' ? at + 1
                      : fail(parser, at, "a line break or control character inside a string");
}

static ALWAYS_INLINE const char *skip_string(struct parser *parser, const char *at)
{
    at = find_stop(at + 1, parser->end);
    return *at == '"' ? at + 1 : skip_escaped_rest(parser, at);
}

static const char *skip_digits(struct parser *parser, const char *at)
{
    if (*at < '0' || *at > '9')
        return fail(parser, at, "expected a digit");
    while (*at >= '0' && *at <= '9')
        at++;
    return at;
}

static const char *skip_number(struct parser *parser, const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : skip_digits(parser, at);
    if (at && *at == '.')
        at = skip_digits(parser, at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(parser, at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static const char *skip_scalar(struct parser *parser, const char *at)
{
    static const char *const words[] = {"null", "false", "true"};

    if (*at == '"')
        return skip_string(parser, at);
    if (*at == '-' || (*at >= '0' && *at <= '9'))
        return skip_number(parser, at);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t size = strlen(words[i]), left = (size_t)(parser->end - at);

        if (memcmp(at, words[i], size < left ? size : left) == 0)
            return size <= left ? at + size : fail(parser, parser->end, "expected a value");
    }
    return fail(parser, at, "expected a value");
}

static const char *skip_key(struct parser *parser, const char *at)
{
    const char *quote = at;

    if (*at != '"')
        return fail(parser, at, "expected a member name in double quotes");
    if (!(at = skip_string(parser, at)))
        return NULL;

    uint64_t *keys = &parser->extents[parser->open[parser->depth - 1].extent].keys;
    uint64_t bit =
        parser->last_escape > quote ? ANY_KEY : span_key_bit(quote + 1, (size_t)(at - quote) - 2);
    *keys |= *keys & bit ? bit | KEYS_MAY_REPEAT : bit;
    at = skip_space(parser, at);
    return *at == ':' ? skip_space(parser, at + 1) : fail(parser, at, "expected ':'");
}

static void grow_extents(struct parser *parser)
{
    parser->capacity *= 2;
    parser->extents = parser->many =
        memory_resize(parser->many, parser->capacity, sizeof *parser->many);
    if (parser->count == COUNT_OF(parser->few))
        memcpy(parser->many, parser->few, sizeof parser->few);
}

static const struct span_extent *keep_extents(struct arena *arena, const struct parser *parser)
{
    if (parser->many)
        arena_defer(arena, free, parser->many);
    if (parser->many || !parser->count)
        return parser->many;
    return memcpy(arena_array(arena, parser->count, sizeof *parser->few), parser->few,
                  parser->count * sizeof *parser->few);
}

static const char *open_container(struct parser *parser, const char *at)
{
    if (parser->depth == SPAN_MAX_DEPTH)
        return fail(parser, at, "nested more than 1000 levels deep");
    if (parser->count == parser->capacity)
        grow_extents(parser);
    parser->extents[parser->count].keys = 0;
    parser->open[parser->depth].start = at;
    parser->open[parser->depth++].extent = parser->count++;
    return skip_space(parser, at + 1);
}

static char closer(const struct parser *parser)
{
    return *parser->open[parser->depth - 1].start == '{' ? '}' : ']';
}

/* Closes every container that ends here. Returns the next item, or the end of the root. */
static const char *finish_value(struct parser *parser, const char *at)
{
    while (parser->depth) {
        at = skip_space(parser, at);
        if (*at == ',')
            return skip_space(parser, at + 1);
        if (*at != closer(parser))
            return fail(parser, at,
                        closer(parser) == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
        at++;
        parser->depth--;

        size_t extent = parser->open[parser->depth].extent;
        parser->extents[extent].size = (uint32_t)(at - parser->open[parser->depth].start);
        parser->extents[extent].nested = (uint32_t)(parser->count - extent - 1);
    }
    return at;
}

static const char *skip_root(struct parser *parser, const char *at)
{
    do {
        if (parser->depth && closer(parser) == '}' && !(at = skip_key(parser, at)))
            return NULL;
        if (*at == '{' || *at == '[') {
            at = open_container(parser, at);
            if (at && *at != closer(parser))
                continue;
        } else {
            at = skip_scalar(parser, at);
        }
        if (at)
            at = finish_value(parser, at);
    } while (at && parser->depth);
    return at;
}

static int describe_fault(const struct parser *parser, struct error *err)
{
    const char *at = parser->fault_at, *fault = parser->fault, *line_start = parser->start;
    size_t line = 1;

    for (const char *p = parser->start; (p = memchr(p, '\n', (size_t)(at - p))); line++)
        line_start = ++p;
    if (at >= parser->end)
        fault = "the text ends in the middle of the JSON: it was cut off";
    else if (at == line_start && strncmp(at, "<<<<<<<", 7) == 0)
        fault = "a merge conflict marker";
    else if (*parser->root != '{' && strstr(at, "\n{"))
        fault = "other text comes before the JSON, perhaps a warning that a command printed";
    return error_set(err, "line %zu, column %zu: %s", line, (size_t)(at - line_start) + 1, fault);
}

int span_parse(struct arena *arena, struct bytes text, struct span *root, struct error *err)
{
    struct parser parser;

    if (text.size > UINT32_MAX)
        return error_set(err, "the JSON is larger than 4 GiB");
    /* The stack of open containers is large and needs no clearing. */
    memset(&parser, 0, offsetof(struct parser, open));
    parser.start = parser.last_escape = text.data;
    parser.extents = parser.few;
    parser.capacity = COUNT_OF(parser.few);
    parser.end = text.data + text.size;

    const char *start = parser.root = skip_space(&parser, text.data);
    const char *end = skip_root(&parser, start);
    if (end && skip_space(&parser, end) != parser.end)
        end = fail(&parser, skip_space(&parser, end), "more text follows the JSON");
    if (!end) {
        free(parser.many);
        return describe_fault(&parser, err);
    }
    *root = (struct span){start, end, keep_extents(arena, &parser)};
    return 0;
}
