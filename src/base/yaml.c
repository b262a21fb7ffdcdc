#include "base/yaml.h"

#include "base/map.h"
#include "base/text.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

/* Aliases can make a small document endless, or huge. */
#define MAX_DEPTH 64
#define MAX_VALUES 1000000
#define TOO_MUCH "the document is too deep or too large (the limits are %d levels and %d values)"

/* libyaml's own loader reads to any depth, in quadratic time, and refuses a reused anchor. */
struct node {
    yaml_event_type_t type; /* of the event that began it */
    size_t line;
    const char *text;
    bool plain;
    LIST(const struct node *) items; /* a mapping's keys and values take turns */
};

struct reader {
    struct arena *arena;
    yaml_parser_t parser;
    struct map anchors;
    const json_t *definitions;
    bool lenient;
    size_t depth, values;
    struct error *err;
};

static json_t *convert(struct reader *reader, const struct node *node, const json_t *schema,
                       const char *name);

static json_t *fail(struct reader *reader, const struct node *node, const char *format, ...)
    PRINTF_LIKE(3, 4);
static json_t *fail(struct reader *reader, const struct node *node, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    error_write(reader->err, "line %zu: %s", node->line,
                arena_vprintf(reader->arena, format, values));
    va_end(values);
    return NULL;
}

static bool is_one_of(const char *text, const char *const *spellings)
{
    while (*spellings && !text_is(text, *spellings))
        spellings++;
    return *spellings != NULL;
}

static bool is_null(const struct node *node)
{
    return node->plain &&
           is_one_of(node->text, (const char *[]){"", "~", "null", "Null", "NULL", NULL});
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

static json_t *convert_integer(struct reader *reader, const struct node *node, const json_t *schema,
                               const char *name)
{
    const char *text = node->text;
    const json_t *low = json_object_get(schema, "minimum");
    const json_t *high = json_object_get(schema, "maximum");
    char *end;

    errno = 0;
    json_int_t number = strtoll(text, &end, 10);
    if (errno || end == text || *end || !node->plain)
        return fail(reader, node, "%s must be a whole number", name);
    if (low && number < json_integer_value(low))
        return fail(reader, node, "%s must be at least %lld", name, json_integer_value(low));
    if (high && number > json_integer_value(high))
        return fail(reader, node, "%s must be at most %lld", name, json_integer_value(high));
    return json_integer(number);
}

static json_t *convert_scalar(struct reader *reader, const struct node *node, const json_t *schema,
                              const char *name)
{
    const char *text = node->text;
    const char *type = document_text(schema, "type"), *pattern = document_text(schema, "pattern");
    bool plain = node->plain;

    if (reader->lenient && is_null(node))
        return json_null();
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

static json_t *convert_sequence(struct reader *reader, const struct node *node,
                                const json_t *schema, const char *name)
{
    json_t *array = document_own(reader->arena, json_array());
    const char *item_name = arena_printf(reader->arena, "each item of %s", name);

    EACH (item, node->items) {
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

static json_t *unknown_key(struct reader *reader, const struct node *node, const json_t *schema)
{
    string_list known = {0};
    const char *key;
    json_t *unused;

    json_object_foreach (json_object_get(schema, "properties"), key, unused)
        LIST_PUSH(reader->arena, known, key);
    return fail(reader, node, "unknown key \"%s\"; the keys here are %s", node->text,
                text_join(reader->arena, &known, ", "));
}

/* "<<" overrides the keys above it, and of several mappings the first wins. */
static json_t *merge(struct reader *reader, const struct node *node, json_t *object)
{
    json_t *value = document_own(reader->arena, convert(reader, node, NULL, "\"<<\""));
    size_t count = json_is_array(value) ? json_array_size(value) : 1;

    while (value && count--)
        if (json_object_update(object, json_is_array(value) ? json_array_get(value, count) : value))
            return fail(reader, node, "\"<<\" takes a mapping, or a list of them");
    return value;
}

static json_t *add_member(struct reader *reader, const struct node *const *pair,
                          const json_t *schema, json_t *object)
{
    const struct node *node = pair[0];

    if (reader->lenient && node->plain && text_is(node->text, "<<"))
        return merge(reader, pair[1], object);

    json_t *name = document_own(
        reader->arena, convert(reader, node, json_object_get(schema, "propertyNames"), "a key"));
    const char *key = json_string_value(name);
    if (!key)
        return name ? fail(reader, node, "a key must be text") : NULL;
    if (json_object_get(object, key) && !reader->lenient)
        return fail(reader, node, "\"%s\" is given twice", key);

    const json_t *member = json_object_get(json_object_get(schema, "properties"), key);
    if (!member)
        member = json_object_get(schema, "additionalProperties");
    if (json_is_false(member))
        return unknown_key(reader, node, schema);

    json_t *value = convert(reader, pair[1], member, arena_printf(reader->arena, "\"%s\"", key));
    if (value)
        json_object_set_new(object, key, value);
    return value;
}

static json_t *convert_mapping(struct reader *reader, const struct node *node, const json_t *schema,
                               const char *name)
{
    json_t *object = document_own(reader->arena, json_object());
    string_list required = document_texts(reader->arena, schema, "required");

    for (size_t i = 0; i + 1 < node->items.count; i += 2)
        if (!add_member(reader, &node->items.items[i], schema, object))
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

static json_t *convert(struct reader *reader, const struct node *node, const json_t *schema,
                       const char *name)
{
    const char *reference = document_text(schema, "$ref");

    if (reference)
        schema = json_object_get(reader->definitions, reference + strlen("#/$defs/"));
    /* The one choice that is supported: something else first, and then a mapping. */
    if (json_object_get(schema, "anyOf"))
        schema = json_array_get(json_object_get(schema, "anyOf"),
                                node->type == YAML_MAPPING_START_EVENT);

    const char *type = document_text(schema, "type");
    if (type && (text_is(type, "object") != (node->type == YAML_MAPPING_START_EVENT) ||
                 text_is(type, "array") != (node->type == YAML_SEQUENCE_START_EVENT)))
        return fail(reader, node, "%s must be %s", name, expectation(type));
    if (reader->depth == MAX_DEPTH || reader->values++ == MAX_VALUES)
        return fail(reader, node, TOO_MUCH, MAX_DEPTH, MAX_VALUES);
    if (node->type == YAML_SCALAR_EVENT)
        return convert_scalar(reader, node, schema, name);
    reader->depth++;

    json_t *value = node->type == YAML_MAPPING_START_EVENT
                        ? convert_mapping(reader, node, schema, name)
                        : convert_sequence(reader, node, schema, name);
    reader->depth--;
    return value;
}

static const char *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_ALIAS_EVENT:
        return (const char *)event->data.alias.anchor;
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT:
        return (const char *)event->data.mapping_start.anchor;
    default:
        return NULL;
    }
}

/* The next event, as a node without items. An alias keeps its anchor's name as its text. */
static struct node *read_event(struct reader *reader)
{
    struct node *node = ARENA_NEW(reader->arena, struct node);
    yaml_event_t event;

    if (!yaml_parser_parse(&reader->parser, &event)) {
        if (reader->parser.error == YAML_MEMORY_ERROR)
            memory_exhausted();
        node->line = reader->parser.problem_mark.line + 1;
        fail(reader, node, "not valid YAML: %s", text_or(reader->parser.problem, "unknown cause"));
        return NULL;
    }

    const char *anchor = anchor_of(&event);
    *node = (struct node){.type = event.type, .line = event.start_mark.line + 1};
    if (event.type == YAML_SCALAR_EVENT) {
        node->text = arena_strdup(reader->arena, (const char *)event.data.scalar.value);
        node->plain = event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    }
    if (anchor && event.type == YAML_ALIAS_EVENT)
        node->text = arena_strdup(reader->arena, anchor);
    else if (anchor)
        *map_place(reader->arena, &reader->anchors, arena_strdup(reader->arena, anchor)) = node;
    yaml_event_delete(&event);
    return node;
}

static bool is_end(const struct node *node)
{
    return node->type == YAML_SEQUENCE_END_EVENT || node->type == YAML_MAPPING_END_EVENT ||
           node->type == YAML_DOCUMENT_END_EVENT || node->type == YAML_STREAM_END_EVENT;
}

/* A value, a document with its value as the one item, or the end of what holds them. */
static const struct node *read_node(struct reader *reader, size_t depth)
{
    struct node *node = read_event(reader);
    const struct node *item;

    if (!node || is_end(node))
        return node;
    if (depth > MAX_DEPTH || reader->values++ > MAX_VALUES) {
        fail(reader, node, TOO_MUCH, MAX_DEPTH, MAX_VALUES);
        return NULL;
    }
    if (node->type == YAML_SCALAR_EVENT)
        return node;
    if (node->type == YAML_ALIAS_EVENT) {
        if (!(item = map_get(&reader->anchors, node->text)))
            fail(reader, node, "not valid YAML: found undefined alias");
        return item;
    }
    while ((item = read_node(reader, depth + 1)) && !is_end(item))
        LIST_PUSH(reader->arena, node->items, item);
    return item ? node : NULL;
}

/* A second document would otherwise be ignored in silence. */
static bool expect_end(struct reader *reader)
{
    const struct node *rest;

    while ((rest = read_node(reader, 0)) && rest->items.count)
        if (!text_is(rest->items.items[0]->text, "")) {
            fail(reader, rest, "a second document begins; join them into one");
            return false;
        }
    return rest != NULL;
}

static json_t *read_stream(struct reader *reader, const json_t *schema)
{
    const struct node *document = read_event(reader) ? read_node(reader, 0) : NULL;

    if (!document)
        return NULL;
    if (!document->items.count || (reader->lenient && is_null(document->items.items[0])))
        return json_object();
    if (!reader->lenient && !expect_end(reader))
        return NULL;
    reader->values = 0;
    return convert(reader, document->items.items[0], schema, "the file");
}

static int read_text(struct reader *reader, struct bytes text, const json_t *schema, json_t **value)
{
    if (!yaml_parser_initialize(&reader->parser))
        memory_exhausted();
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)text.data, text.size);
    *value = document_own(reader->arena, read_stream(reader, schema));
    yaml_parser_delete(&reader->parser);
    return *value ? 0 : -1;
}

int yaml_read(struct arena *arena, struct bytes text, const json_t *schema, json_t **value,
              struct error *err)
{
    struct reader reader = {
        .arena = arena, .definitions = json_object_get(schema, "$defs"), .err = err};

    return read_text(&reader, text, schema, value);
}

int yaml_read_leniently(struct arena *arena, struct bytes text, json_t **value, struct error *err)
{
    return read_text(&(struct reader){.arena = arena, .lenient = true, .err = err}, text, NULL,
                     value);
}

bool yaml_is_true(const json_t *value)
{
    return is_one_of(json_string_value(value),
                     (const char *[]){"true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on",
                                      "On", "ON", NULL});
}
