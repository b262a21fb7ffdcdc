/* The tags by which each controller marks what it makes. */
#include "adapters/sweep/aws/region.h"

#include "base/text.h"

#include <string.h>

#define CONTROLLER_CLUSTER "elbv2.k8s.aws/cluster"
#define AUTO_MODE_CLUSTER "eks:eks-cluster-name"
#define CLUSTER_PREFIX "kubernetes.io/cluster/"

static const struct {
    const char *cluster, *prefix;
    enum owner_kind kind;
} schemes[] = {
    {CONTROLLER_CLUSTER, "ingress.k8s.aws", OWNER_INGRESS},
    {CONTROLLER_CLUSTER, "service.k8s.aws", OWNER_SERVICE},
    {CONTROLLER_CLUSTER, "gateway.k8s.aws.alb", OWNER_GATEWAY},
    {CONTROLLER_CLUSTER, "gateway.k8s.aws.nlb", OWNER_GATEWAY},
    {"ingress.k8s.aws/cluster", "ingress.k8s.aws", OWNER_INGRESS},
    {AUTO_MODE_CLUSTER, "ingress.eks.amazonaws.com", OWNER_INGRESS},
    {AUTO_MODE_CLUSTER, "service.eks.amazonaws.com", OWNER_SERVICE},
};

static const char *tag(const struct piece *piece, const char *key)
{
    const char *value = document_text(piece->tags, key);

    return value && *value ? value : NULL;
}

static struct mark controller_mark(const struct piece *piece)
{
    struct arena *arena = piece->region->arena;

    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        bool auto_mode = text_is(schemes[i].cluster, AUTO_MODE_CLUSTER);
        struct mark mark = {
            .cluster = tag(piece, schemes[i].cluster),
            .kind = schemes[i].kind,
            .eks_only = auto_mode,
            .builtin = auto_mode,
        };

        if (!mark.cluster ||
            !(mark.stack = tag(piece, arena_printf(arena, "%s/stack", schemes[i].prefix))))
            continue;
        mark.part = tag(piece, arena_printf(arena, "%s/resource", schemes[i].prefix));
        if (mark.kind == OWNER_INGRESS && !strchr(mark.stack, '/'))
            mark.kind = OWNER_GROUP;
        return mark;
    }
    if (piece->type == PIECE_SECURITY_GROUP &&
        text_is(tag(piece, "elbv2.k8s.aws/resource"), "backend-sg"))
        return (struct mark){tag(piece, CONTROLLER_CLUSTER), OWNER_CLUSTER, ""};
    return (struct mark){0};
}

/* A classic balancer's group names its Service only at the end of its description. */
static const char *service_of_group(const struct piece *piece)
{
    const char *description = text_or(xml_text(piece->xml, "groupDescription"), "");
    const char *start = strrchr(description, '(');

    if (!text_starts(piece->name, "k8s-elb-") ||
        !text_glob("Security group for Kubernetes ELB * (?*/?*)", description) || !start)
        return NULL;
    return arena_strndup(piece->region->arena, start + 1, strlen(start) - strlen("()"));
}

/* The cluster's tag alone proves nothing: nodes and subnets have it too. */
static struct mark cloud_provider_mark(const struct piece *piece)
{
    struct mark mark = {tag(piece, "KubernetesCluster"), OWNER_SERVICE, .builtin = true};
    const char *key;
    json_t *value;

    mark.stack = piece->type == PIECE_SECURITY_GROUP ? service_of_group(piece)
                                                     : tag(piece, "kubernetes.io/service-name");
    json_object_foreach (piece->tags, key, value)
        if (text_starts(key, CLUSTER_PREFIX) && text_is(json_string_value(value), "owned"))
            mark.cluster = key + strlen(CLUSTER_PREFIX);
    return mark.stack ? mark : (struct mark){0};
}

struct mark piece_read_mark(const struct piece *piece)
{
    struct mark mark = controller_mark(piece);
    const char *key;
    json_t *value;

    if (!mark.cluster)
        mark = cloud_provider_mark(piece);
    json_object_foreach (piece->tags, key, value)
        if (text_starts(key, CLUSTER_PREFIX))
            mark.shared |= !text_is(key + strlen(CLUSTER_PREFIX), mark.cluster) ||
                           text_is(json_string_value(value), "shared");
    return mark;
}
