/* An encrypted snapshot: a first line, a salt, a nonce, and AES-256-GCM's output. */
#include "snapshot/repository.h"

#include "base/buf.h"
#include "base/crypto.h"
#include "base/text.h"

#define FIRST_LINE "statefix sealed 1\n"
#define LINE_SIZE (sizeof FIRST_LINE - 1)
#define SALT_SIZE 16
#define HEADER_SIZE (LINE_SIZE + SALT_SIZE + CRYPTO_NONCE_SIZE)
#define KEY_ROUNDS 600000

static int derive(struct arena *arena, const char *passphrase, const char *random,
                  struct crypto_key **key, struct bytes *nonce, struct error *err)
{
    *key = ARENA_NEW(arena, struct crypto_key);
    *nonce = (struct bytes){random + SALT_SIZE, CRYPTO_NONCE_SIZE};
    return crypto_derive(passphrase, (struct bytes){random, SALT_SIZE}, KEY_ROUNDS, *key, err);
}

int seal_content(struct arena *arena, const char *passphrase, struct bytes clear,
                 struct bytes *sealed, struct error *err)
{
    struct bytes random, nonce, body;
    struct crypto_key *key;
    struct buf whole = {0};

    if (crypto_random(arena, SALT_SIZE + CRYPTO_NONCE_SIZE, &random, err) < 0 ||
        derive(arena, passphrase, random.data, &key, &nonce, err) < 0 ||
        crypto_seal(arena, key, nonce, clear, &body, err) < 0)
        return -1;
    buf_puts(&whole, FIRST_LINE);
    buf_add(&whole, random.data, random.size);
    buf_add(&whole, body.data, body.size);
    *sealed = buf_finish(&whole, arena);
    return 0;
}

int unseal_content(struct arena *arena, const char *passphrase, struct bytes sealed,
                   struct bytes *clear, struct error *err)
{
    struct crypto_key *key;
    struct bytes nonce;

    if (!passphrase)
        return error_set(err, "it is encrypted; set " SNAPSHOT_KEY_VARIABLE
                              " to the key it was made with");
    if (sealed.size < HEADER_SIZE || !text_starts(sealed.data, FIRST_LINE))
        return error_set(err,
                         "it is encrypted in a way that this statefix does not know; upgrade it");
    if (derive(arena, passphrase, sealed.data + LINE_SIZE, &key, &nonce, err) < 0)
        return -1;
    if (!crypto_open(arena, key, nonce,
                     (struct bytes){sealed.data + HEADER_SIZE, sealed.size - HEADER_SIZE}, clear))
        return error_set(err,
                         "wrong key: " SNAPSHOT_KEY_VARIABLE " is not the one it was made with");
    return 0;
}
