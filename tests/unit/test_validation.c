/* The check before every write, shown formats that cut wrongly on purpose. */
#include "tests/unit/unit.h"

#include "adapters/format/formats.h"
#include "base/crypto.h"

static const char stack[] =
    "{\"version\":3,\"deployment\":{\"resources\":["
    "{\"urn\":\"a\",\"type\":\"t\"},"
    "{\"urn\":\"b\",\"type\":\"t\",\"parent\":\"a\",\"outputs\":{\"n\":1}}]}}";

static void cut_nothing(const struct graph *graph, const bool *removed, struct splice *splice)
{
    (void)graph, (void)removed, (void)splice;
}

static void forget_the_comma(const struct graph *graph, const bool *removed, struct splice *splice)
{
    (void)removed;
    splice_replace(graph->arena, splice, graph->nodes.items[0]->entry, "");
}

static void leave_the_reference(const struct graph *graph, const bool *removed,
                                struct splice *splice)
{
    struct span entry = graph->nodes.items[0]->entry;

    (void)removed;
    entry.end++;
    splice_replace(graph->arena, splice, entry, "");
}

static void change_a_value(const struct graph *graph, const bool *removed, struct splice *splice)
{
    pulumi_format.cut(graph, removed, splice);
    splice_replace(graph->arena, splice, span_get(graph->nodes.items[1]->values, "n"), "2");
}

static void cut_too_much(const struct graph *graph, const bool *removed, struct splice *splice)
{
    (void)removed;
    pulumi_format.cut(graph, (const bool[]){true, true}, splice);
}

static const char *outcome_of(void (*cut)(const struct graph *, const bool *, struct splice *))
{
    struct format *format = ARENA_NEW(&arena, struct format);
    struct graph *graph = NULL;
    const bool removed[] = {true, false};

    assert_int_equal(formats_load(&arena, bytes_of(stack), &graph, NULL, &err), 0);
    *format = pulumi_format;
    format->cut = cut;
    graph->format = format;

    struct rope text = format_cut(graph, removed).text;
    if (format_check_cut(graph, removed, &text, &err) < 0)
        return err.text;
    return rope_join(&arena, &text).data;
}

TEST(a_sound_cut_passes)
{
    assert_non_null(strstr(outcome_of(pulumi_format.cut),
                           "[{\"urn\":\"b\",\"type\":\"t\",\"outputs\":{\"n\":1}}]"));
}

TEST(each_wrong_cut_is_refused)
{
    assert_non_null(strstr(outcome_of(cut_nothing), "would not be valid"));
    assert_non_null(strstr(outcome_of(forget_the_comma), "expected a value"));
    assert_non_null(strstr(outcome_of(leave_the_reference), "\"parent\" names a"));
    assert_non_null(strstr(outcome_of(change_a_value), "the values of b would change"));
    assert_non_null(strstr(outcome_of(cut_too_much), "would not be valid"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE(a_sound_cut_passes), CASE(each_wrong_cut_is_refused)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
