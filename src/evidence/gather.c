#include "evidence/gather.h"

#include "evidence/index.h"

/* Each only appends records, so their order does not matter. */
static void (*const sources[])(struct evidence *evidence, const struct node *node) = {
    source_deleted_with, source_attribute,   source_unknown_parent,
    source_connection,   source_provisioner, source_provider,
};

struct evidence *evidence_gather(struct graph *graph, struct catalog *catalog,
                                 const string_list *assumed, const struct surroundings *around)
{
    struct arena *arena = graph->arena;
    struct evidence *evidence = ARENA_NEW(arena, struct evidence);
    struct index *index = ARENA_NEW(arena, struct index);

    *evidence =
        (struct evidence){.arena = arena, .graph = graph, .catalog = catalog, .index = index};
    evidence->ties = arena_array(arena, graph->nodes.count, sizeof *evidence->ties);
    index->groups = arena_array(arena, graph->groups.count, sizeof *index->groups);
    index->placements = arena_array(arena, graph->providers.count, sizeof *index->placements);
    if (around)
        index->around = *around;
    EACH (node, graph->nodes)
        ties_of(evidence, *node)->traits = catalog_traits(catalog, (*node)->type);
    parents_find(evidence, assumed);
    replicas_find(evidence);
    connections_read(evidence);
    placements_find(evidence);
    EACH (node, graph->nodes)
        for (size_t i = 0; i < COUNT_OF(sources) && !(*node)->data; i++)
            sources[i](evidence, *node);
    if (index->around.project) {
        source_project_providers(evidence);
        source_project_provisioners(evidence);
    }
    siblings_gather(evidence);
    sign_ins_find(evidence);
    return evidence;
}
