#include "base/crypto.h"

#include "base/text.h"

#include <limits.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <string.h>

#define TAG_SIZE 16

static const unsigned char *raw(struct bytes data)
{
    return (const unsigned char *)data.data;
}

struct bytes bytes_of(const char *text)
{
    return (struct bytes){text, strlen(text)};
}

bool bytes_equal(struct bytes left, struct bytes right)
{
    return left.size == right.size && (!left.size || memcmp(left.data, right.data, left.size) == 0);
}

const char *crypto_hex(struct arena *arena, struct bytes data)
{
    static const char digits[] = "0123456789abcdef";
    char *text = arena_array(arena, data.size * 2 + 1, 1);

    for (size_t i = 0; i < data.size; i++) {
        text[i * 2] = digits[raw(data)[i] >> 4];
        text[i * 2 + 1] = digits[raw(data)[i] & 15];
    }
    return text;
}

const char *crypto_base64(struct arena *arena, struct bytes data)
{
    unsigned char *text = arena_array(arena, (data.size + 2) / 3 * 4 + 1, 1);

    EVP_EncodeBlock(text, raw(data), (int)data.size);
    return (const char *)text;
}

bool crypto_unbase64(struct arena *arena, const char *text, struct bytes *data)
{
    size_t size = strlen(text);

    if (!text_is_word(text, "+/=") || size % 4 || size > INT_MAX)
        return false;

    unsigned char *decoded = arena_array(arena, size / 4 * 3 + 1, 1);
    int count = EVP_DecodeBlock(decoded, (const unsigned char *)text, (int)size);
    if (count < 0)
        return false;
    count -= (text[size - 1] == '=') + (text[size - 2] == '=');
    decoded[count] = '\0';
    *data = (struct bytes){(const char *)decoded, (size_t)count};
    return true;
}

static struct bytes digest(struct arena *arena, const EVP_MD *kind, const struct bytes *parts,
                           size_t count)
{
    unsigned char *sum = arena_array(arena, EVP_MAX_MD_SIZE, 1);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    unsigned size = 0;
    bool done = context && EVP_DigestInit_ex(context, kind, NULL);

    for (size_t i = 0; done && i < count; i++)
        done = EVP_DigestUpdate(context, parts[i].data, parts[i].size);
    if (!done || !EVP_DigestFinal_ex(context, sum, &size))
        size = 0;
    EVP_MD_CTX_free(context);
    return (struct bytes){(const char *)sum, size};
}

const char *crypto_sha256(struct arena *arena, const struct bytes *parts, size_t count)
{
    struct bytes sum = digest(arena, EVP_sha256(), parts, count);

    if (!sum.size)
        memory_exhausted();
    return crypto_hex(arena, sum);
}

struct bytes crypto_md5(struct arena *arena, const struct bytes *parts, size_t count)
{
    /* Empty where policy forbids MD5. Nothing depends on it for security. */
    return digest(arena, EVP_md5(), parts, count);
}

struct bytes crypto_sha256_raw(struct arena *arena, struct bytes data)
{
    return digest(arena, EVP_sha256(), &data, 1);
}

static struct bytes hmac(struct arena *arena, const EVP_MD *kind, struct bytes key,
                         const char *message)
{
    unsigned char *sum = arena_array(arena, EVP_MAX_MD_SIZE, 1);
    unsigned size;

    if (!HMAC(kind, key.data, (int)key.size, (const unsigned char *)message, strlen(message), sum,
              &size))
        memory_exhausted();
    return (struct bytes){(const char *)sum, size};
}

struct bytes crypto_hmac_sha1(struct arena *arena, struct bytes key, const char *message)
{
    return hmac(arena, EVP_sha1(), key, message);
}

struct bytes crypto_hmac_sha256(struct arena *arena, struct bytes key, const char *message)
{
    return hmac(arena, EVP_sha256(), key, message);
}

int crypto_random(struct arena *arena, size_t size, struct bytes *data, struct error *err)
{
    unsigned char *random = arena_array(arena, size + 1, 1);

    if (RAND_bytes(random, (int)size) != 1)
        return error_set(err, "the system gave no random numbers");
    *data = (struct bytes){(const char *)random, size};
    return 0;
}

int crypto_uuid(struct arena *arena, const char **uuid, struct error *err)
{
    struct bytes random;

    if (crypto_random(arena, 16, &random, err) < 0)
        return -1;

    const char *hex = crypto_hex(arena, random);
    *uuid = arena_printf(arena, "%.8s-%.4s-4%.3s-a%.3s-%.12s", hex, hex + 8, hex + 13, hex + 17,
                         hex + 20);
    return 0;
}

int crypto_derive(const char *passphrase, struct bytes salt, int rounds, struct crypto_key *key,
                  struct error *err)
{
    if (!PKCS5_PBKDF2_HMAC(passphrase, (int)strlen(passphrase), raw(salt), (int)salt.size, rounds,
                           EVP_sha256(), sizeof key->bytes, key->bytes))
        return error_set(err, "libcrypto could not derive a key from the passphrase");
    return 0;
}

int crypto_seal(struct arena *arena, const struct crypto_key *key, struct bytes nonce,
                struct bytes clear, struct bytes *sealed, struct error *err)
{
    unsigned char *out = arena_array(arena, clear.size + TAG_SIZE + 1, 1);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int size;
    bool done = context && nonce.size == CRYPTO_NONCE_SIZE && clear.size <= INT_MAX &&
                EVP_EncryptInit_ex(context, EVP_aes_256_gcm(), NULL, key->bytes, raw(nonce)) &&
                EVP_EncryptUpdate(context, out, &size, raw(clear), (int)clear.size) &&
                EVP_EncryptFinal_ex(context, out + size, &size) &&
                EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, out + clear.size);

    EVP_CIPHER_CTX_free(context);
    *sealed = (struct bytes){(const char *)out, clear.size + TAG_SIZE};
    return done ? 0 : error_set(err, "libcrypto could not encrypt");
}

bool crypto_open(struct arena *arena, const struct crypto_key *key, struct bytes nonce,
                 struct bytes sealed, struct bytes *clear)
{
    if (nonce.size != CRYPTO_NONCE_SIZE || sealed.size < TAG_SIZE || sealed.size > INT_MAX)
        return false;

    size_t clear_size = sealed.size - TAG_SIZE;
    unsigned char *out = arena_array(arena, clear_size + 1, 1), tag[TAG_SIZE];
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int size;

    if (!context)
        memory_exhausted();
    memcpy(tag, sealed.data + clear_size, TAG_SIZE);

    bool done = EVP_DecryptInit_ex(context, EVP_aes_256_gcm(), NULL, key->bytes, raw(nonce)) &&
                EVP_DecryptUpdate(context, out, &size, raw(sealed), (int)clear_size) &&
                EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag) &&
                EVP_DecryptFinal_ex(context, out + size, &size) > 0;
    EVP_CIPHER_CTX_free(context);
    *clear = (struct bytes){(const char *)out, clear_size};
    return done;
}
