/* Implements malloc in the arena, so that the heap is part of a snapshot.
 *
 * Free blocks are kept in address order and coalesced, and freed bytes are zeroed. Two executions with the
 * same allocated blocks therefore have identical heap bytes, which lets state enumeration terminate.
 *
 * That takes time in proportion to the sizes and to the length of the free list. So a large block, or any
 * block once the arena is full or the step has spent its work budget, comes from the host's overflow heap. An
 * allocation thus fails, or takes long, only where a native one would. */
#include "targets/runtime/runtime.h"

#include <errno.h>
#include <string.h>

enum {
    ALIGNMENT = 16,
    UNINITIALIZED_BYTE = 0xaa,
    MAX_ARENA_BYTES = 1 << 29,
    MAX_ARENA_BLOCK_BYTES = 1 << 26,
    BYTES_PER_WORK_UNIT = 64, /* filling these costs as much as visiting one free block */
    STEP_WORK_BUDGET = 1 << 21,
    OVER_BUDGET_VISIT_LIMIT = 32, /* free blocks that a call of free may still visit */
};

static const uint64_t in_use_marker = 0x6773616c6c6f6321U;

typedef struct block {
    uint64_t size; /* including this header */
    uint64_t next; /* offset of the next free block, 0 for none, or in_use_marker */
} block;

static block *get_block(uint64_t offset) {
    return (block *)((uint8_t *)gs_runtime_instance.heap + offset);
}

static bool is_over_budget(void) {
    return gs_runtime_instance.arena_work_units > STEP_WORK_BUDGET;
}

/* Reserves size bytes in the first free block that fits, or at the top. Returns the offset, or 0 on
 * failure. */
static uint64_t reserve_block(uint64_t size) {
    gs_heap *heap = gs_runtime_instance.heap;
    for (uint64_t *link = &heap->first_free; *link; link = &get_block(*link)->next) {
        uint64_t offset = *link;
        block candidate = *get_block(offset);
        gs_runtime_instance.arena_work_units++;
        if (candidate.size < size)
            continue;
        *link = candidate.size == size ? candidate.next : offset + size;
        if (candidate.size > size)
            *get_block(offset + size) = (block){candidate.size - size, candidate.next};
        return offset;
    }
    if (size > MAX_ARENA_BYTES - heap->top)
        return 0;
    heap->top += size;
    if (heap->top > gs_runtime_instance.heap_peak)
        gs_runtime_instance.heap_peak = heap->top;
    return heap->top - size;
}

/* Sets errno if `pointer` is NULL. */
static void *check_allocation(void *pointer) {
    if (!pointer)
        *gs_runtime_instance.services->get_errno_address() = ENOMEM;
    return pointer;
}

static void *allocate_block(size_t size, int fill_byte) {
    uint64_t block_size = (size + sizeof(block) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    uint64_t offset = size <= MAX_ARENA_BLOCK_BYTES && !is_over_budget() ? reserve_block(block_size) : 0;
    if (!offset) {
        const gs_host_services *services = gs_runtime_instance.services;
        return check_allocation(services->allocate_block(services->overflow_heap, size, fill_byte == 0));
    }
    gs_runtime_instance.arena_work_units += (uint32_t)(block_size / BYTES_PER_WORK_UNIT);
    *get_block(offset) = (block){block_size, in_use_marker};
    return memset(get_block(offset) + 1, fill_byte, block_size - sizeof(block));
}

/* Returns the block of pointer, or NULL if it is in the overflow heap. On a double or invalid free, ends the
 * run with SIGABRT as glibc would. */
static block *validate_pointer(void *pointer, const char *error_report, const void *return_address) {
    uint64_t offset = (uintptr_t)pointer - (uintptr_t)gs_runtime_instance.heap - sizeof(block);
    if (offset < gs_runtime_instance.heap->top && offset % ALIGNMENT == 0 &&
        get_block(offset)->next == in_use_marker &&
        get_block(offset)->size <= gs_runtime_instance.heap->top - offset)
        return get_block(offset);
    const gs_host_services *services = gs_runtime_instance.services;
    if (services->owns_block(services->overflow_heap, pointer))
        return nullptr;
    gs_runtime_abort(return_address, error_report);
}

/* Returns the link to the first free block that ends at or after `offset`, or NULL if the search is over
 * budget. */
static uint64_t *find_free_link(uint64_t offset) {
    uint64_t *link = &gs_runtime_instance.heap->first_free;
    uint32_t visit_limit = is_over_budget() ? OVER_BUDGET_VISIT_LIMIT : UINT32_MAX, visit_count = 0;
    for (; *link && *link + get_block(*link)->size < offset; link = &get_block(*link)->next)
        if (++visit_count == visit_limit)
            return nullptr;
    gs_runtime_instance.arena_work_units += is_over_budget() ? 0 : visit_count;
    return link;
}

static void free_arena_block(block *freed) {
    gs_heap *heap = gs_runtime_instance.heap;
    uint64_t start = (uint64_t)((uint8_t *)freed - (uint8_t *)heap), end = start + freed->size;
    memset(freed, 0, freed->size);
    uint64_t *link = find_free_link(start);
    if (!link) /* the space is not reused */
        return;
    while (*link && *link <= end) { /* coalesce with the adjacent free blocks */
        uint64_t offset = *link;
        block neighbour = *get_block(offset);
        *get_block(offset) = (block){};
        *link = neighbour.next;
        start = offset < start ? offset : start;
        end = offset == end ? offset + neighbour.size : end;
    }
    if (end == heap->top) {
        heap->top = start;
    } else {
        *get_block(start) = (block){end - start, *link};
        *link = start;
    }
}

void *__wrap_malloc(size_t size) {
    return allocate_block(size, UNINITIALIZED_BYTE);
}

void *__wrap_calloc(size_t count, size_t size) {
    size_t total_size = 0;
    return allocate_block(__builtin_mul_overflow(count, size, &total_size) ? SIZE_MAX : total_size, 0);
}

static void free_block(void *pointer, block *arena_block) {
    if (arena_block)
        free_arena_block(arena_block);
    else
        gs_runtime_instance.services->free_block(gs_runtime_instance.services->overflow_heap, pointer);
}

void __wrap_free(void *pointer) {
    if (pointer)
        free_block(pointer, validate_pointer(pointer, "free(): double free or invalid pointer\n",
                                             __builtin_return_address(0)));
}

void *__wrap_realloc(void *pointer, size_t size) {
    if (!pointer)
        return __wrap_malloc(size);
    block *old_block =
        validate_pointer(pointer, "realloc(): freed or invalid pointer\n", __builtin_return_address(0));
    if (size == 0) {
        free_block(pointer, old_block);
        return nullptr;
    }
    const gs_host_services *services = gs_runtime_instance.services;
    if (!old_block)
        return check_allocation(services->resize_block(services->overflow_heap, pointer, size));
    size_t old_size = old_block->size - sizeof *old_block;
    if (size <= old_size)
        return pointer;
    void *new_pointer = __wrap_malloc(size);
    if (new_pointer) {
        memcpy(new_pointer, pointer, old_size);
        free_arena_block(old_block);
    }
    return new_pointer;
}

char *__wrap_strndup(const char *text, size_t max_length) {
    size_t size = strnlen(text, max_length);
    char *copy = allocate_block(size + 1, 0);
    return copy ? memcpy(copy, text, size) : nullptr;
}

char *__wrap_strdup(const char *text) {
    return __wrap_strndup(text, strlen(text));
}
