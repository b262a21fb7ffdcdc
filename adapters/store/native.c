/* Running Terraform, OpenTofu or Pulumi in a project. */
#include "adapters/store/internal.h"

#include "base/file.h"
#include "base/text.h"

int native_require(struct arena *arena, const char *binary, const char *export_command,
                   struct error *err)
{
    if (process_find(arena, binary))
        return 0;
    return error_set(err,
                     "%s is needed to reach this project's state, and is not in PATH; install "
                     "it, name it with --binary, or give statefix the file that `%s` writes",
                     binary, export_command);
}

int native_run(const struct native_tool *tool, struct arena *arena, const char *const *arguments,
               struct process *process, struct error *err)
{
    string_list argv = {0};

    LIST_PUSH(arena, argv, tool->binary);
    for (const char *const *argument = arguments; *argument; argument++)
        LIST_PUSH(arena, argv, *argument);
    LIST_PUSH(arena, argv, NULL);
    process->argv = argv.items;
    process->directory = tool->directory;
    process->environment = tool->environment.items;
    if (process_run(arena, process, err) < 0)
        return -1;
    if (process->status == 0)
        return 0;
    return error_set(err, "`%s %s %s` failed: %s", path_name(tool->binary), arguments[0],
                     text_or(arguments[1], ""), process_complaint(arena, process));
}
