/* The catalog cannot say what lives in a type that it lacks, but its own provider's types may. */
#include "evidence/index.h"

#include "base/text.h"
#include "model/value.h"

#include <string.h>

/* A shorter id could be any port or size. */
#define SHORTEST_TELLING_ID 6

static const char *attribute(struct evidence *evidence, const struct node *node, const char *name)
{
    return value_public(evidence->graph, node, &(string_list){&name, 1, 1});
}

void unknown_parent_note(struct evidence *evidence, struct parent *parent)
{
    const struct node *entry = parent->entries.items[0];
    const char *id = attribute(evidence, entry, "id");

    evidence->index->any_unknown = true;
    /* Unrelated things often share a name, but not an id that the service made up. */
    if (id && strlen(id) >= SHORTEST_TELLING_ID && strpbrk(id, "0123456789") &&
        !text_is(id, attribute(evidence, entry, "name")))
        set_index_add(evidence->arena, &evidence->index->unknown_by_id, id, parent);
}

/* By the types' first word, since google and google-beta are two providers of the same types. */
static bool is_of_same_service(const struct node *node, const struct parent *parent)
{
    return strncmp(node->type, parent->entries.items[0]->type, strcspn(node->type, "_:") + 1) == 0;
}

static void add(struct evidence *evidence, const struct node *node, struct parent_set *parents,
                bool holds_id)
{
    struct record record = {
        .rule = RULE_ATTRIBUTE,
        .parents = parents,
        .reason = holds_id
                      ? "it holds its id, and the catalog does not say what lives in that type"
                      : "it depends on it, and the catalog does not say what lives in that type",
        .optional = true};

    evidence_add(evidence, node, record_new(evidence->arena, record));
}

struct id_search {
    struct evidence *evidence;
    const struct node *node;
    const struct parent *found;
};

static bool find_id(const char *text, void *context)
{
    struct id_search *search = context;
    struct parent_set *owners = map_get(&search->evidence->index->unknown_by_id, text);
    const struct parent *owner = owners ? owners->members.items[0] : NULL;

    if (owner && owner != search->found && is_of_same_service(search->node, owner)) {
        add(search->evidence, search->node, owners, true);
        search->found = owner;
    }
    return false;
}

void source_unknown_parent(struct evidence *evidence, const struct node *node)
{
    if (!evidence->index->any_unknown || !node->provider)
        return;

    /* An imported resource has no edges yet, nor has one that was given the id as a literal. */
    struct id_search search = {evidence, node};
    if (!ties_of(evidence, node)->self)
        value_any_text(evidence->graph, node, find_id, &search);
    if (search.found)
        return;

    bool is_cloud = text_among(&evidence->catalog->unhosted, node->provider->package);
    set_list sets = edges_reach(evidence, node, NULL, ROLE_UNKNOWN);
    EACH (set, sets) {
        bool is_crowd = (*set)->members.count > MAX_CANDIDATES;

        if (is_crowd && is_of_same_service(node, (*set)->members.items[0]))
            add(evidence, node, *set, false);
        for (size_t i = 0; !is_crowd && i < (*set)->members.count; i++) {
            struct parent *parent = (*set)->members.items[i];
            bool marked = is_of_same_service(node, parent) && holds_mark_of(evidence, node, parent);

            if (marked || (!is_cloud && parent->entries.items[0]->provider == node->provider))
                add(evidence, node, &parent->alone, marked);
        }
    }
}
