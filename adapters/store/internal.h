/* Shared by the stores. */
#ifndef STATEFIX_ADAPTERS_STORE_INTERNAL_H
#define STATEFIX_ADAPTERS_STORE_INTERNAL_H

#include "adapters/store/stores.h"
#include "base/document.h"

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
int terraform_list_backups(struct arena *arena, const char *path, older_list *older,
                           struct error *err);

/* pulumi_diy.c: if the store's file is in a .pulumi/stacks directory, makes it a DIY store. */
bool pulumi_diy_adopt(struct store *store);
/* The newest variant of the checkpoint whose name, less ".json" and so on, is `stem`; or NULL. */
const char *pulumi_diy_newest(struct arena *arena, const char *stem);
/* Of the name of a file in history/ or backups/. The time is in nanoseconds, or 0. */
bool pulumi_diy_is_checkpoint(struct arena *arena, const char *name);
int64_t pulumi_diy_time(const char *name);

/* pulumi_s3.c. `backend` is an s3:// URL, and `stack` is "project/stack". */
int pulumi_s3_list_older(struct store *store, const char *backend, const char *stack,
                         older_list *older, struct error *err);
/* Deletes the lock of that process on this machine. Fails if the stack may still be locked. */
int pulumi_s3_unlock(struct store *store, const char *backend, const char *stack, int pid,
                     struct error *err);

/* terraform_arguments.c */
enum terraform_flags {
    FLAGS_VARIABLES = 1,
    FLAGS_VERSION = 2,
    FLAGS_LOCK_TIMEOUT = 4,
    FLAGS_OF_PUSH = 8, /* also take them from those that were meant for `state push` */
};

/* "TF_CLI_ARGS=...", with only these of the user's flags. */
const char *terraform_arguments(struct arena *arena, enum terraform_flags wanted);
/* "TF_CLI_ARGS_plan=...", with only the variables among the flags that `plan` would get. */
const char *terraform_plan_arguments(struct arena *arena);
/* Refuses those that would defeat the lock or the check of the serial. */
int terraform_check_arguments(struct arena *arena, struct error *err);

/* terraform_s3.c. `config` is the backend's. */
int terraform_s3_list_older(struct store *store, const json_t *config, older_list *older,
                            struct error *err);

/* terraform_project.c */
bool terraform_is_project(struct arena *arena, const char *directory);
bool terragrunt_is_in(struct arena *arena, const char *directory);
/* Whether its terragrunt.hcl is only there for the units below to include. */
bool terragrunt_is_shared(struct arena *arena, const char *directory);
bool terraform_is_local(struct arena *arena, const char *directory,
                        const struct store_options *options);
const char *terraform_workspace(struct arena *arena, const char *directory,
                                const struct store_options *options);
/* How a shell runs the tool in the directory. `workspace` may be NULL. */
const char *terraform_command(struct arena *arena, const char *binary, const char *directory,
                              const char *workspace);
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
