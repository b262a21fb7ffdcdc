/* Reasons to think that a resource is not, or not only, where a record puts it. */
#include "evidence/index.h"

#define SEVERAL_PORTS (-1)

static const struct record *doubt(struct evidence *evidence, const struct record *home,
                                  struct record record)
{
    record.claim = CLAIM_LIVES_ELSEWHERE;
    record.rule = home->rule;
    record.source = home->source;
    record.parents = home->parents;
    record.provider = home->provider;
    return record_new(evidence->arena, record);
}

/* It lapses once every host has vanished, and is no reason to ask about them. */
static const struct record *doubt_other_hosts(struct evidence *evidence, const struct record *home,
                                              struct record record)
{
    record.instead = &evidence->index->hosts;
    record.idle = true;
    return record.instead->members.count > 1 ? doubt(evidence, home, record) : NULL;
}

/* A port of 0 is one that cannot be read, and so may be any. */
void host_note_port(struct parent *host, int port)
{
    host->port = port && (!host->port || host->port == port) ? port : SEVERAL_PORTS;
}

const struct record *doubt_port(struct evidence *evidence, const struct record *home, int port)
{
    if (port == SSH_PORT || !record_parent(home) || record_parent(home)->port != SEVERAL_PORTS)
        return NULL;
    return doubt(evidence, home,
                 (struct record){.reason = "that host is reached on more than one port, and this "
                                           "one may be forwarded to another machine",
                                 .odd_port = true});
}

static bool predates(const struct parent *host, int64_t applied)
{
    /* An imported host is older than its entry, which only the service's own clock shows. */
    return host->created ? applied < host->created && (!host->recorded || applied < host->recorded)
                         : applied < host->recorded;
}

const struct record *doubt_age(struct evidence *evidence, const struct node *node,
                               const struct record *home, const char *address)
{
    const struct parent *host = record_parent(home);
    int64_t applied = node->modified > node->created ? node->modified : node->created;
    struct record record = {.reason = "it was last applied before that parent had the address, "
                                      "which then led to another"};

    if (home->claim != CLAIM_LIVES_IN || !host || !applied || node->defines || node->component)
        return NULL;

    const struct node *holder = address ? map_get(&evidence->index->attachments, address) : NULL;
    if (predates(host, applied) || (holder && applied < holder->created))
        return doubt(evidence, home, record);
    if (!holder || applied >= holder->modified)
        return NULL;
    record.reason = "its address was changed after it was last applied, and may then have led to "
                    "another host";
    return doubt_other_hosts(evidence, home, record);
}

const struct record *doubt_copies(struct evidence *evidence, const struct record *home)
{
    const struct pairing *pairing =
        home->provider ? catalog_pairing(evidence->catalog, home->provider->package) : NULL;
    struct record record = {.spread = true};
    bool on_a_machine = false;

    EACH (parent, home->parents->members)
        on_a_machine |= (*parent)->kind && parent_has_role(*parent, ROLE_HOST) &&
                        !(pairing && parent_has_role(*parent, pairing->role));
    if (on_a_machine) {
        /* Which machines form one cluster of brokers or nodes is not in the state. */
        record.reason = "its provider was configured from it, but the service may be spread over "
                        "other hosts too";
        return doubt_other_hosts(evidence, home, record);
    }
    record.reason = "that server has a replica, which keeps its own copy";
    for (size_t i = 0; i < home->parents->members.count && i < MAX_CANDIDATES; i++)
        if (replicas_of(evidence, home->parents->members.items[i], &record))
            return doubt(evidence, home, record);
    return NULL;
}
