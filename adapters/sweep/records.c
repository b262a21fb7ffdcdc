#include "adapters/sweep/records.h"

#include "base/instant.h"
#include "base/text.h"
#include "model/fields.h"
#include "model/value.h"

#include <string.h>

static const char *const cluster_types[] = {"aws_eks_cluster", "aws:eks/cluster:Cluster",
                                            "awscc_eks_cluster", "aws-native:eks:Cluster"};

struct reader {
    struct records *records;
    struct graph *graph;
    const struct node *node;
    const char *older;
};

/* `paths` are separated by spaces. */
static const char *value_at(struct graph *graph, const struct node *node, const char *paths)
{
    string_list list = text_split(graph->arena, paths, " ");

    return value_public(graph, node, &list);
}

static const char *copy_of(const struct reader *reader, const char *text)
{
    return text ? arena_strdup(reader->records->arena, text) : NULL;
}

static const char *entry_of(const struct reader *reader)
{
    return arena_printf(reader->records->arena, "%s%s%s", reader->node->brief,
                        reader->older ? " in " : "", text_or(reader->older, ""));
}

static void note(const struct reader *reader, struct map *map, const char *key)
{
    if (key && !map_get(map, key))
        *map_place(reader->records->arena, map, copy_of(reader, key)) = (void *)entry_of(reader);
}

const char *records_key(struct arena *arena, const char *kind, const char *namespace,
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

bool records_wants_balancer(struct graph *graph, const struct node *node)
{
    if (!is_kubernetes(node))
        return false;

    const char *kind = kind_of(graph, node);
    return text_is(kind, "ingress") ||
           (text_is(kind, "service") &&
            text_is(value_at(graph, node, "spec.type manifest.spec.type manifest.value.spec.type"),
                    "LoadBalancer"));
}

static void read_object(const struct reader *reader, bool managed)
{
    struct records *records = reader->records;
    struct graph *graph = reader->graph;
    const struct node *node = reader->node;
    const char *uid = value_at(graph, node, "metadata.uid live_uid uid");
    const char *name = value_at(graph, node,
                                "metadata.name manifest.metadata.name "
                                "manifest.value.metadata.name name");
    const char *namespace = value_at(graph, node,
                                     "metadata.namespace manifest.metadata.namespace "
                                     "manifest.value.metadata.namespace namespace");
    const char *key =
        name ? records_key(graph->arena, kind_of(graph, node), namespace, name) : NULL;

    records->uses_kubernetes = true;
    records->has_uids |= uid && !reader->older;
    note(reader, &records->uids, uid);
    if (node->data || node->external)
        return;
    note(reader, &records->causes, key);
    note(reader, &records->causes,
         value_at(graph, node,
                  "status.load_balancer.ingress.hostname status.loadBalancer.ingress.hostname"));
    if (managed) {
        note(reader, &records->held, uid);
        note(reader, &records->held, key);
    }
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

static void read_cluster(const struct reader *reader)
{
    static const char *patterns[] = {"arn:{partition}:eks:{region}:{account}:cluster/{id}"};
    struct graph *graph = reader->graph;
    const char *arn = value_at(graph, reader->node, "arn");
    const char *created = value_at(graph, reader->node, "created_at createdAt");
    struct fields fields = {0};

    if (!arn || !fields_match(graph->arena, &fields, &(string_list){patterns, 1, 0}, arn))
        return;
    LIST_PUSH(reader->records->arena, reader->records->clusters,
              (struct recorded_cluster){
                  .name = copy_of(reader, fields_get(&fields, "id")),
                  .region = copy_of(reader, fields_get(&fields, "region")),
                  .account = copy_of(reader, fields_get(&fields, "account")),
                  .vpc = copy_of(reader, vpc_of(graph, reader->node)),
                  .created = created ? instant_parse(created) : 0,
                  .entry = entry_of(reader),
              });
}

static bool note_mention(const char *text, void *context)
{
    const struct reader *reader = context;

    if (text_starts(text, "sg-") || text_glob("arn:*:elasticloadbalancing:*", text))
        note(reader, &reader->records->mentioned, text);
    return false;
}

static void read_holdings(struct reader *reader)
{
    const struct node *node = reader->node;

    if (!text_starts(node->type, "aws")) {
        if (is_kubernetes(node))
            value_any_text(reader->graph, node, note_mention, reader);
        return;
    }

    const char *id = value_at(reader->graph, node, "id");
    note(reader, &reader->records->held, id);
    note(reader, &reader->records->held, value_at(reader->graph, node, "arn"));
    /* A refresh copies the controller's own rules into the entry of the group that has them. */
    if (!text_starts(text_or(id, ""), "sg-"))
        value_any_text(reader->graph, node, note_mention, reader);
}

void records_add(struct records *records, struct graph *graph, const char *older)
{
    const string_list clusters = {(const char **)cluster_types, COUNT_OF(cluster_types), 0};

    records->states += !older;
    EACH (node, graph->nodes) {
        struct reader reader = {records, graph, *node, older};
        bool managed = !older && !(*node)->data && !(*node)->external;

        if ((*node)->component)
            continue;
        if (text_among(&clusters, (*node)->type))
            read_cluster(&reader);
        if (is_kubernetes(*node))
            read_object(&reader, managed);
        if (managed)
            read_holdings(&reader);
    }
}
