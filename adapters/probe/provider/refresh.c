#include "adapters/probe/provider/refresh.h"

#include "base/instant.h"
#include "base/text.h"
#include "model/value.h"

struct reading *refresh_add(struct refresh *refresh, const struct node *node)
{
    void **place = map_place(refresh->scratch, &refresh->by_address, node->address);

    if (!*place) {
        struct reading *reading = *place = ARENA_NEW(refresh->scratch, struct reading);

        reading->node = node;
        LIST_PUSH(refresh->scratch, refresh->readings, reading);
    }
    return *place;
}

event_list refresh_run(struct refresh *refresh, string_list arguments,
                       const char *const *environment)
{
    const struct native_tool *tool = refresh->session->project.tool;
    struct arena *scratch = refresh->scratch;
    struct process process = {.environment = environment};
    struct error withheld; /* it quotes the tool, whose messages can hold secrets */
    event_list events = {0};

    LIST_PUSH(scratch, arguments, NULL);
    if (native_run(tool, scratch, arguments.items, &process, &withheld) < 0 && !refresh->failure)
        refresh->failure = process.timed_out
                               ? arena_printf(scratch, "was stopped after %s (--tool-timeout)",
                                              duration_format(scratch, tool->timeout))
                               : "failed";

    string_list lines = text_split(scratch, text_or(process.output.data, ""), "\n");
    EACH (line, lines) {
        struct span event;

        if (**line == '{' &&
            span_parse(scratch, (struct bytes){*line, strlen(*line)}, &event, &withheld) == 0)
            LIST_PUSH(scratch, events, event);
    }
    return events;
}

struct reading *refresh_find(const struct refresh *refresh, struct span address)
{
    const char *text = span_text(refresh->scratch, address);

    return text ? map_get(&refresh->by_address, text) : NULL;
}

void refresh_check_id(const struct refresh *refresh, struct reading *reading, struct span id)
{
    const char *theirs = span_text(refresh->scratch, id);
    const char *ours = text_or(
        reading->node->id, entry_attribute(refresh->session->evidence->graph, reading->node, "id"));

    if (theirs && ours && !text_is(theirs, ours))
        reading->result = READ_FOREIGN;
}

const char *entry_attribute(struct graph *graph, const struct node *node, const char *name)
{
    return value_public(graph, node, &(string_list){&name, 1, 1});
}
