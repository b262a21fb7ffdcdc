#include "adapters/probe/kubernetes/discovery.h"

#include "base/text.h"

#include <string.h>

/* Servers before 1.30 know neither of the first two, or only the second. */
#define AGGREGATED                                                                                 \
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"                        \
    "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

struct explorer {
    struct arena *arena;
    struct kube_client *client;
    struct kube_discovery *discovery;
    struct map seen;
    LIST(struct kube_call *) versions; /* of a server that must be asked about each */
};

const char *kube_group_of(struct arena *arena, const char *api_version)
{
    return strchr(api_version, '/') ? arena_strndup(arena, api_version, strcspn(api_version, "/"))
                                    : "";
}

static void add_resource(struct explorer *explorer, const json_t *entry,
                         struct kube_resource resource)
{
    struct arena *arena = explorer->arena;
    string_list verbs = document_texts(arena, entry, "verbs");

    if (!resource.kind || !resource.plural || strchr(resource.plural, '/'))
        return;
    resource.group = kube_group_of(arena, resource.api_version);
    resource.listable = text_among(&verbs, "list");
    resource.deletable = text_among(&verbs, "delete");

    void **seen = map_place(arena, &explorer->seen,
                            arena_printf(arena, "%s.%s", resource.plural, resource.group));
    if (!*seen)
        LIST_PUSH(arena, explorer->discovery->resources, resource);
    *seen = explorer;
}

static void read_aggregated_group(struct explorer *explorer, const json_t *group)
{
    const char *name = text_or(kube_meta(group, "name"), "");
    const json_t *version, *entry;
    size_t i, j;

    json_array_foreach (json_object_get(group, "versions"), i, version) {
        const char *api_version = arena_printf(explorer->arena, "%s%s%s", name, *name ? "/" : "",
                                               text_or(document_text(version, "version"), ""));

        if (text_is(document_text(version, "freshness"), "Stale")) {
            LIST_PUSH(explorer->arena, explorer->discovery->broken, api_version);
            continue;
        }
        json_array_foreach (json_object_get(version, "resources"), j, entry)
            add_resource(explorer, entry,
                         (struct kube_resource){
                             .api_version = api_version,
                             .kind = document_text(json_object_get(entry, "responseKind"), "kind"),
                             .plural = document_text(entry, "resource"),
                             .namespaced = text_is(document_text(entry, "scope"), "Namespaced")});
    }
}

static void ask_version(struct explorer *explorer, const char *api_version)
{
    if (!api_version)
        return;

    struct kube_call *call = ARENA_NEW(explorer->arena, struct kube_call);
    const char *path = kube_path(explorer->arena, api_version, "x", NULL, NULL);
    *call = (struct kube_call){
        .client = explorer->client,
        .path = path ? arena_strndup(explorer->arena, path, strlen(path) - strlen("/x")) : NULL,
        .context = (void *)api_version};
    LIST_PUSH(explorer->arena, explorer->versions, call);
    kube_call_submit(call, 0);
}

static void read_version(struct explorer *explorer, const struct kube_call *call)
{
    const json_t *entry;
    size_t i;

    if (call->failure || !text_is(document_text(call->json, "kind"), "APIResourceList")) {
        LIST_PUSH(explorer->arena, explorer->discovery->broken, call->context);
        return;
    }
    json_array_foreach (json_object_get(call->json, "resources"), i, entry)
        add_resource(explorer, entry,
                     (struct kube_resource){
                         .api_version = call->context,
                         .kind = document_text(entry, "kind"),
                         .plural = document_text(entry, "name"),
                         .namespaced = json_is_true(json_object_get(entry, "namespaced"))});
}

/* Returns why the reply is of no use, or NULL. Versions come in order of preference. */
static const char *read_root(struct explorer *explorer, const struct kube_call *call)
{
    const char *kind = document_text(call->json, "kind");
    const json_t *item, *version;
    size_t i, j;

    if (call->failure)
        return call->failure;
    if (text_is(kind, "APIGroupDiscoveryList")) {
        json_array_foreach (json_object_get(call->json, "items"), i, item)
            read_aggregated_group(explorer, item);
    } else if (text_is(kind, "APIVersions")) {
        json_array_foreach (json_object_get(call->json, "versions"), i, version)
            ask_version(explorer, json_string_value(version));
    } else if (text_is(kind, "APIGroupList")) {
        json_array_foreach (json_object_get(call->json, "groups"), i, item)
            json_array_foreach (json_object_get(item, "versions"), j, version)
                ask_version(explorer, document_text(version, "groupVersion"));
    } else {
        return "the reply is not a list of APIs";
    }
    return NULL;
}

struct kept {
    struct kube_discovery *discovery;
    struct kube_call core, groups;
    bool under_way;
};

static struct kept *kept_for(struct kube_client *client)
{
    struct probe_context *probes = client->probes;

    return probe_session(probes,
                         arena_printf(probes->arena, "kubernetes discovery %p", (void *)client),
                         sizeof(struct kept));
}

/* One after the other, so that a silent server holds one connection and not two. */
static void on_core(struct kube_call *core)
{
    if (!core->failure)
        kube_call_submit(core->context, 0);
}

static void begin(struct kube_client *client, struct kept *kept)
{
    if (kept->under_way)
        return;
    kept->under_way = true;
    kept->groups = (struct kube_call){.client = client, .path = "/apis", .accept = AGGREGATED};
    kept->core = (struct kube_call){.client = client,
                                    .path = "/api",
                                    .accept = AGGREGATED,
                                    .done = on_core,
                                    .context = &kept->groups};
    kube_call_submit(&kept->core, 0);
}

void kube_discover_ahead(struct kube_client *client)
{
    struct kept *kept = kept_for(client);

    if (!kept->discovery)
        begin(client, kept);
}

const struct kube_discovery *kube_discover_afresh(struct kube_client *client)
{
    struct arena *arena = client->probes->arena;
    struct kube_discovery *discovery = ARENA_NEW(arena, struct kube_discovery);
    struct explorer explorer = {.arena = arena, .client = client, .discovery = discovery};
    struct kept *kept = kept_for(client);

    begin(client, kept);
    kube_wait(client);
    kept->under_way = false;

    const char *failure = read_root(&explorer, &kept->core);
    failure = failure ? failure : read_root(&explorer, &kept->groups);
    kube_wait(client);
    EACH (call, explorer.versions)
        read_version(&explorer, *call);
    if (!failure && !kube_resource_find(discovery, "", "namespaces"))
        failure = "the core API did not list its resources";
    if (failure)
        *discovery = (struct kube_discovery){.failure = failure,
                                             .obstructed = !kept->core.failure ||
                                                           kube_call_is_obstructed(&kept->core)};
    return kept->discovery = discovery;
}

const struct kube_discovery *kube_discover(struct kube_client *client)
{
    const struct kube_discovery *kept = kept_for(client)->discovery;

    return kept ? kept : kube_discover_afresh(client);
}

const struct kube_resource *kube_resource_find(const struct kube_discovery *discovery,
                                               const char *group, const char *name)
{
    EACH (resource, discovery->resources)
        if (text_is(resource->group, group) &&
            (text_is(resource->kind, name) || text_is(resource->plural, name)))
            return resource;
    return NULL;
}

bool kube_group_is_broken(const struct kube_discovery *discovery, const char *group)
{
    size_t size = strlen(group);

    EACH (version, discovery->broken)
        if (size ? text_starts(*version, group) && (*version)[size] == '/' : !strchr(*version, '/'))
            return true;
    return discovery->failure;
}
