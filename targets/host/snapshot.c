/* Snapshots of a target's writable data and heap.
 *
 * Small regions are copied whole. Large regions start write-protected, and a page is added to the snapshots
 * on its first write, so a large buffer costs only its dirty pages. */
#include "targets/host/instance.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SMALL_REGION_BYTES = 3 * GS_PAGE_BYTES, /* up to this size, copying is cheaper than dirty page tracking */
    HEAP_MARGIN_BYTES = 4096, /* saved above the heap's top, to capture use-after-free and overflow writes */
    HEAP_OVERRUN_BYTES = 64,  /* the same, above heap_peak */
    /* Beyond these sizes a fork is cheaper than a copy. */
    MAX_COPIED_DATA_BYTES = 1 << 24,
    MAX_TRACKED_DATA_BYTES = 1 << 30,
    MAX_DIRTY_PAGES = 1 << 13, /* each may split a mapping, of which a process has about 65,000 at most */
};

/* Outside the ranges that Linux and the sanitizers use, so that pointers have the same values in every
 * run. */
static const uintptr_t preferred_heap_address = 0x210000000000;

typedef struct snapshot_header {
    uint32_t page_count, heap_size;
    int64_t error_number; /* errno, widened to align the data */
} snapshot_header;

static void exclude_span(gs_target_memory *memory, gs_span excluded) {
    for (size_t i = 0, count = memory->data_region_count; i < count; i++) {
        gs_memory_region *region = &memory->data_regions[i];
        uint8_t *end = region->start + region->size;
        if (excluded.start == excluded.end || excluded.start >= end || excluded.end <= region->start)
            continue;
        region->size = excluded.start > region->start ? (size_t)(excluded.start - region->start) : 0;
        if (excluded.end < end)
            memory->data_regions[memory->data_region_count++] =
                (gs_memory_region){.start = excluded.end, .size = (size_t)(end - excluded.end)};
    }
}

/* Each excluded span may split one region in two. */
static bool find_data_regions(gs_host_instance *instance) {
    gs_target_memory *memory = &instance->memory;
    const gs_image *image = &instance->image;
    const gs_runtime *runtime = instance->runtime;
    gs_span excluded_spans[] = {{}, runtime->runtime_section, runtime->counters, runtime->pc_table};
    const size_t excluded_count = sizeof excluded_spans / sizeof *excluded_spans;
    for (size_t i = 0; i < image->header_count; i++) {
        gs_span segment = gs_image_get_segment(image, i);
        if (image->headers[i].p_type == PT_GNU_RELRO)
            excluded_spans[0] = segment;
        if (image->headers[i].p_type != PT_LOAD || !(image->headers[i].p_flags & PF_W))
            continue;
        if (memory->data_region_count + excluded_count == GS_MAX_DATA_REGIONS)
            return false;
        memory->data_regions[memory->data_region_count++] =
            (gs_memory_region){.start = segment.start, .size = gs_span_get_size(segment)};
    }
    for (size_t i = 0; i < excluded_count; i++)
        exclude_span(memory, excluded_spans[i]);
    return true;
}

bool gs_memory_open(gs_host_instance *instance, gs_fault *fault) {
    bool has_all_regions = find_data_regions(instance);
    if (!instance->is_self_contained)
        return true;
    if (!has_all_regions || instance->options.use_fork_reset)
        instance->host.reset_mode = GS_RESET_BY_FORK;
    gs_heap *heap = mmap((void *)preferred_heap_address, GS_HEAP_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (heap == MAP_FAILED)
        return gs_fault_set(fault, "cannot map the target's heap: %s", strerror(errno));
    heap->top = sizeof *heap;
    instance->runtime->heap = heap;
    return true;
}

static void add_snapshot_region(gs_target_memory *memory, const gs_memory_region *region, uint8_t *start,
                                const uint8_t *end) {
    if (start < end)
        memory->snapshot_regions[memory->snapshot_region_count++] =
            (gs_memory_region){start, (size_t)(end - start), region->initial_bytes + (start - region->start)};
}

static void track_region(gs_host_instance *instance, const gs_memory_region *region) {
    uint8_t *end = region->start + region->size;
    uint8_t *first_page = gs_get_page_start(region->start + GS_PAGE_BYTES - 1),
            *last_page = gs_get_page_start(end);
    bool is_protected = instance->options.use_dirty_page_tracking &&
                        instance->host.reset_mode == GS_RESET_BY_SNAPSHOT &&
                        region->size > SMALL_REGION_BYTES &&
                        mprotect(first_page, (size_t)(last_page - first_page), PROT_READ) == 0;
    add_snapshot_region(&instance->memory, region, region->start, is_protected ? first_page : end);
    if (is_protected)
        add_snapshot_region(&instance->memory, region, last_page, end);
}

static size_t get_data_size(const gs_target_memory *memory) {
    size_t total_size = 0;
    for (size_t i = 0; i < memory->data_region_count; i++)
        total_size += memory->data_regions[i].size;
    return total_size;
}

static bool is_too_large_for_snapshots(const gs_host_instance *instance) {
    size_t max_size =
        instance->options.use_dirty_page_tracking ? MAX_TRACKED_DATA_BYTES : MAX_COPIED_DATA_BYTES;
    return get_data_size(&instance->memory) > max_size || instance->overflow_heap.block_count > 0;
}

bool gs_memory_capture_initial_state(gs_host_instance *instance, gs_fault *fault) {
    gs_target_memory *memory = &instance->memory;
    if (instance->is_self_contained && is_too_large_for_snapshots(instance))
        instance->host.reset_mode = GS_RESET_BY_FORK;
    if (instance->host.reset_mode != GS_RESET_BY_SNAPSHOT) {
        if (instance->host.counters)
            return true; /* nothing needs a copy, and a sanitizer's red zones forbid one */
        for (size_t i = 0; i < memory->data_region_count; i++) /* only the probe needs it */
            if (memory->data_regions[i].size > GS_PROBE_MAX_SCAN_BYTES)
                memory->data_regions[i].size = GS_PROBE_MAX_SCAN_BYTES;
    }
    size_t total_size = get_data_size(memory);
    memory->initial_data = malloc(total_size + 1);
    memory->snapshot_regions = calloc(total_size / GS_PAGE_BYTES + 2 * memory->data_region_count + 1,
                                      sizeof *memory->snapshot_regions);
    if (!memory->initial_data || !memory->snapshot_regions)
        return gs_fault_set(fault, "cannot allocate a copy of the target's %zu bytes of data", total_size);
    uint8_t *copy = memory->initial_data;
    for (size_t i = 0; i < memory->data_region_count; i++) {
        gs_memory_region *region = &memory->data_regions[i];
        region->initial_bytes = memcpy(copy, region->start, region->size);
        copy += region->size;
        track_region(instance, region);
    }
    memory->fixed_region_count = memory->snapshot_region_count;
    for (size_t i = 0; i < memory->fixed_region_count; i++)
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): each region adds two at most
        memory->fixed_size += memory->snapshot_regions[i].size;
    return true;
}

static void unprotect_regions(const gs_target_memory *memory) {
    for (const gs_memory_region *region = memory->data_regions;
         region < memory->data_regions + memory->data_region_count; region++) {
        uint8_t *first_page = gs_get_page_start(region->start + GS_PAGE_BYTES - 1);
        if (region->size > SMALL_REGION_BYTES)
            mprotect(first_page, (size_t)(gs_get_page_start(region->start + region->size) - first_page),
                     PROT_READ | PROT_WRITE);
    }
}

static const gs_memory_region *find_region(const gs_memory_region *regions, size_t count,
                                           const uint8_t *page) {
    for (const gs_memory_region *region = regions; region < regions + count; region++)
        if (page >= region->start && page + GS_PAGE_BYTES <= region->start + region->size)
            return region;
    return nullptr;
}

bool gs_memory_handle_write_fault(gs_host_instance *instance, const void *address) {
    gs_target_memory *memory = &instance->memory;
    uint8_t *page = gs_get_page_start(address);
    const gs_memory_region *region = find_region(memory->data_regions, memory->data_region_count, page);
    /* A jump into data faults on a page that is writable. */
    if (!region || !memory->snapshot_regions || memory->has_untracked_pages ||
        find_region(memory->snapshot_regions, memory->snapshot_region_count, page))
        return false;
    if (memory->snapshot_region_count < MAX_DIRTY_PAGES &&
        mprotect(page, GS_PAGE_BYTES, PROT_READ | PROT_WRITE) == 0) {
        add_snapshot_region(memory, region, page, page + GS_PAGE_BYTES);
    } else {
        memory->has_untracked_pages = true;
        unprotect_regions(memory);
    }
    return true;
}

void gs_memory_close(gs_host_instance *instance) {
    gs_target_memory *memory = &instance->memory;
    unprotect_regions(memory); /* destructors may write */
    free(memory->initial_data);
    free(memory->initial_snapshot);
    free(memory->snapshot_regions);
}

/* Returns the offset in the arena from which all bytes are zero. */
static size_t get_heap_extent(const gs_runtime *runtime) {
    if (runtime->heap_peak == 0)
        return 0;
    size_t margin = runtime->heap->top + HEAP_MARGIN_BYTES, overrun = runtime->heap_peak + HEAP_OVERRUN_BYTES;
    return margin < overrun ? margin : overrun;
}

/* Omits trailing pages that equal their initial contents, so that equal states have identical snapshots. */
static snapshot_header compute_snapshot_header(const gs_host_instance *instance) {
    const gs_target_memory *memory = &instance->memory;
    size_t count = memory->snapshot_region_count;
    while (count > memory->fixed_region_count &&
           memcmp(memory->snapshot_regions[count - 1].start,
                  memory->snapshot_regions[count - 1].initial_bytes, GS_PAGE_BYTES) == 0)
        count--;
    const uint64_t *heap = (const uint64_t *)instance->runtime->heap;
    size_t word_count = get_heap_extent(instance->runtime) / sizeof *heap;
    while (word_count > 1 && heap[word_count - 1] == 0)
        word_count--;
    return (snapshot_header){(uint32_t)(count - memory->fixed_region_count),
                             (uint32_t)((word_count ? word_count : 1) * sizeof *heap),
                             instance->thread_state.error_number};
}

bool gs_host_can_save_snapshot(const gs_host *host) {
    const gs_host_instance *instance = (const gs_host_instance *)host;
    return instance->overflow_heap.block_count == 0 && !instance->memory.has_untracked_pages;
}

size_t gs_host_get_snapshot_size(const gs_host *host) {
    const gs_host_instance *instance = (const gs_host_instance *)host;
    snapshot_header header = compute_snapshot_header(instance);
    return sizeof header + instance->memory.fixed_size + (size_t)header.page_count * GS_PAGE_BYTES +
           header.heap_size;
}

void gs_host_save_snapshot(const gs_host *host, void *snapshot) {
    const gs_host_instance *instance = (const gs_host_instance *)host;
    const gs_target_memory *memory = &instance->memory;
    snapshot_header header = compute_snapshot_header(instance);
    assert(gs_host_can_save_snapshot(host));
    uint8_t *cursor = mempcpy(snapshot, &header, sizeof header);
    for (size_t i = 0; i < memory->fixed_region_count + header.page_count; i++)
        cursor = mempcpy(cursor, memory->snapshot_regions[i].start, memory->snapshot_regions[i].size);
    memcpy(cursor, instance->runtime->heap, header.heap_size);
}

/* Undoes the changes that no snapshot covers. */
[[gnu::cold]] static void discard_untracked_state(gs_host_instance *instance) {
    const gs_target_memory *memory = &instance->memory;
    gs_overflow_heap_clear(&instance->overflow_heap);
    for (size_t i = 0; memory->has_untracked_pages && i < memory->data_region_count; i++)
        memcpy(memory->data_regions[i].start, memory->data_regions[i].initial_bytes,
               memory->data_regions[i].size);
}

void gs_host_restore_snapshot(gs_host *host, const void *snapshot) {
    gs_host_instance *instance = (gs_host_instance *)host;
    const gs_target_memory *memory = &instance->memory;
    snapshot_header header;
    memcpy(&header, snapshot, sizeof header);
    if (instance->overflow_heap.mappings || memory->has_untracked_pages)
        discard_untracked_state(instance);
    instance->thread_state.error_number = (int)header.error_number;
    const uint8_t *cursor = (const uint8_t *)snapshot + sizeof header;
    for (size_t i = 0; i < memory->snapshot_region_count; i++) {
        const gs_memory_region *region = &memory->snapshot_regions[i];
        bool is_saved = i < memory->fixed_region_count + header.page_count;
        memcpy(region->start, is_saved ? cursor : region->initial_bytes, region->size);
        cursor += is_saved ? region->size : 0;
    }
    size_t heap_extent = get_heap_extent(instance->runtime);
    uint8_t *saved_heap_end = mempcpy(instance->runtime->heap, cursor, header.heap_size);
    if (heap_extent > header.heap_size)
        memset(saved_heap_end, 0, heap_extent - header.heap_size);
}
