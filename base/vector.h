/* Typed vectors on GLib's allocator, for the inner loops where GArray's call overhead dominates. Initialize
 * with {0}. The macros take the vector itself, and may evaluate it more than once. */
#ifndef GS_BASE_VECTOR_H
#define GS_BASE_VECTOR_H

#include <glib.h>
#include <string.h>

#define GS_VECTOR(type)                                                                                      \
    struct {                                                                                                 \
        typeof(type) *at;                                                                                    \
        size_t count, capacity;                                                                              \
    }

/* Requests huge pages for a random-access table. Call it before filling block. Returns block. */
void *gs_advise_huge_pages(void *block, size_t size) __attribute__((returns_nonnull));
/* Returns a block for at least min_capacity items. The new part is zeroed. */
void *gs_vector_grow(void *items, size_t *capacity, size_t min_capacity, size_t item_size)
    __attribute__((returns_nonnull));

static inline void *gs_vector_ensure_capacity(void *items, size_t *capacity, size_t min_capacity,
                                              size_t item_size) {
    return items && min_capacity <= *capacity ? items
                                              : gs_vector_grow(items, capacity, min_capacity, item_size);
}

#define gs_reserve(v, n) ((v).at = gs_vector_ensure_capacity((v).at, &(v).capacity, (n), sizeof *(v).at))
/* Items that were never in use are zero. */
#define gs_resize(v, n) ((v).count = (n), gs_reserve(v, (v).count))
/* The item must not read this vector's count. */
#define gs_push(v, ...) (gs_reserve(v, (v).count + 1), (v).at[(v).count] = (__VA_ARGS__), (void)(v).count++)
#define gs_pop(v) ((v).at[--(v).count])
#define gs_last(v) ((v).at[(v).count - 1])
#define gs_release(v) (g_free((v).at), (v).at = nullptr, (v).count = (v).capacity = 0)

#endif
