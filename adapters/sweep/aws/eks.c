/* Asking EKS which clusters are alive, and where. */
#include "adapters/sweep/aws/region.h"

#include "base/instant.h"
#include "base/text.h"

#include <string.h>

struct eks_query {
    struct aws_call call;
    struct region *region;
    struct eks_cluster *cluster;
    bool second_look;
};

static void on_subnet(struct region *region, void *context, const struct xml *item)
{
    (void)region;
    ((struct eks_cluster *)context)->vpc = xml_text(item, "vpcId");
}

static void read_cluster(struct region *region, struct eks_cluster *cluster, const json_t *json)
{
    static const struct listing subnets = {&sweep_ec2, "DescribeSubnets", "subnetSet", on_subnet};
    const json_t *network = json_object_get(json, "resourcesVpcConfig");
    const json_t *created = json_object_get(json, "createdAt");
    const char *subnet =
        json_string_value(json_array_get(json_object_get(network, "subnetIds"), 0));

    cluster->exists = true;
    cluster->status = text_or(document_text(json, "status"), "no status");
    cluster->vpc = document_text(network, "vpcId");
    cluster->security_group = document_text(network, "clusterSecurityGroupId");
    cluster->endpoint = kube_server_normal(region->arena, document_text(json, "endpoint"));
    cluster->authority = document_text(json_object_get(json, "certificateAuthority"), "data");
    if (json_is_string(created))
        cluster->created = instant_parse(json_string_value(created));
    else if (json_number_value(created) > 0 && json_number_value(created) < 1e11)
        cluster->created = (int64_t)(json_number_value(created) * SECOND);
    if (!cluster->vpc && subnet)
        region_ask(region, &subnets,
                   arena_printf(region->arena, "&Filter.1.Name=subnet-id%s",
                                url_parameter(region->arena, "Filter.1.Value.1", subnet)),
                   cluster, NULL);
}

static void on_cluster(struct aws_call *call)
{
    struct eks_query *query = call->context;
    const json_t *json = call->failure ? NULL : json_object_get(call->json, "cluster");

    if (text_is(document_text(json, "name"), query->cluster->name)) {
        read_cluster(query->region, query->cluster, json);
    } else if (call->status != 404 || !text_is(call->code, "ResourceNotFoundException")) {
        query->cluster->problem =
            arena_printf(query->region->arena, "EKS DescribeCluster failed: %s",
                         text_or(call->failure, "the reply is not the cluster"));
    } else if (!query->second_look) {
        query->second_look = true;
        aws_call_submit(call, probe_recheck_delay());
    }
}

static const char *read_names(struct aws_call *call, const char **next)
{
    struct region *region = call->context;
    string_list names = document_texts(region->arena, call->json, "clusters");

    if (!json_is_array(json_object_get(call->json, "clusters")))
        return "the reply is not the list";
    EACH (name, names)
        region_cluster(region, *name, true);
    *next = aws_next_page(call, "nextToken", document_text(call->json, "nextToken"));
    return NULL;
}

static void list_clusters(struct region *region)
{
    struct aws_call call = {.scope = region->scope,
                            .service = &sweep_eks,
                            .action = "ListClusters",
                            .path = "/clusters",
                            .page = read_names,
                            .context = region};

    aws_call_submit(&call, 0);
    region_wait(region);
    if (call.failure)
        region->clusters_problem =
            arena_printf(region->arena, "EKS ListClusters failed: %s", call.failure);
}

void region_ask_eks(struct region *region)
{
    list_clusters(region);
    EACH (cluster, region->clusters) {
        /* EKS allows no other names. */
        if (!text_is_word((*cluster)->name, "-_"))
            continue;

        struct eks_query *query = ARENA_NEW(region->arena, struct eks_query);
        *query = (struct eks_query){
            {.scope = region->scope,
             .service = &sweep_eks,
             .action = "DescribeCluster",
             .path = arena_printf(region->arena, "/clusters/%s", (*cluster)->name),
             .done = on_cluster,
             .context = query},
            region,
            *cluster,
            region->survey->request->looks > 0};
        aws_call_submit(&query->call, 0);
    }
    region_wait(region);
    EACH (cluster, region->clusters)
        region->clusters_problem = text_or(region->clusters_problem, (*cluster)->problem);
}

/*
 * A tunnel has another address, but only the cluster has a certificate from its own authority.
 * A bundle, which is longer than that one certificate, would vouch for other servers too.
 */
const char *eks_proof(struct arena *arena, const struct eks_cluster *eks,
                      const struct kube_context *context)
{
    if (!eks->exists)
        return NULL;
    if (text_is(eks->endpoint, context->server))
        return "its server is the endpoint that EKS gives";
    if (text_starts(context->server, "https:") &&
        !text_is(document_text(context->cluster.settings, "insecure-skip-tls-verify"), "true") &&
        eks->authority && context->authority.size <= strlen(eks->authority) &&
        kube_context_trusts(arena, context, eks->authority))
        return "its server is certified by the authority that EKS gives";
    return NULL;
}
