#include "cli/sweeping.h"

#include "adapters/format/formats.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct pruning {
    struct options *options;
    struct subject *subject;
    const json_t *saved_plan;
    struct examination examination;
    struct report report;
    bool findings_shown;
};

static int prepare(struct subject *subject, struct change *change, struct error *err)
{
    struct arena *arena = subject->arena;
    struct bytes packed;

    change->cut = format_cut(subject->graph, subject->plan->removed);
    change->stored = change->cut.text;
    if (!subject->encoding.compression)
        return 0;
    if (encoding_encode(arena, rope_join(arena, &change->stored), subject->encoding, &packed, err) <
        0)
        return -1;
    change->stored = rope_of(arena, packed);
    return 0;
}

static int add_diff(struct subject *subject, struct outline *outline, struct error *err)
{
    struct graph *after;
    struct change change;

    if (prepare(subject, &change, err) < 0 ||
        format_check_cut(subject->graph, subject->plan->removed, &change.cut.text, err) < 0 ||
        formats_load(subject->arena, rope_join(subject->arena, &change.stored), &after, NULL, err) <
            0)
        return -1;
    report_diff(subject->plan, after, outline);
    return 0;
}

/* Where the output is for a program, a person who is to be asked gets a copy on standard error. */
static int show_plan(struct pruning *pruning, struct error *err)
{
    const struct options *options = pruning->options;
    struct outline outline = {.arena = pruning->subject->arena};
    bool asking = !options->yes && !options->dry_run && can_ask();

    if (!format_is_for_people(options) && !asking)
        return 0;
    report_findings(&pruning->report, &outline);
    if (options->diff && pruning->subject->plan->to_remove &&
        add_diff(pruning->subject, &outline, err) < 0)
        return -1;
    if (format_is_for_people(options))
        output_outline(&outline, options->format);
    if (asking && !(text_is(options->format, "text") && output_is_terminal()))
        say_outline(&outline);
    pruning->findings_shown = true;
    return 0;
}

static int ask_about_probable(struct pruning *pruning, struct error *err)
{
    const struct options *options = pruning->options;
    struct subject *subject = pruning->subject;
    size_t count = subject->plan->probable;

    if (!count || options->yes || options->dry_run || pruning->saved_plan || !can_ask() ||
        !ask_yes(subject->arena,
                 arena_printf(subject->arena,
                              "%zu probably ran on a host that is gone. Remove %s too?", count,
                              count == 1 ? "it" : "them")))
        return 0;
    pruning->examination.plan_options.include_probable = true;
    examination_decide(&pruning->examination);
    return subject->plan ? show_plan(pruning, err) : error_set(err, "%s", subject->report.error);
}

static int read_limit(const struct pruning *pruning, size_t *limit, struct error *err)
{
    const json_t *configured = json_object_get(pruning->subject->config, "max_remove");
    const char *text = pruning->options->max_remove;

    *limit = configured ? (size_t)json_integer_value(configured) : SIZE_MAX;
    if (text && text[strspn(text, "0123456789")])
        return error_set(err, "--max-remove needs a whole number, not \"%s\"", text);
    if (text)
        *limit = strtoull(text, NULL, 10);
    return 0;
}

static int apply(struct pruning *pruning, struct error *err)
{
    struct subject *subject = pruning->subject;
    const struct graph *graph = subject->graph;
    struct change change = {.action = "prune",
                            .format = graph->format->name,
                            .identity = graph->identity,
                            .prepare = prepare};

    if (write_check(subject, graph->pending_operations, err) < 0 ||
        confirm(subject->arena, pruning->options,
                arena_printf(subject->arena,
                             "Remove %zu from %s? Nothing live is touched, and a snapshot is kept.",
                             subject->plan->to_remove, subject->store->label),
                err) < 0)
        return -1;
    EACH (node, graph->nodes)
        if (subject->plan->removed[(*node)->index])
            LIST_PUSH(subject->arena, change.removed, (*node)->label);
    return write_state(subject, &change, err);
}

static int prune(struct pruning *pruning, struct error *err)
{
    const struct options *options = pruning->options;
    struct subject *subject = pruning->subject;
    size_t limit;

    if (read_limit(pruning, &limit, err) < 0 || subject_load(subject, err) < 0)
        return -1;
    if (write_check_idle(subject, err) < 0) {
        if (!options->dry_run)
            return -1;
        subject_notice(subject, "%s", err->text);
    }
    if (!options->dry_run)
        write_expect(subject);
    if ((pruning->saved_plan && saved_plan_check_state(pruning->saved_plan, subject, err) < 0) ||
        examine_loaded(subject, &pruning->examination, err) < 0)
        return -1;
    sweep_warn_of_balancers(subject);
    if (show_plan(pruning, err) < 0 ||
        (pruning->saved_plan && saved_plan_check_removals(pruning->saved_plan, subject, err) < 0) ||
        ask_about_probable(pruning, err) < 0)
        return -1;
    if (subject->plan->to_remove > limit)
        return error_set(
            err, "%zu would be removed, and the limit (--max-remove) is %zu; nothing was changed",
            subject->plan->to_remove, limit);
    return subject->plan->to_remove && !options->dry_run ? apply(pruning, err) : 0;
}

static int run(struct arena *arena, struct options *options, struct error *err)
{
    struct pruning pruning = {.options = options,
                              .report = {.arena = arena, .unfolded = options->all}};
    struct place place;

    if (!options->parent_missing && !options->plan)
        return error_set(
            err, "say what to prune: --parent-missing removes what lived in parents that have "
                 "vanished, and --plan FILE carries out a saved plan");
    if (options->diff && !format_is_for_people(options))
        return error_set(err, "--diff is for people; use it with --format text or markdown");
    if ((options->plan
             ? saved_plan_read(arena, options, &place, &pruning.saved_plan, err)
             : place_choose(arena, options, options_argument(options, 0), &place, err)) < 0)
        return -1;
    pruning.report.flags = options_repeat(arena, options);
    pruning.report.saved_plan = options->plan;

    int result = subject_open(arena, options, &place, &pruning.subject, err);
    LIST_PUSH(arena, pruning.report.states, &pruning.subject->report);
    if (result < 0 || prune(&pruning, err) < 0)
        pruning.subject->report.error = arena_strdup(arena, err->text);
    return report_conclude(&pruning.report, options, pruning.findings_shown);
}

const struct command prune_command = {
    .name = "prune",
    .bit = PRUNE,
    .arguments = "--parent-missing [STATE]",
    .summary = "remove from the state what lived in vanished parents",
    .description = "Shows what scan would, asks, takes a snapshot, and writes the state. It never "
                   "changes or deletes anything live.",
    .formats = "text json markdown",
    .most_arguments = 1,
    .examples = {"statefix prune --parent-missing",
                 "statefix prune --parent-missing stack.json --dry-run --diff",
                 "statefix prune --parent-missing --yes --max-remove 50",
                 "statefix prune --plan plan.json --yes"},
    .run = run,
};
