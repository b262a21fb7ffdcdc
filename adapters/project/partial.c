/* Making partial values, and the budget that they are made from. */
#include "adapters/project/resolver.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 600

bool resolver_spend(struct resolver *resolver, size_t steps)
{
    resolver->steps_left -= steps < resolver->steps_left ? steps : resolver->steps_left;
    return resolver->steps_left > 0;
}

bool resolver_descend(struct resolver *resolver)
{
    if (!resolver_spend(resolver, 1) || resolver->depth == MAX_DEPTH)
        return false;
    resolver->depth++;
    return true;
}

struct partial *partial_too_complex(struct resolver *resolver, struct site site)
{
    return partial_noted(
        resolver, unreadable_at(resolver->arena, site.file, site.line,
                                "the value takes more steps to work out than statefix allows",
                                "refer to the resource more directly"));
}

struct site site_of(const struct item *item)
{
    return (struct site){item->file, item->line};
}

struct partial *partial_new(struct resolver *resolver, enum partial_kind kind, struct site site)
{
    struct partial *value = ARENA_NEW(resolver->arena, struct partial);

    resolver_spend(resolver, 1);
    value->kind = kind;
    value->site = site;
    return value;
}

struct partial *partial_literal(struct resolver *resolver, enum partial_kind kind, struct site site,
                                const char *text)
{
    struct partial *value = partial_new(resolver, kind, site);

    resolver_spend(resolver, strlen(text) / BYTES_PER_STEP);
    value->text = text;
    return value;
}

struct partial *partial_bool(struct resolver *resolver, struct site site, bool value)
{
    return partial_literal(resolver, PARTIAL_BOOL, site, value ? "true" : "false");
}

struct partial *partial_number(struct resolver *resolver, struct site site, double value)
{
    const char *text = arena_printf(resolver->arena, "%.15g", value == 0 ? 0 : value);

    /* Terraform's numbers are exact. One that a double may have rounded is left unknown. */
    if (strlen(text) >= 15 || strpbrk(text, "ein"))
        return partial_unknown(resolver, site, "the number is too long to work with");
    return partial_literal(resolver, PARTIAL_NUMBER, site, text);
}

struct partial *partial_noted(struct resolver *resolver, const struct origin *note)
{
    struct partial *value =
        partial_new(resolver, PARTIAL_UNKNOWN, (struct site){note->file, note->line});

    value->note = note;
    return value;
}

struct partial *partial_unknown(struct resolver *resolver, struct site site, const char *cause)
{
    struct origin *note = ARENA_NEW(resolver->arena, struct origin);

    *note = (struct origin){ORIGIN_UNKNOWN, site.file, site.line, .cause = cause};
    return partial_noted(resolver, note);
}

struct partial *partial_choice(struct resolver *resolver, struct site site, partial_list branches)
{
    struct partial *choice = partial_new(resolver, PARTIAL_CHOICE, site), *failure = NULL;
    struct arena scratch = {0};
    struct map seen = {0};

    EACH (branch, branches) {
        partial_list flat =
            (*branch)->kind == PARTIAL_CHOICE ? (*branch)->parts : (partial_list){branch, 1, 1};

        if (!resolver_spend(resolver, flat.count))
            break;
        EACH (part, flat) {
            void **place = map_place(&scratch, &seen, arena_printf(&scratch, "%p", (void *)*part));

            if ((*part)->kind == PARTIAL_ERROR)
                failure = *part;
            else if (!*place)
                LIST_PUSH(resolver->arena, choice->parts, *part);
            *place = *part;
        }
    }
    arena_release(&scratch);
    if (!resolver->steps_left)
        return partial_too_complex(resolver, site);
    /* A branch that fails was not taken by any apply that succeeded, unless try() caught it. */
    resolver->may_fail |= failure != NULL;
    if (!choice->parts.count)
        return failure ? failure : partial_new(resolver, PARTIAL_ERROR, site);
    return choice->parts.count == 1 ? choice->parts.items[0] : choice;
}

struct partial *partial_either(struct resolver *resolver, struct partial *one,
                               struct partial *other)
{
    struct partial *both[] = {one, other};

    return partial_choice(resolver, one->site, (partial_list){both, 2, 2});
}

struct partial *partial_mix(struct resolver *resolver, struct site site, partial_list parts)
{
    struct partial *mix = partial_new(resolver, PARTIAL_MIX, site);

    EACH (part, parts) {
        if ((*part)->kind == PARTIAL_ERROR)
            return *part;
        LIST_PUSH(resolver->arena, mix->parts, *part);
    }
    resolver_spend(resolver, parts.count);
    return mix;
}

struct partial *partial_altered(struct resolver *resolver, struct site site, partial_list parts)
{
    struct partial *mix = partial_mix(resolver, site, parts);

    if (mix->kind == PARTIAL_MIX)
        mix->alters = true;
    return mix;
}

struct partial *partial_concatenation(struct resolver *resolver, struct site site,
                                      partial_list parts)
{
    partial_list kept = {0};
    struct buf text = {0};
    bool literal = true;

    EACH (part, parts) {
        bool is_text = partial_is_literal(*part) && (*part)->text;

        if ((*part)->kind == PARTIAL_NULL)
            return partial_new(resolver, PARTIAL_ERROR, site);
        if (!resolver_spend(resolver, is_text ? strlen((*part)->text) / BYTES_PER_STEP : 0))
            return partial_too_complex(resolver, site);
        if (!is_text || *(*part)->text)
            LIST_PUSH(resolver->arena, kept, *part);
        literal &= is_text;
    }
    if (!literal) {
        struct partial *mix = kept.count == 1 ? kept.items[0] : partial_mix(resolver, site, kept);

        if (kept.count > 1 && mix->kind == PARTIAL_MIX)
            mix->in_sequence = true;
        return mix;
    }
    EACH (part, kept)
        buf_puts(&text, (*part)->text);
    return partial_literal(resolver, PARTIAL_STRING, site, buf_finish(&text, resolver->arena).data);
}

void partial_add(struct resolver *resolver, struct partial *collection, struct member member,
                 bool sure)
{
    resolver_spend(resolver, 1);
    collection->open |= !sure || (collection->kind == PARTIAL_MAP && !member.key);
    if (collection->kind == PARTIAL_LIST) {
        member.key = NULL;
        collection->settled += !collection->open;
    }
    if (member.key) {
        void **place = map_place(resolver->arena, &collection->by_key, member.key);

        /* Each key has a thunk of its own, which can be replaced without finding its member. */
        if (*place) {
            *(struct thunk *)*place = (struct thunk){.source = member.value};
            return;
        }

        struct thunk *own = thunk_new(resolver, NULL, NULL);
        own->source = member.value;
        *place = member.value = own;
    }
    LIST_PUSH(resolver->arena, collection->members, member);
}

static int compare_keys(const void *left, const void *right)
{
    const struct member *one = left, *other = right;

    return strcmp(one->key, other->key);
}

void partial_sort_by_key(struct partial *map)
{
    if (map->kind != PARTIAL_MAP || map->open)
        return;
    /* Sorted once, it is never moved again under a loop that runs through it. */
    if (map->settled < map->members.count)
        qsort(map->members.items, map->members.count, sizeof *map->members.items, compare_keys);
    map->settled = map->members.count;
}

bool partial_is_literal(const struct partial *value)
{
    return value->kind <= PARTIAL_STRING;
}

bool partial_is_collection(const struct partial *value)
{
    return value->kind == PARTIAL_LIST || value->kind == PARTIAL_MAP;
}

bool partial_as_number(const struct partial *value, double *number)
{
    char *end;

    if (!value->text || !*value->text || value->text[strspn(value->text, "0123456789.eE+-")])
        return false;
    *number = strtod(value->text, &end);
    return !*end && *number > -1e15 && *number < 1e15;
}

bool partial_as_index(const char *text, size_t *index)
{
    if (!text || !*text || strlen(text) > 9 || text[strspn(text, "0123456789")])
        return false;
    *index = strtoul(text, NULL, 10);
    return true;
}

struct thunk *thunk_new(struct resolver *resolver, const struct scope *scope,
                        const struct expr *expr)
{
    struct thunk *thunk = ARENA_NEW(resolver->arena, struct thunk);

    *thunk = (struct thunk){.scope = scope, .expr = expr};
    return thunk;
}

struct thunk *thunk_of(struct resolver *resolver, struct partial *value)
{
    struct thunk *thunk = thunk_new(resolver, NULL, NULL);

    thunk->value = value;
    return thunk;
}
