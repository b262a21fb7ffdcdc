/* Connecting: the socket, the handshake, and the tunnel through a jump host. */
#include "adapters/probe/ssh/ssh.h"

#include "base/file.h"
#include "base/instant.h"
#include "base/platform.h"
#include "base/process.h"
#include "base/text.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Data for a tunnel can lie in libssh2's buffers, where poll() does not see it. */
#define LONGEST_POLL 100
#define JUMP_TRIES 3
#define JUMP_PAUSE 200

#if LIBSSH2_VERSION_NUM >= 0x010b01
#define SET_CALLBACK(session, kind, function)                                                      \
    libssh2_session_callback_set2(session, kind, (libssh2_cb_generic *)(function))
#else
#define SET_CALLBACK(session, kind, function)                                                      \
    libssh2_session_callback_set(session, kind, (void *)(function))
#endif

static void stop_library(void *unused)
{
    (void)unused;
    libssh2_exit();
}

void ssh_read_known_hosts(struct arena *arena, const string_list *files, string_list *lines)
{
    EACH (file, *files) {
        struct error ignored; /* a host that is on no record is simply not trusted */
        struct bytes text;

        if (file_read(arena, path_from(arena, ".", *file), &text, &ignored) < 0)
            continue;

        string_list own = text_split(arena, text.data, "\r\n");
        EACH (line, own)
            LIST_PUSH(arena, *lines, *line);
    }
}

const struct ssh_settings *ssh_settings(struct probe_context *context)
{
    struct ssh_settings *settings = probe_session(context, "ssh", sizeof *settings);
    struct arena *arena = context->arena;
    string_list files =
        document_texts(arena, json_object_get(context->config, "ssh"), "known_hosts");

    if (settings->timeout)
        return settings;
    settings->timeout = context->timeout;
    if (libssh2_init(0) != 0)
        memory_exhausted();
    arena_defer(arena, stop_library, NULL);
    settings->records_chosen = files.count;
    if (!files.count) {
        LIST_PUSH(arena, files, path_from(arena, ".", "~/.ssh/known_hosts"));
        LIST_PUSH(arena, files, "/etc/ssh/ssh_known_hosts");
    }
    ssh_read_known_hosts(arena, &files, &settings->known_hosts);

    const char *config = path_from(arena, ".", "~/.ssh/config");
    if (file_exists(config) && process_find(arena, "ssh"))
        settings->config = config;
    return settings;
}

int ssh_timed_out(const struct ssh_client *client, struct error *err)
{
    return error_set(err, "timed out after %s",
                     duration_format(client->arena, client->settings->timeout));
}

bool ssh_wait(struct ssh_client *client)
{
    LIBSSH2_SESSION *outermost =
        client->jump.session ? client->jump.session : client->target.session;
    bool sending = libssh2_session_block_directions(outermost) & LIBSSH2_SESSION_BLOCK_OUTBOUND;
    struct pollfd wanted = {client->socket, sending ? POLLOUT : POLLIN, 0};
    int64_t left = client->deadline - instant_ticks();

    if (left > 0)
        poll(&wanted, 1, left < LONGEST_POLL ? (int)left : LONGEST_POLL);
    return left > 0;
}

/* Returns 0 or an errno value. */
static int connect_to(struct ssh_client *client, const struct addrinfo *address, int64_t patience)
{
    struct pollfd wanted = {platform_socket(address->ai_family), POLLOUT, 0};
    socklen_t size = sizeof(int);
    int code = 0;

    if (wanted.fd < 0)
        return errno;
    if (connect(wanted.fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS)
        code = errno;
    else if (poll(&wanted, 1, patience > 0 ? (int)patience : 0) <= 0 ||
             getsockopt(wanted.fd, SOL_SOCKET, SO_ERROR, &code, &size) < 0)
        code = ETIMEDOUT;
    if (code)
        close(wanted.fd);
    else
        client->socket = wanted.fd;
    return code;
}

static int dial(struct ssh_client *client, const struct ssh_login *login, struct error *err)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *addresses;
    int code = getaddrinfo(login->host, arena_printf(client->arena, "%d", login->port), &hints,
                           &addresses);

    if (code)
        return error_set(err, "no such name (%s)", gai_strerror(code));
    /* An address that is silent must leave time for the next. */
    for (const struct addrinfo *address = addresses; address && client->socket < 0;
         address = address->ai_next)
        code = connect_to(client, address,
                          (client->deadline - instant_ticks()) / (address->ai_next ? 2 : 1));
    freeaddrinfo(addresses);
    if (code == ETIMEDOUT)
        return ssh_timed_out(client, err);
    if (code == ECONNREFUSED)
        return error_set(err, "connection refused");
    errno = code;
    return code ? error_errno(err, "cannot connect") : 0;
}

static ssize_t tunnel_result(ssize_t result)
{
    return result >= 0 ? result : result == LIBSSH2_ERROR_EAGAIN ? -EAGAIN : -EPIPE;
}

static LIBSSH2_SEND_FUNC(send_through)
{
    (void)socket, (void)flags;
    return tunnel_result(
        libssh2_channel_write(((struct ssh_hop *)*abstract)->tunnel, buffer, length));
}

static LIBSSH2_RECV_FUNC(receive_through)
{
    LIBSSH2_CHANNEL *tunnel = ((struct ssh_hop *)*abstract)->tunnel;
    ssize_t got = libssh2_channel_read(tunnel, buffer, length);

    (void)socket, (void)flags;
    return got == 0 && !libssh2_channel_eof(tunnel) ? -EAGAIN : tunnel_result(got);
}

static int shake_hands(struct ssh_client *client, struct ssh_hop *hop,
                       const struct ssh_login *login, struct error *err)
{
    struct ssh_record record = ssh_record_for(client, login);
    int code;

    if (!(hop->session = libssh2_session_init_ex(NULL, NULL, NULL, hop)))
        memory_exhausted();
    libssh2_session_set_blocking(hop->session, 0);
    if (hop->tunnel) {
        SET_CALLBACK(hop->session, LIBSSH2_CALLBACK_SEND, send_through);
        SET_CALLBACK(hop->session, LIBSSH2_CALLBACK_RECV, receive_through);
    }
    libssh2_session_method_pref(hop->session, LIBSSH2_METHOD_HOSTKEY,
                                ssh_key_preference(client->arena, hop->session, &record));
    SSH_REPEAT(client, code, libssh2_session_handshake(hop->session, client->socket));
    if (code == LIBSSH2_ERROR_EAGAIN)
        return ssh_timed_out(client, err);
    if (code == LIBSSH2_ERROR_KEX_FAILURE)
        return error_set(err,
                         "a server answered, but shares no algorithm with libssh2 %s (before 1.11 "
                         "it cannot use a host key that is only RSA)",
                         libssh2_version(0));
    if (code)
        return error_set(err, "something answered, but the SSH handshake failed");
    return ssh_check_host_key(client, hop, &record, err);
}

static bool pass_gate(struct ssh_client *client)
{
    if (!gate_enter(client->gate, client->settings->timeout))
        return false;
    client->deadline = instant_ticks() + client->settings->timeout;
    return true;
}

/* A busy sshd hangs up on newcomers at random, and counts a login as pending for a little after. */
static int greet_jump_host(struct ssh_client *client, const struct ssh_login *login,
                           struct error *err)
{
    for (int tries = 1;; tries++) {
        if (dial(client, login, err) < 0)
            return -1;
        if (shake_hands(client, &client->jump, login, err) == 0)
            return 0;
        if (client->jump.fingerprint || tries == JUMP_TRIES ||
            client->deadline - instant_ticks() <= JUMP_PAUSE)
            return -1;
        ssh_close(client);
        client->socket = -1;
        client->jump = (struct ssh_hop){0};
        poll(NULL, 0, JUMP_PAUSE);
    }
}

static int enter_jump_host(struct ssh_client *client, const struct ssh_login *login,
                           struct error *err)
{
    int result = 0;

    if (client->gate && !pass_gate(client))
        return ssh_timed_out(client, err);
    if (greet_jump_host(client, login, err) < 0 ||
        ssh_log_in(client, &client->jump, login, err) < 0)
        result = -1;
    if (client->gate)
        gate_leave(client->gate);
    return result;
}

static int open_tunnel(struct ssh_client *client, const struct ssh_login *target, struct error *err)
{
    LIBSSH2_SESSION *session = client->jump.session;
    int code;

    SSH_REPEAT(
        client, code,
        (client->target.tunnel = libssh2_channel_direct_tcpip(session, target->host, target->port))
            ? 0
            : libssh2_session_last_errno(session));
    if (code == LIBSSH2_ERROR_EAGAIN)
        return ssh_timed_out(client, err);
    if (!client->target.tunnel)
        return error_set(err, "the jump host could not connect to it (refused, no such name, or "
                              "forwarding is not allowed)");
    return 0;
}

int ssh_open(struct ssh_client *client, const struct ssh_route *route, struct error *err)
{
    client->deadline = instant_ticks() + client->settings->timeout;
    client->socket = -1;
    client->jump = client->target = (struct ssh_hop){0};
    if (route->jump && enter_jump_host(client, route->jump, err) < 0)
        return error_wrap(err, "its jump host");
    if ((route->jump ? open_tunnel(client, &route->target, err)
                     : dial(client, &route->target, err)) < 0)
        return -1;
    return shake_hands(client, &client->target, &route->target, err);
}

void ssh_close(struct ssh_client *client)
{
    struct ssh_hop *hops[] = {&client->target, &client->jump};

    for (size_t i = 0; i < COUNT_OF(hops); i++)
        if (hops[i]->fingerprint)
            libssh2_session_disconnect(hops[i]->session, "statefix is done");
    /* With the socket shut, freeing a session fails at once where it would wait for the peer. */
    if (client->socket >= 0)
        shutdown(client->socket, SHUT_RDWR);
    for (size_t i = 0; i < COUNT_OF(hops); i++)
        for (int tries = 0; hops[i]->session && tries < 100; tries++)
            if (libssh2_session_free(hops[i]->session) != LIBSSH2_ERROR_EAGAIN)
                break;
    if (client->socket >= 0)
        close(client->socket);
}
