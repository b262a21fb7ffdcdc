/* Running one command over SSH. */
#include "adapters/probe/ssh/ssh.h"

#include <string.h>

#define MAX_OUTPUT ((size_t)1 << 20)
#define STEP ((size_t)16 * 1024)

static int read_all(struct ssh_client *client, LIBSSH2_CHANNEL *channel, struct buf *output)
{
    while (output->size < MAX_OUTPUT) {
        ssize_t got;

        SSH_REPEAT(client, got, libssh2_channel_read(channel, buf_reserve(output, STEP), STEP));
        if (got < 0)
            return (int)got;
        buf_advance(output, (size_t)got);
        if (got == 0 && libssh2_channel_eof(channel))
            return 0;
        if (got == 0 && !ssh_wait(client))
            return LIBSSH2_ERROR_EAGAIN;
    }
    return LIBSSH2_ERROR_BUFFER_TOO_SMALL;
}

static int execute(struct ssh_client *client, LIBSSH2_CHANNEL *channel, const char *command,
                   struct buf *output)
{
    int code;

    SSH_REPEAT(client, code,
               libssh2_channel_handle_extended_data2(channel, LIBSSH2_CHANNEL_EXTENDED_DATA_MERGE));
    if (code == 0)
        SSH_REPEAT(client, code,
                   libssh2_channel_process_startup(channel, "exec", 4, command,
                                                   (unsigned)strlen(command)));
    if (code == 0)
        SSH_REPEAT(client, code, libssh2_channel_send_eof(channel));
    if (code == 0)
        code = read_all(client, channel, output);
    /* The exit status may come after the end of the output, but not after the close. */
    if (code == 0)
        SSH_REPEAT(client, code, libssh2_channel_wait_closed(channel));
    return code;
}

int ssh_run(struct ssh_client *client, const struct ssh_login *login, const char *command,
            int *status, const char **output, struct error *err)
{
    LIBSSH2_SESSION *session = client->target.session;
    LIBSSH2_CHANNEL *channel; /* freed with the session */
    struct buf text = {0};
    char *signal = NULL;
    int code;

    if (ssh_log_in(client, &client->target, login, err) < 0)
        return -1;
    SSH_REPEAT(client, code,
               (channel = libssh2_channel_open_session(session))
                   ? 0
                   : libssh2_session_last_errno(session));
    if (channel)
        code = execute(client, channel, command, &text);
    *output = buf_finish(&text, client->arena).data;
    if (code == LIBSSH2_ERROR_EAGAIN)
        return ssh_timed_out(client, err);
    if (code || !channel)
        return error_set(err, "the command could not be run to its end");
    libssh2_channel_get_exit_signal(channel, &signal, NULL, NULL, NULL, NULL, NULL);
    if (signal) {
        libssh2_free(session, signal);
        return error_set(err, "the command was ended by a signal");
    }
    *status = libssh2_channel_get_exit_status(channel);
    return 0;
}
