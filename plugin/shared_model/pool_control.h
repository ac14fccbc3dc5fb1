/* The contents of GS_POOL_CONTROL_FILE, which a fuzzer pool and its drivers map. Depends only on libc. */
#ifndef GS_PLUGIN_SHARED_MODEL_POOL_CONTROL_H
#define GS_PLUGIN_SHARED_MODEL_POOL_CONTROL_H

#include <stdatomic.h>
#include <stdint.h>

/* Per step, in the fuzzers of a pool and in any libFuzzer that continues after a finding. */
constexpr double GS_DEFAULT_FUZZER_TIMEOUT_S = 1;

/* Before the pool terminates its fuzzers, it pauses their drivers between two inputs, where they have
 * recorded every crash. The pause is bounded, because a fuzzer outside the pool may map the file too. */
constexpr uint64_t GS_MAX_PAUSE_MS = 1000;

typedef struct gs_pool_control {
    _Atomic uint64_t execution_count;
    _Atomic uint64_t pause_end_time_ms; /* by CLOCK_MONOTONIC; 0 if no pause is requested */
    _Atomic uint32_t paused_count;      /* drivers that have begun the pause */
} gs_pool_control;

#endif
