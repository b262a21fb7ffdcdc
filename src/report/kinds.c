#include "report/kinds.h"

#include "base/quote.h"
#include "base/text.h"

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

json_t *kinds_json(const struct catalog *catalog)
{
    json_t *kinds = json_array();

    EACH (each, catalog->kinds) {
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

void kinds_outline(const struct catalog *catalog, struct outline *outline)
{
    EACH (each, catalog->kinds) {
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

static void add_cell_text(struct buf *out, const char *text, const char *fence)
{
    struct buf safe = {0};

    quote_printable(&safe, text);
    buf_puts(out, fence);
    for (const char *at = buf_text(&safe); *at; at++)
        buf_printf(out, *at == '|' || *at == '`' ? "\\%c" : "%c", *at);
    buf_puts(out, fence);
    buf_release(&safe);
}

static void add_codes(struct buf *out, const string_list *texts)
{
    EACH (text, *texts) {
        buf_puts(out, text == texts->items ? " " : ", ");
        add_cell_text(out, *text, "`");
    }
}

void kinds_table(const struct catalog *catalog, struct buf *out)
{
    buf_puts(out, "| Parent | Types | What lives in it | Permission |\n|---|---|---|---|\n");
    EACH (each, catalog->kinds) {
        const struct kind *kind = *each;
        struct contents contents = contents_of(catalog, kind);

        buf_puts(out, "| ");
        add_cell_text(out, kind->noun, "");
        buf_printf(out, " (`%s`) |", kind->name);
        add_codes(out, &kind->types);
        buf_puts(out, " |");
        add_codes(out, &contents.types);
        if (contents.providers.count)
            buf_printf(out, "%s all on the providers", contents.types.count ? ";" : "");
        add_codes(out, &contents.providers);
        buf_puts(out, " | ");
        add_cell_text(out, text_or(kind->permission, "none"), kind->permission ? "`" : "");
        buf_puts(out, " |\n");
    }
}
