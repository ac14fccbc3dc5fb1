/* The interface between the runtime, which is linked into every built target, and the host that loads it.
 *
 * All of the runtime's state is in the section gs_runtime, which snapshots exclude. A target with a different
 * GS_RUNTIME_VERSION is rejected. */
#ifndef GS_TARGETS_RUNTIME_RUNTIME_H
#define GS_TARGETS_RUNTIME_RUNTIME_H

#include "base/libc/limits.h"

#include <greystate/harness.h>
#include <stdarg.h>
#include <stdio.h>

#define GS_RUNTIME_STATE __attribute__((section("gs_runtime")))
#define GS_RUNTIME_ENTRY "gs_runtime_open"
#define GS_CONSTRUCTORS_ENTRY                                                                                \
    "gs_runtime_run_constructors" /* optional; only under snapshots does it run any */

enum {
    GS_RUNTIME_VERSION = 1,
    GS_MAX_PATH_STORES = 64,       /* stores of one step that contribute to store_path_hash */
    GS_NARROW_STORE_CAPACITY = 16, /* ring buffer of the latest 1-byte and 2-byte stores */
    GS_HEAP_BYTES = 1 << 30,
};

typedef struct gs_span {
    uint8_t *start, *end;
} gs_span;

/* The header of the arena that backs malloc in snapshot mode. Offsets are relative to the header. Every byte
 * outside allocated blocks and the headers of free blocks is zero. */
typedef struct gs_heap {
    uint64_t top;
    uint64_t first_free; /* 0 for none */
} gs_heap;

/* A load or a store. */
struct gs_memory_access {
    const uint8_t *address;
    size_t size;
};

typedef struct gs_logged_comparison {
    struct gs_memory_access load;
    uint32_t code_offset;
    int32_t operand, constant;
} gs_logged_comparison;

/* What the runtime needs of libc but must not import, since the imports decide whether a target has
 * snapshots and whether errno is part of them. */
typedef struct gs_host_services {
    /* The heap for blocks that the arena declines. A pointer must pass owns_block. */
    struct gs_overflow_heap *overflow_heap;
    void *(*allocate_block)(struct gs_overflow_heap *heap, size_t size, bool needs_zeros);
    bool (*owns_block)(struct gs_overflow_heap *heap, const void *pointer);
    void *(*resize_block)(struct gs_overflow_heap *heap, void *pointer, size_t size);
    void (*free_block)(struct gs_overflow_heap *heap, void *pointer);
    int *(*get_errno_address)(void);
} gs_host_services;

typedef struct gs_runtime {
    /* Set by the runtime. */
    uint32_t version, reset_mode;
    const gs_input *inputs;
    uint32_t input_count;
    void (*init)(void), (*reset)(void); /* may be NULL */
    void (*step)(unsigned input, const uint8_t *data, size_t size);
    /* Optional: receives the target's stdio output. */
    void (*print)(FILE *stream, const char *format, va_list arguments);
    uint8_t *data_start;                         /* start of the target's variables */
    gs_span runtime_section, counters, pc_table; /* writable sections that are not the target's state */

    /* Set by the host. */
    void (*abort_step)(const void *return_address); /* never returns; the label is in `output` */
    char *output;                                   /* GS_MAX_OUTPUT_BYTES + 1 bytes */
    gs_heap *heap;
    gs_logged_comparison *comparisons;
    size_t comparison_capacity;

    /* Written during a step. */
    uint64_t store_path_hash;
    uint64_t store_count;
    size_t output_size; /* above GS_MAX_OUTPUT_BYTES if the output was truncated */
    uint64_t heap_peak;
    struct gs_memory_access narrow_stores[GS_NARROW_STORE_CAPACITY];
    size_t comparison_count;
    bool has_hints;
    uint32_t arena_work_units; /* of the allocator, in this step */
    const char *report;        /* set before abort_step: the text of a failed assertion or heap check */
    const gs_host_services *services; /* set by the host */
    alignas(32) int32_t hints[GS_HINT_SLOTS];
} gs_runtime;

static_assert(offsetof(gs_runtime, hints) == 480, "a change of layout needs a new GS_RUNTIME_VERSION");

/* Written by `build` for each shared object. */
typedef struct gs_runtime_config {
    void (*adapt)(gs_runtime *runtime, size_t input_table_size);
    size_t input_table_size; /* the size of gs_inputs, or of a RERS problem's inputs */
    uint32_t reset_mode;
} gs_runtime_config;

/* Internal to the runtime. */

extern gs_runtime gs_runtime_instance __attribute__((visibility("hidden")));
extern const gs_runtime_config gs_config;

gs_runtime *gs_runtime_open(void) __attribute__((visibility("default")));
void gs_runtime_run_constructors(void) __attribute__((visibility("default")));
void gs_adapt_harness(gs_runtime *runtime, size_t input_table_size);
void gs_adapt_rers(gs_runtime *runtime, size_t input_table_size);

/* Adds one part to the step's output. */
void gs_runtime_append_output(const char *text, size_t size);
void gs_runtime_format_output(const char *format, va_list arguments);
/* Ends the run with a finding. If return_address is NULL, its location is the target's innermost frame. */
[[noreturn]] void gs_runtime_report_finding(const void *return_address, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Ends the run as abort would, after printing `report`, which must be static. */
[[noreturn]] void gs_runtime_abort(const void *return_address, const char *report);
[[noreturn]] void __wrap___assert_fail(const char *expression, const char *file, unsigned line,
                                       const char *function);

#endif
