/* Runs the link rules over a graph. */
#include "evidence/linker.h"

const char *rule_name(enum rule rule)
{
    static const char *const names[] = {NULL,       "declared",   "attribute",
                                        "provider", "connection", "provisioner"};

    return names[rule];
}

void link_add(struct evidence *evidence, link_list *links, struct link link)
{
    const struct parent *parent = link_parent(&link);

    /* Evidence that fits several parents, or a kind that is not known, settles nothing. */
    if (link.strength > LINK_DOUBTFUL &&
        (!parent || (!parent->kind && !parent->route && link.rule != RULE_DECLARED)))
        link.strength = LINK_DOUBTFUL;
    LIST_PUSH(evidence->arena, *links, link);
}

void link_add_doubts(struct evidence *evidence, link_list *links, const set_list *sets,
                     struct link link)
{
    link.strength = LINK_DOUBTFUL;
    EACH (set, *sets) {
        link.parents = *set;
        link_add(evidence, links, link);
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

static void link_declared_in_state(struct evidence *evidence, const struct node *node)
{
    EACH (edge, node->edges) {
        struct node *target = edge->kind == EDGE_INSIDE ? counterpart(edge->target, node) : NULL;

        if (!target || target == node)
            continue;

        struct parent *parent = parent_of_node(evidence, target);
        link_add(
            evidence, &ties_of(evidence, node)->links,
            (struct link){.rule = RULE_DECLARED,
                          .strength = LINK_CERTAIN,
                          .parents = &parent->alone,
                          .why = "the program declares that it is deleted with it",
                          .optional = !parent_checkable(parent) || parent_only_vetoes(parent)});
    }
}

struct evidence *link_graph(struct graph *graph, struct catalog *catalog,
                            const string_list *assumed)
{
    struct arena *arena = graph->arena;
    struct evidence *evidence = ARENA_NEW(arena, struct evidence);
    struct linker *linker = ARENA_NEW(arena, struct linker);

    *evidence =
        (struct evidence){.arena = arena, .graph = graph, .catalog = catalog, .linker = linker};
    evidence->ties = arena_array(arena, graph->nodes.count, sizeof *evidence->ties);
    linker->groups = arena_array(arena, graph->groups.count, sizeof *linker->groups);
    linker->placements = arena_array(arena, graph->providers.count, sizeof *linker->placements);
    EACH (node, graph->nodes)
        ties_of(evidence, *node)->traits = catalog_traits(catalog, (*node)->type);
    parents_find(evidence, assumed);
    EACH (node, graph->nodes) {
        if ((*node)->data)
            continue;
        link_declared_in_state(evidence, *node);
        link_by_attribute(evidence, *node);
        link_by_connection(evidence, *node);
        link_provisioner(evidence, *node);
        link_by_provider(evidence, *node);
    }
    siblings_gather(evidence);
    return evidence;
}
