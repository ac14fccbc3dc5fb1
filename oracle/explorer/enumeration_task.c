/* When the explorer enumerates concrete states. Most targets have too many, so the share starts small and
 * falls, and rises only while the rest of the search makes no progress. */
#include "oracle/explorer/explorer_internal.h"

enum {
    ENUMERATION_SLICE_STEPS = 4096,
    ENUMERATION_DECAY_STEPS = 1 << 21, /* enumeration work after which its fraction falls */
    ENUMERATION_WORK_DIVISOR = 8,      /* enumeration initially gets 1/N of the explorer's steps */
    STALL_WEIGHT = 5,                  /* extra weight of steps since the last progress */
};

void gs_explorer_disable_enumeration(gs_explorer *self) {
    self->rollouts.disabled_features[GS_FEATURE_STATE_ENUMERATION] = true;
}

void gs_explorer_detach_enumeration(gs_explorer *self) {
    self->is_enumeration_detached = true;
}

bool gs_explorer_is_enumeration_due(gs_explorer *self) {
    const gs_target *target = self->rollouts.search->target;
    if (!target->capabilities.can_hash_state ||
        self->rollouts.disabled_features[GS_FEATURE_STATE_ENUMERATION])
        return false;
    if (self->enumeration &&
        gs_state_enumeration_get_input_count(self->enumeration) != gs_target_inputs(target)) {
        g_clear_pointer(&self->enumeration, gs_state_enumeration_destroy);
        self->enumeration_work = 0;
    }
    if (self->enumeration && gs_state_enumeration_get_machine(self->enumeration))
        return false;
    uint64_t work_since_progress = target->work_units - MAX(self->rollouts.search->work_at_last_progress,
                                                            self->rollouts.work_at_new_signature);
    double work_divisor = (double)ENUMERATION_WORK_DIVISOR *
                          (1 + (double)self->enumeration_work / (double)ENUMERATION_DECAY_STEPS);
    return (double)self->enumeration_work * work_divisor <=
           (double)(self->work_units + STALL_WEIGHT * MIN(work_since_progress, self->work_units));
}

void gs_explorer_advance_enumeration(gs_explorer *self) {
    gs_search *search = self->rollouts.search;
    uint64_t start_work = search->target->work_units;
    if (!self->enumeration)
        self->enumeration = gs_state_enumeration_create(search->target);
    if (!gs_state_enumeration_visit_states(self->enumeration, ENUMERATION_SLICE_STEPS,
                                           search->memory_limit_bytes / 2)) {
        g_clear_pointer(&self->enumeration, gs_state_enumeration_destroy);
        gs_explorer_disable_enumeration(self);
    }
    self->work_units += search->target->work_units - start_work;
    self->enumeration_work += search->target->work_units - start_work;
}

const gs_mealy *gs_explorer_get_exact_machine(const gs_explorer *self) {
    const gs_target *target = self->rollouts.search->target;
    const gs_mealy *exact_machine = self->enumeration && !gs_target_has_timed_out(target)
                                        ? gs_state_enumeration_get_machine(self->enumeration)
                                        : nullptr;
    return exact_machine && exact_machine->input_count == gs_target_inputs(target) ? exact_machine : nullptr;
}
