/* Which of a network's objects may be leftovers, the evidence on them, and what else blocks it. */
#include "adapters/sweep/gcp/network.h"

#include "base/instant.h"
#include "base/text.h"

#include <string.h>

static bool is_instance(const struct gcp_object *object)
{
    return text_is(object->collection->name, "instances");
}

static const char *name_of(const struct gcp_object *object)
{
    string_list parts = text_split(object->network->arena, object->path, "/");
    /* One name can be used in several zones. */
    const char *place = parts.count == 6 ? parts.items[3] : NULL;

    return arena_printf(object->network->arena, "%s/%s%s%s", object->collection->kind,
                        text_or(place, ""), place ? "/" : "", object->name);
}

/* The tags that nodes have, and those of clusters that GKE lists, whose nodes may be hidden. */
static struct map live_tags(const struct gcp_network *network)
{
    struct map tags = {0};

    EACH (object, network->objects) {
        string_list own =
            document_texts(network->arena, json_object_get((*object)->json, "tags"), "items");

        EACH (tag, own)
            *map_place(network->arena, &tags, *tag) = *object;
        EACH (cluster, network->live_clusters)
            if ((*object)->node_tag && gcp_tag_fits(network->arena, (*object)->node_tag, *cluster))
                *map_place(network->arena, &tags, (*object)->node_tag) = *object;
    }
    return tags;
}

static const struct recorded_cluster *record_of(const struct gcp_network *network, const char *tag)
{
    EACH (record, network->survey->request->recorded.gke_clusters)
        if (text_is(record->vpc, network->path) &&
            (!tag || gcp_tag_fits(network->arena, tag, record->name)))
            return record;
    return NULL;
}

/* What cannot be traced is a candidate only where no cluster is left to own it. */
static bool is_candidate(const struct gcp_object *object, const struct map *live)
{
    const struct gcp_network *network = object->network;

    if (!object->collection->deletable || !gcp_object_is_kubernetes(object) ||
        !(network->managed || record_of(network, object->node_tag)))
        return false;
    if (object->node_tag)
        return !map_get(live, object->node_tag);
    if (network->live_clusters.count || object->elsewhere)
        return false;
    EACH (used, object->uses)
        if ((*used)->leftover)
            return true;
    return object->on_network;
}

static void propose(struct gcp_object *object)
{
    const struct gcp_network *network = object->network;
    const struct recorded_cluster *record = record_of(network, object->node_tag);

    object->leftover = findings_add(
        &network->survey->findings,
        (struct leftover){
            .area = network->area,
            .name = name_of(object),
            .id = document_text(object->json, "id"),
            .kind = object->collection->kind,
            .owner = object->node_tag
                         ? arena_printf(network->arena, "cluster %s",
                                        gcp_tag_cluster(network->arena, object->node_tag))
                         : NULL,
            .heading = object->node_tag
                           ? NULL
                           : arena_printf(network->arena, "a cluster on %s", network->name),
            .caused_by = record ? record->entry : NULL,
            /* The rules are the evidence for the rest, and so go last. */
            .stage =
                text_is(object->collection->name, "firewalls") ? STAGE_FIREWALL : STAGE_BALANCERS,
            .rank = object->rank,
            .sweeper = &gcp_sweeper,
            .details = object,
        });
}

static const struct gcp_object *any_instance(const struct gcp_network *network)
{
    EACH (object, network->objects)
        if (is_instance(*object) && (*object)->on_network)
            return *object;
    return NULL;
}

static void record_origin(const struct gcp_object *object, const struct gcp_object *instance)
{
    const struct gcp_network *network = object->network;
    struct leftover *leftover = object->leftover;
    struct sweep_record record =
        evidence_until_named(network->survey, LEFTOVER_ORPHANED, GRADE_INFERRED, "cluster",
                             leftover->name, leftover->id);
    struct sweep_record doubt = evidence_until_named(
        network->survey, LEFTOVER_IN_USE, GRADE_POSSIBLE, "cluster", leftover->name, leftover->id);
    /* Anyone can begin a name with k8s-. Controllers also describe what they make. */
    bool described = text_starts(text_or(document_text(object->json, "description"), ""), "{");

    if (object->node_tag) {
        leftover_record(network->arena, leftover, record,
                        "made for the nodes %s, which no instance and no cluster in GKE has",
                        object->node_tag);
    } else {
        record.grade = described && !instance ? GRADE_INFERRED : GRADE_POSSIBLE;
        leftover_record(network->arena, leftover, record,
                        "it is named like Kubernetes's, and the network has no GKE cluster%s",
                        instance ? ", but has instances, which may be a cluster"
                                 : " and no instance");
    }
    if (network->shared)
        leftover_record(network->arena, leftover, doubt,
                        "the project is a Shared VPC host, and its cluster may be in another");
}

static void record_safeguards(const struct gcp_object *object)
{
    const struct survey *survey = object->network->survey;
    struct leftover *leftover = object->leftover;
    const char *entry = map_get(&survey->request->recorded.managed, object->path);
    const char *mention = map_get(&survey->request->recorded.mentioned, object->path);
    struct sweep_record protected = evidence_of(LEFTOVER_PROTECTED, GRADE_PROVED, "protection");
    struct sweep_record doubt = evidence_until_named(survey, LEFTOVER_IN_USE, GRADE_PROBABLE,
                                                     "references", leftover->name, leftover->id);

    if (survey_excludes(survey, leftover->name, leftover->id, object->name))
        leftover_record(survey->arena, leftover, protected, "it is excluded");
    if (entry)
        leftover_record(survey->arena, leftover, protected, "it is in the state, as %s", entry);
    else if (mention)
        leftover_record(survey->arena, leftover, doubt, "%s, in the state, refers to it", mention);
    survey_record_age(survey, leftover,
                      instant_parse(text_or(document_text(object->json, "creationTimestamp"), "")),
                      "it was made");
    EACH (user, object->users)
        leftover_record(
            survey->arena, leftover,
            evidence_unless_deleted(evidence_of(LEFTOVER_IN_USE, GRADE_PROVED, "references"),
                                    (*user)->leftover),
            "%s uses it", name_of(*user));
}

/* A balancer is in use while anything at the end of its chain is not a leftover. */
static const struct gcp_object *live_backend(const struct gcp_object *object)
{
    static const char *backends[] = {"instances", "instanceGroups", "networkEndpointGroups"};
    const struct gcp_object *found = NULL;

    EACH (used, object->uses) {
        if (!(*used)->leftover &&
            text_among(&(string_list){backends, COUNT_OF(backends), 0}, (*used)->collection->name))
            return *used;
        if (!found && (*used)->rank > object->rank)
            found = live_backend(*used);
    }
    return found;
}

static void record_backends(const struct gcp_object *object)
{
    const struct gcp_network *network = object->network;
    const struct gcp_object *backend = live_backend(object);
    struct leftover *leftover = object->leftover;
    struct sweep_record doubt = evidence_until_named(
        network->survey, LEFTOVER_IN_USE, GRADE_PROBABLE, "backends", leftover->name, leftover->id);

    if (backend)
        leftover_record(network->arena, leftover, doubt, "it routes to %s, which is no leftover",
                        name_of(backend));
    if (!object->node_tag || !text_is(object->collection->name, "firewalls"))
        return;
    /* Without its rules, a later sweep could not trace what stays. */
    EACH (other, network->objects)
        if ((*other)->leftover && (*other)->rank < object->rank &&
            text_is((*other)->name_id, object->name_id)) {
            struct sweep_record wait = evidence_unless_deleted(
                evidence_of(LEFTOVER_FOLLOWS, GRADE_PROVED, "order"), (*other)->leftover);

            wait.flag_given = doubt.flag_given;
            leftover_record(network->arena, leftover, wait, "%s must go first",
                            (*other)->leftover->name);
        }
}

static const char *maker_of(const struct gcp_object *object)
{
    struct arena *arena = object->network->arena;
    const char *cluster =
        document_text(json_object_get(object->json, "labels"), "goog-k8s-cluster-name");

    if (object->node_tag)
        cluster = gcp_tag_cluster(arena, object->node_tag);
    if (cluster)
        return arena_printf(arena, "the cluster %s", cluster);
    if (gcp_object_is_kubernetes(object) ||
        text_is(document_text(object->json, "description"), "k8s-node-route"))
        return "a Kubernetes cluster";
    return "someone who left no mark";
}

/* A network takes its own routes and automatic subnets with it. */
static bool blocks(const struct gcp_object *object)
{
    bool on_network = object->on_network;

    EACH (used, object->uses)
        on_network |= text_is((*used)->collection->name, "subnetworks") && (*used)->on_network;
    return on_network &&
           !map_get(&object->network->survey->request->recorded.managed, object->path) &&
           !text_starts(object->name, "default-route-") &&
           !(text_is(object->collection->name, "subnetworks") &&
             text_is(object->name, object->network->name));
}

static void conclude(struct gcp_network *network)
{
    const struct recorded_cluster *record = record_of(network, NULL);
    struct area *area = network->area;

    area->evidence = network->live_clusters.count
                         ? arena_printf(network->arena, "GKE lists on it: %s",
                                        text_join(network->arena, &network->live_clusters, ", "))
                         : "GKE lists no cluster on it";
    if (record) {
        area->cluster = record->name;
        area->verdict =
            text_among(&network->live_clusters, record->name) ? VERDICT_PRESENT : VERDICT_GONE;
    }
}

static void survey_network(struct gcp_network *network)
{
    gcp_network_list(network);
    if (network->area->problem)
        return;
    conclude(network);
    gcp_trace_origins(network);

    struct map live = live_tags(network);
    const struct gcp_object *instance = any_instance(network);
    for (size_t i = network->objects.count; i-- > 0;)
        if (is_candidate(network->objects.items[i], &live))
            propose(network->objects.items[i]);
    EACH (object, network->objects) {
        if ((*object)->leftover) {
            record_origin(*object, instance);
            record_safeguards(*object);
            record_backends(*object);
        }
        if (network->managed && blocks(*object))
            LIST_PUSH(network->arena, network->survey->findings.blockers,
                      (struct blocker){network->path, name_of(*object), (*object)->collection->kind,
                                       maker_of(*object), (*object)->leftover});
    }
}

static void add_network(struct survey *survey, struct map *seen, const char *path, bool managed)
{
    string_list parts = text_split(survey->arena, text_or(gcp_path_of(path), ""), "/");

    if (parts.count != 5 || map_get(seen, path))
        return;

    struct gcp_network *network = *map_place(survey->arena, seen, path) =
        ARENA_NEW(survey->arena, struct gcp_network);
    *network =
        (struct gcp_network){survey, survey->arena, path, parts.items[1], parts.items[4], managed};
    network->area = findings_add_area(
        &survey->findings,
        (struct area){.kind = "gcp",
                      .id = path,
                      .label = arena_printf(survey->arena, "network %s in Google Cloud project %s",
                                            network->name, network->project),
                      .account = network->project,
                      .optional = true});
    survey_network(network);
}

void gcp_networks_survey(struct survey *survey)
{
    const struct sweep_request *request = survey->request;
    struct map seen = {0};

    if (request->clusters.count || request->region)
        return;
    EACH (network, request->recorded.gcp_networks)
        add_network(survey, &seen, network->id, true);
    EACH (cluster, request->recorded.gke_clusters)
        if (text_starts(cluster->vpc,
                        arena_printf(survey->arena, "projects/%s/", cluster->account)))
            add_network(survey, &seen, cluster->vpc, false);
        else
            findings_notice(&survey->findings,
                            "%s is on another project's network, which is not swept for it",
                            cluster->entry);
}
