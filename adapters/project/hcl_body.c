/* Bodies: arguments and blocks. */
#include "adapters/project/hcl_parser.h"

#include <string.h>

static struct item *read_body(struct parser *parser);

static void read_block(struct parser *parser, struct item *block)
{
    for (char next; (next = parser_peek(parser)) == '"' || parser_name_size(parser->at);) {
        const struct expr *quoted = next == '"' ? parser_quoted(parser) : NULL;
        const char *label = quoted ? quoted->text : parser_name(parser);

        if (quoted && quoted->kind != EXPR_STRING)
            parser_fail(parser, "a block's label is not a plain string");
        LIST_PUSH(parser->arena, block->labels, label);
    }
    if (!parser_take(parser, "{")) {
        parser_fail(parser, "\"=\" or a block was expected");
    } else if (parser_descend(parser)) {
        block->body = read_body(parser);
        parser->depth--;
        if (!parser_take(parser, "}") && !parser->source->fault) {
            parser->line = block->line;
            parser_fail(parser, "a block is not closed");
        }
    }
}

static bool ends_body(struct parser *parser)
{
    char next = parser_peek(parser);

    return !next || next == '}';
}

static struct item *read_body(struct parser *parser)
{
    struct item *first = NULL, **place = &first;

    parser_take_line_breaks(parser);
    while (!ends_body(parser)) {
        struct item *item = ARENA_NEW(parser->arena, struct item);

        item->file = parser->source->file;
        item->line = parser->line;
        item->name = parser_name(parser);
        if (parser_take(parser, "="))
            item->value = parser_expression(parser);
        else
            read_block(parser, item);
        *place = item;
        place = &item->next;
        if (!ends_body(parser) && !parser_take_line_breaks(parser))
            parser_fail(parser, "the line should have ended");
    }
    return first;
}

bool hcl_parse(struct arena *arena, struct hcl_source *source, struct item **body)
{
    struct parser parser = parser_start(arena, source);
    struct item *first = read_body(&parser);

    if (parser_peek(&parser))
        parser_fail(&parser, "a \"}\" closes nothing");
    *body = source->fault ? NULL : first;
    return !source->fault;
}

const struct expr *hcl_parse_expression(struct arena *arena, struct hcl_source *source)
{
    struct parser parser = parser_start(arena, source);

    parser.in_brackets = true;

    const struct expr *expr = parser_expression(&parser);
    if (parser_peek(&parser))
        parser_fail(&parser, "the expression should have ended");
    return source->fault ? NULL : expr;
}

const struct item *hcl_argument(const struct item *body, const char *name)
{
    HCL_EACH (item, body)
        if (item->value && strcmp(item->name, name) == 0)
            return item;
    return NULL;
}

const struct item *hcl_block(const struct item *body, const char *name)
{
    HCL_EACH (item, body)
        if (!item->value && strcmp(item->name, name) == 0)
            return item;
    return NULL;
}

const char *hcl_word(const struct item *body, const char *name)
{
    const struct item *argument = hcl_argument(body, name);
    enum expr_kind kind = argument ? argument->value->kind : EXPR_NULL;

    return kind == EXPR_STRING || kind == EXPR_VARIABLE || kind == EXPR_BOOL ? argument->value->text
                                                                             : NULL;
}
