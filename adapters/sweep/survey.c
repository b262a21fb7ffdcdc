/* The order of a survey, and which contexts it may sweep. */
#include "adapters/sweep/survey.h"

#include "adapters/sweep/aws/region.h"
#include "adapters/sweep/kubernetes/cluster.h"
#include "base/instant.h"
#include "base/quote.h"
#include "base/text.h"

bool survey_is_young(const struct survey *survey, int64_t instant)
{
    int64_t min_age = survey->request->min_age;

    return min_age && (!instant || survey->now - instant < min_age);
}

bool survey_includes(const struct survey *survey, const struct leftover *leftover)
{
    return text_among(&survey->request->includes, leftover->name) ||
           text_among(&survey->request->includes, leftover->id);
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

void survey_doubt(const struct survey *survey, struct leftover *leftover, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    const char *doubt = arena_vprintf(survey->arena, format, values);
    va_end(values);
    leftover->unused = false;
    if (survey_includes(survey, leftover))
        leftover->reason =
            arena_printf(survey->arena, "%s; named, though %s", leftover->reason, doubt);
    else
        leftover_hold(survey->arena, leftover, FATE_UNDECIDED,
                      survey_flag(survey, "--include", leftover->name), "%s", doubt);
}

static void add_context(struct survey *survey, const struct kube_context *context, bool chosen)
{
    EACH (cluster, survey->clusters)
        if (text_is((*cluster)->client->context->server, context->server))
            return;

    struct cluster *cluster = cluster_open(survey, context);
    cluster->chosen = chosen;
    LIST_PUSH(survey->arena, survey->clusters, cluster);
}

/* Without a choice: the contexts that lead to the clusters in question, or else the current one. */
static int open_contexts(struct survey *survey, const struct kube_context *chosen,
                         struct error *err)
{
    const struct sweep_request *request = survey->request;
    const struct kube_config *config = kube_config_load(&survey->probes);
    const struct kube_context *current = NULL;
    bool usable = kube_config_choose(&survey->probes, NULL, &current, err) == 0;

    if (chosen) {
        add_context(survey, chosen, true);
        return 0;
    }
    if (usable && regions_lead_to(survey, current))
        add_context(survey, current, false);
    EACH (context, config->contexts)
        if (!(*context)->problem && regions_lead_to(survey, *context))
            add_context(survey, *context, false);
    if (request->baseline && !usable)
        return -1;
    if (!request->baseline && (survey->clusters.count || regions_all_gone(survey) ||
                               !(survey->regions.count || request->records.uses_kubernetes)))
        return 0;
    if (usable)
        add_context(survey, current, false);
    else if (!survey->regions.count)
        findings_add_area(&survey->findings,
                          (struct area){.kind = "kubernetes",
                                        .id = "",
                                        .label = "the state's cluster",
                                        .problem = arena_strdup(survey->arena, err->text),
                                        .optional = true});
    return 0;
}

static int check_baseline(const struct survey *survey, struct error *err)
{
    const struct baseline *baseline = survey->request->baseline;
    const struct cluster *other = NULL;

    if (!baseline)
        return 0;
    EACH (cluster, survey->clusters) {
        if (text_is((*cluster)->uid, baseline->cluster_uid))
            return 0;
        other = (*cluster)->uid ? *cluster : other;
    }
    return other ? error_set(err,
                             "%s is the baseline of another cluster (%s, at %s) than %s (%s); "
                             "nothing was changed. Choose its context with --context",
                             baseline->path, baseline->cluster_uid, baseline->server,
                             other->area->label, other->uid)
                 : 0;
}

static const char *recorded_object_in(const struct survey *survey, const struct cluster *cluster)
{
    EACH (object, cluster->objects) {
        const char *entry = map_get(&survey->request->records.uids, (*object)->uid);

        if (entry)
            return arena_printf(survey->arena, "it holds the very object of %s", entry);
    }
    return NULL;
}

/* Why this cluster is the one that was meant, or NULL. The wrong one has leftovers too. */
static const char *why_meant(struct survey *survey, const struct cluster *cluster)
{
    const struct sweep_request *request = survey->request;
    const struct records *records = &request->records;
    const char *why = map_get(&request->proofs, cluster->uid);

    if (request->baseline)
        return text_is(cluster->uid, request->baseline->cluster_uid) ? "it is the baseline's"
                                                                     : NULL;
    why = text_or(why, cluster->proof);
    if (!why && !request->clusters.count)
        why = recorded_object_in(survey, cluster);
    if (!why && cluster->chosen && !request->clusters.count && !records->clusters.count &&
        !records->has_uids)
        why = "it was chosen";
    return why;
}

static void sweep_cluster(struct survey *survey, struct cluster *cluster)
{
    struct sweep_request *request = survey->request;
    struct area *area = cluster->area;

    area->optional = !cluster->chosen && !cluster->proof && !request->baseline;
    if (!cluster->chosen && !cluster->proof && !request->baseline && !request->records.states &&
        !request->clusters.count) {
        area->evidence = "asked only about the owners of balancers; --context sweeps it too";
        return;
    }
    if (cluster->uid && (why_meant(survey, cluster) || request->records.uids.count))
        cluster_take_stock(cluster);

    const char *why = cluster->uid ? why_meant(survey, cluster) : NULL;
    if (why) {
        area->optional = false;
        area->evidence = arena_printf(survey->arena, "cluster %s; %s", cluster->uid, why);
        *map_place(request->arena, &request->proofs, arena_strdup(request->arena, cluster->uid)) =
            arena_strdup(request->arena, why);
        if (!area->problem || area->isolated)
            cluster_judge(cluster);
    } else if (!area->problem || area->isolated) {
        area->isolated = false;
        area->problem = arena_printf(
            survey->arena,
            "nothing shows that this is the cluster that was meant, so it was left alone; to "
            "sweep it all the same, give %s with no state and no --cluster",
            survey_flag(survey, "--context", area->context));
    }
}

static void drop_hunches(struct findings *findings)
{
    size_t count = 0;

    EACH (leftover, findings->leftovers)
        if (!(*leftover)->hunch || leftover_goes(*leftover))
            findings->leftovers.items[count++] = *leftover;
    findings->leftovers.count = count;
}

int survey_run(struct arena *arena, struct sweep_request *request, bool cloud_only,
               struct survey **result, struct error *err)
{
    struct survey *survey = *result = ARENA_NEW(arena, struct survey);
    const char *name = text_or(
        request->context, document_text(json_object_get(request->config, "kubernetes"), "context"));
    const struct kube_context *chosen = NULL;

    *survey = (struct survey){
        .arena = arena,
        .request = request,
        .probes = {.arena = arena,
                   .config = request->config,
                   .timeout = request->timeout,
                   .trace = request->trace},
        .findings = {.arena = arena},
        .now = instant_now(),
    };
    /* The cloud is listed before the owners: an owner is older than what was made for it. */
    if ((name && kube_config_choose(&survey->probes, name, &chosen, err) < 0) ||
        regions_open(survey, chosen, err) < 0 || open_contexts(survey, chosen, err) < 0 ||
        check_baseline(survey, err) < 0 || regions_judge(survey, err) < 0)
        return -1;
    EACH (cluster, survey->clusters)
        if (!cloud_only)
            sweep_cluster(survey, *cluster);
    findings_settle(&survey->findings);
    if (request->no_hunches)
        drop_hunches(&survey->findings);
    request->looks++;
    return 0;
}
