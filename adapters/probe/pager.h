/* Following a listing's pages to its end, and no further. Zeroed, a pager is at the first page. */
#ifndef STATEFIX_ADAPTERS_PROBE_PAGER_H
#define STATEFIX_ADAPTERS_PROBE_PAGER_H

#include "base/arena.h"

#include <stdbool.h>

struct pager {
    size_t pages;      /* those read before the current one */
    const char *token; /* that leads to the current one */
};

/*
 * Takes what a page gave: its token for the next one (NULL or empty on the last), or else a
 * failure. True if there is a page to fetch, with pager->token. Otherwise *failure is NULL only if
 * the listing is whole.
 */
bool pager_advance(struct arena *arena, struct pager *pager, const char *token,
                   const char **failure);

#endif
