/*
 * Resources that exist to run provisioners. State records neither their scripts nor their
 * connections, so the most that can be said is that one probably ran on a host.
 */
#include "evidence/index.h"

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
    if (!size || size > LONGEST_TOKEN || !map_may_have(&search->evidence->index->by_address, size))
        return;
    for (size_t i = 0; i < size; i++)
        lower[i] = (char)tolower((unsigned char)token[i]);
    lower[size] = '\0';

    const struct parent_set *hosts = map_get(&search->evidence->index->by_address, lower);
    if (hosts)
        EACH (host, hosts->members)
            if (parent_has_role(*host, ROLE_HOST) && is_reached(search->evidence, *host))
                set_add(search->evidence->arena, search->found, *host);
}

static inline bool in_token(char byte, bool ipv6)
{
    bool is_alphanumeric = (unsigned)((byte | ' ') - 'a') < 26 || (unsigned)(byte - '0') < 10;

    return is_alphanumeric || (ipv6 ? byte == ':' : byte == '.' || byte == '_' || byte == '-');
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
        map_get(&evidence->index->by_module,
                arena_printf(evidence->arena, "%zu %s", group->index, module->address));
    *narrowed |= !near || near->members.count < all->members.count;
    return near;
}

void source_provisioner(struct evidence *evidence, const struct node *node)
{
    set_list hosts = {0};
    bool narrowed = false;

    if (!ties_of(evidence, node)->traits->provisioner ||
        !edges_reach(evidence, node, NULL, ROLE_HOST).count)
        return;

    struct copy_search search = {evidence, set_new(evidence->arena)};
    struct record record = {.rule = RULE_PROVISIONER,
                            .reason = "it depends on several hosts, and the state does not show "
                                      "which it ran on"};
    value_any_text(evidence->graph, node, find_copies, &search);
    record.copied = search.found->members.count > 0;
    if (record.copied) {
        LIST_PUSH(evidence->arena, hosts, search.found);
        record.reason = "it holds the id or address of more than one host";
    } else {
        EACH (edge, node->edges) {
            struct parent_set *set = hosts_in_reach(evidence, node, edge->target, &narrowed);

            if (set && set->members.count)
                LIST_PUSH(evidence->arena, hosts, set);
        }
    }
    if (sets_sole(&hosts)) {
        hosts.count = 1;
        record.grade = sets_sole(&hosts)->kind ? GRADE_PROBABLE : GRADE_POSSIBLE;
        record.reason = narrowed ? "it probably ran there: they share a module instance"
                                 : "it probably ran there: it depends on no other host";
        if (record.copied)
            record.reason = "it probably ran there: it holds its id or address";
    }
    EACH (set, hosts) {
        record.parents = *set;
        evidence_add(evidence, node, record_new(evidence->arena, record));
    }
}
