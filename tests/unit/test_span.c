#include "tests/unit/unit.h"

#include "base/crypto.h"
#include "base/splice.h"

static struct span parsed(const char *text)
{
    struct span root = {0};

    assert_int_equal(span_parse(&arena, bytes_of(text), &root, &err), 0);
    return root;
}

TEST(accepts_what_other_libraries_refuse)
{
    static const char *const texts[] = {"123456789012345678901234567890",
                                        "1e400",
                                        "-0",
                                        "\"\\ud800\"",
                                        "{\"\\u0000\": \"\xff\"}",
                                        " [ ] ",
                                        "{\"a\":1,\"a\":2}"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_non_null(parsed(texts[i]).start);
}

TEST(refuses_what_is_not_json)
{
    static const char *const texts[] = {
        "",        "01",        "1.",
        "-",       "+1",        "1e",
        "[1,]",    "[,1]",      "[1 2]",
        "{\"a\"}", "{\"a\":}",  "{1:2}",
        "[}",      "nul",       "True",
        "\"\\x\"", "\"\\u12\"", "\"a\tb\"",
        "'a'",     "{} {}",     "\"longer than a word\nof eight bytes\""};
    struct span root;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(span_parse(&arena, bytes_of(texts[i]), &root, &err), -1);
    assert_int_equal(span_parse(&arena, (struct bytes){"[1]\0x", 5}, &root, &err), -1);
}

TEST(finds_members_past_nested_ones_and_escapes)
{
    struct span root =
        parsed("{\"a\": [{\"b\": 1}, [\"]\\\\\"]], \"\\u0062\": {\"c\": 2}, \"d\": 3, \"d\": 4}");

    assert_string_equal(span_text(&arena, span_get(span_get(root, "b"), "c")), "2");
    assert_string_equal(span_text(&arena, span_get(root, "d")), "4");
    assert_int_equal(span_count(span_get(root, "a")), 2);
    assert_null(span_get(span_get(root, "none"), "b").start);
}

TEST(decodes_strings)
{
    assert_string_equal(span_text(&arena, parsed("\"\\u003c\\/\\n\\u00e9\\ud83d\\ude00\"")),
                        "</\né😀");
    assert_string_equal(span_text(&arena, parsed("\"\\ud83dx\"")), "\xef\xbf\xbdx");
    assert_false(span_equals(parsed("\"a\\u0000b\""), "a"));
}

TEST(compares_by_meaning)
{
    assert_true(span_same(parsed("{\"a\":[1,\"<\"],\"b\":null}"),
                          parsed("{\"b\": null, \"a\": [1, \"\\u003c\"]}")));
    assert_false(span_same(parsed("{\"a\":1}"), parsed("{\"b\":1}")));
    assert_false(span_same(parsed("[1,2]"), parsed("[2,1]")));
    assert_false(span_same(parsed("[1]"), parsed("[1,1]")));
}

static bool is_zero(const struct span_item *item, void *context)
{
    (void)context;
    return *item->value.start == '0';
}

TEST(cuts_items_with_their_commas)
{
    static const char *const pairs[][2] = {
        {"[0, 1, 0, 0, 2, 0]", "[1, 2]"},
        {"[\n  0,\n  0\n]", "[]"},
        {"[ ]", "[ ]"},
        {"{\n \"a\": 0,\n \"b\": 1.10\n}", "{\n \"b\": 1.10\n}"}};

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct splice splice = {0};

        splice_filter(&arena, &splice, parsed(pairs[i][0]), is_zero, NULL);
        assert_string_equal(splice_apply(&arena, &splice, bytes_of(pairs[i][0])).data, pairs[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(accepts_what_other_libraries_refuse),
                                       CASE(refuses_what_is_not_json),
                                       CASE(finds_members_past_nested_ones_and_escapes),
                                       CASE(decodes_strings),
                                       CASE(compares_by_meaning),
                                       CASE(cuts_items_with_their_commas)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
