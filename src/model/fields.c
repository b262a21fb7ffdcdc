#include "model/fields.h"

#include "base/text.h"
#include "model/value.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const char *fields_get(const struct fields *fields, const char *name)
{
    EACH (field, fields->list)
        if (text_is(field->name, name))
            return field->value;
    return NULL;
}

void fields_set(struct arena *arena, struct fields *fields, const char *name, const char *value)
{
    const char *old = fields_get(fields, name);

    if (value && !old)
        LIST_PUSH(arena, fields->list, (struct field){name, value});
    else if (value && strcasecmp(old, value) != 0)
        fields->conflict = name;
}

void fields_unset(struct fields *fields, const char *name)
{
    size_t kept = 0;

    EACH (field, fields->list)
        if (!text_is(field->name, name))
            fields->list.items[kept++] = *field;
    fields->list.count = kept;
}

static bool match(struct arena *arena, const char *pattern, const char *text, struct fields *found)
{
    for (; *pattern && *pattern != '{' && *pattern != '*'; pattern++, text++)
        if (tolower((unsigned char)*pattern) != tolower((unsigned char)*text))
            return false;
    if (!*pattern)
        return !*text;
    if (*pattern == '*') {
        while (!match(arena, pattern + 1, text, found))
            if (!*text++)
                return false;
        return true;
    }

    size_t name_size = strcspn(pattern + 1, ".}");
    size_t size = pattern[1 + name_size] == '.' ? strlen(text) : strcspn(text, ":/");
    const char *rest = strchr(pattern, '}');
    if (!size || !rest || !match(arena, rest + 1, text + size, found))
        return false;
    fields_set(arena, found, arena_strndup(arena, pattern + 1, name_size),
               arena_strndup(arena, text, size));
    return true;
}

bool fields_match(struct arena *arena, struct fields *fields, const string_list *patterns,
                  const char *locator)
{
    EACH (pattern, *patterns)
        if (locator && match(arena, *pattern, locator, fields)) {
            fields->locator = locator;
            return true;
        }
    return false;
}

struct fields fields_read(struct graph *graph, const struct node *node,
                          const struct locating *locating)
{
    struct fields fields = {0};

    fields_match(graph->arena, &fields, &locating->patterns,
                 value_public(graph, node, &locating->locator));
    EACH (field, locating->fields)
        fields_set(graph->arena, &fields, field->name, value_public(graph, node, &field->paths));
    return fields;
}

static const char *copy(struct arena *arena, const char *text)
{
    return text ? arena_strdup(arena, text) : NULL;
}

struct fields fields_copy(struct arena *arena, const struct fields *fields)
{
    struct fields result = {.locator = copy(arena, fields->locator),
                            .conflict = copy(arena, fields->conflict)};

    EACH (field, fields->list)
        fields_set(arena, &result, copy(arena, field->name), copy(arena, field->value));
    return result;
}
