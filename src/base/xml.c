#include "base/xml.h"

#include "base/buf.h"
#include "base/text.h"

#include <expat.h>
#include <limits.h>
#include <string.h>

#define MAX_DEPTH 64

struct builder {
    struct arena *arena;
    XML_Parser parser;
    struct buf text;
    size_t depth;
    struct xml *open[MAX_DEPTH];
    struct xml **tails[MAX_DEPTH + 1]; /* where the next element at each depth is attached */
};

static void on_start(void *context, const XML_Char *name, const XML_Char **attributes)
{
    struct builder *builder = context;
    const char *colon = strchr(name, ':');

    (void)attributes;
    if (builder->depth == MAX_DEPTH) {
        XML_StopParser(builder->parser, XML_FALSE);
        return;
    }

    struct xml *element = ARENA_NEW(builder->arena, struct xml);
    element->name = arena_strdup(builder->arena, colon ? colon + 1 : name);
    *builder->tails[builder->depth] = element;
    builder->tails[builder->depth] = &element->next;
    builder->open[builder->depth++] = element;
    builder->tails[builder->depth] = &element->children;
    buf_clear(&builder->text);
}

static void on_end(void *context, const XML_Char *name)
{
    struct builder *builder = context;
    struct xml *element = builder->open[--builder->depth];

    (void)name;
    element->text = element->children ? "" : text_trim(builder->arena, buf_text(&builder->text));
}

static void on_text(void *context, const XML_Char *text, int size)
{
    buf_add(&((struct builder *)context)->text, text, (size_t)size);
}

static void on_doctype(void *context, const XML_Char *name, const XML_Char *system_id,
                       const XML_Char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    XML_StopParser(((struct builder *)context)->parser, XML_FALSE);
}

const struct xml *xml_parse(struct arena *arena, struct bytes document)
{
    struct xml *root = NULL;
    struct builder builder = {.arena = arena, .parser = XML_ParserCreate(NULL), .tails = {&root}};

    if (!builder.parser)
        memory_exhausted();
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);
    XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
    if (document.size > INT_MAX ||
        XML_Parse(builder.parser, document.data, (int)document.size, XML_TRUE) != XML_STATUS_OK)
        root = NULL;
    XML_ParserFree(builder.parser);
    buf_release(&builder.text);
    return root;
}

const struct xml *xml_find(const struct xml *element, const char *path)
{
    while (element && *path) {
        size_t size = strcspn(path, "/");

        element = element->children;
        while (element && (strncmp(element->name, path, size) != 0 || element->name[size]))
            element = element->next;
        path += size + (path[size] == '/');
    }
    return element;
}

const char *xml_text(const struct xml *element, const char *path)
{
    element = xml_find(element, path);
    return element ? element->text : NULL;
}

const struct xml *xml_children(const struct xml *element, const char *path)
{
    element = xml_find(element, path);
    return element ? element->children : NULL;
}
