/*
 * Asking by a filter on ids. Naming the ids themselves would not do: one that is unknown fails the
 * whole call, and says nothing of the others.
 */
#include "adapters/probe/aws/kinds.h"

#include "base/text.h"

#include <string.h>

/* EC2 allows 200 values in a filter, and has been reported to refuse exactly that many. */
#define IDS_PER_CALL 190

struct listing {
    struct aws_batch *batch;
    probe_request_list asked;
    struct map statuses; /* by id */
    struct aws_call call;
};

static struct arena *arena_of(const struct aws_batch *batch)
{
    return batch->scope.session->context->arena;
}

static const char *id_of(const struct probe_request *request)
{
    return fields_get(request->fields, "id");
}

static void submit(struct listing *listing)
{
    const struct aws_listing *how = &listing->batch->kind->listing;
    struct arena *arena = arena_of(listing->batch);
    struct buf form = {0};

    buf_printf(&form, "&MaxResults=%d%s&Filter.1.Name=%s", how->page_size ? how->page_size : 1000,
               text_or(how->extra, ""), how->filter);
    for (size_t i = 0; i < listing->asked.count; i++)
        buf_printf(&form, "&Filter.1.Value.%zu=%s", i + 1, id_of(listing->asked.items[i]));
    listing->call.form = buf_finish(&form, arena).data;
    aws_call_submit(&listing->call, 0);
}

/* False if an item has no id: it might be the very one that seems to be missing. */
static bool note_items(struct listing *listing, const struct xml *set, const char *nested_set)
{
    const struct aws_listing *how = &listing->batch->kind->listing;

    if (!set || *set->text)
        return false;
    for (const struct xml *item = set->children; item; item = item->next) {
        const char *id = xml_text(item, how->id);
        const char *status = how->status ? xml_text(item, how->status) : NULL;

        if (nested_set ? !note_items(listing, xml_find(item, nested_set), NULL) : !id)
            return false;
        if (!nested_set)
            *map_place(arena_of(listing->batch), &listing->statuses, id) =
                (void *)text_or(status, "listed");
    }
    return true;
}

static void conclude(struct aws_call *call)
{
    struct listing *listing = call->context;
    struct aws_batch *batch = listing->batch;

    EACH (request, listing->asked) {
        const char *status = map_get(&listing->statuses, id_of(*request));

        if (status)
            aws_answer(batch, *request,
                       text_is(status, batch->kind->listing.terminal) ? PROBE_ENDED : PROBE_PRESENT,
                       status);
        else if (call->failure)
            aws_answer(batch, *request, PROBE_UNKNOWN, call->failure);
        else
            aws_answer(batch, *request, PROBE_ABSENT, "not listed");
    }
}

static const char *read_page(struct aws_call *call, const char **next)
{
    struct listing *listing = call->context;
    const struct aws_listing *how = &listing->batch->kind->listing;
    const char *root = arena_printf(arena_of(listing->batch), "%sResponse", call->action);

    if (!call->xml || !text_is(call->xml->name, root) ||
        !note_items(listing, xml_find(call->xml, how->set), how->nested_set))
        return AWS_NOT_THE_LISTING;
    *next = aws_next_page(call, "NextToken", xml_text(call->xml, "nextToken"));
    return NULL;
}

/* A malformed id is simply not listed, which would read as absence. */
static bool is_well_formed(const char *id, const char *prefix)
{
    if (!text_starts(id, prefix))
        return false;
    id += strlen(prefix);

    size_t digits = strspn(id, "0123456789abcdef");
    return !id[digits] && (digits == 8 || digits == 17);
}

void aws_ask_listing(struct aws_batch *batch)
{
    struct arena *arena = arena_of(batch);
    LIST(struct listing *) listings = {0};
    struct listing *listing = NULL;

    EACH (request, batch->requests) {
        if (!is_well_formed(id_of(*request), batch->kind->listing.id_prefix)) {
            aws_answer(batch, *request, PROBE_UNKNOWN, "not asked, since the id is malformed");
            continue;
        }
        if (!listing || listing->asked.count == IDS_PER_CALL) {
            listing = ARENA_NEW(arena, struct listing);
            listing->batch = batch;
            listing->call = (struct aws_call){.scope = batch->scope,
                                              .service = batch->kind->service,
                                              .action = batch->kind->action,
                                              .page = read_page,
                                              .done = conclude,
                                              .context = listing};
            LIST_PUSH(arena, listings, listing);
        }
        LIST_PUSH(arena, listing->asked, *request);
    }
    EACH (each, listings)
        submit(*each);
}
