/* Every probe, and the running of a round of questions. */
#ifndef STATEFIX_ADAPTERS_PROBE_PROBES_H
#define STATEFIX_ADAPTERS_PROBE_PROBES_H

#include "base/http.h"
#include "model/probe.h"

extern const struct probe aws_probe, azure_probe, check_probe, digitalocean_probe, gcp_probe,
    hetzner_probe, kubernetes_probe, ssh_probe;

/* Answers every open question of the queue, and closes them. */
void probes_answer(struct probe_context *context, struct probe_queue *queue);

/* Mere absence is asked about again after this long: a second, or STATEFIX_RECHECK_DELAY. */
int64_t probe_recheck_delay(void);

/* The pool that all probes share, opened on first use. */
struct http_pool *probe_http(struct probe_context *context);

/* Zeroed memory that a probe keeps for the whole run, under a key of its own. */
void *probe_session(struct probe_context *context, const char *key, size_t size);

void probe_answer(struct probe_context *context, struct probe_request *request,
                  enum probe_result result, const char *format, ...) PRINTF_LIKE(4, 5);

#endif
