#include "adapters/sweep/common/survey.h"

#include "base/quote.h"
#include "base/text.h"

const char *survey_remember(const struct survey *survey, const char *key, const char *fact)
{
    struct sweep_request *request = survey->request;
    const char *known = map_get(&request->remembered, key);

    if (fact && !known)
        *map_place(request->arena, &request->remembered, arena_strdup(request->arena, key)) =
            arena_strdup(request->arena, fact);
    return text_or(fact, known);
}

bool survey_is_young(const struct survey *survey, int64_t instant)
{
    int64_t min_age = survey->request->min_age;

    return min_age && (!instant || survey->now - instant < min_age);
}

bool survey_excludes(const struct survey *survey, const char *name, const char *id,
                     const char *short_name)
{
    const char *const texts[] = {name, id, short_name};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i] && text_glob_any(&survey->request->excludes, texts[i]))
            return true;
    return false;
}

const char *survey_flag(const struct survey *survey, const char *flag, const char *value)
{
    return arena_printf(survey->arena, "%s %s", flag, quote_shell(survey->arena, value));
}

struct sweep_record evidence_of(enum sweep_claim claim, enum grade grade, const char *source)
{
    return (struct sweep_record){.claim = claim, .grade = grade, .source = source};
}

struct sweep_record evidence_until_named(const struct survey *survey, enum sweep_claim claim,
                                         enum grade grade, const char *source, const char *name,
                                         const char *id)
{
    const string_list *includes = &survey->request->includes;
    struct sweep_record record = evidence_of(claim, grade, source);

    record.flag = survey_flag(survey, "--include", name);
    record.flag_given = text_among(includes, name) || text_among(includes, id);
    return record;
}

struct sweep_record evidence_unless_deleted(struct sweep_record record, struct leftover *other)
{
    record.other = other;
    return record;
}

void survey_record_follows(const struct survey *survey, struct leftover *leftover,
                           struct leftover *other)
{
    leftover_record(
        survey->arena, leftover,
        evidence_unless_deleted(evidence_of(LEFTOVER_FOLLOWS, GRADE_PROVED, "order"), other),
        "%s must go first", other->name);
}

void survey_record_age(const struct survey *survey, struct leftover *leftover, int64_t instant,
                       const char *what)
{
    struct sweep_record record = evidence_of(LEFTOVER_YOUNG, GRADE_PROVED, "age");

    if (!survey_is_young(survey, instant))
        return;
    if (instant) {
        record.until = instant + survey->request->min_age;
        record.suggest = true;
    }
    leftover_record(survey->arena, leftover, record, "%s %s", what,
                    instant ? "less than --min-age ago" : "at an unknown time (see --min-age)");
}
