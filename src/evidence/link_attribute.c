/* By attribute: the catalog says that this type's attribute holds its parent's id. */
#include "evidence/linker.h"

#include "base/text.h"
#include "model/value.h"

#include <string.h>

/* With more namesakes than this under other providers, a shared name suggests nothing. */
#define MAX_FOREIGN_NAMESAKES 64

/* Whether they agree in every field that both have; *proved if the node has all of the scope. */
static bool scopes_agree(const struct fields *own, const struct parent *parent, bool *proved)
{
    *proved = own->locator && parent->fields.locator;
    EACH (field, own->list) {
        const char *theirs = fields_get(&parent->fields, field->name);

        if (theirs && !text_is(theirs, field->value))
            return false;
    }
    return true;
}

static bool shares_provider(const struct node *node, const struct parent *parent)
{
    EACH (entry, parent->entries)
        if ((*entry)->provider == node->provider)
            return true;
    return false;
}

/* Of entries with one id, such as an account and its network rules, one is the thing itself. */
static struct parent *principal(const struct parent_set *set)
{
    EACH (parent, set->members)
        if (!(*parent)->kind->general)
            return *parent;
    return set->members.items[0];
}

/* Only the nearest counts: what is further out may be gone while the nearest was moved from it. */
static struct parent_set *nearest_container(struct evidence *evidence, const struct node *node,
                                            const char *value)
{
    /* Such an id joins two others, and belongs under neither. */
    if (strchr(value, '|'))
        return NULL;

    const char *path = text_lower(evidence->arena, value);
    for (size_t size = strlen(path); size > 0; size--) {
        const struct parent_set *set = !path[size] || path[size] == '/'
                                           ? map_get_sized(&evidence->linker->by_path, path, size)
                                           : NULL;

        if (set && principal(set) != ties_of(evidence, node)->self)
            return &principal(set)->alone;
    }
    return NULL;
}

static bool is_by_provider(const struct evidence *evidence, const struct containment *containment)
{
    return catalog_kind(evidence->catalog, containment->kind)->scope == SCOPE_PROVIDER;
}

/* The parents with that name. *exact if it is one that holds in every scope. */
static const struct parent_set *named_by(struct evidence *evidence, const struct node *node,
                                         const struct containment *containment, const char *value,
                                         bool *exact)
{
    struct arena *arena = evidence->arena;
    const struct map *index = &evidence->linker->by_field;
    const char *key = arena_printf(arena, "%s %s %s", containment->kind, containment->field, value);
    const struct parent_set *named = map_get(index, key);

    *exact = containment->global || !named;
    if (!named)
        return map_get(index, arena_printf(arena, "%s locator %s", containment->kind, value));
    if (!is_by_provider(evidence, containment))
        return named;

    const struct parent_set *own =
        map_get(index, arena_printf(arena, "%p %s", (void *)node->provider, key));
    return own ? own : named->members.count <= MAX_FOREIGN_NAMESAKES ? named : NULL;
}

struct parent_set *attribute_parents(struct evidence *evidence, const struct node *node,
                                     const struct containment *containment, bool *scoped)
{
    struct arena *arena = evidence->arena;
    const char *value = value_public(evidence->graph, node, &containment->attribute);
    bool exact = false;

    *scoped = true;
    if (value && containment->prefix)
        return nearest_container(evidence, node, value);

    const struct parent_set *named =
        value ? named_by(evidence, node, containment, value, &exact) : NULL;
    if (!named)
        return NULL;

    /* A name is unique only within a region and an account, so the name alone is not enough. */
    struct fields own = fields_read(evidence->graph, node, &containment->scope);
    struct parent_set *sure = set_new(arena), *possible = set_new(arena);
    sources_mark(evidence, node, NULL);
    EACH (parent, named->members) {
        bool proved;

        if (*parent == ties_of(evidence, node)->self || !scopes_agree(&own, *parent, &proved))
            continue;
        if (exact || proved || shares_provider(node, *parent))
            set_add(arena, sure, *parent);
        else if (is_source(evidence, *parent))
            set_add(arena, possible, *parent);
    }
    *scoped = sure->members.count > 0;
    return *scoped ? sure : possible->members.count ? possible : NULL;
}

void link_by_attribute(struct evidence *evidence, const struct node *node)
{
    struct ties *ties = ties_of(evidence, node);

    EACH (containment, ties->traits->lives_in) {
        bool scoped = false;
        struct parent_set *set = attribute_parents(evidence, node, containment, &scoped);

        /* With a host that is gone, its provider's link decides: the name may be a new host's. */
        bool firsthand = set && is_by_provider(evidence, containment);

        if (!set || (firsthand && !ties->self))
            continue;

        bool sure = scoped && set->members.count == 1;
        link_add(evidence, &ties->links,
                 (struct link){.rule = RULE_ATTRIBUTE,
                               .strength = sure ? LINK_CERTAIN : LINK_DOUBTFUL,
                               .parents = sure ? &set->members.items[0]->alone : set,
                               .why = sure ? "it names it as its container"
                                           : "it names a container of that name, but the state "
                                             "does not show that it is this one",
                               .optional = true,
                               .firsthand = firsthand});
    }
}
