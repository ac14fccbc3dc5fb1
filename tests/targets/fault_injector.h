/* A simulated target with noise and lasting changes, and a learning loop that repairs it. */
#ifndef GS_TESTS_TARGETS_FAULT_INJECTOR_H
#define GS_TESTS_TARGETS_FAULT_INJECTOR_H

#include "learner/learner.h"
#include "model/compare.h"
#include "oracle/chain.h"
#include "targets/backends/simulated_backend.h"
#include "targets/wrappers/nondeterminism.h"
#include "targets/wrappers/wrapper.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

typedef enum injection_kind {
    WRONG_OUTPUT,
    DROPPED_INPUT,
    SPURIOUS_CRASH,
    ARBITRARY_OUTPUT,
    RANDOM_OUTPUT
} injection_kind;

/* A wrapper that injects faults into steps of the inner back end. */
typedef struct fault_injector {
    gs_backend base;
    injection_kind kind;
    uint32_t mean_interval;  /* mean number of steps per random fault; 0 for none */
    uint64_t injection_step; /* the step of a single fault, counted from 1 */
    /* From reset change_reset on, counted from 1, executions run changed_machine in place of the inner back
     * end. Its outputs are numbered as the target's. */
    const gs_mealy *changed_machine;
    uint64_t change_reset;
    uint64_t ramp_reset_count;    /* resets over which the share of such executions rises from 0 to 1 */
    uint64_t restart_reset_count; /* resets after which they are counted from 1 again; 0 for never */
    uint64_t cancellation_reset;  /* the reset that sends a signal to the target's token */
    volatile sig_atomic_t signal_count;

    uint64_t step_count, reset_count;
    gs_state changed_state; /* GS_ABSENT while the inner back end runs */
    gs_random random;
    gs_symbol previous_input;
    gs_word last_outputs; /* the last run's outputs */
} fault_injector;

static void reset_backend(gs_backend *backend) {
    fault_injector *self = (fault_injector *)backend;
    self->previous_input = 0;
    self->reset_count = self->reset_count == self->restart_reset_count ? 1 : self->reset_count + 1;
    self->signal_count += self->reset_count == self->cancellation_reset;
    bool is_changed =
        self->changed_machine &&
        self->reset_count >=
            self->change_reset + gs_random_draw_below(&self->random, self->ramp_reset_count + 1);
    self->changed_state = is_changed ? 0 : GS_ABSENT;
    backend->inner->ops->reset(backend->inner);
}

static gs_symbol run_step(fault_injector *self, gs_symbol input) {
    gs_symbol output = GS_NONE;
    if (self->changed_state == GS_ABSENT) {
        self->base.inner->ops->run(self->base.inner, &input, 1, nullptr, &output);
    } else {
        self->changed_state = gs_mealy_step(self->changed_machine, self->changed_state, input, &output);
        self->base.target->step_count++;
    }
    return output;
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    fault_injector *self = (fault_injector *)backend;
    self->last_outputs.count = 0;
    for (bool should_stop = false; self->last_outputs.count < count && !should_stop;) {
        size_t step_index = self->last_outputs.count;
        bool should_inject =
            ++self->step_count == self->injection_step ||
            (self->mean_interval && gs_random_draw_one_in(&self->random, self->mean_interval));
        should_inject &=
            self->kind != RANDOM_OUTPUT || (self->previous_input == 1 && inputs[step_index] == 2);
        self->previous_input = inputs[step_index];
        gs_symbol output = GS_NONE;
        if (!should_inject || self->kind != DROPPED_INPUT)
            output = run_step(self, inputs[step_index]);
        if (should_inject && self->kind == ARBITRARY_OUTPUT)
            output = GS_HALTED + 1 +
                     gs_random_draw_below(&self->random,
                                          gs_names_get_count(backend->target->outputs) - GS_HALTED - 1);
        else if (should_inject)
            output = self->kind == SPURIOUS_CRASH && outputs ? GS_NONE | GS_TERMINAL_FLAG : GS_NONE;
        if (outputs)
            outputs[step_index] = output;
        gs_push(self->last_outputs, output);
        should_stop = gs_should_stop_run(output, expected, step_index);
    }
    return self->last_outputs.count;
}

static gs_step_feedback get_feedback(gs_backend *backend, size_t step_index) {
    const gs_word *last_outputs = &((fault_injector *)backend)->last_outputs;
    return (gs_step_feedback){
        .store_path_hash = step_index < last_outputs->count ? last_outputs->at[step_index] : GS_ABSENT};
}

static void destroy_backend(gs_backend *backend) {
    gs_word_free(&((fault_injector *)backend)->last_outputs);
    g_free(backend);
}

static inline gs_target *open_faulty_target(const gs_mealy *machine, fault_injector injector,
                                            bool use_cache) {
    static const gs_backend_ops ops = {
        .reset = reset_backend, .run = run_inputs, .destroy = destroy_backend, .get_feedback = get_feedback};
    gs_target *target = gs_simulated_target_open(machine, &(gs_fault){});
    require(target);
    gs_target_push_backend(target, g_memdup2(&injector, sizeof injector), &ops);
    gs_cost cost = use_cache ? GS_COST_EXTERNAL : GS_COST_ROUND_TRIP;
    target->capabilities.step_cost = target->capabilities.reset_cost = cost;
    target->capabilities.is_simulated = false;
    gs_target_add_default_wrappers(target);
    gs_nondeterminism_watch_target(target, nullptr);
    return target;
}

static inline fault_injector *get_injector(const gs_target *target) {
    return (fault_injector *)gs_target_find_backend(target, run_inputs);
}

/* Learns until the audit passes. Returns NULL if the target stops first. */
static inline gs_mealy *try_learn_model(gs_target *target) {
    g_autoptr(gs_learner) learner = gs_learner_create(target, target->tree ? nullptr : "ttt", &(gs_fault){});
    g_autoptr(gs_oracle) oracle = gs_oracle_create(target, nullptr, &(gs_fault){});
    gs_word word = {};
    bool has_passed = false;
    while (!has_passed && !gs_target_is_stopped(target)) {
        const gs_mealy *hypothesis = gs_learner_hypothesis(learner);
        uint64_t revision = hypothesis->revision;
        gs_answer result = gs_oracle_find(oracle, hypothesis, 1000, &word, &(gs_fault){});
        has_passed = result == GS_FINISHED && gs_nondeterminism_audit_hypothesis(target, hypothesis, &word);
        if (!has_passed && result != GS_NOTHING_YET && gs_learner_refine(learner, &word, &(gs_fault){}) &&
            hypothesis->revision == revision)
            gs_target_report_inconsistency(target, word.at, word.count);
    }
    gs_word_free(&word);
    return has_passed ? gs_mealy_copy(gs_learner_hypothesis(learner)) : nullptr;
}

static inline gs_mealy *learn_model(gs_target *target, gs_fault *fault) {
    gs_mealy *model = nullptr;
    while (!(model = try_learn_model(target)) && gs_nondeterminism_repair_target(target, fault) &&
           !gs_target_is_stopped(target))
        continue;
    return model;
}

static inline void assert_learns_exact_model(gs_target *target, const gs_mealy *machine) {
    gs_fault fault = {};
    g_autoptr(gs_mealy) model = learn_model(target, &fault);
    assert_string_equal(fault.text, "");
    g_autoptr(gs_mealy) expected =
        gs_mealy_translate(machine, target->alphabet->names, target->outputs, &fault);
    assert_true(gs_mealy_is_equivalent(model, expected, nullptr));
}

#endif
