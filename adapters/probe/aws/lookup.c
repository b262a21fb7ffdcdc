/* Asking a REST service for one object by its name. */
#include "adapters/probe/aws/kinds.h"

#include "base/instant.h"
#include "base/text.h"

struct lookup {
    struct aws_batch *batch;
    struct question *question;
    bool second_look;
    struct aws_call call;
};

static int64_t read_time(struct arena *arena, const json_t *value)
{
    if (json_is_number(value))
        return instant_parse(arena_printf(arena, "%.3f", json_number_value(value)));
    return instant_parse(json_string_value(value));
}

static void on_reply(struct aws_call *call)
{
    struct lookup *lookup = call->context;
    const struct aws_lookup *how = &lookup->batch->kind->lookup;
    const json_t *object = json_object_get(call->json, how->object);
    struct arena *arena = call->scope.session->context->arena;
    struct question *question = lookup->question;

    if (call->status == 404 && text_is(call->code, how->not_found)) {
        if (lookup->second_look) {
            aws_answer(lookup->batch, question, SIGHTING_ABSENT,
                       arena_printf(arena, "%s, twice", how->not_found));
            return;
        }
        lookup->second_look = true;
        aws_call_submit(call, PROBE_SECOND_LOOK);
    } else if (call->failure) {
        aws_answer(lookup->batch, question, SIGHTING_UNKNOWN, call->failure);
    } else if (!text_is(document_text(object, how->id), fields_get(question->fields, "id"))) {
        aws_answer(lookup->batch, question, SIGHTING_UNKNOWN,
                   "the reply is cut off, or does not describe it");
    } else {
        /* An endpoint that is in doubt must not make it "replaced" either. */
        if (!lookup->batch->doubt && fields_get(question->fields, "account"))
            question->created = read_time(arena, json_object_get(object, how->created));
        aws_answer(lookup->batch, question, SIGHTING_PRESENT,
                   text_or(document_text(object, how->status), "found"));
    }
}

void aws_ask_lookup(struct aws_batch *batch)
{
    const struct aws_lookup *how = &batch->kind->lookup;
    struct arena *arena = batch->scope.session->context->arena;

    EACH (question, batch->questions) {
        const char *id = fields_get((*question)->fields, "id");

        if (!text_is_word(id, how->id_characters)) {
            aws_answer(batch, *question, SIGHTING_UNKNOWN,
                       "not asked, since the name is malformed");
            continue;
        }

        struct lookup *lookup = ARENA_NEW(arena, struct lookup);
        lookup->batch = batch;
        lookup->question = *question;
        lookup->call = (struct aws_call){.scope = batch->scope,
                                         .service = batch->kind->service,
                                         .action = batch->kind->action,
                                         .path = arena_printf(arena, "%s%s", how->path, id),
                                         .done = on_reply,
                                         .context = lookup};
        aws_call_submit(&lookup->call, 0);
    }
}
