/* A Terragrunt unit's configuration files. Private to terragrunt*.c. */
#ifndef STATEFIX_ADAPTERS_PROJECT_TERRAGRUNT_H
#define STATEFIX_ADAPTERS_PROJECT_TERRAGRUNT_H

#include "adapters/project/resolver.h"

#define UNIT_FILE "terragrunt.hcl"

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

/* Never NULL: see `unreadable`. Without an includer, its own includes are read too. */
struct unit_file *unit_read(struct resolver *resolver, const char *path,
                            struct unit_file *includer);

/* The unit's own file and those merged into it, the strongest first; NULL past the last. */
struct unit_file *unit_layer(struct unit_file *unit, size_t depth);

/* NULL if the argument is missing or no literal; `fault` then says so. */
const char *unit_literal(struct resolver *resolver, const struct unit_file *file,
                         const struct item *block, const char *name, const struct origin **fault);

/* What an exposed include and read_terragrunt_config() give. */
struct partial *unit_value(struct resolver *resolver, struct unit_file *file);

/* Absolute, with links resolved. */
const char *unit_path(struct resolver *resolver, const char *directory, const char *path);

#endif
