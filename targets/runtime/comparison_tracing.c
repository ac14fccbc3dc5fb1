/* SanitizerCoverage callbacks of the comparison build: they log each comparison of a constant with a value
 * that has just been loaded from memory. */
#include "targets/runtime/runtime.h"

#include <string.h>

enum { RECENT_LOAD_COUNT = 2 };

static GS_RUNTIME_STATE struct gs_memory_access loads[RECENT_LOAD_COUNT];

#define TRACE_LOAD(size)                                                                                     \
    void __sanitizer_cov_load##size(const uint8_t *address) {                                                \
        loads[1] = loads[0];                                                                                 \
        loads[0] = (struct gs_memory_access){address, (size)};                                               \
    }

TRACE_LOAD(1)
TRACE_LOAD(2)
TRACE_LOAD(4)
TRACE_LOAD(8)
TRACE_LOAD(16)

/* Only the target's data and heap are read, which are always mapped. */
static bool is_state_address(const uint8_t *address) {
    extern __attribute__((visibility("hidden"))) uint8_t _end[];
    return (address >= gs_runtime_instance.data_start && address < _end) ||
           (gs_runtime_instance.heap &&
            (uintptr_t)address - (uintptr_t)gs_runtime_instance.heap < gs_runtime_instance.heap->top);
}

static void log_comparison(const void *return_address, uint32_t constant, uint32_t operand) {
    for (size_t i = 0; i < RECENT_LOAD_COUNT &&
                       gs_runtime_instance.comparison_count < gs_runtime_instance.comparison_capacity;
         i++) {
        uint32_t loaded_value = 0;
        if (!is_state_address(loads[i].address))
            continue;
        memcpy(&loaded_value, loads[i].address,
               loads[i].size < sizeof loaded_value ? loads[i].size : sizeof loaded_value);
        if (loaded_value == operand) {
            gs_runtime_instance.comparisons[gs_runtime_instance.comparison_count++] = (gs_logged_comparison){
                loads[i], (uint32_t)((uintptr_t)return_address - (uintptr_t)&gs_runtime_instance),
                (int32_t)operand, (int32_t)constant};
            return;
        }
    }
}

#define TRACE_COMPARISON(size, type)                                                                         \
    void __wrap___sanitizer_cov_trace_const_cmp##size(type constant, type operand) {                         \
        log_comparison(__builtin_return_address(0), (uint32_t)constant, (uint32_t)operand);                  \
    }

TRACE_COMPARISON(1, uint8_t)
TRACE_COMPARISON(2, uint16_t)
TRACE_COMPARISON(4, uint32_t)
TRACE_COMPARISON(8, uint64_t)
