/* Signing in to Google Cloud. Nothing here is to be called from a call's `done`. */
#ifndef STATEFIX_ADAPTERS_PROBE_GCP_GCP_H
#define STATEFIX_ADAPTERS_PROBE_GCP_GCP_H

#include "adapters/probe/rest.h"

/*
 * session.c: a signed-in API, by the first label of its host name, such as "compute". `settings`
 * are those of a provider, or NULL.
 */
int gcp_api_for(struct probe_context *context, const char *service, const json_t *settings,
                const struct rest_api **api, struct error *err);

/* credentials.c: the token that a credentials file of any type leads to. */
int gcp_token_from(struct probe_context *context, const json_t *credentials, const char **token,
                   struct error *err);

/* Exchanges *token for a service account's, at its generateAccessToken. `delegates` may be NULL. */
int gcp_impersonate(struct probe_context *context, const char *url, const json_t *delegates,
                    const char **token, struct error *err);

#endif
