/* Looking everywhere that a request leads. */
#ifndef STATEFIX_ADAPTERS_SWEEP_SWEEPERS_H
#define STATEFIX_ADAPTERS_SWEEP_SWEEPERS_H

#include "adapters/sweep/common/survey.h"

/*
 * Finds the candidates and the evidence on them. Whatever cannot be checked becomes an area's
 * problem; it fails only if the request contradicts what is found. With `cloud_only`, a cluster is
 * asked about nothing but the balancers' owners.
 */
int sweepers_survey(struct arena *arena, struct sweep_request *request, bool cloud_only,
                    struct findings **findings, struct error *err);

#endif
