#include "evidence/taken.h"

#include "base/text.h"

#include <string.h>

/* Words in the names of attributes. Providers agree on them well enough to need no catalog. */
static const char *address_words[] = {
    "address",   "addresses", "brokers", "connection", "dns",    "domain", "endpoint",
    "endpoints", "fqdn",      "host",    "hostname",   "ip",     "ips",    "ipconfig*",
    "ipv4",      "ipv4s",     "ipv6",    "node",       "server", "uri",    "url"};
static const char *credential_words[] = {"ca",      "cert",        "certificate", "config",
                                         "content", "credentials", "kubeconfig"};
static const char *names[] = {"arn",        "cluster_id", "cluster_name", "context",  "id",
                              "identifier", "label",      "name",         "self_link"};

/* What the tools that write kubeconfigs put around a cluster's name, and what marks such a file. */
static const char *name_affixes[] = {"kind-",  "k3d-",     "do-*",   "-",     "-admin",
                                     "*kube*", "*config*", "*.yaml", "*.yml", "*\n*"};

#define ALL(array) (&(string_list){array, COUNT_OF(array), COUNT_OF(array)})

static bool has_word(struct arena *arena, const char *attribute, const string_list *wanted)
{
    string_list words = text_split(arena, attribute, "._");

    EACH (word, words)
        if (text_glob_any(wanted, *word))
            return true;
    return false;
}

static bool looks_like_server(const char *text)
{
    return (text_glob("*://*.*", text) || text_glob("*.*.*", text)) && !text_starts(text, "./") &&
           !text_starts(text, "../");
}

/* A name may be only a part of some other server's URL, or of another cluster's name. */
static bool name_stands_alone(const struct answer *answer, const struct origin *name)
{
    bool has_affix = false;

    EACH (piece, answer->origins) {
        if (piece->kind != ORIGIN_LITERAL)
            continue;
        if (looks_like_server(piece->text))
            return false;
        has_affix |= text_glob_any(ALL(name_affixes), piece->text);
    }
    return !name->is_altered || has_affix;
}

enum taken taken_by(struct arena *arena, const struct answer *answer, const struct origin *origin,
                    bool is_address)
{
    const char *attribute = origin->attribute, *last = strrchr(attribute, '.');

    if (text_starts(attribute, "tags") || strstr(attribute, "labels"))
        return TAKEN_TAG;
    if (text_among(ALL(names), last ? last + 1 : attribute))
        return name_stands_alone(answer, origin) ? TAKEN_PLACE : TAKEN_DETAIL;
    if (is_address || has_word(arena, attribute, ALL(address_words)))
        return origin->is_altered ? TAKEN_ALTERED_ADDRESS : TAKEN_PLACE;
    return has_word(arena, attribute, ALL(credential_words)) ? TAKEN_PLACE : TAKEN_DETAIL;
}

const char *taken_caveat(enum taken taken)
{
    if (taken == TAKEN_ALTERED_ADDRESS)
        return "the address is changed on the way, and may then be another host's";
    return taken == TAKEN_DETAIL || taken == TAKEN_TAG
               ? "only its name or a detail of it is used, which could lead anywhere"
               : NULL;
}
