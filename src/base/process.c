#include "base/process.h"

#include "base/buf.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/platform.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STREAMS 3
#define STEP ((size_t)64 * 1024)
#define LONGEST_COMPLAINT 900

static bool is_program(const char *path)
{
    return access(path, X_OK) == 0 && !file_is_directory(path);
}

/* The link itself is kept: version managers and multi-call programs go by its name. */
static const char *absolute(struct arena *arena, const char *path)
{
    return path_join(arena, path_resolve(arena, path_directory(arena, path)), path_name(path));
}

const char *process_find(struct arena *arena, const char *program)
{
    if (strchr(program, '/'))
        return is_program(program) ? absolute(arena, program) : NULL;
    for (const char *at = text_or(text_from_environment("PATH"), "/usr/bin:/bin"); *at;) {
        size_t size = strcspn(at, ":");
        const char *path = arena_printf(arena, "%.*s/%s", (int)size, at, program);

        if (size && is_program(path))
            return absolute(arena, path);
        at += size + (at[size] == ':');
    }
    return NULL;
}

static char **build_environment(struct arena *arena, const char *const *changes)
{
    string_list result = {0};

    for (char **old = environ; *old; old++) {
        size_t size = strcspn(*old, "=");
        bool changed = false;

        for (const char *const *change = changes; change && *change; change++)
            changed |= strcspn(*change, "=") == size && strncmp(*change, *old, size) == 0;
        if (!changed)
            LIST_PUSH(arena, result, *old);
    }
    for (; changes && *changes; changes++)
        if (strchr(*changes, '='))
            LIST_PUSH(arena, result, *changes);
    LIST_PUSH(arena, result, NULL);
    return (char **)result.items;
}

/* Returns 0 or an errno value. The child starts with default signal handling. */
static int spawn(struct arena *arena, const struct process *process, const char *path,
                 const int ends[STREAMS], pid_t *pid)
{
    char **environment = build_environment(arena, process->environment);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, defaults;
    int code = 0;

    sigemptyset(&none);
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAMS && !code; i++)
        code = posix_spawn_file_actions_adddup2(&actions, ends[i], i);
    if (process->directory && !code)
        code = platform_spawn_in(&actions, process->directory);
    if (!code)
        code = posix_spawn(pid, path, &actions, &attributes, (char **)process->argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static void hang_up(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void feed(int *fd, struct bytes *input)
{
    ssize_t wrote = input->size ? write(*fd, input->data, input->size) : 0;

    if (wrote > 0)
        *input = (struct bytes){input->data + wrote, input->size - (size_t)wrote};
    if (!input->size || (wrote < 0 && errno != EAGAIN && errno != EINTR))
        hang_up(fd);
}

static void drain(int *fd, struct buf *into)
{
    ssize_t got = read(*fd, buf_reserve(into, STEP), STEP);

    if (got > 0)
        buf_advance(into, (size_t)got);
    else if (!got || errno != EINTR)
        hang_up(fd);
}

static int converse(struct arena *arena, struct process *process, struct pollfd ours[STREAMS],
                    struct error *err)
{
    int64_t deadline = instant_ticks() + process->timeout;
    struct buf received[STREAMS] = {{0}};
    struct bytes input = process->input;
    const char *name = process->argv[0];
    int result = 0;

    fcntl(ours[0].fd, F_SETFL, O_NONBLOCK);
    while (result == 0 && (ours[1].fd >= 0 || ours[2].fd >= 0)) {
        int64_t left = deadline - instant_ticks();

        if (process->timeout && left <= 0) {
            result = error_set(err, "%s did not finish within %s", name,
                               duration_format(arena, process->timeout));
        } else if (received[1].size + received[2].size > FILE_MAX_SIZE) {
            result = error_set(err, "%s printed more than 1 GiB", name);
        } else if (poll(ours, STREAMS, process->timeout ? 100 : -1) < 0) {
            result = errno == EINTR ? 0 : error_errno(err, "cannot wait for %s", name);
        } else {
            if (ours[0].revents)
                feed(&ours[0].fd, &input);
            for (int i = 1; i < STREAMS; i++)
                if (ours[i].revents)
                    drain(&ours[i].fd, &received[i]);
        }
    }
    process->output = buf_finish(&received[1], arena);
    process->diagnostics = buf_finish(&received[2], arena);
    return result;
}

int process_run(struct arena *arena, struct process *process, struct error *err)
{
    struct pollfd ours[STREAMS] = {{-1, POLLOUT, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}};
    const char *path = process_find(arena, process->argv[0]);
    int theirs[STREAMS] = {-1, -1, -1}, code = 0, status = 0;
    pid_t pid = 0;

    if (!path)
        return error_set(err, "%s is not installed, or not in PATH", process->argv[0]);
    for (int i = 0; i < STREAMS && !code; i++) {
        int ends[2] = {-1, -1};

        code = platform_pipe(ends) < 0 ? errno : 0;
        ours[i].fd = ends[i == 0];
        theirs[i] = ends[i != 0];
    }
    if (!code)
        code = spawn(arena, process, path, theirs, &pid);
    for (int i = 0; i < STREAMS; i++)
        hang_up(&theirs[i]);

    int result = code ? error_set(err, "cannot run %s: %s", path, strerror(code))
                      : converse(arena, process, ours, err);
    for (int i = 0; i < STREAMS; i++)
        hang_up(&ours[i].fd);
    if (code || pid <= 0)
        return -1;
    if (result < 0)
        kill(pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return error_errno(err, "cannot wait for %s", path);
    process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return result;
}

const char *process_complaint(struct arena *arena, const struct process *process)
{
    struct buf line = {0};
    bool gap = false;

    for (const char *at = process->diagnostics.data; *at && line.size < LONGEST_COMPLAINT; at++) {
        if (text_starts(at, "\x1b[") && at[2 + strspn(at + 2, "0123456789;")] == 'm') {
            at += 2 + strspn(at + 2, "0123456789;");
        } else if ((text_starts(at, "\xe2\x94") || text_starts(at, "\xe2\x95")) && at[2]) {
            at += 2; /* box drawing */
        } else if (isspace((unsigned char)*at)) {
            gap = line.size > 0;
        } else {
            buf_printf(&line, "%s%c", gap ? " " : "", *at);
            gap = false;
        }
    }
    if (!line.size)
        buf_printf(&line, "it exited with status %d", process->status);
    return buf_finish(&line, arena).data;
}

int process_split(struct arena *arena, const char *line, string_list *words, struct error *err)
{
    while (*(line += strspn(line, " \t"))) {
        struct buf word = {0};
        char quote = '\0';

        for (; *line && (quote || !strchr(" \t", *line)); line++) {
            if (*line == quote)
                quote = '\0';
            else if (!quote && (*line == '"' || *line == '\''))
                quote = *line;
            else if (*line == '\\' && line[1] &&
                     (!quote || (quote == '"' && strchr("\"\\", line[1]))))
                buf_putc(&word, *++line);
            else
                buf_putc(&word, *line);
        }
        LIST_PUSH(arena, *words, buf_finish(&word, arena).data);
        if (quote)
            return error_set(err, "a quotation mark is not closed");
    }
    return words->count ? 0 : error_set(err, "the command is empty");
}
