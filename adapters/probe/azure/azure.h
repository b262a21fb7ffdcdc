/* Signing in to Azure Resource Manager. */
#ifndef STATEFIX_ADAPTERS_PROBE_AZURE_AZURE_H
#define STATEFIX_ADAPTERS_PROBE_AZURE_AZURE_H

#include "adapters/probe/rest.h"

struct azure_session {
    struct rest_api api;
    const char *problem; /* why the subscription cannot be asked about, or NULL */
};

/* A token that is shown to reach the subscription. Not to be called from a call's `done`. */
const struct azure_session *azure_session_for(struct probe_context *context, const json_t *settings,
                                              const char *subscription);

#endif
