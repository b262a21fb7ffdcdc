/* schemas/baseline.schema.json */
#ifndef STATEFIX_ADAPTERS_SWEEP_KUBERNETES_BASELINE_H
#define STATEFIX_ADAPTERS_SWEEP_KUBERNETES_BASELINE_H

#include "adapters/sweep/common/survey.h"

/* `context` NULL: the current one. */
int baseline_take(struct probe_context *probes, const char *context, json_t **document,
                  struct error *err);
int baseline_parse(struct arena *arena, const char *path, struct bytes text,
                   const struct baseline **baseline, struct error *err);

#endif
