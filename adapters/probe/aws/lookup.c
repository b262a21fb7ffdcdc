/* Asking a service for one object by its name. */
#include "adapters/probe/aws/kinds.h"

#include "base/instant.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

struct lookup {
    struct aws_batch *batch;
    struct probe_request *request;
    const char *name; /* as asked for */
    struct aws_call call;
};

/* The text or number at a path in the reply. NULL if there is none, or no path. */
static const char *member(const struct aws_call *call, const char *path)
{
    struct arena *arena = call->scope.session->context->arena;
    const json_t *value = call->json;

    if (!path)
        return NULL;
    if (call->xml)
        return xml_text(call->xml, path);

    string_list names = text_split(arena, path, "/");
    EACH (name, names)
        value = json_object_get(value, *name);
    return json_is_number(value) ? arena_printf(arena, "%.3f", json_number_value(value))
                                 : json_string_value(value);
}

static bool describes_it(const struct lookup *lookup)
{
    const struct aws_lookup *how = &lookup->batch->kind->lookup;
    const char *id = member(&lookup->call, how->id);

    if (!how->id)
        return lookup->call.xml && text_is(lookup->call.xml->name, how->root);
    /* Route 53 answers with "/hostedzone/" before the id, and IAM's names have no case. */
    if (id && *id == '/')
        id = strrchr(id, '/') + 1;
    return id && strcasecmp(id, lookup->name) == 0;
}

static void on_reply(struct aws_call *call)
{
    struct lookup *lookup = call->context;
    const struct aws_lookup *how = &lookup->batch->kind->lookup;
    struct probe_request *request = lookup->request;

    if (call->status == how->not_found_status && text_is(call->code, how->not_found)) {
        aws_answer(lookup->batch, request, PROBE_ABSENT, how->not_found);
    } else if (call->failure) {
        aws_answer(lookup->batch, request, PROBE_UNKNOWN, call->failure);
    } else if (!describes_it(lookup)) {
        aws_answer(lookup->batch, request, PROBE_UNKNOWN,
                   "the reply is cut off, or does not describe it");
    } else {
        if (aws_can_tell_successor(lookup->batch, request)) {
            const char *unique = member(call, how->unique);

            request->created = instant_parse(member(call, how->created));
            request->unique = unique && *unique ? unique : NULL;
        }
        aws_answer(lookup->batch, request, PROBE_PRESENT,
                   text_or(member(call, how->status), "found"));
    }
}

void aws_ask_lookup(struct aws_batch *batch)
{
    const struct aws_lookup *how = &batch->kind->lookup;
    struct arena *arena = batch->scope.session->context->arena;

    EACH (request, batch->requests) {
        const char *id = fields_get((*request)->fields, "id");
        const char *name = how->by_locator ? (*request)->fields->locator : id;
        const char *cluster = how->in_cluster ? fields_get((*request)->fields, "cluster") : NULL;
        bool sound = name && text_is_word(id, how->id_characters) && !(how->path && *id == '.') &&
                     (!how->in_cluster || text_is_word(cluster, "-_"));

        if (!sound) {
            aws_answer(batch, *request, PROBE_UNKNOWN, "not asked, since the name is malformed");
            continue;
        }

        struct lookup *lookup = ARENA_NEW(arena, struct lookup);
        *lookup = (struct lookup){.batch = batch, .request = *request, .name = name};
        lookup->call = (struct aws_call){.scope = batch->scope,
                                         .service = batch->kind->service,
                                         .action = batch->kind->action,
                                         .query = how->query,
                                         .done = on_reply,
                                         .context = lookup};
        if (how->path)
            lookup->call.path =
                arena_printf(arena, "%s%s%s%s%s", cluster ? "/clusters/" : "", text_or(cluster, ""),
                             how->path, name, text_or(how->suffix, ""));
        else
            lookup->call.form = url_parameter(arena, how->parameter, name);
        aws_call_submit(&lookup->call, 0);
    }
}
