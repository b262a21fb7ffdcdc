/* Listing a region's balancers, target groups and security groups, and asking EKS about clusters.
 */
#include "adapters/sweep/aws/region.h"

#include "base/instant.h"
#include "base/text.h"

#include <string.h>

#define TAG_BATCH 20
#define MAX_PAGES 10000
#define MAX_TRIES 3

const struct aws_service sweep_elbv2 = {"ELB", "elasticloadbalancing", "ELASTIC_LOAD_BALANCING_V2",
                                        "2015-12-01"};
const struct aws_service sweep_elb = {"classic ELB", "elasticloadbalancing",
                                      "ELASTIC_LOAD_BALANCING", "2012-06-01"};
const struct aws_service sweep_ec2 = {"EC2", "ec2", "EC2", "2016-11-15"};
const struct aws_service sweep_eks = {"EKS", "eks", "EKS", NULL};

struct listing {
    const struct aws_service *service;
    const char *action;
    const char *list; /* the element whose children are the items */
    void (*each)(struct region *region, void *subject, const struct xml *item);
};

struct query {
    struct aws_call call;
    struct region *region;
    const struct listing *listing;
    const char *form;
    void *subject;
    size_t pages;
};

static void fail(struct region *region, const struct aws_call *call, const char *why)
{
    if (region->problem)
        return;
    region->problem =
        arena_printf(region->arena, "%s %s failed: %s", call->service->name, call->action, why);
    region->raced = call->code && text_ends(call->code, "NotFound");
}

static void on_page(struct aws_call *call)
{
    struct query *query = call->context;
    struct arena *arena = query->region->arena;
    bool ec2 = call->service == &sweep_ec2;
    const struct xml *result =
        ec2 ? call->xml : xml_find(call->xml, arena_printf(arena, "%sResult", call->action));
    const char *token = xml_text(result, ec2 ? "nextToken" : "NextMarker");

    if (call->failure || !xml_find(result, query->listing->list)) {
        fail(query->region, call, text_or(call->failure, "the reply is not the list"));
        return;
    }
    for (const struct xml *item = xml_children(result, query->listing->list); item;
         item = item->next)
        query->listing->each(query->region, query->subject, item);
    if (!token || !*token)
        return;

    const char *form = arena_printf(arena, "%s%s", query->form,
                                    aws_parameter(arena, ec2 ? "NextToken" : "Marker", token));
    if (text_is(form, call->form) || ++query->pages == MAX_PAGES) {
        fail(query->region, call, "the list does not end");
        return;
    }
    call->form = form;
    aws_call_submit(call, 0);
}

static void ask(struct region *region, const struct listing *listing, const char *form,
                void *subject)
{
    struct query *query = ARENA_NEW(region->arena, struct query);

    *query = (struct query){{.scope = region->scope,
                             .service = listing->service,
                             .action = listing->action,
                             .form = form,
                             .done = on_page,
                             .context = query},
                            region,
                            listing,
                            form,
                            subject};
    aws_call_submit(&query->call, 0);
}

static void wait_for_all(struct region *region)
{
    http_run(probe_http(&region->survey->probes));
}

static struct piece *add_piece(struct region *region, struct piece fresh, const char *links)
{
    struct piece *piece = ARENA_NEW(region->arena, struct piece);
    const char *created = xml_text(fresh.xml, "CreatedTime");

    *piece = fresh;
    piece->region = region;
    piece->tags = document_own(region->arena, json_object());
    piece->vpc = text_or(piece->vpc, "");
    piece->created = created ? instant_parse(created) : 0;
    for (const struct xml *link = links ? xml_children(fresh.xml, links) : NULL; link;
         link = link->next)
        LIST_PUSH(region->arena, piece->links, link->text);
    if (!piece->id || !piece->name) {
        region->problem = "a listing has an item with no name";
    } else if (!map_get(&region->by_id, piece->id)) {
        LIST_PUSH(region->arena, region->pieces, piece);
        *map_place(region->arena, &region->by_id, piece->id) = piece;
    }
    return piece;
}

static void on_balancer(struct region *region, void *subject, const struct xml *item)
{
    bool classic = subject;

    add_piece(region,
              (struct piece){.type = classic ? PIECE_CLASSIC : PIECE_BALANCER,
                             .id = xml_text(item, classic ? "LoadBalancerName" : "LoadBalancerArn"),
                             .name = xml_text(item, "LoadBalancerName"),
                             .vpc = xml_text(item, classic ? "VPCId" : "VpcId"),
                             .host = xml_text(item, "DNSName"),
                             .xml = item},
              "SecurityGroups");
}

static void on_target_group(struct region *region, void *subject, const struct xml *item)
{
    (void)subject;
    add_piece(region,
              (struct piece){.type = PIECE_TARGET_GROUP,
                             .id = xml_text(item, "TargetGroupArn"),
                             .name = xml_text(item, "TargetGroupName"),
                             .vpc = xml_text(item, "VpcId"),
                             .xml = item},
              "LoadBalancerArns");
}

static void read_tags(struct piece *piece, const struct xml *tag, const char *key,
                      const char *value)
{
    for (; piece && tag; tag = tag->next)
        if (xml_text(tag, key))
            json_object_set_new(piece->tags, xml_text(tag, key),
                                document_string(text_or(xml_text(tag, value), "")));
}

static void on_security_group(struct region *region, void *subject, const struct xml *item)
{
    struct piece *piece = add_piece(region,
                                    (struct piece){.type = PIECE_SECURITY_GROUP,
                                                   .id = xml_text(item, "groupId"),
                                                   .name = xml_text(item, "groupName"),
                                                   .vpc = xml_text(item, "vpcId"),
                                                   .xml = item},
                                    NULL);

    (void)subject;
    /* In a shared VPC, other accounts' groups are listed too. */
    if (text_is(xml_text(item, "ownerId"), region->account))
        read_tags(piece, xml_children(item, "tagSet"), "key", "value");
}

static void on_tags(struct region *region, void *subject, const struct xml *item)
{
    const char *id = text_or(xml_text(item, "ResourceArn"), xml_text(item, "LoadBalancerName"));

    (void)subject;
    read_tags(map_get(&region->by_id, text_or(id, "")), xml_children(item, "Tags"), "Key", "Value");
}

static void ask_tags(struct region *region, bool classic)
{
    static const struct listing listings[] = {
        {&sweep_elbv2, "DescribeTags", "TagDescriptions", on_tags},
        {&sweep_elb, "DescribeTags", "TagDescriptions", on_tags}};
    struct arena *arena = region->arena;
    struct buf form = {0};
    size_t count = 0;

    EACH (piece, region->pieces) {
        if ((*piece)->type == PIECE_SECURITY_GROUP || classic != ((*piece)->type == PIECE_CLASSIC))
            continue;

        const char *name = arena_printf(arena, "%s.member.%zu",
                                        classic ? "LoadBalancerNames" : "ResourceArns", ++count);
        buf_puts(&form, aws_parameter(arena, name, (*piece)->id));
        if (count == TAG_BATCH) {
            ask(region, &listings[classic], buf_finish(&form, arena).data, NULL);
            count = 0;
        }
    }
    if (count)
        ask(region, &listings[classic], buf_finish(&form, arena).data, NULL);
}

void region_take_stock(struct region *region)
{
    static const struct listing balancers = {&sweep_elbv2, "DescribeLoadBalancers", "LoadBalancers",
                                             on_balancer},
                                classics = {&sweep_elb, "DescribeLoadBalancers",
                                            "LoadBalancerDescriptions", on_balancer},
                                target_groups = {&sweep_elbv2, "DescribeTargetGroups",
                                                 "TargetGroups", on_target_group},
                                groups = {&sweep_ec2, "DescribeSecurityGroups", "securityGroupInfo",
                                          on_security_group};

    for (int tries = 0; tries < MAX_TRIES && (!tries || region->raced); tries++) {
        region->problem = NULL;
        region->raced = false;
        region->pieces = (piece_list){0};
        region->by_id = (struct map){0};
        ask(region, &target_groups, "", NULL);
        ask(region, &groups, "&MaxResults=1000", NULL);
        wait_for_all(region);
        /* Last, so that no balancer is missed that uses any of the above. */
        ask(region, &balancers, "", NULL);
        ask(region, &classics, "", region);
        wait_for_all(region);
        ask_tags(region, false);
        ask_tags(region, true);
        wait_for_all(region);
    }
    EACH (piece, region->pieces)
        (*piece)->mark = piece_read_mark(*piece);
}

/* With its health checks off or not yet run, a target may be serving all the same. */
static void on_target(struct region *region, void *subject, const struct xml *item)
{
    const char *state = text_or(xml_text(item, "TargetHealth/State"), xml_text(item, "State"));

    (void)region;
    /* A balancer with no healthy target routes to all, and one that answers at all is alive. */
    ((struct piece *)subject)->healthy +=
        text_is(xml_text(item, "TargetHealth/Reason"), "Target.ResponseCodeMismatch") ||
        !(text_is(state, "unhealthy") || text_is(state, "unhealthy.draining") ||
          text_is(state, "unused") || text_is(state, "draining") || text_is(state, "OutOfService"));
}

static void on_attribute(struct region *region, void *subject, const struct xml *item)
{
    (void)region;
    if (text_is(xml_text(item, "Key"), "deletion_protection.enabled"))
        ((struct piece *)subject)->protected = !text_is(xml_text(item, "Value"), "false");
}

/* A balancer's own interfaces linger after it; whether it lives is known from the listing. */
static void on_interface(struct region *region, void *subject, const struct xml *item)
{
    (void)region;
    if (!text_starts(text_or(xml_text(item, "description"), ""), "ELB ") ||
        !text_is(xml_text(item, "requesterManaged"), "true"))
        ((struct piece *)subject)->interface = text_or(xml_text(item, "networkInterfaceId"), "");
}

static bool serves_a_leftover(const struct piece *target_group)
{
    EACH (arn, target_group->links) {
        const struct piece *balancer = map_get(&target_group->region->by_id, *arn);

        if (balancer && balancer->leftover)
            return true;
    }
    return false;
}

void region_inspect(struct region *region)
{
    static const struct {
        struct listing listing;
        const char *parameter, *extra;
    } requests[] = {
        [PIECE_BALANCER] = {{&sweep_elbv2, "DescribeLoadBalancerAttributes", "Attributes",
                             on_attribute},
                            "LoadBalancerArn",
                            ""},
        [PIECE_CLASSIC] = {{&sweep_elb, "DescribeInstanceHealth", "InstanceStates", on_target},
                           "LoadBalancerName",
                           ""},
        [PIECE_TARGET_GROUP] = {{&sweep_elbv2, "DescribeTargetHealth", "TargetHealthDescriptions",
                                 on_target},
                                "TargetGroupArn",
                                ""},
        [PIECE_SECURITY_GROUP] = {{&sweep_ec2, "DescribeNetworkInterfaces", "networkInterfaceSet",
                                   on_interface},
                                  "Filter.1.Value.1",
                                  "&Filter.1.Name=group-id&IncludeManagedResources=true"
                                  "&MaxResults=1000"},
    };

    EACH (each, region->pieces) {
        struct piece *piece = *each;

        if (piece->type == PIECE_TARGET_GROUP ? serves_a_leftover(piece) : piece->leftover != NULL)
            ask(region, &requests[piece->type].listing,
                arena_printf(
                    region->arena, "%s%s", requests[piece->type].extra,
                    aws_parameter(region->arena, requests[piece->type].parameter, piece->id)),
                piece);
    }
    wait_for_all(region);
}

static void on_subnet(struct region *region, void *subject, const struct xml *item)
{
    (void)region;
    ((struct eks_cluster *)subject)->vpc = xml_text(item, "vpcId");
}

struct eks_query {
    struct aws_call call;
    struct region *region;
    struct eks_cluster *cluster;
    bool second_look;
};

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
    cluster->endpoint = kube_server_normal(region->arena, document_text(json, "endpoint"));
    cluster->authority = document_text(json_object_get(json, "certificateAuthority"), "data");
    if (json_is_string(created))
        cluster->created = instant_parse(json_string_value(created));
    else if (json_number_value(created) > 0 && json_number_value(created) < 1e11)
        cluster->created = (int64_t)(json_number_value(created) * SECOND);
    if (!cluster->vpc && subnet)
        ask(region, &subnets,
            arena_printf(region->arena, "&Filter.1.Name=subnet-id%s",
                         aws_parameter(region->arena, "Filter.1.Value.1", subnet)),
            cluster);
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

void region_ask_eks(struct region *region)
{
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
    wait_for_all(region);
}
