/*
 * One look at clouds and clusters for leftovers, and what the sweepers share. It changes nothing,
 * and decides nothing: sweepers name candidates and append records. A sweep looks again before each
 * stage of deletion, so evidence that an earlier stage deletes has to be remembered.
 */
#ifndef STATEFIX_ADAPTERS_SWEEP_COMMON_SURVEY_H
#define STATEFIX_ADAPTERS_SWEEP_COMMON_SURVEY_H

#include "adapters/sweep/common/recorded.h"
#include "model/leftover.h"
#include "model/probe.h"

struct baseline {
    const char *path, *cluster_uid, *server;
    int64_t created;
    struct map objects; /* by leftover name */
};

struct sweep_request {
    struct arena *arena;
    const json_t *config;
    int64_t timeout, min_age;
    void (*trace)(const char *line);

    struct recorded recorded;
    const struct baseline *baseline; /* or NULL */
    const char *context, *region;    /* each may be NULL */
    string_list clusters, assume_gone;
    string_list excludes, includes, crd_groups, namespaces, releases;
    bool include_kept, clear_finalizers;

    struct map remembered;
    size_t looks;
};

struct survey {
    struct arena *arena;
    struct sweep_request *request;
    struct probe_context probes;
    struct findings findings;
    int64_t now;
    LIST(struct region *) regions;
    LIST(struct cluster *) clusters;
};

/* Keeps the fact, unless it is NULL, for later looks. Returns it, or what an earlier look kept. */
const char *survey_remember(const struct survey *survey, const char *key, const char *fact);

bool survey_is_young(const struct survey *survey, int64_t instant);
bool survey_excludes(const struct survey *survey, const char *name, const char *id,
                     const char *short_name);
const char *survey_flag(const struct survey *survey, const char *flag, const char *value);

/* Records, still without a reason. */
struct sweep_record evidence_of(enum sweep_claim claim, enum grade grade, const char *source);
/* One that --include settles, given this name or id. */
struct sweep_record evidence_until_named(const struct survey *survey, enum sweep_claim claim,
                                         enum grade grade, const char *source, const char *name,
                                         const char *id);
/* One that lapses once `other`, which may be NULL, has been deleted. */
struct sweep_record evidence_unless_deleted(struct sweep_record record, struct leftover *other);

void survey_record_follows(const struct survey *survey, struct leftover *leftover,
                           struct leftover *other);
/* If the instant is within --min-age. `what` goes before "less than --min-age ago". */
void survey_record_age(const struct survey *survey, struct leftover *leftover, int64_t instant,
                       const char *what);

#endif
