#include "report/kinds.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct contents {
    string_list types, providers;
};

static void add_new(struct arena *arena, string_list *list, const string_list *more)
{
    EACH (text, *more)
        if (!text_among(list, *text))
            LIST_PUSH(arena, *list, *text);
}

static struct contents contents_of(const struct catalog *catalog, const struct kind *kind)
{
    struct arena *arena = catalog->arena;
    struct contents contents = {0};

    EACH (entry, catalog->resources) {
        string_list types = document_texts(arena, *entry, "types");
        bool runs_on_hosts =
            json_object_get(*entry, "connection") || json_object_get(*entry, "provisioner");
        const json_t *lives_in = json_object_get(*entry, "lives_in");
        const struct kind *named = catalog_kind(catalog, document_text(lives_in, "kind"));

        /* What is found by prefix under a general kind is found under every kind that nests. */
        if (named == kind || (named && named->general && named->nests && kind->nests) ||
            (runs_on_hosts && text_among(&kind->roles, "host")))
            add_new(arena, &contents.types, &types);
    }
    EACH (pairing, catalog->pairings)
        if (text_among(&kind->roles, (*pairing)->role))
            add_new(arena, &contents.providers, &(*pairing)->packages);
    return contents;
}

json_t *kinds_json(const struct catalog *catalog, const kind_list *chosen)
{
    json_t *kinds = json_array();

    EACH (each, *chosen) {
        const struct kind *kind = *each;
        struct contents contents = contents_of(catalog, kind);

        json_array_append_new(kinds, json_pack("{ss so so so so so so}", "name", kind->name, "noun",
                                               document_string(kind->noun), "probe",
                                               document_string(kind->probe), "permission",
                                               document_string(kind->permission), "types",
                                               document_strings(&kind->types), "holds_types",
                                               document_strings(&contents.types), "holds_providers",
                                               document_strings(&contents.providers)));
    }
    return document_own(catalog->arena,
                        json_pack("{si ss so}", "version", 1, "command", "kinds", "kinds", kinds));
}

static void add_detail(struct outline *outline, const char *label, const string_list *texts)
{
    if (texts->count)
        outline_add(outline,
                    (struct line){.kind = LINE_DETAIL,
                                  .text = arena_printf(outline->arena, "%s %s", label,
                                                       text_join(outline->arena, texts, ", "))});
}

void kinds_in_detail(const struct catalog *catalog, const kind_list *chosen,
                     struct outline *outline)
{
    EACH (each, *chosen) {
        const struct kind *kind = *each;
        struct contents contents = contents_of(catalog, kind);

        outline_add(outline, (struct line){LINE_TITLE, TONE_PLAIN, NULL, kind->name,
                                           arena_printf(outline->arena, "(%s)", kind->noun)});
        add_detail(outline, "types:", &kind->types);
        add_detail(outline, "holds:", &contents.types);
        add_detail(outline, "holds what goes through the providers:", &contents.providers);
        outline_add(outline,
                    (struct line){.kind = LINE_DETAIL,
                                  .text = kind->permission ? "needs:" : "needs no permission",
                                  .code = kind->permission});
    }
}

static const char *heading_of(struct arena *arena, const struct kind *kind)
{
    if (kind->probe)
        return arena_printf(arena, "Checked by the %s probe", kind->probe);
    if (text_among(&kind->roles, "kubernetes"))
        return "Clusters with no probe";
    return text_among(&kind->roles, "host") ? "Hosts with no probe" : "Others with no probe";
}

void kinds_in_brief(const kind_list *chosen, struct outline *outline)
{
    struct arena *arena = outline->arena;
    string_list headings = {0};

    EACH (kind, *chosen)
        if (!text_among(&headings, heading_of(arena, *kind)))
            LIST_PUSH(arena, headings, heading_of(arena, *kind));
    EACH (heading, headings) {
        string_list names = {0};

        EACH (kind, *chosen)
            if (text_is(heading_of(arena, *kind), *heading))
                LIST_PUSH(arena, names, (*kind)->name);
        outline_add(outline, (struct line){LINE_SECTION, TONE_PLAIN, *heading});
        outline_add(outline,
                    (struct line){.kind = LINE_DETAIL, .text = text_join(arena, &names, ", ")});
    }
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

json_t *kinds_iam_policy(struct arena *arena, const kind_list *chosen)
{
    string_list actions = {0};

    EACH (kind, *chosen)
        if (text_is((*kind)->probe, "aws") && (*kind)->permission) {
            string_list own = text_split(arena, (*kind)->permission, ", ");

            add_new(arena, &actions, &own);
        }
    if (!actions.count)
        return NULL;
    qsort(actions.items, actions.count, sizeof *actions.items, compare_texts);
    return document_own(arena, json_pack("{ss s[{ss so ss}]}", "Version", "2012-10-17", "Statement",
                                         "Effect", "Allow", "Action", document_strings(&actions),
                                         "Resource", "*"));
}
