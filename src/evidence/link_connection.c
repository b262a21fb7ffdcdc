/* By connection: a command lives on the host that its SSH connection leads to. */
#include "evidence/linker.h"

#include "base/crypto.h"
#include "base/text.h"
#include "model/value.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SSH_PORT 22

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

    return port >= 1 && port <= 65535 && (!text || !*end || text_is(end, "/")) ? (int)port : 0;
}

const char *ssh_name_normalise(struct arena *arena, const char *text)
{
    if (!text_starts(text, "ssh://") || strchr(text, '?'))
        return NULL;

    const char *authority = text + strlen("ssh://");
    const char *bracket = strchr(authority, ']');
    const char *colon = strchr(bracket ? bracket : authority, ':');
    int port = parse_port(colon ? colon + 1 : NULL);
    return port ? ssh_name(arena, address_host(arena, text), port) : NULL;
}

static const char *member_text(struct graph *graph, struct span object, const char *name,
                               enum openness *openness)
{
    const char *text = span_text(graph->arena, value_member(graph, object, name, openness));

    return text && *text ? text : NULL;
}

/* *openness is that of the host and port alone. */
static bool read_login(struct graph *graph, struct span object, struct ssh_login *login,
                       enum openness *openness)
{
    enum openness credentials = VALUE_PLAIN;
    const char *host = member_text(graph, object, "host", openness);

    *login = (struct ssh_login){
        .host = host ? address_host(graph->arena, host) : NULL,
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
static struct ssh_route *read_route(struct graph *graph, const struct node *node, const char *input)
{
    enum openness whole = VALUE_PLAIN, names = VALUE_PLAIN;
    struct span connection = value_setting(graph, node, input, &whole);
    struct span proxy = value_member(graph, connection, "proxy", &whole);
    struct ssh_route *route = ARENA_NEW(graph->arena, struct ssh_route);

    if (whole == VALUE_SEALED || !read_login(graph, connection, &route->target, &names))
        return NULL;
    if (span_is_object(proxy)) {
        struct ssh_login *jump = ARENA_NEW(graph->arena, struct ssh_login);

        if (!read_login(graph, proxy, jump, &names))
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

    void **first = map_place(arena, &evidence->linker->ssh_hosts, name);
    if (*first)
        tell_apart(arena, parent, *first);
    else
        *first = parent;
    return parent;
}

static void add(struct evidence *evidence, const struct node *node, enum strength strength,
                struct parent_set *parents, const char *why)
{
    if (parents->members.count == 1)
        parents = &parents->members.items[0]->alone;
    link_add(evidence, &ties_of(evidence, node)->links,
             (struct link){
                 .rule = RULE_CONNECTION, .strength = strength, .parents = parents, .why = why});
}

static void link_to_address(struct evidence *evidence, const struct node *node,
                            const struct ssh_route *route, struct parent *owner, bool idle)
{
    struct parent *parent = ssh_parent(evidence, node, route);
    link_list *links = &ties_of(evidence, node)->links;

    if (owner)
        parent->same_address_as = owner;
    add(evidence, node, LINK_CERTAIN, &parent->alone, "its connection leads there");
    links->items[links->count - 1].idle = idle;
}

static void link_sealed(struct evidence *evidence, const struct node *node, const set_list *sources)
{
    struct parent *sole = sources_sole(sources);
    struct ties *ties = ties_of(evidence, node);

    if (sole)
        add(evidence, node, LINK_PROBABLE, &sole->alone,
            "its connection came from it, but cannot be opened to check the host");
    else if (sources->count)
        link_add_doubts(evidence, &ties->links, sources,
                        (struct link){.rule = RULE_CONNECTION,
                                      .why = "its connection came from more than one host, and "
                                             "cannot be opened to tell which it leads to"});
    else
        ties->unlinked = "its connection cannot be opened, and no edge leads from it to a host";
}

static struct parent_set *hosts_at(struct evidence *evidence, const char *address)
{
    struct parent_set *hosts = set_new(evidence->arena);
    const struct parent_set *all = parents_at(evidence, address);

    if (all)
        EACH (parent, all->members)
            if (parent_has_role(*parent, ROLE_HOST))
                set_add(evidence->arena, hosts, *parent);
    return hosts;
}

/* For a connection that does not lead to a host it came from. Returns whether any is in doubt. */
static bool doubt_sources(struct evidence *evidence, const struct node *node,
                          const set_list *sources, const struct parent *bastion)
{
    bool any = false;

    EACH (set, *sources) {
        if ((*set)->members.count == 1 && (*set)->members.items[0] == bastion)
            continue;
        add(evidence, node, LINK_DOUBTFUL, *set,
            "its connection came from it, but leads to an address that is not among its own");
        any = true;
    }
    return any;
}

static void link_open(struct evidence *evidence, const struct node *node, const set_list *sources,
                      const struct ssh_route *route)
{
    struct parent_set *owners = hosts_at(evidence, route->target.host);
    struct parent_set *matching = sources_within(evidence, owners);
    struct parent *bastion = NULL;
    bool in_doubt = false;

    if (route->jump) {
        const struct parent_set *jumps =
            sources_within(evidence, hosts_at(evidence, route->jump->host));

        bastion = jumps->members.count == 1 ? jumps->members.items[0] : NULL;
    }
    if (matching->members.count) {
        add(evidence, node, LINK_CERTAIN, matching,
            matching->members.count == 1 ? "its connection came from it, and leads to its address"
                                         : "its connection fits more than one host");
    } else {
        in_doubt = doubt_sources(evidence, node, sources, bastion);
        if (owners->members.count)
            add(evidence, node, LINK_PROBABLE, owners,
                "its connection leads to its address, but no edge shows that it came from it");
    }
    if (bastion)
        add(evidence, node, LINK_OUTLIVES, &bastion->alone, "it only used it as a bastion");

    struct parent *owner = owners->members.count ? owners->members.items[0] : NULL;
    if (!matching->members.count || evidence->linker->keep_ssh_names)
        link_to_address(evidence, node, route, owner, owner || in_doubt);
}

void link_by_connection(struct evidence *evidence, const struct node *node)
{
    const char *input = ties_of(evidence, node)->traits->connection;

    if (!input)
        return;

    const struct ssh_route *route = read_route(evidence->graph, node, input);
    string_list inputs = {&input, 1, 1};
    set_list sources = sources_of(evidence, node, &inputs, ROLE_HOST);
    if (route)
        link_open(evidence, node, &sources, route);
    else
        link_sealed(evidence, node, &sources);
}
