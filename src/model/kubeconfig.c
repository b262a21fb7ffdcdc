#include "model/kubeconfig.h"

#include "base/crypto.h"
#include "base/text.h"
#include "base/yaml.h"

const json_t *kubeconfig_entry(const json_t *config, const char *section, const char *name,
                               const char *field)
{
    const json_t *entry;
    size_t i;

    json_array_foreach (json_object_get(config, section), i, entry)
        if (text_is(document_text(entry, "name"), name))
            return json_object_get(entry, field);
    return NULL;
}

const json_t *kubeconfig_cluster(struct arena *arena, const char *text, const char *context,
                                 const char *cluster)
{
    struct error ignored;
    json_t *config;

    if (yaml_read(arena, bytes_of(text), NULL, &config, &ignored) < 0)
        return NULL;
    if (!context || !*context)
        context = document_text(config, "current-context");
    if (!cluster || !*cluster)
        cluster =
            document_text(kubeconfig_entry(config, "contexts", context, "context"), "cluster");

    const json_t *clusters = json_object_get(config, "clusters");
    if (!cluster && json_array_size(clusters) == 1)
        return json_object_get(json_array_get(clusters, 0), "cluster");
    return kubeconfig_entry(config, "clusters", cluster, "cluster");
}

const char *kubeconfig_server(struct arena *arena, const char *text, const char *context,
                              const char *cluster)
{
    return document_text(kubeconfig_cluster(arena, text, context, cluster), "server");
}
