#include "model/graph.h"

#include <string.h>

static struct group *group_named(struct graph *graph, const char *name)
{
    void **place = map_place(graph->arena, &graph->groups, name);

    if (!*place) {
        struct group *group = ARENA_NEW(graph->arena, struct group);

        group->name = name;
        group->index = graph->groups.count - 1;
        *place = group;
    }
    return *place;
}

struct group *graph_group(struct graph *graph, struct span name)
{
    size_t size = span_size(name) - 2;
    struct group *group = NULL;

    /* Most references repeat a name, and are found without making a copy of it. */
    if (!memchr(name.start, '\\', size))
        group = map_get_sized(&graph->groups, name.start + 1, size);
    return group ? group : group_named(graph, span_text(graph->arena, name));
}

struct node *graph_add_node(struct graph *graph, const char *address, const char *group)
{
    struct node *node = ARENA_NEW(graph->arena, struct node);

    node->index = graph->nodes.count;
    node->address = node->label = node->brief = address;
    node->group = group_named(graph, group);
    LIST_PUSH(graph->arena, node->group->members, node);
    LIST_PUSH(graph->arena, graph->nodes, node);
    return node;
}

struct provider *graph_add_provider(struct graph *graph, const char *address, const char *package)
{
    struct provider *provider = ARENA_NEW(graph->arena, struct provider);

    provider->address = provider->brief = address;
    provider->package = package;
    provider->index = graph->providers.count;
    LIST_PUSH(graph->arena, graph->providers, provider);
    return provider;
}
