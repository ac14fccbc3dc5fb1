/* Reads the memory words that the target has modified. They are found by comparing its memory with the
 * initial state, whenever a step has a new store path hash and every SCAN_PERIOD_STEPS steps. */
#include "targets/host/instance.h"

#include <stdlib.h>
#include <string.h>

enum {
    SCAN_PERIOD_STEPS = 1 << 13,
    VALUES_PER_CHUNK = GS_PROBE_CHUNK_BYTES / sizeof(int32_t),
    MAX_CHUNK_COUNT = GS_HOST_MAX_VALUES / VALUES_PER_CHUNK,
};

static size_t find_slot(const gs_memory_probe *probe, const uint8_t *chunk) {
    size_t slot = (uintptr_t)chunk / GS_PROBE_CHUNK_BYTES % GS_PROBE_SLOT_COUNT;
    while (probe->chunk_numbers[slot] && probe->chunks[probe->chunk_numbers[slot] - 1] != chunk)
        slot = (slot + 1) % GS_PROBE_SLOT_COUNT;
    return slot;
}

static bool track_chunk(gs_memory_probe *probe, const void *chunk) {
    size_t slot = find_slot(probe, chunk);
    if (probe->chunk_numbers[slot] || probe->chunk_count == MAX_CHUNK_COUNT)
        return probe->chunk_numbers[slot];
    probe->chunks[probe->chunk_count++] = chunk;
    probe->chunk_numbers[slot] = (uint8_t)probe->chunk_count;
    return true;
}

/* If initial_bytes is NULL, every nonzero byte counts as changed. */
static void track_changed_chunks(gs_memory_probe *probe, const uint8_t *start, size_t size,
                                 const uint8_t *initial_bytes) {
    static const uint8_t zeros[GS_PROBE_CHUNK_BYTES];
    size = size < GS_PROBE_MAX_SCAN_BYTES ? size : GS_PROBE_MAX_SCAN_BYTES;
    for (size_t offset = 0, length = 0; offset < size; offset += length) {
        size_t chunk_offset = (uintptr_t)(start + offset) % GS_PROBE_CHUNK_BYTES;
        length = GS_PROBE_CHUNK_BYTES - chunk_offset < size - offset ? GS_PROBE_CHUNK_BYTES - chunk_offset
                                                                     : size - offset;
        if (memcmp(start + offset, initial_bytes ? initial_bytes + offset : zeros, length) != 0 &&
            !track_chunk(probe, start + offset - chunk_offset))
            return;
    }
}

static bool is_state_address(const gs_host_instance *instance, const uint8_t *address) {
    const uint8_t *heap = (const uint8_t *)instance->runtime->heap;
    const gs_target_memory *memory = &instance->memory;
    for (const gs_memory_region *region = memory->data_regions;
         region < memory->data_regions + memory->data_region_count; region++)
        if (address >= region->start && address < region->start + region->size)
            return true;
    return heap && address >= heap && address < heap + instance->runtime->heap_peak;
}

/* Adjacent bytes in the same word would mask a narrow counter, so it gets a separate value. */
static void track_narrow_variable(gs_memory_probe *probe, struct gs_memory_access variable) {
    for (size_t i = 0; i < probe->narrow_variable_count; i++)
        if (probe->narrow_variables[i].address == variable.address)
            return;
    size_t count = probe->narrow_variable_count;
    if (count < GS_PROBE_MAX_NARROW_VARIABLES &&
        track_chunk(probe, probe->widened_values + count / VALUES_PER_CHUNK * VALUES_PER_CHUNK))
        probe->narrow_variables[probe->narrow_variable_count++] = variable;
}

static void scan_memory(gs_host_instance *instance) {
    gs_memory_probe *probe = instance->probe;
    const gs_runtime *runtime = instance->runtime;
    for (size_t i = 0; i < GS_NARROW_STORE_CAPACITY; i++)
        if (is_state_address(instance, runtime->narrow_stores[i].address))
            track_narrow_variable(probe, runtime->narrow_stores[i]);
    for (size_t i = 0; i < instance->memory.snapshot_region_count; i++) {
        const gs_memory_region *region = &instance->memory.snapshot_regions[i];
        track_changed_chunks(probe, region->start, region->size, region->initial_bytes);
    }
    if (runtime->heap_peak)
        track_changed_chunks(probe, (const uint8_t *)runtime->heap, runtime->heap->top, nullptr);
}

uint32_t gs_host_get_feedback(gs_host *host, int32_t *values, uint64_t *store_path_hash) {
    gs_host_instance *instance = (gs_host_instance *)host;
    gs_memory_probe *probe = instance->probe;
    gs_runtime *runtime = instance->runtime;
    *store_path_hash = runtime->store_path_hash;
    size_t bit = (size_t)(runtime->store_path_hash >> 48) % GS_PROBE_PATH_BITMAP_BITS;
    if (runtime->has_hints)
        track_changed_chunks(probe, (const uint8_t *)runtime->hints, sizeof runtime->hints, nullptr);
    if (!(probe->seen_path_bitmap[bit / 8] >> bit % 8 & 1) || ++probe->step_count % SCAN_PERIOD_STEPS == 0) {
        probe->seen_path_bitmap[bit / 8] |= (uint8_t)(1 << bit % 8);
        scan_memory(instance);
    }
    for (size_t i = 0; i < probe->narrow_variable_count; i++) {
        const struct gs_memory_access *variable = &probe->narrow_variables[i];
        probe->widened_values[i] =
            variable->address[0] | (variable->size == 2 ? variable->address[1] << 8 : 0);
    }
    for (size_t i = 0; i < probe->chunk_count; i++)
        memcpy(values + i * VALUES_PER_CHUNK, probe->chunks[i], GS_PROBE_CHUNK_BYTES);
    return (uint32_t)(probe->chunk_count * VALUES_PER_CHUNK);
}

/* Returns the index of the value that contains the accessed memory, or UINT32_MAX. */
static uint32_t find_value_index(const gs_memory_probe *probe, struct gs_memory_access access) {
    const uint8_t *address = access.size < sizeof(int32_t) ? nullptr : access.address;
    for (size_t i = 0; !address && i < probe->narrow_variable_count; i++)
        if (probe->narrow_variables[i].address == access.address)
            address = (const uint8_t *)&probe->widened_values[i];
    size_t chunk_offset = (uintptr_t)address % GS_PROBE_CHUNK_BYTES;
    size_t chunk_number = address ? probe->chunk_numbers[find_slot(probe, address - chunk_offset)] : 0;
    return chunk_number ? (uint32_t)((chunk_number - 1) * VALUES_PER_CHUNK + chunk_offset / sizeof(int32_t))
                        : UINT32_MAX;
}

/* Both builds have the same data layout. */
static const uint8_t *translate_address(const gs_runtime *source, const gs_runtime *destination,
                                        const uint8_t *address) {
    uintptr_t heap_offset = (uintptr_t)address - (uintptr_t)source->heap;
    return heap_offset < GS_HEAP_BYTES ? (const uint8_t *)destination->heap + heap_offset
                                       : destination->data_start + (address - source->data_start);
}

size_t gs_host_trace_comparisons(gs_host *comparison_host, const gs_host *fast_host, uint32_t input,
                                 const uint8_t *data, size_t size, gs_comparison *comparisons) {
    static gs_logged_comparison log_entries[GS_HOST_MAX_COMPARISONS];
    gs_host_instance *instance = (gs_host_instance *)comparison_host;
    gs_runtime *runtime = instance->runtime;
    const gs_host_instance *fast_instance = (const gs_host_instance *)fast_host;
    runtime->comparisons = log_entries;
    runtime->comparison_count = 0;
    runtime->comparison_capacity = GS_HOST_MAX_COMPARISONS;
    instance->timer.tick_limit = gs_timeout_get_shortened_ticks(fast_instance);
    gs_host_step(comparison_host, input, data, size);
    instance->timer.tick_limit = 0;
    runtime->comparison_capacity = 0;
    size_t count = 0;
    for (gs_logged_comparison *entry = log_entries; entry < log_entries + runtime->comparison_count;
         entry++) {
        entry->load.address = translate_address(runtime, fast_instance->runtime, entry->load.address);
        comparisons[count] =
            (gs_comparison){entry->code_offset, find_value_index(fast_instance->probe, entry->load),
                            entry->operand, entry->constant};
        count += comparisons[count].value_index != UINT32_MAX;
    }
    return count;
}
