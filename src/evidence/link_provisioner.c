/*
 * Resources that exist to run provisioners. State records neither their scripts nor their
 * connections, so the most that can be said is that one probably ran on a host.
 */
#include "evidence/linker.h"

#include "base/text.h"
#include "model/value.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_TOKEN 255

struct copy_search {
    struct evidence *evidence;
    struct parent_set *found;
};

static void look_up(struct copy_search *search, const char *token, size_t size)
{
    char lower[LONGEST_TOKEN + 1];

    while (size && token[size - 1] == '.')
        size--;
    if (!size || size > LONGEST_TOKEN || !map_may_have(&search->evidence->linker->by_address, size))
        return;
    for (size_t i = 0; i < size; i++)
        lower[i] = (char)tolower((unsigned char)token[i]);
    lower[size] = '\0';

    const struct parent_set *hosts = parents_at(search->evidence, lower);
    if (hosts)
        EACH (host, hosts->members)
            if (parent_has_role(*host, ROLE_HOST) && is_source(search->evidence, *host))
                set_add(search->evidence->arena, search->found, *host);
}

static inline bool in_token(char byte, bool ipv6)
{
    return isalnum((unsigned char)byte) ||
           (ipv6 ? byte == ':' : byte == '.' || byte == '_' || byte == '-');
}

static void look_up_runs(struct copy_search *search, const char *text, bool ipv6)
{
    while (*text) {
        size_t size = 0;

        while (in_token(text[size], ipv6))
            size++;
        look_up(search, text, size);
        text += size ? size : 1;
    }
}

static bool find_copies(const char *text, void *context)
{
    look_up_runs(context, text, false);
    /* A colon ends "10.0.0.1:22", and is part of an IPv6 address. */
    if (strchr(text, ':'))
        look_up_runs(context, text, true);
    return false;
}

/* An edge names every instance of a module, but a reference from inside one means that one. */
static struct parent_set *hosts_in_reach(struct evidence *evidence, const struct node *node,
                                         const struct group *group, bool *narrowed)
{
    struct parent_set *all = set_with_role(evidence, group, ROLE_HOST);
    const struct module *module = node->module;

    while (module && !text_starts(group->name, module->prefix))
        module = module->outer;
    if (!module || !all->members.count)
        return all;

    struct parent_set *near =
        map_get(&evidence->linker->by_module,
                arena_printf(evidence->arena, "%zu %s", group->index, module->address));
    *narrowed |= !near || near->members.count < all->members.count;
    return near;
}

void link_provisioner(struct evidence *evidence, const struct node *node)
{
    struct ties *ties = ties_of(evidence, node);
    set_list hosts = {0};
    bool narrowed = false;

    if (!ties->traits->provisioner || !sources_of(evidence, node, NULL, ROLE_HOST).count)
        return;

    struct copy_search search = {evidence, set_new(evidence->arena)};
    struct link link = {.rule = RULE_PROVISIONER, .strength = LINK_PROBABLE};
    value_any_text(evidence->graph, node, find_copies, &search);
    if (search.found->members.count) {
        link.copied = true;
        link.parents = search.found;
        link.why = "it holds the id or address of more than one host";
        if (link_parent(&link)) {
            link.parents = &link_parent(&link)->alone;
            link.why = "it probably ran there: it holds its id or address";
        }
        link_add(evidence, &ties->links, link);
        return;
    }
    EACH (edge, node->edges) {
        struct parent_set *set = hosts_in_reach(evidence, node, edge->target, &narrowed);

        if (set && set->members.count)
            LIST_PUSH(evidence->arena, hosts, set);
    }
    if (sources_sole(&hosts)) {
        link.parents = &sources_sole(&hosts)->alone;
        link.why = narrowed ? "it probably ran there: they share a module instance"
                            : "it probably ran there: it depends on no other host";
        link_add(evidence, &ties->links, link);
    } else {
        link.why = "it depends on several hosts, and the state does not show which it ran on";
        link_add_doubts(evidence, &ties->links, &hosts, link);
    }
}
