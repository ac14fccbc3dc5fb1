#include "targets/host/overflow_heap.h"

#include "targets/host/image.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

enum { DIVIDED_MAPPING_BYTES = 1 << 28 };

static const uint64_t in_use_marker = 0x67736f766572666cU;

/* Precedes the bytes of a block. */
typedef struct gs_overflow_block {
    uint64_t capacity; /* excluding this header */
    union {
        uint64_t marker;
        struct gs_overflow_block *next_free;
    };
} gs_overflow_block;

/* Starts a mapping. The first block is a page further on, out of the reach of a buffer underflow. */
typedef struct gs_overflow_mapping {
    struct gs_overflow_mapping *next;
    size_t size;
    bool is_divided;
} gs_overflow_mapping;

static gs_overflow_block *get_first_block(gs_overflow_mapping *mapping) {
    return (gs_overflow_block *)((uint8_t *)mapping + GS_PAGE_BYTES) - 1;
}

static gs_overflow_mapping *link_mapping(gs_overflow_heap *heap, gs_overflow_mapping *mapping, size_t size) {
    mapping->next = heap->mappings;
    mapping->size = size;
    return heap->mappings = mapping;
}

static gs_overflow_mapping *add_mapping(gs_overflow_heap *heap, size_t capacity, int flags) {
    size_t size = capacity + GS_PAGE_BYTES;
    void *mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return mapping == MAP_FAILED ? nullptr : link_mapping(heap, mapping, size);
}

/* Returns the link to the mapping that contains `pointer`. It points to NULL if there is none. */
static gs_overflow_mapping **find_mapping(gs_overflow_heap *heap, const void *pointer) {
    gs_overflow_mapping **link = &heap->mappings;
    while (*link && (uintptr_t)pointer - (uintptr_t)*link - GS_PAGE_BYTES >= (*link)->size - GS_PAGE_BYTES)
        link = &(*link)->next;
    return link;
}

static unsigned get_size_class(size_t size) {
    return 64U - (unsigned)__builtin_clzl(size + sizeof(gs_overflow_block) - 1);
}

static gs_overflow_block *carve_block(gs_overflow_heap *heap, size_t block_size) {
    if (gs_span_get_size(heap->unused_space) < block_size) {
        gs_overflow_mapping *mapping = add_mapping(heap, DIVIDED_MAPPING_BYTES, MAP_NORESERVE);
        if (!mapping)
            return nullptr;
        mapping->is_divided = true;
        heap->unused_space =
            (gs_span){(uint8_t *)get_first_block(mapping), (uint8_t *)mapping + mapping->size};
    }
    gs_overflow_block *block = (gs_overflow_block *)heap->unused_space.start;
    heap->unused_space.start += block_size;
    block->capacity = block_size - sizeof *block;
    return block;
}

static gs_overflow_block *take_block_of_class(gs_overflow_heap *heap, size_t size, bool needs_zeros) {
    unsigned size_class = get_size_class(size);
    if (size_class >= GS_OVERFLOW_SIZE_CLASS_COUNT)
        return nullptr;
    gs_overflow_block *block = heap->free_lists[size_class];
    if (!block)
        return carve_block(heap, (size_t)1 << size_class);
    heap->free_lists[size_class] = block->next_free;
    memset(block + 1, 0, needs_zeros ? size : 0);
    return block;
}

/* The mapping is like that of glibc's malloc, so the kernel refuses the same sizes. */
static gs_overflow_block *map_block(gs_overflow_heap *heap, size_t size) {
    gs_overflow_mapping *mapping = add_mapping(heap, size, 0);
    if (!mapping)
        return nullptr;
    get_first_block(mapping)->capacity = size;
    return get_first_block(mapping);
}

void *gs_overflow_heap_allocate(gs_overflow_heap *heap, size_t size, bool needs_zeros) {
    if (size > PTRDIFF_MAX)
        return nullptr;
    size = size ? size : 1;
    gs_overflow_block *block = take_block_of_class(heap, size, needs_zeros);
    if (!block && !(block = map_block(heap, size)))
        return nullptr;
    block->marker = in_use_marker;
    heap->block_count++;
    return block + 1;
}

bool gs_overflow_heap_owns_block(gs_overflow_heap *heap, const void *pointer) {
    return (uintptr_t)pointer % sizeof(gs_overflow_block) == 0 && *find_mapping(heap, pointer) &&
           ((const gs_overflow_block *)pointer - 1)->marker == in_use_marker;
}

static void *remap_block(gs_overflow_heap *heap, gs_overflow_mapping **link, size_t size) {
    gs_overflow_mapping *mapping = *link;
    *link = mapping->next;
    gs_overflow_mapping *moved = mremap(mapping, mapping->size, size + GS_PAGE_BYTES, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) {
        *link = mapping;
        return nullptr;
    }
    gs_overflow_block *block = get_first_block(link_mapping(heap, moved, size + GS_PAGE_BYTES));
    block->capacity = size;
    return block + 1;
}

void *gs_overflow_heap_resize(gs_overflow_heap *heap, void *pointer, size_t size) {
    size_t capacity = ((gs_overflow_block *)pointer - 1)->capacity;
    if (size <= capacity)
        return pointer;
    gs_overflow_mapping **link = find_mapping(heap, pointer);
    assert(*link);
    if (!(*link)->is_divided && size <= PTRDIFF_MAX)
        return remap_block(heap, link, size);
    void *new_pointer = gs_overflow_heap_allocate(heap, size, false);
    if (new_pointer) {
        memcpy(new_pointer, pointer, capacity);
        gs_overflow_heap_free(heap, pointer);
    }
    return new_pointer;
}

static void remove_mapping(gs_overflow_mapping **link) {
    gs_overflow_mapping *mapping = *link;
    *link = mapping->next;
    munmap(mapping, mapping->size);
}

void gs_overflow_heap_free(gs_overflow_heap *heap, void *pointer) {
    gs_overflow_mapping **link = find_mapping(heap, pointer);
    assert(*link);
    heap->block_count--;
    if (!(*link)->is_divided) {
        remove_mapping(link);
        return;
    }
    gs_overflow_block *block = (gs_overflow_block *)pointer - 1;
    gs_overflow_block **free_list = &heap->free_lists[get_size_class(block->capacity)];
    block->next_free = *free_list;
    *free_list = block;
}

void gs_overflow_heap_clear(gs_overflow_heap *heap) {
    while (heap->mappings)
        remove_mapping(&heap->mappings);
    *heap = (gs_overflow_heap){};
}
