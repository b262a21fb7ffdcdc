/* Functions of strings and paths, worked out where their arguments are literal. */
#include "adapters/project/resolver.h"

#include "base/file.h"
#include "base/text.h"
#include "base/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAX_WIDTH 64

static const char *text_at(const struct call *call, size_t argument)
{
    const struct partial *value = call->arguments[argument];

    return partial_is_literal(value) ? value->text : NULL;
}

static struct partial *piece(const struct call *call, const char *start, size_t size)
{
    return call_string(call, arena_strndup(call->resolver->arena, start, size));
}

static struct partial *convert(const struct call *call)
{
    struct expr type = {EXPR_VARIABLE, .text = call->name + strlen("to")};

    return convert_to_type(call->resolver, call->arguments[0], call->scope, &type);
}

static struct partial *change_case(const struct call *call)
{
    const char *text = text_at(call, 0);
    char *changed = text ? arena_strdup(call->resolver->arena, text) : NULL;

    for (char *at = changed; at && *at; at++) {
        if (*at & 0x80)
            return NULL;
        *at = (char)(text_is(call->name, "lower") ? tolower(*at) : toupper(*at));
    }
    return changed ? call_string(call, changed) : NULL;
}

static struct partial *trim(const struct call *call)
{
    const char *text = text_at(call, 0), *affix = text_at(call, call->count - 1);

    if (!text || !affix)
        return NULL;
    if (text_is(call->name, "trimspace"))
        return call_string(call, text_trim(call->resolver->arena, text));

    size_t size = strlen(text);
    if (text_is(call->name, "trimprefix") && text_starts(text, affix))
        return call_string(call, text + strlen(affix));
    if (text_is(call->name, "trimsuffix") && text_ends(text, affix))
        size -= strlen(affix);
    while (text_is(call->name, "chomp") && size && strchr("\r\n", text[size - 1]))
        size--;
    return piece(call, text, size);
}

static partial_list pieces_between(const struct call *call, const char *text, const char *separator)
{
    partial_list pieces = {0};

    for (const char *end; (end = strstr(text, separator)) && call->resolver->steps_left;
         text = end + strlen(separator))
        LIST_PUSH(call->resolver->arena, pieces, piece(call, text, (size_t)(end - text)));
    LIST_PUSH(call->resolver->arena, pieces, call_string(call, text));
    return pieces;
}

static struct partial *joined(const struct call *call, partial_list pieces,
                              struct partial *separator)
{
    partial_list parts = {0};

    EACH (each, pieces) {
        if (parts.count)
            LIST_PUSH(call->resolver->arena, parts, separator);
        LIST_PUSH(call->resolver->arena, parts, *each);
    }
    return partial_concatenation(call->resolver, call->site, parts);
}

/* The pieces of a sequence, if the state shows that only its literals hold the separator. */
static bool split_sequence(const struct call *call, const struct partial *sequence,
                           const char *separator, partial_list *pieces)
{
    struct resolver *resolver = call->resolver;
    partial_list current = {0};

    if (sequence->kind != PARTIAL_MIX || !sequence->in_sequence || strlen(separator) != 1)
        return false;
    EACH (part, sequence->parts) {
        const char *text = partial_key_text(resolver, *part);
        bool is_literal = partial_is_literal(*part);

        if (!text || (!is_literal && strstr(text, separator)))
            return false;

        partial_list own =
            is_literal ? pieces_between(call, text, separator) : (partial_list){part, 1, 1};
        for (size_t i = 0; i < own.count; i++) {
            if (i > 0) {
                LIST_PUSH(resolver->arena, *pieces,
                          partial_concatenation(resolver, call->site, current));
                current = (partial_list){0};
            }
            LIST_PUSH(resolver->arena, current, own.items[i]);
        }
    }
    LIST_PUSH(resolver->arena, *pieces, partial_concatenation(resolver, call->site, current));
    return true;
}

static struct partial *split(const struct call *call)
{
    const char *separator = text_or(text_at(call, 0), ""), *text = text_at(call, 1);
    partial_list whole = {call->arguments + 1, 1}, pieces = {0};

    if (text && *separator)
        pieces = pieces_between(call, text, separator);
    else if (strpbrk(separator, ".-"))
        return partial_altered(call->resolver, call->site, whole);
    else if (!split_sequence(call, call->arguments[1], separator, &pieces))
        return partial_mix(call->resolver, call->site, whole);

    struct partial *list = partial_new(call->resolver, PARTIAL_LIST, call->site);
    EACH (each, pieces)
        partial_add(call->resolver, list, (struct member){NULL, thunk_of(call->resolver, *each)},
                    true);
    return list;
}

/* It changes the scheme or the port, or puts the near end of a tunnel in the host's place. */
static bool replacement_keeps_host(const struct call *call)
{
    const char *sought = text_at(call, 1), *replacement = text_at(call, 2);

    if (!replacement)
        return false;
    if (url_is_loopback(url_host(call->resolver->arena, replacement)))
        return true;
    if (strchr(replacement, '.'))
        return false;
    return sought ? strchr(sought, ':') || text_starts(sought, "http") : !*replacement;
}

static struct partial *replace(const struct call *call)
{
    const char *text = text_at(call, 0), *sought = text_at(call, 1);
    bool is_pattern = sought && strlen(sought) > 1 && *sought == '/' && text_ends(sought, "/");
    struct partial *parts[] = {call->arguments[0], call->arguments[2]};

    if (text && sought && *sought && !is_pattern)
        return joined(call, pieces_between(call, text, sought), call->arguments[2]);
    if (!text && !replacement_keeps_host(call))
        parts[0] = partial_altered(call->resolver, call->site, (partial_list){call->arguments, 1});
    /* What is sought is no part of the result. */
    return partial_mix(call->resolver, call->site,
                       (partial_list){parts, text_is(parts[1]->text, "") ? 1 : 2});
}

static struct partial *join(const struct call *call)
{
    struct partial *list = partial_members(call->resolver, call->arguments[1]);
    partial_list pieces = {0};

    if (call->count > 2)
        return NULL;
    if (list->open)
        return partial_mix(call->resolver, call->site, (partial_list){&list, 1});
    EACH (member, list->members)
        LIST_PUSH(call->resolver->arena, pieces, thunk_force(call->resolver, member->value));
    return joined(call, pieces, call->arguments[0]);
}

/* Knows %s, %v, %d, %02d and %%. */
static struct partial *format(const struct call *call)
{
    struct arena *arena = call->resolver->arena;
    const char *at = text_at(call, 0);
    partial_list parts = {0};
    size_t next = 1, number;

    if (!at)
        return NULL;
    for (const char *verb; (verb = strchr(at, '%')); at = verb + 1) {
        char *after = NULL;
        unsigned long width = verb[1] == '0' ? strtoul(verb + 1, &after, 10) : 0;

        LIST_PUSH(arena, parts, piece(call, at, (size_t)(verb - at) + (verb[1] == '%')));
        verb = after ? after : verb + 1;
        if (*verb == '%' && !after)
            continue;
        if (!*verb || !strchr("svd", *verb) || next == call->count || width > MAX_WIDTH)
            return NULL;

        struct partial *value = call->arguments[next++];
        if (value->kind == PARTIAL_NULL || (width && !partial_as_index(value->text, &number)))
            return NULL;
        if (width)
            value = call_string(call, arena_printf(arena, "%0*zu", (int)width, number));
        LIST_PUSH(arena, parts, value);
    }
    LIST_PUSH(arena, parts, call_string(call, at));
    return partial_concatenation(call->resolver, call->site, parts);
}

static struct partial *path_function(const struct call *call)
{
    struct arena *arena = call->resolver->arena;
    const char *path = text_at(call, 0);

    if (!path)
        return NULL;
    if (text_is(call->name, "pathexpand"))
        return call_string(call, text_starts(path, "~/") ? path_from(arena, ".", path) : path);
    if (text_is(call->name, "abspath"))
        return call_string(call, path_from(arena, call->resolver->project.directory, path));
    if (text_ends(path, "/"))
        return NULL;
    return call_string(call, text_is(call->name, "dirname") ? path_directory(arena, path)
                                                            : path_name(path));
}

const struct function text_functions[] = {
    {"abspath", 1, path_function},
    {"basename", 1, path_function},
    {"chomp", 1, trim},
    {"dirname", 1, path_function},
    {"format", 1, format},
    {"join", 2, join},
    {"lower", 1, change_case},
    {"pathexpand", 1, path_function},
    {"replace", 3, replace},
    {"split", 2, split},
    {"tobool", 1, convert},
    {"tonumber", 1, convert},
    {"tostring", 1, convert},
    {"trimprefix", 2, trim},
    {"trimspace", 1, trim},
    {"trimsuffix", 2, trim},
    {"upper", 1, change_case},
    {0},
};
