/* Saving and deleting what is in AWS. */
#include "adapters/sweep/aws/region.h"

#include "base/instant.h"
#include "base/text.h"

#define FIRST_PAUSE 250
#define LONGEST_PAUSE (10 * SECOND)

static const struct deletion {
    const struct aws_service *service;
    const char *action, *parameter;
    const char *absent; /* the code for one that is gone already */
    const char *busy;   /* the code that passes once what has been deleted has let go of it */
} deletions[] = {
    [RESOURCE_BALANCER] = {&sweep_elbv2, "DeleteLoadBalancer", "LoadBalancerArn",
                           "LoadBalancerNotFound"},
    [RESOURCE_CLASSIC] = {&sweep_elb, "DeleteLoadBalancer", "LoadBalancerName",
                          "LoadBalancerNotFound"},
    [RESOURCE_TARGET_GROUP] = {&sweep_elbv2, "DeleteTargetGroup", "TargetGroupArn",
                               "TargetGroupNotFound", "ResourceInUse"},
    [RESOURCE_SECURITY_GROUP] = {&sweep_ec2, "DeleteSecurityGroup", "GroupId",
                                 "InvalidGroup.NotFound", "DependencyViolation"},
    [RESOURCE_INSTANCE] = {&sweep_ec2, "TerminateInstances", "InstanceId.1",
                           "InvalidInstanceID.NotFound"},
    [RESOURCE_INTERFACE] = {&sweep_ec2, "DeleteNetworkInterface", "NetworkInterfaceId",
                            "InvalidNetworkInterfaceID.NotFound"},
    [RESOURCE_VOLUME] = {&sweep_ec2, "DeleteVolume", "VolumeId", "InvalidVolume.NotFound"},
};

static bool run(struct region *region, struct aws_call *call, int64_t delay)
{
    call->scope = region->scope;
    aws_call_submit(call, delay);
    region_wait(region);
    return !call->failure;
}

static json_t *json_of(const struct xml *element)
{
    if (!element || !element->children)
        return document_string(element ? element->text : NULL);

    bool list =
        text_is(element->children->name, "member") || text_is(element->children->name, "item");
    json_t *value = list ? json_array() : json_object();
    for (const struct xml *child = element->children; child; child = child->next)
        if (list)
            json_array_append_new(value, json_of(child));
        else if (!text_is(child->name, "ClientSecret"))
            json_object_set_new(value, child->name, json_of(child));
    return value;
}

static void append_item(struct region *region, void *items, const struct xml *item)
{
    (void)region;
    json_array_append_new(items, json_of(item));
}

/* Appends the items of every page. */
static int fetch(struct region *region, const char *action, const char *form, const char *list,
                 json_t *items, struct error *err)
{
    const struct listing listing = {&sweep_elbv2, action, list, append_item};
    const char *problem = NULL;

    region_ask(region, &listing, form, items, &problem);
    region_wait(region);
    return problem ? error_set(err, "%s", problem) : 0;
}

static int64_t longer(int64_t pause)
{
    if (!pause)
        return FIRST_PAUSE;
    return 2 * pause < LONGEST_PAUSE ? 2 * pause : LONGEST_PAUSE;
}

static json_t *add_array(json_t *object, const char *key)
{
    json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

/* Listeners and their rules go with the balancer. */
static int describe_balancer(const struct aws_resource *resource, json_t *description,
                             struct error *err)
{
    struct region *region = resource->region;
    const char *form = url_parameter(region->arena, "LoadBalancerArn", resource->id);
    json_t *listeners = add_array(description, "Listeners"), *listener;
    size_t i;

    if (fetch(region, "DescribeLoadBalancerAttributes", form, "Attributes",
              add_array(description, "Attributes"), err) < 0 ||
        fetch(region, "DescribeListeners", form, "Listeners", listeners, err) < 0)
        return -1;
    json_array_foreach (listeners, i, listener) {
        const char *arn = document_text(listener, "ListenerArn");

        if (arn && text_is(xml_text(resource->xml, "Type"), "application") &&
            fetch(region, "DescribeRules", url_parameter(region->arena, "ListenerArn", arn),
                  "Rules", add_array(listener, "Rules"), err) < 0)
            return -1;
    }
    return 0;
}

static int describe_resource(const struct leftover *leftover, bool with_secrets,
                             json_t *descriptions, struct error *err)
{
    const struct aws_resource *resource = leftover->details;
    json_t *description = json_of(resource->xml);

    (void)with_secrets;
    json_object_set(description, "Tags", resource->tags);
    json_array_append_new(descriptions, description);
    return resource->type == RESOURCE_BALANCER ? describe_balancer(resource, description, err) : 0;
}

static int remove_resource(struct leftover *leftover, const struct wait_policy *wait,
                           struct error *err)
{
    const struct aws_resource *resource = leftover->details;
    const struct deletion *deletion = &deletions[resource->type];
    struct aws_call call = {
        .service = deletion->service,
        .action = deletion->action,
        .form = url_parameter(resource->region->arena, deletion->parameter, resource->id)};
    int64_t deadline = instant_ticks() + wait->limit, pause = 0;

    while (!run(resource->region, &call, pause) && !text_is(call.code, deletion->absent)) {
        if (!text_is(call.code, deletion->busy))
            return error_set(err, "%s failed: %s", call.action, call.failure);
        pause = longer(pause);
        if (instant_ticks() + pause > deadline)
            return error_set(err, "AWS still says %s after %s; sweep again, or raise --wait",
                             call.code, duration_format(resource->region->arena, wait->limit));
        wait->announce("waiting", leftover->name, call.code);
    }
    return 0;
}

const struct sweeper resource_sweeper = {describe_resource, remove_resource, NULL};

/* Asks until the text at `path` is `wanted`. EC2 may not know at once what it has just made. */
static int await_state(const struct leftover *leftover, struct aws_call *call, const char *path,
                       const char *wanted, const struct wait_policy *wait, int64_t deadline,
                       struct error *err)
{
    struct region *region = ((const struct aws_resource *)leftover->details)->region;

    for (int64_t pause = 0;; pause = longer(pause)) {
        if (!run(region, call, pause) && !text_ends(text_or(call->code, ""), ".NotFound"))
            return error_set(err, "%s failed: %s", call->action, call->failure);

        const char *state = text_or(xml_text(call->xml, path), "not listed");
        if (text_is(state, wanted))
            return 0;
        if (text_is(state, "error"))
            return error_set(err, "AWS says that it has failed");
        if (instant_ticks() + longer(pause) > deadline)
            return error_set(err, "it is still %s after %s; sweep again, or raise --wait", state,
                             duration_format(region->arena, wait->limit));
        wait->announce("waiting", leftover->name, state);
    }
}

static int await_instance(struct leftover *leftover, const struct wait_policy *wait,
                          int64_t deadline, struct error *err)
{
    const struct aws_resource *instance = leftover->details;
    struct aws_call call = {
        .service = &sweep_ec2,
        .action = "DescribeInstances",
        .form = url_parameter(instance->region->arena, "InstanceId.1", instance->id)};

    return await_state(leftover, &call, "reservationSet/item/instancesSet/item/instanceState/name",
                       "terminated", wait, deadline, err);
}

const struct sweeper instance_sweeper = {describe_resource, remove_resource, await_instance};

static int remove_volume(struct leftover *leftover, const struct wait_policy *wait,
                         struct error *err)
{
    const struct aws_resource *volume = leftover->details;
    struct arena *arena = volume->region->arena;
    const char *description =
        arena_printf(arena, "Taken by statefix sweep before it deleted %s", volume->id);
    struct aws_call create = {
        .service = &sweep_ec2,
        .action = "CreateSnapshot",
        .form = arena_printf(arena, "%s%s", url_parameter(arena, "VolumeId", volume->id),
                             url_parameter(arena, "Description", description))};
    const char *id = run(volume->region, &create, 0) ? xml_text(create.xml, "snapshotId") : NULL;

    if (!id)
        return error_set(err, "CreateSnapshot failed, so it was not deleted: %s",
                         text_or(create.failure, "the reply names no snapshot"));

    struct aws_call look = {.service = &sweep_ec2,
                            .action = "DescribeSnapshots",
                            .form = url_parameter(arena, "SnapshotId.1", id)};
    if (await_state(leftover, &look, "snapshotSet/item/status", "completed", wait,
                    instant_ticks() + wait->limit, err) < 0)
        return error_wrap(err, "it was not deleted, because of its snapshot %s", id);
    leftover->remark = arena_printf(arena, "its data is in the EBS snapshot %s", id);
    return remove_resource(leftover, wait, err);
}

const struct sweeper volume_sweeper = {describe_resource, remove_volume, NULL};

static int describe_rule(const struct leftover *leftover, bool with_secrets, json_t *descriptions,
                         struct error *err)
{
    const struct rule_removal *rule = leftover->details;

    (void)with_secrets;
    (void)err;
    json_array_append_new(
        descriptions, json_pack("{so sb so}", "groupId", document_string(rule->holder->id),
                                "egress", rule->egress, "permission", json_of(rule->permission)));
    return 0;
}

static void add_parameter(struct arena *arena, struct buf *form, const char *name,
                          const char *value)
{
    if (value && *value)
        buf_puts(form, url_parameter(arena, name, value));
}

/* It names the one group, so that the permission's other sources stay. */
static int remove_rule(struct leftover *leftover, const struct wait_policy *wait, struct error *err)
{
    const struct rule_removal *rule = leftover->details;
    struct region *region = rule->holder->region;
    struct arena *arena = region->arena;
    struct aws_call call = {.service = &sweep_ec2,
                            .action = rule->egress ? "RevokeSecurityGroupEgress"
                                                   : "RevokeSecurityGroupIngress"};
    struct buf form = {0};

    (void)wait;
    add_parameter(arena, &form, "GroupId", rule->holder->id);
    add_parameter(arena, &form, "IpPermissions.1.IpProtocol",
                  xml_text(rule->permission, "ipProtocol"));
    add_parameter(arena, &form, "IpPermissions.1.FromPort", xml_text(rule->permission, "fromPort"));
    add_parameter(arena, &form, "IpPermissions.1.ToPort", xml_text(rule->permission, "toPort"));
    add_parameter(arena, &form, "IpPermissions.1.Groups.1.GroupId", rule->source->id);
    add_parameter(arena, &form, "IpPermissions.1.Groups.1.UserId", xml_text(rule->pair, "userId"));
    add_parameter(arena, &form, "IpPermissions.1.Groups.1.Description",
                  xml_text(rule->pair, "description"));
    call.form = buf_finish(&form, arena).data;
    /* It was listed a moment ago, so "not found" more likely means that it is still there. */
    if (!run(region, &call, 0))
        return error_set(err, "%s failed: %s", call.action, call.failure);
    if (xml_children(call.xml, "unknownIpPermissionSet"))
        return error_set(err, "%s matched no rule", call.action);
    return 0;
}

const struct sweeper rule_sweeper = {describe_rule, remove_rule, NULL};
