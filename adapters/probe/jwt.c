#include "adapters/probe/jwt.h"

#include "base/crypto.h"
#include "base/instant.h"
#include "base/text.h"

#include <limits.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <string.h>

#define LIFETIME_SECONDS 600
/* A server refuses what was issued in its future. */
#define BACKDATING_SECONDS 10

static const char *base64url(struct arena *arena, struct bytes data)
{
    char *text = arena_strdup(arena, crypto_base64(arena, data));

    text[strcspn(text, "=")] = '\0';
    for (char *at = text; (at = strpbrk(at, "+/")); at++)
        *at = *at == '+' ? '-' : '_';
    return text;
}

static void free_key(void *key)
{
    EVP_PKEY_free(key);
}

static void read_pkcs12(BIO *input, const char *password, EVP_PKEY **key, X509 **certificate)
{
    /* Windows, and OpenSSL before 3, protect the certificate with RC2. */
    OSSL_PROVIDER *legacy = OSSL_PROVIDER_try_load(NULL, "legacy", 1);
    PKCS12 *archive = d2i_PKCS12_bio(input, NULL);

    if (archive)
        PKCS12_parse(archive, password, key, certificate, NULL);
    PKCS12_free(archive);
    if (legacy)
        OSSL_PROVIDER_unload(legacy);
}

/* A chain may come with it, in any order. */
static void read_pem(BIO *input, const char *password, EVP_PKEY **key, X509 **certificate)
{
    *key = PEM_read_bio_PrivateKey(input, NULL, NULL, (void *)password);
    BIO_reset(input);
    while (*key && (*certificate = PEM_read_bio_X509(input, NULL, NULL, (void *)password)) &&
           !X509_check_private_key(*certificate, *key))
        X509_free(*certificate);
}

int jwt_key_read(struct arena *arena, struct bytes content, const char *password,
                 struct jwt_key *key, struct error *err)
{
    BIO *input = BIO_new_mem_buf(content.data, content.size < INT_MAX ? (int)content.size : 0);
    unsigned char digest[EVP_MAX_MD_SIZE];
    EVP_PKEY *private_key = NULL;
    X509 *certificate = NULL;
    unsigned size;

    if (!input)
        memory_exhausted();
    /* Without a password libcrypto would ask the terminal for one. */
    (strstr(content.data, "-----BEGIN") ? read_pem : read_pkcs12)(input, text_or(password, ""),
                                                                  &private_key, &certificate);
    *key = (struct jwt_key){private_key};
    arena_defer(arena, free_key, private_key);
    if (certificate && X509_digest(certificate, EVP_sha1(), digest, &size))
        key->id = key->thumbprint = base64url(arena, (struct bytes){(const char *)digest, size});
    X509_free(certificate);
    BIO_free(input);
    ERR_clear_error();
    if (!private_key)
        return error_set(err,
                         "it holds no private key in PEM or PKCS#12, or the password is wrong");
    return EVP_PKEY_is_a(private_key, "RSA") ? 0 : error_set(err, "its key is not an RSA key");
}

static const char *encode(struct arena *arena, const json_t *value)
{
    struct buf text = {0};

    document_dump(value, &text);
    return base64url(arena, buf_finish(&text, arena));
}

int jwt_sign(struct arena *arena, const struct jwt_key *key, json_t *claims, const char **jwt,
             struct error *err)
{
    const json_t *header =
        document_own(arena, json_pack("{ss ss ss* ss*}", "alg", "RS256", "typ", "JWT", "kid",
                                      key->id, "x5t", key->thumbprint));
    json_int_t issued = instant_now() / SECOND - BACKDATING_SECONDS;

    json_object_set_new(claims, "iat", json_integer(issued));
    if (json_object_get(claims, "nbf"))
        json_object_set_new(claims, "nbf", json_integer(issued));
    json_object_set_new(claims, "exp", json_integer(issued + LIFETIME_SECONDS));

    const char *text = arena_printf(arena, "%s.%s", encode(arena, header), encode(arena, claims));
    size_t size = (size_t)EVP_PKEY_get_size(key->private_key);
    unsigned char *signature = arena_array(arena, size, 1);
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool done =
        signer && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key->private_key) > 0 &&
        EVP_DigestSign(signer, signature, &size, (const unsigned char *)text, strlen(text)) > 0;

    EVP_MD_CTX_free(signer);
    if (!done)
        return error_set(err, "its key cannot sign");
    *jwt = arena_printf(arena, "%s.%s", text,
                        base64url(arena, (struct bytes){(const char *)signature, size}));
    return 0;
}
