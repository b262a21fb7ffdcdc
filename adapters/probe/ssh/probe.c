/*
 * The SSH probe. It can show that a host is there, and never that it is not: a refusal, silence or
 * a missing name all fit a firewall or a stopped machine. It does not log in to the host itself.
 */
#include "adapters/probe/ssh/ssh.h"

#include "base/text.h"
#include "base/workers.h"

/* A thread each, since resolving a name blocks. This many sockets fit the usual limit on files. */
#define MAX_AT_ONCE 256
#define PROGRAMS_AT_ONCE 8
/* sshd starts to drop connections once ten have not yet logged in. */
#define LOGINS_PER_JUMP_HOST 8

struct visit {
    struct arena arena;
    struct ssh_client client;
    struct probe_request *request;
    struct ssh_route configured; /* as ~/.ssh/config has it */
    struct gate *configured_gate, *recorded_gate;
    const struct ssh_route *taken;
    const char *config_problem, *failure;
};

static void resolve(void *visits, size_t index)
{
    struct visit *visit = &((struct visit *)visits)[index];
    struct error err;

    visit->configured = *visit->request->route;
    /* A state cannot tell the default port from one that was chosen. */
    if (visit->configured.target.port == 22)
        visit->configured.target.port = 0;
    if (ssh_route_resolve(&visit->client, &visit->configured, &err) < 0)
        visit->config_problem = arena_strdup(&visit->arena, err.text);
}

static bool try_route(struct visit *visit, const struct ssh_route *route, struct gate *gate)
{
    struct error err;

    visit->client.gate = gate;

    bool reached = ssh_open(&visit->client, route, &err) == 0;
    ssh_close(&visit->client);
    if (reached || !visit->failure) {
        visit->taken = route;
        visit->failure = reached ? NULL : arena_strdup(&visit->arena, err.text);
    }
    return reached;
}

static bool is_same_place(const struct ssh_login *left, const struct ssh_login *right)
{
    return left && right ? text_is(left->host, right->host) && left->port == right->port
                         : left == right;
}

/* Terraform and Pulumi read no ssh_config, so the way that the state records is tried as well. */
static void knock(void *visits, size_t index)
{
    struct visit *visit = &((struct visit *)visits)[index];
    const struct ssh_route *recorded = visit->request->route, *configured = &visit->configured;

    if (!visit->config_problem && (try_route(visit, configured, visit->configured_gate) ||
                                   (is_same_place(&configured->target, &recorded->target) &&
                                    is_same_place(configured->jump, recorded->jump))))
        return;
    try_route(visit, recorded, visit->recorded_gate);
}

static struct gate *gate_for(struct arena *arena, struct map *gates, const struct ssh_login *jump)
{
    if (!jump)
        return NULL;

    void **place = map_place(arena, gates, arena_printf(arena, "%s %d", jump->host, jump->port));

    if (!*place)
        *place = gate_new(arena, LOGINS_PER_JUMP_HOST);
    return *place;
}

static void report(struct probe_context *context, const struct visit *visit)
{
    const struct ssh_hop *target = &visit->client.target;
    const char *way = visit->taken->jump ? "SSH through its jump host" : "SSH";

    if (visit->failure)
        probe_answer(context, visit->request, PROBE_UNKNOWN, "%s: %s%s%s", way, visit->failure,
                     visit->config_problem ? "; and " : "", text_or(visit->config_problem, ""));
    else
        probe_answer(context, visit->request, PROBE_PRESENT, "%s: it answers, with %s (%s)", way,
                     target->key_known ? "the host key on record"
                                       : "a host key that is on no record",
                     target->fingerprint);
    if (context->trace)
        context->trace(visit->request->evidence);
}

static void ask(struct probe_context *context, const probe_request_list *requests)
{
    struct visit *visits = arena_array(context->arena, requests->count, sizeof *visits);
    struct map gates = {0};

    for (size_t i = 0; i < requests->count; i++) {
        visits[i].request = requests->items[i];
        visits[i].client =
            (struct ssh_client){.arena = &visits[i].arena, .settings = ssh_settings(context)};
    }
    workers_run(requests->count, ssh_settings(context)->config ? PROGRAMS_AT_ONCE : 1, resolve,
                visits);
    for (size_t i = 0; i < requests->count; i++) {
        visits[i].configured_gate = gate_for(context->arena, &gates, visits[i].configured.jump);
        visits[i].recorded_gate = gate_for(context->arena, &gates, requests->items[i]->route->jump);
    }
    workers_run(requests->count, MAX_AT_ONCE, knock, visits);
    for (size_t i = 0; i < requests->count; i++) {
        report(context, &visits[i]);
        arena_release(&visits[i].arena);
    }
}

const struct probe ssh_probe = {"ssh", ask};
