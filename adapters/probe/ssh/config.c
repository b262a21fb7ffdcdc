/* The user's ~/.ssh/config, as `ssh -G` resolves it for one host. */
#include "adapters/probe/ssh/ssh.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* `Match exec` hands the name to a shell, and it may come from a state. */
static bool is_safe(const char *word)
{
    return text_is_word(word, "-._:") && *word != '-';
}

static int ask_ssh(struct ssh_client *client, const struct ssh_login *login, string_list *lines,
                   struct error *err)
{
    struct arena *arena = client->arena;
    const char *argv[10] = {"ssh", "-G", "-F", client->settings->config};
    struct process ssh = {.argv = argv, .timeout = client->settings->timeout};
    size_t count = 4;

    if (login->port) {
        argv[count++] = "-p";
        argv[count++] = arena_printf(arena, "%d", login->port);
    }
    argv[count++] = "--";
    argv[count] = login->host;
    if (process_run(arena, &ssh, err) < 0)
        return -1;
    if (ssh.status)
        return error_set(err, "`ssh -G` failed: %s", process_complaint(arena, &ssh));
    *lines = text_split(arena, ssh.output.data, "\r\n");
    return 0;
}

static string_list values_of(struct arena *arena, const string_list *lines, const char *key)
{
    string_list values = {0};

    EACH (line, *lines)
        if (text_starts(*line, key) && (*line)[strlen(key)] == ' ')
            LIST_PUSH(arena, values, *line + strlen(key) + 1);
    return values;
}

static const char *value_of(struct arena *arena, const string_list *lines, const char *key)
{
    string_list values = values_of(arena, lines, key);

    return values.count && !text_is(values.items[0], "none") ? values.items[0] : NULL;
}

static bool is_local_user(const char *name)
{
    struct passwd entry, *found = NULL;
    char room[4096];

    return getpwuid_r(getuid(), &entry, room, sizeof room, &found) == 0 && found &&
           text_is(found->pw_name, name);
}

static void apply(struct ssh_client *client, const string_list *lines, struct ssh_login *login)
{
    struct arena *arena = client->arena;
    const char *host = text_or(value_of(arena, lines, "hostname"), login->host);
    const char *user = value_of(arena, lines, "user"),
               *agent = value_of(arena, lines, "identityagent");
    string_list records =
        text_split(arena, text_or(value_of(arena, lines, "userknownhostsfile"), ""), " ");

    /* ssh names the local user when the file names none, and for a check the default is root. */
    if (!login->user && (!is_local_user(user) || strcasecmp(host, login->host) != 0))
        login->user = user;
    login->host = host;
    login->port = (int)strtol(text_or(value_of(arena, lines, "port"), "22"), NULL, 10);
    login->key_alias = value_of(arena, lines, "hostkeyalias");
    login->key_files = values_of(arena, lines, "identityfile");
    if (!login->agent_socket && agent && strchr(agent, '/'))
        login->agent_socket = path_from(arena, ".", agent);
    if (!client->settings->records_chosen)
        ssh_read_known_hosts(arena, &records, &login->known_hosts);
}

/* *jump is the host's ProxyJump, or NULL. */
static int resolve(struct ssh_client *client, struct ssh_login *login, const char **jump,
                   struct error *err)
{
    string_list lines = {0};

    *jump = NULL;
    if (!is_safe(login->host))
        return 0;
    if (ask_ssh(client, login, &lines, err) < 0)
        return -1;
    if (value_of(client->arena, &lines, "proxycommand"))
        return error_set(err, "statefix runs no ProxyCommand; use ProxyJump");
    apply(client, &lines, login);
    *jump = value_of(client->arena, &lines, "proxyjump");
    return 0;
}

/* "[user@]host[:port]" */
static struct ssh_login *jump_login(struct arena *arena, const char *text)
{
    struct ssh_login *login = ARENA_NEW(arena, struct ssh_login);
    const char *at = strrchr(text, '@'), *address = at ? at + 1 : text;

    login->user = at ? arena_strndup(arena, text, (size_t)(at - text)) : NULL;
    login->port = url_port(arena, address);
    /* An alias is matched as it is written, so only an IPv6 address is parsed. */
    login->host = *address == '[' ? text_or(url_host(arena, address), "")
                                  : arena_strndup(arena, address, strcspn(address, ":"));
    return login;
}

static int follow_config(struct ssh_client *client, struct ssh_route *route,
                         struct ssh_login **jump, struct error *err)
{
    const char *through, *further = NULL;

    if (resolve(client, &route->target, &through, err) < 0)
        return -1;
    if (!*jump && through)
        *jump = jump_login(client->arena, through);
    else
        through = NULL;
    if (*jump && resolve(client, *jump, &further, err) < 0)
        return -1;
    /* `Host *` names the jump host as its own jump host. */
    if (through && (strchr(through, ',') || (further && !text_is(further, through))))
        return error_set(err, "statefix goes through one jump host at most");
    return 0;
}

static void fill_in(struct arena *arena, struct ssh_login *login)
{
    login->host = text_lower(arena, login->host);
    login->port = login->port ? login->port : 22;
    login->user = text_or(login->user, "root");
}

int ssh_route_resolve(struct ssh_client *client, struct ssh_route *route, struct error *err)
{
    struct ssh_login *jump = route->jump ? ARENA_NEW(client->arena, struct ssh_login) : NULL;

    if (jump)
        *jump = *route->jump;
    /* A secret name must not be put in an argument list. */
    if (client->settings->config && !route->secret && follow_config(client, route, &jump, err) < 0)
        return error_wrap(err, "~/.ssh/config");
    fill_in(client->arena, &route->target);
    if (jump)
        fill_in(client->arena, jump);
    route->jump = jump;
    return 0;
}
