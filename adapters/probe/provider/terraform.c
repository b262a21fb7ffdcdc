/*
 * A targeted `plan -json` of Terraform or OpenTofu. It is a whole plan of its targets and not only
 * a refresh, since that shows what is due for replacement too.
 */
#include "adapters/probe/provider/refresh.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

/* The tool's own fixed summaries, which hold nothing of the project. */
static const struct {
    const char *summary, *failure;
} known_errors[] = {
    {"No value for required variable",
     "lacks a variable's value (give it in TF_VAR_name, or with -var-file in TF_CLI_ARGS_plan)"},
    {"Backend initialization required", "needs `init` first"},
    {"Inconsistent dependency lock file", "needs `init` first"},
    {"Required plugins are not installed", "needs `init` first"},
    {"Module not installed", "needs `init` first"},
    {"Moved resource instances excluded by targeting", "needs the `moved` blocks applied first"},
};

/* What the events have said of one target. */
struct progress {
    bool had_id, completed, has_id;
    bool drifted, deleted;
};

struct plan_log {
    struct refresh *refresh;
    struct map progress; /* by address */
    bool summarised;     /* a plan was printed, and with it all drift */
};

static struct progress *progress_of(struct plan_log *log, const struct reading *reading)
{
    void **place = map_place(log->refresh->scratch, &log->progress, reading->node->address);

    if (!*place)
        *place = ARENA_NEW(log->refresh->scratch, struct progress);
    return *place;
}

static void read_error(struct refresh *refresh, struct span diagnostic)
{
    struct reading *reading = refresh_find(refresh, span_get(diagnostic, "address"));
    const char *summary = span_text(refresh->scratch, span_get(diagnostic, "summary"));

    if (reading && reading->result == READ_NONE)
        reading->result = READ_FAILED;
    for (size_t i = 0; summary && i < COUNT_OF(known_errors); i++)
        if (text_starts(summary, known_errors[i].summary))
            refresh->failure = known_errors[i].failure;
}

static void read_event(struct plan_log *log, struct span event)
{
    struct span type = span_get(event, "type"), diagnostic = span_get(event, "diagnostic");
    struct span body = span_get(event, span_is_object(span_get(event, "hook")) ? "hook" : "change");
    struct span action = span_get(body, "action"), id = span_get(body, "id_value");
    struct reading *reading =
        refresh_find(log->refresh, span_get(span_get(body, "resource"), "addr"));

    log->summarised |= span_equals(type, "change_summary");
    if (span_equals(span_get(diagnostic, "severity"), "error"))
        read_error(log->refresh, diagnostic);
    if (!reading)
        return;

    struct progress *progress = progress_of(log, reading);
    if (span_equals(type, "refresh_start")) {
        progress->had_id = !span_is_nothing(id);
        refresh_check_id(log->refresh, reading, id);
    } else if (span_equals(type, "refresh_complete")) {
        progress->completed = true;
        progress->has_id = !span_is_nothing(id);
    } else if (span_equals(type, "resource_drift")) {
        progress->drifted = true;
        progress->deleted = span_equals(action, "delete");
    } else if (span_equals(type, "planned_change")) {
        reading->due_for_replacement = span_equals(action, "replace");
    }
}

/*
 * A run that is stopped while one provider hangs prints no drift. What the others have read by
 * then shows in whether it still had its id. An error after the read is about the configuration.
 */
static void conclude(struct plan_log *log, struct reading *reading)
{
    const struct progress *progress = progress_of(log, reading);
    bool lost_id = progress->had_id && !progress->has_id;

    if (!progress->completed || reading->result == READ_FOREIGN)
        return;
    if (progress->deleted || (lost_id && !log->summarised && !progress->drifted))
        reading->result = READ_DELETED;
    else if (progress->has_id || (log->summarised && !lost_id))
        reading->result = READ_FOUND;
    reading->unchanged = log->summarised && !progress->drifted;
}

static void read_values(struct refresh *refresh, const char *plan_file)
{
    const char *words[] = {"show", "-json", plan_file};
    string_list arguments = {0};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        LIST_PUSH(refresh->scratch, arguments, words[i]);

    event_list plans = refresh_run(refresh, arguments, NULL);
    EACH (plan, plans)
        SPAN_EACH (drift, span_get(*plan, "resource_drift")) {
            struct reading *reading = refresh_find(refresh, span_get(drift.value, "address"));

            if (reading)
                reading->values = span_get(span_get(drift.value, "change"), "after");
        }
}

/* Only a saved plan has the new values. It holds secrets, so no one else may read it. */
static const char *make_plan_file(struct refresh *refresh)
{
    char *path = arena_printf(
        refresh->scratch, "%s/statefix-plan-XXXXXX",
        path_resolve(refresh->scratch, text_or(text_from_environment("TMPDIR"), "/tmp")));
    bool wanted = false;

    EACH (reading, refresh->readings)
        wanted |= (*reading)->values_wanted;

    int fd = wanted && !refresh->session->project.runs_remotely ? mkstemp(path) : -1;
    if (fd < 0)
        return NULL;
    cleanup_add(path);
    close(fd);
    return path;
}

void refresh_terraform(struct refresh *refresh)
{
    static const char *const words[] = {"plan", "-json", "-lock=false", "-input=false"};
    struct arena *scratch = refresh->scratch;
    struct plan_log log = {.refresh = refresh};
    const char *plan_file = make_plan_file(refresh);
    string_list arguments = {0};
    bool values_missing = false;

    refresh->name =
        arena_printf(scratch, "%s plan", path_name(refresh->session->project.tool->binary));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        LIST_PUSH(scratch, arguments, words[i]);
    if (plan_file)
        LIST_PUSH(scratch, arguments, arena_printf(scratch, "-out=%s", plan_file));
    EACH (reading, refresh->readings)
        LIST_PUSH(scratch, arguments,
                  arena_printf(scratch, "-target=%s", (*reading)->node->address));

    event_list events = refresh_run(refresh, arguments, NULL);
    EACH (event, events)
        read_event(&log, *event);
    EACH (each, refresh->readings) {
        struct reading *reading = *each;

        conclude(&log, reading);
        values_missing |=
            reading->values_wanted && reading->result == READ_FOUND && !reading->unchanged;
    }
    if (!plan_file)
        return;
    if (values_missing && file_size(plan_file))
        read_values(refresh, plan_file);
    unlink(plan_file);
    cleanup_forget(plan_file);
}
