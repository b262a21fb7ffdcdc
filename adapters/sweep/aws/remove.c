/* Saving and deleting balancers, groups and rules. */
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
    [PIECE_BALANCER] = {&sweep_elbv2, "DeleteLoadBalancer", "LoadBalancerArn",
                        "LoadBalancerNotFound"},
    [PIECE_CLASSIC] = {&sweep_elb, "DeleteLoadBalancer", "LoadBalancerName",
                       "LoadBalancerNotFound"},
    [PIECE_TARGET_GROUP] = {&sweep_elbv2, "DeleteTargetGroup", "TargetGroupArn",
                            "TargetGroupNotFound", "ResourceInUse"},
    [PIECE_SECURITY_GROUP] = {&sweep_ec2, "DeleteSecurityGroup", "GroupId", "InvalidGroup.NotFound",
                              "DependencyViolation"},
};

static bool run(struct region *region, struct aws_call *call, int64_t delay)
{
    call->scope = region->scope;
    aws_call_submit(call, delay);
    http_run(probe_http(&region->survey->probes));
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

/* Appends the items of every page. */
static int fetch(struct region *region, const char *action, const char *form, const char *list,
                 json_t *items, struct error *err)
{
    struct arena *arena = region->arena;
    struct aws_call call = {.service = &sweep_elbv2, .action = action, .form = form};

    for (;;) {
        if (!run(region, &call, 0))
            return error_set(err, "%s failed: %s", action, call.failure);

        const struct xml *result = xml_find(call.xml, arena_printf(arena, "%sResult", action));
        const char *token = xml_text(result, "NextMarker"), *last = call.form;
        for (const struct xml *item = xml_children(result, list); item; item = item->next)
            json_array_append_new(items, json_of(item));
        if (!token || !*token)
            return 0;
        call.form = arena_printf(arena, "%s%s", form, aws_parameter(arena, "Marker", token));
        if (text_is(call.form, last))
            return error_set(err, "%s failed: the list does not end", action);
    }
}

static json_t *add_array(json_t *object, const char *key)
{
    json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

/* Listeners and their rules go with the balancer. */
static int describe_balancer(const struct piece *piece, json_t *description, struct error *err)
{
    struct region *region = piece->region;
    const char *form = aws_parameter(region->arena, "LoadBalancerArn", piece->id);
    json_t *listeners = add_array(description, "Listeners"), *listener;
    size_t i;

    if (fetch(region, "DescribeLoadBalancerAttributes", form, "Attributes",
              add_array(description, "Attributes"), err) < 0 ||
        fetch(region, "DescribeListeners", form, "Listeners", listeners, err) < 0)
        return -1;
    json_array_foreach (listeners, i, listener) {
        const char *arn = document_text(listener, "ListenerArn");

        if (arn && text_is(xml_text(piece->xml, "Type"), "application") &&
            fetch(region, "DescribeRules", aws_parameter(region->arena, "ListenerArn", arn),
                  "Rules", add_array(listener, "Rules"), err) < 0)
            return -1;
    }
    return 0;
}

static int describe_piece(const struct leftover *leftover, bool with_secrets, json_t *descriptions,
                          struct error *err)
{
    const struct piece *piece = leftover->details;
    json_t *description = json_of(piece->xml);

    (void)with_secrets;
    json_object_set(description, "Tags", piece->tags);
    json_array_append_new(descriptions, description);
    return piece->type == PIECE_BALANCER ? describe_balancer(piece, description, err) : 0;
}

static int remove_piece(struct leftover *leftover, const struct patience *patience,
                        struct error *err)
{
    const struct piece *piece = leftover->details;
    const struct deletion *deletion = &deletions[piece->type];
    struct aws_call call = {
        .service = deletion->service,
        .action = deletion->action,
        .form = aws_parameter(piece->region->arena, deletion->parameter, piece->id)};
    int64_t deadline = instant_ticks() + patience->limit, pause = 0;

    while (!run(piece->region, &call, pause) && !text_is(call.code, deletion->absent)) {
        if (!text_is(call.code, deletion->busy))
            return error_set(err, "%s failed: %s", call.action, call.failure);
        pause = !pause ? FIRST_PAUSE : 2 * pause < LONGEST_PAUSE ? 2 * pause : LONGEST_PAUSE;
        if (instant_ticks() + pause > deadline)
            return error_set(err, "AWS still says %s after %s; sweep again, or raise --wait",
                             call.code, duration_format(piece->region->arena, patience->limit));
        patience->waiting(leftover, call.code);
    }
    return 0;
}

const struct sweeper piece_sweeper = {describe_piece, remove_piece, NULL};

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
        buf_puts(form, aws_parameter(arena, name, value));
}

/* It names the one group, so that the permission's other sources stay. */
static int remove_rule(struct leftover *leftover, const struct patience *patience,
                       struct error *err)
{
    const struct rule_removal *rule = leftover->details;
    struct region *region = rule->holder->region;
    struct arena *arena = region->arena;
    struct aws_call call = {.service = &sweep_ec2,
                            .action = rule->egress ? "RevokeSecurityGroupEgress"
                                                   : "RevokeSecurityGroupIngress"};
    struct buf form = {0};

    (void)patience;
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
