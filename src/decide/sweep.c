#include "decide/sweep.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define REASONS_SHOWN 3

/* A record that has not lapsed, as the table sees it. */
struct objection {
    const struct sweep_record *record;
    enum sweep_claim claim;
    enum grade orphaned; /* the best grade at which the leftover's owner is gone */
};

static bool is_protected(const struct objection *it)
{
    return it->claim == LEFTOVER_PROTECTED;
}

static bool is_proved_in_use(const struct objection *it)
{
    return it->claim == LEFTOVER_IN_USE && it->record->grade == GRADE_PROVED;
}

static bool is_out_of_scope(const struct objection *it)
{
    return it->claim == LEFTOVER_OUT_OF_SCOPE;
}

static bool follows_what_is_kept(const struct objection *it)
{
    return it->claim == LEFTOVER_FOLLOWS && it->record->other->decision.outcome == SWEEP_KEEP;
}

static bool is_unchecked(const struct objection *it)
{
    return it->claim == LEFTOVER_UNCHECKED;
}

static bool is_young(const struct objection *it)
{
    return it->claim == LEFTOVER_YOUNG;
}

static bool may_be_in_use(const struct objection *it)
{
    return it->claim == LEFTOVER_IN_USE;
}

static bool serves_without_proof(const struct objection *it)
{
    return it->claim == LEFTOVER_SERVING && it->orphaned < GRADE_PROVED;
}

static bool needs_consent(const struct objection *it)
{
    return it->claim == LEFTOVER_NEEDS_CONSENT;
}

static bool owner_may_be_alive(const struct objection *it)
{
    return it->claim == LEFTOVER_ORPHANED && it->orphaned < GRADE_INFERRED;
}

static bool follows_what_is_undecided(const struct objection *it)
{
    return it->claim == LEFTOVER_FOLLOWS;
}

/* The first row that any record fits decides. */
static const struct {
    bool (*fits)(const struct objection *it);
    enum sweep_outcome outcome;
} table[] = {
    {is_protected, SWEEP_KEEP},                   /* 1 */
    {is_proved_in_use, SWEEP_KEEP},               /* 2 */
    {is_out_of_scope, SWEEP_KEEP},                /* 3 */
    {follows_what_is_kept, SWEEP_KEEP},           /* 4 */
    {is_unchecked, SWEEP_UNDECIDED},              /* 5 */
    {is_young, SWEEP_UNDECIDED},                  /* 6 */
    {may_be_in_use, SWEEP_UNDECIDED},             /* 7 */
    {serves_without_proof, SWEEP_UNDECIDED},      /* 8 */
    {needs_consent, SWEEP_UNDECIDED},             /* 9 */
    {owner_may_be_alive, SWEEP_UNDECIDED},        /* 10 */
    {follows_what_is_undecided, SWEEP_UNDECIDED}, /* 11 */
    {NULL, SWEEP_DELETE},                         /* 12 */
};

#define LAST_ROW (COUNT_OF(table) - 1)

static int compare_turns(const struct leftover *first, const struct leftover *second)
{
    if (first->stage != second->stage)
        return first->stage < second->stage ? -1 : 1;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    return 0;
}

static int in_order(const void *left, const void *right)
{
    const struct leftover *first = *(struct leftover *const *)left;
    const struct leftover *second = *(struct leftover *const *)right;
    int turn = compare_turns(first, second);

    return turn ? turn : strcmp(first->name, second->name);
}

/* Only what is deleted earlier can clear the way, and that has been decided already. */
static struct leftover *earlier_one(const struct leftover *leftover,
                                    const struct sweep_record *record)
{
    return record->other && compare_turns(record->other, leftover) < 0 ? record->other : NULL;
}

/*
 * A record lapses when its flag is given, or when the leftover that it is about is deleted first.
 * While that leftover is undecided, the record only waits for it.
 */
static size_t row_of(const struct leftover *leftover, struct objection *it)
{
    const struct leftover *other = earlier_one(leftover, it->record);
    size_t row = 0;

    it->claim = it->record->claim;
    if (it->record->flag_given || leftover_goes(other))
        return LAST_ROW;
    if (other && other->decision.outcome == SWEEP_UNDECIDED)
        it->claim = LEFTOVER_FOLLOWS;
    else if (!other && it->claim == LEFTOVER_FOLLOWS)
        it->claim = LEFTOVER_UNCHECKED;
    while (table[row].fits && !table[row].fits(it))
        row++;
    return row;
}

/* What the objections to one leftover add up to. */
struct tally {
    struct arena *arena;
    struct sweep_decision *decision;
    string_list reasons[COUNT_OF(table)];
    bool no_flag_settles, shown_in_use;
};

static void add_flag(struct tally *tally, const char *flag)
{
    if (!text_among(&tally->decision->flags, flag))
        LIST_PUSH(tally->arena, tally->decision->flags, flag);
}

static void inherit(struct tally *tally, const struct sweep_decision *other)
{
    struct sweep_decision *decision = tally->decision;

    EACH (flag, other->flags)
        add_flag(tally, *flag);
    tally->no_flag_settles |= !other->flags.count && !other->suggest;
    decision->suggest &= other->suggest;
    decision->maybe_in_use |= other->maybe_in_use;
    decision->guess |= other->guess;
    if (other->ask_again > decision->ask_again)
        decision->ask_again = other->ask_again;
}

static void count_objection(struct tally *tally, const struct objection *it, size_t row)
{
    const struct sweep_record *record = it->record;
    struct sweep_decision *decision = tally->decision;

    if (it->claim == LEFTOVER_FOLLOWS) {
        LIST_PUSH(tally->arena, tally->reasons[row],
                  arena_printf(tally->arena, "%s must go first", record->other->name));
        inherit(tally, &record->other->decision);
        return;
    }
    if (it->claim != LEFTOVER_ORPHANED)
        LIST_PUSH(tally->arena, tally->reasons[row], record->reason);
    if (record->flag)
        add_flag(tally, record->flag);
    if (record->until > decision->ask_again)
        decision->ask_again = record->until;
    tally->no_flag_settles |= !record->flag && !record->until;
    tally->shown_in_use |= it->claim == LEFTOVER_IN_USE && record->grade >= GRADE_INFERRED;
    decision->suggest &= record->suggest;
    decision->maybe_in_use |= it->claim == LEFTOVER_IN_USE || it->claim == LEFTOVER_SERVING;
    decision->guess |= it->claim == LEFTOVER_ORPHANED && it->orphaned == GRADE_POSSIBLE;
}

static void add_reasons(struct buf *text, const char *lead, const string_list *reasons)
{
    for (size_t i = 0; i < reasons->count && i < REASONS_SHOWN; i++)
        buf_printf(text, "; %s %s", i ? "and" : lead, reasons->items[i]);
    if (reasons->count > REASONS_SHOWN)
        buf_printf(text, "; and %zu more", reasons->count - REASONS_SHOWN);
}

/* Why it is a leftover, then what holds it back, or else which doubts the user overruled. */
static const char *explain(const struct leftover *leftover, const struct tally *tally)
{
    string_list grounds = {0}, objections = {0}, overruled = {0};
    struct arena *arena = tally->arena;
    struct buf text = {0};

    EACH (record, leftover->records)
        if (record->claim == LEFTOVER_ORPHANED)
            LIST_PUSH(arena, grounds, record->reason);
        else if (record->flag_given && !leftover_goes(earlier_one(leftover, record)))
            LIST_PUSH(arena, overruled, record->reason);
    for (size_t row = 0; row < LAST_ROW; row++)
        if (table[row].outcome == leftover->decision.outcome)
            EACH (reason, tally->reasons[row])
                LIST_PUSH(arena, objections, *reason);
    buf_puts(&text, text_join(arena, &grounds, "; "));
    if (leftover_goes(leftover))
        add_reasons(&text, "named, though", &overruled);
    else
        add_reasons(&text, "but", &objections);
    return buf_finish(&text, arena).data;
}

static enum grade orphaned_grade(const struct leftover *leftover)
{
    enum grade best = GRADE_POSSIBLE;

    EACH (record, leftover->records)
        if (record->claim == LEFTOVER_ORPHANED && record->grade > best)
            best = record->grade;
    return best;
}

static void decide(struct arena *arena, struct leftover *leftover)
{
    struct sweep_decision *decision = &leftover->decision;
    struct tally tally = {arena, decision};
    enum grade orphaned = orphaned_grade(leftover);
    struct map needed = {0};
    size_t first_row = LAST_ROW;

    *decision = (struct sweep_decision){.suggest = true};
    EACH (record, leftover->records) {
        struct objection objection = {.record = record, .orphaned = orphaned};
        struct leftover *other = earlier_one(leftover, record);
        size_t row = row_of(leftover, &objection);
        bool waits = leftover_goes(other) || objection.claim == LEFTOVER_FOLLOWS;

        if (other && waits && !map_get(&needed, other->id)) {
            *map_place(arena, &needed, other->id) = other;
            LIST_PUSH(arena, decision->needs, other);
        }
        if (row != LAST_ROW)
            count_objection(&tally, &objection, row);
        if (row < first_row)
            first_row = row;
    }
    decision->row = first_row + 1;
    decision->outcome = table[first_row].outcome;
    decision->reason = explain(leftover, &tally);

    bool kept = decision->outcome == SWEEP_KEEP;
    decision->unlisted =
        (decision->guess && (kept || tally.shown_in_use)) || (leftover->auxiliary && kept);
    decision->suggest &= decision->outcome == SWEEP_UNDECIDED && !tally.no_flag_settles;
    if (tally.no_flag_settles)
        decision->flags.count = 0;
    if (kept)
        decision->ask_again = 0;
}

void sweep_decide(struct findings *findings)
{
    leftover_list *all = &findings->leftovers;

    if (all->count)
        qsort(all->items, all->count, sizeof *all->items, in_order);
    EACH (leftover, *all)
        decide(findings->arena, *leftover);
}
