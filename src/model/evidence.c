#include "model/evidence.h"

#include "base/instant.h"
#include "base/text.h"
#include "model/value.h"

/* Its own values date it by the service's clock, and its entry by the tool's. */
int64_t birth_of(const struct evidence *evidence, const struct node *node)
{
    const string_list *paths = &ties_of(evidence, node)->traits->born;
    int64_t born = instant_parse(value_public(evidence->graph, node, paths));

    return born > node->created ? born : node->created;
}

const struct record *record_new(struct arena *arena, struct record record)
{
    struct record *copy = ARENA_NEW(arena, struct record);
    struct parent *sole = record_parent(&record);

    if (sole)
        record.parents = &sole->alone;
    else if (record.claim == CLAIM_LIVES_IN)
        record.grade = GRADE_POSSIBLE;
    *copy = record;
    return copy;
}

static bool is_weighty(const struct record *record)
{
    if (record->claim == CLAIM_LIVES_IN)
        return record_names_host(record) && !record->idle && record->grade > GRADE_POSSIBLE;
    return record->claim != CLAIM_OUTLIVES || !record->parents || record->source != SOURCE_STATE;
}

void evidence_add(struct evidence *evidence, const struct node *node, const struct record *record)
{
    struct ties *ties = ties_of(evidence, node);

    if (!record || node->data ||
        (ties->self && record->claim == CLAIM_LIVES_IN && record_parent(record) == ties->self))
        return;
    LIST_PUSH(evidence->arena, ties->records, record);
    if (is_weighty(record)) {
        ties->records.items[ties->records.count - 1] = ties->records.items[ties->weighty];
        ties->records.items[ties->weighty++] = record;
    }
}

static bool is_bare_address(const struct record *record)
{
    const struct parent_set *set = record->parents;

    return set && set->members.count == 1 && set->members.items[0]->route;
}

static bool includes(const struct parent_set *set, const struct parent *parent)
{
    EACH (member, set->members)
        if (text_is((*member)->key, parent->key))
            return true;
    return false;
}

/* Even a hunch or a container tells of the stack's own counterpart of what was linked. */
static bool competes_with(const struct record *record, const struct parent *linked)
{
    if (record_names_host(record) && !record_is_hunch(record))
        return !is_bare_address(record);
    if (linked->kind && !linked->entries.count)
        EACH (parent, record->parents->members)
            if ((*parent)->kind == linked->kind)
                return true;
    return false;
}

static const struct record *contradiction(const struct ties *ties, const struct parent *linked)
{
    const struct record *found = NULL;

    EACH (each, ties->records) {
        const struct record *record = *each;

        if (record->claim == CLAIM_LIVES_ELSEWHERE && record->source == SOURCE_USER)
            return record;
        if (record->claim != CLAIM_LIVES_IN || record->source == SOURCE_USER ||
            !competes_with(record, linked))
            continue;
        if (!includes(record->parents, linked))
            found = record;
        else if (record_is_firm(record))
            return NULL;
    }
    return found;
}

const struct record *ties_conflict(const struct ties *ties)
{
    const struct record *found = NULL;

    for (size_t i = 0; i < ties->weighty; i++) {
        const struct record *link = ties->records.items[i];

        if (link->source != SOURCE_USER || link->claim != CLAIM_LIVES_IN)
            continue;
        if (!link->unscoped)
            return NULL;
        found = found ? found : contradiction(ties, link->parents->members.items[0]);
    }
    return found;
}

static bool outranks(const struct ties *ties, const struct record *high, const struct record *low)
{
    if (high->source == SOURCE_USER && high->claim != CLAIM_LIVES_ELSEWHERE)
        return high->unscoped ? low->source != SOURCE_USER && !ties_conflict(ties)
                              : low->source != SOURCE_USER || low->unscoped;
    if (low->source == SOURCE_USER || !record_names_host(low) || low->claim != CLAIM_LIVES_IN)
        return false;
    if (high->claim != CLAIM_LIVES_IN)
        return high->claim != CLAIM_UNREADABLE && high->grade == GRADE_PROVED &&
               record_bears_on(high, low);
    /* The present says where a resource would be made now; history, where it was made. */
    if (low->source == SOURCE_HISTORY)
        return false;
    if (high->source == SOURCE_HISTORY)
        return !record_is_firm(low) || is_bare_address(low) ||
               (low->source == SOURCE_PROJECT && low->grade < GRADE_PROVED);
    return record_is_firm(high) && high->grade > low->grade;
}

const struct record *ties_outranking(const struct ties *ties, const struct record *record)
{
    for (size_t i = 0; i < ties->weighty; i++)
        if (outranks(ties, ties->records.items[i], record))
            return ties->records.items[i];
    return NULL;
}

bool record_holds(const struct ties *ties, const struct record *record)
{
    const struct parent *parent = record_parent(record);

    if (record->claim != CLAIM_LIVES_IN)
        return false;
    if (is_bare_address(record) && (parent->assumed || parent->check)) {
        const struct record *higher = ties_outranking(ties, record);

        return !higher || higher->source != SOURCE_USER;
    }
    return !record->idle && !ties_outranking(ties, record);
}

static bool settles_host(const struct ties *ties, const struct record *record)
{
    if (record->claim == CLAIM_OUTLIVES)
        return !record->parents;
    return record_names_host(record) && record_holds(ties, record) &&
           !(record_is_hunch(record) && record->source == SOURCE_STATE);
}

const char *ties_unlinked(const struct ties *ties)
{
    if (ties->unlinked)
        EACH (record, ties->records)
            if (settles_host(ties, *record))
                return NULL;
    return ties->unlinked;
}
