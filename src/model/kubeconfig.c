#include "model/kubeconfig.h"

#include "base/crypto.h"
#include "base/map.h"
#include "base/text.h"
#include "base/yaml.h"

static int check_section(struct arena *arena, const json_t *config, const char *section,
                         struct error *err)
{
    const json_t *list = json_object_get(config, section), *entry;
    struct map names = {0};
    size_t i;

    if (list && !json_is_null(list) && !json_is_array(list))
        return error_set(err, "its %s are not a list", section);
    json_array_foreach (list, i, entry) {
        const char *name = text_or(document_text(entry, "name"), "");

        if (map_get(&names, name))
            return error_set(err, "two of its %s are called \"%s\"", section, name);
        *map_place(arena, &names, name) = (void *)entry;
    }
    return 0;
}

int kubeconfig_parse(struct arena *arena, struct bytes text, json_t **config, struct error *err)
{
    if (yaml_read_leniently(arena, text, config, err) < 0)
        return -1;
    if (!json_is_object(*config))
        return error_set(err, "it is not a mapping of keys to values");
    if (check_section(arena, *config, "clusters", err) < 0 ||
        check_section(arena, *config, "contexts", err) < 0)
        return -1;
    return check_section(arena, *config, "users", err);
}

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

struct kubeconfig_choice kubeconfig_choose(struct arena *arena, const json_t *config,
                                           const char *context, const char *cluster)
{
    const json_t *clusters = json_object_get(config, "clusters");

    if (!context || !*context)
        context = document_text(config, "current-context");

    const json_t *chosen = kubeconfig_entry(config, "contexts", context, "context");
    const json_t *user = kubeconfig_entry(config, "users", document_text(chosen, "user"), "user");
    if (!cluster || !*cluster)
        cluster = document_text(chosen, "cluster");

    struct kubeconfig_choice choice = {
        context, cluster, kubeconfig_entry(config, "clusters", cluster, "cluster"),
        document_texts(arena, json_object_get(user, "exec"), "args")};
    if (!context && !cluster && json_array_size(clusters) == 1)
        choice.cluster = json_object_get(json_array_get(clusters, 0), "cluster");
    return choice;
}

const char *kubeconfig_server(struct arena *arena, const char *text)
{
    struct error ignored;
    json_t *config;

    if (kubeconfig_parse(arena, bytes_of(text), &config, &ignored) < 0)
        return NULL;
    return document_text(kubeconfig_choose(arena, config, NULL, NULL).cluster, "server");
}
