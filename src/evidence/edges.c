/* Sets of parents, and which of them a node's edges reach. */
#include "evidence/index.h"

#include "base/text.h"

struct parent_set *set_new(struct arena *arena)
{
    return ARENA_NEW(arena, struct parent_set);
}

void set_add(struct arena *arena, struct parent_set *set, struct parent *parent)
{
    /* A parent's additions nearly always come together, and a long set must not be searched. */
    for (size_t i = set->members.count, tried = 0; i > 0 && tried < 16; i--, tried++)
        if (set->members.items[i - 1] == parent)
            return;
    LIST_PUSH(arena, set->members, parent);
}

void set_index_add(struct arena *arena, struct map *index, const char *key, struct parent *parent)
{
    void **place = map_place(arena, index, key);

    if (!*place)
        *place = set_new(arena);
    set_add(arena, *place, parent);
}

struct parent_set *set_union(struct arena *arena, const set_list *sets)
{
    struct parent_set *all = set_new(arena);

    EACH (set, *sets)
        EACH (parent, (*set)->members)
            if ((*parent)->last_set != all) {
                (*parent)->last_set = all;
                LIST_PUSH(arena, all->members, *parent);
            }
    return all;
}

bool parent_has_role(const struct parent *parent, const char *role)
{
    /* Of a resource that only the user calls a parent, nothing can be ruled out. */
    if (!parent->kind)
        return true;
    if (text_is(role, ROLE_ANY))
        return parent->kind->roles.count > 0;
    if (text_is(role, ROLE_CONCEIVABLE))
        return parent->kind->roles.count > 0 || parent->vague;
    return text_among(&parent->kind->roles, role);
}

struct parent_set *set_with_role(struct evidence *evidence, const struct group *group,
                                 const char *role)
{
    struct role_set *all = evidence->index->groups[group->index].parents;

    if (!all)
        return &evidence->index->none;
    for (struct role_set *known = all->next; known; known = known->next)
        if (text_is(known->role, role))
            return &known->set;

    struct role_set *added = ARENA_NEW(evidence->arena, struct role_set);
    *added = (struct role_set){.role = role, .next = all->next};
    all->next = added;
    EACH (parent, all->set.members)
        if (parent_has_role(*parent, role))
            set_add(evidence->arena, &added->set, *parent);
    return &added->set;
}

bool edge_is_for(const struct edge *edge, const string_list *inputs)
{
    return inputs ? text_among(inputs, edge->input) : edge->kind != EDGE_OWNER;
}

void edges_mark(struct evidence *evidence, const struct node *node, const string_list *inputs)
{
    struct index *index = evidence->index;

    index->stamp++;
    EACH (edge, node->edges)
        if (edge_is_for(edge, inputs))
            index->groups[edge->target->index].stamp = index->stamp;
}

set_list edges_reach(struct evidence *evidence, const struct node *node, const string_list *inputs,
                     const char *role)
{
    struct index *index = evidence->index;
    set_list sets = {0};

    index->stamp++;
    EACH (edge, node->edges) {
        struct group_notes *notes = &index->groups[edge->target->index];

        if (!edge_is_for(edge, inputs) || notes->stamp == index->stamp)
            continue;
        notes->stamp = index->stamp;

        struct parent_set *set = set_with_role(evidence, edge->target, role);
        if (set->members.count)
            LIST_PUSH(evidence->arena, sets, set);
    }
    return sets;
}

bool group_is_reached(const struct evidence *evidence, const struct group *group)
{
    return evidence->index->groups[group->index].stamp == evidence->index->stamp;
}

bool is_reached(const struct evidence *evidence, const struct parent *parent)
{
    EACH (group, parent->groups)
        if (group_is_reached(evidence, *group))
            return true;
    return false;
}

struct parent_set *reached_within(struct evidence *evidence, struct parent_set *set)
{
    if (set->members.count == 1)
        return is_reached(evidence, set->members.items[0]) ? set : &evidence->index->none;

    struct parent_set *within = set_new(evidence->arena);
    EACH (parent, set->members)
        if (is_reached(evidence, *parent))
            set_add(evidence->arena, within, *parent);
    return within;
}

struct parent *sets_sole(const set_list *sets)
{
    struct parent *sole = NULL;

    EACH (set, *sets) {
        if ((*set)->members.count != 1 || (sole && sole != (*set)->members.items[0]))
            return NULL;
        sole = (*set)->members.items[0];
    }
    return sole;
}
