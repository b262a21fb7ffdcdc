/*
 * An SSH client on libssh2. Sockets are non-blocking and every wait ends at the client's deadline.
 * A client belongs to one thread.
 */
#ifndef STATEFIX_ADAPTERS_PROBE_SSH_SSH_H
#define STATEFIX_ADAPTERS_PROBE_SSH_SSH_H

#include "adapters/probe/probes.h"
#include "base/workers.h"

#include <libssh2.h>

/* What all clients of a run share, and only read. */
struct ssh_settings {
    string_list known_hosts; /* lines */
    bool records_chosen;     /* in statefix.yaml, so that no others count */
    const char *config;      /* the path of ~/.ssh/config, if it and ssh exist */
    int64_t timeout;
};

struct ssh_hop {
    LIBSSH2_SESSION *session;
    LIBSSH2_CHANNEL *tunnel; /* of the hop before, when this one goes through it */
    bool key_known;
    const char *fingerprint;
};

struct ssh_client {
    struct arena *arena;
    const struct ssh_settings *settings;
    struct gate *gate; /* limits the logins under way at one jump host; may be NULL */
    int64_t deadline;
    int socket;
    struct ssh_hop jump, target;
};

/* client.c. No error names a host, since a host's name may be a secret. */
const struct ssh_settings *ssh_settings(struct probe_context *context);

/* Adds the lines of those files that can be read. */
void ssh_read_known_hosts(struct arena *arena, const string_list *files, string_list *lines);

/* Reaches the target and checks its key, logging in only at a jump host. Always ssh_close(). */
int ssh_open(struct ssh_client *client, const struct ssh_route *route, struct error *err);
void ssh_close(struct ssh_client *client);

/* Waits until a call that returned EAGAIN is worth repeating. False once the deadline has passed.
 */
bool ssh_wait(struct ssh_client *client);
int ssh_timed_out(const struct ssh_client *client, struct error *err);

/* Repeats a libssh2 call for as long as it would block. On a timeout, `code` stays EAGAIN. */
#define SSH_REPEAT(client, code, call)                                                             \
    do {                                                                                           \
        (code) = (call);                                                                           \
    } while ((code) == LIBSSH2_ERROR_EAGAIN && ssh_wait(client))

/*
 * config.c: completes a route from ~/.ssh/config. What the route already has stands; a port of 0
 * and a NULL user are open, and end as 22 and root if the file does not say.
 */
int ssh_route_resolve(struct ssh_client *client, struct ssh_route *route, struct error *err);

/* host_key.c */
struct ssh_record {
    string_list types, keys; /* in step; keys in base64 */
    string_list revoked;
    const char *source;
};

struct ssh_record ssh_record_for(const struct ssh_client *client, const struct ssh_login *login);
/* Host key algorithms, with those of the recorded keys first. */
const char *ssh_key_preference(struct arena *arena, LIBSSH2_SESSION *session,
                               const struct ssh_record *record);
int ssh_check_host_key(struct ssh_client *client, struct ssh_hop *hop,
                       const struct ssh_record *record, struct error *err);

/* login.c. Refuses unless the hop's key is known. */
int ssh_log_in(struct ssh_client *client, struct ssh_hop *hop, const struct ssh_login *login,
               struct error *err);

/* command.c: runs a command at the target. *output has both of its streams. */
int ssh_run(struct ssh_client *client, const struct ssh_login *login, const char *command,
            int *status, const char **output, struct error *err);

#endif
