/* A Terragrunt unit: its configuration and what that includes, and the root module that it makes.
 */
#include "adapters/project/resolver.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define UNIT_FILE "terragrunt.hcl"
#define HOLE "statefix_hole_"
#define MAX_FILES 256

/* One configuration file. An included one is evaluated as part of the unit that includes it. */
struct unit_file {
    const char *path;
    const char *directory; /* of the unit: what get_terragrunt_dir() gives */
    const struct item *body;
    const struct origin *unreadable;
    const struct scope *scope;
    struct unit_file *includer;
    const struct item *included_by;
    LIST(struct unit_file *) includes;
    struct map locals, dependencies;
    struct thunk *inputs;
};

static const struct origin *not_worked_out(struct resolver *resolver, const struct item *item,
                                           const struct partial *value)
{
    if (value->kind == PARTIAL_UNKNOWN && value->note->kind == ORIGIN_UNREADABLE)
        return value->note;
    return unreadable_at(resolver->arena, item->file, item->line,
                         arena_printf(resolver->arena, "its %s cannot be worked out", item->name),
                         "make it a literal, or check that the file it leads to exists");
}

/* NULL if it is missing, and also if it is no literal; `fault` then says so. */
static const char *literal_argument(struct resolver *resolver, const struct unit_file *file,
                                    const struct item *block, const char *name,
                                    const struct origin **fault)
{
    const struct item *argument = block ? hcl_argument(block->body, name) : NULL;
    const struct partial *value =
        argument ? evaluate(resolver, file->scope, argument->value) : NULL;

    if (value && !value->text)
        *fault = not_worked_out(resolver, argument, value);
    return value ? value->text : NULL;
}

static void add_includes(struct resolver *resolver, struct unit_file *file);

static struct unit_file *read_file(struct resolver *resolver, const char *path,
                                   struct unit_file *includer)
{
    struct arena *arena = resolver->arena;
    struct unit_file *file = ARENA_NEW(arena, struct unit_file);
    const char *name = file_reader_name(resolver->reader, path);
    struct item *body = NULL;

    file->path = path;
    file->includer = includer;
    file->directory = includer ? includer->directory : path_directory(arena, path);
    file->scope = scope_new(resolver, (struct scope){name, .unit = file});
    if (++resolver->unit_files > MAX_FILES)
        file->unreadable = partial_too_complex(resolver, (struct site){name})->note;
    else
        file->unreadable = file_reader_parse(resolver->reader, path, HCL_JSON_TERRAGRUNT, &body);
    file->body = body;
    HCL_EACH (item, file->body) {
        if (text_is(item->name, "locals"))
            HCL_EACH (local, item->body)
                if (local->value)
                    *map_place(arena, &file->locals, local->name) =
                        thunk_new(resolver, file->scope, local->value);
        if (item->value && text_is(item->name, "inputs"))
            file->inputs = thunk_new(resolver, file->scope, item->value);
    }
    if (!includer)
        add_includes(resolver, file);
    return file;
}

static const char *path_in(struct resolver *resolver, const char *directory, const char *path)
{
    return path_resolve(resolver->arena, path_from(resolver->arena, directory, path));
}

/* Terragrunt allows one level of them. */
static void add_includes(struct resolver *resolver, struct unit_file *file)
{
    HCL_EACH (block, file->body) {
        if (!text_is(block->name, "include"))
            continue;

        const char *path = literal_argument(resolver, file, block, "path", &file->unreadable);
        if (!path || !*path)
            continue;

        struct unit_file *included =
            read_file(resolver, path_in(resolver, file->directory, path), file);
        included->included_by = block;
        LIST_PUSH(resolver->arena, file->includes, included);
        if (included->unreadable)
            file->unreadable = included->unreadable;
    }
}

static bool is_merged(const struct unit_file *file, const char *strategy)
{
    return file->included_by &&
           text_is(hcl_word(file->included_by->body, "merge_strategy"), strategy);
}

/* The unit's own file and those merged into it, the strongest first; NULL past the last. */
static struct unit_file *layer(struct unit_file *unit, size_t depth)
{
    for (size_t i = unit->includes.count; depth && i--;)
        if (!is_merged(unit->includes.items[i], "no_merge") && !--depth)
            return unit->includes.items[i];
    return depth ? NULL : unit;
}

static struct partial *dependency(struct resolver *resolver, struct unit_file *unit,
                                  const char *name, struct site site)
{
    struct object *object = map_get(&unit->dependencies, name);
    const struct origin *fault = NULL;
    struct unit_file *file;

    for (size_t depth = 0; !object && !fault && (file = layer(unit, depth)); depth++) {
        HCL_EACH (block, file->body) {
            if (!text_is(block->name, "dependency") || !block->labels.count ||
                !text_is(block->labels.items[0], name))
                continue;

            const char *skips = literal_argument(resolver, file, block, "skip_outputs", &fault);
            const char *enabled = literal_argument(resolver, file, block, "enabled", &fault);
            const char *path = literal_argument(resolver, file, block, "config_path", &fault);
            if (text_is(skips, "true") || text_is(enabled, "false"))
                return partial_unknown(resolver, site_of(block), "it gives only mock outputs");
            if (!path || fault)
                continue;
            object = ARENA_NEW(resolver->arena, struct object);
            object->unit = path_in(resolver, unit->directory, path);
            if (file_size(object->unit))
                object->unit = path_directory(resolver->arena, object->unit);
            *map_place(resolver->arena, &unit->dependencies, name) = object;
        }
    }
    if (object)
        return instance_value(resolver, object_instance(resolver, object, NULL), site);
    return fault ? partial_noted(resolver, fault)
                 : partial_unknown(resolver, site, "the dependency is not declared");
}

static void set_member(struct resolver *resolver, struct partial *map, const char *key,
                       struct partial *value)
{
    partial_add(resolver, map, (struct member){key, thunk_of(resolver, value)}, true);
}

/* What an exposed include and read_terragrunt_config() give. */
static struct partial *file_value(struct resolver *resolver, struct unit_file *file)
{
    struct site site = {file->scope->file};
    struct partial *whole = partial_new(resolver, PARTIAL_MAP, site);
    struct partial *locals = partial_new(resolver, PARTIAL_MAP, site);
    struct partial *dependencies = partial_new(resolver, PARTIAL_MAP, site);
    struct partial *other = partial_unknown(resolver, site, "that part of the file is not read");

    if (file->unreadable)
        return partial_noted(resolver, file->unreadable);
    HCL_EACH (block, file->body) {
        if (text_is(block->name, "locals"))
            HCL_EACH (local, block->body)
                if (local->value)
                    partial_add(resolver, locals,
                                (struct member){local->name, map_get(&file->locals, local->name)},
                                true);
        /* Evaluated at once, one could lead back to the include that is being exposed. */
        if (text_is(block->name, "dependency") && block->labels.count && !file->includer)
            set_member(resolver, dependencies, block->labels.items[0],
                       dependency(resolver, file, block->labels.items[0], site_of(block)));
    }
    set_member(resolver, whole, "locals", locals);
    if (!file->includer)
        set_member(resolver, whole, "dependency", dependencies);
    if (file->inputs && !file->includes.count)
        partial_add(resolver, whole, (struct member){"inputs", file->inputs}, true);
    set_member(resolver, whole, NULL, other);
    return whole;
}

struct partial *terragrunt_value(struct resolver *resolver, struct unit_file *file,
                                 const char *root, const char *name, struct site site)
{
    struct thunk *local = text_is(root, "local") ? map_get(&file->locals, name) : NULL;

    if (local)
        return thunk_force_named(resolver, local);
    if (text_is(root, "dependency"))
        return dependency(resolver, file->includer ? file->includer : file, name, site);
    if (!text_is(root, "include"))
        return NULL;
    EACH (included, file->includes) {
        const string_list *labels = &(*included)->included_by->labels;

        if (!labels->count)
            return partial_select(resolver, file_value(resolver, *included), name);
        if (text_is(labels->items[0], name))
            return file_value(resolver, *included);
    }
    return NULL;
}

static bool passes_variables(const struct unit_file *file)
{
    const struct item *terraform = hcl_block(file->body, "terraform");

    return terraform && hcl_block(terraform->body, "extra_arguments");
}

static bool merges_deeply(const struct unit_file *unit)
{
    EACH (included, unit->includes)
        if (is_merged(*included, "deep"))
            return true;
    return false;
}

struct partial *terragrunt_input(struct resolver *resolver, const char *name, bool *certain)
{
    struct partial *value = NULL;
    struct unit_file *file;

    *certain = false;
    if (!resolver->unit)
        return NULL;
    for (size_t depth = 0; !*certain && (file = layer(resolver->unit, depth)); depth++) {
        if (!file->inputs)
            continue;
        resolver->may_fail = false;

        struct partial *found =
            partial_select(resolver, thunk_force_named(resolver, file->inputs), name);
        if (found->kind == PARTIAL_ERROR || found->kind == PARTIAL_NULL)
            continue;
        *certain = !resolver->may_fail;
        if (partial_is_collection(found) && merges_deeply(resolver->unit))
            found = partial_either(
                resolver, found,
                partial_unknown(resolver, found->site, "a deep merge may have changed it"));
        value = value ? partial_either(resolver, value, found) : found;
    }
    /* Its -var and -var-file arguments would override inputs. */
    for (size_t depth = 0; value && (file = layer(resolver->unit, depth)); depth++)
        if (passes_variables(file))
            resolver->assumed = arena_printf(resolver->arena, "var.%s", name);
    return value;
}

/* What is not literal becomes a word that reads as HCL both inside quotes and outside. */
static void render(struct resolver *resolver, struct partial *value, struct buf *out)
{
    if (value->text) {
        resolver_spend(resolver, strlen(value->text) / BYTES_PER_STEP);
        buf_puts(out, value->text);
    } else if (value->kind == PARTIAL_MIX && value->in_sequence && resolver_descend(resolver)) {
        EACH (part, value->parts)
            render(resolver, *part, out);
        resolver->depth--;
    } else {
        buf_printf(out, HOLE "%zu_", resolver->holes.count);
        LIST_PUSH(resolver->arena, resolver->holes, value);
    }
}

struct partial *terragrunt_fill(struct resolver *resolver, const char *text, struct site site)
{
    partial_list parts = {0};

    for (const char *hole; resolver->holes.count && (hole = strstr(text, HOLE));) {
        char *end;
        size_t index = strtoul(hole + strlen(HOLE), &end, 10);

        if (*end != '_' || index >= resolver->holes.count)
            break;
        LIST_PUSH(resolver->arena, parts,
                  partial_literal(resolver, PARTIAL_STRING, site,
                                  arena_strndup(resolver->arena, text, (size_t)(hole - text))));
        LIST_PUSH(resolver->arena, parts, resolver->holes.items[index]);
        text = end + 1;
    }
    if (!parts.count)
        return NULL;
    LIST_PUSH(resolver->arena, parts, partial_literal(resolver, PARTIAL_STRING, site, text));
    return partial_concatenation(resolver, site, parts);
}

static bool has_source(const module_source_list *sources, const char *name)
{
    EACH (source, *sources)
        if (text_is(source->name, name))
            return true;
    return false;
}

static void generate(struct resolver *resolver, const struct unit_file *file,
                     const struct item *block, module_source_list *sources)
{
    struct arena *arena = resolver->arena;
    const struct item *contents = hcl_argument(block->body, "contents");
    const struct origin *fault = NULL;
    const char *name = literal_argument(resolver, file, block, "path", &fault);
    struct module_source source = {text_or(name, "generated.tf")};
    const char *disabled = literal_argument(resolver, file, block, "disable", &fault);
    bool yields = text_is(hcl_word(block->body, "if_exists"), "skip");

    if (!contents || text_is(disabled, "true") || (yields && has_source(sources, name)))
        return;

    resolver->assumed = NULL;

    struct partial *value = evaluate(resolver, file->scope, contents->value);
    if (resolver->assumed)
        *map_place(arena, &resolver->assumed_in, value->site.file) =
            arena_strdup(arena, resolver->assumed);
    if (!fault && (value->text || (value->kind == PARTIAL_MIX && value->in_sequence))) {
        struct buf text = {0};

        render(resolver, value, &text);
        source.generated = ARENA_NEW(arena, struct hcl_source);
        *source.generated =
            (struct hcl_source){buf_finish(&text, arena), value->site.file, value->site.line};
    } else {
        /* Terragrunt's last run left the file, with the values of that time. */
        source.path = path_join(arena, resolver->working_directory, source.name);
        if (!file_exists(source.path))
            source.unreadable = unreadable_at(arena, block->file, block->line,
                                              "the file that it generates cannot be worked out",
                                              "run `terragrunt init`");
    }
    LIST_PUSH(arena, *sources, source);
}

static void generate_all(struct resolver *resolver, module_source_list *sources)
{
    struct map done = {0};
    struct unit_file *file;

    for (size_t depth = 0; (file = layer(resolver->unit, depth)); depth++) {
        const struct item *argument = hcl_argument(file->body, "generate");

        if (argument)
            LIST_PUSH(resolver->arena, *sources,
                      (struct module_source){"generated.tf",
                                             .unreadable = unreadable_at(
                                                 resolver->arena, argument->file, argument->line,
                                                 "`generate` is an argument, which is not read",
                                                 "write it as a block")});
        HCL_EACH (block, file->body) {
            if (!text_is(block->name, "generate") || !block->labels.count ||
                map_get(&done, block->labels.items[0]))
                continue;
            *map_place(resolver->arena, &done, block->labels.items[0]) = file;
            generate(resolver, file, block, sources);
        }
    }
}

/* What follows "//" in a source, which is the module's place within what is downloaded. */
static const char *subdirectory(struct arena *arena, const char *source)
{
    const char *scheme = strstr(source, "://");
    const char *bare = arena_strndup(arena, source, strcspn(source, "?"));
    const char *marker = strstr(
        scheme && scheme < source + strlen(bare) ? bare + (scheme - source) + 3 : bare, "//");

    return marker ? marker + 2 : "";
}

/* .terragrunt-cache/HASH/HASH/subdirectory. NULL unless there is exactly one. */
static const char *cached_copy(struct resolver *resolver, const char *source)
{
    struct arena *arena = resolver->arena;
    const char *cache = path_join(arena, resolver->project.directory, ".terragrunt-cache");
    string_list outer, inner, found = {0};
    struct error err;

    file_list(arena, cache, &outer, &err);
    EACH (unit, outer) {
        file_list(arena, path_join(arena, cache, *unit), &inner, &err);
        EACH (copy, inner) {
            const char *path = arena_printf(arena, "%s/%s/%s/%s", cache, *unit, *copy,
                                            subdirectory(arena, text_or(source, "")));

            if (file_is_directory(path))
                LIST_PUSH(arena, found, path);
        }
    }
    return found.count == 1 ? path_resolve(arena, found.items[0]) : NULL;
}

struct module_files *terragrunt_load(struct resolver *resolver)
{
    struct arena *arena = resolver->arena;
    const char *root = resolver->project.directory, *path = path_join(arena, root, UNIT_FILE);
    const char *source = NULL, *directory = root;
    const struct item *terraform = NULL;
    const struct origin *fault = NULL;
    module_source_list sources = {0};
    struct unit_file *file;

    if (!file_size(path) && !file_size(path = path_join(arena, root, UNIT_FILE ".json")))
        return NULL;
    resolver->unit = read_file(resolver, path, NULL);
    if (resolver->unit->unreadable)
        return module_files_missing(arena, resolver->unit->unreadable);
    for (size_t depth = 0; !source && !fault && (file = layer(resolver->unit, depth)); depth++) {
        terraform = hcl_block(file->body, "terraform");
        source = literal_argument(resolver, file, terraform, "source", &fault);
    }

    const char *cached = cached_copy(resolver, source);
    resolver->working_directory = text_or(cached, root);
    if (source || fault) {
        directory = source ? path_in(resolver, root, source) : NULL;
        if (!directory || !file_is_directory(directory))
            directory = cached;
    }
    if (!directory && !fault && terraform)
        fault =
            unreadable_at(arena, terraform->file, terraform->line,
                          "its source is not in .terragrunt-cache, or is there more than once",
                          "remove .terragrunt-cache if it holds no state; run `terragrunt init`");
    if (!directory)
        return module_files_missing(arena, fault);
    if (directory != root)
        module_sources_add(resolver->reader, directory, &sources);
    module_sources_add(resolver->reader, root, &sources);
    generate_all(resolver, &sources);
    return module_files_from(resolver->reader, directory, &sources);
}

static struct partial *unit_directory(const struct call *call)
{
    bool original = text_is(call->name, "get_original_terragrunt_dir");

    return call_string(call,
                       original ? call->resolver->project.directory : call->scope->unit->directory);
}

/* The included file that a function means: the one that it is in, or names, or the only one. */
static const char *included_directory(const struct call *call)
{
    const struct unit_file *file = call->scope->unit, *meant = file;

    EACH (included, file->includes) {
        const string_list *labels = &(*included)->included_by->labels;

        if (file->includes.count == 1 ||
            (call->count && labels->count && text_is(labels->items[0], call->arguments[0]->text)))
            meant = *included;
    }
    return path_directory(call->resolver->arena, meant->path);
}

static struct partial *include_path(const struct call *call)
{
    const char *included = included_directory(call), *unit = call->scope->unit->directory;
    bool from_include = text_is(call->name, "path_relative_from_include");
    struct file_reader start = {call->resolver->arena, from_include ? unit : included};

    if (text_is(call->name, "get_parent_terragrunt_dir"))
        return call_string(call, included);
    return call_string(call, file_reader_name(&start, from_include ? included : unit));
}

/* The nearest directory, from this one up, that has the name; or NULL. */
static const char *holder_of(struct arena *arena, const char *directory, const char *name)
{
    for (; !file_exists(path_join(arena, directory, name));
         directory = path_directory(arena, directory))
        if (*directory != '/' || !directory[1])
            return NULL;
    return directory;
}

static struct partial *find_in_parent_folders(const struct call *call)
{
    struct arena *arena = call->resolver->arena;
    const char *name = call->count ? call->arguments[0]->text : UNIT_FILE;
    const char *holder =
        name ? holder_of(arena, path_directory(arena, call->scope->unit->directory), name) : NULL;

    if (holder)
        return call_string(call, path_join(arena, holder, name));
    if (name && call->count > 1)
        return call->arguments[1];
    return partial_unknown(call->resolver, call->site, "no parent folder has the file");
}

static struct partial *repository_path(const struct call *call)
{
    const char *unit = call->scope->unit->directory;
    const char *top = holder_of(call->resolver->arena, unit, ".git");
    bool from_top = text_is(call->name, "get_path_from_repo_root");
    struct file_reader start = {call->resolver->arena, from_top ? top : unit};

    if (!top)
        return NULL;
    if (text_is(call->name, "get_repo_root"))
        return call_string(call, top);
    return call_string(call, file_reader_name(&start, from_top ? unit : top));
}

static struct partial *get_env(const struct call *call)
{
    const char *name = call->arguments[0]->text, *value = name ? getenv(name) : NULL;

    if (!name || (!value && call->count < 2))
        return partial_unknown(call->resolver, call->site, "get_env() finds nothing");
    call->resolver->assumed = "get_env()";
    return value ? call_string(call, value) : call->arguments[1];
}

static struct partial *read_config(const struct call *call)
{
    const char *name = call->arguments[0]->text;
    const char *path = name ? path_in(call->resolver, call->scope->unit->directory, name) : NULL;

    if (!path)
        return partial_unknown(call->resolver, call->site, "the file that it reads is not known");
    if (call->count > 1 && !file_exists(path))
        return call->arguments[1];
    if (file_is_directory(path))
        path = path_join(call->resolver->arena, path, UNIT_FILE);
    return file_value(call->resolver, read_file(call->resolver, path, NULL));
}

const struct function terragrunt_functions[] = {
    {"find_in_parent_folders", 0, find_in_parent_folders},
    {"get_env", 1, get_env},
    {"get_original_terragrunt_dir", 0, unit_directory},
    {"get_parent_terragrunt_dir", 0, include_path},
    {"get_path_from_repo_root", 0, repository_path},
    {"get_path_to_repo_root", 0, repository_path},
    {"get_repo_root", 0, repository_path},
    {"get_terragrunt_dir", 0, unit_directory},
    {"path_relative_from_include", 0, include_path},
    {"path_relative_to_include", 0, include_path},
    {"read_terragrunt_config", 1, read_config},
    {0},
};
