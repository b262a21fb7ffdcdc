#include "base/map.h"

#include <stdint.h>
#include <string.h>

struct map_entry {
    const char *key;
    void *value;
    uint32_t hash, size;
};

/* Eight bytes a step: URNs are long and differ only at their ends. */
static uint32_t hash_of(const char *key, size_t size)
{
    uint64_t hash = size;

    while (size) {
        size_t step = size < 8 ? size : 8;
        uint64_t word = 0;

        if (step == 8)
            memcpy(&word, key, 8);
        else
            for (size_t i = 0; i < step; i++)
                word = word << 8 | (unsigned char)key[i];
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
        key += step;
        size -= step;
    }
    return (uint32_t)((hash * 0x9e3779b97f4a7c15U) >> 32);
}

static struct map_entry *find(const struct map *map, const char *key, size_t size, uint32_t hash)
{
    size_t mask = map->capacity - 1;

    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct map_entry *entry = &map->entries[at];

        if (!entry->key ||
            (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0))
            return entry;
    }
}

static void grow(struct arena *arena, struct map *map)
{
    struct map old = *map;

    map->capacity = old.capacity ? old.capacity * 2 : 8;
    map->entries = arena_array(arena, map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++) {
        const struct map_entry *entry = &old.entries[i];

        if (entry->key)
            *find(map, entry->key, entry->size, entry->hash) = *entry;
    }
    if (old.capacity >= 4096)
        arena_give_back(arena, old.entries, old.capacity * sizeof *old.entries);
}

void *map_get_sized(const struct map *map, const char *key, size_t size)
{
    return map_may_have(map, size) ? find(map, key, size, hash_of(key, size))->value : NULL;
}

void *map_get(const struct map *map, const char *key)
{
    return map_get_sized(map, key, strlen(key));
}

void **map_place(struct arena *arena, struct map *map, const char *key)
{
    size_t size = strlen(key);
    uint32_t hash = hash_of(key, size);

    if ((map->count + 1) * 4 > map->capacity * 3)
        grow(arena, map);

    struct map_entry *entry = find(map, key, size, hash);
    if (!entry->key) {
        *entry = (struct map_entry){key, NULL, hash, (uint32_t)size};
        map->count++;
        map->sizes |= (uint64_t)1 << size % 64;
    }
    return &entry->value;
}
