#include "cli/sweeping.h"

#include "base/instant.h"
#include "base/text.h"
#include "engine/config.h"

#include <stdlib.h>
#include <string.h>

static bool is_about_snapshots(const struct options *options)
{
    return options->show || options->expire;
}

/* With no argument, the state that is here; unless flags say where to look, or there is none. */
static bool wants_default_state(struct arena *arena, const struct options *options)
{
    struct error none;
    place_list places;

    if (options->store.stack || options->store.workspace || options->previous.count)
        return true;
    if (options->context || options->clusters.count || options->region)
        return false;
    return !(options->since || is_about_snapshots(options)) ||
           places_at(arena, NULL, &options->store, &places, &none) == 0;
}

static int open_states(struct arena *arena, const struct options *options, state_list *states,
                       struct error *err)
{
    size_t count = options->arguments.count;

    for (size_t i = 0; i < count || (i == 0 && wants_default_state(arena, options)); i++) {
        struct state *state;
        struct place place;

        if (place_choose(arena, options, options_argument(options, i), &place, err) < 0)
            return count ? -1 : error_wrap(err, "give a state, --context, --cluster or --region");
        if (state_open(arena, options, &place, &state, err) < 0 ||
            (!is_about_snapshots(options) && state_load(state, err) < 0))
            return -1;
        LIST_PUSH(arena, *states, state);
    }
    return 0;
}

static int check_limit(const struct sweeping *sweeping, size_t count, struct error *err)
{
    const json_t *configured = json_object_get(sweeping->request.config, "max_remove");
    const char *text = sweeping->options->max_remove;
    size_t limit = configured ? (size_t)json_integer_value(configured) : SIZE_MAX;

    if (text && text[strspn(text, "0123456789")])
        return error_set(err, "--max-remove needs a whole number, not \"%s\"", text);
    if (text)
        limit = strtoull(text, NULL, 10);
    if (count > limit)
        return error_set(
            err, "%zu would be deleted, and the limit (--max-remove) is %zu; nothing was changed",
            count, limit);
    return 0;
}

static const char *request_for(const struct sweeping *sweeping, size_t count)
{
    string_list areas = {0};

    EACH (leftover, sweeping->findings->leftovers)
        if (leftover_goes(*leftover) && !text_among(&areas, (*leftover)->area->label))
            LIST_PUSH(sweeping->arena, areas, (*leftover)->area->label);
    return arena_printf(
        sweeping->arena, "Delete %zu live resource%s in %s? This cannot be rolled back%s.", count,
        text_plural(count), text_join(sweeping->arena, &areas, " and "),
        snapshot_key() ? ""
                       : ", and without " SNAPSHOT_KEY_VARIABLE " no Secret's content is saved");
}

/* Where the output is for a program, a person who is to be asked gets a copy on standard error. */
static int show_and_delete(struct sweeping *sweeping, int64_t wait, struct error *err)
{
    const struct options *options = sweeping->options;
    size_t count = findings_totals(sweeping->findings).to_delete;
    bool deleting = options->deleting && !options->dry_run && count;
    struct outline outline = {.arena = sweeping->arena};

    sweep_findings(&sweeping->report, &outline);
    if (format_is_for_people(options))
        output_outline(&outline, options->format);
    if (deleting && !options->yes && can_ask() &&
        !(text_is(options->format, "text") && output_is_terminal()))
        say_outline(&outline);
    if (options->deleting && check_limit(sweeping, count, err) < 0)
        return -1;
    if (!deleting)
        return 0;
    if (getenv(SNAPSHOT_KEY_VARIABLE) && !snapshot_key())
        return error_set(err, SNAPSHOT_KEY_VARIABLE
                         " is set, but empty; give it a key, or unset it for a clear snapshot");
    if (confirm(sweeping->arena, options, request_for(sweeping, count), err) < 0)
        return -1;
    return sweep_delete(sweeping, wait, err);
}

static int conclude(struct sweeping *sweeping)
{
    const struct options *options = sweeping->options;
    struct sweep_report *report = &sweeping->report;
    struct outline outline = {.arena = sweeping->arena};
    struct buf text = {0};

    report->exit_code = sweep_exit_code(report, options);
    sweep_result(report, &outline);
    if (format_is_for_people(options))
        output_outline(&outline, options->format);
    else
        output_json(sweep_json(report));
    if (report->error)
        say_error(report->error);
    if (text_is(text_from_environment("GITHUB_ACTIONS"), "true")) {
        report_annotations(&(struct report){.arena = sweeping->arena,
                                            .leftovers = report,
                                            .exit_code = report->exit_code},
                           &text);
        say_raw(&text);
    }
    return report->exit_code;
}

static int survey(struct run *run, const json_t *plan, struct sweeping *sweeping, struct error *err)
{
    const struct options *options = run->options;

    if (sweep_survey(run, sweeping, err) < 0)
        return -1;
    if (!sweeping->findings->areas.count)
        return error_set(err,
                         "there is nowhere to look: neither the state nor an older one records "
                         "a cluster. Give --context, --cluster or --region, or an older state "
                         "with --previous");
    /* A sweep that could look nowhere must not pass for one that found nothing. */
    if (findings_totals(sweeping->findings).unchecked == sweeping->findings->areas.count)
        sweeping->findings->areas.items[0]->optional = false;
    EACH (state, run->states)
        EACH (notice, (*state)->report.notices)
            LIST_PUSH(sweeping->arena, sweeping->findings->notices, *notice);
    if (plan)
        sweep_plan_apply(plan, sweeping->findings);
    sweeping->report.saved_plan = text_or(options->out, options->plan);
    return options->out ? sweep_plan_write(sweeping, options->out, err) : 0;
}

static int run_sweep(struct arena *arena, struct options *options, struct error *err)
{
    struct sweeping *sweeping = ARENA_NEW(arena, struct sweeping);
    struct run run;
    const json_t *plan = NULL, *config;
    state_list states = {0};
    int64_t wait;

    if (options->deleting && (options->out || is_about_snapshots(options)))
        return error_set(err, "--out, --show and --expire delete nothing live; drop --delete");
    if (duration_parse(text_or(options->wait, "10m"), &wait, err) < 0)
        return error_wrap(err, "--wait");
    if ((options->plan && sweep_plan_read(arena, options, &plan, err) < 0) ||
        (!(is_about_snapshots(options) && options->snapshot_dir) &&
         open_states(arena, options, &states, err) < 0) ||
        config_load(arena, options, NULL, &config, err) < 0)
        return -1;
    if (states.count == 1)
        config = states.items[0]->config;
    sweeping->snapshot_directory =
        states.count ? states.items[0]->snapshot_directory
                     : text_or(options->snapshot_dir,
                               text_or(document_text(config, "snapshot_dir"), ".statefix"));
    if (is_about_snapshots(options))
        return sweep_snapshots(arena, options, sweeping->snapshot_directory, err);
    if (run_begin(arena, options, config, &run, err) < 0)
        return -1;
    run.states = states;
    if (survey(&run, plan, sweeping, err) < 0)
        return -1;
    if (show_and_delete(sweeping, wait, err) < 0)
        sweeping->report.error = arena_strdup(arena, err->text);
    return conclude(sweeping);
}

const struct command sweep_command = {
    .name = "sweep",
    .bit = SWEEP,
    .arguments = "[STATE...]",
    .summary = "find, and on request delete, what a vanished parent left alive",
    .description =
        "Lists the load balancers, security groups, webhooks, CRDs and the like whose owner is "
        "gone, with the evidence and in the order of deletion. It looks at the clusters that the "
        "state or an older one records, or at --context, --cluster or --region. It changes nothing "
        "without --delete, and what it deletes cannot be rolled back.",
    .formats = "text json markdown",
    .most_arguments = SIZE_MAX,
    .examples = {"statefix sweep", "statefix sweep --cluster blue --region us-east-1 --delete",
                 "statefix sweep --since baseline.json --include-kept --clear-finalizers --delete",
                 "statefix sweep --context staging --out sweep.json"},
    .run = run_sweep,
};
