/* Helm's releases: which are installed, and what is left of those that are not. */
#include "adapters/sweep/kubernetes/cluster.h"

#include "base/instant.h"
#include "base/text.h"

#include <stdlib.h>

#define CRDS_TO_RECORD (120 * SECOND)
#define RELEASE_NAME "meta.helm.sh/release-name"
#define RELEASE_NAMESPACE "meta.helm.sh/release-namespace"

const char *object_release(const struct object *object)
{
    const char *name = object_annotation(object, RELEASE_NAME);
    const char *namespace = object_annotation(object, RELEASE_NAMESPACE);

    return name && namespace ? arena_printf(object->cluster->arena, "%s/%s", namespace, name)
                             : NULL;
}

/* Helm keeps its records in Secrets or, if told to, in ConfigMaps. */
static const char *recorded_release(const struct object *object)
{
    const char *name = object_label(object, "name");

    if (!name || !text_is(object_label(object, "owner"), "helm") ||
        !(object_is(object, "Secret") || object_is(object, "ConfigMap")))
        return NULL;
    return arena_printf(object->cluster->arena, "%s/%s", object->namespace, name);
}

static long revision_of(const struct object *record)
{
    return strtol(text_or(object_label(record, "version"), "0"), NULL, 10);
}

static void index_record(struct cluster *cluster, const char *release, struct object *record)
{
    void **latest = map_place(cluster->arena, &cluster->releases, release);

    LIST_PUSH(cluster->arena, cluster->helm_records, record);
    if (!*latest || revision_of(*latest) < revision_of(record))
        *latest = record;
    if (!text_is(object_label(record, "status"), "uninstalled"))
        *map_place(cluster->arena, &cluster->release_names, object_label(record, "name")) = record;
}

static void keep_first(struct cluster *cluster, struct map *map, const char *key,
                       struct object *object)
{
    if (!map_get(map, key))
        *map_place(cluster->arena, map, key) = object;
}

void releases_index(struct cluster *cluster)
{
    EACH (each, cluster->objects) {
        struct object *object = *each;
        const char *recorded = recorded_release(object), *release = object_release(object);

        if (recorded)
            index_record(cluster, recorded, object);
        if (!release || object->deleting)
            continue;
        keep_first(cluster, &cluster->release_namespaces,
                   object_annotation(object, RELEASE_NAMESPACE), object);
        /* A ReplicaSet has its Deployment's annotations, and the Deployment comes first. */
        if (object_is_workload(object))
            keep_first(cluster, &cluster->release_workloads, release, object);
        if (object_holds_data(object))
            keep_first(cluster, &cluster->release_volumes, release, object);
    }
}

/* `helm uninstall --keep-history` leaves the records, and marks the last. */
static bool is_installed(const struct cluster *cluster, const char *release)
{
    const struct object *latest = map_get(&cluster->releases, release);

    return latest && !text_is(object_label(latest, "status"), "uninstalled");
}

const char *object_live_owner(const struct object *object)
{
    const struct cluster *cluster = object->cluster;
    const char *release = text_or(object_release(object), recorded_release(object));
    const char *entry = release ? map_get(&cluster->survey->request->recorded.managed,
                                          arena_printf(cluster->arena, "release/%s", release))
                                : NULL;

    if (release && is_installed(cluster, release))
        return arena_printf(cluster->arena, "the Helm release %s", release);
    if (entry)
        return arena_printf(cluster->arena, "%s, which is in the state", entry);
    return object_manager(object);
}

/* Helm marks nothing from a chart's crds directory, but makes it just before the record. */
const char *release_made_with(const struct object *definition)
{
    EACH (record, definition->cluster->helm_records) {
        int64_t gap = (*record)->created - definition->created;

        if (gap >= 0 && gap <= CRDS_TO_RECORD &&
            is_installed(definition->cluster, recorded_release(*record)))
            return recorded_release(*record);
    }
    return NULL;
}

const struct object *release_namesake(const struct object *object)
{
    const struct cluster *cluster = object->cluster;

    if (map_get(&cluster->releases, object_release(object)))
        return NULL;
    return map_get(&cluster->release_names, object_annotation(object, RELEASE_NAME));
}

struct sweep_record evidence_until_release(const struct object *object, enum sweep_claim claim,
                                           enum grade grade, const char *source)
{
    const struct cluster *cluster = object->cluster;
    const char *release = object_release(object);
    struct sweep_record record = evidence_until_included(object, claim, grade, source);

    record.flag = survey_flag(cluster->survey, "--release", release);
    record.flag_given |= text_among(&cluster->survey->request->releases, release);
    /* The flag covers the whole release, so it is suggested only if it can be for all of it. */
    record.suggest = !map_get(&cluster->release_workloads, release) &&
                     !map_get(&cluster->release_volumes, release) && !release_namesake(object);
    return record;
}
