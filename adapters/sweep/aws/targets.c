/* Which regions and cluster names a sweep is about. */
#include "adapters/sweep/aws/region.h"

#include "base/text.h"

#include <string.h>

struct eks_cluster *region_cluster(struct region *region, const char *name, bool add)
{
    EACH (cluster, region->clusters)
        if (text_is((*cluster)->name, name))
            return *cluster;
    if (!add)
        return NULL;

    struct eks_cluster *cluster = ARENA_NEW(region->arena, struct eks_cluster);
    cluster->name = name;
    LIST_PUSH(region->arena, region->clusters, cluster);
    return cluster;
}

/* `account` NULL: that of any region of this name so far, or else the credentials' own. */
static struct region *add_region(struct survey *survey, const char *name, const char *account)
{
    EACH (region, survey->regions)
        if (text_is((*region)->scope.region, name) &&
            (!account || text_is((*region)->account, account)))
            return *region;

    struct region *region = ARENA_NEW(survey->arena, struct region);
    const char *partition = aws_partition_of(name);
    *region = (struct region){
        .survey = survey,
        .arena = survey->arena,
        .scope = {aws_session_for(&survey->probes, partition, account), partition, name},
        .account = account,
    };
    LIST_PUSH(survey->arena, survey->regions, region);
    return region;
}

static struct eks_cluster *add_by_arn(struct survey *survey, const char *arn)
{
    static const char *patterns[] = {"arn:{partition}:eks:{region}:{account}:cluster/{id}"};
    struct fields fields = {0};

    if (!arn || !fields_match(survey->arena, &fields, &(string_list){patterns, 1, 0}, arn))
        return NULL;
    return region_cluster(
        add_region(survey, fields_get(&fields, "region"), fields_get(&fields, "account")),
        fields_get(&fields, "id"), true);
}

/* The names that the AWS CLI and eksctl give are hints: EKS then has to confirm the server. */
static void add_from_context(struct survey *survey, const struct kube_context *context)
{
    string_list parts = text_split(survey->arena, context->cluster_name, ".");

    if (!add_by_arn(survey, context->cluster_name) && parts.count == 4 &&
        text_ends(context->cluster_name, ".eksctl.io"))
        region_cluster(add_region(survey, parts.items[1], NULL), parts.items[0], true);
}

static bool add_recorded(struct survey *survey, const char *name)
{
    const struct sweep_request *request = survey->request;
    bool found = false;

    EACH (record, request->records.clusters) {
        if ((name && !text_is(record->name, name)) ||
            (request->region && !text_is(record->region, request->region)))
            continue;
        region_cluster(add_region(survey, record->region, record->account), record->name, true)
            ->asked_for = found = true;
    }
    return found;
}

static int add_named(struct survey *survey, const char *name, struct error *err)
{
    const char *region = survey->request->region;
    struct eks_cluster *cluster = add_by_arn(survey, name);

    if (!cluster && add_recorded(survey, name))
        return 0;
    /* The environment's region is never used: another region answers exactly like a deletion. */
    if (!cluster && !region)
        return error_set(err, "--cluster %s needs --region, or give the cluster's ARN", name);
    if (!cluster)
        cluster = region_cluster(add_region(survey, region, NULL), name, true);
    cluster->asked_for = true;
    return 0;
}

int targets_gather(struct survey *survey, const struct kube_context *chosen, struct error *err)
{
    const struct sweep_request *request = survey->request;

    if (request->region && !aws_scope_is_sound(&(struct aws_scope){
                               NULL, aws_partition_of(request->region), request->region}))
        return error_set(err, "--region %s is not the name of an AWS region", request->region);
    EACH (name, request->clusters)
        if (add_named(survey, *name, err) < 0)
            return -1;
    if (!request->clusters.count)
        add_recorded(survey, NULL);
    if (!survey->regions.count && request->region)
        add_region(survey, request->region, NULL)->every_cluster = true;
    if (!survey->regions.count && chosen)
        add_from_context(survey, chosen);
    return 0;
}
