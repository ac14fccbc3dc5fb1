/* A set of nonzero keys in a zero-initialized array, which processes may share. Depends only on libc. */
#ifndef GS_PLUGIN_DRIVER_KEY_SET_H
#define GS_PLUGIN_DRIVER_KEY_SET_H

#include <stdint.h>

/* Returns the index of key in keys, or else of the zero element that it may take. If keys is full, that is
 * the index of another key. */
static inline uint32_t gs_find_key_index(const uint64_t *keys, uint32_t capacity, uint64_t key) {
    uint32_t index = (uint32_t)(key % capacity);
    for (uint32_t probe_count = 0; probe_count < capacity && keys[index] && keys[index] != key; probe_count++)
        index = (index + 1) % capacity;
    return index;
}

#endif
