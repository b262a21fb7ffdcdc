/* Plans that scan saves and prune carries out: schemas/plan.schema.json. */
#include "cli/planning.h"

#include "base/crypto.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/text.h"
#include "model/format.h"

#define PLAN_VERSION 1

static const char *const place_kinds[] = {[PLACE_FILE] = "file",
                                          [PLACE_PULUMI_PROJECT] = "pulumi-project",
                                          [PLACE_TERRAFORM_PROJECT] = "terraform-project"};

/* The serial counts here: a plan is for the very state that was reviewed. */
static const char *digest_of(const struct state *state)
{
    return crypto_sha256(state->arena, &state->graph->text, 1);
}

static json_t *describe_state(const struct state *state, const struct place *place)
{
    const struct store_options *store = &state->options->store;

    return json_pack("{ss so so so so sb ss so ss}", "kind", place_kinds[place->kind], "path",
                     document_string(place->path), "stack", document_string(state->store->stack),
                     "workspace", document_string(state->store->workspace), "binary",
                     document_string(store->binary), "via_cli", store->via_cli, "format",
                     state->graph->format->name, "identity",
                     document_string(state->graph->identity), "sha256", digest_of(state));
}

int saved_document_write(struct arena *arena, const json_t *document, const char *path,
                         struct error *err)
{
    const char *kind = document_text(document, "statefix");
    struct buf text = {0};
    struct bytes old;

    /* `scan --out stack.json` is a slip that would cost the state. */
    if (file_exists(path) &&
        (file_read(arena, path, &old, err) < 0 ||
         (old.size && !text_is(document_text(document_parse(arena, old), "statefix"), kind))))
        return error_set(err,
                         "--out %s: that file exists and is not a statefix %s; choose another name",
                         path, kind);
    document_dump(document, &text);
    return file_replace(path, buf_finish(&text, arena), 0644, err);
}

int saved_plan_write(const struct state *state, const struct place *place, const char *path,
                     struct error *err)
{
    struct arena *arena = state->arena;
    json_t *options = json_object(), *parents = json_array(), *removals = json_array();
    json_t *plan =
        document_own(arena, json_pack("{ss si ss so so so so}", "statefix", "plan", "version",
                                      PLAN_VERSION, "created", instant_format(arena, instant_now()),
                                      "state", describe_state(state, place), "options", options,
                                      "parents", parents, "removals", removals));

    options_save(state->options, options);
    EACH (parent, state->evidence->parents)
        if (parent_vanished(*parent))
            json_array_append_new(parents, report_json_parent(arena, *parent));
    EACH (node, state->graph->nodes)
        if (state->plan->removed[(*node)->index])
            json_array_append_new(removals, report_json_node(arena, state->plan, *node));
    return saved_document_write(arena, plan, path, err);
}

int saved_plan_read(struct arena *arena, struct options *options, struct place *place,
                    const json_t **plan, struct error *err)
{
    struct store_options *store = &options->store;
    struct encoding encoding;
    struct bytes text;

    if (file_read(arena, options->plan, &text, err) < 0 ||
        encoding_decode(arena, text, &text, &encoding, err) < 0)
        return -1;
    *plan = document_parse(arena, text);
    if (!text_is(document_text(*plan, "statefix"), "plan") ||
        !json_is_array(json_object_get(*plan, "removals")))
        return error_set(err, "%s is not a statefix plan; `statefix scan --out FILE` saves one",
                         options->plan);
    if (json_integer_value(json_object_get(*plan, "version")) != PLAN_VERSION)
        return error_set(err, "%s was saved by a newer statefix; upgrade, or scan again",
                         options->plan);

    const json_t *state = json_object_get(*plan, "state");
    options_restore(arena, json_object_get(*plan, "options"), options);
    store->stack = text_or(store->stack, document_text(state, "stack"));
    store->workspace = text_or(store->workspace, document_text(state, "workspace"));
    store->binary = text_or(store->binary, document_text(state, "binary"));
    store->via_cli |= json_is_true(json_object_get(state, "via_cli"));
    if (options->arguments.count)
        return place_choose(arena, options, options->arguments.items[0], place, err);
    for (size_t kind = 0; kind < COUNT_OF(place_kinds); kind++)
        if (text_is(place_kinds[kind], document_text(state, "kind")) &&
            document_text(state, "path")) {
            *place = (struct place){(enum place_kind)kind, document_text(state, "path"), NULL};
            return 0;
        }
    return error_set(err, "%s is damaged: it names no state; scan again", options->plan);
}

int saved_plan_check_state(const json_t *plan, const struct state *state, struct error *err)
{
    if (text_is(document_text(json_object_get(plan, "state"), "sha256"), digest_of(state)))
        return 0;
    return error_set(
        err,
        "%s is not the state that the plan was made from, or has changed since; nothing was "
        "written. Scan again",
        state->store->label);
}

int saved_plan_check_removals(const json_t *plan, const struct state *state, struct error *err)
{
    const node_list *nodes = &state->graph->nodes;
    bool *planned = arena_array(state->arena, nodes->count, sizeof *planned);
    const json_t *removal;
    size_t i;

    json_array_foreach (json_object_get(plan, "removals"), i, removal) {
        size_t position = (size_t)json_integer_value(json_object_get(removal, "position"));

        if (position >= nodes->count ||
            !json_equal(
                json_object_get(removal, "address"),
                document_own(state->arena, document_string(nodes->items[position]->address))))
            return error_set(
                err, "the plan is damaged: removal %zu is not in the state; scan again", i + 1);
        planned[position] = true;
    }
    for (i = 0; i < nodes->count; i++)
        if (planned[i] != state->plan->removed[i])
            return error_set(
                err,
                "the plan no longer holds: checked again, %s would %s; nothing was written. "
                "Scan again",
                nodes->items[i]->brief, planned[i] ? "stay" : "go too");
    return 0;
}
