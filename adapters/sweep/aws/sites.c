/* What has become of each cluster that tags name, and which context is that very cluster. */
#include "adapters/sweep/aws/region.h"

#include "base/instant.h"
#include "base/text.h"

#include <string.h>

static const char *prove_scope(struct region *region)
{
    const struct aws_service *const services[] = {&sweep_elbv2, &sweep_elb, &sweep_ec2, &sweep_eks};
    const char *problem = NULL;

    if (!aws_scope_is_sound(&region->scope))
        return "that is not one of AWS's regions";
    for (size_t i = 0; i < COUNT_OF(services) && !problem; i++)
        problem = aws_endpoint_doubt(&region->scope, services[i]);
    if (problem || (problem = aws_session_prove(&region->scope, region->account)))
        return problem;
    region->account = region->scope.session->account;
    return NULL;
}

/* `eks` NULL: the region as a whole. */
static struct site *site_for(struct region *region, const struct eks_cluster *eks, const char *vpc)
{
    const char *account = text_or(region->account, "unknown"), *name = eks ? eks->name : NULL;
    struct arena *arena = region->arena;

    EACH (site, region->sites)
        if ((*site)->eks == eks && text_is((*site)->vpc, vpc))
            return *site;

    struct site *site = ARENA_NEW(arena, struct site);
    *site = (struct site){.region = region, .name = name, .vpc = vpc, .eks = eks};
    site->area = findings_add_area(
        &region->survey->findings,
        (struct area){
            .kind = "aws",
            .id = arena_printf(arena, "%s/%s/%s/%s", account, region->scope.region, vpc,
                               text_or(name, "")),
            .label = arena_printf(arena, "%s%s in AWS account %s, %s%s%s", name ? "cluster " : "",
                                  text_or(name, "every cluster"), account, region->scope.region,
                                  *vpc ? ", " : "", vpc),
            .account = region->account,
            .region = region->scope.region,
            .cluster = name,
            .optional = eks && !eks->asked_for && !region->every_cluster,
        });
    LIST_PUSH(arena, region->sites, site);
    return site;
}

/* A cluster of the same name in another VPC is another cluster. */
static const struct recorded_cluster *record_of(const struct region *region, const char *name,
                                                const char *vpc)
{
    EACH (record, region->survey->request->records.clusters)
        if (text_is(record->name, name) && text_is(record->account, region->account) &&
            text_is(record->region, region->scope.region) && (!*vpc || text_is(record->vpc, vpc)))
            return record;
    return NULL;
}

static size_t count_sites(const struct region *region, const struct eks_cluster *eks)
{
    size_t count = 0;

    EACH (site, region->sites)
        count += (*site)->eks == eks;
    return count;
}

static void open_region(struct region *region)
{
    if (!(region->problem = prove_scope(region)))
        region_take_stock(region);
    EACH (piece, region->pieces)
        if ((*piece)->mark.cluster && region->every_cluster)
            region_cluster(region, (*piece)->mark.cluster, true);
    if (!region->problem)
        region_ask_eks(region);
    EACH (each, region->pieces) {
        struct piece *piece = *each;
        const struct eks_cluster *eks = region_cluster(region, piece->mark.cluster, false);

        if (eks && !region->problem) {
            piece->site = site_for(region, eks, piece->vpc);
            LIST_PUSH(region->arena, piece->site->pieces, piece);
        }
    }
    EACH (eks, region->clusters)
        if ((*eks)->vpc || !count_sites(region, *eks))
            site_for(region, *eks, text_or((*eks)->vpc, ""));
    if (!region->sites.count)
        site_for(region, NULL, "")->area->evidence = "nothing here has a cluster's tags";
}

static bool made_by_eks_itself(const struct site *site)
{
    EACH (piece, site->pieces)
        if (!(*piece)->mark.eks_only)
            return false;
    return site->pieces.count;
}

static void conclude(struct site *site, enum verdict verdict, const char *format, ...)
    PRINTF_LIKE(3, 4);
static void conclude(struct site *site, enum verdict verdict, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    site->area->evidence = arena_vprintf(site->region->arena, format, values);
    site->area->verdict = verdict;
    va_end(values);
}

static void judge_by_eks(struct site *site)
{
    const struct survey *survey = site->region->survey;
    const struct eks_cluster *eks = site->eks;
    const struct recorded_cluster *record = record_of(site->region, site->name, site->vpc);
    const char *unknown = "EKS has no cluster of that name";

    site->entry = record ? record->entry : NULL;
    if (eks->exists && (!eks->vpc || !*site->vpc || text_is(eks->vpc, site->vpc))) {
        conclude(site, VERDICT_PRESENT, "EKS says %s", eks->status);
    } else if (eks->exists && record && record->created && eks->created &&
               !instant_same(record->created, eks->created)) {
        conclude(site, VERDICT_REPLACED, "%s records it here, and EKS has a newer one in %s",
                 record->entry, eks->vpc);
    } else if (eks->exists) {
        conclude(site, VERDICT_UNKNOWN, "EKS's cluster of that name is in %s, so this is another",
                 eks->vpc);
        site->hunch = true;
    } else if (record && record->created && survey_is_young(survey, record->created)) {
        conclude(site, VERDICT_UNKNOWN, "%s, but %s is younger than --min-age", unknown,
                 record->entry);
    } else if (record) {
        conclude(site, VERDICT_GONE, "%s records it as an EKS cluster here, and %s", record->entry,
                 unknown);
    } else if (made_by_eks_itself(site)) {
        conclude(site, VERDICT_GONE, "its tags are EKS Auto Mode's, and %s", unknown);
    } else {
        conclude(site, VERDICT_UNKNOWN,
                 "%s, which proves nothing: it may be self-managed, and no state records it here",
                 unknown);
    }
}

int regions_open(struct survey *survey, const struct kube_context *chosen, struct error *err)
{
    if (targets_gather(survey, chosen, err) < 0)
        return -1;
    EACH (region, survey->regions) {
        open_region(*region);
        EACH (site, (*region)->sites) {
            const struct eks_cluster *eks = (*site)->eks;

            (*site)->area->problem = text_or((*region)->problem, eks ? eks->problem : NULL);
            if (eks && !(*site)->area->problem)
                judge_by_eks(*site);
        }
    }
    return 0;
}

/*
 * A tunnel has another address, but only the cluster has a certificate from its own authority.
 * A bundle, which is longer than that one certificate, would vouch for other servers too.
 */
static const char *endpoint_proof(const struct site *site, const struct kube_context *context)
{
    const struct eks_cluster *eks = site->eks;

    if (!eks || !eks->exists || !text_is(eks->vpc, site->vpc))
        return NULL;
    if (text_is(eks->endpoint, context->server))
        return "its server is the endpoint that EKS gives";
    if (text_starts(context->server, "https:") &&
        !text_is(document_text(context->cluster.settings, "insecure-skip-tls-verify"), "true") &&
        eks->authority && context->authority.size <= strlen(eks->authority) &&
        kube_context_trusts(site->region->arena, context, eks->authority))
        return "its server is certified by the authority that EKS gives";
    return NULL;
}

bool regions_lead_to(const struct survey *survey, const struct kube_context *context)
{
    EACH (region, survey->regions)
        EACH (site, (*region)->sites)
            if (endpoint_proof(*site, context))
                return true;
    return false;
}

static bool has_vanished(const struct site *site)
{
    return site->area->verdict == VERDICT_GONE || site->area->verdict == VERDICT_REPLACED;
}

bool regions_all_gone(const struct survey *survey)
{
    EACH (region, survey->regions)
        EACH (site, (*region)->sites)
            if (!has_vanished(*site) && !(*region)->problem)
                return false;
    return survey->regions.count;
}

static const char *proof_for(const struct site *site, struct cluster *cluster)
{
    struct sweep_request *request = cluster->survey->request;
    const struct kube_context *context = cluster->client->context;
    const char *key = arena_printf(request->arena, "%s is %s", site->area->id, cluster->uid);
    const char *proof = text_or(endpoint_proof(site, context), map_get(&request->proofs, key));
    /* Another EKS cluster may hold a restored copy of this one's objects. */
    bool other_eks = text_glob("https://*.eks.amazonaws.com*", context->server) &&
                     site->area->verdict == VERDICT_PRESENT;
    const struct object *witness = proof || other_eks ? NULL : owners_witness(cluster, site);

    if (witness)
        proof = arena_printf(cluster->arena, "its %s has a balancer with that cluster's tags",
                             witness->label);
    if (proof)
        *map_place(request->arena, &request->proofs, key) = arena_strdup(request->arena, proof);
    return proof;
}

static void tie_to_cluster(struct site *site)
{
    const struct survey *survey = site->region->survey;
    const char *trouble = NULL;
    bool denied = false;

    EACH (each, survey->clusters) {
        struct cluster *cluster = *each;
        const char *proof = cluster->uid ? proof_for(site, cluster) : NULL;

        if (!proof) {
            if (cluster->area->problem)
                trouble =
                    arena_printf(survey->arena, "%s could not be asked", cluster->area->label);
            denied = denied || (cluster->chosen && cluster->uid && cluster->area->problem);
            continue;
        }
        site->cluster = cluster;
        site->hunch = false;
        if (site->eks->asked_for || cluster->chosen)
            cluster->proof = arena_printf(survey->arena, "it is %s, as %s", site->name, proof);
        conclude(site, VERDICT_PRESENT, "it is the cluster of %s: %s", cluster->area->label, proof);
        site->area->problem = owners_load(cluster);
        return;
    }
    /* A cluster that answers, but will not list its objects, might be this one. */
    if ((site->area->verdict != VERDICT_PRESENT && !denied) || !site->pieces.count)
        return;
    site->area->optional |= !site->eks->asked_for;
    site->area->problem = arena_printf(
        survey->arena, "its Ingresses and Services are not known: %s",
        text_or(trouble, "no context is shown to be this cluster; choose one with --context"));
}

static int apply_assumption(struct site *site, string_list *used, struct error *err)
{
    const struct survey *survey = site->region->survey;
    const string_list *assumed = &survey->request->assume_gone;
    const char *exact = arena_printf(survey->arena, "%s@%s", site->name, site->vpc);
    bool alone = count_sites(site->region, site->eks) == 1 && survey->regions.count == 1;
    const char *given = text_among(assumed, exact)        ? exact
                        : text_among(assumed, site->name) ? site->name
                                                          : NULL;

    site->settle_with = survey_flag(survey, "--assume-gone", alone ? site->name : exact);
    if (!given)
        return 0;
    LIST_PUSH(survey->arena, *used, given);
    if (site->area->verdict == VERDICT_PRESENT)
        return error_set(err, "--assume-gone %s: %s is alive (%s); nothing was changed", given,
                         site->area->label, site->area->evidence);
    if (given != exact && !alone && !has_vanished(site))
        return error_set(err,
                         "--assume-gone %s: clusters in several VPCs have that name; give "
                         "one as %s",
                         given, exact);
    if (!site->area->problem && !has_vanished(site))
        conclude(site, VERDICT_GONE, "assumed (--assume-gone); EKS has no such cluster here");
    return 0;
}

int regions_judge(struct survey *survey, struct error *err)
{
    string_list used = {0};

    EACH (region, survey->regions) {
        EACH (site, (*region)->sites) {
            if (!(*site)->eks)
                continue;
            if (!(*site)->area->problem)
                tie_to_cluster(*site);
            if (apply_assumption(*site, &used, err) < 0)
                return -1;
        }
        if (!(*region)->problem)
            region_judge(*region);
    }
    /* No error, so that a sweep that has finished can be run again. */
    EACH (name, survey->request->assume_gone)
        if (!text_among(&used, *name))
            LIST_PUSH(
                survey->arena, survey->findings.notices,
                arena_printf(survey->arena, "--assume-gone %s matches no cluster here", *name));
    return 0;
}
