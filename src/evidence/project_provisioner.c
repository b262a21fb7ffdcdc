/* From the project's files: whether a resource's provisioners ran here, or on which host. */
#include "evidence/origins.h"

#include "base/text.h"
#include "base/url.h"
#include "evidence/naming.h"

#include <stdlib.h>

/* Stands for a port that the files do not give, so that one such port is still one port. */
#define UNKNOWN_PORT 65536

struct reading {
    const struct node *node;
    struct trace host, bastion;
    const char *where;
    size_t local, remote, placed;
    int port;
};

static int port_of(const struct answer *answer)
{
    if (answer->presence != PRESENCE_SET)
        return SSH_PORT;
    return answer->text ? (int)strtol(answer->text, NULL, 10) : UNKNOWN_PORT;
}

static void read_remote(struct evidence *evidence, const struct provisioner *provisioner,
                        struct reading *reading)
{
    struct trace own = {.role = ROLE_HOST};
    int port = port_of(provisioner->port);

    trace_follow(evidence, provisioner->host, &own);
    trace_follow(evidence, provisioner->host, &reading->host);
    trace_follow(evidence, provisioner->bastion_host, &reading->bastion);
    EACH (host, own.parents.members)
        host_note_port(*host, port);
    reading->placed += own.parents.members.count > 0;
    reading->remote++;
    if (port != SSH_PORT)
        reading->port = port;
}

static const struct record *add(struct evidence *evidence, const struct reading *reading,
                                struct record record, const char *reason)
{
    record.rule = RULE_PROVISIONER;
    record.source = SOURCE_PROJECT;
    if (reason)
        record.reason = arena_printf(evidence->arena, "%s (%s)", reason, reading->where);

    const struct record *added = record_new(evidence->arena, record);
    evidence_add(evidence, reading->node, added);
    return added;
}

static void add_host(struct evidence *evidence, struct reading *reading)
{
    struct trace *host = &reading->host;
    struct record record = {
        .parents = &host->parents, .cites = host->groups, .odd_port = reading->port != SSH_PORT};
    const char *reason = "its provisioners connect to it";

    host->rivalled |= reading->placed < reading->remote;
    record.grade = trace_grade(evidence, host, reading->node);
    record.optional = !host->parents.members.items[0]->entries.count;
    if (record.grade < host->most) {
        reason =
            arena_printf(evidence->arena, "%s, but %s", reason, trace_weakness(host, record.grade));
    } else if (reading->local) {
        record.grade = host->most = GRADE_PROBABLE;
        reason = "it probably ran there: some provisioners connect to it, and some run locally";
    }

    const struct record *home = add(evidence, reading, record, reason);
    evidence_add(evidence, reading->node, doubt_port(evidence, home, reading->port));
    add(evidence, reading, placed_apart(evidence, home, host), NULL);
    if (home->grade == GRADE_POSSIBLE)
        add(evidence, reading,
            (struct record){.claim = CLAIM_LIVES_ELSEWHERE, .parents = home->parents}, reason);
}

static void add_records(struct evidence *evidence, struct reading *reading)
{
    const struct trace *host = &reading->host;
    const char *address = host->server ? address_host(evidence->arena, host->server) : NULL;
    struct record outlives = {.claim = CLAIM_OUTLIVES, .grade = GRADE_PROVED};

    if (!reading->remote) {
        add(evidence, reading, outlives,
            reading->local ? "its provisioners run locally" : "it has no provisioner");
    } else if (host->parents.members.count) {
        add_host(evidence, reading);
    } else if (host->broken) {
        add(evidence, reading,
            (struct record){.claim = CLAIM_UNREADABLE,
                            .reason = trace_report_broken(evidence, host->broken)},
            NULL);
    } else if (address && !is_host_name(address) && !url_is_loopback(address) &&
               !parents_at(evidence, address, ROLE_HOST)->members.count && !host->rivalled) {
        add(evidence, reading,
            (struct record){.claim = CLAIM_LIVES_ELSEWHERE, .grade = GRADE_PROVED},
            "its provisioners connect to another address");
    }
    EACH (bastion, reading->bastion.parents.members) {
        outlives.parents = &(*bastion)->alone;
        if (!host->parents.members.count || host->parents.members.items[0] != *bastion)
            add(evidence, reading, outlives, "it only used it as a bastion");
    }
}

void source_project_provisioners(struct evidence *evidence)
{
    struct project *project = evidence->index->around.project;
    LIST(struct reading *) readings = {0};

    EACH (node, evidence->graph->nodes) {
        /* The files describe the object that has the address now. */
        if (!ties_of(evidence, *node)->traits->provisioner || (*node)->superseded ||
            !(*node)->edges.count)
            continue;

        struct provisioners provisioners = project->provisioners(project, *node);
        if (provisioners.unreadable && edges_reach(evidence, *node, NULL, ROLE_HOST).count)
            trace_report_broken(evidence, provisioners.unreadable);
        if (provisioners.unreadable || !provisioners.declared)
            continue;

        struct reading *reading = ARENA_NEW(evidence->arena, struct reading);
        *reading = (struct reading){
            .node = *node,
            .host = {.role = ROLE_HOST},
            .bastion = {.role = ROLE_HOST},
            .where = arena_printf(evidence->arena, "%s:%u", provisioners.file, provisioners.line),
            .port = SSH_PORT};
        EACH (provisioner, provisioners.list)
            if (text_is(provisioner->type, "local-exec"))
                reading->local++;
            else
                read_remote(evidence, provisioner, reading);
        LIST_PUSH(evidence->arena, readings, reading);
    }
    /* Only now is it known on which ports each host is reached. */
    EACH (reading, readings)
        add_records(evidence, *reading);
}
