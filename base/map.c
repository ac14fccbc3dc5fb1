#include "base/map.h"

#include "base/vector.h"

static void grow_table(gs_map *map) {
    gs_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = gs_advise_huge_pages(g_new(gs_map_slot, map->capacity), map->capacity * sizeof *map->slots);
    memset(map->slots, 0xff, map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value != GS_ABSENT)
            *gs_map_find_slot(map, old.slots[i].key) = old.slots[i];
    g_free(old.slots);
}

void gs_map_put(gs_map *map, uint64_t key, uint32_t value) {
    if (map->count * 8 >= map->capacity * 5)
        grow_table(map);
    gs_map_slot *slot = gs_map_find_slot(map, key);
    map->count += slot->value == GS_ABSENT;
    *slot = (gs_map_slot){key, value};
}

void gs_map_free(gs_map *map) {
    g_free(map->slots);
    *map = (gs_map){};
}
