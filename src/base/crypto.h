/* The few things that statefix asks of libcrypto. */
#ifndef STATEFIX_BASE_CRYPTO_H
#define STATEFIX_BASE_CRYPTO_H

#include "base/arena.h"

#include <stdbool.h>

#define CRYPTO_KEY_SIZE 32
#define CRYPTO_NONCE_SIZE 12

struct crypto_key {
    unsigned char bytes[CRYPTO_KEY_SIZE];
};

struct bytes bytes_of(const char *text);
bool bytes_equal(struct bytes left, struct bytes right);

const char *crypto_hex(struct arena *arena, struct bytes data);
const char *crypto_base64(struct arena *arena, struct bytes data);
/* Standard, padded base64; false for anything else. */
bool crypto_unbase64(struct arena *arena, const char *text, struct bytes *data);

/* The digest of all the parts, one after another, in hexadecimal. */
const char *crypto_sha256(struct arena *arena, const struct bytes *parts, size_t count);
struct bytes crypto_md5(struct arena *arena, const struct bytes *parts, size_t count);
struct bytes crypto_sha256_raw(struct arena *arena, struct bytes data);
struct bytes crypto_hmac_sha1(struct arena *arena, struct bytes key, const char *message);
struct bytes crypto_hmac_sha256(struct arena *arena, struct bytes key, const char *message);

int crypto_random(struct arena *arena, size_t size, struct bytes *data, struct error *err);
int crypto_uuid(struct arena *arena, const char **uuid, struct error *err);

/* PBKDF2-HMAC-SHA256. */
int crypto_derive(const char *passphrase, struct bytes salt, int rounds, struct crypto_key *key,
                  struct error *err);

/* AES-256-GCM with the tag after the data. crypto_open() is false for a wrong key or damage. */
int crypto_seal(struct arena *arena, const struct crypto_key *key, struct bytes nonce,
                struct bytes clear, struct bytes *sealed, struct error *err);
bool crypto_open(struct arena *arena, const struct crypto_key *key, struct bytes nonce,
                 struct bytes sealed, struct bytes *clear);

#endif
