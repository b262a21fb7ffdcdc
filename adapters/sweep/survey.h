/*
 * One look at clouds and clusters for leftovers. It changes nothing. A sweep looks again, with the
 * same rules, before each stage of deletion, so no rule may depend on what an earlier stage
 * deletes.
 */
#ifndef STATEFIX_ADAPTERS_SWEEP_SURVEY_H
#define STATEFIX_ADAPTERS_SWEEP_SURVEY_H

#include "adapters/sweep/records.h"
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

    struct records records;
    const struct baseline *baseline; /* or NULL */
    const char *context, *region;    /* each may be NULL */
    string_list clusters, assume_gone;
    string_list excludes, includes, crd_groups, namespaces, releases;
    bool include_kept, clear_finalizers;
    bool no_hunches;

    /* Which cluster an area was shown to be. The evidence may be among the things deleted. */
    struct map proofs;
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
    struct map listed; /* leftovers that are Kubernetes objects, by uid */
};

/*
 * Whatever cannot be checked becomes an area's problem; it fails only if the request contradicts
 * what is found. With `cloud_only`, a cluster is asked about nothing but the balancers' owners.
 */
int survey_run(struct arena *arena, struct sweep_request *request, bool cloud_only,
               struct survey **survey, struct error *err);

/* What the sweepers share. */
bool survey_is_young(const struct survey *survey, int64_t instant);
bool survey_includes(const struct survey *survey, const struct leftover *leftover);
bool survey_excludes(const struct survey *survey, const char *name, const char *id,
                     const char *short_name);
const char *survey_flag(const struct survey *survey, const char *flag, const char *value);

/* Leaves it undecided, with this doubt, unless --include names it. */
void survey_doubt(const struct survey *survey, struct leftover *leftover, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* kubernetes/baseline.c: schemas/baseline.schema.json. */
int baseline_take(struct probe_context *probes, const char *context, json_t **document,
                  struct error *err);
int baseline_parse(struct arena *arena, const char *path, struct bytes text,
                   const struct baseline **baseline, struct error *err);

#endif
