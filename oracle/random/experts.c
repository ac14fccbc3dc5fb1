/* A mixture of experts: access-step-identify tests whose infixes come from small sub-alphabets. Each expert
 * proposes a sub-alphabet for a state, and EXP3 weights favour the experts that have found counterexamples,
 * over all rounds. */
#include "oracle/random/history_oracles.h"

#include "oracle/random/sampler.h"

#include <math.h>

enum {
    EXPERT_ALL_INPUTS,
    EXPERT_ACTIVE, /* inputs that lead from some state to a different non-sink state */
    EXPERT_FUTURE, /* inputs active within LOOKAHEAD_DEPTH steps of the origin state */
    EXPERT_NEWEST, /* inputs active in the NEWEST_STATE_COUNT newest states */
    EXPERT_COUNT
};
enum { LOOKAHEAD_DEPTH = 3, NEWEST_STATE_COUNT = 5, MEAN_INFIX_LENGTH = 3 };
static const double exploration_rate = 0.2;

typedef struct experts_oracle {
    gs_sampler base;
    double log_weights[EXPERT_COUNT];
    gs_word alphabets[EXPERT_COUNT];
    gs_word active_inputs;
} experts_oracle;

/* Appends the inputs that are active in state to alphabet. Returns the successor for a random one of them, or
 * state if there is none. */
static gs_state append_active_inputs(experts_oracle *self, gs_state state, gs_word *alphabet) {
    const gs_test_basis *basis = &self->base.basis;
    gs_state successor = state;
    for (gs_symbol input = 0, candidate_count = 0; input < basis->machine->input_count; input++) {
        gs_state to = gs_mealy_get_edge(basis->machine, state, input).to;
        if (to != state && basis->state_kinds.at[to] == GS_STATE_LIVE) {
            gs_push(*alphabet, input);
            if (gs_sampler_draw_below(&self->base, ++candidate_count) == 0)
                successor = to;
        }
    }
    return successor;
}

static void rebuild_alphabets(gs_sampler *sampler) {
    experts_oracle *self = (experts_oracle *)sampler;
    const gs_test_basis *basis = &sampler->basis;
    g_autofree bool *is_active = g_new0(bool, basis->machine->input_count);
    for (int expert = 0; expert < EXPERT_COUNT; expert++)
        self->alphabets[expert].count = 0;
    for (size_t i = 0; i < basis->live_states.count; i++) {
        gs_state state = basis->live_states.at[i];
        self->active_inputs.count = 0;
        append_active_inputs(self, state, &self->active_inputs);
        for (size_t j = 0; j < self->active_inputs.count; j++)
            is_active[self->active_inputs.at[j]] = true;
        if (state + NEWEST_STATE_COUNT >= basis->machine->state_count)
            gs_word_append(&self->alphabets[EXPERT_NEWEST], self->active_inputs.at,
                           self->active_inputs.count);
    }
    for (gs_symbol input = 0; input < basis->machine->input_count; input++)
        if (is_active[input])
            gs_push(self->alphabets[EXPERT_ACTIVE], input);
}

static double get_expert_probability(const experts_oracle *self, uint32_t expert) {
    double total = 0;
    for (int other = 0; other < EXPERT_COUNT; other++)
        total += exp(self->log_weights[other] - self->log_weights[expert]);
    return (1 - exploration_rate) / total + exploration_rate / (double)EXPERT_COUNT;
}

static bool generate_test(gs_sampler *sampler, gs_word *test) {
    experts_oracle *self = (experts_oracle *)sampler;
    uint32_t expert = 0;
    for (double remaining = gs_random_draw_fraction(&sampler->search->random); expert + 1 < EXPERT_COUNT;
         expert++) {
        remaining -= get_expert_probability(self, expert);
        if (remaining < 0)
            break;
    }
    gs_sampler_append_access_sequence(sampler, test);
    gs_word *alphabet = &self->alphabets[expert];
    if (expert == EXPERT_FUTURE) {
        alphabet->count = 0;
        for (gs_state state = sampler->origin_state, step = 0; step < LOOKAHEAD_DEPTH; step++)
            state = append_active_inputs(self, state, alphabet);
    }
    gs_sampler_append_random_inputs(sampler, 1, test);
    for (size_t remaining = gs_sampler_draw_length(sampler, MEAN_INFIX_LENGTH); remaining > 0; remaining--) {
        if (alphabet->count)
            gs_push(*test, alphabet->at[gs_sampler_draw_below(sampler, alphabet->count)]);
        else
            gs_sampler_append_random_inputs(sampler, 1, test);
    }
    gs_sampler_append_identifier(sampler, GS_IDENTIFY_HARMONIZED, test);
    sampler->tag = expert;
    return true;
}

static void reward_expert(gs_sampler *sampler, uint32_t expert) {
    experts_oracle *self = (experts_oracle *)sampler;
    self->log_weights[expert] +=
        exploration_rate / (get_expert_probability(self, expert) * (double)EXPERT_COUNT);
}

static void clear_generator(gs_sampler *sampler) {
    experts_oracle *self = (experts_oracle *)sampler;
    for (int expert = 0; expert < EXPERT_COUNT; expert++)
        gs_word_free(&self->alphabets[expert]);
    gs_word_free(&self->active_inputs);
}

const gs_oracle_kind gs_experts_oracle = GS_SAMPLER_KIND(
    "experts", "a mixture of experts that each propose a sub-alphabet", 2, .generate_test = generate_test,
    .use_basis = true, .struct_size = sizeof(experts_oracle), .on_basis_rebuilt = rebuild_alphabets,
    .on_counterexample = reward_expert, .clear_generator = clear_generator);
