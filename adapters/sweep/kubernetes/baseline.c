/* A cluster's identity and its objects that have no namespace, as they were before a deploy. */
#include "adapters/sweep/kubernetes/baseline.h"

#include "adapters/sweep/kubernetes/cluster.h"
#include "base/instant.h"
#include "base/text.h"

#define BASELINE_VERSION 1

int baseline_take(struct probe_context *probes, const char *name, json_t **document,
                  struct error *err)
{
    struct arena *arena = probes->arena;
    struct survey *survey = ARENA_NEW(arena, struct survey);
    const struct kube_context *context;
    int64_t now = instant_now();

    *survey = (struct survey){.arena = arena, .probes = *probes, .findings = {.arena = arena}};
    if (kube_config_choose(&survey->probes, name, &context, err) < 0)
        return -1;

    struct cluster *cluster = cluster_open(survey, context);
    if (cluster->uid)
        cluster_list_globals(cluster);
    /* Whatever a baseline lacks would later be taken for new. */
    if (!cluster_is_known(cluster))
        return error_set(err, "%s: %s; no baseline was written", cluster->area->label,
                         cluster->area->problem);

    json_t *objects = json_array();
    EACH (object, cluster->objects)
        json_array_append_new(objects,
                              json_pack("{so so}", "name", document_string((*object)->label), "uid",
                                        document_string((*object)->uid)));
    *document = document_own(
        arena, json_pack("{ss si ss s{so so so} so}", "statefix", "baseline", "version",
                         BASELINE_VERSION, "created", instant_format(arena, now), "cluster", "uid",
                         document_string(cluster->uid), "context", document_string(context->name),
                         "server", document_string(context->server), "objects", objects));
    return 0;
}

int baseline_parse(struct arena *arena, const char *path, struct bytes text,
                   const struct baseline **result, struct error *err)
{
    const json_t *document = document_parse(arena, text), *object;
    const json_t *cluster = json_object_get(document, "cluster");
    struct baseline *baseline = ARENA_NEW(arena, struct baseline);
    size_t i;

    if (!text_is(document_text(document, "statefix"), "baseline"))
        return error_set(err, "%s is not a baseline; `statefix baseline --out FILE` records one",
                         path);
    if (json_integer_value(json_object_get(document, "version")) != BASELINE_VERSION)
        return error_set(err, "%s was recorded by a newer statefix; upgrade", path);
    *baseline = (struct baseline){
        .path = path,
        .cluster_uid = document_text(cluster, "uid"),
        .server = text_or(document_text(cluster, "server"), "an unknown server"),
        .created = instant_parse(text_or(document_text(document, "created"), "")),
    };
    json_array_foreach (json_object_get(document, "objects"), i, object) {
        if (!document_text(object, "name"))
            return error_set(err, "%s is damaged: object %zu has no name", path, i + 1);
        *map_place(arena, &baseline->objects, document_text(object, "name")) = (void *)object;
    }
    if (!baseline->created ||
        !text_is(document_text(map_get(&baseline->objects, "Namespace/kube-system"), "uid"),
                 baseline->cluster_uid))
        return error_set(err, "%s is damaged: its objects are not those of its cluster", path);
    *result = baseline;
    return 0;
}
