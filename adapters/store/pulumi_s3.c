/* What Pulumi's CLI does not offer of a DIY backend in S3: older checkpoints, and single locks. */
#include "adapters/store/internal.h"

#include "adapters/store/s3.h"
#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "base/url.h"

#include <curl/curl.h>
#include <string.h>

static const char *parameter(struct arena *arena, const struct url *url, const char *name)
{
    string_list pairs = text_split(arena, text_or(url->query, ""), "&");
    const char *start = arena_printf(arena, "%s=", name);

    EACH (pair, pairs) {
        if (!text_starts(*pair, start))
            continue;

        char *decoded = curl_easy_unescape(NULL, *pair + strlen(start), 0, NULL);
        if (!decoded)
            memory_exhausted();

        const char *value = arena_strdup(arena, decoded);
        curl_free(decoded);
        return value;
    }
    return NULL;
}

static bool is_set(struct arena *arena, const struct url *url, const char *name)
{
    const char *value = parameter(arena, url, name);

    return value && *value && strchr("1tT", *value);
}

/* *root is the key of the .pulumi directory. The parameters are those of the Go CDK. */
static int open_bucket(struct store *store, const char *backend, const char **root,
                       struct error *err)
{
    struct arena *arena = store->arena;
    struct url url;

    if (!url_parse(arena, arena_printf(arena, "https%s", backend + strlen("s3")), &url))
        return error_set(err, "the backend's URL cannot be read");
    if (is_set(arena, &url, "anonymous"))
        return error_set(err, "statefix does not read a bucket anonymously");

    bool clear = is_set(arena, &url, "disableSSL") || is_set(arena, &url, "disable_https");
    struct s3_settings settings = {
        .name = url.host,
        .region = parameter(arena, &url, "region"),
        .endpoint = parameter(arena, &url, "endpoint"),
        .profile = parameter(arena, &url, "profile"),
        .role_arn = parameter(arena, &url, "role"),
        .path_style = is_set(arena, &url, "use_path_style") ||
                      is_set(arena, &url, "s3ForcePathStyle") ||
                      is_set(arena, &url, "hostname_immutable"),
    };
    if (settings.endpoint && !strstr(settings.endpoint, "://"))
        settings.endpoint =
            arena_printf(arena, "%s://%s", clear ? "http" : "https", settings.endpoint);
    *root = arena_printf(arena, "%s/.pulumi", url.path);
    *root += strspn(*root, "/");
    return s3_open(store, &settings, err);
}

int pulumi_s3_list_older(struct store *store, const char *backend, const char *stack,
                         older_list *older, struct error *err)
{
    struct arena *arena = store->arena;
    const char *root, *name = path_name(stack);

    if (open_bucket(store, backend, &root, err) < 0)
        return -1;

    /* Backups repeat the history, and may outlast it. The legacy layout has no projects. */
    const char *prefixes[] = {arena_printf(arena, "%s/history/%s/%s-", root, stack, name),
                              arena_printf(arena, "%s/backups/%s/%s.", root, stack, name),
                              arena_printf(arena, "%s/history/%s/%s-", root, name, name)};
    for (size_t i = 0; i < COUNT_OF(prefixes) && !older->count; i++) {
        xml_list objects = {0};

        if (s3_list(store, prefixes[i], &objects, err) < 0)
            return -1;
        while (objects.count) {
            const struct xml *object = objects.items[--objects.count];
            const char *file = path_name(xml_text(object, "Key"));

            if (pulumi_diy_is_checkpoint(arena, file))
                s3_add_older(store, object, pulumi_diy_time(file), older);
        }
    }
    return 0;
}

int pulumi_s3_unlock(struct store *store, const char *backend, const char *stack, int pid,
                     struct error *err)
{
    struct arena *arena = store->arena;
    xml_list locks = {0};
    struct bytes body;
    const char *root;

    if (open_bucket(store, backend, &root, err) < 0 ||
        s3_list(store, arena_printf(arena, "%s/locks/organization/%s/", root, stack), &locks, err) <
            0 ||
        s3_list(store, arena_printf(arena, "%s/locks/%s/", root, path_name(stack)), &locks, err) <
            0)
        return -1;
    EACH (entry, locks) {
        const char *key = xml_text(*entry, "Key");

        if (s3_request(store, "GET", key, NULL, &body, err) < 0)
            return -1;

        const json_t *lock = document_parse(arena, body);
        bool ours = json_integer_value(json_object_get(lock, "pid")) == pid &&
                    text_is(document_text(lock, "hostname"), local_host(arena));
        if (ours)
            return s3_request(store, "DELETE", key, NULL, &body, err);
    }
    return locks.count ? error_set(err, "its lock names another process") : 0;
}
