/*
 * The Kubernetes probe. The wrong context gives perfect not-founds, so a cluster must be shown to
 * be the state's own: by an object with a uid that the state records, or by its endpoint and CA.
 * Only the user's own contexts are ever dialled; the state merely helps to choose among them.
 */
#include "adapters/probe/kubernetes/object.h"

#include "base/text.h"

/* In the wrong cluster none is found, and a large state must not make that slow. */
#define MAX_WITNESSES 128

/* Where the objects of one provider are looked for. */
struct cluster {
    const struct siblings *siblings;
    struct kube_client *client;
    const char *problem; /* why nothing can be asked, or NULL */
    const char *proof;   /* what shows that it is the state's own, or NULL */
    bool fits;           /* it has the endpoint and CA that the state suggests */
    bool searched;       /* the siblings have been looked for */
};

struct search {
    struct kube_object object;
    struct probe_request *request;
    struct cluster *cluster;
};

typedef LIST(struct search *) search_list;

static bool fits(struct arena *arena, const struct kube_context *context,
                 const struct siblings *siblings)
{
    bool same_server = false;
    struct url url;

    if (context->problem || !url_parse(arena, context->server, &url))
        return false;
    EACH (server, siblings->servers)
        same_server |= text_is(*server, url.host) ||
                       text_is(kube_server_normal(arena, *server), context->server);
    EACH (authority, siblings->authorities)
        if (same_server && kube_context_trusts(arena, context, *authority))
            return true;
    return false;
}

/* NULL for the current one. */
static const char *best_context(struct probe_context *probes, const struct siblings *siblings)
{
    const struct kube_config *config = kube_config_load(probes);
    const char *fitting = NULL, *named = NULL;

    if (config->pinned)
        return NULL;
    EACH (context, config->contexts) {
        const char *name = (*context)->name;

        if ((!fitting || text_is(name, config->current)) && fits(probes->arena, *context, siblings))
            fitting = name;
        if (text_is(name, siblings->context))
            named = name;
    }
    return text_or(fitting, named);
}

static struct cluster *cluster_for(struct probe_context *probes, const struct siblings *siblings)
{
    static const struct siblings none;
    struct cluster *cluster = probe_session(
        probes, arena_printf(probes->arena, "kubernetes probe %p", (const void *)siblings),
        sizeof *cluster);
    const struct kube_context *context;
    struct error err;

    if (cluster->siblings)
        return cluster;
    cluster->siblings = siblings = siblings ? siblings : &none;
    if (kube_config_choose(probes, best_context(probes, siblings), &context, &err) < 0) {
        cluster->problem = arena_strdup(probes->arena, err.text);
        return cluster;
    }
    cluster->client = kube_client_for(probes, context);
    cluster->problem = kube_discover(cluster->client)->failure;
    cluster->fits = fits(probes->arena, context, siblings) && !cluster->client->tls.unverified &&
                    text_starts(context->server, "https:");
    /* If the inference were wrong, live objects elsewhere would all be missing here. */
    if (cluster->fits && !siblings->inferred)
        cluster->proof = "it has the endpoint and CA that the state records";
    return cluster;
}

static void note_proof(struct cluster *cluster, const struct kube_object *object)
{
    if (!cluster->proof && kube_object_is_recorded(object))
        cluster->proof =
            arena_printf(cluster->client->probes->arena, "%s/%s has the uid that the state records",
                         object->plural, fields_get(object->fields, "id"));
}

/* Samples evenly, since neighbours in a state tend to vanish together. */
static void search_siblings(struct cluster *cluster)
{
    struct arena *arena = cluster->client->probes->arena;
    LIST(const struct sibling *) able = {0};

    cluster->searched = true;
    EACH (sibling, cluster->siblings->list)
        if (fields_get(sibling->fields, "unique"))
            LIST_PUSH(arena, able, sibling);

    size_t count = able.count < MAX_WITNESSES ? able.count : MAX_WITNESSES;
    struct kube_object *objects = arena_array(arena, count, sizeof *objects);
    for (size_t i = 0; i < count; i++) {
        const struct sibling *sibling = able.items[i * able.count / count];

        kube_object_look(&objects[i], cluster->client, kube_discover(cluster->client),
                         sibling->name, sibling->fields);
    }
    kube_wait(cluster->client);
    for (size_t i = 0; i < count; i++)
        note_proof(cluster, &objects[i]);
}

/* A kind is asked about again by asking what the cluster serves, once for all such objects. */
static void look_again(struct probe_context *probes, const search_list *searches)
{
    struct map rediscovered = {0};

    EACH (search, *searches)
        if ((*search)->cluster->proof && (*search)->object.finding == KUBE_MISSING)
            kube_object_look_again(&(*search)->object);
    http_run(probe_http(probes));
    EACH (search, *searches) {
        struct kube_client *client = (*search)->cluster->client;

        if (!(*search)->cluster->proof || (*search)->object.finding != KUBE_UNSERVED)
            continue;

        void **place = map_place(probes->arena, &rediscovered, client->context->name);
        if (!*place)
            *place = (void *)kube_discover_afresh(client);

        const struct kube_discovery *discovery = *place;
        if (discovery->failure)
            (*search)->object = (struct kube_object){.what = discovery->failure};
        else
            kube_object_look(&(*search)->object, client, discovery, (*search)->request->kind->name,
                             (*search)->request->fields);
    }
    http_run(probe_http(probes));
}

static void answer(const struct cluster *cluster, struct probe_request *request,
                   enum probe_result result, const char *what)
{
    const struct kube_client *client = cluster->client;

    probe_answer(client->probes, request, result, "Kubernetes at %s (context %s%s%s): %s",
                 client->context->server, client->context->name, cluster->proof ? "; " : "",
                 text_or(cluster->proof, ""), what);
}

static void conclude(const struct search *search)
{
    const struct kube_object *object = &search->object;
    const struct cluster *cluster = search->cluster;
    struct arena *arena = cluster->client->probes->arena;
    struct probe_request *request = search->request;
    /* Being found keeps a resource, so for that the state's suggestion is enough. */
    bool alive = object->finding == KUBE_FOUND &&
                 (cluster->proof || (cluster->fits && !fields_get(request->fields, "unique")));

    if (object->finding == KUBE_UNKNOWN) {
        answer(cluster, request, PROBE_UNKNOWN, object->what);
    } else if (alive) {
        request->unique = object->uid;
        request->created = fields_get(request->fields, "unique") ? object->created : 0;
        answer(cluster, request, PROBE_PRESENT, object->what);
    } else if (cluster->proof) {
        answer(cluster, request, PROBE_ABSENT, arena_printf(arena, "%s, twice", object->what));
    } else {
        answer(
            cluster, request, PROBE_UNKNOWN,
            arena_printf(arena,
                         "%s; but nothing shows that this is the state's cluster (choose "
                         "another with kubernetes.context in statefix.yaml)",
                         object->finding == KUBE_FOUND ? "something has its name" : object->what));
    }
}

static void ask(struct probe_context *probes, const probe_request_list *requests)
{
    search_list searches = {0};

    EACH (request, *requests) {
        struct cluster *cluster = cluster_for(probes, (*request)->siblings);

        if (!cluster->client) {
            probe_answer(probes, *request, PROBE_UNKNOWN, "%s", cluster->problem);
        } else if (cluster->problem) {
            answer(cluster, *request, PROBE_UNKNOWN, cluster->problem);
        } else {
            struct search *search = ARENA_NEW(probes->arena, struct search);

            *search = (struct search){.request = *request, .cluster = cluster};
            kube_object_look(&search->object, cluster->client, kube_discover(cluster->client),
                             (*request)->kind->name, (*request)->fields);
            LIST_PUSH(probes->arena, searches, search);
        }
    }
    http_run(probe_http(probes));
    EACH (search, searches)
        note_proof((*search)->cluster, &(*search)->object);
    EACH (search, searches) {
        struct cluster *cluster = (*search)->cluster;

        if (!cluster->proof && !cluster->searched && (*search)->object.finding != KUBE_UNKNOWN)
            search_siblings(cluster);
    }
    look_again(probes, &searches);
    EACH (search, searches)
        conclude(*search);
}

const struct probe kubernetes_probe = {"kubernetes", ask};
