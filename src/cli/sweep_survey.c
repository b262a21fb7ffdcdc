/* From options and states to findings. */
#include "cli/sweeping.h"

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/older.h"

#include <string.h>

static void add_older(struct graph *older, const char *name, void *records)
{
    records_add(records, older, name);
}

static int read_records(const state_list *states, struct sweep_request *request, struct error *err)
{
    EACH (state, *states) {
        string_list standing = document_texts(request->arena, (*state)->config, "exclude");

        records_add(&request->records, (*state)->graph, NULL);
        EACH (pattern, standing)
            LIST_PUSH(request->arena, request->excludes, *pattern);
    }
    EACH (state, *states)
        if (older_states_visit(*state, states->count == 1, add_older, &request->records, err) < 0)
            return -1;
    return 0;
}

static int read_baseline(struct sweep_request *request, const char *path, struct error *err)
{
    struct encoding encoding;
    struct bytes text;

    if (file_read(request->arena, path, &text, err) < 0 ||
        encoding_decode(request->arena, text, &text, &encoding, err) < 0)
        return -1;
    return baseline_parse(request->arena, path, text, &request->baseline, err);
}

static int check_patterns(const char *flag, const string_list *names, struct error *err)
{
    EACH (name, *names)
        if (strpbrk(*name, "*?"))
            return error_set(err,
                             "%s %s: a pattern needs --since, which confines it to what is new",
                             flag, *name);
    return 0;
}

/* No error, so that a sweep that was interrupted can be run again as it was. */
static void notice_unmatched(struct findings *findings, const struct options *options)
{
    EACH (name, options->includes) {
        bool found = false;

        EACH (leftover, findings->leftovers)
            found |= text_is((*leftover)->name, *name) || text_is((*leftover)->id, *name);
        if (!found)
            LIST_PUSH(findings->arena, findings->notices,
                      arena_printf(findings->arena, "--include %s names no leftover", *name));
    }
}

static const char *command_of(const struct run *run)
{
    struct options options = *run->options;
    struct buf text = {0};

    /* What a scan assumes is about its parents, and each state's argument selects its stack. */
    if (options.command != &sweep_command)
        options.assume_gone = (string_list){0};
    options.command = &sweep_command;
    options.store = (struct store_options){0};
    buf_puts(&text, "statefix sweep");
    EACH (state, run->states)
        buf_printf(&text, " %s", (*state)->store->argument);
    buf_puts(&text, options_repeat(run->arena, &options));
    return buf_finish(&text, run->arena).data;
}

int sweep_survey(const struct run *run, struct sweeping *sweeping, struct error *err)
{
    const struct options *options = sweeping->options = run->options;
    struct arena *arena = sweeping->arena = run->arena;
    struct sweep_request *request = &sweeping->request;
    bool in_scan = options->command != &sweep_command;
    struct survey *survey;

    *request = (struct sweep_request){
        .arena = arena,
        .config = run->probes.config,
        .timeout = run->probes.timeout,
        .min_age = run->plan_options.verdicts.min_age,
        .trace = run->probes.trace,
        .records = {.arena = arena},
        .context = options->context,
        .region = options->region,
        .clusters = options->clusters,
        .assume_gone = in_scan ? (string_list){0} : options->assume_gone,
        .excludes = document_texts(arena, run->probes.config, "exclude"),
        .includes = options->includes,
        .crd_groups = options->crd_groups,
        .namespaces = options->namespaces,
        .releases = options->releases,
        .include_kept = options->include_kept,
        .clear_finalizers = options->clear_finalizers,
        .no_hunches = in_scan,
    };
    EACH (pattern, options->excludes)
        LIST_PUSH(arena, request->excludes, *pattern);
    if (options->since ? read_baseline(request, options->since, err) < 0
                       : check_patterns("--crd-group", &options->crd_groups, err) < 0 ||
                             check_patterns("--namespace", &options->namespaces, err) < 0)
        return -1;
    say_progress("Looking for leftovers...");
    if (read_records(&run->states, request, err) < 0 ||
        survey_run(arena, request, false, &survey, err) < 0)
        return -1;
    sweeping->findings = &survey->findings;
    sweeping->report = (struct sweep_report){
        .findings = sweeping->findings, .command = command_of(run), .unfolded = options->all};
    EACH (state, run->states)
        LIST_PUSH(arena, sweeping->report.states, (*state)->report.name);
    notice_unmatched(sweeping->findings, options);
    return 0;
}

int sweep_exit_code(const struct sweep_report *report, const struct options *options)
{
    struct leftover_totals totals = findings_totals(report->findings);

    if (report->error || totals.failed)
        return EXIT_ERROR;
    if (totals.remaining || totals.undecided)
        return EXIT_FINDINGS;
    if (options->strict ? totals.unchecked : totals.critical_unchecked && !options->allow_unknown)
        return EXIT_UNKNOWN;
    return EXIT_CLEAN;
}

int sweep_check_scan(const struct options *options, struct error *err)
{
    if (!options->leftovers && (options->context || options->since))
        return error_set(err, "--context and --since are for --leftovers; add that");
    if (options->leftovers && options->offline)
        return error_set(err, "--leftovers has to ask, and --offline forbids it; drop one");
    if (options->leftovers && text_is(options->format, "commands"))
        return error_set(err,
                         "--format commands has none for leftovers; use text, markdown or json");
    return 0;
}

int sweep_for_scan(const struct run *run, struct report *report, struct error *err)
{
    struct sweeping *sweeping = ARENA_NEW(run->arena, struct sweeping);

    if (sweep_survey(run, sweeping, err) < 0)
        return -1;
    sweeping->report.exit_code = sweep_exit_code(&sweeping->report, run->options);
    report->leftovers = &sweeping->report;
    return 0;
}

void sweep_warn_of_balancers(struct state *state)
{
    const struct node *first = NULL;
    size_t count = 0;

    EACH (node, state->graph->nodes)
        if (state->plan->removed[(*node)->index] && records_wants_balancer(state->graph, *node)) {
            first = first ? first : *node;
            count++;
        }
    if (first)
        state_notice(state,
                     "%s%s may have left a load balancer running, which forgetting it does not "
                     "delete; `%s` looks for it",
                     first->brief,
                     count > 1 ? arena_printf(state->arena, " (and %zu like it)", count - 1) : "",
                     state_command(state, "sweep"));
}
