/*
 * Asking for hosted zones. Route 53 allows five requests a second, so many zones are first looked
 * for in its listing. Only a zone's own not-found shows that it is gone.
 */
#include "adapters/probe/aws/kinds.h"

#include "base/text.h"

#include <string.h>

/* Up to this many, asking for each takes no more than a second. */
#define FEW_ZONES 5

struct zones {
    struct aws_batch batch;  /* with the listing's action, for evidence */
    struct aws_batch *asked; /* as it came */
    struct aws_kind kind;
    struct map listed; /* by id */
    bool whole;
    struct aws_call call;
};

static bool is_listed(const struct zones *zones, const struct probe_request *request)
{
    return map_get(&zones->listed, fields_get(request->fields, "id")) != NULL;
}

static const char *read_page(struct aws_call *call, const char **next)
{
    struct zones *zones = call->context;
    struct arena *arena = call->scope.session->context->arena;
    size_t unseen = 0;

    if (!xml_find(call->xml, "HostedZones"))
        return AWS_NOT_THE_LISTING;
    for (const struct xml *zone = xml_children(call->xml, "HostedZones"); zone; zone = zone->next) {
        const char *id = text_or(xml_text(zone, "Id"), "");

        *map_place(arena, &zones->listed, strchr(id, '/') ? strrchr(id, '/') + 1 : id) = zones;
    }
    EACH (request, zones->asked->requests)
        unseen += !is_listed(zones, *request);
    zones->whole = text_is(xml_text(call->xml, "IsTruncated"), "false");
    /* In an account with very many zones, going on would cost more than asking for the rest. */
    if (unseen > call->pager.pages)
        *next = aws_next_page(call, "marker", xml_text(call->xml, "NextMarker"));
    return NULL;
}

/* A listing that fails, as it does without route53:ListHostedZones, only costs time. */
static void conclude(struct aws_call *call)
{
    struct zones *zones = call->context;
    struct arena *arena = call->scope.session->context->arena;
    probe_request_list rest = {0};

    EACH (request, zones->asked->requests)
        if (is_listed(zones, *request))
            aws_answer(&zones->batch, *request, PROBE_PRESENT, "listed");
        else if (zones->whole && !call->failure)
            aws_answer(&zones->batch, *request, PROBE_ABSENT, "not listed");
        else
            LIST_PUSH(arena, rest, *request);
    zones->asked->requests = rest;
    aws_ask_lookup(zones->asked);
}

void aws_ask_zones(struct aws_batch *batch)
{
    if (batch->requests.count <= FEW_ZONES || batch->requests.items[0]->recheck) {
        aws_ask_lookup(batch);
        return;
    }

    struct zones *zones = ARENA_NEW(batch->scope.session->context->arena, struct zones);
    *zones = (struct zones){.batch = *batch, .asked = batch, .kind = *batch->kind};
    zones->kind.action = "ListHostedZones";
    zones->batch.kind = &zones->kind;
    zones->call = (struct aws_call){.scope = batch->scope,
                                    .service = zones->kind.service,
                                    .action = zones->kind.action,
                                    .path = "/2013-04-01/hostedzone",
                                    .query = "maxitems=100",
                                    .page = read_page,
                                    .done = conclude,
                                    .context = zones};
    aws_call_submit(&zones->call, 0);
}
