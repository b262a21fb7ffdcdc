#include "model/leftover.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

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
    LIST_PUSH(findings->arena, findings->leftovers, added);
    return added;
}

void leftover_hold(struct arena *arena, struct leftover *leftover, enum fate fate,
                   const char *settle_with, const char *format, ...)
{
    va_list values;

    if (fate > leftover->fate || leftover->fate == FATE_KEEP)
        return;
    va_start(values, format);
    leftover->reason = arena_printf(arena, "%s; %s %s", leftover->reason,
                                    leftover->fate == FATE_DELETE ? "but" : "and",
                                    arena_vprintf(arena, format, values));
    va_end(values);
    /* Two doubts take both flags, and one that no flag settles leaves none to offer. */
    if (leftover->fate == FATE_DELETE || !settle_with)
        leftover->settle_with = settle_with;
    else if (leftover->settle_with && !text_ends(leftover->settle_with, settle_with))
        leftover->settle_with = arena_printf(arena, "%s %s", leftover->settle_with, settle_with);
    leftover->fate = fate;
}

static int in_order(const void *left, const void *right)
{
    const struct leftover *first = *(struct leftover *const *)left;
    const struct leftover *second = *(struct leftover *const *)right;

    if (first->stage != second->stage)
        return first->stage < second->stage ? -1 : 1;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    return strcmp(first->name, second->name);
}

static void follow_needs(struct arena *arena, struct leftover *leftover)
{
    EACH (need, leftover->needs) {
        if (!leftover_goes(leftover) || (*need)->fate == FATE_DELETE)
            continue;
        leftover_hold(arena, leftover, (*need)->fate, (*need)->settle_with, "%s must go first",
                      (*need)->name);
        leftover->unused = (*need)->unused;
        leftover->hunch |= (*need)->hunch;
    }
}

void findings_settle(struct findings *findings)
{
    leftover_list *all = &findings->leftovers;

    /* In this order, whatever one needs has been settled before it. */
    if (all->count)
        qsort(all->items, all->count, sizeof *all->items, in_order);
    EACH (leftover, *all) {
        const struct area *area = (*leftover)->area;

        if (area->problem && !area->isolated)
            leftover_hold(findings->arena, *leftover, FATE_UNDECIDED, NULL,
                          "not everything here could be checked");
        follow_needs(findings->arena, *leftover);
    }
}

struct leftover *findings_match(const struct findings *findings, const char *area, const char *name,
                                const char *id, enum deed deed)
{
    EACH (each, findings->leftovers)
        if ((*each)->deed == deed && text_is((*each)->id, id) && text_is((*each)->name, name) &&
            text_is((*each)->area->id, area))
            return *each;
    return NULL;
}

struct leftover_totals findings_totals(const struct findings *findings)
{
    struct leftover_totals totals = {0};

    EACH (each, findings->leftovers) {
        enum result result = (*each)->result;

        totals.to_delete += leftover_goes(*each);
        totals.undecided += (*each)->fate == FATE_UNDECIDED;
        totals.kept += (*each)->fate == FATE_KEEP;
        totals.deleted += result == RESULT_DONE;
        totals.failed += result == RESULT_FAILED;
        totals.remaining += leftover_goes(*each) && result != RESULT_DONE && result != RESULT_MOOT;
    }
    EACH (area, findings->areas) {
        totals.unchecked += (*area)->problem != NULL;
        totals.critical_unchecked += (*area)->problem && !(*area)->optional;
    }
    return totals;
}

const char *fate_name(enum fate fate)
{
    static const char *const names[] = {"keep", "undecided", "delete"};

    return names[fate];
}

const char *deed_name(enum deed deed)
{
    static const char *const names[] = {"delete", "clear-finalizers", "await"};

    return names[deed];
}

const char *result_name(enum result result)
{
    static const char *const names[] = {NULL, "done", "moot", "skipped", "pending", "failed"};

    return names[result];
}
