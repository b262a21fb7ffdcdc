#include "cli/cli.h"

#include "adapters/catalog/builtin.h"
#include "base/text.h"
#include "engine/config.h"
#include "report/kinds.h"

static bool is_meant_by(const struct kind *kind, const char *word)
{
    return text_glob(word, kind->name) ||
           (text_glob_any(&kind->types, word) && !text_glob_any(&kind->except, word));
}

static int choose_kinds(const struct catalog *catalog, const string_list *words, kind_list *chosen,
                        struct error *err)
{
    EACH (word, *words) {
        bool known = false;

        EACH (kind, catalog->kinds)
            known |= is_meant_by(*kind, *word);
        if (!known)
            return error_set(
                err, "\"%s\" is no kind, and no type of one; `statefix kinds` lists them", *word);
    }
    EACH (kind, catalog->kinds) {
        bool meant = !words->count;

        EACH (word, *words)
            meant |= is_meant_by(*kind, *word);
        if (meant)
            LIST_PUSH(catalog->arena, *chosen, *kind);
    }
    return 0;
}

static int run_kinds(struct arena *arena, struct options *options, struct error *err)
{
    struct outline outline = {.arena = arena};
    struct catalog *catalog;
    const json_t *config;
    kind_list chosen = {0};

    if (config_load(arena, options, NULL, &config, err) < 0 ||
        builtin_catalog(arena, json_object_get(config, "catalog"), &catalog, err) < 0)
        return -1;
    catalog_add_deferred(catalog);
    if (choose_kinds(catalog, &options->arguments, &chosen, err) < 0)
        return -1;
    if (text_is(options->format, "json")) {
        output_json(kinds_json(catalog, &chosen));
    } else if (text_is(options->format, "iam")) {
        json_t *policy = kinds_iam_policy(arena, &chosen);

        if (!policy)
            return error_set(err, "none of those kinds is checked through AWS");
        output_json(policy);
    } else {
        if (options->arguments.count)
            kinds_in_detail(catalog, &chosen, &outline);
        else
            kinds_in_brief(&chosen, &outline);
        output_outline(&outline, options->format);
    }
    return EXIT_CLEAN;
}

const struct command kinds_command = {
    .name = "kinds",
    .bit = KINDS,
    .arguments = "[KIND...]",
    .most_arguments = SIZE_MAX,
    .summary = "list the parents that statefix knows, and what lives in them",
    .description = "Lists the kinds of parent. Given a kind, a glob of kinds or a resource type, "
                   "shows its types, what lives in it, and the read-only permission that checking "
                   "it needs. The format iam is an AWS policy with just those permissions.",
    .formats = "text json markdown iam",
    .examples = {"statefix kinds", "statefix kinds aws-eks-cluster", "statefix kinds --format iam"},
    .run = run_kinds,
};
