/*
 * Any Terraform or OpenTofu backend, through `state pull` and `state push`.
 *
 * No lock is held from one to the other. But a push is accepted only if its serial is higher than
 * the stored one, and statefix pushes exactly the next: any write in between makes it fail.
 */
#include "adapters/store/internal.h"

#include "base/crypto.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"

#include <string.h>

static const char *tool_name(const struct store *store)
{
    return path_name(store->tool->binary);
}

/* The value on a line such as "  Who:  alice@build" of the tool's lock report. */
static const char *lock_detail(struct arena *arena, const char *complaint, const char *label,
                               const char *next_label)
{
    const char *start = strstr(complaint, label);
    const char *end = start ? strstr(start, next_label) : NULL;

    if (!end)
        return NULL;
    start += strlen(label);
    return text_trim(arena, arena_strndup(arena, start, (size_t)(end - start)));
}

static int explain(struct store *store, const struct process *process, struct error *err)
{
    struct arena *arena = store->arena;
    const char *said = process->diagnostics.data ? process_complaint(arena, process) : "";
    bool locked = strstr(said, "Error acquiring the state lock");
    bool stale =
        strstr(said, "cannot import state with") || strstr(said, "cannot overwrite existing state");

    if (strstr(said, "nitialization required") ||
        strstr(said, "Required plugins are not installed") ||
        strstr(said, "Inconsistent dependency lock file"))
        return error_set(err, "the project is not initialised; run `%s init` first",
                         tool_name(store));
    store->refused = locked || stale;
    if (locked)
        return error_set(
            err,
            "the state is locked by %s; wait for that run, or if it has died run "
            "`%s force-unlock %s`",
            holder_describe(arena, lock_detail(arena, said, " Who: ", " Version:"),
                            lock_detail(arena, said, " Created: ", " Info:")),
            tool_name(store),
            quote_shell(arena,
                        text_or(lock_detail(arena, said, "Lock Info: ID: ", " Path:"), "ID")));
    if (stale)
        return error_set(err,
                         "another writer changed the state first, so %s refused the push and "
                         "nothing was lost; run statefix again",
                         tool_name(store));
    return -1;
}

static int run(struct store *store, const char *const *arguments, struct process *process,
               struct error *err)
{
    return native_run(store->tool, store->arena, arguments, process, err) < 0
               ? explain(store, process, err)
               : 0;
}

static int pull(struct store *store, struct bytes *stored, struct error *err)
{
    struct process process = {0};

    if (run(store, (const char *[]){"state", "pull", NULL}, &process, err) < 0)
        return -1;
    *stored = process.output;
    /* Before the first apply some backends print nothing. That must not fail the CI step. */
    if (strspn(stored->data, " \r\n") == stored->size)
        *stored = bytes_of("{\"version\": 4, \"serial\": 0}");
    return 0;
}

static int push(struct store *store, struct bytes old, const struct rope *new, struct error *err)
{
    struct process process = {.input = rope_join(store->arena, new)};

    (void)old;
    return run(store, (const char *[]){"state", "push", "-", NULL}, &process, err);
}

static const struct store_ops terraform_cli_store = {
    .name = "terraform-cli",
    .rewrites = true,
    .read = pull,
    .write = push,
};

/* Pulling from a workspace that does not exist would create it on most backends. */
static int require_workspace(struct store *store, const char *workspace, struct error *err)
{
    struct process process = {0};

    if (run(store, (const char *[]){"workspace", "list", NULL}, &process, err) < 0)
        return -1;

    string_list names = text_split(store->arena, process.output.data, "* \r\n");
    if (text_among(&names, workspace))
        return 0;
    return error_set(err,
                     "there is no workspace \"%s\"; `%s workspace list` shows those that exist",
                     workspace, tool_name(store));
}

int terraform_project_open(struct store *store, const struct store_options *options,
                           struct error *err)
{
    struct arena *arena = store->arena;
    const char *directory = store->directory;
    const char *local = terraform_local_state(arena, directory, options);
    const char *workspace = terraform_workspace(arena, directory, options);
    struct native_tool *tool = ARENA_NEW(arena, struct native_tool);
    bool named = options->workspace || !text_is(workspace, "default");

    store->workspace = named ? workspace : NULL;
    if (named)
        store->argument = arena_printf(arena, "%s --workspace %s", store->argument,
                                       quote_shell(arena, workspace));
    if (local) {
        file_store_open(store, local);
        store_use_format(store, "terraform");
        store->native_command =
            quote_shell(arena, text_or(options->binary, terraform_binary(arena, directory)));
        return 0;
    }
    if (!options->binary && file_exists(path_join(arena, directory, "terragrunt.hcl")))
        return error_set(err, "this is a Terragrunt unit; add --binary terragrunt");
    tool->binary = text_or(options->binary, terraform_binary(arena, directory));
    tool->directory = directory;
    /* TF_CLI_ARGS could slip a -force or -lock=false into the push. */
    LIST_PUSH(arena, tool->environment, "TF_CLI_ARGS");
    LIST_PUSH(arena, tool->environment, "TF_CLI_ARGS_state");
    LIST_PUSH(arena, tool->environment, "TF_CLI_ARGS_state_push");
    LIST_PUSH(arena, tool->environment, "TF_INPUT=0");
    LIST_PUSH(arena, tool->environment, "CHECKPOINT_DISABLE=1");
    if (named)
        LIST_PUSH(arena, tool->environment, arena_printf(arena, "TF_WORKSPACE=%s", workspace));
    LIST_PUSH(arena, tool->environment, NULL);
    store->ops = &terraform_cli_store;
    store->tool = tool;
    store->native_command =
        arena_printf(arena, "%s%s%s%s%s%s", named ? "TF_WORKSPACE=" : "",
                     named ? quote_shell(arena, workspace) : "", named ? " " : "",
                     quote_shell(arena, tool->binary), text_is(directory, ".") ? "" : " -chdir=",
                     text_is(directory, ".") ? "" : quote_shell(arena, directory));
    store->slot = arena_printf(arena, "workspace %s", workspace);
    store->label =
        arena_printf(arena, "%s workspace %s in %s", tool_name(store), workspace, directory);
    store->encrypted = terraform_is_encrypted(arena, directory, options);
    if (native_require(arena, tool->binary, "terraform state pull", err) < 0)
        return -1;
    return text_is(workspace, "default") ? 0 : require_workspace(store, workspace, err);
}
