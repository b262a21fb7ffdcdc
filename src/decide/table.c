#include "decide/table.h"

#include "model/format.h"

/* A row that fits returns true. It may then have changed the decision's reason and remedy. */
struct row {
    const char *when;
    bool (*fits)(const struct situation *at, struct decision *decision);
    enum outcome outcome; /* OUTCOME_UNAFFECTED: go on to the next row */
    enum remedy remedy;
};

static bool because(struct decision *decision, const char *reason)
{
    decision->reason = reason;
    return true;
}

static const struct ties *ties_at(const struct situation *at)
{
    return ties_of(at->evidence, at->node);
}

bool made_after_replacement(const struct situation *at)
{
    return at->parent->verdict == VERDICT_REPLACED && at->parent->replaced_at &&
           birth_of(at->evidence, at->node) >= at->parent->replaced_at;
}

/* Why the resource may be in the parent's successor, or NULL. */
static const char *replacement_doubt(const struct situation *at)
{
    const struct parent *parent = at->parent;

    if (parent->verdict != VERDICT_REPLACED || parent->assumed)
        return NULL;
    if (!parent->kind->starts_empty)
        return "its parent was replaced, and the new one may have been restored with it";
    if (at->checked && at->checked->verdict == VERDICT_GONE)
        return NULL;

    bool dated = parent->replaced_at && birth_of(at->evidence, at->node) &&
                 at->node->modified < parent->replaced_at;
    /* Without times, what a provider made is as old as the entry that it was configured from. */
    bool dated_by_entry = !at->evidence->graph->format->records_times &&
                          (record_names_host(at->record) || at->record->firsthand);
    if (!parent->presumed && (dated || dated_by_entry || at->record->source == SOURCE_HISTORY))
        return NULL;
    return "its parent was replaced, and the state does not show that it predates the new one";
}

static bool all_vanished(const struct parent_set *set)
{
    EACH (parent, set->members)
        if (!parent_vanished(*parent))
            return false;
    return true;
}

static const struct record *find_doubt(const struct situation *at, enum claim claim)
{
    const struct ties *ties = ties_at(at);
    const struct record *found = NULL;

    for (size_t i = 0; i < ties->weighty; i++) {
        const struct record *doubt = ties->records.items[i];

        if (doubt->claim == claim && record_doubts(doubt, at->record) &&
            !(doubt->instead && all_vanished(doubt->instead)) && (!found || doubt->spread))
            found = doubt;
    }
    return found;
}

static bool is_excluded_or_read(const struct situation *at, struct decision *decision)
{
    decision->excluded = ties_at(at)->excluded;
    if (decision->excluded)
        return because(decision, "excluded");
    return at->node->external && because(decision, "it is only read, not managed");
}

static bool is_alive_or_newer(const struct situation *at, struct decision *decision)
{
    enum verdict own = at->checked ? at->checked->verdict : VERDICT_UNKNOWN;

    if (made_after_replacement(at))
        return because(decision, "it was made after its parent was replaced");
    if (own == VERDICT_REPLACED && parent_only_vetoes(at->checked))
        return because(decision, "it was checked itself, and a new one has its name");
    return (own == VERDICT_PRESENT || own == VERDICT_REPLACED) &&
           because(decision, "it was checked itself, and is alive");
}

static bool is_refuted(const struct situation *at, struct decision *decision)
{
    const struct cohort *cohort = at->record->cohort;

    if (!cohort || !cohort->refutation || at->record->claim != CLAIM_LIVES_IN ||
        ties_outranking(ties_at(at), at->record))
        return false;
    return because(decision, cohort->refutation);
}

static bool is_users_word(const struct situation *at, struct decision *decision)
{
    (void)decision;
    return at->record->source == SOURCE_USER && at->record->claim == CLAIM_LIVES_IN &&
           !ties_outranking(ties_at(at), at->record) && !ties_conflict(ties_at(at)) &&
           !replacement_doubt(at);
}

static bool is_known_elsewhere(const struct situation *at, struct decision *decision)
{
    const struct record *higher = ties_outranking(ties_at(at), at->record);

    if (at->record->claim == CLAIM_OUTLIVES || !higher)
        return at->record->claim == CLAIM_OUTLIVES;
    return because(decision, higher->claim == CLAIM_LIVES_IN
                                 ? "better evidence puts it in another parent"
                                 : higher->reason);
}

static bool may_be_elsewhere(const struct situation *at, struct decision *decision)
{
    const struct record *doubt = find_doubt(at, CLAIM_LIVES_ELSEWHERE);

    if (record_names_host(at->record) && ties_conflict(ties_at(at)))
        return because(decision, "a link in statefix.yaml disagrees with the state, and may be "
                                 "meant for another; give it a stack or workspace");
    if (!doubt || at->record->source == SOURCE_USER)
        return false;
    if (doubt->spread)
        decision->remedy = REMEDY_NONE;
    else if (doubt->parents && doubt->source != SOURCE_PROJECT)
        decision->remedy = REMEDY_ASSUME_ITSELF;
    return because(decision, doubt->reason);
}

static bool is_unreadable(const struct situation *at, struct decision *decision)
{
    const struct record *doubt = find_doubt(at, CLAIM_UNREADABLE);

    if (!doubt || at->record->source == SOURCE_USER || at->record->grade < GRADE_PROBABLE)
        return false;
    decision->probable = true;
    return because(decision, doubt->reason);
}

static bool is_undated(const struct situation *at, struct decision *decision)
{
    /* Assuming the parent gone would settle nothing while the record itself is in doubt. */
    if (at->record->grade == GRADE_POSSIBLE || decision->probable)
        decision->remedy = REMEDY_ASSUME_ITSELF;
    return replacement_doubt(at) && because(decision, replacement_doubt(at));
}

static bool check_failed(const struct situation *at, struct decision *decision)
{
    const struct parent *self = at->checked;

    if (!self || self->verdict != VERDICT_UNKNOWN)
        return false;
    if (self->obstructed)
        return because(decision, "it may be alive, and the check of that failed (see the note)");
    /* A cluster that has gone answers for none of its objects. */
    if (at->parent->supposed || (parent_only_vetoes(self) && !at->record->firsthand))
        return false;
    decision->remedy = REMEDY_ASSUME_ITSELF;
    return because(decision, "it could be checked itself, but that check failed");
}

static bool is_firm(const struct situation *at, struct decision *decision)
{
    /* Of a type that no catalog has, its provider's word or the user's is all that there can be. */
    bool vouched = at->record->grade == GRADE_PROBABLE && at->record->source == SOURCE_PROJECT &&
                   !at->parent->kind && (at->parent->assumed || at->parent->witnessed) &&
                   !find_doubt(at, CLAIM_UNREADABLE);

    return decision->probable ? at->options->include_probable || vouched
                              : at->record->grade >= GRADE_INFERRED;
}

static bool is_probable(const struct situation *at, struct decision *decision)
{
    (void)at;
    return decision->probable;
}

static bool could_live_there(const struct situation *at, struct decision *decision)
{
    if (at->record->spread)
        decision->remedy = REMEDY_NONE;
    return true;
}

/* The first row that fits decides. */
static const struct row rows[] = {
    {"it is excluded, or only read", is_excluded_or_read, OUTCOME_SURVIVES},
    {"it was found alive, or was made after the replacement", is_alive_or_newer, OUTCOME_SURVIVES},
    {"another resource on the same evidence was found alive", is_refuted, OUTCOME_UNDECIDED,
     REMEDY_ASSUME_ITSELF},
    {"you linked it, or assumed its provider gone", is_users_word, OUTCOME_REMOVE},
    {"it outlives the parent, or better evidence puts it elsewhere", is_known_elsewhere,
     OUTCOME_SURVIVES},
    {"it may live elsewhere", may_be_elsewhere, OUTCOME_UNDECIDED, REMEDY_LINK},
    {"a setting that could tell cannot be read", is_unreadable, OUTCOME_UNAFFECTED},
    {"the parent was replaced, and nothing dates the resource", is_undated, OUTCOME_UNDECIDED,
     REMEDY_ASSUME_PARENT},
    {"a direct check of it was due, and failed", check_failed, OUTCOME_UNDECIDED, REMEDY_LINK},
    {"it is proved or inferred, or probable and you included that", is_firm, OUTCOME_REMOVE},
    {"it is probable", is_probable, OUTCOME_UNDECIDED, REMEDY_INCLUDE_PROBABLE},
    {"it could live there", could_live_there, OUTCOME_UNDECIDED, REMEDY_LINK},
};

struct decision table_decide(const struct situation *at)
{
    struct decision decision = {.parent = at->parent,
                                .record = at->record,
                                .reason = at->record->reason,
                                .probable = at->record->grade == GRADE_PROBABLE};

    for (const struct row *row = rows; decision.outcome == OUTCOME_UNAFFECTED; row++) {
        decision.row++;
        decision.remedy = row->remedy;
        if (row->fits(at, &decision))
            decision.outcome = row->outcome;
    }
    /* A link would name the successor of a parent that is remembered or replaced. */
    if (decision.remedy == REMEDY_LINK &&
        (at->record->source == SOURCE_HISTORY || at->parent->verdict != VERDICT_GONE))
        decision.remedy = REMEDY_ASSUME_ITSELF;
    return decision;
}

const char *table_row_text(int row)
{
    return rows[row - 1].when;
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"unaffected", "survives", "undecided", "remove"};

    return names[outcome];
}
