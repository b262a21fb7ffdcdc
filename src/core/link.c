/* Runs the link rules over a graph. */
#include "core/linker.h"

const char *rule_name(enum rule rule)
{
    static const char *const names[] = {NULL,       "declared",   "attribute",
                                        "provider", "connection", "provisioner"};

    return names[rule];
}

void link_add(struct linkage *linkage, link_list *links, struct link link)
{
    const struct parent *parent = link_parent(&link);

    /* Evidence that fits several parents, or a kind that is not known, settles nothing. */
    if (link.strength > LINK_DOUBTFUL &&
        (!parent || (!parent->kind && !parent->route && link.rule != RULE_DECLARED)))
        link.strength = LINK_DOUBTFUL;
    LIST_PUSH(linkage->arena, *links, link);
}

void link_add_doubts(struct linkage *linkage, link_list *links, const set_list *sets,
                     struct link link)
{
    link.strength = LINK_DOUBTFUL;
    EACH (set, *sets) {
        link.parents = *set;
        link_add(linkage, links, link);
    }
}

/* Of twins, old goes with old and live with live, as the native tool pairs them. */
static struct node *counterpart(const struct group *group, const struct node *node)
{
    struct node *found = NULL;

    if (group->members.count == 1)
        return group->members.items[0];
    EACH (member, group->members)
        if ((*member)->superseded == node->superseded) {
            if (found)
                return NULL;
            found = *member;
        }
    return found;
}

static void link_declared_in_state(struct linkage *linkage, const struct node *node)
{
    EACH (edge, node->edges) {
        struct node *target = edge->kind == EDGE_INSIDE ? counterpart(edge->target, node) : NULL;

        if (!target || target == node)
            continue;

        struct parent *parent = parent_of_node(linkage, target);
        link_add(
            linkage, &ties_of(linkage, node)->links,
            (struct link){.rule = RULE_DECLARED,
                          .strength = LINK_CERTAIN,
                          .parents = &parent->alone,
                          .why = "the program declares that it is deleted with it",
                          .optional = !parent_checkable(parent) || parent_only_vetoes(parent)});
    }
}

struct linkage *link_graph(struct graph *graph, struct catalog *catalog, const string_list *assumed)
{
    struct arena *arena = graph->arena;
    struct linkage *linkage = ARENA_NEW(arena, struct linkage);
    struct linker *linker = ARENA_NEW(arena, struct linker);

    *linkage =
        (struct linkage){.arena = arena, .graph = graph, .catalog = catalog, .linker = linker};
    linkage->ties = arena_array(arena, graph->nodes.count, sizeof *linkage->ties);
    linker->groups = arena_array(arena, graph->groups.count, sizeof *linker->groups);
    linker->placements = arena_array(arena, graph->providers.count, sizeof *linker->placements);
    EACH (node, graph->nodes)
        ties_of(linkage, *node)->traits = catalog_traits(catalog, (*node)->type);
    parents_find(linkage, assumed);
    EACH (node, graph->nodes) {
        if ((*node)->data)
            continue;
        link_declared_in_state(linkage, *node);
        link_by_attribute(linkage, *node);
        link_by_connection(linkage, *node);
        link_provisioner(linkage, *node);
        link_by_provider(linkage, *node);
    }
    siblings_gather(linkage);
    return linkage;
}
