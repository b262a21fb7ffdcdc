/* Asking for ECS clusters, where even one that is missing comes back with 200. */
#include "adapters/probe/aws/kinds.h"

#include "base/text.h"

#include <string.h>

#define CLUSTERS_PER_CALL 100

struct description {
    struct aws_batch *batch;
    probe_request_list asked;
    struct aws_call call;
};

static void describe(struct description *description)
{
    struct arena *arena = description->batch->scope.session->context->arena;
    string_list names = {0};

    EACH (request, description->asked)
        LIST_PUSH(arena, names, fields_get((*request)->fields, "id"));
    description->call.json_body =
        arena_printf(arena, "{\"clusters\":[\"%s\"]}", text_join(arena, &names, "\",\""));
    aws_call_submit(&description->call, 0);
}

/* The entry of a list whose member is the name, or an ARN that ends with it. */
static const json_t *entry_for(const json_t *list, const char *member, const char *name)
{
    const json_t *entry;
    size_t i;

    json_array_foreach (list, i, entry) {
        const char *value = text_or(document_text(entry, member), "");
        const char *slash = strrchr(value, '/');

        if (text_is(slash ? slash + 1 : value, name))
            return entry;
    }
    return NULL;
}

static void on_reply(struct aws_call *call)
{
    struct description *description = call->context;
    struct aws_batch *batch = description->batch;

    EACH (request, description->asked) {
        const char *name = fields_get((*request)->fields, "id");
        const json_t *cluster =
            entry_for(json_object_get(call->json, "clusters"), "clusterName", name);
        const json_t *failure = entry_for(json_object_get(call->json, "failures"), "arn", name);
        const char *status = text_or(document_text(cluster, "status"), "found");

        if (call->failure)
            aws_answer(batch, *request, PROBE_UNKNOWN, call->failure);
        else if (cluster)
            aws_answer(batch, *request, text_is(status, "INACTIVE") ? PROBE_ENDED : PROBE_PRESENT,
                       status);
        else if (!text_is(document_text(failure, "reason"), "MISSING"))
            aws_answer(batch, *request, PROBE_UNKNOWN,
                       "the reply is cut off, or does not describe it");
        else
            aws_answer(batch, *request, PROBE_ABSENT, "MISSING");
    }
}

static struct description *description_new(struct aws_batch *batch)
{
    struct arena *arena = batch->scope.session->context->arena;
    struct description *description = ARENA_NEW(arena, struct description);

    description->batch = batch;
    description->call = (struct aws_call){.scope = batch->scope,
                                          .service = batch->kind->service,
                                          .action = batch->kind->action,
                                          .done = on_reply,
                                          .context = description};
    LIST_PUSH(arena, description->call.headers, "Content-Type: application/x-amz-json-1.1");
    LIST_PUSH(arena, description->call.headers,
              "X-Amz-Target: AmazonEC2ContainerServiceV20141113.DescribeClusters");
    return description;
}

void aws_ask_ecs_clusters(struct aws_batch *batch)
{
    struct arena *arena = batch->scope.session->context->arena;
    struct description *description = NULL;

    EACH (request, batch->requests) {
        if (!text_is_word(fields_get((*request)->fields, "id"), "-_")) {
            aws_answer(batch, *request, PROBE_UNKNOWN, "not asked, since the name is malformed");
            continue;
        }
        description = description ? description : description_new(batch);
        LIST_PUSH(arena, description->asked, *request);
        if (description->asked.count == CLUSTERS_PER_CALL) {
            describe(description);
            description = NULL;
        }
    }
    if (description)
        describe(description);
}
