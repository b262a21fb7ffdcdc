/* The Kubernetes client, as far as it goes without a server. */
#include "adapters/probe/kubernetes/discovery.h"

#include "base/crypto.h"
#include "base/file.h"
#include "base/instant.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define PEM "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n"

struct fixture {
    struct arena arena;
    struct probe_context probes;
    char directory[32];
    string_list files;
};

static int set_up(void **state)
{
    struct fixture *f = *state = calloc(1, sizeof *f);

    if (!f)
        return -1;
    strcpy(f->directory, "/tmp/statefix-test-XXXXXX");
    f->probes = (struct probe_context){.arena = &f->arena, .timeout = SECOND};
    return mkdtemp(f->directory) ? 0 : -1;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    EACH (path, f->files)
        unlink(*path);
    rmdir(f->directory);
    arena_release(&f->arena);
    free(f);
    return 0;
}

static const char *put(struct fixture *f, const char *name, const char *text)
{
    const char *path = path_join(&f->arena, f->directory, name);
    struct error err;

    assert_int_equal(file_replace(path, bytes_of(text), 0700, &err), 0);
    LIST_PUSH(&f->arena, f->files, path);
    return path;
}

static struct kube_client *client_with(struct fixture *f, const char *cluster, const char *user)
{
    const struct kube_context *context = NULL;
    struct error err;

    setenv("KUBECONFIG",
           put(f, "config",
               arena_printf(&f->arena,
                            "current-context: c\n"
                            "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
                            "clusters: [{name: k, cluster: {%s}}]\n"
                            "users: [{name: u, user: {%s}}]\n",
                            cluster, user)),
           1);
    assert_int_equal(kube_config_choose(&f->probes, NULL, &context, &err), 0);
    return kube_client_for(&f->probes, context);
}

static void the_first_definition_wins(void **state)
{
    struct fixture *f = *state;
    const char *first = put(f, "a",
                            "clusters:\n- name: k\n  cluster:\n"
                            "    server: HTTPS://One.Test:443/\n    certificate-authority: ca\n");
    const char *second = put(f, "b",
                             "current-context: c\n"
                             "clusters: [{name: k, cluster: {server: 'https://two.test'}}]\n"
                             "contexts: [{name: c, context: {cluster: k}},"
                             " {name: d, context: {cluster: lost}}]\n");
    const struct kube_context *context;
    struct error err;

    put(f, "ca", PEM);
    setenv("KUBECONFIG", arena_printf(&f->arena, "%s::/no/such/file:%s", first, second), 1);
    assert_int_equal(kube_config_choose(&f->probes, NULL, &context, &err), 0);
    assert_string_equal(context->server, "https://one.test");
    assert_true(kube_context_trusts(&f->arena, context, PEM));
    assert_true(kube_context_trusts(&f->arena, context, crypto_base64(&f->arena, bytes_of(PEM))));
    assert_false(kube_context_trusts(&f->arena, context, ""));
    assert_false(kube_context_trusts(&f->arena, context, "-----BEGIN CERTIFICATE-----"));
    assert_int_equal(kube_config_choose(&f->probes, "d", &context, &err), -1);
    assert_non_null(strstr(err.text, "\"lost\" is not defined"));
    assert_int_equal(kube_config_choose(&f->probes, "e", &context, &err), -1);
    assert_non_null(strstr(err.text, "its contexts are c, d"));
}

static void a_token_file_is_beside_the_kubeconfig(void **state)
{
    put(*state, "token", "fresh\n");

    struct kube_client *client =
        client_with(*state, "server: 'https://127.0.0.1:6443', tls-server-name: api.test",
                    "token: stale, tokenFile: token");
    assert_string_equal(client->credentials.headers.items[0], "Authorization: Bearer fresh");
    assert_string_equal(client->base, "https://api.test:6443");
    assert_string_equal(client->tls.connect_to, "::127.0.0.1:6443");
}

static void no_token_goes_out_without_tls(void **state)
{
    struct kube_client *client = client_with(*state, "server: 'http://127.0.0.1'", "token: t");

    assert_int_equal(client->credentials.headers.count, 0);
}

static void a_plugin_gets_its_arguments_and_environment(void **state)
{
    put(*state, "plugin",
        "#!/bin/sh\ncase $KUBERNETES_EXEC_INFO in *ExecCredential*) ;; *) exit 9;; esac\n"
        "printf '{\"kind\":\"ExecCredential\",\"apiVersion\":\"v\","
        "\"status\":{\"token\":\"%s-%s\"}}' \"$1\" \"$WHO\"\n");

    struct kube_client *client = client_with(
        *state, "server: 'https://127.0.0.1'",
        "exec: {apiVersion: v, command: ./plugin, args: ['a b'], env: [{name: WHO, value: me}]}");
    assert_null(client->problem);
    assert_string_equal(client->credentials.headers.items[0], "Authorization: Bearer a b-me");
}

static void a_failed_plugin_fails_every_call(void **state)
{
    put(*state, "plugin", "#!/bin/sh\necho hunter2\necho expired >&2\nexit 3\n");

    struct kube_call call = {
        .client = client_with(*state, "server: 'https://127.0.0.1'", "exec: {command: ./plugin}"),
        .path = "/api"};
    assert_false(kube_call_run(&call));
    assert_non_null(strstr(call.failure, "status 3: expired"));
    assert_null(strstr(call.failure, "hunter2"));
    assert_true(kube_group_is_broken(kube_discover(call.client), "apps"));
}

static void a_name_cannot_lead_elsewhere(void **state)
{
    struct arena *arena = &((struct fixture *)*state)->arena;

    assert_string_equal(kube_path(arena, "a.b/v1", "cs", "n", "x:y?z"),
                        "/apis/a.b/v1/namespaces/n/cs/x%3Ay%3Fz");
    assert_string_equal(kube_path(arena, "v1", "pods", NULL, NULL), "/api/v1/pods");
    assert_null(kube_path(arena, "v1", "pods", "n", ""));
    assert_null(kube_path(arena, "v1", "pods", "..", "x"));
    assert_null(kube_path(arena, "v1", "pods", "n", "x/status"));
}

static void only_the_objects_own_404_is_absence(void **state)
{
    static const struct {
        const char *body;
        bool absent;
    } cases[] = {{"{\"details\":{\"name\":\"j\",\"kind\":\"jobs\"}}", true},
                 {"{\"details\":{\"name\":\"j\",\"kind\":\"namespaces\"}}", false},
                 {"{\"details\":{}}", false},
                 {"404 page not found", false}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct kube_call call = {
            .status = 404,
            .reason = "NotFound",
            .json = document_parse(&((struct fixture *)*state)->arena, bytes_of(cases[i].body))};

        assert_int_equal(kube_call_not_found(&call, "jobs", "j"), cases[i].absent);
        call.status = 403;
        assert_false(kube_call_not_found(&call, "jobs", "j"));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_first_definition_wins),
        TEST(a_token_file_is_beside_the_kubeconfig),
        TEST(no_token_goes_out_without_tls),
        TEST(a_plugin_gets_its_arguments_and_environment),
        TEST(a_failed_plugin_fails_every_call),
        TEST(a_name_cannot_lead_elsewhere),
        TEST(only_the_objects_own_404_is_absence),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
