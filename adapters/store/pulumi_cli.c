/*
 * Any Pulumi backend, through `stack export` and `stack import`. An import carries no expected
 * version, so an update that both starts and ends between the last comparison and the import is
 * overwritten: see docs/backends.md.
 */
#include "adapters/store/internal.h"

#include "base/file.h"
#include "base/instant.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/yaml.h"

#include <string.h>

/* Each older version costs a run of the CLI. */
#define HISTORY_PAGE "10"

const char *pulumi_project_file(struct arena *arena, const char *directory)
{
    static const char *const names[] = {"Pulumi.yaml", "Pulumi.yml", "Pulumi.json"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (file_exists(path_join(arena, directory, names[i])))
            return path_join(arena, directory, names[i]);
    return NULL;
}

static int run_for_json(struct store *store, const char *const *arguments, const json_t **result,
                        struct error *err)
{
    struct process process = {0};

    if (native_run(store->tool, store->arena, arguments, &process, err) < 0)
        return -1;
    if (!(*result = document_parse(store->arena, process.output)))
        return error_set(err, "`pulumi %s %s` did not print JSON", arguments[0], arguments[1]);
    return 0;
}

static int export(struct store *store, struct arena *arena, const char *version, bool revealed,
                  struct bytes *text, struct error *err)
{
    const char *arguments[8] = {"stack", "export", "--stack", store->tool->stack};
    struct process process = {0};
    size_t count = 4;

    if (version) {
        arguments[count++] = "--version";
        arguments[count++] = version;
    }
    if (revealed)
        arguments[count] = "--show-secrets";

    int result = native_run(store->tool, arena, arguments, &process, err);
    *text = process.output;
    return result;
}

static int read_stack(struct store *store, struct bytes *stored, struct error *err)
{
    return export(store, store->arena, NULL, false, stored, err);
}

static int reveal(struct store *store, struct bytes *text, struct error *err)
{
    return export(store, store->arena, NULL, true, text, err);
}

static int read_older(struct store *store, struct arena *arena, const struct older_state *older,
                      bool revealed, struct bytes *stored, struct error *err)
{
    return export(store, arena, older->version, revealed, stored, err);
}

static int read_history(struct store *store, const char *count, const json_t **updates,
                        struct error *err)
{
    return run_for_json(store,
                        (const char *[]){"stack", "history", "--json", "--page-size", count,
                                         "--stack", store->tool->stack, NULL},
                        updates, err);
}

/* Pulumi Cloud shows a running update here. A DIY backend's import meets its lock instead. */
static int check_idle(struct store *store, struct error *err)
{
    const json_t *updates;

    if (read_history(store, "1", &updates, err) < 0)
        return -1;

    const json_t *latest = json_array_get(updates, 0);
    if (!text_is(document_text(latest, "result"), "in-progress"))
        return 0;
    return error_set(err,
                     "an update is running: %s; wait for it, or if it has died run `pulumi cancel`",
                     holder_describe(store->arena, document_text(latest, "kind"),
                                     document_text(latest, "startTime")));
}

static int import(struct store *store, struct bytes old, const struct rope *new, struct error *err)
{
    const char *arguments[] = {"stack", "import", "--stack", store->tool->stack, NULL};
    struct process process = {.input = rope_join(store->arena, new)};

    (void)old;
    return native_run(store->tool, store->arena, arguments, &process, err);
}

/* Only Pulumi Cloud numbers its updates, and only it can export one. */
static int list_older(struct store *store, older_list *older, struct error *err)
{
    struct arena *arena = store->arena;
    const json_t *updates, *update;
    size_t i;

    if (read_history(store, HISTORY_PAGE, &updates, err) < 0)
        return -1;
    json_array_foreach (updates, i, update) {
        json_int_t version = json_integer_value(json_object_get(update, "version"));

        if (version > 0)
            LIST_PUSH(arena, *older,
                      (struct older_state){
                          .name = arena_printf(arena, "version %lld of the stack", version),
                          .time = instant_parse(document_text(update, "startTime")) * 1000000 -
                                  (int64_t)i,
                          .version = arena_printf(arena, "%lld", version)});
    }
    return 0;
}

static const struct store_ops pulumi_cli_store = {
    .name = "pulumi-cli",
    .rewrites = true,
    .drops_pending = true,
    .read = read_stack,
    .check_idle = check_idle,
    .write = import,
    .list_older = list_older,
    .read_older = read_older,
};

static int find_selected(struct store *store, const char **stack, struct error *err)
{
    const json_t *stacks, *entry;
    string_list names = {0};
    size_t i;

    if (run_for_json(store, (const char *[]){"stack", "ls", "--json", NULL}, &stacks, err) < 0)
        return -1;
    json_array_foreach (stacks, i, entry) {
        LIST_PUSH(store->arena, names, text_or(document_text(entry, "name"), "?"));
        if (json_is_true(json_object_get(entry, "current")))
            *stack = document_text(entry, "name");
    }
    if (*stack)
        return 0;
    if (!names.count)
        return error_set(err, "this Pulumi project has no stacks; check `pulumi login`");
    return error_set(err, "no Pulumi stack is selected; add --stack with one of: %s",
                     text_join(store->arena, &names, ", "));
}

/* The stack's checkpoint, if the backend is a local directory; or NULL. */
static const char *local_checkpoint(struct store *store)
{
    struct arena *arena = store->arena;
    const char *stack = store->tool->stack, *project = NULL;
    const json_t *whoami;
    struct error ignored; /* the export that follows meets the same fault, and reports it */
    struct bytes text;
    json_t *settings;

    if (run_for_json(store, (const char *[]){"whoami", "--json", NULL}, &whoami, &ignored) < 0)
        return NULL;

    const char *url = text_or(document_text(whoami, "url"), "");
    if (!text_starts(url, "file://"))
        return NULL;
    if (file_read(arena, pulumi_project_file(arena, store->directory), &text, &ignored) == 0 &&
        yaml_read(arena, text, NULL, &settings, &ignored) == 0)
        project = document_text(settings, "name");
    url += strlen("file://");
    stack += text_starts(stack, "organization/") ? strlen("organization/") : 0;
    if (!strchr(stack, '/') && project)
        stack = path_join(arena, project, stack);
    return pulumi_diy_newest(arena, path_from(arena, store->directory,
                                              arena_printf(arena, "%.*s/.pulumi/stacks/%s",
                                                           (int)strcspn(url, "?"), url, stack)));
}

int pulumi_project_open(struct store *store, const struct store_options *options, struct error *err)
{
    struct arena *arena = store->arena;
    struct native_tool *tool = ARENA_NEW(arena, struct native_tool);

    tool->binary = text_or(options->binary, "pulumi");
    tool->directory = store->directory;
    tool->stack = text_or(options->stack, text_from_environment("PULUMI_STACK"));
    LIST_PUSH(arena, tool->environment, "PULUMI_SKIP_UPDATE_CHECK=true");
    LIST_PUSH(arena, tool->environment, NULL);
    store->tool = tool;
    store->reveal = reveal;
    if (native_require(arena, tool->binary, "pulumi stack export", err) < 0 ||
        (!tool->stack && find_selected(store, &tool->stack, err) < 0))
        return -1;
    store->stack = tool->stack;
    store->native_command = arena_printf(arena, "%s -C %s", quote_shell(arena, tool->binary),
                                         quote_shell(arena, store->directory));
    store->argument =
        arena_printf(arena, "%s --stack %s", store->argument, quote_shell(arena, tool->stack));

    /* In place there is a real lock, the history is at hand, and every other byte is kept. */
    const char *checkpoint = options->via_cli ? NULL : local_checkpoint(store);
    if (checkpoint) {
        file_store_open(store, checkpoint);
        return 0;
    }
    store->ops = &pulumi_cli_store;
    store->slot = arena_printf(arena, "stack %s", path_name(tool->stack));
    store->label = arena_printf(arena, "pulumi stack %s in %s", tool->stack, store->directory);
    return 0;
}
