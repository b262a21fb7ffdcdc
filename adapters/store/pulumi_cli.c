/*
 * Any Pulumi backend, through `stack export` and `stack import`. An import carries no expected
 * version, so an update that both starts and ends between the last comparison and the import is
 * overwritten: see docs/backends.md.
 */
#include "adapters/store/internal.h"

#include "adapters/store/s3.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/yaml.h"

#include <string.h>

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
    const char *arguments[8] = {"stack", "export", "--stack", store->stack};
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
    if (store->bucket)
        return s3_read_older(store, older, stored, err);
    return export(store, arena, arena_printf(arena, "%zu", older->number), revealed, stored, err);
}

static int read_history(struct store *store, const char *count, const json_t **updates,
                        struct error *err)
{
    return run_for_json(store,
                        (const char *[]){"stack", "history", "--json", "--page-size", count,
                                         "--stack", store->stack, NULL},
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

/* Empty if it cannot be told: any other run of the CLI meets the same fault, and reports it. */
static const char *backend_url(struct store *store)
{
    const json_t *whoami = NULL;
    struct error ignored;

    if (!store->backend_url) {
        run_for_json(store, (const char *[]){"whoami", "--json", NULL}, &whoami, &ignored);
        store->backend_url = text_or(document_text(whoami, "url"), "");
    }
    return store->backend_url;
}

/* "project/stack", as a DIY backend files it. */
static const char *diy_name(struct store *store)
{
    struct arena *arena = store->arena;
    const char *stack = store->stack, *project = NULL;
    struct error ignored; /* as above */
    struct bytes text;
    json_t *settings;

    if (file_read(arena, pulumi_project_file(arena, store->directory), &text, &ignored) == 0 &&
        yaml_read(arena, text, NULL, &settings, &ignored) == 0)
        project = document_text(settings, "name");
    stack += text_starts(stack, "organization/") ? strlen("organization/") : 0;
    return !strchr(stack, '/') && project ? path_join(arena, project, stack) : stack;
}

/* The stack's place under .pulumi/AREA, if the backend is a local directory; or NULL. */
static const char *local_path(struct store *store, const char *area)
{
    const char *url = backend_url(store);

    if (!text_starts(url, "file://"))
        return NULL;
    url += strlen("file://");
    return path_from(store->arena, store->directory,
                     arena_printf(store->arena, "%.*s/.pulumi/%s/%s", (int)strcspn(url, "?"), url,
                                  area, diy_name(store)));
}

/* `pulumi cancel` is not for this: it deletes every lock, whoever holds it. */
static void release_lock_of(struct store *store, const struct process *process, bool likely)
{
    const char *url = backend_url(store);
    struct error err;

    if (text_starts(url, "s3://") &&
        pulumi_s3_unlock(store, url, diy_name(store), process->pid, &err) == 0)
        return;
    if (likely)
        store->lock_warning =
            arena_printf(store->arena,
                         "The import may have left the stack locked; if no update is running, `%s "
                         "cancel --stack "
                         "%s` releases it",
                         store->native_command, quote_shell(store->arena, store->stack));
}

static int import(struct store *store, struct bytes old, const struct rope *new, struct error *err)
{
    const char *arguments[] = {"stack", "import", "--stack", store->stack, NULL};
    struct process process = {.input = rope_join(store->arena, new), .shielded = true};
    int result = native_run(store->tool, store->arena, arguments, &process, err);
    const char *said = process.diagnostics.data;
    bool unlock_failed = strstr(said, "problem deleting the lock");

    (void)old;
    store->refused = !process.pid || (result < 0 && strstr(said, "stack is currently locked by"));
    if ((result < 0 && !store->refused) || unlock_failed)
        release_lock_of(store, &process, unlock_failed || native_was_cut_short(&process));
    return result;
}

/* Only Pulumi Cloud numbers its updates, and only it can export one. */
static int list_versions(struct store *store, older_list *older, struct error *err)
{
    struct arena *arena = store->arena;
    const json_t *updates, *update;
    size_t i;

    /* One more than is read shows whether there are more. */
    if (read_history(store, arena_printf(arena, "%d", MOST_OLDER_STATES + 1), &updates, err) < 0)
        return -1;
    json_array_foreach (updates, i, update) {
        json_int_t version = json_integer_value(json_object_get(update, "version"));

        if (version > 0)
            LIST_PUSH(arena, *older,
                      (struct older_state){
                          .name = arena_printf(arena, "version %lld of the stack", version),
                          .time = instant_parse(document_text(update, "startTime")) * 1000000 -
                                  (int64_t)i,
                          .number = (size_t)version});
    }
    if (older->count || json_array_size(updates) < 2)
        return 0;
    return error_set(err,
                     "this kind of backend keeps them in .pulumi/history/%s, where statefix cannot "
                     "read; download that, and give it to --previous",
                     diy_name(store));
}

static int list_older(struct store *store, older_list *older, struct error *err)
{
    const char *history = local_path(store, "history");

    if (history)
        return file_is_directory(history) ? older_states_at(store->arena, history, older, err) : 0;
    if (text_starts(backend_url(store), "s3://"))
        return pulumi_s3_list_older(store, backend_url(store), diy_name(store), older, err);
    return list_versions(store, older, err);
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

int pulumi_project_open(struct store *store, const struct store_options *options, struct error *err)
{
    struct arena *arena = store->arena;
    struct native_tool *tool;

    if (native_open(arena, text_or(options->binary, "pulumi"), store->directory,
                    options->tool_timeout, &tool, err) < 0)
        return error_set(err, "%s; or give statefix the file that `pulumi stack export` writes",
                         err->text);
    store->tool = tool;
    store->reveal = reveal;
    store->stack = text_or(options->stack, text_from_environment("PULUMI_STACK"));
    if (!store->stack && find_selected(store, &store->stack, err) < 0)
        return -1;
    store->native_command = arena_printf(arena, "%s -C %s", quote_shell(arena, tool->binary),
                                         quote_shell(arena, store->directory));
    store->argument =
        arena_printf(arena, "%s --stack %s", store->argument, quote_shell(arena, store->stack));

    /* In place there is a real lock, the history is at hand, and every other byte is kept. */
    const char *stem = options->via_cli ? NULL : local_path(store, "stacks");
    const char *checkpoint = stem ? pulumi_diy_newest(arena, stem) : NULL;
    if (checkpoint) {
        file_store_open(store, checkpoint);
        return 0;
    }
    store->ops = &pulumi_cli_store;
    store->slot = arena_printf(arena, "stack %s", path_name(store->stack));
    store->label = arena_printf(arena, "pulumi stack %s in %s", store->stack, store->directory);
    return 0;
}
