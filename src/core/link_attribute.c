/* By attribute: the catalog says that this type's attribute holds its parent's id. */
#include "core/linker.h"

#include "base/text.h"
#include "core/value.h"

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

struct parent_set *attribute_parents(struct linkage *linkage, const struct node *node,
                                     const struct containment *containment, bool *scoped)
{
    struct arena *arena = linkage->arena;
    const char *value = value_public(linkage->graph, node, &containment->attribute);
    const struct parent_set *named = NULL;

    if (value)
        named =
            map_get(&linkage->linker->by_field,
                    arena_printf(arena, "%s %s %s", containment->kind, containment->field, value));
    if (!named)
        return NULL;

    /* A name is unique only within a region and an account, so the name alone is not enough. */
    struct fields own = fields_read(linkage->graph, node, &containment->scope);
    struct parent_set *sure = set_new(arena), *possible = set_new(arena);
    sources_mark(linkage, node, NULL);
    EACH (parent, named->members) {
        bool proved;

        if (!scopes_agree(&own, *parent, &proved))
            continue;
        if (proved || shares_provider(node, *parent))
            set_add(arena, sure, *parent);
        else if (is_source(linkage, *parent))
            set_add(arena, possible, *parent);
    }
    *scoped = sure->members.count > 0;
    return *scoped ? sure : possible->members.count ? possible : NULL;
}

void link_by_attribute(struct linkage *linkage, const struct node *node)
{
    struct ties *ties = ties_of(linkage, node);

    EACH (containment, ties->traits->lives_in) {
        bool scoped = false;
        struct parent_set *set = attribute_parents(linkage, node, containment, &scoped);

        if (!set)
            continue;

        bool sure = scoped && set->members.count == 1;
        link_add(linkage, &ties->links,
                 (struct link){.rule = RULE_ATTRIBUTE,
                               .strength = sure ? LINK_CERTAIN : LINK_DOUBTFUL,
                               .parents = sure ? &set->members.items[0]->alone : set,
                               .why = sure ? "it names it as its container"
                                           : "it names a container of that name, but the state "
                                             "does not show that it is this one",
                               .optional = true});
    }
}
