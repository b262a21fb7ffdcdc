/* A sweep's report for people. What is to be deleted is never folded. */
#include "report/leftovers.h"

#include "base/quote.h"
#include "base/text.h"

#include <ctype.h>

#define FOLD_AFTER 10

static const char *const verbs[] = {
    [DEED_DELETE] = "delete", [DEED_CLEAR_FINALIZERS] = "release", [DEED_AWAIT] = "wait for"};

static void say(struct outline *outline, enum line_kind kind, const char *text, const char *code)
{
    outline_add(outline, (struct line){.kind = kind, .code = code, .text = text});
}

const char *sweep_command_for(const struct sweep_report *report, const struct leftover *leftover)
{
    if (leftover->fate != FATE_UNDECIDED || !leftover->unused || !leftover->settle_with)
        return NULL;
    return arena_printf(report->findings->arena, "%s %s --delete", report->command,
                        leftover->settle_with);
}

static void say_area(struct outline *outline, const struct area *area)
{
    char *tag =
        arena_strdup(outline->arena, area->problem ? "unchecked" : verdict_name(area->verdict));
    bool vanished = area->verdict == VERDICT_GONE || area->verdict == VERDICT_REPLACED;
    enum tone tone = area->problem || area->verdict == VERDICT_UNKNOWN ? TONE_WARNING
                     : vanished                                        ? TONE_BAD
                                                                       : TONE_GOOD;

    for (char *at = tag; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    outline_add(outline,
                (struct line){LINE_SECTION, tone, area->cluster || area->problem ? tag : NULL, NULL,
                              area->label});
    if (area->evidence)
        say(outline, LINE_DETAIL, area->evidence, NULL);
    if (area->problem)
        say(outline, LINE_DETAIL, area->problem, NULL);
}

static void say_leftover(const struct sweep_report *report, struct outline *outline,
                         const struct leftover *leftover, const char *tag)
{
    const char *command = sweep_command_for(report, leftover);

    outline_add(outline, (struct line){LINE_REASON, TONE_PLAIN, tag, leftover->name, NULL});
    say(outline, LINE_HINT, leftover->reason, NULL);
    if (report->findings->areas.count > 1)
        say(outline, LINE_HINT, arena_printf(outline->arena, "in %s", leftover->area->label), NULL);
    if (leftover->caused_by)
        say(outline, LINE_HINT, "left by", leftover->caused_by);
    if (command)
        say(outline, LINE_HINT, "to delete:", command);
    else if (leftover->settle_with)
        say(outline, LINE_HINT, "if you are sure, add", leftover->settle_with);
}

static void say_fate(const struct sweep_report *report, struct outline *outline, enum fate fate)
{
    static const struct line headings[] = {
        [FATE_DELETE] = {LINE_SECTION, TONE_BAD, "DELETE", NULL, "(in this order)"},
        [FATE_UNDECIDED] = {LINE_SECTION, TONE_WARNING, "UNDECIDED", NULL,
                            "(these stay; --exclude NAME settles one that should)"},
        [FATE_KEEP] = {LINE_SECTION, TONE_GOOD, "KEEP", NULL, NULL},
    };
    size_t count = 0, folded = 0;

    EACH (each, report->findings->leftovers) {
        if ((*each)->fate != fate)
            continue;
        if (!count++)
            outline_add(outline, headings[fate]);
        if (fate == FATE_DELETE)
            say_leftover(report, outline, *each,
                         arena_printf(outline->arena, "%zu. %s", count, verbs[(*each)->deed]));
        else if (fate == FATE_UNDECIDED || count <= FOLD_AFTER || report->unfolded)
            say_leftover(report, outline, *each, NULL);
        else
            folded++;
    }
    if (folded)
        say(outline, LINE_DETAIL,
            arena_printf(outline->arena, "and %zu more; list them with", folded), "--all");
}

static void say_totals(const struct sweep_report *report, struct outline *outline)
{
    struct leftover_totals totals = findings_totals(report->findings);
    struct line line = {LINE_SUMMARY, TONE_GOOD, "Nothing to delete.", NULL, NULL};
    struct arena *arena = outline->arena;
    string_list parts = {0};

    if (totals.to_delete)
        line.tag = arena_printf(arena, "%zu leftover%s to delete.", totals.to_delete,
                                text_plural(totals.to_delete));
    if (totals.to_delete || totals.undecided || totals.critical_unchecked)
        line.tone = totals.to_delete ? TONE_BAD : TONE_WARNING;
    if (totals.undecided)
        LIST_PUSH(arena, parts, arena_printf(arena, "%zu undecided", totals.undecided));
    if (totals.unchecked)
        LIST_PUSH(arena, parts,
                  arena_printf(arena, "%zu cluster%s could not be checked", totals.unchecked,
                               text_plural(totals.unchecked)));
    if (parts.count)
        line.text = arena_printf(arena, "%s.", text_join(arena, &parts, "; "));
    outline_add(outline, line);
}

void sweep_findings(const struct sweep_report *report, struct outline *outline)
{
    const string_list *notices = &report->findings->notices;

    outline_add(outline,
                (struct line){LINE_TITLE, TONE_PLAIN, "Leftovers", NULL,
                              report->states.count
                                  ? arena_printf(outline->arena, "of %s",
                                                 text_join(outline->arena, &report->states, ", "))
                                  : "(no state was read, so none protects anything)"});
    EACH (area, report->findings->areas)
        say_area(outline, *area);
    say_fate(report, outline, FATE_DELETE);
    say_fate(report, outline, FATE_UNDECIDED);
    say_fate(report, outline, FATE_KEEP);
    if (notices->count)
        outline_add(outline, (struct line){LINE_SECTION, TONE_WARNING, "NOTE", NULL, NULL});
    EACH (notice, *notices)
        say(outline, LINE_DETAIL, arena_printf(outline->arena, "* %s", *notice), NULL);
    say_totals(report, outline);
}

void sweep_result(const struct sweep_report *report, struct outline *outline)
{
    struct leftover_totals totals = findings_totals(report->findings);
    struct arena *arena = outline->arena;

    if (!report->snapshot) {
        if (totals.to_delete && !report->error)
            say(outline, LINE_ADVICE, "Nothing was changed. To do it, which cannot be rolled back:",
                report->saved_plan ? arena_printf(arena, "statefix sweep --plan %s --delete",
                                                  quote_shell(arena, report->saved_plan))
                                   : arena_printf(arena, "%s --delete", report->command));
        return;
    }
    outline_add(
        outline,
        (struct line){LINE_SUMMARY, totals.remaining ? TONE_WARNING : TONE_GOOD,
                      arena_printf(arena, "Swept %zu of %zu.", totals.deleted, totals.to_delete),
                      NULL, totals.remaining ? "It is safe to sweep again." : NULL});
    EACH (each, report->findings->leftovers)
        if ((*each)->result > RESULT_DONE)
            outline_add(outline, (struct line){
                                     LINE_HEADING,
                                     (*each)->result == RESULT_FAILED ? TONE_BAD : TONE_WARNING,
                                     result_name((*each)->result), (*each)->name, (*each)->remark});
    say(outline, LINE_ADVICE,
        "A sweep cannot be rolled back. To see what each thing was:", report->show_command);
}
