#include "plugin/driver/state_accounting.h"

#include "base/libc/random.h"

void gs_state_accounting_start_execution(gs_state_accounting *accounting, const gs_model_reader *reader) {
    accounting->execution_number++;
    accounting->path_length = 0;
    gs_state_accounting_enter_state(accounting, reader, 0);
}

/* As in AFL++, a hit is an execution and not a step, so the length of a cycle's repetition does not count. */
void gs_state_accounting_enter_state(gs_state_accounting *accounting, const gs_model_reader *reader,
                                     uint32_t state) {
    accounting->path[accounting->path_length++ % GS_REWARDED_STATE_COUNT] = state;
    uint32_t *last_number = &accounting->last_execution_numbers[reader->model->state_classes[state]];
    if (*last_number == accounting->execution_number)
        return;
    *last_number = accounting->execution_number;
    gs_state_counters *counters = gs_state_statistics_get_counters(reader->statistics, state);
    if (counters)
        gs_counter_add(&counters->hit_count, 1);
}

/* The last state gets half of the reward, and each earlier one half of the rest. */
void gs_state_accounting_report_behavior(const gs_state_accounting *accounting, const gs_model_reader *reader,
                                         uint64_t behavior_key) {
    if (!reader->statistics)
        return;
    _Atomic bool *is_known =
        &reader->statistics->has_behavior[gs_mix_bits(behavior_key) % GS_BEHAVIOR_SET_SIZE];
    if (*is_known || atomic_exchange(is_known, true))
        return;
    for (uint32_t distance = 1; distance <= GS_REWARDED_STATE_COUNT && distance <= accounting->path_length;
         distance++) {
        gs_state_counters *counters = gs_state_statistics_get_counters(
            reader->statistics,
            accounting->path[(accounting->path_length - distance) % GS_REWARDED_STATE_COUNT]);
        if (counters)
            gs_counter_add(&counters->reward, GS_REWARD_UNIT >> distance);
    }
}
