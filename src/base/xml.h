/* An XML reply as a tree. Attributes are dropped, and so are namespace prefixes. */
#ifndef STATEFIX_BASE_XML_H
#define STATEFIX_BASE_XML_H

#include "base/arena.h"

struct xml {
    const char *name;
    const char *text; /* trimmed; empty for an element with children */
    struct xml *children, *next;
};

/* NULL unless the whole document is well formed and has no DTD. */
const struct xml *xml_parse(struct arena *arena, struct bytes document);

/* Follows a path of child names such as "instanceState/name". NULL in, NULL out. */
const struct xml *xml_find(const struct xml *element, const char *path);
const char *xml_text(const struct xml *element, const char *path);
const struct xml *xml_children(const struct xml *element, const char *path);

#endif
