/* A hash map from 64-bit keys to 32-bit values, for per-step lookups. Elsewhere use GHashTable. */
#ifndef GS_BASE_MAP_H
#define GS_BASE_MAP_H

#include "base/libc/random.h"

#include <stddef.h>

/* No value: also "no state", "no symbol" and "no node" throughout. */
#define GS_ABSENT UINT32_MAX

typedef struct __attribute__((packed, aligned(4))) gs_map_slot {
    uint64_t key;
    uint32_t value;
} gs_map_slot;

/* Initialize with {0}. */
typedef struct gs_map {
    gs_map_slot *slots;
    size_t count, capacity;
} gs_map;

static inline gs_map_slot *gs_map_find_slot(const gs_map *map, uint64_t key) {
    size_t index = gs_mix_bits(key) & (map->capacity - 1);
    while (map->slots[index].value != GS_ABSENT && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static inline uint32_t gs_map_get(const gs_map *map, uint64_t key) {
    return map->slots ? gs_map_find_slot(map, key)->value : GS_ABSENT;
}

/* Inserts or replaces the entry for key. value must not be GS_ABSENT. */
void gs_map_put(gs_map *map, uint64_t key, uint32_t value);
/* Leaves the map empty and usable. */
void gs_map_free(gs_map *map);

static inline uint64_t gs_pack_pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

#endif
