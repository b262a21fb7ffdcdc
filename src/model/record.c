#include "model/record.h"

const char *claim_name(enum claim claim)
{
    static const char *const names[] = {"lives_in", "lives_elsewhere", "outlives", "unreadable"};

    return names[claim];
}

const char *grade_name(enum grade grade)
{
    static const char *const names[] = {"possible", "probable", "inferred", "proved"};

    return names[grade];
}

const char *rule_name(enum rule rule)
{
    static const char *const names[] = {"declared", "attribute", "provider", "connection",
                                        "provisioner"};

    return names[rule];
}

const char *record_source_name(const struct record *record)
{
    static const char *const names[] = {
        [SOURCE_PROJECT] = "project", [SOURCE_HISTORY] = "history", [SOURCE_USER] = "declared"};

    return record->source == SOURCE_STATE ? rule_name(record->rule) : names[record->source];
}
