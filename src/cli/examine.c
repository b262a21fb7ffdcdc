/* From loaded states to plans: the loop of planning and probing. */
#include "cli/subject.h"

#include "adapters/catalog/builtin.h"
#include "adapters/format/formats.h"
#include "adapters/probe/probes.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/quote.h"
#include "base/text.h"

#include <stdlib.h>

static int read_duration(const char *flag, const char *text, int64_t *duration, struct error *err)
{
    return duration_parse(text, duration, err) < 0 ? error_wrap(err, "%s", flag) : 0;
}

/* As Pulumi does: the variable wins even when it is empty, and only the file's text is trimmed. */
static void fill_keyring(struct arena *arena, struct keyring *keyring)
{
    const char *path = text_from_environment("PULUMI_CONFIG_PASSPHRASE_FILE");
    struct error err;
    struct bytes text;

    *keyring = (struct keyring){.arena = arena, .passphrase = getenv("PULUMI_CONFIG_PASSPHRASE")};
    if (keyring->passphrase || !path)
        return;
    if (file_read(arena, path, &text, &err) == 0)
        keyring->passphrase = text_trim(arena, text.data);
    else
        keyring->problem = arena_printf(arena, "PULUMI_CONFIG_PASSPHRASE_FILE: %s", err.text);
}

int examination_begin(struct arena *arena, const struct options *options, const json_t *config,
                      struct examination *examination, struct error *err)
{
    *examination = (struct examination){
        .arena = arena,
        .options = options,
        .inquiry = {.arena = arena},
        .probes = {.arena = arena, .config = config, .trace = options->verbose ? say_trace : NULL},
        .plan_options = {.verdicts = {.offline = options->offline,
                                      .force = options->force,
                                      .now = instant_now()},
                         .include_probable = options->include_probable,
                         .include_protected = options->include_protected,
                         .keep_parents = options->keep_parents},
    };
    fill_keyring(arena, &examination->keyring);
    if (read_duration("--min-age",
                      text_or(options->min_age, text_or(document_text(config, "min_age"), "5m")),
                      &examination->plan_options.verdicts.min_age, err) < 0 ||
        read_duration("--timeout",
                      text_or(options->timeout, text_or(document_text(config, "timeout"), "10s")),
                      &examination->probes.timeout, err) < 0)
        return -1;
    if (examination->probes.timeout < 1 || examination->probes.timeout > 3600 * SECOND)
        return error_set(err, "--timeout must be between 1ms and 1h");
    return 0;
}

/* Secrets that only the native tool can open are asked of it once, and only if a link needs one. */
static bool reveal_secrets(struct subject *subject)
{
    struct graph *graph = subject->graph, *shown;
    struct arena scratch = {0};
    struct error err;
    struct bytes text;

    if (!graph->tool_can_open || !subject->store->reveal)
        return false;

    bool done = subject->store->reveal(subject->store, &text, &err) == 0 &&
                formats_load(&scratch, text, &shown, NULL, &err) == 0;
    if (done)
        pulumi_learn_secrets(graph, shown);
    graph->sealed_because =
        done ? NULL : arena_printf(subject->arena, "secrets stay sealed: %s", err.text);
    arena_release(&scratch);
    return done;
}

static int link_subject(struct examination *examination, struct subject *subject,
                        struct catalog **shared, struct error *err)
{
    const json_t *additions = json_object_get(subject->config, "catalog");
    string_list assumed = {0};
    const json_t *check;
    size_t i;

    subject->catalog = *shared;
    if ((additions || !*shared) &&
        builtin_catalog(examination->arena, additions, &subject->catalog, err) < 0)
        return error_wrap(err, "the catalog in statefix.yaml");
    if (!additions)
        *shared = subject->catalog;
    EACH (text, examination->options->assume_gone)
        LIST_PUSH(subject->arena, assumed, *text);
    json_array_foreach (json_object_get(subject->config, "checks"), i, check)
        LIST_PUSH(subject->arena, assumed, document_text(check, "parent"));
    subject->graph->keyring = &examination->keyring;
    subject->linkage = link_graph(subject->graph, subject->catalog, &assumed);

    bool revealed = reveal_secrets(subject);
    if (revealed)
        subject->linkage = link_graph(subject->graph, subject->catalog, &assumed);
    return memory_recall(subject, revealed, examination->subjects.count == 1, err);
}

static struct choices choices_for(const struct examination *examination,
                                  const struct subject *subject)
{
    const struct options *options = examination->options;
    struct arena *arena = examination->arena;
    struct choices choices = {.assume_gone = options->assume_gone,
                              .excludes = options->excludes,
                              .standing_excludes =
                                  document_texts(arena, subject->config, "exclude"),
                              .checks = json_object_get(subject->config, "checks")};
    const json_t *link;
    size_t i;

    EACH (text, options->links)
        LIST_PUSH(arena, choices.links, (struct declaration){.text = *text});
    json_array_foreach (json_object_get(subject->config, "links"), i, link)
        LIST_PUSH(arena, choices.links,
                  (struct declaration){document_text(link, "child"), document_text(link, "parent"),
                                       NULL, true});
    if (choices.links.count)
        EACH (other, examination->subjects)
            if (*other != subject && (*other)->linkage)
                LIST_PUSH(arena, choices.neighbours, (*other)->linkage);
    return choices;
}

static void fail_subject(struct subject *subject, const struct error *err)
{
    subject->report.error = arena_strdup(subject->arena, err->text);
    subject->report.plan = subject->plan = NULL;
}

static int check_all_used(const struct options *options, const bool *used, struct error *err)
{
    for (size_t i = 0; i < options->links.count + options->assume_gone.count; i++) {
        bool is_link = i < options->links.count;

        if (!used[i])
            return error_set(err, "%s %s matches nothing in any of the states",
                             is_link ? "--link" : "--assume-gone",
                             is_link ? options->links.items[i]
                                     : options->assume_gone.items[i - options->links.count]);
    }
    return 0;
}

/* A wrong key is an error only where the answer depends on it: a healthy stack must pass. */
static bool key_matters(const struct plan *plan)
{
    if (plan->to_remove || plan->undecided)
        return true;
    EACH (node, plan->linkage->graph->nodes)
        if (node_is_unlinked(plan, *node))
            return true;
    return false;
}

void examination_decide(struct examination *examination)
{
    struct error err;

    do {
        if (examination->inquiry.open.count) {
            size_t count = examination->inquiry.open.count;

            say_progress(arena_printf(examination->arena, "Checking %zu parent%s...", count,
                                      text_plural(count)));
            probes_answer(&examination->probes, &examination->inquiry);
            say_progress(NULL);
        }
        EACH (subject, examination->subjects)
            if ((*subject)->plan && plan_decide((*subject)->plan, &examination->plan_options,
                                                &examination->inquiry, &err) < 0)
                fail_subject(*subject, &err);
    } while (examination->inquiry.open.count);
    EACH (subject, examination->subjects)
        if ((*subject)->plan && (*subject)->graph->wrong_key && key_matters((*subject)->plan)) {
            error_write(&err, "%s", (*subject)->graph->sealed_because);
            fail_subject(*subject, &err);
        }
}

int examination_run(struct examination *examination, struct error *err)
{
    const struct options *options = examination->options;
    struct catalog *shared = NULL;
    bool *used = NULL;

    if (examination->subjects.count > 1)
        used = arena_array(examination->arena, options->links.count + options->assume_gone.count,
                           sizeof *used);
    EACH (subject, examination->subjects)
        if (link_subject(examination, *subject, &shared, err) < 0)
            fail_subject(*subject, err);
    EACH (subject, examination->subjects) {
        if ((*subject)->report.error)
            continue;

        struct choices choices = choices_for(examination, *subject);
        if (link_choices((*subject)->linkage, &choices, used, err) == 0) {
            (*subject)->report.plan = (*subject)->plan = plan_begin((*subject)->linkage);
            continue;
        }
        if ((*subject)->graph->sealed_because)
            error_write(err, "%s (%s)", err->text, (*subject)->graph->sealed_because);
        fail_subject(*subject, err);
    }
    if (used && check_all_used(options, used, err) < 0)
        return -1;
    examination_decide(examination);
    return 0;
}

int examine_loaded(struct subject *subject, struct examination *examination, struct error *err)
{
    if (examination_begin(subject->arena, subject->options, subject->config, examination, err) < 0)
        return -1;
    LIST_PUSH(subject->arena, examination->subjects, subject);
    if (examination_run(examination, err) < 0)
        return -1;
    return subject->plan ? 0 : error_set(err, "%s", subject->report.error);
}

int examine_path(struct arena *arena, const struct options *options, const char *path,
                 struct examination *examination, struct subject **subject, struct error *err)
{
    struct place place;

    if (place_choose(arena, options, path, &place, err) < 0 ||
        subject_open(arena, options, &place, subject, err) < 0 || subject_load(*subject, err) < 0)
        return -1;
    return examine_loaded(*subject, examination, err);
}
