#include "adapters/probe/pager.h"

#include "base/text.h"

#include <string.h>

#define MAX_PAGES 4000
#define MAX_TOKEN 8192

bool pager_advance(struct arena *arena, struct pager *pager, const char *token,
                   const char **failure)
{
    if (*failure && pager->pages)
        *failure = arena_printf(arena, "the listing is unfinished: %s", *failure);
    if (*failure || !token || !*token)
        return false;
    if (text_is(token, pager->token) || strlen(token) > MAX_TOKEN || ++pager->pages == MAX_PAGES) {
        *failure = "the listing does not end";
        return false;
    }
    pager->token = token;
    return true;
}
