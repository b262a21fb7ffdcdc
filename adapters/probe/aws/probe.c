/* The AWS probe: sorts requests by account, region and kind, and proves each scope first. */
#include "adapters/probe/aws/kinds.h"

#include "base/text.h"

bool aws_can_tell_successor(const struct aws_batch *batch, const struct probe_request *request)
{
    return !batch->doubt && fields_get(request->fields, "account");
}

void aws_answer(const struct aws_batch *batch, struct probe_request *request,
                enum probe_result result, const char *what)
{
    const struct aws_session *session = batch->scope.session;
    struct aws_endpoint endpoint = aws_endpoint(&batch->scope, batch->kind->service);
    struct arena *arena = session->context->arena;
    const char *doubt = batch->doubt, *account = "", *override = "";
    struct url url;

    if (!doubt && result == PROBE_ABSENT && !fields_get(request->fields, "account"))
        doubt = "the state records no ARN, and so no account to compare with the credentials'";
    if (doubt && result > PROBE_PRESENT) {
        result = PROBE_UNKNOWN;
        what = arena_printf(arena, "%s; but %s", what, doubt);
    }
    if (!batch->doubt)
        account = arena_printf(arena, ", account %s (confirmed by STS)", session->account);
    if (endpoint.override && url_parse(arena, endpoint.url, &url))
        override =
            arena_printf(arena, ", at %s://%s (%s)", url.scheme, url.authority, endpoint.override);
    probe_answer(session->context, request, result, "%s %s in %s%s%s: %s",
                 batch->kind->service->name, batch->kind->action, batch->scope.region, account,
                 override, what);
}

/* Returns why the batch's session cannot be used, or NULL. */
static const char *sign_in(struct aws_batch *batch, const char *account)
{
    batch->doubt = aws_endpoint_doubt(&batch->scope, batch->kind->service);
    return batch->doubt ? aws_session_sign_in(&batch->scope)
                        : aws_session_prove(&batch->scope, account);
}

/* Whoever may not act as the provider does may still be allowed to read that account. */
static const char *find_session(struct probe_context *context, const struct probe_request *request,
                                struct aws_batch *batch)
{
    const char *account = fields_get(request->fields, "account"),
               *partition = batch->scope.partition;
    struct aws_session *usual = aws_session_for(context, partition, account);

    batch->scope.session =
        aws_session_as_provider(context, partition, account, request->provider_settings);

    const char *problem = sign_in(batch, account);
    if (!problem || batch->scope.session == usual || !account)
        return problem;

    /* The way to AWS stays the provider's. */
    const json_t *way =
        document_own(context->arena,
                     json_pack("{sO*}", "use_fips_endpoint",
                               json_object_get(request->provider_settings, "use_fips_endpoint")));
    batch->scope.session = aws_session_as_provider(context, partition, account, way);

    const char *next = sign_in(batch, account);
    if (!next || text_is(next, problem))
        return next;
    return arena_printf(context->arena, "as its provider signs in: %s; otherwise: %s", problem,
                        next);
}

/* Only the state's own scope can prove absence: another region answers exactly like a deletion. */
static const char *find_scope(struct probe_context *context, const struct probe_request *request,
                              struct aws_batch *batch)
{
    const char *partition = fields_get(request->fields, "partition");
    const char *recorded =
        text_or(aws_global_region(batch->kind->service, text_or(partition, "aws")),
                fields_get(request->fields, "region"));
    struct aws_scope *scope = &batch->scope;

    scope->region = text_or(recorded, probe_setting(request->provider_settings, "region"));
    if (!scope->region || !fields_get(request->fields, "id"))
        return "the state records no ARN or region for it; name it by its ARN in --link, or use "
               "--assume-gone";
    scope->partition = text_or(partition, aws_partition_of(scope->region));
    if (!aws_scope_is_sound(scope))
        return "the region or partition that the state records is not one of AWS's";

    const char *problem = find_session(context, request, batch);
    if (!recorded && !batch->doubt)
        batch->doubt = "the state records no region for it, and its provider's may have changed";
    return problem;
}

static void ask(struct probe_context *context, const probe_request_list *requests)
{
    LIST(struct aws_batch *) batches = {0};
    struct arena *arena = context->arena;
    struct map by_scope = {0};

    EACH (request, *requests) {
        struct aws_batch fresh = {.kind = aws_kind_named((*request)->kind->name)};
        const char *problem = fresh.kind ? find_scope(context, *request, &fresh)
                                         : "the AWS probe does not know this kind";

        if (problem) {
            probe_answer(context, *request, PROBE_UNKNOWN, "%s", problem);
            continue;
        }

        void **place = map_place(arena, &by_scope,
                                 arena_printf(arena, "%p %d %s %s", (void *)fresh.scope.session,
                                              !fresh.doubt, fresh.scope.region, fresh.kind->name));
        if (!*place) {
            struct aws_batch *batch = *place = ARENA_NEW(arena, struct aws_batch);

            *batch = fresh;
            LIST_PUSH(arena, batches, batch);
        }
        LIST_PUSH(arena, ((struct aws_batch *)*place)->requests, *request);
    }
    EACH (batch, batches)
        (*batch)->kind->ask(*batch);
}

const struct probe aws_probe = {"aws", ask};
