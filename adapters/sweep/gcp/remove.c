/* Saving and deleting Compute Engine's objects. A deletion is an operation, which can still fail.
 */
#include "adapters/sweep/gcp/network.h"

#include "base/instant.h"
#include "base/text.h"

#define POLL_PAUSE SECOND

static int describe(const struct leftover *leftover, bool with_secrets, json_t *descriptions,
                    struct error *err)
{
    const struct gcp_object *object = leftover->details;
    json_t *description = json_deep_copy(object->json);

    (void)with_secrets;
    (void)err;
    json_object_del(json_object_get(description, "iap"), "oauth2ClientSecret");
    json_array_append_new(descriptions, description);
    return 0;
}

static int remove_object(struct leftover *leftover, const struct wait_policy *wait,
                         struct error *err)
{
    struct gcp_object *object = leftover->details;
    struct rest_call call = {
        .api = object->network->compute,
        .method = "DELETE",
        .path = arena_printf(object->network->arena, COMPUTE_ROOT "%s", object->path)};

    (void)wait;
    rest_run(&call);
    if (call.failure && !(call.status == 404 && text_is(call.code, "notFound")))
        return error_set(err, "%s", call.failure);
    object->operation = call.failure ? NULL : call.json;
    return 0;
}

static int await(struct leftover *leftover, const struct wait_policy *wait, int64_t deadline,
                 struct error *err)
{
    const struct gcp_object *object = leftover->details;
    const json_t *operation = object->operation;
    const char *path = gcp_path_of(document_text(operation, "selfLink"));
    struct rest_call call = {
        .api = object->network->compute,
        .path = arena_printf(object->network->arena, COMPUTE_ROOT "%s", text_or(path, ""))};

    for (int polls = 0; operation && !text_is(document_text(operation, "status"), "DONE");
         polls++) {
        if (!path)
            return error_set(err, "the reply names no operation to wait for");
        if (polls && instant_ticks() + POLL_PAUSE > deadline)
            return error_set(err, "its deletion is still running; sweep again, or raise --wait");
        if (polls == 3)
            wait->announce("waiting", leftover->name, "its deletion is running");
        rest_submit(&call, polls ? POLL_PAUSE : 0);
        http_run(probe_http(call.api->context));
        if (call.failure)
            return error_set(err, "its end could not be confirmed: %s", call.failure);
        operation = call.json;
    }

    const json_t *errors = json_object_get(json_object_get(operation, "error"), "errors");
    if (!errors)
        return 0;
    leftover->result = RESULT_FAILED;
    return error_set(err, "Google Cloud refused: %s",
                     text_or(document_text(json_array_get(errors, 0), "code"), "no code"));
}

const struct sweeper gcp_sweeper = {describe, remove_object, await};
