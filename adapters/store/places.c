/* From what the user typed, or left out, to states. */
#include "adapters/store/internal.h"

#include "adapters/format/formats.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

static void add(struct arena *arena, place_list *places, enum place_kind kind, const char *path)
{
    LIST_PUSH(arena, *places, (struct place){kind, path, NULL});
}

const char *place_describe(struct arena *arena, const struct place *place)
{
    if (place->kind == PLACE_FILE)
        return place->path;
    return arena_printf(arena, "the %s project in %s",
                        place->kind == PLACE_PULUMI_PROJECT ? "Pulumi" : "Terraform", place->path);
}

/* Moving to a remote backend leaves an empty terraform.tfstate behind. */
static bool is_state_file(const char *path)
{
    return file_size(path) > 0;
}

static void add_loose_files(struct arena *arena, const char *directory, bool terraform,
                            const struct store_options *options, place_list *places)
{
    const char *state = path_join(arena, directory, "terraform.tfstate");
    const char *export = path_join(arena, directory, "stack.json");

    /* On the local backend, terraform.tfstate is the project's own state, not a rival to it. */
    if (is_state_file(state) && !(terraform && terraform_is_local(arena, directory, options)))
        add(arena, places, PLACE_FILE, state);
    if (is_state_file(export))
        add(arena, places, PLACE_FILE, export);
}

int places_at(struct arena *arena, const char *path, const struct store_options *options,
              place_list *places, struct error *err)
{
    const char *directory = text_or(path, ".");

    *places = (place_list){0};
    if (!file_is_directory(directory)) {
        add(arena, places, PLACE_FILE, directory);
        return 0;
    }

    bool terraform = terraform_is_project(arena, directory);
    if (pulumi_project_file(arena, directory) && !options->workspace)
        add(arena, places, PLACE_PULUMI_PROJECT, directory);
    if (terraform && !options->stack)
        add(arena, places, PLACE_TERRAFORM_PROJECT, directory);
    /* Naming a directory, a stack or a workspace is choosing the project. */
    if (!options->stack && !options->workspace && !(path && places->count))
        add_loose_files(arena, directory, terraform, options, places);
    if (places->count)
        return 0;
    if (options->stack || options->workspace)
        return error_set(err, "%s needs a %s project, and there is none in %s",
                         options->stack ? "--stack" : "--workspace",
                         options->stack ? "Pulumi" : "Terraform", directory);
    return error_set(err,
                     "no state in %s: no Pulumi or Terraform project, terraform.tfstate or "
                     "stack.json. Name a file or a project's directory, or use scan --recursive",
                     path ? path : "this directory");
}

static bool looks_like_state(const char *path)
{
    struct arena scratch = {0};
    struct error ignored;
    struct bytes stored;

    if (text_ends(path, ".tfstate"))
        return is_state_file(path);
    if (!text_ends(path, ".json") && !text_ends(path, ".json.gz") && !text_ends(path, ".json.zst"))
        return false;

    bool found = is_state_file(path) && file_read(&scratch, path, &stored, &ignored) == 0 &&
                 formats_resemble(stored);
    arena_release(&scratch);
    return found;
}

static bool is_skipped(const char *directory, const char *name)
{
    if (text_is(path_name(directory), ".pulumi"))
        return !text_is(name, "stacks");
    return (*name == '.' && !text_is(name, ".pulumi")) || text_is(name, "node_modules") ||
           text_is(name, "venv");
}

void places_below(struct arena *arena, const char *directory, const struct store_options *options,
                  place_list *places)
{
    bool project =
        terraform_is_project(arena, directory) && !terragrunt_is_shared(arena, directory) &&
        (terragrunt_is_in(arena, directory) || !terraform_is_local(arena, directory, options) ||
         terraform_is_encrypted(arena, directory, options));
    string_list names;
    struct error err;

    if (file_list(arena, directory, &names, &err) < 0 ||
        (access(directory, X_OK) < 0 && error_errno(&err, "cannot enter %s", directory))) {
        LIST_PUSH(arena, *places,
                  (struct place){PLACE_FILE, directory, arena_strdup(arena, err.text)});
        return;
    }
    if (pulumi_project_file(arena, directory))
        add(arena, places, PLACE_PULUMI_PROJECT, directory);
    if (project)
        add(arena, places, PLACE_TERRAFORM_PROJECT, directory);
    EACH (name, names) {
        const char *path = path_join(arena, directory, *name);

        if (is_skipped(directory, *name) || (project && text_starts(*name, "terraform.tfstate")))
            continue;
        if (!file_is_directory(path)) {
            if (looks_like_state(path))
                add(arena, places, PLACE_FILE, path);
        } else if (!file_is_link(path)) {
            places_below(arena, path, options, places);
        }
    }
}

int store_open(struct arena *arena, const struct place *place, const struct store_options *options,
               struct store **opened, struct error *err)
{
    struct store *store = *opened = ARENA_NEW(arena, struct store);

    store->arena = arena;
    store->request_timeout = options->request_timeout;
    store->draft = ARENA_NEW(arena, struct file_draft);
    store->argument = quote_shell(arena, place->path);
    store->label = place_describe(arena, place);
    store->directory = place_directory(arena, place);
    store->home = path_resolve(arena, store->directory);
    store->is_project = place->kind != PLACE_FILE;
    if (options->binary && place->kind != PLACE_FILE)
        store->argument = arena_printf(arena, "%s --binary %s", store->argument,
                                       quote_shell(arena, options->binary));
    if (options->via_cli && place->kind != PLACE_FILE)
        store->argument = arena_printf(arena, "%s --via-cli", store->argument);
    if (place->kind == PLACE_PULUMI_PROJECT)
        return pulumi_project_open(store, options, err);
    if (place->kind == PLACE_TERRAFORM_PROJECT)
        return terraform_project_open(store, options, err);
    if (text_is(place->path, "-")) {
        store->ops = &stdin_store;
        store->label = "standard input";
    } else {
        file_store_open(store, place->path);
    }
    return 0;
}

const char *place_directory(struct arena *arena, const struct place *place)
{
    return place->kind == PLACE_FILE ? path_directory(arena, place->path) : place->path;
}
