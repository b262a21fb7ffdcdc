#include "base/yaml.h"

#include "base/text.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

/* Aliases can make a small document endless, or huge. */
#define MAX_DEPTH 64
#define MAX_VALUES 1000000

struct reader {
    struct arena *arena;
    yaml_document_t document;
    const json_t *definitions;
    size_t depth, values;
    struct error *err;
};

static json_t *convert(struct reader *reader, int index, const json_t *schema, const char *name);

static json_t *fail(struct reader *reader, const yaml_node_t *node, const char *format, ...)
    PRINTF_LIKE(3, 4);
static json_t *fail(struct reader *reader, const yaml_node_t *node, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    error_write(reader->err, "line %zu: %s", node->start_mark.line + 1,
                arena_vprintf(reader->arena, format, values));
    va_end(values);
    return NULL;
}

static bool matches(const char *pattern, const char *text)
{
    regex_t compiled;

    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;

    bool matched = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return matched;
}

static json_t *convert_integer(struct reader *reader, const yaml_node_t *node, const json_t *schema,
                               const char *name)
{
    const char *text = (const char *)node->data.scalar.value;
    const json_t *low = json_object_get(schema, "minimum");
    const json_t *high = json_object_get(schema, "maximum");
    char *end;

    errno = 0;
    json_int_t number = strtoll(text, &end, 10);
    if (errno || end == text || *end || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return fail(reader, node, "%s must be a whole number", name);
    if (low && number < json_integer_value(low))
        return fail(reader, node, "%s must be at least %lld", name, json_integer_value(low));
    if (high && number > json_integer_value(high))
        return fail(reader, node, "%s must be at most %lld", name, json_integer_value(high));
    return json_integer(number);
}

static json_t *convert_scalar(struct reader *reader, const yaml_node_t *node, const json_t *schema,
                              const char *name)
{
    const char *text = (const char *)node->data.scalar.value;
    const char *type = document_text(schema, "type"), *pattern = document_text(schema, "pattern");
    bool plain = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

    if (text_is(type, "integer"))
        return convert_integer(reader, node, schema, name);
    if (text_is(type, "boolean")) {
        if (!plain || (!text_is(text, "true") && !text_is(text, "false")))
            return fail(reader, node, "%s must be true or false", name);
        return json_boolean(*text == 't');
    }
    if (type && (!*text || (plain && (text_is(text, "null") || text_is(text, "~")))))
        return fail(reader, node, "%s has no value", name);
    if (pattern && !matches(pattern, text))
        return fail(reader, node, "%s must be %s", name,
                    text_or(document_text(schema, "title"), pattern));
    return document_string(text);
}

static json_t *convert_sequence(struct reader *reader, const yaml_node_t *node,
                                const json_t *schema, const char *name)
{
    json_t *array = document_own(reader->arena, json_array());
    const char *item_name = arena_printf(reader->arena, "each item of %s", name);

    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++) {
        json_t *value = convert(reader, *item, json_object_get(schema, "items"), item_name);

        if (!value)
            return NULL;
        json_array_append_new(array, value);
    }
    if ((json_int_t)json_array_size(array) <
        json_integer_value(json_object_get(schema, "minItems")))
        return fail(reader, node, "%s must not be empty", name);
    return json_incref(array);
}

static json_t *unknown_key(struct reader *reader, const yaml_node_t *node, const json_t *schema)
{
    string_list known = {0};
    const char *key;
    json_t *unused;

    json_object_foreach (json_object_get(schema, "properties"), key, unused)
        LIST_PUSH(reader->arena, known, key);
    return fail(reader, node, "unknown key \"%s\"; the keys here are %s",
                (const char *)node->data.scalar.value, text_join(reader->arena, &known, ", "));
}

static json_t *add_member(struct reader *reader, const yaml_node_pair_t *pair, const json_t *schema,
                          json_t *object)
{
    const yaml_node_t *node = yaml_document_get_node(&reader->document, pair->key);
    json_t *name =
        document_own(reader->arena,
                     convert(reader, pair->key, json_object_get(schema, "propertyNames"), "a key"));
    const char *key = json_string_value(name);

    if (!key)
        return name ? fail(reader, node, "a key must be text") : NULL;
    if (json_object_get(object, key))
        return fail(reader, node, "\"%s\" is given twice", key);

    const json_t *member = json_object_get(json_object_get(schema, "properties"), key);
    if (!member)
        member = json_object_get(schema, "additionalProperties");
    if (json_is_false(member))
        return unknown_key(reader, node, schema);

    json_t *value =
        convert(reader, pair->value, member, arena_printf(reader->arena, "\"%s\"", key));
    if (value)
        json_object_set_new(object, key, value);
    return value;
}

static json_t *convert_mapping(struct reader *reader, const yaml_node_t *node, const json_t *schema,
                               const char *name)
{
    json_t *object = document_own(reader->arena, json_object());
    string_list required = document_texts(reader->arena, schema, "required");

    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++)
        if (!add_member(reader, pair, schema, object))
            return NULL;
    EACH (key, required)
        if (!json_object_get(object, *key))
            return fail(reader, node, "%s needs \"%s\"", name, *key);
    return json_incref(object);
}

static const char *expectation(const char *type)
{
    if (text_is(type, "object"))
        return "a mapping of keys to values";
    if (text_is(type, "array"))
        return "a list";
    return "a single value";
}

static json_t *convert(struct reader *reader, int index, const json_t *schema, const char *name)
{
    const yaml_node_t *node = yaml_document_get_node(&reader->document, index);
    const char *reference = document_text(schema, "$ref");

    if (reference)
        schema = json_object_get(reader->definitions, reference + strlen("#/$defs/"));

    const char *type = document_text(schema, "type");
    if (type && (text_is(type, "object") != (node->type == YAML_MAPPING_NODE) ||
                 text_is(type, "array") != (node->type == YAML_SEQUENCE_NODE)))
        return fail(reader, node, "%s must be %s", name, expectation(type));
    if (reader->depth == MAX_DEPTH || reader->values++ == MAX_VALUES)
        return fail(reader, node, "the document is too deep or too large");
    if (node->type == YAML_SCALAR_NODE)
        return convert_scalar(reader, node, schema, name);
    reader->depth++;

    json_t *value = node->type == YAML_MAPPING_NODE ? convert_mapping(reader, node, schema, name)
                                                    : convert_sequence(reader, node, schema, name);
    reader->depth--;
    return value;
}

static int load(yaml_parser_t *parser, yaml_document_t *document, struct error *err)
{
    if (yaml_parser_load(parser, document))
        return 0;
    if (parser->error == YAML_MEMORY_ERROR)
        memory_exhausted();
    return error_set(err, "line %zu: not valid YAML: %s", parser->problem_mark.line + 1,
                     text_or(parser->problem, "unknown cause"));
}

/* A second document would otherwise be ignored in silence. */
static int expect_end(yaml_parser_t *parser, struct error *err)
{
    yaml_document_t rest;

    if (load(parser, &rest, err) < 0)
        return -1;

    const yaml_node_t *root = yaml_document_get_root_node(&rest);
    int result = 0;
    if (root && (root->type != YAML_SCALAR_NODE || root->data.scalar.length))
        result = error_set(err, "line %zu: a second document begins; join them into one",
                           rest.start_mark.line + 1);
    yaml_document_delete(&rest);
    return result;
}

int yaml_read(struct arena *arena, struct bytes text, const json_t *schema, json_t **value,
              struct error *err)
{
    struct reader reader = {
        .arena = arena, .definitions = json_object_get(schema, "$defs"), .err = err};
    yaml_parser_t parser;

    if (!yaml_parser_initialize(&parser))
        memory_exhausted();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.size);

    int result = load(&parser, &reader.document, err);
    if (result == 0) {
        bool empty = !yaml_document_get_root_node(&reader.document);

        *value =
            document_own(arena, empty ? json_object() : convert(&reader, 1, schema, "the file"));
        yaml_document_delete(&reader.document);
        result = *value ? expect_end(&parser, err) : -1;
    }
    yaml_parser_delete(&parser);
    return result;
}
