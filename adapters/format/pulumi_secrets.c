/* Opens Pulumi's secrets, in memory only, one at a time and only when a link depends on one. */
#include "adapters/format/pulumi.h"

#include "adapters/format/formats.h"
#include "base/text.h"

#include <string.h>

#define SIGNATURE_KEY "4dabf18193072939515e22adb298388d"
#define SECRET_SIGNATURE "1b47061264138c4ac30d75fd1eb44270"
#define KEY_ROUNDS 1000000
#define MAX_NESTING 16

static bool is_secret(struct span value)
{
    return span_equals(span_get(value, SIGNATURE_KEY), SECRET_SIGNATURE);
}

bool pulumi_has_clear_secrets(const struct graph *graph)
{
    return strstr(graph->text.data, "\"plaintext\"") && strstr(graph->text.data, SECRET_SIGNATURE);
}

/* Splits "v1:<base64>:<rest>". */
static bool split(struct arena *arena, const char *text, struct bytes *first, const char **rest)
{
    const char *colon = text && text_starts(text, "v1:") ? strchr(text + 3, ':') : NULL;

    if (!colon)
        return false;
    *rest = colon + 1;
    return crypto_unbase64(arena, arena_strndup(arena, text + 3, (size_t)(colon - text - 3)),
                           first);
}

static bool decrypt(struct arena *arena, const struct crypto_key *key, const char *ciphertext,
                    struct bytes *clear)
{
    struct bytes nonce, sealed;
    const char *rest;

    return split(arena, ciphertext, &nonce, &rest) && crypto_unbase64(arena, rest, &sealed) &&
           crypto_open(arena, key, nonce, sealed, clear);
}

static const struct crypto_key *give_up(struct graph *graph, const char *why, bool wrong_key)
{
    graph->sealed_because = why;
    graph->wrong_key = wrong_key;
    return NULL;
}

/* The salt ends with a known word under the key, which tells a wrong passphrase from damage. */
static const struct crypto_key *derive_key(struct graph *graph, const char *state)
{
    struct keyring *keyring = graph->keyring;
    struct bytes salt, word;
    const char *proof;
    struct error err;

    if (!split(graph->arena, state, &salt, &proof))
        return give_up(graph, "the state's passphrase salt is damaged", false);

    struct crypto_key *key = map_get(&keyring->keys, state);
    if (!key) {
        key = ARENA_NEW(keyring->arena, struct crypto_key);
        if (crypto_derive(keyring->passphrase, salt, KEY_ROUNDS, key, &err) < 0)
            return give_up(graph, arena_strdup(graph->arena, err.text), false);
        *map_place(keyring->arena, &keyring->keys, arena_strdup(keyring->arena, state)) = key;
    }
    if (!decrypt(graph->arena, key, proof, &word) || !text_is(word.data, "pulumi"))
        return give_up(graph,
                       "wrong passphrase: PULUMI_CONFIG_PASSPHRASE (or its _FILE) does not "
                       "open this stack's secrets; correct it, or unset it to go on without them",
                       true);
    return key;
}

static const struct crypto_key *find_key(struct graph *graph)
{
    const struct pulumi_details *details = graph->details;
    struct span provider = details->secrets_provider;

    if (!span_equals(span_get(provider, "type"), "passphrase")) {
        graph->tool_can_open = true;
        return give_up(graph,
                       "only Pulumi can open this stack's secrets; run statefix in the "
                       "project's directory",
                       false);
    }
    if (graph->keyring->problem)
        return give_up(graph, graph->keyring->problem, true);
    if (!graph->keyring->passphrase)
        return give_up(graph,
                       "secrets are sealed; set PULUMI_CONFIG_PASSPHRASE or "
                       "PULUMI_CONFIG_PASSPHRASE_FILE to let statefix read hosts from them",
                       false);
    return derive_key(graph,
                      span_text(graph->arena, span_get(span_get(provider, "state"), "salt")));
}

/* The JSON text inside a secret, or NULL. */
static const char *open_secret(struct graph *graph, struct span secret)
{
    struct pulumi_details *details = graph->details;
    const char *clear = span_text(graph->arena, span_get(secret, "plaintext"));
    const char *ciphertext = span_text(graph->arena, span_get(secret, "ciphertext"));
    uintptr_t offset = (uintptr_t)secret.start - (uintptr_t)graph->text.data;
    struct bytes opened;

    if (clear || !ciphertext)
        return clear;
    /* A secret inside another is not encrypted twice: its "ciphertext" is clear. */
    if (offset >= graph->text.size && !text_starts(ciphertext, "v1:"))
        return ciphertext;
    if ((clear = map_get(&graph->keyring->revealed, ciphertext)))
        return clear;
    if (!details->key && !graph->sealed_because)
        details->key = find_key(graph);
    if (!details->key)
        return NULL;
    if (decrypt(graph->arena, details->key, ciphertext, &opened))
        return opened.data;
    graph->sealed_because = "a secret is damaged, or was encrypted with another key";
    return NULL;
}

enum openness pulumi_unwrap(struct graph *graph, struct span *value)
{
    int depth = 0;

    for (; is_secret(*value); depth++) {
        const char *clear =
            graph->keyring && depth < MAX_NESTING ? open_secret(graph, *value) : NULL;
        struct error ignored;

        if (!clear || span_parse(graph->arena, bytes_of(clear), value, &ignored) < 0) {
            *value = (struct span){0};
            return VALUE_SEALED;
        }
    }
    return depth ? VALUE_SECRET : VALUE_PLAIN;
}

static void learn(const struct graph *graph, struct span sealed, struct span shown)
{
    struct keyring *keyring = graph->keyring;

    if (is_secret(sealed)) {
        const char *ciphertext = span_text(keyring->arena, span_get(sealed, "ciphertext"));
        const char *clear = span_text(keyring->arena, span_get(shown, "plaintext"));

        if (ciphertext && clear)
            *map_place(keyring->arena, &keyring->revealed, ciphertext) = (void *)clear;
        return;
    }

    struct span_item other = span_items(shown);
    SPAN_EACH (item, sealed) {
        bool in_step = span_next(&other) && span_same(item.key, other.key);

        if (item.value.extent && (in_step || item.in_object))
            learn(graph, item.value,
                  in_step ? other.value : span_get(shown, span_text(graph->arena, item.key)));
    }
}

void pulumi_learn_secrets(const struct graph *graph, const struct graph *shown)
{
    /* The two were read at different moments, so only an entry that is the same in both counts. */
    for (size_t i = 0; i < graph->nodes.count && i < shown->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i], *twin = shown->nodes.items[i];

        if (text_is(node->label, twin->label) && text_is(node->id, twin->id) &&
            node->modified == twin->modified) {
            learn(graph, node->values, twin->values);
            learn(graph, node->inputs, twin->inputs);
        }
    }
}
