#include "core/format.h"

#include "base/crypto.h"
#include "base/text.h"

#include <inttypes.h>

int format_load(struct arena *arena, const struct format *format, struct bytes text,
                struct span root, struct graph **graph, struct error *err)
{
    *graph = ARENA_NEW(arena, struct graph);
    **graph = (struct graph){.arena = arena, .format = format, .text = text, .root = root};
    return format->load(*graph, err);
}

static uint64_t serial_of(const struct graph *graph)
{
    uint64_t serial = 0;

    return graph && span_to_uint64(graph->serial, &serial) ? serial : 0;
}

static void set_serial(const struct graph *graph, uint64_t serial, struct splice *splice)
{
    if (graph->serial.start)
        splice_replace(graph->arena, splice, graph->serial,
                       arena_printf(graph->arena, "%" PRIu64, serial));
}

static int compare(const struct graph *before, const bool *removed, const struct graph *after,
                   struct error *err)
{
    struct map old_faults = {0};
    size_t next = 0;

    EACH (node, before->nodes) {
        if (removed[(*node)->index])
            continue;
        if (next == after->nodes.count ||
            !text_is(after->nodes.items[next]->label, (*node)->label) ||
            !span_same(after->nodes.items[next]->values, (*node)->values))
            return error_set(err, "%s would be lost", (*node)->label);
        next++;
    }
    if (next != after->nodes.count)
        return error_set(err, "%s would remain", after->nodes.items[next]->label);
    EACH (fault, before->faults)
        *map_place(after->arena, &old_faults, *fault) = fault;
    EACH (fault, after->faults)
        if (!map_get(&old_faults, *fault))
            return error_set(err, "%s", *fault);
    return 0;
}

int format_remove(const struct graph *graph, const bool *removed, struct bytes *text,
                  const char **digest, struct error *err)
{
    struct splice splice = {0};
    struct arena scratch = {0};
    struct graph *after;
    struct span root;
    int result = 0;

    graph->format->cut(graph, removed, &splice);
    set_serial(graph, serial_of(graph) + 1, &splice);
    *text = splice_apply(graph->arena, &splice, graph->text);
    if (span_parse(&scratch, *text, &root, err) < 0 ||
        format_load(&scratch, graph->format, *text, root, &after, err) < 0 ||
        compare(graph, removed, after, err) < 0)
        result = error_wrap(err, "the edited state would not be valid, so nothing was written; "
                                 "please report this");
    else
        *digest = format_digest(graph->arena, *text, after->serial);
    arena_release(&scratch);
    return result;
}

struct bytes format_restore(const struct graph *old, const struct graph *current)
{
    /* An unreadable state is one that a prune tore while writing the next serial. */
    uint64_t latest = current ? serial_of(current) : serial_of(old) + 1;
    struct splice splice = {0};

    set_serial(old, (latest > serial_of(old) ? latest : serial_of(old)) + 1, &splice);
    return splice_apply(old->arena, &splice, old->text);
}

const char *format_digest(struct arena *arena, struct bytes text, struct span serial)
{
    if (!serial.start)
        return crypto_sha256(arena, &text, 1);

    struct bytes around[] = {{text.data, (size_t)(serial.start - text.data)},
                             {serial.end, (size_t)(text.data + text.size - serial.end)}};
    return crypto_sha256(arena, around, COUNT_OF(around));
}
