/* The Azure probe: any resource group or resource, by its Resource Manager id. */
#include "adapters/probe/azure/azure.h"

#include "base/instant.h"
#include "base/quote.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

/* subscriptions/S/resourceGroups/G, then providers/NAMESPACE/TYPE/NAME, then TYPE/NAME... */
enum {
    SUBSCRIPTION = 1,
    GROUP_SEGMENTS = 4,
    NAME = 7,
    RESOURCE_SEGMENTS = 8,
};

/* In place of a property, for a type whose creation only Resource Manager dates. */
#define SYSTEM_DATA "systemData"

/* The API version of any other type is asked of its resource provider. */
static const struct azure_type {
    const char *name, *version;
    const char *unique, *created; /* members of `properties`, or NULL */
    bool movable;                 /* to another group, with all that it holds */
} types[] = {
    {"Microsoft.Compute/virtualMachines", "2024-11-01", "vmId", "timeCreated", true},
    {"Microsoft.ContainerService/managedClusters", "2025-09-01", "resourceUID", SYSTEM_DATA, false},
    {"Microsoft.Sql/servers", "2023-08-01", NULL, NULL, true},
    {"Microsoft.DBforPostgreSQL/flexibleServers", "2025-08-01", NULL, NULL, true},
    {"Microsoft.DBforMySQL/flexibleServers", "2023-12-30", NULL, NULL, true},
    {"Microsoft.KeyVault/vaults", "2024-11-01", NULL, NULL, true},
    {"Microsoft.Storage/storageAccounts", "2024-01-01", NULL, "creationTime", true},
    {"Microsoft.AppConfiguration/configurationStores", "2024-05-01", NULL, NULL, true},
    {"Microsoft.Databricks/workspaces", "2024-05-01", "workspaceId", "createdDateTime", false},
};

struct target {
    string_list segments;
    struct azure_type type;
    const char *unaskable; /* if set: why only something that holds it is asked about */
};

static bool is_same(const char *left, const char *right)
{
    return left && right && strcasecmp(left, right) == 0;
}

static bool is_sound(const string_list *segments)
{
    if (segments->count < GROUP_SEGMENTS || segments->count % 2 ||
        (segments->count > GROUP_SEGMENTS && segments->count < RESOURCE_SEGMENTS))
        return false;
    EACH (segment, *segments)
        if (text_is(*segment, ".") || text_is(*segment, "..") || strpbrk(*segment, "|?#%"))
            return false;
    /* The subscription goes into az's arguments. */
    return is_same(segments->items[0], "subscriptions") &&
           rest_is_uuid(segments->items[SUBSCRIPTION]);
}

static const char *path_of(struct arena *arena, const string_list *segments, const char *version)
{
    struct buf path = {0};

    EACH (segment, *segments) {
        buf_putc(&path, '/');
        quote_url(&path, *segment);
    }
    buf_puts(&path, "?api-version=");
    quote_url(&path, version);
    return buf_finish(&path, arena).data;
}

/* The latest stable version, or else the latest preview. */
static const char *best_version(struct arena *arena, const json_t *type)
{
    string_list versions = document_texts(arena, type, "apiVersions");
    const char *best = NULL;

    EACH (version, versions) {
        bool stable = !text_glob("*-*-*-*", *version);
        bool best_stable = best && !text_glob("*-*-*-*", best);

        if (!best || stable > best_stable || (stable == best_stable && strcmp(*version, best) > 0))
            best = *version;
    }
    return best;
}

/* Returns why the version is not known, or NULL. */
static const char *discover_version(const struct rest_api *api, const char *namespace,
                                    const char *name, struct target *target)
{
    struct arena *arena = api->context->arena;
    const char *parts[] = {"subscriptions", target->segments.items[SUBSCRIPTION], "providers",
                           namespace};
    const char *path = path_of(arena, &(string_list){parts, COUNT_OF(parts)}, "2021-04-01");
    const struct rest_call **call = probe_session(api->context, path, sizeof *call);
    const json_t *type;
    size_t i;

    if (!*call)
        *call = rest_get(api, path);
    json_array_foreach (json_object_get((*call)->json, "resourceTypes"), i, type)
        if (is_same(document_text(type, "resourceType"), name))
            target->type.version = best_version(arena, type);
    if (target->type.version)
        return NULL;
    return arena_printf(arena, "no API version is known for %s/%s: %s", namespace, name,
                        text_or((*call)->failure, "its resource provider does not list that type"));
}

static const char *find_type(const struct rest_api *api, struct target *target)
{
    struct arena *arena = api->context->arena;
    const string_list *segments = &target->segments;
    const char *namespace = "";
    string_list names = {0};

    if (segments->count == GROUP_SEGMENTS) {
        target->type.version = "2021-04-01";
        return NULL;
    }
    /* An extension resource has a second "providers", and its type is what follows that. */
    for (size_t i = GROUP_SEGMENTS; i < segments->count; i += 2)
        if (is_same(segments->items[i], "providers")) {
            namespace = segments->items[i + 1];
            names.count = 0;
        } else {
            LIST_PUSH(arena, names, segments->items[i]);
        }

    const char *name = text_join(arena, &names, "/");
    const char *whole = arena_printf(arena, "%s/%s", namespace, name);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (is_same(types[i].name, whole) && segments->count == RESOURCE_SEGMENTS) {
            target->type = types[i];
            return NULL;
        }
    return discover_version(api, namespace, name, target);
}

/* SubscriptionNotFound, InvalidResourceType and others come with 404 too. */
static bool says_missing(const struct rest_lookup *lookup)
{
    const struct rest_call *call = &lookup->call;

    return call->status == 404 && (text_is(call->code, "ResourceNotFound") ||
                                   text_is(call->code, "ResourceGroupNotFound") ||
                                   text_is(call->code, "ParentResourceNotFound"));
}

static const char *property(const json_t *object, const char *name)
{
    return name ? document_text(json_object_get(object, "properties"), name) : NULL;
}

static const char *creation_time(const json_t *object, const struct azure_type *type)
{
    return text_is(type->created, SYSTEM_DATA)
               ? document_text(json_object_get(object, SYSTEM_DATA), "createdAt")
               : property(object, type->created);
}

/* The token goes to no server but the one that it is meant for, wherever the link points. */
static const char *next_page(const struct rest_call *page, const char *first_path,
                             struct rest_listing *listing)
{
    const char *link = document_text(page->json, "nextLink");
    const char *path = link ? strstr(link, "/subscriptions/") : NULL;

    (void)first_path;
    if (!json_is_array(json_object_get(page->json, "value")) || (link && *link && !path))
        listing->failure = "the reply is not a listing";
    return path;
}

static bool is_namesake(const json_t *item, const struct target *target, const char *type,
                        const char *unique)
{
    const char *theirs = property(item, target->type.unique);

    return is_same(document_text(item, "name"), target->segments.items[NAME]) &&
           (target->type.name || is_same(document_text(item, "type"), type)) &&
           (!unique || !theirs || is_same(unique, theirs));
}

/* What was moved, with all under it, is alive under a new id and not found by its old one. */
static const char *doubt_absence(const struct rest_lookup *lookup)
{
    const struct target *target = lookup->kind;
    const char *const *segments = target->segments.items;
    const char *unique = fields_get(lookup->request->fields, "unique");
    struct arena *arena = lookup->call.api->context->arena;

    if (target->segments.count == GROUP_SEGMENTS || (target->type.name && !target->type.movable))
        return NULL;

    /* Only a listing of one type has the unique ids that tell a namesake from the thing itself. */
    const char *type = arena_printf(arena, "%s/%s", segments[NAME - 2], segments[NAME - 1]);
    const char *where = target->type.name ? arena_printf(arena, "providers/%s?api-version=%s",
                                                         target->type.name, target->type.version)
                                          : "resources?api-version=2021-04-01";
    const struct rest_listing *listing =
        rest_list(lookup->call.api,
                  arena_printf(arena, "/subscriptions/%s/%s", segments[SUBSCRIPTION], where),
                  "value", next_page);
    if (listing->failure)
        return arena_printf(arena,
                            "it may have been moved, and the listing that would tell failed: %s",
                            listing->failure);
    EACH (item, listing->items) {
        const char *id = text_or(document_text(*item, "id"), "another group");

        /* What it was part of may stand where it always did. */
        if (is_namesake(*item, target, type, unique) &&
            (target->segments.count == RESOURCE_SEGMENTS ||
             strncasecmp(id, lookup->request->fields->locator, strlen(id)) != 0))
            return arena_printf(arena, "it may have been moved to %s", id);
    }
    return NULL;
}

static void conclude(const struct rest_lookup *lookup)
{
    const struct target *target = lookup->kind;
    struct probe_request *request = lookup->request;
    const json_t *object = lookup->call.json;
    const char *scope =
        arena_printf(lookup->call.api->context->arena, "subscription %s (confirmed)",
                     target->segments.items[SUBSCRIPTION]);

    if (rest_is_missing(lookup)) {
        rest_answer_missing(lookup, scope, doubt_absence(lookup));
    } else if (lookup->call.failure) {
        rest_answer(lookup, scope, PROBE_UNKNOWN, lookup->call.failure);
    } else if (target->unaskable) {
        rest_answer(lookup, scope, PROBE_UNKNOWN, target->unaskable);
    } else if (!is_same(document_text(object, "id"), request->fields->locator)) {
        rest_answer(lookup, scope, PROBE_UNKNOWN, REST_NOT_DESCRIBED);
    } else {
        const char *unique = property(object, target->type.unique);

        request->unique = unique && *unique ? unique : NULL;
        request->created = instant_parse(creation_time(object, &target->type));
        rest_answer(lookup, scope, PROBE_PRESENT,
                    text_or(property(object, "provisioningState"), "found"));
    }
}

/*
 * What cannot be asked about itself is still gone if what holds it is: the resource at the top of
 * its id, or else its group. Returns the path to ask, or NULL.
 */
static const char *container_path(const struct rest_api *api, struct target *target)
{
    static const size_t depths[] = {RESOURCE_SEGMENTS, GROUP_SEGMENTS};

    for (size_t i = 0; i < COUNT_OF(depths) && target->segments.count >= RESOURCE_SEGMENTS; i++) {
        struct target outer = {.segments = {target->segments.items, depths[i]}};

        if (is_sound(&outer.segments) && !find_type(api, &outer))
            return path_of(api->context->arena, &outer.segments, outer.type.version);
    }
    return NULL;
}

/* Returns why it cannot be asked, or NULL. */
static const char *prepare(struct probe_context *context, struct rest_lookup *lookup)
{
    static const char malformed[] = "the state records no well-formed Resource Manager id for it";
    struct arena *arena = context->arena;
    struct target *target = ARENA_NEW(arena, struct target);
    const char *id = text_or(lookup->request->fields->locator, "");

    /* An association's id begins with that of the end that holds it. */
    target->segments = text_split(arena, arena_strndup(arena, id, strcspn(id, "|")), "/");
    if (target->segments.count < GROUP_SEGMENTS ||
        !is_sound(&(string_list){target->segments.items, GROUP_SEGMENTS}) || strpbrk(id, "?#%") ||
        strstr(id, "/.."))
        return malformed;

    const struct azure_session *session = azure_session_for(
        context, lookup->request->provider_settings, target->segments.items[SUBSCRIPTION]);
    if (session->problem)
        return session->problem;
    target->unaskable = strchr(id, '|') || !is_sound(&target->segments)
                            ? malformed
                            : find_type(&session->api, target);
    lookup->call.api = &session->api;
    lookup->call.path = target->unaskable ? container_path(&session->api, target)
                                          : path_of(arena, &target->segments, target->type.version);
    lookup->says_missing = says_missing;
    lookup->kind = target;
    return lookup->call.path ? NULL : target->unaskable;
}

static void ask(struct probe_context *context, const probe_request_list *requests)
{
    rest_lookup_list lookups = {0};

    EACH (request, *requests) {
        struct rest_lookup *lookup = ARENA_NEW(context->arena, struct rest_lookup);

        lookup->request = *request;

        const char *problem = prepare(context, lookup);
        if (problem)
            probe_answer(context, *request, PROBE_UNKNOWN, "%s", problem);
        else
            LIST_PUSH(context->arena, lookups, lookup);
    }
    rest_look_up(context, &lookups, conclude);
}

const struct probe azure_probe = {"azure", ask};
