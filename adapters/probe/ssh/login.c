/* Logging in: with a key, the agent, or a password. */
#include "adapters/probe/ssh/ssh.h"

#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>

struct attempt {
    struct ssh_client *client;
    LIBSSH2_SESSION *session;
    const struct ssh_login *login;
    string_list tried;
    bool met_rsa;
};

static bool contains(struct bytes data, const char *text)
{
    return memmem(data.data, data.size, text, strlen(text)) != NULL;
}

static bool is_rsa(struct arena *arena, const char *key)
{
    /* The object identifier of rsaEncryption, as PKCS#8 has it. */
    static const char rsa_oid[] = "\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01";
    string_list lines = text_split(arena, key, "\r\n"), body = {0};
    struct bytes decoded;

    EACH (line, lines)
        if (text_is_word(*line, "+/="))
            LIST_PUSH(arena, body, *line);
    return strstr(key, "BEGIN RSA PRIVATE KEY") ||
           (crypto_unbase64(arena, text_join(arena, &body, ""), &decoded) &&
            (contains(decoded, "ssh-rsa") || contains(decoded, rsa_oid)));
}

static int offer_key(struct attempt *attempt, const char *key, const char *name)
{
    const struct ssh_login *login = attempt->login;
    int code;

    LIST_PUSH(attempt->client->arena, attempt->tried, name);
    attempt->met_rsa |= is_rsa(attempt->client->arena, key);
    SSH_REPEAT(attempt->client, code,
               libssh2_userauth_publickey_frommemory(attempt->session, login->user,
                                                     strlen(login->user), NULL, 0, key, strlen(key),
                                                     text_or(login->key_password, "")));
    return code;
}

static int try_key(struct attempt *attempt)
{
    const char *key = attempt->login->private_key;

    return key ? offer_key(attempt, key, "the key") : LIBSSH2_ERROR_AUTHENTICATION_FAILED;
}

static int try_key_files(struct attempt *attempt)
{
    struct arena *arena = attempt->client->arena;
    int code = LIBSSH2_ERROR_AUTHENTICATION_FAILED;
    struct error ignored; /* ssh lists its default files whether they exist or not */
    struct bytes key;

    EACH (path, attempt->login->key_files)
        if (code && code != LIBSSH2_ERROR_EAGAIN &&
            file_read(arena, path_from(arena, ".", *path), &key, &ignored) == 0)
            code = offer_key(attempt, key.data, *path);
    return code;
}

static int try_agent(struct attempt *attempt)
{
    LIBSSH2_AGENT *agent = libssh2_agent_init(attempt->session);
    struct libssh2_agent_publickey *identity = NULL;
    int code = LIBSSH2_ERROR_AUTHENTICATION_FAILED;

    if (!agent)
        memory_exhausted();
    if (attempt->login->agent_socket)
        libssh2_agent_set_identity_path(agent, attempt->login->agent_socket);
    if (libssh2_agent_connect(agent) == 0 && libssh2_agent_list_identities(agent) == 0) {
        LIST_PUSH(attempt->client->arena, attempt->tried, "the agent's keys");
        while (code && code != LIBSSH2_ERROR_EAGAIN &&
               libssh2_agent_get_identity(agent, &identity, identity) == 0) {
            attempt->met_rsa |= contains(
                (struct bytes){(const char *)identity->blob, identity->blob_len}, "ssh-rsa");
            SSH_REPEAT(attempt->client, code,
                       libssh2_agent_userauth(agent, attempt->login->user, identity));
        }
    }
    libssh2_agent_free(agent);
    return code;
}

static int try_password(struct attempt *attempt)
{
    const struct ssh_login *login = attempt->login;
    int code = LIBSSH2_ERROR_AUTHENTICATION_FAILED;

    if (!login->password)
        return code;
    LIST_PUSH(attempt->client->arena, attempt->tried, "the password");
    SSH_REPEAT(attempt->client, code,
               libssh2_userauth_password_ex(attempt->session, login->user,
                                            (unsigned)strlen(login->user), login->password,
                                            (unsigned)strlen(login->password), NULL));
    return code;
}

int ssh_log_in(struct ssh_client *client, struct ssh_hop *hop, const struct ssh_login *login,
               struct error *err)
{
    static int (*const methods[])(struct attempt *) = {try_key, try_password, try_key_files,
                                                       try_agent};
    struct attempt attempt = {.client = client, .session = hop->session, .login = login};

    if (!hop->key_known)
        return error_set(
            err,
            "its host key (%s) is not known, so no credentials were sent; check it, and "
            "add it to known_hosts",
            hop->fingerprint);
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        int code = methods[i](&attempt);

        if (code == 0)
            return 0;
        if (code == LIBSSH2_ERROR_EAGAIN)
            return ssh_timed_out(client, err);
    }
    if (attempt.met_rsa && !libssh2_version(0x010b00))
        return error_set(
            err,
            "libssh2 %s cannot use RSA keys with current servers, though the key may be "
            "right; use an Ed25519 or ECDSA key, or libssh2 1.11",
            libssh2_version(0));
    if (!attempt.tried.count)
        return error_set(err, "there is no key, password or agent to log in with");
    return error_set(err, "the login was refused, with %s",
                     text_join(client->arena, &attempt.tried, " and "));
}
