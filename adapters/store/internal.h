/* Shared by the stores. */
#ifndef STATEFIX_ADAPTERS_STORE_INTERNAL_H
#define STATEFIX_ADAPTERS_STORE_INTERNAL_H

#include "adapters/store/stores.h"
#include "base/process.h"

/* file.c */
extern const struct store_ops file_store, stdin_store;
int file_store_read(struct store *store, struct bytes *stored, struct error *err);
int file_store_stage(struct store *store, const struct rope *new, struct error *err);
void file_store_unstage(struct store *store);
int file_store_holds(struct store *store, struct bytes expected, bool *same, struct error *err);
void file_store_open(struct store *store, const char *path);
void older_add_file(struct arena *arena, older_list *older, const char *path);
const char *local_user(struct arena *arena);
const char *local_host(struct arena *arena);
/* "alice@build since 2026-01-01T10:00:00Z (3h ago)"; either part may be NULL. */
const char *holder_describe(struct arena *arena, const char *who, const char *since);

/* terraform_local.c */
extern const struct store_ops terraform_local_store;

/* pulumi_diy.c: if the store's file is in a .pulumi/stacks directory, makes it a DIY store. */
bool pulumi_diy_adopt(struct store *store);
/* The newest variant of the checkpoint whose name, less ".json" and so on, is `stem`; or NULL. */
const char *pulumi_diy_newest(struct arena *arena, const char *stem);

/* native.c */
struct native_tool {
    const char *binary, *directory;
    string_list environment; /* ends with NULL */
    const char *stack;       /* Pulumi's */
};

/* Runs the tool with the arguments, which end with NULL. A non-zero status is an error. */
int native_run(const struct native_tool *tool, struct arena *arena, const char *const *arguments,
               struct process *process, struct error *err);
int native_require(struct arena *arena, const char *binary, const char *export_command,
                   struct error *err);

/* terraform_project.c */
bool terraform_is_project(struct arena *arena, const char *directory);
bool terraform_is_local(struct arena *arena, const char *directory,
                        const struct store_options *options);
/* The file that holds the project's state if statefix can edit it directly; or NULL. */
const char *terraform_local_state(struct arena *arena, const char *directory,
                                  const struct store_options *options);
const char *terraform_workspace(struct arena *arena, const char *directory,
                                const struct store_options *options);
const char *terraform_binary(struct arena *arena, const char *directory);
bool terraform_is_encrypted(struct arena *arena, const char *directory,
                            const struct store_options *options);

/* terraform_cli.c, pulumi_cli.c */
int terraform_project_open(struct store *store, const struct store_options *options,
                           struct error *err);
const char *pulumi_project_file(struct arena *arena, const char *directory);
int pulumi_project_open(struct store *store, const struct store_options *options,
                        struct error *err);

#endif
