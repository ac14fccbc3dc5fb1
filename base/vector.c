#include "base/vector.h"

#include <stdint.h>
#include <sys/mman.h>

void *gs_advise_huge_pages(void *block, size_t size) {
    enum { PAGE_BYTES = 4096, MIN_ADVISED_BYTES = 1 << 22 };
    /* Advises the whole mapping, so that realloc can still move it as one. */
    size_t page_offset = (uintptr_t)block % PAGE_BYTES;
    if (size >= MIN_ADVISED_BYTES)
        madvise((char *)block - page_offset, size + page_offset, MADV_HUGEPAGE);
    return block;
}

void *gs_vector_grow(void *items, size_t *capacity, size_t min_capacity, size_t item_size) {
    size_t new_capacity = MAX(MAX(min_capacity, *capacity + *capacity / 2), 4);
    char *block = gs_advise_huge_pages(g_realloc_n(items, new_capacity, item_size), new_capacity * item_size);
    memset(block + *capacity * item_size, 0, (new_capacity - *capacity) * item_size);
    *capacity = new_capacity;
    return block;
}
