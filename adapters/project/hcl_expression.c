/* Expressions, but for templates. */
#include "adapters/project/hcl_parser.h"

#include "base/buf.h"

#include <string.h>

#define DIGITS "0123456789"

/* A longer symbol comes before its own beginning. */
static const struct binary_operator {
    const char *symbol;
    int precedence;
} operators[] = {
    {"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<=", 4}, {">=", 4}, {"<", 4},
    {">", 4},  {"+", 5},  {"-", 5},  {"*", 6},  {"/", 6},  {"%", 6},
};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static struct children start_with(struct parser *parser, enum expr_kind kind, const char *text,
                                  struct expr *first)
{
    struct children node = {parser_node(parser, kind, text)};

    node.parent->line = first->line;
    parser_adopt(parser, &node, first);
    return node;
}

/* Returns what to give to close_bracket(). */
static bool open_bracket(struct parser *parser)
{
    bool outside = parser->in_brackets;

    parser->at++;
    parser->in_brackets = true;
    return outside;
}

static void close_bracket(struct parser *parser, const char *symbol, bool outside)
{
    parser_expect(parser, symbol);
    parser->in_brackets = outside;
}

static struct expr *read_number(struct parser *parser, bool whole)
{
    const char *start = parser->at, *at = start + strspn(start, DIGITS);

    if (!whole && *at == '.' && is_digit(at[1]))
        at += 1 + strspn(at + 1, DIGITS);
    if (!whole && (*at == 'e' || *at == 'E')) {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');

        if (is_digit(*exponent))
            at = exponent + strspn(exponent, DIGITS);
    }
    parser->at = at;
    return parser_node(parser, EXPR_NUMBER,
                       arena_strndup(parser->arena, start, (size_t)(at - start)));
}

struct children parser_for_clause(struct parser *parser)
{
    struct children loop = {parser_node(parser, EXPR_FOR, NULL)};

    loop.parent->text = parser_name(parser);
    if (parser_take(parser, ",")) {
        loop.parent->key_name = loop.parent->text;
        loop.parent->text = parser_name(parser);
    }
    if (!parser_take_keyword(parser, "in"))
        parser_fail(parser, "\"in\" was expected");
    parser_adopt(parser, &loop, parser_expression(parser));
    return loop;
}

static struct expr *read_for(struct parser *parser, bool makes_object)
{
    struct children loop = parser_for_clause(parser);
    struct expr *key = NULL;

    parser_expect(parser, ":");
    if (makes_object) {
        key = parser_expression(parser);
        parser_expect(parser, "=>");
    }

    struct expr *value = parser_expression(parser);
    loop.parent->ellipsis = makes_object && parser_take(parser, "...");
    parser_adopt(parser, &loop,
                 parser_take_keyword(parser, "if") ? parser_expression(parser)
                                                   : parser_node(parser, EXPR_BOOL, "true"));
    parser_adopt(parser, &loop, value);
    if (key)
        parser_adopt(parser, &loop, key);
    return loop.parent;
}

static struct expr *read_list(struct parser *parser, struct expr *parent, char closer)
{
    struct children list = {parent};

    while (parser_peek(parser) != closer) {
        parser_adopt(parser, &list, parser_expression(parser));
        if (!parser_take(parser, ","))
            break;
    }
    return parent;
}

static struct expr *read_members(struct parser *parser, struct expr *object)
{
    struct children members = {object};

    parser->in_brackets = false;
    while (parser_peek(parser) && *parser->at != '}') {
        struct expr *key = parser_expression(parser);
        bool is_word = key->kind == EXPR_VARIABLE || key->kind == EXPR_NULL;

        if (is_word && !key->enclosed)
            key->kind = EXPR_STRING;
        parser_adopt(parser, &members, key);
        if (!parser_take(parser, ":"))
            parser_expect(parser, "=");
        parser_adopt(parser, &members, parser_expression(parser));

        bool comma = parser_take(parser, ",");
        if (!parser_take_line_breaks(parser) && !comma)
            break;
    }
    return object;
}

static struct expr *read_collection(struct parser *parser, bool is_object)
{
    struct expr *node = parser_node(parser, is_object ? EXPR_OBJECT : EXPR_TUPLE, NULL);
    bool outside = open_bracket(parser);

    if (parser_take_keyword(parser, "for"))
        node = read_for(parser, is_object);
    else if (is_object)
        read_members(parser, node);
    else
        read_list(parser, node, ']');
    close_bracket(parser, is_object ? "}" : "]", outside);
    return node;
}

static struct expr *read_named(struct parser *parser)
{
    struct expr *node = parser_node(parser, EXPR_VARIABLE, parser_name(parser));

    if (parser_peek(parser) == ':' && parser->at[1] == ':') {
        struct buf name = {0};

        buf_puts(&name, node->text);
        while (parser_take(parser, "::"))
            buf_printf(&name, "::%s", parser_name(parser));
        node->text = buf_finish(&name, parser->arena).data;
        if (parser_peek(parser) != '(')
            parser_expect(parser, "(");
    }
    if (parser_peek(parser) == '(') {
        bool outside = open_bracket(parser);

        node->kind = EXPR_CALL;
        read_list(parser, node, ')');
        node->ellipsis = parser_take(parser, "...");
        close_bracket(parser, ")", outside);
    } else if (strcmp(node->text, "true") == 0 || strcmp(node->text, "false") == 0) {
        node->kind = EXPR_BOOL;
    } else if (strcmp(node->text, "null") == 0) {
        node->kind = EXPR_NULL;
    }
    return node;
}

static struct expr *read_term(struct parser *parser)
{
    char next = parser_peek(parser);

    if (next == '"')
        return parser_quoted(parser);
    if (next == '<' && parser->at[1] == '<')
        return parser_heredoc(parser);
    if (next == '[' || next == '{')
        return read_collection(parser, next == '{');
    if (is_digit(next))
        return read_number(parser, false);
    if (next == '(') {
        bool outside = open_bracket(parser);
        struct expr *inner = parser_expression(parser);

        close_bracket(parser, ")", outside);
        inner->enclosed = true;
        return inner;
    }
    if (!(next & 0x80) && !parser_name_size(parser->at))
        parser_fail(parser, "an expression was expected");
    return read_named(parser);
}

static struct expr *pair(struct parser *parser, enum expr_kind kind, struct expr *first,
                         struct expr *second)
{
    struct children node = start_with(parser, kind, NULL, first);

    parser_adopt(parser, &node, second);
    return node.parent;
}

static bool take_dot(struct parser *parser)
{
    return parser_peek(parser) == '.' && parser->at[1] != '.' && parser_take(parser, ".");
}

static struct expr *read_after_dot(struct parser *parser, struct expr *object)
{
    if (is_digit(parser_peek(parser)))
        return pair(parser, EXPR_INDEX, object, read_number(parser, true));
    return start_with(parser, EXPR_ATTRIBUTE, parser_name(parser), object).parent;
}

/* The older splat, `.*`, reaches only as far as the dots go. */
static struct expr *read_dotted_splat(struct parser *parser, struct expr *collection)
{
    struct expr *each = parser_node(parser, EXPR_ELEMENT, NULL);

    while (take_dot(parser))
        each = read_after_dot(parser, each);
    return pair(parser, EXPR_SPLAT, collection, each);
}

static struct expr *read_selections(struct parser *parser, struct expr *node)
{
    for (;;) {
        if (take_dot(parser)) {
            node = parser_take(parser, "*") ? read_dotted_splat(parser, node)
                                            : read_after_dot(parser, node);
            continue;
        }
        if (parser_peek(parser) != '[')
            return node;

        bool outside = open_bracket(parser);
        struct expr *key = parser_take(parser, "*") ? NULL : parser_expression(parser);
        close_bracket(parser, "]", outside);
        if (key) {
            node = pair(parser, EXPR_INDEX, node, key);
        } else if (parser_descend(parser)) {
            node = pair(parser, EXPR_SPLAT, node,
                        read_selections(parser, parser_node(parser, EXPR_ELEMENT, NULL)));
            parser->depth--;
        }
    }
}

static struct expr *read_operand(struct parser *parser)
{
    char next = parser_peek(parser);

    if ((next != '-' && next != '!') || !parser_descend(parser))
        return read_selections(parser, read_term(parser));
    parser->at++;

    struct expr *operand = read_operand(parser);
    parser->depth--;
    return start_with(parser, EXPR_OPERATOR, next == '-' ? "-" : "!", operand).parent;
}

static const struct binary_operator *take_operator(struct parser *parser, int weakest)
{
    char next = parser_peek(parser);

    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (*operators[i].symbol == next && operators[i].precedence >= weakest &&
            parser_take(parser, operators[i].symbol))
            return &operators[i];
    return NULL;
}

static struct expr *read_operation(struct parser *parser, int weakest)
{
    struct expr *left = read_operand(parser);

    for (const struct binary_operator *found; (found = take_operator(parser, weakest));) {
        left = pair(parser, EXPR_OPERATOR, left, read_operation(parser, found->precedence + 1));
        left->text = found->symbol;
    }
    return left;
}

struct expr *parser_expression(struct parser *parser)
{
    if (!parser_descend(parser))
        return parser_node(parser, EXPR_NULL, "null");

    struct expr *result = read_operation(parser, 1);
    if (parser_take(parser, "?")) {
        struct children choice = start_with(parser, EXPR_CONDITIONAL, NULL, result);

        parser_adopt(parser, &choice, parser_expression(parser));
        parser_expect(parser, ":");
        parser_adopt(parser, &choice, parser_expression(parser));
        result = choice.parent;
    }
    parser->depth--;
    return result;
}
