/* All that is in a state's VPC and not in the state, with who made it. */
#include "adapters/sweep/aws/region.h"

#include "base/text.h"

/* What a sweep never deletes, and so lists only here. */
static const struct network_part {
    const char *kind, *action, *list, *id;
    const char *filter;          /* NULL: there is none for a VPC */
    const char *unless, *equals; /* then it is no obstacle */
} parts[] = {
    {"subnet", "DescribeSubnets", "subnetSet", "subnetId", "vpc-id"},
    {"nat-gateway", "DescribeNatGateways", "natGatewaySet", "natGatewayId", "vpc-id", "state",
     "deleted"},
    {"vpc-endpoint", "DescribeVpcEndpoints", "vpcEndpointSet", "vpcEndpointId", "vpc-id", "state",
     "deleted"},
    {"internet-gateway", "DescribeInternetGateways", "internetGatewaySet", "internetGatewayId",
     "attachment.vpc-id"},
    {"egress-only-internet-gateway", "DescribeEgressOnlyInternetGateways",
     "egressOnlyInternetGatewaySet", "egressOnlyInternetGatewayId"},
    {"vpn-gateway", "DescribeVpnGateways", "vpnGatewaySet", "vpnGatewayId", "attachment.vpc-id",
     "attachments/item/state", "detached"},
    {"route-table", "DescribeRouteTables", "routeTableSet", "routeTableId", "vpc-id"},
    {"network-acl", "DescribeNetworkAcls", "networkAclSet", "networkAclId", "vpc-id", "default",
     "true"},
    {"transit-gateway-attachment", "DescribeTransitGatewayVpcAttachments",
     "transitGatewayVpcAttachments", "transitGatewayAttachmentId", "vpc-id", "state", "deleted"},
    {"peering-connection", "DescribeVpcPeeringConnections", "vpcPeeringConnectionSet",
     "vpcPeeringConnectionId", "requester-vpc-info.vpc-id", "status/code", "deleted"},
};

struct part_query {
    struct listing listing;
    const struct network_part *part;
    const char *vpc, *problem;
    LIST(struct blocker) found; /* kept apart, so that the order does not depend on the replies' */
};

static bool is_managed(const struct region *region, const char *id)
{
    return map_get(&region->survey->request->recorded.managed, id);
}

static const char *maker_by_tags(struct arena *arena, json_t *tags)
{
    const char *stack = document_text(tags, "aws:cloudformation:stack-name");
    const char *group = document_text(tags, "aws:autoscaling:groupName");
    const char *cluster = tags_owning_cluster(tags);

    if (group)
        return arena_printf(arena, "the Auto Scaling group %s", group);
    if (stack)
        return arena_printf(arena, "the CloudFormation stack %s", stack);
    if (document_text(tags, "GuardDutyManaged"))
        return "GuardDuty";
    return cluster ? arena_printf(arena, "something of the cluster %s", cluster)
                   : "someone who left no mark";
}

static const char *maker_of(const struct aws_resource *resource)
{
    struct arena *arena = resource->region->arena;
    const struct origin *origin = &resource->origin;
    const char *description = xml_text(resource->xml, "description");

    if (origin->cluster)
        return arena_printf(arena, "%s of the cluster %s",
                            text_or(origin->maker, "a balancer controller"), origin->cluster);
    if (origin->maker)
        return origin->maker;
    if (resource->type == RESOURCE_INTERFACE && description && *description)
        return arena_printf(arena, "%s, for \"%s\"",
                            text_or(xml_text(resource->xml, "requesterId"), "someone"),
                            description);
    return maker_by_tags(arena, resource->tags);
}

/* A gateway's or an endpoint's interface names it in its description. */
static bool serves_what_is_listed(const struct aws_resource *interface)
{
    const char *description = text_or(xml_text(interface->xml, "description"), "");

    return interface_is_a_balancers(interface) ||
           text_glob("Interface for NAT Gateway nat-*", description) ||
           text_glob("VPC Endpoint Interface vpce-*", description) ||
           map_get(&interface->region->by_id, text_or(resource_instance_id(interface), ""));
}

/* EKS removes these with the cluster or the node group, so they go when the state is destroyed. */
static bool goes_with_a_managed_cluster(const struct aws_resource *resource)
{
    const char *name = text_is(resource->origin.maker, "EKS")
                           ? resource->origin.cluster
                           : document_text(resource->tags, "eks:cluster-name");
    const struct eks_cluster *eks = region_cluster(resource->region, name, false);

    if (!eks || !eks->exists || !is_managed(resource->region, name))
        return false;
    /* An earlier cluster of that name may have left its group. */
    return resource->type != RESOURCE_SECURITY_GROUP || !eks->security_group ||
           text_is(eks->security_group, resource->id);
}

static bool blocks(const struct aws_resource *resource)
{
    if (!text_among(&resource->region->vpcs, resource->vpc) ||
        resource->type == RESOURCE_TARGET_GROUP || is_managed(resource->region, resource->id) ||
        goes_with_a_managed_cluster(resource))
        return false;
    if (resource->type == RESOURCE_INTERFACE)
        return !serves_what_is_listed(resource);
    return resource->type != RESOURCE_SECURITY_GROUP || !text_is(resource->name, "default");
}

static bool is_main_route_table(const struct xml *item)
{
    for (const struct xml *use = xml_children(item, "associationSet"); use; use = use->next)
        if (text_is(xml_text(use, "main"), "true"))
            return true;
    return false;
}

static void on_part(struct region *region, void *context, const struct xml *item)
{
    struct part_query *query = context;
    const struct network_part *part = query->part;
    const char *id = xml_text(item, part->id);

    if (!id || is_managed(region, id) || is_main_route_table(item) ||
        (part->unless && text_is(xml_text(item, part->unless), part->equals)) ||
        (!part->filter && !text_is(xml_text(item, "attachmentSet/item/vpcId"), query->vpc)))
        return;
    LIST_PUSH(region->arena, query->found,
              (struct blocker){query->vpc, arena_printf(region->arena, "%s/%s", part->kind, id),
                               part->kind,
                               maker_by_tags(region->arena, ec2_tags(region->arena, item))});
}

static void list_parts(struct region *region, const char *vpc)
{
    struct part_query *queries = arena_array(region->arena, COUNT_OF(parts), sizeof *queries);
    struct findings *findings = &region->survey->findings;
    string_list unknown = {0};
    const char *problem = NULL;

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *form = parts[i].filter
                               ? arena_printf(region->arena, "&Filter.1.Name=%s%s", parts[i].filter,
                                              url_parameter(region->arena, "Filter.1.Value.1", vpc))
                               : "";

        queries[i] = (struct part_query){
            {&sweep_ec2, parts[i].action, parts[i].list, on_part}, &parts[i], vpc};
        region_ask(region, &queries[i].listing, form, &queries[i], &queries[i].problem);
    }
    region_wait(region);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        EACH (blocker, queries[i].found)
            LIST_PUSH(region->arena, findings->blockers, *blocker);
        if (queries[i].problem)
            LIST_PUSH(region->arena, unknown, parts[i].kind);
        problem = text_or(problem, queries[i].problem);
    }
    if (problem)
        findings_notice(findings, "%s may also hold these, which could not be listed: %s (%s)", vpc,
                        text_join(region->arena, &unknown, ", "), problem);
}

void region_list_blockers(struct region *region)
{
    EACH (resource, region->resources)
        if (blocks(*resource))
            LIST_PUSH(region->arena, region->survey->findings.blockers,
                      (struct blocker){(*resource)->vpc, resource_name(*resource),
                                       resource_kind(*resource), maker_of(*resource),
                                       (*resource)->leftover});
    EACH (vpc, region->vpcs)
        list_parts(region, *vpc);
}
