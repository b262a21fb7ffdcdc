/* Signed assertions (RS256), with which a service account or a service principal signs in. */
#ifndef STATEFIX_ADAPTERS_PROBE_JWT_H
#define STATEFIX_ADAPTERS_PROBE_JWT_H

#include "base/document.h"

struct jwt_key {
    void *private_key;      /* libcrypto's; the arena owns it */
    const char *id;         /* for the header; may be NULL */
    const char *thumbprint; /* of the certificate that came with it, or NULL */
};

/* An RSA key, with or without its certificate, in PEM or PKCS#12. `password` may be NULL. */
int jwt_key_read(struct arena *arena, struct bytes content, const char *password,
                 struct jwt_key *key, struct error *err);

/* Sets "iat" and "exp" in the claims, for ten minutes from now, and "nbf" if they have one. */
int jwt_sign(struct arena *arena, const struct jwt_key *key, json_t *claims, const char **jwt,
             struct error *err);

#endif
