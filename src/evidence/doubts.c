/* Reasons to think that a resource is not, or not only, where a record puts it. */
#include "evidence/index.h"

#include "base/text.h"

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

const struct record *doubt_age(struct evidence *evidence, const struct node *node,
                               const struct record *home)
{
    const struct parent *host = record_parent(home);
    int64_t applied = node->modified > node->created ? node->modified : node->created;

    /* An imported host is older than its entry, which only the service's own clock shows. */
    if (home->claim != CLAIM_LIVES_IN || !host || !applied || node->defines || node->component ||
        applied >= host->recorded || (host->created && applied >= host->created))
        return NULL;
    return doubt(evidence, home,
                 (struct record){.reason = "it was last applied before that parent was made, so "
                                           "the address then led to another"});
}

static const struct record *doubt_replicas(struct evidence *evidence, const struct record *home)
{
    struct arena *arena = evidence->arena;
    struct parent *server = record_parent(home);
    const char *id = fields_get(&server->fields, "id");
    string_list names = parent_replication(evidence, server);
    struct record record = {.instead = set_new(arena),
                            .reason = "that server has a replica, which keeps its own copy",
                            .spread = true};
    size_t listed = names.count;
    bool unseen = false;

    if (id)
        LIST_PUSH(arena, names, id);
    for (size_t i = 0; i < names.count; i++) {
        const struct parent_set *peers = map_get(&evidence->index->by_replication, names.items[i]);

        unseen |= i < listed && (!peers || peers->members.count < 2);
        if (peers)
            EACH (peer, peers->members)
                if (*peer != server)
                    set_add(arena, record.instead, *peer);
    }
    EACH (peer, record.instead->members)
        EACH (entry, (*peer)->entries)
            LIST_PUSH(arena, record.cites, (*entry)->group);
    if (unseen)
        record.instead = NULL;
    return unseen || record.cites.count ? doubt(evidence, home, record) : NULL;
}

const struct record *doubt_copies(struct evidence *evidence, const struct record *home)
{
    const struct pairing *pairing =
        home->provider ? catalog_pairing(evidence->catalog, home->provider->package) : NULL;
    const struct parent *first = home->parents->members.items[0];

    if (record_parent(home) && first->kind && first->kind->replication.count)
        return doubt_replicas(evidence, home);
    if (!first->kind || !parent_has_role(first, ROLE_HOST) ||
        (pairing && parent_has_role(first, pairing->role)) ||
        evidence->index->hosts.members.count < 2)
        return NULL;
    /* Which machines form one cluster of brokers or nodes is not in the state. */
    return doubt(evidence, home,
                 (struct record){.instead = &evidence->index->hosts,
                                 .reason = "its provider was configured from it, but the service "
                                           "may be spread over other hosts too",
                                 .spread = true,
                                 .idle = true});
}
