/*
 * Whether a host is the one on record. libssh2's own reader of known_hosts stops at the first line
 * that it does not know, ignores @revoked and wildcards, and cannot say which type of key to ask
 * the server for.
 */
#include "adapters/probe/ssh/ssh.h"

#include "base/crypto.h"
#include "base/text.h"

#include <string.h>

#define ALL_ALGORITHMS                                                                             \
    "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,rsa-sha2-512,"        \
    "rsa-sha2-256,ssh-rsa"

/* "|1|salt|digest" */
static bool hashed_name_is(struct arena *arena, const char *field, const char *name)
{
    string_list parts = text_split(arena, field, "|");
    struct bytes salt, digest;

    return parts.count == 3 && crypto_unbase64(arena, parts.items[1], &salt) &&
           crypto_unbase64(arena, parts.items[2], &digest) &&
           bytes_equal(crypto_hmac_sha1(arena, salt, name), digest);
}

static bool names_host(struct arena *arena, const char *field, const char *name)
{
    string_list patterns = text_split(arena, text_lower(arena, field), ",");
    bool named = false;

    if (text_starts(field, "|1|"))
        return hashed_name_is(arena, field, name);
    EACH (pattern, patterns) {
        if (**pattern == '!' && text_glob(*pattern + 1, name))
            return false;
        named |= text_glob(*pattern, name);
    }
    return named;
}

static void add_key(struct arena *arena, struct ssh_record *record, const char *type,
                    const char *key)
{
    LIST_PUSH(arena, record->types, arena_strdup(arena, type));
    LIST_PUSH(arena, record->keys, arena_strdup(arena, key));
}

/* An authorized_keys line: the type may follow options. One with no key matches no server. */
static void add_declared(struct arena *arena, struct ssh_record *record, const char *line)
{
    string_list words = text_split(arena, line, " \t\r\n");
    size_t i = 0;

    while (i + 1 < words.count && !text_starts(words.items[i + 1], "AAAA"))
        i++;
    if (i + 1 < words.count)
        add_key(arena, record, words.items[i], words.items[i + 1]);
    else
        add_key(arena, record, "ssh-ed25519", "malformed");
    record->source = "the one declared for it";
}

static void add_recorded(struct arena *arena, struct ssh_record *record, const string_list *lines,
                         const struct ssh_login *login)
{
    const char *name =
        login->port == 22 ? login->host : arena_printf(arena, "[%s]:%d", login->host, login->port);

    EACH (line, *lines) {
        struct arena scratch = {0};
        string_list words = text_split(&scratch, *line, " \t");

        if (words.count >= 4 && text_is(words.items[0], "@revoked"))
            LIST_PUSH(arena, record->revoked, arena_strdup(arena, words.items[3]));
        else if (!login->host_key && words.count >= 3 && !strchr("#@", *words.items[0]) &&
                 names_host(&scratch, words.items[0], text_or(login->key_alias, name)) &&
                 !text_among(&record->keys, words.items[2]))
            add_key(arena, record, words.items[1], words.items[2]);
        arena_release(&scratch);
    }
}

struct ssh_record ssh_record_for(const struct ssh_client *client, const struct ssh_login *login)
{
    struct ssh_record record = {.source = "the one in known_hosts"};

    if (login->host_key)
        add_declared(client->arena, &record, login->host_key);
    add_recorded(client->arena, &record, &client->settings->known_hosts, login);
    add_recorded(client->arena, &record, &login->known_hosts, login);
    return record;
}

const char *ssh_key_preference(struct arena *arena, LIBSSH2_SESSION *session,
                               const struct ssh_record *record)
{
    struct buf list = {0};

    EACH (type, record->types)
        buf_printf(&list, "%s,",
                   text_is(*type, "ssh-rsa") ? "rsa-sha2-512,rsa-sha2-256,ssh-rsa" : *type);
    buf_puts(&list, ALL_ALGORITHMS);

    /* libssh2 1.10 drops those that it lacks with a memcpy() that overlaps. */
    string_list wanted = text_split(arena, buf_finish(&list, arena).data, ","), known = {0},
                kept = {0};
    int count = libssh2_session_supported_algs(session, LIBSSH2_METHOD_HOSTKEY, &known.items);
    if (count <= 0)
        memory_exhausted();
    known.count = (size_t)count;
    EACH (name, wanted)
        if (text_among(&known, *name))
            LIST_PUSH(arena, kept, *name);
    libssh2_free(session, (void *)known.items);
    return text_join(arena, &kept, ",");
}

int ssh_check_host_key(struct ssh_client *client, struct ssh_hop *hop,
                       const struct ssh_record *record, struct error *err)
{
    struct arena *arena = client->arena;
    struct bytes key = {0};
    int type;

    if (!(key.data = libssh2_session_hostkey(hop->session, &key.size, &type)))
        return error_set(err, "the server showed no host key");

    const char *encoded = crypto_base64(arena, key);
    const char *digest = crypto_base64(arena, crypto_sha256_raw(arena, key));
    hop->fingerprint = arena_printf(arena, "SHA256:%.*s", (int)strcspn(digest, "="), digest);
    if (text_among(&record->revoked, encoded))
        return error_set(err, "it answers with a host key (%s) that known_hosts revokes",
                         hop->fingerprint);
    hop->key_known = text_among(&record->keys, encoded);
    if (hop->key_known || !record->keys.count)
        return 0;
    if (record->types.count == 1 && text_is(record->types.items[0], "ssh-rsa") &&
        type != LIBSSH2_HOSTKEY_TYPE_RSA && !libssh2_version(0x010b00))
        return error_set(
            err,
            "a server answers, but only an RSA host key is on record, which libssh2 %s "
            "cannot check with current servers; record its Ed25519 key",
            libssh2_version(0));
    return error_set(err,
                     "it answers with another host key (%s) than %s: the machine was rebuilt, or "
                     "its address was given to another",
                     hop->fingerprint, record->source);
}
