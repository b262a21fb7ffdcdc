#include "model/value.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

struct search {
    struct graph *graph;
    string_list *found;
    bool booleans; /* count too, as "true" and "false" */
};

static struct span opened(struct graph *graph, struct span value, enum openness *openness)
{
    enum openness own = span_is_object(value) ? graph->format->unwrap(graph, &value) : VALUE_PLAIN;

    if (own > *openness)
        *openness = own;
    return value;
}

struct span value_member(struct graph *graph, struct span object, const char *name,
                         enum openness *openness)
{
    return opened(graph, span_get(object, name), openness);
}

struct span value_setting(struct graph *graph, const struct node *node, const char *name,
                          enum openness *openness)
{
    struct span value = span_get(node->values, name);

    return opened(graph, span_is_nothing(value) ? span_get(node->inputs, name) : value, openness);
}

static void add_text(const struct search *search, struct span value)
{
    const char *text = span_text(search->graph->arena, value);

    if (search->booleans && !text && value.start && strchr("tf", *value.start))
        text = span_is_true(value) ? "true" : "false";
    if (text && *text)
        LIST_PUSH(search->graph->arena, *search->found, text);
}

static struct span step_into(struct span object, const char **path)
{
    const char *name = *path;
    size_t size = 0;

    while (name[size] && name[size] != '.')
        size++;
    *path += size + (name[size] == '.');
    return span_get_sized(object, name, size);
}

static void follow(const struct search *search, struct span value, const char *path)
{
    if (span_is_object(value))
        search->graph->format->unwrap(search->graph, &value);
    if (span_is_array(value)) {
        SPAN_EACH (element, value)
            follow(search, element.value, path);
    } else if (!*path) {
        add_text(search, value);
    } else if (span_is_object(value)) {
        value = step_into(value, &path);
        follow(search, value, path);
    }
}

/* Whether a key such as "metadata.0.uid" is the path "metadata.uid". */
static bool flat_key_is(struct span key, const char *path)
{
    const char *at = key.start + 1, *end = key.end - 1;

    while (at < end) {
        if (*at == '.' && isdigit((unsigned char)at[1]))
            at += 1 + strspn(at + 1, "0123456789");
        else if (*at++ != *path++)
            return false;
    }
    return !*path;
}

static void collect_path(const struct search *search, const struct node *node, const char *path)
{
    size_t before = search->found->count;
    const char *rest = path;

    if (*path == '$' && strcmp(path, "$type") == 0) {
        LIST_PUSH(search->graph->arena, *search->found, node->type);
        return;
    }
    if (*path == '$' && strcmp(path, "$provider") == 0) {
        if (node->provider)
            LIST_PUSH(search->graph->arena, *search->found, node->provider->address);
        return;
    }
    if (*path == '=') {
        LIST_PUSH(search->graph->arena, *search->found, path + 1);
        return;
    }
    if (*path == '/') {
        follow(search, node->entry, path + 1);
        return;
    }
    if (node->flat) {
        SPAN_EACH (member, node->values)
            if (flat_key_is(member.key, path))
                add_text(search, member.value);
        return;
    }

    struct span value = step_into(node->values, &rest);
    if (span_is_nothing(value) && node->inputs.start) {
        rest = path;
        value = step_into(node->inputs, &rest);
    }
    if (value.start)
        follow(search, value, rest);
    if (search->found->count == before && node->id && *path == 'i' && strcmp(path, "id") == 0)
        LIST_PUSH(search->graph->arena, *search->found, node->id);
}

void value_collect(struct graph *graph, const struct node *node, const string_list *paths,
                   string_list *found)
{
    struct search search = {graph, found};

    EACH (path, *paths)
        collect_path(&search, node, *path);
}

static const char *first_public(struct graph *graph, const struct node *node,
                                const string_list *paths, bool booleans)
{
    struct graph without_keys = *graph;
    string_list found = {0};
    struct search search = {&without_keys, &found, booleans};

    without_keys.keyring = NULL;
    EACH (path, *paths) {
        collect_path(&search, node, *path);
        if (found.count)
            return found.items[0];
    }
    return NULL;
}

const char *value_public(struct graph *graph, const struct node *node, const string_list *paths)
{
    return first_public(graph, node, paths, false);
}

bool value_meets(struct graph *graph, const struct node *node, const condition_list *conditions)
{
    EACH (condition, *conditions) {
        const char *value = first_public(graph, node, &condition->attribute, true);

        if (value && !text_glob_any(&condition->globs, value))
            return false;
    }
    return true;
}

struct walk {
    struct graph *graph;
    bool (*visit)(const char *text, void *context);
    void *context;
    struct buf text;
};

static bool visit_text(struct walk *walk, struct span value)
{
    if (!value.start)
        return false;
    buf_clear(&walk->text);
    span_decode(value, &walk->text);
    return walk->text.size && walk->visit(walk->text.data, walk->context);
}

static bool walk_value(struct walk *walk, struct span value)
{
    if (span_is_object(value))
        walk->graph->format->unwrap(walk->graph, &value);
    if (!value.extent)
        return visit_text(walk, value);
    SPAN_EACH (item, value)
        if (visit_text(walk, item.key) || walk_value(walk, item.value))
            return true;
    return false;
}

bool value_any_text(struct graph *graph, const struct node *node,
                    bool (*visit)(const char *text, void *context), void *context)
{
    struct walk walk = {graph, visit, context, {0}};
    bool found = false;

    /* Top-level names come from the provider's schema, not from the user. */
    for (struct span_item item = span_items(node->values); !found && span_next(&item);)
        found = walk_value(&walk, item.value);
    buf_release(&walk.text);
    return found;
}
