#include "adapters/sweep/common/recorded.h"

#include "base/instant.h"
#include "base/text.h"
#include "base/url.h"
#include "base/yaml.h"
#include "model/fields.h"
#include "model/value.h"

#include <string.h>

static const char *const eks_types[] = {"aws_eks_cluster", "aws:eks/cluster:Cluster",
                                        "awscc_eks_cluster", "aws-native:eks:Cluster", NULL};
static const char *const vpc_types[] = {"aws_vpc", "aws:ec2/vpc:Vpc", NULL};
static const char *const gke_types[] = {"google_container_cluster", "gcp:container/cluster:Cluster",
                                        NULL};
static const char *const gcp_network_types[] = {"google_compute_network",
                                                "gcp:compute/network:Network", NULL};
/* These name what they describe, and do not use it. */
static const char *const tag_types[] = {"aws_ec2_tag", "aws:ec2/tag:Tag", NULL};

#define CONTROLLER_CHART "aws-load-balancer-controller"

struct reader {
    struct recorded *recorded;
    struct graph *graph;
    const struct node *node;
    const char *older;
};

static bool has_type(const struct node *node, const char *const *types)
{
    while (*types && !text_is(*types, node->type))
        types++;
    return *types;
}

/* `paths` are separated by spaces. */
static const char *value_at(struct graph *graph, const struct node *node, const char *paths)
{
    string_list list = text_split(graph->arena, paths, " ");

    return value_public(graph, node, &list);
}

static const char *copy_of(const struct reader *reader, const char *text)
{
    return text ? arena_strdup(reader->recorded->arena, text) : NULL;
}

static const char *entry_of(const struct reader *reader)
{
    return arena_printf(reader->recorded->arena, "%s%s%s", reader->node->brief,
                        reader->older ? " in " : "", text_or(reader->older, ""));
}

static void note(const struct reader *reader, struct map *map, const char *key)
{
    if (key && !map_get(map, key))
        *map_place(reader->recorded->arena, map, copy_of(reader, key)) = (void *)entry_of(reader);
}

const char *recorded_key(struct arena *arena, const char *kind, const char *namespace,
                         const char *name)
{
    return arena_printf(arena, "%s/%s/%s", text_lower(arena, kind), text_or(namespace, ""), name);
}

static bool is_kubernetes(const struct node *node)
{
    return text_starts(node->type, "kubernetes_") || text_starts(node->type, "kubernetes:") ||
           text_is(node->type, "kubectl_manifest") || text_is(node->type, "helm_release");
}

/* In lower case: "clusterrole" for kubernetes_cluster_role_v1. */
static const char *kind_of(struct graph *graph, const struct node *node)
{
    const char *kind = value_at(graph, node, "kind manifest.kind manifest.value.kind");

    if (kind || strchr(node->type, ':'))
        return text_lower(graph->arena, kind ? kind : strrchr(node->type, ':') + 1);

    string_list words = text_split(graph->arena, strchr(node->type, '_'), "_");
    if (words.count > 1 && text_glob("v?*", words.items[words.count - 1]) &&
        strchr("123", words.items[words.count - 1][1]))
        words.count--;
    return text_join(graph->arena, &words, "");
}

bool recorded_wants_balancer(struct graph *graph, const struct node *node)
{
    if (!is_kubernetes(node))
        return false;

    const char *kind = kind_of(graph, node);
    return text_is(kind, "ingress") ||
           (text_is(kind, "service") &&
            text_is(value_at(graph, node, "spec.type manifest.spec.type manifest.value.spec.type"),
                    "LoadBalancer"));
}

static const char *uid_of(const struct reader *reader)
{
    return value_at(reader->graph, reader->node, "metadata.uid live_uid uid");
}

static const char *object_key(const struct reader *reader)
{
    struct graph *graph = reader->graph;
    const struct node *node = reader->node;
    const char *name = value_at(graph, node,
                                "metadata.name manifest.metadata.name "
                                "manifest.value.metadata.name name");
    const char *namespace = value_at(graph, node,
                                     "metadata.namespace manifest.metadata.namespace "
                                     "manifest.value.metadata.namespace namespace");

    return name ? recorded_key(graph->arena, kind_of(graph, node), namespace, name) : NULL;
}

static void read_object(const struct reader *reader)
{
    struct recorded *recorded = reader->recorded;
    const struct node *node = reader->node;
    const char *uid = uid_of(reader);

    recorded->uses_kubernetes = true;
    recorded->has_uids |= uid && !reader->older;
    note(reader, &recorded->uids, uid);
    if (node->data || node->external)
        return;
    note(reader, &recorded->causes, object_key(reader));
    note(reader, &recorded->causes,
         value_at(reader->graph, node,
                  "status.load_balancer.ingress.hostname status.loadBalancer.ingress.hostname"));
}

/* Where the cluster's entry names only subnets, their own entries name the VPC. */
static const char *vpc_of(struct graph *graph, const struct node *cluster)
{
    const char *vpc = value_at(graph, cluster, "vpc_config.vpc_id vpcConfig.vpcId");
    const char *subnet = value_at(graph, cluster,
                                  "vpc_config.subnet_ids vpcConfig.subnetIds "
                                  "resources_vpc_config.subnet_ids resourcesVpcConfig.subnetIds");

    EACH (node, graph->nodes)
        if (!vpc && subnet && strcasestr((*node)->type, "subnet") &&
            text_is(value_at(graph, *node, "id"), subnet))
            vpc = value_at(graph, *node, "vpc_id vpcId");
    return vpc;
}

static bool match_at(const struct reader *reader, const char *paths, const char *pattern,
                     struct fields *fields)
{
    const char *locator = value_at(reader->graph, reader->node, paths);

    return locator &&
           fields_match(reader->graph->arena, fields, &(string_list){&pattern, 1, 0}, locator);
}

/* As Helm merges them: `set` wins over `values`, and a later document over an earlier. */
static const char *cluster_name_in(struct graph *graph, const struct node *release)
{
    const char *name = value_at(graph, release, "values.clusterName");
    string_list paths = text_split(graph->arena, "values", " "), documents = {0};
    enum openness openness = VALUE_PLAIN;
    struct error unreadable;

    value_collect(graph, release, &paths, &documents);
    EACH (document, documents) {
        json_t *values;

        if (yaml_read(graph->arena, (struct bytes){*document, strlen(*document)}, NULL, &values,
                      &unreadable) == 0)
            name = text_or(document_text(values, "clusterName"), name);
    }
    SPAN_EACH (setting, value_setting(graph, release, "set", &openness))
        if (span_equals(span_get(setting.value, "name"), "clusterName"))
            name = span_text(graph->arena, span_get(setting.value, "value"));
    return name;
}

static bool was_made_after(const struct node *node, const struct node *cluster)
{
    const struct node *provider = node->provider ? node->provider->node : NULL;

    EACH (edge, node->edges)
        if (edge->target == cluster->group)
            return true;
    return provider && provider != node && !node->defines && was_made_after(provider, cluster);
}

/* Among several clusters, a release must follow this one and no other. */
static bool is_installed_in(struct graph *graph, const struct node *release,
                            const struct node *cluster)
{
    bool follows = was_made_after(release, cluster);

    EACH (other, graph->nodes)
        if (*other != cluster && has_type(*other, eks_types) &&
            !text_is(value_at(graph, *other, "arn"), value_at(graph, cluster, "arn")) &&
            (!follows || was_made_after(release, *other)))
            return false;
    return true;
}

static const char *alias_of(struct graph *graph, const struct node *cluster)
{
    EACH (node, graph->nodes)
        if (is_kubernetes(*node) && text_is(kind_of(graph, *node), "release") &&
            strstr(text_or(value_at(graph, *node, "chart"), ""), CONTROLLER_CHART) &&
            is_installed_in(graph, *node, cluster))
            return cluster_name_in(graph, *node);
    return NULL;
}

static void read_eks_cluster(const struct reader *reader)
{
    struct graph *graph = reader->graph;
    const char *created = value_at(graph, reader->node, "created_at createdAt");
    struct fields fields = {0};

    if (match_at(reader, "arn", "arn:{partition}:eks:{region}:{account}:cluster/{id}", &fields))
        LIST_PUSH(reader->recorded->arena, reader->recorded->eks_clusters,
                  (struct recorded_cluster){
                      .name = copy_of(reader, fields_get(&fields, "id")),
                      .region = copy_of(reader, fields_get(&fields, "region")),
                      .account = copy_of(reader, fields_get(&fields, "account")),
                      .vpc = copy_of(reader, vpc_of(graph, reader->node)),
                      .alias = copy_of(reader, alias_of(graph, reader->node)),
                      .created = created ? instant_parse(created) : 0,
                      .entry = entry_of(reader),
                  });
}

static void read_vpc(const struct reader *reader)
{
    struct fields fields = {0};

    if (match_at(reader, "arn", "arn:{partition}:ec2:{region}:{account}:vpc/{id}", &fields))
        LIST_PUSH(reader->recorded->arena, reader->recorded->vpcs,
                  (struct recorded_network){copy_of(reader, fields_get(&fields, "id")),
                                            copy_of(reader, fields_get(&fields, "region")),
                                            copy_of(reader, fields_get(&fields, "account")),
                                            entry_of(reader)});
}

/* "projects/..." of an id or a self link; or NULL. */
static const char *gcp_path(const char *link)
{
    if (text_starts(text_or(link, ""), "https://"))
        link = strstr(link, "projects/");
    return link && text_starts(link, "projects/") ? link : NULL;
}

static void read_gke_cluster(const struct reader *reader)
{
    struct arena *arena = reader->recorded->arena;
    const char *network = value_at(reader->graph, reader->node, "network");
    struct fields fields = {0};

    if (!network ||
        !match_at(reader, "id", "projects/{project}/locations/{location}/clusters/{id}", &fields))
        return;

    const char *project = fields_get(&fields, "project");
    LIST_PUSH(arena, reader->recorded->gke_clusters,
              (struct recorded_cluster){
                  .name = copy_of(reader, fields_get(&fields, "id")),
                  .region = copy_of(reader, fields_get(&fields, "location")),
                  .account = copy_of(reader, project),
                  .vpc = gcp_path(network) ? copy_of(reader, gcp_path(network))
                                           : arena_printf(arena, "projects/%s/global/networks/%s",
                                                          project, network),
                  .entry = entry_of(reader),
              });
}

static void read_gcp_network(const struct reader *reader)
{
    const char *path = gcp_path(value_at(reader->graph, reader->node, "id"));

    if (path)
        LIST_PUSH(
            reader->recorded->arena, reader->recorded->gcp_networks,
            (struct recorded_network){.id = copy_of(reader, path), .entry = entry_of(reader)});
}

const char *recorded_balancer_host(struct arena *arena, const char *address)
{
    const char *host = url_host(arena, address);

    return host && text_starts(host, "dualstack.") ? host + strlen("dualstack.") : host;
}

static bool note_mention(const char *text, void *context)
{
    static const char *const patterns[] = {"sg-*", "eni-*", "i-*", "vol-*",
                                           "arn:*:elasticloadbalancing:*"};
    const struct reader *reader = context;

    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (text_glob(patterns[i], text))
            note(reader, &reader->recorded->mentioned, text);
    note(reader, &reader->recorded->mentioned, gcp_path(text));
    if (strstr(text, ".elb."))
        note(reader, &reader->recorded->mentioned,
             recorded_balancer_host(reader->graph->arena, text));
    return false;
}

static void read_managed(struct reader *reader)
{
    const struct node *node = reader->node;
    struct map *managed = &reader->recorded->managed;
    bool google = text_starts(node->type, "google") || text_starts(node->type, "gcp:");

    if (node->component || node->data || node->external)
        return;
    if (is_kubernetes(node)) {
        note(reader, managed, uid_of(reader));
        note(reader, managed, object_key(reader));
        value_any_text(reader->graph, node, note_mention, reader);
    } else if (google || text_starts(node->type, "aws")) {
        const char *id = value_at(reader->graph, node, "id");

        note(reader, managed, id);
        note(reader, managed, value_at(reader->graph, node, "arn"));
        note(reader, managed, gcp_path(value_at(reader->graph, node, "self_link selfLink")));
        /* A refresh copies the controller's own rules into the entry of the group that has them,
         * and a cluster's entry names the group that EKS made for it. */
        if (!text_starts(text_or(id, ""), "sg-") && !has_type(node, eks_types) &&
            !has_type(node, tag_types))
            value_any_text(reader->graph, node, note_mention, reader);
    }
}

void recorded_protect(struct recorded *recorded, struct graph *graph)
{
    EACH (node, graph->nodes)
        read_managed(&(struct reader){recorded, graph, *node, NULL});
}

void recorded_add(struct recorded *recorded, struct graph *graph, const char *older)
{
    recorded->states += !older;
    EACH (node, graph->nodes) {
        struct reader reader = {recorded, graph, *node, older};
        bool managed = !older && !(*node)->data && !(*node)->external;

        if ((*node)->component)
            continue;
        if (has_type(*node, eks_types))
            read_eks_cluster(&reader);
        else if (has_type(*node, gke_types))
            read_gke_cluster(&reader);
        else if (managed && has_type(*node, vpc_types))
            read_vpc(&reader);
        else if (managed && has_type(*node, gcp_network_types))
            read_gcp_network(&reader);
        else if (is_kubernetes(*node))
            read_object(&reader);
    }
    if (!older)
        recorded_protect(recorded, graph);
}
