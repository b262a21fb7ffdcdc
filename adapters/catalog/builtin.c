#include "adapters/catalog/builtin.h"

#include "base/text.h"

const json_t *builtin_document(struct arena *arena, const char *path)
{
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (text_is(file->path, path))
            return document_parse(arena, (struct bytes){(const char *)file->data, file->size});
    return NULL;
}

int builtin_catalog(struct arena *arena, const json_t *additions, struct catalog **catalog,
                    struct error *err)
{
    *catalog = ARENA_NEW(arena, struct catalog);
    (*catalog)->arena = arena;
    if (additions)
        catalog_add(*catalog, additions);
    for (const struct embedded_file *file = embedded_files; file->path; file++) {
        if (!text_starts(file->path, "adapters/catalog/"))
            continue;
        if (text_starts(file->path, "adapters/catalog/on-demand/")) {
            catalog_defer(*catalog, (struct bytes){(const char *)file->data, file->size});
            continue;
        }

        const json_t *document = builtin_document(arena, file->path);
        if (!document)
            return error_set(err, "%s is not valid JSON; mend it and build again", file->path);
        catalog_add(*catalog, document);
    }
    /* The user's entries may name any kind. */
    if (additions)
        catalog_add_deferred(*catalog);
    return catalog_check(*catalog, err);
}
