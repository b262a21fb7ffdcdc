/*
 * HCL's JSON syntax. Only a schema tells a block from an argument there. The blocks that statefix
 * looks into are listed here; any other becomes an argument that holds an object, and reads alike.
 */
#include "adapters/project/hcl_parser.h"

#include "base/span.h"
#include "base/text.h"

#include <stdlib.h>

struct block_type {
    const char *name; /* NULL ends a list */
    size_t labels;
    const struct block_type *inner;
};

static const struct block_type no_blocks[] = {{0}};
static const struct block_type in_dynamic[2];
static const struct block_type in_provider[] = {{"dynamic", 1, in_dynamic}, {0}};
static const struct block_type in_dynamic[2] = {{"content", 0, in_provider}, {0}};
static const struct block_type in_provisioner[] = {{"connection", 0, no_blocks}, {0}};
static const struct block_type in_resource[] = {{"provisioner", 1, in_provisioner},
                                                {"connection", 0, no_blocks},
                                                {"dynamic", 1, in_dynamic},
                                                {0}};
static const struct block_type in_terraform[] = {{"required_providers", 0, no_blocks}, {0}};
static const struct block_type in_configuration[] = {
    {"resource", 2, in_resource}, {"data", 2, in_resource},       {"provider", 1, in_provider},
    {"module", 1, no_blocks},     {"variable", 1, no_blocks},     {"output", 1, no_blocks},
    {"locals", 0, no_blocks},     {"terraform", 0, in_terraform}, {0}};
static const struct block_type in_terragrunt[] = {
    {"terraform", 0, no_blocks},  {"locals", 0, no_blocks},   {"include", 0, no_blocks},
    {"dependency", 1, no_blocks}, {"generate", 1, no_blocks}, {0}};

struct reader {
    struct parser parser;
    const char *counted; /* how far lines have been counted */
};

/* Values are visited in the order of the text. */
static void move_to(struct reader *reader, struct span value)
{
    for (; reader->counted < value.start; reader->counted++)
        reader->parser.line += *reader->counted == '\n';
}

static void put_on_line(struct expr *expr, unsigned line)
{
    for (; expr; expr = expr->next) {
        expr->line = line;
        put_on_line(expr->first, line);
    }
}

static struct expr *read_string(struct reader *reader, struct span string, bool literal)
{
    struct parser *parser = &reader->parser;
    const char *text = span_text(parser->arena, string);
    struct hcl_source source = {{text, strlen(text)}};

    move_to(reader, string);
    if (literal || !strchr(text, '{'))
        return parser_node(parser, EXPR_STRING, text);

    struct expr *template = hcl_parse_template(parser->arena, &source);
    put_on_line(template, parser->line);
    /* Terraform too minds a bad template only if it is evaluated. This calls no known function. */
    return template ? template : parser_node(parser, EXPR_CALL, "template");
}

static struct expr *read_value(struct reader *reader, struct span value, bool literal)
{
    struct parser *parser = &reader->parser;

    move_to(reader, value);
    if (span_is_string(value))
        return read_string(reader, value, literal);
    if (span_is_number(value))
        return parser_node(parser, EXPR_NUMBER, span_text(parser->arena, value));
    if (span_is_nothing(value))
        return parser_node(parser, EXPR_NULL, "null");
    if (!span_is_object(value) && !span_is_array(value))
        return parser_node(parser, EXPR_BOOL, span_is_true(value) ? "true" : "false");

    struct children node = {
        parser_node(parser, span_is_object(value) ? EXPR_OBJECT : EXPR_TUPLE, NULL)};
    SPAN_EACH (member, value) {
        if (member.key.start)
            parser_adopt(parser, &node, read_string(reader, member.key, literal));
        parser_adopt(parser, &node, read_value(reader, member.value, literal));
    }
    return node.parent;
}

static struct item **add_item(struct reader *reader, struct item **place, struct item item)
{
    *place = ARENA_NEW(reader->parser.arena, struct item);
    **place = item;
    (*place)->file = reader->parser.source->file;
    (*place)->line = reader->parser.line;
    return &(*place)->next;
}

static struct item **read_body(struct reader *reader, struct span object,
                               const struct block_type *types, bool literal, struct item **place);

/* Each label is a level of objects, and at any level an array repeats what it holds. */
static struct item **read_blocks(struct reader *reader, struct span value,
                                 const struct block_type *type, string_list labels,
                                 struct item **place)
{
    struct arena *arena = reader->parser.arena;

    move_to(reader, value);
    if (span_is_object(value) && labels.count == type->labels) {
        struct item **after = add_item(reader, place, (struct item){type->name, .labels = labels});

        read_body(reader, value, type->inner, text_is(type->name, "variable"), &(*place)->body);
        return after;
    }
    if (!span_is_object(value) && !span_is_array(value) && !span_is_nothing(value))
        parser_fail(&reader->parser, "a block is not a JSON object");
    SPAN_EACH (member, value) {
        string_list longer = {0};

        if (span_equals(member.key, "//"))
            continue;
        EACH (label, labels)
            LIST_PUSH(arena, longer, *label);
        if (member.key.start)
            LIST_PUSH(arena, longer, span_text(arena, member.key));
        place = read_blocks(reader, member.value, type, longer, place);
    }
    return place;
}

/* A variable's type is an expression in a string. */
static const struct expr *read_type(struct reader *reader, const struct expr *string)
{
    struct hcl_source source = {{string->text, strlen(string->text)}, NULL, string->line - 1};
    const struct expr *type = hcl_parse_expression(reader->parser.arena, &source);

    return type ? type : string;
}

static struct item **read_body(struct reader *reader, struct span object,
                               const struct block_type *types, bool literal, struct item **place)
{
    SPAN_EACH (member, object) {
        const char *name = span_text(reader->parser.arena, member.key);
        const struct block_type *type = types;
        struct item **argument = place;

        if (!name) {
            place = read_body(reader, member.value, types, literal, place);
            continue;
        }
        while (type && type->name && !text_is(type->name, name))
            type++;
        move_to(reader, member.key);
        if (type && type->name) {
            place = read_blocks(reader, member.value, type, (string_list){0}, place);
        } else if (!text_is(name, "//")) {
            place = add_item(reader, place, (struct item){name});

            const struct expr *value = read_value(reader, member.value, literal);
            bool is_type = literal && types && text_is(name, "type") && value->kind == EXPR_STRING;
            (*argument)->value = is_type ? read_type(reader, value) : value;
        }
    }
    return place;
}

bool hcl_parse_json(struct arena *arena, struct hcl_source *source, enum hcl_json_form form,
                    struct item **body)
{
    static const struct block_type *const schemas[] = {[HCL_JSON_CONFIGURATION] = in_configuration,
                                                       [HCL_JSON_TERRAGRUNT] = in_terragrunt,
                                                       [HCL_JSON_VALUES] = NULL};
    struct reader reader = {parser_start(arena, source), source->text.data};
    struct parser *parser = &reader.parser;
    struct bytes text = {parser->at, (size_t)(parser->end - parser->at)};
    struct item *first = NULL;
    struct error err;
    struct span root;

    if (span_parse(arena, text, &root, &err) < 0) {
        const char *line = strstr(err.text, "line ");

        if (line)
            parser->line += (unsigned)strtoul(line + strlen("line "), NULL, 10) - 1;
        parser_fail(parser, "it is not valid JSON");
    } else if (!span_is_object(root) && !span_is_array(root)) {
        parser_fail(parser, "it is not a JSON object");
    } else {
        read_body(&reader, root, schemas[form], form == HCL_JSON_VALUES, &first);
    }
    *body = source->fault ? NULL : first;
    return !source->fault;
}
