#include "oracle/conformance/partial_oracle.h"

#include "oracle/conformance/complete_oracles.h"
#include "oracle/conformance/partial_suite.h"

enum {
    /* A suite grows exponentially with the compatible states. Once its infixes are longer than a complete
     * machine would need, the run may stop after this many tests, without a bound. */
    TEST_BUDGET = 1 << 17,
    EXPENSIVE_TEST_BUDGET = 1 << 12,
    MAX_WALK_LENGTH = 16,
};

typedef struct partial_oracle {
    gs_search *search;
    gs_partial_suite suite;
    gs_word word;
    uint64_t test_count;
    bool is_exhausted; /* every specified word has passed */
} partial_oracle;

static void *create_oracle(gs_search *search, const gs_oracle_kind *) {
    partial_oracle *self = g_new0(partial_oracle, 1);
    self->search = search;
    return self;
}

/* Returns a specified input of `state`, or GS_ABSENT if it has none. */
static gs_symbol draw_specified_input(const gs_mealy *machine, gs_state state, gs_random *random) {
    gs_symbol chosen_input = GS_ABSENT;
    uint32_t specified_count = 0;
    for (gs_symbol input = 0; input < machine->input_count; input++)
        if (gs_mealy_has_edge(machine, state, input) && gs_random_draw_below(random, ++specified_count) == 0)
            chosen_input = input;
    return chosen_input;
}

/* The walks of the other oracles end at the first missing transition, so few of them are long. */
static void append_random_walk(partial_oracle *self) {
    const gs_mealy *machine = self->suite.basis.machine;
    gs_random *random = &self->search->random;
    gs_state state = gs_mealy_run_word(machine, 0, self->word.at, self->word.count, nullptr);
    for (uint32_t length = gs_random_draw_below(random, MAX_WALK_LENGTH + 1); length > 0; length--) {
        gs_symbol input = draw_specified_input(machine, state, random);
        if (input == GS_ABSENT)
            return;
        gs_push(self->word, input);
        state = gs_mealy_get_edge(machine, state, input).to;
    }
}

static void finish_suite(partial_oracle *self) {
    uint32_t extra_state_count = self->suite.extra_state_count;
    self->is_exhausted = !self->suite.has_pruned_infix;
    self->search->evidence.extra_state_count =
        (int)MAX(extra_state_count, self->is_exhausted ? self->search->horizon : 0);
    gs_partial_suite_restart(&self->suite, extra_state_count + 1);
}

static gs_answer find_counterexample(void *context, uint64_t work_limit, gs_word *counterexample) {
    partial_oracle *self = context;
    gs_search *search = self->search;
    bool has_failed = false;
    while (!has_failed && !self->is_exhausted && gs_search_can_continue(search, work_limit)) {
        if (!gs_partial_suite_next_test(&self->suite, &self->word)) {
            finish_suite(self);
            continue;
        }
        append_random_walk(self);
        self->test_count++;
        search->is_proving = true;
        has_failed = gs_search_run_test(search, self->word.at, self->word.count, counterexample);
        search->is_proving = false;
        if (has_failed || gs_target_is_stopped(search->target)) /* the test has not passed */
            gs_partial_suite_restart(&self->suite, self->suite.extra_state_count);
    }
    return has_failed ? GS_COUNTEREXAMPLE : self->is_exhausted ? GS_FINISHED : GS_NOTHING_YET;
}

static bool is_satisfied(void *context) {
    const partial_oracle *self = context;
    const gs_search *search = self->search;
    const gs_capabilities *capabilities = &search->target->capabilities;
    bool is_fast = capabilities->reset_cost == GS_COST_CALL || capabilities->is_simulated;
    return search->evidence.extra_state_count >= (int64_t)search->horizon ||
           (self->suite.infix_length > (uint64_t)search->horizon + 1 &&
            self->test_count >= (is_fast ? TEST_BUDGET : EXPENSIVE_TEST_BUDGET));
}

static void destroy_oracle(void *context) {
    partial_oracle *self = context;
    gs_partial_suite_clear(&self->suite);
    gs_word_free(&self->word);
    g_free(self);
}

static const gs_oracle_kind partial_oracle_kind = {
    .name = "state-counting",
    .weight = 2,
    .create = create_oracle,
    .find_counterexample = find_counterexample,
    .is_satisfied = is_satisfied,
    .destroy = destroy_oracle,
};

/* They are variants of one implementation. */
static bool is_complete_oracle(const gs_oracle_kind *kind) {
    return kind->create == gs_w_oracle.create;
}

void gs_oracle_use_partial_suite(gs_oracle *oracle, const gs_mealy *specification) {
    size_t kept_count = 0;
    for (size_t i = 0; i < oracle->stages.count; i++) {
        gs_chain_stage stage = oracle->stages.at[i];
        if (is_complete_oracle(stage.kind))
            stage.kind->destroy(stage.instance);
        else
            oracle->stages.at[kept_count++] = stage;
    }
    if (kept_count == oracle->stages.count)
        return;
    oracle->stages.count = oracle->stride_clients.count = kept_count;
    partial_oracle *self = gs_oracle_append_stage(oracle, &partial_oracle_kind);
    gs_partial_suite_init(&self->suite, specification, 1);
}
