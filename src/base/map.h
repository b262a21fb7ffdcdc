/* A hash map from strings to pointers, in an arena. Zeroed, it is empty. */
#ifndef STATEFIX_BASE_MAP_H
#define STATEFIX_BASE_MAP_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

struct map {
    struct map_entry *entries;
    size_t count, capacity;
    uint64_t sizes; /* a bit for each length of key, modulo 64 */
};

/* False if no key has this length. */
static inline bool map_may_have(const struct map *map, size_t size)
{
    return map->sizes >> size % 64 & 1;
}

/* NULL when the key is absent. */
void *map_get(const struct map *map, const char *key);
void *map_get_sized(const struct map *map, const char *key, size_t size);

/*
 * The place of the key's value, made (holding NULL) if need be and valid until the next key is
 * added. The map keeps the key itself, not a copy.
 */
void **map_place(struct arena *arena, struct map *map, const char *key);

#endif
