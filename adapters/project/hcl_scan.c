/* White space, comments, names and symbols. */
#include "adapters/project/hcl_parser.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser parser_start(struct arena *arena, struct hcl_source *source)
{
    struct bytes text = source->text;
    struct parser parser = {arena, source, text.data, text.data + text.size,
                            source->lines_before + 1};

    if (text.size > HCL_MAX_SIZE)
        parser_fail(&parser, "it is larger than 16 MiB");
    else if (memchr(text.data, 0, text.size))
        parser_fail(&parser, "it is not UTF-8 text (UTF-16, perhaps)");
    else if (strncmp(text.data, BYTE_ORDER_MARK, 3) == 0)
        parser.at += 3;
    return parser;
}

void parser_fail(struct parser *parser, const char *cause)
{
    if (!parser->source->fault) {
        parser->source->fault = cause;
        parser->source->fault_line = parser->line;
    }
    parser->at = parser->end;
}

static void fail_as_too_deep(struct parser *parser)
{
    parser_fail(parser, "it is nested more than 500 deep");
}

bool parser_descend(struct parser *parser)
{
    if (parser->depth == HCL_MAX_DEPTH) {
        fail_as_too_deep(parser);
        return false;
    }
    parser->depth++;
    return true;
}

struct expr *parser_node(struct parser *parser, enum expr_kind kind, const char *text)
{
    struct expr *node = ARENA_NEW(parser->arena, struct expr);

    *node = (struct expr){kind, parser->line, text};
    return node;
}

/* A chain such as a.b.c or a + b + c is read in a loop, but makes as deep a tree as brackets do. */
void parser_adopt(struct parser *parser, struct children *children, struct expr *child)
{
    *(children->last ? &children->last->next : &children->parent->first) = child;
    children->last = child;
    if (child->height >= HCL_MAX_DEPTH)
        fail_as_too_deep(parser);
    if (child->height >= children->parent->height)
        children->parent->height = (unsigned short)(child->height + 1);
}

/*
 * Any character outside ASCII passes for a letter, except the spaces and punctuation that come of
 * pasting from a page: as part of a name, those would hide an argument without a word.
 */
static bool is_pasted_mark(const unsigned char *at)
{
    if (at[0] == 0xc2)
        return at[1] != 0xaa && at[1] != 0xb5 && at[1] != 0xb7 && at[1] != 0xba;
    if (at[0] == 0xe2 || at[0] == 0xe3)
        return at[1] == 0x80 && at[2] < (at[0] == 0xe2 ? 0xbf : 0x85);
    return strncmp((const char *)at, BYTE_ORDER_MARK, 3) == 0;
}

static bool is_letter(const char *at)
{
    unsigned char byte = (unsigned char)*at;

    if (byte >= 0x80)
        return !is_pasted_mark((const unsigned char *)at);
    return byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

size_t parser_name_size(const char *at)
{
    const char *end = at;

    if (!is_letter(at))
        return 0;
    while (is_letter(end) || *end == '-' || (*end >= '0' && *end <= '9'))
        end++;
    return (size_t)(end - at);
}

static void skip_block_comment(struct parser *parser)
{
    const char *at = parser->at + 2;
    unsigned lines = 0;

    for (; *at && !(at[0] == '*' && at[1] == '/'); at++)
        lines += *at == '\n';
    if (!*at) {
        parser_fail(parser, "a comment is not closed");
        return;
    }
    parser->line += lines;
    parser->at = at + 2;
}

char parser_peek(struct parser *parser)
{
    for (;;) {
        const char *at = parser->at;

        while (*at == ' ' || *at == '\t' || (*at == '\r' && at[1] == '\n'))
            at++;
        parser->at = at;
        if (*at == '\n' && parser->in_brackets) {
            parser->at++;
            parser->line++;
        } else if (*at == '#' || (*at == '/' && at[1] == '/')) {
            parser->at += strcspn(at, "\n");
        } else if (*at == '/' && at[1] == '*') {
            skip_block_comment(parser);
        } else {
            return *at;
        }
    }
}

bool parser_take(struct parser *parser, const char *symbol)
{
    if (parser_peek(parser) != *symbol || strncmp(parser->at, symbol, strlen(symbol)) != 0)
        return false;
    parser->at += strlen(symbol);
    return true;
}

bool parser_take_keyword(struct parser *parser, const char *keyword)
{
    return parser_peek(parser) == *keyword && parser_name_size(parser->at) == strlen(keyword) &&
           parser_take(parser, keyword);
}

bool parser_take_line_breaks(struct parser *parser)
{
    unsigned before = parser->line;

    while (parser_peek(parser) == '\n') {
        parser->at++;
        parser->line++;
    }
    return parser->line > before;
}

void parser_expect(struct parser *parser, const char *symbol)
{
    if (!parser_take(parser, symbol) && !parser->source->fault)
        parser_fail(parser, arena_printf(parser->arena, "\"%s\" was expected", symbol));
}

const char *parser_name(struct parser *parser)
{
    parser_peek(parser);

    size_t size = parser_name_size(parser->at);
    const char *name = arena_strndup(parser->arena, parser->at, size);
    parser->at += size;
    if (!size)
        parser_fail(parser, *parser->at & 0x80
                                ? "a typographic quote, space or dash stands where a name should"
                                : "a name was expected");
    return name;
}
