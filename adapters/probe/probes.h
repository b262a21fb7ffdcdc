/* Every probe, and the running of a round of questions. */
#ifndef STATEFIX_ADAPTERS_PROBE_PROBES_H
#define STATEFIX_ADAPTERS_PROBE_PROBES_H

#include "base/http.h"
#include "core/probe.h"

extern const struct probe aws_probe, azure_probe, check_probe, digitalocean_probe, gcp_probe,
    hetzner_probe, kubernetes_probe, ssh_probe;

/* Answers every open question of the inquiry, and closes them. */
void probes_answer(struct probe_context *context, struct inquiry *inquiry);

/* The pool that all probes share, opened on first use. */
struct http_pool *probe_http(struct probe_context *context);

/* Zeroed memory that a probe keeps for the whole run, under a key of its own. */
void *probe_session(struct probe_context *context, const char *key, size_t size);

void probe_answer(struct probe_context *context, struct question *question, enum sighting sighting,
                  const char *format, ...) PRINTF_LIKE(4, 5);

#endif
