/* Serves the allocations that the snapshot arena declines. No snapshot holds them.
 *
 * It maps its own memory, because a timeout may interrupt it, and the target may overrun its blocks: neither
 * may corrupt the host's heap. */
#ifndef GS_TARGETS_HOST_OVERFLOW_HEAP_H
#define GS_TARGETS_HOST_OVERFLOW_HEAP_H

#include "targets/runtime/runtime.h"

enum { GS_OVERFLOW_SIZE_CLASS_COUNT = 26 }; /* powers of two; a larger block has a mapping of its own */

/* Start from {}. */
typedef struct gs_overflow_heap {
    struct gs_overflow_mapping *mappings;
    gs_span unused_space; /* in the latest mapping that is divided into blocks */
    struct gs_overflow_block *free_lists[GS_OVERFLOW_SIZE_CLASS_COUNT];
    size_t block_count; /* allocated and not freed */
} gs_overflow_heap;

/* These implement gs_host_services. */
void *gs_overflow_heap_allocate(gs_overflow_heap *heap, size_t size, bool needs_zeros);
bool gs_overflow_heap_owns_block(gs_overflow_heap *heap, const void *pointer);
void *gs_overflow_heap_resize(gs_overflow_heap *heap, void *pointer, size_t size);
void gs_overflow_heap_free(gs_overflow_heap *heap, void *pointer);

/* Frees every block, and unmaps all memory. */
void gs_overflow_heap_clear(gs_overflow_heap *heap);

#endif
