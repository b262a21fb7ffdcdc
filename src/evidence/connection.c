/* By connection: a command lives on the host that its SSH connection leads to. */
#include "evidence/index.h"

#include "base/crypto.h"
#include "base/text.h"
#include "base/url.h"
#include "model/value.h"

#include <stdlib.h>
#include <string.h>

static const char *ssh_name(struct arena *arena, const char *host, int port)
{
    const char *bracketed = strchr(host, ':') ? arena_printf(arena, "[%s]", host) : host;

    return port == SSH_PORT ? arena_printf(arena, "ssh://%s", bracketed)
                            : arena_printf(arena, "ssh://%s:%d", bracketed, port);
}

static int parse_port(const char *text)
{
    char *end;
    double port = text ? strtod(text, &end) : SSH_PORT;

    return port >= 1 && port <= 65535 && (!text || !*end) ? (int)port : 0;
}

const char *ssh_name_normalise(struct arena *arena, const char *text)
{
    if (!text_starts(text, "ssh://") || strchr(text, '?'))
        return NULL;

    const char *host = url_host(arena, text);
    int port = url_port(arena, text);
    return host ? ssh_name(arena, host, port ? port : SSH_PORT) : NULL;
}

static const char *member_text(struct graph *graph, struct span object, const char *name,
                               enum openness *openness)
{
    const char *text = span_text(graph->arena, value_member(graph, object, name, openness));

    return text && *text ? text : NULL;
}

/* Many commands share a host, and parsing its address is the dearest part of reading one. */
static const char *host_of(struct arena *arena, struct map *known, const char *address)
{
    void **place = map_place(arena, known, address);

    if (!*place)
        *place = (void *)address_host(arena, address);
    return *place;
}

/* *openness is that of the host and port alone. */
static bool read_login(struct graph *graph, struct map *hosts, struct span object,
                       struct ssh_login *login, enum openness *openness)
{
    enum openness credentials = VALUE_PLAIN;
    const char *host = member_text(graph, object, "host", openness);

    *login = (struct ssh_login){
        .host = host ? host_of(graph->arena, hosts, host) : NULL,
        .port = parse_port(member_text(graph, object, "port", openness)),
        .user = text_or(member_text(graph, object, "user", &credentials), "root"),
        .host_key = member_text(graph, object, "hostKey", &credentials),
        .password = member_text(graph, object, "password", &credentials),
        .private_key = member_text(graph, object, "privateKey", &credentials),
        .key_password = member_text(graph, object, "privateKeyPassword", &credentials),
        .agent_socket = member_text(graph, object, "agentSocketPath", &credentials),
    };
    return login->host && *login->host && login->port;
}

/*
 * The provider marks every connection secret as a whole, so that says nothing about the host's
 * name. A host that is a secret in its own right is the user's choice, and is never shown.
 */
static struct ssh_route *read_route(struct graph *graph, struct map *hosts, const struct node *node,
                                    const char *input)
{
    enum openness whole = VALUE_PLAIN, names = VALUE_PLAIN;
    struct span connection = value_setting(graph, node, input, &whole);
    struct span proxy = value_member(graph, connection, "proxy", &whole);
    struct ssh_route *route = ARENA_NEW(graph->arena, struct ssh_route);

    if (whole == VALUE_SEALED || !read_login(graph, hosts, connection, &route->target, &names))
        return NULL;
    if (span_is_object(proxy)) {
        struct ssh_login *jump = ARENA_NEW(graph->arena, struct ssh_login);

        if (!read_login(graph, hosts, proxy, jump, &names))
            return NULL;
        route->jump = jump;
    }
    route->secret = names != VALUE_PLAIN;
    return route;
}

static const char *jump_name(struct arena *arena, const struct ssh_route *route)
{
    const struct ssh_login *jump = route->jump;

    return jump ? ssh_name(arena, jump->host, jump->port) + strlen("ssh://") : "";
}

/* One private address can be two machines, behind two jump hosts. Each then needs its own name. */
static void tell_apart(struct arena *arena, struct parent *parent, struct parent *first)
{
    struct parent *both[] = {first, parent};

    if (text_is(jump_name(arena, first->route), jump_name(arena, parent->route)))
        parent->label = parent->selector = parent->route->secret ? parent->label : first->label;
    else
        for (size_t i = 0; i < COUNT_OF(both); i++)
            if (!both[i]->route->secret && !strchr(both[i]->label, '?'))
                both[i]->label = both[i]->selector = arena_printf(
                    arena, "%s?via=%s", both[i]->label, jump_name(arena, both[i]->route));
}

static struct parent *ssh_parent(struct evidence *evidence, const struct node *node,
                                 const struct ssh_route *route)
{
    struct arena *arena = evidence->arena;
    const char *name = ssh_name(arena, route->target.host, route->target.port);
    const char *key = arena_printf(arena, "%s\n%s\n%s\n%d", name, jump_name(arena, route),
                                   text_or(route->target.host_key, ""), route->secret);
    struct parent *parent = map_get(&evidence->parents_by_key, key);

    if (parent)
        return parent;

    /* A digest of an address could be reversed by trying them all; one of the node cannot. */
    struct bytes seed[] = {bytes_of(node->label), bytes_of(text_or(node->id, ""))};
    parent = parent_add(evidence, key,
                        route->secret ? arena_printf(arena, "ssh://secret-%.8s",
                                                     crypto_sha256(arena, seed, COUNT_OF(seed)))
                                      : name);
    parent->route = route;
    *map_place(arena, &evidence->parents_by_key, key) = parent;
    LIST_PUSH(arena, parent->addresses, name);

    void **first = map_place(arena, &evidence->index->ssh_hosts, name);
    if (*first)
        tell_apart(arena, parent, *first);
    else
        *first = parent;
    return parent;
}

static void note_port(struct evidence *evidence, const struct ssh_login *login)
{
    const struct parent_set *owners = parents_at(evidence, login->host, ROLE_HOST);

    EACH (owner, owners->members)
        host_note_port(*owner, login->port);
}

static set_list connection_sources(struct evidence *evidence, const struct node *node)
{
    const char *input = ties_of(evidence, node)->traits->connection;

    return edges_reach(evidence, node, &(string_list){&input, 1, 1}, ROLE_HOST);
}

void connections_read(struct evidence *evidence)
{
    struct graph *graph = evidence->graph;
    struct index *index = evidence->index;
    struct map hosts = {0};

    EACH (node, graph->nodes) {
        const char *input = ties_of(evidence, *node)->traits->connection;

        if (!input)
            continue;
        if (!index->routes)
            index->routes = arena_array(graph->arena, graph->nodes.count, sizeof(void *));

        const struct ssh_route *route = index->routes[(*node)->index] =
            read_route(graph, &hosts, *node, input);
        set_list sources = route ? (set_list){0} : connection_sources(evidence, *node);
        EACH (set, sources)
            EACH (host, (*set)->members)
                host_note_port(*host, 0);
        if (route)
            note_port(evidence, &route->target);
        if (route && route->jump)
            note_port(evidence, route->jump);
    }
}

static const struct record *add(struct evidence *evidence, record_list *records,
                                struct record record)
{
    const struct parent *parent = record_parent(&record);

    record.rule = RULE_CONNECTION;
    if (record.claim == CLAIM_LIVES_IN && parent && !parent->kind && !parent->route)
        record.grade = GRADE_POSSIBLE;
    LIST_PUSH(evidence->arena, *records, record_new(evidence->arena, record));
    return records->items[records->count - 1];
}

static record_list sealed_records(struct evidence *evidence, const set_list *sources)
{
    struct record record = {.reason = "its connection came from more than one host, and cannot be "
                                      "opened to tell which it leads to"};
    record_list records = {0};

    if (sets_sole(sources))
        record = (struct record){
            .grade = GRADE_PROBABLE,
            .reason = "its connection came from it, but cannot be opened to check the host"};
    record.parents = set_union(evidence->arena, sources);
    if (sources->count)
        add(evidence, &records, record);
    return records;
}

static void add_host(struct evidence *evidence, const struct node *node, record_list *records,
                     struct record record)
{
    const struct ssh_login *target = &evidence->index->routes[node->index]->target;

    record.odd_port = target->port != SSH_PORT;

    const struct record *home = add(evidence, records, record);
    const struct record *doubts[] = {doubt_port(evidence, home, target->port),
                                     doubt_age(evidence, node, home, target->host)};
    for (size_t i = 0; i < COUNT_OF(doubts); i++)
        if (doubts[i])
            LIST_PUSH(evidence->arena, *records, doubts[i]);
}

record_list connection_records(struct evidence *evidence, const struct node *node)
{
    record_list records = {0};

    if (!ties_of(evidence, node)->traits->connection)
        return records;

    const struct ssh_route *route = evidence->index->routes[node->index];
    set_list sources = connection_sources(evidence, node);
    if (!route)
        return sealed_records(evidence, &sources);

    struct parent_set *owners = parents_at(evidence, route->target.host, ROLE_HOST);
    struct parent_set *matching = reached_within(evidence, owners);
    struct parent_set *jumps =
        route->jump ? reached_within(evidence, parents_at(evidence, route->jump->host, ROLE_HOST))
                    : NULL;
    struct parent *bastion = jumps && jumps->members.count == 1 ? jumps->members.items[0] : NULL;

    if (matching->members.count) {
        add_host(evidence, node, &records,
                 (struct record){.grade = GRADE_PROVED,
                                 .parents = matching,
                                 .reason = matching->members.count == 1
                                               ? "its connection came from it, and leads to its "
                                                 "address"
                                               : "its connection fits more than one host"});
    } else {
        EACH (set, sources)
            if ((*set)->members.count > 1 || (*set)->members.items[0] != bastion)
                add(evidence, &records,
                    (struct record){.parents = *set,
                                    .reason = "its connection came from it, but leads to an "
                                              "address that is not among its own"});
        if (owners->members.count)
            add_host(evidence, node, &records,
                     (struct record){.grade = GRADE_PROBABLE,
                                     .parents = owners,
                                     .reason = "its connection leads to its address, but no edge "
                                               "shows that it came from it"});
    }
    if (!matching->members.count || evidence->index->keep_ssh_names) {
        struct parent *address = ssh_parent(evidence, node, route);

        if (owners->members.count)
            address->same_address_as = owners->members.items[0];
        add(evidence, &records,
            (struct record){.grade = GRADE_PROVED,
                            .parents = &address->alone,
                            .reason = "its connection leads there",
                            .idle = records.count > 0});
    }
    if (bastion)
        add(evidence, &records,
            (struct record){.claim = CLAIM_OUTLIVES,
                            .grade = GRADE_PROVED,
                            .parents = &bastion->alone,
                            .reason = "it only used it as a bastion"});
    return records;
}

void source_connection(struct evidence *evidence, const struct node *node)
{
    struct ties *ties = ties_of(evidence, node);
    record_list records = connection_records(evidence, node);

    EACH (record, records)
        evidence_add(evidence, node, *record);
    if (ties->traits->connection && !records.count)
        ties->unlinked = "its connection cannot be opened, and no edge leads from it to a host";
}
