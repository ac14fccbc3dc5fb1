/* The explorer as an equivalence oracle: the hypothesis steps alongside every rollout, and is compared with
 * the exact machine once there is one. */
#include "model/compare.h"
#include "oracle/explorer/explorer_internal.h"

/* Steps on one hypothesis before the run may stop. */
enum {
    SNAPSHOT_STALL_TIMEOUT_STEPS = 1 << 23,
    REPLAY_STALL_TIMEOUT_STEPS = 1 << 18,
    BLACK_BOX_STALL_TIMEOUT_STEPS = 1 << 12,
};

/* The first mismatch may be inside the entry's own word, so the candidate is run again from the reset. */
static bool confirm_counterexample(gs_explorer *self, gs_word *counterexample) {
    gs_search *search = self->rollouts.search;
    gs_word *candidate = &self->rollouts.counterexample_candidate;
    if (!gs_word_is_in_range(candidate, search->hypothesis->input_count))
        return false;
    if (gs_search_run_test(search, candidate->at, candidate->count, counterexample))
        return true;
    gs_target_report_inconsistency(search->target, candidate->at, candidate->count);
    return false;
}

static gs_answer find_counterexample_until(gs_explorer *self, uint64_t work_limit, gs_word *counterexample) {
    gs_rollouts *rollouts = &self->rollouts;
    gs_search *search = rollouts->search;
    while (gs_search_can_continue(search, work_limit)) {
        const gs_mealy *exact_machine = gs_explorer_get_exact_machine(self);
        if (exact_machine && exact_machine->input_count == search->hypothesis->input_count) {
            search->evidence.is_exhaustive = gs_mealy_is_equivalent(search->hypothesis, exact_machine,
                                                                    &rollouts->counterexample_candidate);
            if (search->evidence.is_exhaustive)
                return GS_FINISHED;
            rollouts->is_testing = false;
        } else if (!self->is_enumeration_detached && gs_explorer_is_enumeration_due(self)) {
            gs_explorer_advance_enumeration(self);
            continue;
        } else {
            rollouts->is_testing = true;
            gs_explorer_advance_search(self);
        }
        if (!rollouts->is_testing && confirm_counterexample(self, counterexample))
            return GS_COUNTEREXAMPLE;
    }
    return GS_NOTHING_YET;
}

static gs_answer find_counterexample(void *context, uint64_t work_limit, gs_word *counterexample) {
    gs_explorer *self = context;
    gs_search *search = self->rollouts.search;
    if (self->round != search->round) {
        self->round = search->round;
        self->work_at_round_start = self->work_units;
    }
    self->rollouts.hypothesis = search->hypothesis;
    gs_answer answer = find_counterexample_until(self, work_limit, counterexample);
    if (answer == GS_COUNTEREXAMPLE) {
        gs_state state =
            gs_mealy_run_word(search->hypothesis, 0, counterexample->at, counterexample->count - 1, nullptr);
        gs_energy_table_get_statistics(&search->energies, state)->reward++;
    }
    return answer;
}

static bool is_satisfied(void *context) {
    const gs_explorer *self = context;
    const gs_target *target = self->rollouts.search->target;
    uint64_t stall_timeout_steps = gs_target_is_expensive(target) ? BLACK_BOX_STALL_TIMEOUT_STEPS
                                   : target->capabilities.reset_cost == GS_COST_CALL
                                       ? SNAPSHOT_STALL_TIMEOUT_STEPS
                                       : REPLAY_STALL_TIMEOUT_STEPS;
    return self->round == self->rollouts.search->round &&
           self->work_units - self->work_at_round_start >= stall_timeout_steps;
}

const gs_oracle_kind gs_explorer_oracle = {
    .name = "explorer",
    .summary = "rollouts from an archive of novel states, and a visit to every state where that ends",
    .weight = 16,
    .create = gs_explorer_create,
    .find_counterexample = find_counterexample,
    .is_satisfied = is_satisfied,
    .destroy = gs_explorer_destroy,
};
