/*
 * The bucket of a native tool's backend, reached with the settings and credentials that the tool
 * itself uses. They come from the project's set-up and the environment, never from a state.
 */
#ifndef STATEFIX_ADAPTERS_STORE_S3_H
#define STATEFIX_ADAPTERS_STORE_S3_H

#include "base/xml.h"
#include "model/store.h"

/* All but the name may be NULL, and are then found as AWS's own tools find them. */
struct s3_settings {
    const char *name, *region, *endpoint, *sts_endpoint;
    const char *profile, *role_arn, *external_id;
    const char *key_id, *secret, *token;
    const char *proxy, *ca_bundle;
    const char *customer_key; /* for SSE-C, in base64 */
    bool path_style;
};

/* Finds credentials, which may take a request. */
int s3_open(struct store *store, const struct s3_settings *settings, struct error *err);

/* One request to the open bucket. `key` and `query` may be NULL; the query is "&name=value...". */
int s3_request(struct store *store, const char *method, const char *key, const char *query,
               struct bytes *body, struct error *err);

/* Adds the <Contents> of every object whose key has the prefix, in the order of their keys. */
typedef LIST(const struct xml *) xml_list;
int s3_list(struct store *store, const char *prefix, xml_list *objects, struct error *err);

/*
 * Adds the object, or the version, that a listing's entry describes. Add the newest first: reading
 * one fetches some that follow it too. Of those with the same content, only the first is added.
 */
void s3_add_older(struct store *store, const struct xml *entry, int64_t time, older_list *older);
/* The bytes last until the next call. */
int s3_read_older(struct store *store, const struct older_state *older, struct bytes *stored,
                  struct error *err);

#endif
