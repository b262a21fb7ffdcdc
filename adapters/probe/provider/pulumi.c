/*
 * `pulumi refresh --preview-only`. Its usual JSON lists a read that failed just as one that found
 * no change, so the engine's events are read instead: only a finished read has an outputs event.
 */
#include "adapters/probe/provider/refresh.h"

static void read_event(struct refresh *refresh, struct span event)
{
    struct span step = span_get(span_get(event, "resOutputsEvent"), "metadata");
    struct span diagnostic = span_get(event, "diagnosticEvent"), op = span_get(step, "op");
    struct reading *reading = refresh_find(refresh, span_get(step, "urn"));
    struct reading *failed = span_equals(span_get(diagnostic, "severity"), "error")
                                 ? refresh_find(refresh, span_get(diagnostic, "urn"))
                                 : NULL;

    if (failed)
        failed->result = READ_FAILED;
    if (!reading || reading->result != READ_NONE)
        return;
    if (span_equals(op, "delete")) {
        reading->result = READ_DELETED;
    } else if (span_is_object(span_get(step, "new"))) {
        reading->result = READ_FOUND;
        reading->values = span_get(span_get(step, "new"), "outputs");
    }
    refresh_check_id(refresh, reading, span_get(span_get(step, "old"), "id"));
}

void refresh_pulumi(struct refresh *refresh)
{
    static const char *const environment[] = {"PULUMI_ENABLE_STREAMING_JSON_PREVIEW=true", NULL};
    const char *const words[] = {"refresh", "--preview-only",
                                 "--json",  "--non-interactive",
                                 "--stack", refresh->session->store->stack};
    struct arena *scratch = refresh->scratch;
    string_list arguments = {0};

    refresh->name = "pulumi refresh --preview-only";
    for (size_t i = 0; i < COUNT_OF(words); i++)
        LIST_PUSH(scratch, arguments, words[i]);
    EACH (reading, refresh->readings)
        LIST_PUSH(scratch, arguments,
                  arena_printf(scratch, "--target=%s", (*reading)->node->address));

    event_list events = refresh_run(refresh, arguments, environment);
    EACH (event, events)
        read_event(refresh, *event);
}
