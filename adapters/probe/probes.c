#include "adapters/probe/probes.h"

#include "base/text.h"

static const struct probe *const probes[] = {&aws_probe,          &azure_probe, &check_probe,
                                             &digitalocean_probe, &gcp_probe,   &hetzner_probe,
                                             &kubernetes_probe,   &ssh_probe};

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

void probe_answer(struct probe_context *context, struct question *question, enum sighting sighting,
                  const char *format, ...)
{
    va_list values;

    va_start(values, format);
    question->evidence = arena_vprintf(context->arena, format, values);
    question->sighting = sighting;
    va_end(values);
}

void probes_answer(struct probe_context *context, struct inquiry *inquiry)
{
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        question_list own = {0};

        EACH (question, inquiry->open)
            if (text_is((*question)->probe, probes[i]->name))
                LIST_PUSH(context->arena, own, *question);
        if (own.count)
            probes[i]->ask(context, &own);
    }
    if (context->http)
        http_run(context->http);
    EACH (question, inquiry->open)
        if (!(*question)->evidence)
            probe_answer(context, *question, SIGHTING_UNKNOWN, "the probe \"%s\" cannot check it",
                         (*question)->probe);
    inquiry->open = (question_list){0};
}
