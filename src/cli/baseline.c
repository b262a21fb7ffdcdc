#include "cli/planning.h"

#include "adapters/sweep/kubernetes/baseline.h"
#include "engine/config.h"

static int run_baseline(struct arena *arena, struct options *options, struct error *err)
{
    struct outline outline = {.arena = arena};
    struct run run;
    const json_t *config;
    json_t *baseline;

    if (!options->out && format_is_for_people(options))
        return error_set(err,
                         "say where to save it with --out FILE, or print it with --format json");
    if (config_load(arena, options, NULL, &config, err) < 0 ||
        run_begin(arena, options, config, &run, err) < 0 ||
        baseline_take(&run.probes, options->context, &baseline, err) < 0 ||
        (options->out && saved_document_write(arena, baseline, options->out, err) < 0))
        return -1;
    if (!format_is_for_people(options)) {
        output_json(baseline);
        return EXIT_CLEAN;
    }

    const json_t *cluster = json_object_get(baseline, "cluster");
    outline_add(&outline,
                (struct line){.kind = LINE_ADVICE,
                              .text = arena_printf(
                                  arena, "Recorded %zu objects of cluster %s (context %s, %s) in",
                                  json_array_size(json_object_get(baseline, "objects")),
                                  document_text(cluster, "uid"), document_text(cluster, "context"),
                                  document_text(cluster, "server")),
                              .code = options->out});
    output_outline(&outline, options->format);
    return EXIT_CLEAN;
}

const struct command baseline_command = {
    .name = "baseline",
    .bit = BASELINE,
    .arguments = "--out FILE",
    .summary = "record what a cluster holds before a deploy, for sweep --since",
    .description = "Records the cluster's identity and the names of its objects that have no "
                   "namespace. It changes nothing in the cluster, and saves no object's content.",
    .formats = "text json markdown",
    .examples = {"statefix baseline --out baseline.json",
                 "statefix baseline --context staging --out baseline.json"},
    .run = run_baseline,
};
