/*
 * What the native tools do not offer of the S3 backend: a state's older versions, and the state of
 * another layer, whose project need not be at hand.
 */
#include "adapters/store/internal.h"

#include "adapters/store/s3.h"
#include "base/crypto.h"
#include "base/document.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/text.h"
#include "base/url.h"

#include <string.h>

/* More than are read, since some repeat another's content. */
#define MOST_LISTED "100"

/* `init` writes every setting, and null or "" for one that is not given. */
static const char *setting(const json_t *block, const char *name)
{
    const char *text = document_text(block, name);

    return text && *text ? text : NULL;
}

static bool is_given(const json_t *config, const char *name)
{
    const json_t *value = json_object_get(config, name);

    return setting(config, name) || json_array_size(value) || json_object_size(value);
}

static const char *as_url(struct arena *arena, const char *endpoint)
{
    if (!endpoint || strstr(endpoint, "://"))
        return endpoint;
    return arena_printf(arena, "https://%s", endpoint);
}

static int open_bucket(struct store *store, const json_t *config, struct error *err)
{
    /* To go on without these would be to use other credentials than the tool does. */
    static const char *const unsupported[] = {"shared_credentials_file", "shared_credentials_files",
                                              "shared_config_files",
                                              "assume_role_with_web_identity"};
    struct arena *arena = store->arena;
    const json_t *endpoints = json_object_get(config, "endpoints");
    const json_t *role =
        is_given(config, "assume_role") ? json_object_get(config, "assume_role") : config;
    const char *ca_bundle = setting(config, "custom_ca_bundle");
    const char *endpoint = text_or(setting(endpoints, "s3"), setting(config, "endpoint"));

    if (!endpoint && !text_from_environment("AWS_ENDPOINT_URL_S3"))
        endpoint = text_from_environment("AWS_S3_ENDPOINT");

    struct s3_settings settings = {
        .name = setting(config, "bucket"),
        .region = setting(config, "region"),
        .endpoint = as_url(arena, endpoint),
        .sts_endpoint =
            as_url(arena, text_or(setting(endpoints, "sts"), setting(config, "sts_endpoint"))),
        .profile = setting(config, "profile"),
        .role_arn = setting(role, "role_arn"),
        .external_id = setting(role, "external_id"),
        .key_id = setting(config, "access_key"),
        .secret = setting(config, "secret_key"),
        .token = setting(config, "token"),
        .proxy = text_or(setting(config, "https_proxy"), setting(config, "http_proxy")),
        .ca_bundle = ca_bundle ? path_from(arena, store->directory, ca_bundle) : NULL,
        .customer_key = text_or(setting(config, "sse_customer_key"),
                                text_from_environment("AWS_SSE_CUSTOMER_KEY")),
        .path_style = json_is_true(json_object_get(config, "use_path_style")) ||
                      json_is_true(json_object_get(config, "force_path_style")),
    };
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (is_given(config, unsupported[i]))
            return error_set(err, "statefix does not follow the backend's %s", unsupported[i]);
    if (settings.key_id && settings.role_arn)
        return error_set(err, "statefix assumes no role with the backend's own access_key");
    return s3_open(store, &settings, err);
}

static const char *object_key(const struct store *store, const json_t *config)
{
    const char *key = text_or(setting(config, "key"), "");
    const char *prefix = text_or(document_text(config, "workspace_key_prefix"), "env:");

    if (text_is(text_or(store->workspace, "default"), "default"))
        return key;
    return arena_printf(store->arena, "%s%s%s/%s", prefix, *prefix ? "/" : "", store->workspace,
                        key);
}

static int list_versions(struct store *store, const char *key, older_list *older, struct error *err)
{
    struct arena *arena = store->arena;
    int64_t place = 0;
    struct bytes body;

    /* The key itself sorts before all others that begin with it, and its newest version first. */
    if (s3_request(store, "GET", NULL,
                   arena_printf(arena, "&versions=&max-keys=" MOST_LISTED "%s",
                                url_parameter(arena, "prefix", key)),
                   &body, err) < 0)
        return error_set(err, "%s (it takes s3:ListBucketVersions and s3:GetObjectVersion)",
                         err->text);

    const struct xml *listing = xml_parse(arena, body);
    if (!listing || !text_is(listing->name, "ListVersionsResult"))
        return error_set(err, "the bucket's list of versions is not one that S3 would send");
    for (const struct xml *entry = listing->children; entry; entry = entry->next) {
        if (!text_is(entry->name, "Version") || !text_is(xml_text(entry, "Key"), key) ||
            text_is(xml_text(entry, "IsLatest"), "true"))
            continue;
        if (store->encrypted)
            return error_set(err, "the bucket's older versions are encrypted by OpenTofu");
        /* S3 gives whole seconds. */
        s3_add_older(store, entry,
                     instant_parse(xml_text(entry, "LastModified")) * 1000000 - place++, older);
    }
    return 0;
}

int terraform_s3_list_older(struct store *store, const json_t *config, older_list *older,
                            struct error *err)
{
    if (open_bucket(store, config, err) < 0)
        return -1;
    return list_versions(store, object_key(store, config), older, err);
}

/* An object that was deleted is an empty state, which may have older versions. */
static int read_object(struct store *store, struct bytes *stored, struct error *err)
{
    *stored = bytes_of("");
    if (s3_request(store, "GET", store->slot, NULL, stored, err) < 0 &&
        !strstr(err->text, "NoSuchKey"))
        return -1;
    return 0;
}

static int list_older(struct store *store, older_list *older, struct error *err)
{
    return list_versions(store, store->slot, older, err);
}

static int read_older(struct store *store, struct arena *arena, const struct older_state *older,
                      bool revealed, struct bytes *stored, struct error *err)
{
    (void)arena, (void)revealed;
    return s3_read_older(store, older, stored, err);
}

static const struct store_ops terraform_s3_store = {
    .name = "terraform-s3",
    .read = read_object,
    .list_older = list_older,
    .read_older = read_older,
};

int terraform_s3_open(struct arena *arena, const char *directory, const json_t *config,
                      const struct store_options *options, struct store **opened, struct error *err)
{
    struct store *store = *opened = ARENA_NEW(arena, struct store);

    *store = (struct store){.ops = &terraform_s3_store,
                            .arena = arena,
                            .directory = directory,
                            .workspace = options->workspace,
                            .request_timeout = options->request_timeout};
    if (!setting(config, "bucket") || !setting(config, "key"))
        return error_set(err, "its bucket or key is not recorded");
    store->slot = object_key(store, config);
    store->label = arena_printf(arena, "s3://%s/%s", setting(config, "bucket"), store->slot);
    return open_bucket(store, config, err);
}
