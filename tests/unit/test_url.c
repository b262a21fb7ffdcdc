/* Hosts of addresses as states hold them, and credentials in URLs that are shown. */
#include "tests/unit/unit.h"

#include "base/url.h"

TEST(the_host_is_found_in_every_form)
{
    static const struct {
        const char *address, *host;
        int port;
    } cases[] = {
        {"DB.Example.com.", "db.example.com", 0},
        {"db_1.example.com:5432", "db_1.example.com", 5432},
        {"tcp://192.0.2.1:2376", "192.0.2.1", 2376},
        {"ssh://root@[2001:DB8::1]:22", "2001:db8::1", 22},
        {"[2001:db8::1]:6443", "2001:db8::1", 6443},
        {"2001:db8::1", "2001:db8::1", 0},
        {"postgres://user:pass@db.test/name?x=a@b", "db.test", 0},
        {"jdbc:postgresql://db.test:5432/name", "db.test", 5432},
        {"https://api.test/k8s/clusters/c-1", "api.test", 0},
    };
    static const char *const refused[] = {"", "unix:///run/docker.sock", "/run/x", "two words",
                                          "db.test:port"};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(url_host(&arena, cases[i].address), cases[i].host);
        assert_int_equal(url_port(&arena, cases[i].address), cases[i].port);
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_null(url_host(&arena, refused[i]));
}

TEST(credentials_are_hidden_even_in_a_broken_url)
{

    assert_string_equal(
        url_redact(&arena, "via 'http://me:a/b#@c@proxy:1' to https://api/x, as me@work"),
        "via 'http://***@proxy:1' to https://api/x, as me@work");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_host_is_found_in_every_form),
        CASE(credentials_are_hidden_even_in_a_broken_url),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
