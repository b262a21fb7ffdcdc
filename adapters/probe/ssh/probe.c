/*
 * The SSH probe. It can show that a host is there, and never that it is not: a refusal, silence or
 * a missing name all fit a firewall or a stopped machine. It does not log in to the host itself.
 */
#include "adapters/probe/ssh/ssh.h"

#include "base/text.h"
#include "base/workers.h"

/* A thread each, since resolving a name blocks. This many sockets fit the usual limit on files. */
#define MAX_AT_ONCE 256
/* sshd starts to drop connections once ten have not yet logged in. */
#define LOGINS_PER_JUMP_HOST 8

struct visit {
    struct arena arena;
    struct ssh_client client;
    struct probe_request *request;
    const char *failure;
};

static void knock(void *visits, size_t index)
{
    struct visit *visit = &((struct visit *)visits)[index];
    struct error err;

    if (ssh_open(&visit->client, visit->request->route, &err) < 0)
        visit->failure = arena_strdup(&visit->arena, err.text);
    ssh_close(&visit->client);
}

static void destroy_gate(void *gate)
{
    sem_destroy(gate);
}

static sem_t *gate_for(struct arena *arena, struct map *gates, const struct ssh_login *jump)
{
    void **place = map_place(arena, gates, arena_printf(arena, "%s %d", jump->host, jump->port));

    if (!*place) {
        *place = ARENA_NEW(arena, sem_t);
        sem_init(*place, 0, LOGINS_PER_JUMP_HOST);
        arena_defer(arena, destroy_gate, *place);
    }
    return *place;
}

static void report(struct probe_context *context, const struct visit *visit)
{
    const struct ssh_hop *target = &visit->client.target;
    const char *way = visit->request->route->jump ? "SSH through its jump host" : "SSH";

    if (visit->failure)
        probe_answer(context, visit->request, PROBE_UNKNOWN, "%s: %s", way, visit->failure);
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
        const struct ssh_login *jump = requests->items[i]->route->jump;

        visits[i].request = requests->items[i];
        visits[i].client =
            (struct ssh_client){.arena = &visits[i].arena,
                                .settings = ssh_settings(context),
                                .gate = jump ? gate_for(context->arena, &gates, jump) : NULL};
    }
    workers_run(requests->count, MAX_AT_ONCE, knock, visits);
    for (size_t i = 0; i < requests->count; i++) {
        report(context, &visits[i]);
        arena_release(&visits[i].arena);
    }
}

const struct probe ssh_probe = {"ssh", ask};
