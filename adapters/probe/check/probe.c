/*
 * Checks from the configuration: a command on another host, a local command, or a URL, each with
 * declared answers for present and gone. Any other answer is unknown.
 */
#include "adapters/probe/ssh/ssh.h"

#include "base/file.h"
#include "base/instant.h"
#include "base/process.h"
#include "base/text.h"
#include "base/workers.h"

#include <string.h>

/* Checks often share one hypervisor, whose sshd drops connections beyond ten at once. */
#define MAX_AT_ONCE 8

struct check {
    struct probe_context *context;
    struct probe_request *request;
    const char *what; /* the evidence begins with this */

    struct arena arena; /* for the thread that runs a command */
    const struct ssh_settings *ssh;
    enum probe_result result;
    const char *outcome;

    struct http_request http;
};

static bool is_declared(const json_t *check, const char *key, long status)
{
    const json_t *value;
    size_t i;

    json_array_foreach (json_object_get(check, key), i, value)
        if (json_integer_value(value) == status)
            return true;
    return false;
}

static void interpret(struct check *check, struct arena *arena, const char *unit, long status,
                      const char *output)
{
    const json_t *declared = check->request->check;
    const char *needed = document_text(declared, "gone_output");
    const char *meaning = "is declared neither present nor gone";

    check->result = PROBE_UNKNOWN;
    if (is_declared(declared, "present", status)) {
        check->result = PROBE_PRESENT;
        meaning = "means present";
    } else if (is_declared(declared, "gone", status) && needed && !strstr(output, needed)) {
        meaning = "came without the gone_output";
    } else if (is_declared(declared, "gone", status)) {
        check->result = PROBE_ABSENT;
        meaning = "means gone";
    }
    check->outcome = arena_printf(arena, "%s %ld %s", unit, status, meaning);
}

static int secret_from(const json_t *object, const char *key, const char **secret,
                       struct error *err)
{
    const char *variable = document_text(object, key);

    *secret = variable ? text_from_environment(variable) : NULL;
    return variable && !*secret ? error_set(err, "%s is not set", variable) : 0;
}

static int read_login(struct arena *arena, const json_t *settings, struct ssh_login *login,
                      struct error *err)
{
    const char *key_file = document_text(settings, "identity_file");
    json_int_t port = json_integer_value(json_object_get(settings, "port"));
    struct bytes key = {0};

    *login = (struct ssh_login){.host = document_text(settings, "host"),
                                .port = (int)port,
                                .user = document_text(settings, "user"),
                                .host_key = document_text(settings, "host_key")};
    if ((key_file && file_read(arena, key_file, &key, err) < 0) ||
        secret_from(settings, "password_env", &login->password, err) < 0)
        return -1;
    login->private_key = key.data;
    return secret_from(settings, "key_password_env", &login->key_password, err);
}

static int run_remote(struct check *check, int *status, const char **output, struct error *err)
{
    const json_t *declared = check->request->check,
                 *jump_settings = json_object_get(declared, "jump");
    struct ssh_client client = {.arena = &check->arena, .settings = check->ssh};
    struct ssh_login jump;
    struct ssh_route route = {.jump = jump_settings ? &jump : NULL};

    if (read_login(&check->arena, json_object_get(declared, "ssh"), &route.target, err) < 0 ||
        (jump_settings && read_login(&check->arena, jump_settings, &jump, err) < 0) ||
        ssh_route_resolve(&client, &route, err) < 0)
        return -1;

    int result = ssh_open(&client, &route, err);
    if (result == 0)
        result =
            ssh_run(&client, &route.target, document_text(declared, "run"), status, output, err);
    ssh_close(&client);
    return result;
}

static int run_local(struct check *check, int *status, const char **output, struct error *err)
{
    string_list argv = document_texts(&check->arena, check->request->check, "command");
    struct process process = {.timeout = check->context->timeout,
                              .directory = document_text(check->request->check, "directory")};

    LIST_PUSH(&check->arena, argv, NULL);
    process.argv = argv.items;
    if (process_run(&check->arena, &process, err) < 0)
        return -1;
    *status = process.status;
    *output = arena_printf(&check->arena, "%s%s", process.output.data, process.diagnostics.data);
    return 0;
}

static void run_command(void *checks, size_t index)
{
    struct check *check = ((struct check **)checks)[index];
    const char *output = "";
    struct error err;
    int status = 0;

    if ((check->ssh ? run_remote : run_local)(check, &status, &output, &err) < 0)
        check->outcome = arena_strdup(&check->arena, err.text);
    else
        interpret(check, &check->arena, "exit status", status, output);
}

static void conclude(struct check *check)
{
    probe_answer(check->context, check->request, check->result, "the configured check %s: %s",
                 check->what, check->outcome);
    arena_release(&check->arena);
}

static void on_reply(struct http_request *http)
{
    struct check *check = http->context;
    const struct http_reply *reply = &http->reply;

    if (http_retry(probe_http(check->context), http, false))
        return;
    check->outcome = reply->failure;
    if (!reply->failure)
        interpret(check, check->context->arena, "HTTP", reply->status, reply->body.data);
    conclude(check);
}

static void fetch_url(struct check *check, const char *address)
{
    struct arena *arena = check->context->arena;
    json_t *headers = json_object_get(check->request->check, "headers_env"), *unused;
    const char *name, *value;
    struct error err;
    struct url url;

    check->what = url_parse(arena, address, &url)
                      ? arena_printf(arena, "of %s://%s%s", url.scheme, url.authority, url.path)
                      : "of a URL";
    check->http = (struct http_request){.method = "GET",
                                        .url = address,
                                        .purpose = "configured check",
                                        .done = on_reply,
                                        .context = check};
    json_object_foreach (headers, name, unused) {
        if (secret_from(headers, name, &value, &err) < 0) {
            check->outcome = err.text;
            conclude(check);
            return;
        }
        LIST_PUSH(arena, check->http.headers, arena_printf(arena, "%s: %s", name, value));
    }
    http_submit(probe_http(check->context), &check->http, 0);
}

static void ask(struct probe_context *context, const probe_request_list *requests)
{
    struct arena *arena = context->arena;
    LIST(struct check *) commands = {0};

    EACH (request, *requests) {
        const json_t *declared = (*request)->check, *ssh = json_object_get(declared, "ssh");
        struct check *check = ARENA_NEW(arena, struct check);

        check->context = context;
        check->request = *request;
        if (document_text(declared, "url")) {
            fetch_url(check, document_text(declared, "url"));
            continue;
        }
        check->ssh = ssh ? ssh_settings(context) : NULL;
        check->what = ssh ? arena_printf(arena, "on %s", document_text(ssh, "host"))
                          : arena_printf(arena, "with %s",
                                         document_texts(arena, declared, "command").items[0]);
        LIST_PUSH(arena, commands, check);
    }
    workers_run(commands.count, MAX_AT_ONCE, run_command, commands.items);
    EACH (check, commands)
        conclude(*check);
}

const struct probe check_probe = {"check", ask};
