#include "model/leftover.h"

#include "base/text.h"

struct area *findings_add_area(struct findings *findings, struct area area)
{
    struct area *added = ARENA_NEW(findings->arena, struct area);

    *added = area;
    LIST_PUSH(findings->arena, findings->areas, added);
    return added;
}

struct leftover *findings_add(struct findings *findings, struct leftover leftover)
{
    struct leftover *added = ARENA_NEW(findings->arena, struct leftover);

    *added = leftover;
    added->heading = text_or(added->heading, text_or(added->owner, added->name));
    LIST_PUSH(findings->arena, findings->leftovers, added);
    return added;
}

void findings_notice(struct findings *findings, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    const char *notice = arena_vprintf(findings->arena, format, values);
    va_end(values);
    if (!text_among(&findings->notices, notice))
        LIST_PUSH(findings->arena, findings->notices, notice);
}

const char *leftover_key(struct arena *arena, const char *area, const char *name, const char *id,
                         const char *action)
{
    return arena_printf(arena, "%s\n%s\n%s\n%s", text_or(area, ""), text_or(action, ""),
                        text_or(id, ""), text_or(name, ""));
}

const char *leftover_key_of(struct arena *arena, const struct leftover *leftover)
{
    return leftover_key(arena, leftover->area->id, leftover->name, leftover->id,
                        sweep_action_name(leftover->action));
}

void leftover_record(struct arena *arena, struct leftover *leftover, struct sweep_record record,
                     const char *format, ...)
{
    va_list values;

    va_start(values, format);
    record.reason = arena_vprintf(arena, format, values);
    va_end(values);
    LIST_PUSH(arena, leftover->records, record);
}

struct leftover_totals findings_totals(const struct findings *findings)
{
    struct leftover_totals totals = {0};

    EACH (each, findings->leftovers) {
        const struct sweep_decision *decision = &(*each)->decision;
        enum result result = (*each)->result;

        totals.to_delete += leftover_goes(*each);
        totals.undecided += decision->outcome == SWEEP_UNDECIDED;
        totals.kept += decision->outcome == SWEEP_KEEP;
        totals.deleted += result == RESULT_DONE;
        totals.failed += result == RESULT_FAILED;
        totals.remaining += leftover_goes(*each) && result != RESULT_DONE && result != RESULT_MOOT;
        if (decision->suggest && decision->ask_again > totals.ask_again)
            totals.ask_again = decision->ask_again;
    }
    EACH (area, findings->areas) {
        totals.unchecked += (*area)->problem != NULL;
        totals.critical_unchecked += (*area)->problem && !(*area)->optional;
    }
    return totals;
}

const char *sweep_outcome_name(enum sweep_outcome outcome)
{
    static const char *const names[] = {"keep", "undecided", "delete"};

    return names[outcome];
}

const char *sweep_action_name(enum sweep_action action)
{
    static const char *const names[] = {"delete", "clear-finalizers", "await"};

    return names[action];
}

const char *sweep_claim_name(enum sweep_claim claim)
{
    static const char *const names[] = {"orphaned",     "protected",     "in_use",
                                        "out_of_scope", "unchecked",     "young",
                                        "serving",      "needs_consent", "follows"};

    return names[claim];
}

const char *result_name(enum result result)
{
    static const char *const names[] = {NULL, "done", "moot", "skipped", "pending", "failed"};

    return names[result];
}
