/* The AWS probe: sorts questions by account, region and kind, and proves each scope first. */
#include "adapters/probe/aws/kinds.h"

#include "base/text.h"

bool aws_can_tell_successor(const struct aws_batch *batch, const struct question *question)
{
    return !batch->doubt && fields_get(question->fields, "account");
}

void aws_answer(const struct aws_batch *batch, struct question *question, enum sighting sighting,
                const char *what)
{
    const struct aws_session *session = batch->scope.session;
    struct aws_endpoint endpoint = aws_endpoint(&batch->scope, batch->kind->service);
    struct arena *arena = session->context->arena;
    const char *doubt = batch->doubt, *account = "", *override = "";
    struct url url;

    if (!doubt && sighting == SIGHTING_ABSENT && !fields_get(question->fields, "account"))
        doubt = "the state records no ARN, and so no account to compare with the credentials'";
    if (doubt && sighting > SIGHTING_PRESENT) {
        sighting = SIGHTING_UNKNOWN;
        what = arena_printf(arena, "%s; but %s", what, doubt);
    }
    if (!batch->doubt)
        account = arena_printf(arena, ", account %s (confirmed by STS)", session->account);
    if (endpoint.override && url_parse(arena, endpoint.url, &url))
        override =
            arena_printf(arena, ", at %s://%s (%s)", url.scheme, url.authority, endpoint.override);
    probe_answer(session->context, question, sighting, "%s %s in %s%s%s: %s",
                 batch->kind->service->name, batch->kind->action, batch->scope.region, account,
                 override, what);
}

/* The scope comes from the state alone: another region answers exactly like a deletion. */
static const char *find_scope(struct probe_context *context, const struct question *question,
                              const struct aws_service *service, struct aws_scope *scope)
{
    const char *partition = text_or(fields_get(question->fields, "partition"), "aws");

    scope->region =
        text_or(aws_global_region(service, partition), fields_get(question->fields, "region"));
    if (!scope->region || !fields_get(question->fields, "id"))
        return "the state records no ARN or region for it; name it by its ARN in --link, or use "
               "--assume-gone";
    scope->partition =
        text_or(fields_get(question->fields, "partition"), aws_partition_of(scope->region));
    if (!aws_scope_is_sound(scope))
        return "the region or partition that the state records is not one of AWS's";
    scope->session =
        aws_session_for(context, scope->partition, fields_get(question->fields, "account"));
    return NULL;
}

static void ask(struct probe_context *context, const question_list *questions)
{
    LIST(struct aws_batch *) batches = {0};
    struct arena *arena = context->arena;
    struct map by_scope = {0};

    EACH (question, *questions) {
        struct aws_batch fresh = {.kind = aws_kind_named((*question)->kind->name)};
        const char *problem =
            fresh.kind ? find_scope(context, *question, fresh.kind->service, &fresh.scope)
                       : "the AWS probe does not know this kind";

        if (!problem) {
            fresh.doubt = aws_endpoint_doubt(&fresh.scope, fresh.kind->service);
            problem = fresh.doubt ? aws_session_sign_in(&fresh.scope)
                                  : aws_session_prove(&fresh.scope,
                                                      fields_get((*question)->fields, "account"));
        }
        if (problem) {
            probe_answer(context, *question, SIGHTING_UNKNOWN, "%s", problem);
            continue;
        }

        void **place = map_place(arena, &by_scope,
                                 arena_printf(arena, "%p %s %s", (void *)fresh.scope.session,
                                              fresh.scope.region, fresh.kind->name));
        if (!*place) {
            struct aws_batch *batch = *place = ARENA_NEW(arena, struct aws_batch);

            *batch = fresh;
            LIST_PUSH(arena, batches, batch);
        }
        LIST_PUSH(arena, ((struct aws_batch *)*place)->questions, *question);
    }
    EACH (batch, batches)
        (*batch)->kind->ask(*batch);
}

const struct probe aws_probe = {"aws", ask};
