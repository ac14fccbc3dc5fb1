/* The contents of GS_STATE_STATISTICS_FILE, through which the fuzzers report to the energy schedule. The
 * fuzzers add to the counters, and the bridge takes what they have added. Depends only on libc. */
#ifndef GS_PLUGIN_SHARED_MODEL_STATE_STATISTICS_H
#define GS_PLUGIN_SHARED_MODEL_STATE_STATISTICS_H

#include <stdatomic.h>
#include <stdint.h>

enum {
    GS_COUNTED_STATE_COUNT = 1 << 17, /* later states are not counted */
    GS_BEHAVIOR_SET_SIZE = 1 << 16,
    GS_REWARD_UNIT = 1 << 10, /* the reward for one new behavior */
};

typedef struct gs_state_counters {
    _Atomic uint32_t selection_count; /* mutants that start in this state */
    _Atomic uint32_t spent_steps;     /* their total length */
    _Atomic uint32_t hit_count;       /* executions in which this state is the first of its class */
    _Atomic uint32_t reward;
} gs_state_counters;

typedef struct gs_state_statistics {
    gs_state_counters states[GS_COUNTED_STATE_COUNT];
    /* A set of hashes, so that all fuzzers together reward each behavior once. */
    _Atomic bool has_behavior[GS_BEHAVIOR_SET_SIZE];
} gs_state_statistics;

/* Maps the file at path, and with should_create allocates it first. Returns NULL and sets errno on failure.
 */
gs_state_statistics *gs_state_statistics_map(const char *path, bool should_create);
/* statistics may be NULL. */
void gs_state_statistics_unmap(gs_state_statistics *statistics);

/* Returns NULL if statistics is NULL or state is not counted. */
static inline gs_state_counters *gs_state_statistics_get_counters(gs_state_statistics *statistics,
                                                                  uint32_t state) {
    return statistics && state < GS_COUNTED_STATE_COUNT ? &statistics->states[state] : nullptr;
}

static inline void gs_counter_add(_Atomic uint32_t *counter, uint32_t amount) {
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

#endif
