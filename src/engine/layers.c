#include "engine/layers.h"

#include "adapters/format/formats.h"
#include "adapters/project/project.h"
#include "base/file.h"
#include "base/text.h"
#include "model/value.h"

static void add_layer(struct state *state, const char *name, struct bytes stored,
                      const char *directory, layer_list *layers)
{
    struct surroundings around = {.kubeconfig = state->surroundings->kubeconfig,
                                  .context = state->surroundings->context};
    struct graph *graph;
    struct error err;

    if (formats_load(state->arena, stored, &graph, NULL, &err) < 0) {
        state_notice(state, "the other layer's state %s was not used: %s", name, err.text);
        return;
    }
    if (graph->format != state->graph->format)
        return;
    around.project = project_load(graph, directory, NULL);
    if (around.project && around.project->foreign)
        around.project = NULL;
    LIST_PUSH(state->arena, *layers,
              (struct layer){name, evidence_gather(graph, state->catalog, NULL, &around),
                             around.project});
}

/* A layer that was destroyed has its cluster only in its backup. */
static void add_files(struct state *state, const char *path, const char *directory,
                      layer_list *layers)
{
    const char *paths[] = {path, arena_printf(state->arena, "%s.backup", path)};
    struct error err;
    struct bytes stored;

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!file_size(paths[i]))
            continue;
        if (file_read(state->arena, paths[i], &stored, &err) < 0)
            state_notice(state, "the other layer's state was not used: %s", err.text);
        else
            add_layer(state, path_relative(state->arena, path_resolve(state->arena, paths[i])),
                      stored, directory, layers);
    }
}

static const char *recorded(struct state *state, const struct node *node, const char *path)
{
    return value_public(state->graph, node, &(string_list){&path, 1, 1});
}

static void add_remote_state(struct state *state, const struct node *node, layer_list *layers)
{
    struct arena *arena = state->arena;
    const char *workspace = text_or(recorded(state, node, "workspace"), "default");
    const char *path = text_or(recorded(state, node, "config.path"), "terraform.tfstate");

    if (!text_is(recorded(state, node, "backend"), "local"))
        return;
    path = path_from(arena, state->store->directory, path);

    const char *directory = path_directory(arena, path);
    if (!text_is(workspace, "default"))
        path = path_from(arena, state->store->directory,
                         arena_printf(arena, "%s/%s/terraform.tfstate",
                                      text_or(recorded(state, node, "config.workspace_dir"),
                                              "terraform.tfstate.d"),
                                      workspace));
    add_files(state, path, directory, layers);
}

static void add_unit(struct state *state, const char *directory, layer_list *layers)
{
    struct place place = {PLACE_TERRAFORM_PROJECT, directory, NULL};
    struct store *store;
    struct error err;
    struct bytes stored;

    add_files(state, path_join(state->arena, directory, "terraform.tfstate"), directory, layers);
    if (layers->count || !state->store->tool)
        return;
    if (store_open(state->arena, &place, &state->store_options, &store, &err) < 0 ||
        store->ops->read(store, &stored, &err) < 0)
        state_notice(state, "the state of the unit %s was not used: %s",
                     path_relative(state->arena, directory), err.text);
    else
        add_layer(state, path_relative(state->arena, directory), stored, directory, layers);
}

layer_list layers_read(struct state *state, const struct origin *output)
{
    layer_list layers = {0};

    if (output->unit)
        add_unit(state, output->unit, &layers);
    else
        add_remote_state(state, output->nodes.items[0], &layers);
    return layers;
}
