/* Plans that a sweep saves and a later one carries out. */
#include "cli/sweeping.h"

#include "base/file.h"
#include "base/instant.h"
#include "base/text.h"

#define PLAN_VERSION 1

int sweep_plan_write(const struct sweeping *sweeping, const char *path, struct error *err)
{
    struct arena *arena = sweeping->arena;
    json_t *options = json_object(), *leftovers = json_array();

    options_save(sweeping->options, options);
    EACH (leftover, sweeping->findings->leftovers)
        if (leftover_goes(*leftover))
            json_array_append_new(leftovers, sweep_json_leftover(&sweeping->report, *leftover));
    return saved_document_write(
        arena,
        document_own(arena, json_pack("{ss si ss so so so}", "statefix", "sweep-plan", "version",
                                      PLAN_VERSION, "created", instant_format(arena, instant_now()),
                                      "states", document_strings(&sweeping->options->arguments),
                                      "options", options, "leftovers", leftovers)),
        path, err);
}

int sweep_plan_read(struct arena *arena, struct options *options, const json_t **plan,
                    struct error *err)
{
    struct encoding encoding;
    struct bytes text;

    if (file_read(arena, options->plan, &text, err) < 0 ||
        encoding_decode(arena, text, &text, &encoding, err) < 0)
        return -1;
    *plan = document_parse(arena, text);
    if (!text_is(document_text(*plan, "statefix"), "sweep-plan") ||
        !json_is_array(json_object_get(*plan, "leftovers")))
        return error_set(err, "%s is not a sweep's plan; `statefix sweep --out FILE` saves one",
                         options->plan);
    if (json_integer_value(json_object_get(*plan, "version")) != PLAN_VERSION)
        return error_set(err, "%s was saved by a newer statefix; upgrade, or sweep again",
                         options->plan);
    options_restore(arena, json_object_get(*plan, "options"), options);
    if (!options->arguments.count)
        options->arguments = document_texts(arena, *plan, "states");
    return 0;
}

static bool lists(const json_t *item, const struct leftover *leftover)
{
    return text_is(document_text(item, "id"), leftover->id) &&
           text_is(document_text(item, "name"), leftover->name) &&
           text_is(document_text(item, "area"), leftover->area->id) &&
           text_is(document_text(item, "action"), deed_name(leftover->deed));
}

void sweep_plan_apply(const json_t *plan, struct findings *findings)
{
    const json_t *items = json_object_get(plan, "leftovers"), *item;
    bool *found = arena_array(findings->arena, json_array_size(items), sizeof *found);
    size_t i;

    EACH (leftover, findings->leftovers) {
        bool planned = false;

        json_array_foreach (items, i, item)
            if (lists(item, *leftover))
                planned = found[i] = true;
        if (!planned && leftover_goes(*leftover))
            leftover_hold(findings->arena, *leftover, FATE_UNDECIDED, NULL,
                          "it is not in the plan");
    }
    json_array_foreach (items, i, item)
        if (!found[i])
            LIST_PUSH(findings->arena, findings->notices,
                      arena_printf(findings->arena,
                                   "%s is in the plan, but is not found as a leftover now",
                                   text_or(document_text(item, "name"), "something")));
    findings_settle(findings);
}
