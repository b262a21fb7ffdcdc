#include "cli/cli.h"

#include "adapters/catalog/builtin.h"
#include "base/text.h"
#include "engine/config.h"
#include "report/kinds.h"

static int run_kinds(struct arena *arena, struct options *options, struct error *err)
{
    struct outline outline = {.arena = arena};
    struct catalog *catalog;
    const json_t *config;
    struct buf table = {0};

    if (config_load(arena, options, NULL, &config, err) < 0 ||
        builtin_catalog(arena, json_object_get(config, "catalog"), &catalog, err) < 0)
        return -1;
    if (text_is(options->format, "json")) {
        output_json(kinds_json(catalog));
    } else if (text_is(options->format, "markdown")) {
        kinds_table(catalog, &table);
        output_buffer(&table);
    } else {
        kinds_outline(catalog, &outline);
        output_outline(&outline, options->format);
    }
    return EXIT_CLEAN;
}

const struct command kinds_command = {
    .name = "kinds",
    .bit = KINDS,
    .arguments = "",
    .summary = "list the parents that statefix knows, and what lives in them",
    .description = "Lists each kind of parent with its resource types, what lives in it, and the "
                   "read-only permission that checking it needs.",
    .formats = "text json markdown",
    .examples = {"statefix kinds", "statefix kinds --format json"},
    .run = run_kinds,
};
