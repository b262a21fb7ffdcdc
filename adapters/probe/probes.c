#include "adapters/probe/probes.h"

#include "base/instant.h"
#include "base/text.h"

static const struct probe *const probes[] = {&aws_probe,          &azure_probe, &check_probe,
                                             &digitalocean_probe, &gcp_probe,   &hetzner_probe,
                                             &kubernetes_probe,   &ssh_probe};

int64_t probe_recheck_delay(void)
{
    const char *text = text_from_environment("STATEFIX_RECHECK_DELAY");
    struct error ignored; /* a mistyped value must not shorten the wait */
    int64_t delay;

    return text && duration_parse(text, &delay, &ignored) == 0 ? delay : SECOND;
}

struct http_pool *probe_http(struct probe_context *context)
{
    if (!context->http) {
        struct http_settings settings = {
            .timeout = context->timeout,
            .ca_bundle = document_text(context->config, "ca_bundle"),
            .proxy = document_text(context->config, "proxy"),
            .trace = context->trace,
        };

        context->http = http_open(context->arena, &settings);
    }
    return context->http;
}

void *probe_session(struct probe_context *context, const char *key, size_t size)
{
    void *session = map_get(&context->sessions, key);

    if (!session) {
        session = arena_array(context->arena, 1, size);
        *map_place(context->arena, &context->sessions, arena_strdup(context->arena, key)) = session;
    }
    return session;
}

void probe_answer(struct probe_context *context, struct probe_request *request,
                  enum probe_result result, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    request->evidence = arena_vprintf(context->arena, format, values);
    request->result = result;
    va_end(values);
}

void probes_answer(struct probe_context *context, struct probe_queue *queue)
{
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        probe_request_list own = {0};

        EACH (request, queue->open)
            if (text_is((*request)->probe, probes[i]->name))
                LIST_PUSH(context->arena, own, *request);
        if (own.count)
            probes[i]->ask(context, &own);
    }
    if (context->http)
        http_run(context->http);
    EACH (request, queue->open)
        if (!(*request)->evidence)
            probe_answer(context, *request, PROBE_UNKNOWN, "the probe \"%s\" cannot check it",
                         (*request)->probe);
    queue->open = (probe_request_list){0};
}
