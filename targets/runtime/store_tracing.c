/* SanitizerCoverage callbacks of the fast build: they hash the addresses of a step's store instructions into
 * store_path_hash. */
#include "targets/runtime/runtime.h"

static inline void update_path_hash(const void *return_address) {
    if (gs_runtime_instance.store_count++ < GS_MAX_PATH_STORES)
        gs_runtime_instance.store_path_hash =
            (gs_runtime_instance.store_path_hash +
             ((uintptr_t)return_address - (uintptr_t)&gs_runtime_instance)) *
            0x9e3779b97f4a7c15U;
}

#define TRACE_STORE(size)                                                                                    \
    void __sanitizer_cov_store##size(const uint8_t *address) {                                               \
        if ((size) < 4)                                                                                      \
            gs_runtime_instance.narrow_stores[gs_runtime_instance.store_count % GS_NARROW_STORE_CAPACITY] =  \
                (struct gs_memory_access){address, (size)};                                                  \
        update_path_hash(__builtin_return_address(0));                                                       \
    }

TRACE_STORE(1)
TRACE_STORE(2)
TRACE_STORE(4)
TRACE_STORE(8)
TRACE_STORE(16)

/* Called on entering a function. */
void __sanitizer_cov_trace_pc(void) {
    update_path_hash(__builtin_return_address(0));
}
