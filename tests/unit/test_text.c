#include "tests/unit/unit.h"

#include "adapters/format/terraform_address.h"
#include "base/crypto.h"
#include "base/instant.h"
#include "base/process.h"
#include "base/quote.h"
#include "base/text.h"

#include "base/xml.h"
#include <stdio.h>
#include <time.h>

TEST(globs_have_two_special_characters)
{
    assert_true(text_glob("a[0].*", "a[0].b"));
    assert_false(text_glob("a[0]", "a0"));
    assert_true(text_glob("?x", "éx"));
    assert_true(text_glob("*ab*abc", "abababc"));
    assert_false(text_glob("*a", "ab"));
    assert_false(text_glob("?", ""));
}

TEST(tokens_are_whole_words_in_any_case)
{
    assert_true(text_has_token("to-BLUE.x", "blue"));
    assert_false(text_has_token("blueprint ablue", "blue"));
    assert_false(text_has_token("anything", ""));
}

TEST(every_date_agrees_with_the_c_library)
{
    for (int year = 1971; year <= 2401; year++)
        for (int month = 0; month <= 13; month++)
            for (int day = 0; day <= 32; day++) {
                struct tm time = {.tm_year = year - 1900,
                                  .tm_mon = month - 1,
                                  .tm_mday = day,
                                  .tm_hour = 23,
                                  .tm_min = 59,
                                  .tm_sec = 58};
                int64_t seconds = timegm(&time);
                bool real = time.tm_mon == month - 1 && time.tm_mday == day;
                char text[64];

                snprintf(text, sizeof text, "%d-%02d-%02dT23:59:58Z", year, month, day);
                assert_int_equal(instant_parse(text), real ? seconds * SECOND : 0);
            }
}

TEST(times_are_instants)
{
    static const char *const same[] = {"2024-01-24T16:00:57Z", "2024-01-24 16:00:57.314 +0000 UTC",
                                       "2024-01-24T21:30:57.9+05:30", "1706112057",
                                       "1.706112057314E9"};
    static const char *const unreadable[] = {"2024-01-24T16:00:57",
                                             "2024-02-31T00:00:00Z",
                                             "2024-01-24",
                                             "2024",
                                             "1706112057314",
                                             "0001-01-01T00:00:00Z",
                                             "2024-01-24 16:00:57 PST",
                                             ""};

    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_int_equal(instant_parse(same[i]) / SECOND, 1706112057);
    for (size_t i = 0; i < COUNT_OF(unreadable); i++)
        assert_int_equal(instant_parse(unreadable[i]), 0);
    assert_true(instant_same(57900, 58000));
    assert_false(instant_same(57000, 58000));
}

TEST(durations_need_a_unit)
{
    static const char *const wrong[] = {"", "5", "5x", "-1s", "s", "1h30"};
    int64_t duration = 0;

    assert_int_equal(duration_parse("1h30m1.5s2ms", &duration, &err), 0);
    assert_int_equal(duration, 5401502);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(duration_parse(wrong[i], &duration, &err), -1);
}

TEST(shell_words_are_quoted)
{
    assert_string_equal(quote_shell(&arena, "ssh://a:2"), "ssh://a:2");
    assert_string_equal(quote_shell(&arena, "a[\"it's\"]"), "'a[\"it'\\''s\"]'");
    assert_string_equal(quote_shell(&arena, "a\n'\\\x1b"), "$'a\\n\\'\\\\\\x1b'");
    assert_string_equal(quote_shell(&arena, ""), "''");
}

TEST(command_lines_are_split_without_expansion)
{
    string_list words = {0};

    assert_int_equal(process_split(&arena, " a\\ b \"c \\\"d\" '$e\\' ''", &words, &err), 0);
    assert_string_equal(text_join(&arena, &words, "|"), "a b|c \"d|$e\\|");
    assert_int_equal(process_split(&arena, "\"open", &words, &err), -1);
}

TEST(module_addresses_keep_their_keys_apart)
{
    struct map known = {0};
    const struct module *module =
        terraform_module(&arena, &known, "module.a[\"x.\\\"]\"].module.b[0]");

    assert_string_equal(module->prefix, "module.a.module.b.");
    assert_string_equal(module->outer->address, "module.a[\"x.\\\"]\"]");
    assert_null(terraform_module(&arena, &known, "module.a[\"open"));
    assert_null(terraform_module(&arena, &known, "module.a.b"));
}

TEST(providers_have_a_package_and_a_brief_name)
{
    static const char *const rows[][3] = {
        {"provider[\"example.com/a/helm\"]", "helm", "helm"},
        {"module.m.provider[\"example.com/a/aws\"].eu[\"x\"]", "aws", "module.m.aws.eu[\"x\"]"},
        {"provider.aws.old", "aws", "aws.old"},
        {"provider[\"]", "provider[\"]", "provider[\"]"}};

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct provider provider = {.address = rows[i][0]};

        terraform_name_provider(&arena, &provider);
        assert_string_equal(provider.package, rows[i][1]);
        assert_string_equal(provider.brief, rows[i][2]);
    }
}

TEST(xml_must_be_whole_and_have_no_dtd)
{
    assert_string_equal(
        xml_text(xml_parse(&arena, bytes_of("<a><n:b><c> x&amp;y </c></n:b></a>")), "b/c"), "x&y");
    assert_null(xml_parse(&arena, bytes_of("<a><b/>")));
    assert_null(xml_parse(&arena, bytes_of("<!DOCTYPE a [<!ENTITY e \"x\">]><a>&e;</a>")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(globs_have_two_special_characters),
                                       CASE(tokens_are_whole_words_in_any_case),
                                       CASE(times_are_instants),
                                       CASE(every_date_agrees_with_the_c_library),
                                       CASE(durations_need_a_unit),
                                       CASE(shell_words_are_quoted),
                                       CASE(command_lines_are_split_without_expansion),
                                       CASE(module_addresses_keep_their_keys_apart),
                                       CASE(providers_have_a_package_and_a_brief_name),
                                       CASE(xml_must_be_whole_and_have_no_dtd)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
