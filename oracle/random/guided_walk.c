/* A test takes one transition that is likely to be wrong, its *anchor*, and continues with a random walk that
 * is likely to propagate a state error to an output. It ends with an identifier. Undiscovered states differ
 * between systems, so stride scheduling divides the steps among several walk strategies, by their rewards.
 * The constants were fitted on models of TLS, DTLS, SSH, TCP and MQTT. */
#include "oracle/random/guided_walk.h"

#include "oracle/random/sampler.h"
#include "oracle/random/transition_weights.h"

#include <math.h>

enum {
    ANCHOR_CANDIDATE_COUNT = 7, /* the least tested candidate is chosen */
    INPUT_CANDIDATE_COUNT = 5,  /* likewise, in draw_any_input */
    PAIR_COUNTER_COUNT = 1 << 20,
    /* If the target has no cache, a round starts with unguided tests, which take less time to generate than
     * to run. */
    UNGUIDED_TEST_COUNT = 16,
    UNGUIDED_WALK_LENGTH = 16,
    MAX_IDLE_SKIP_COUNT = 4, /* slices skipped without any work, which show that no other oracle is active */
    /* Tests that a hypothesis must pass before the oracle is satisfied. */
    MIN_TESTS_PER_TRANSITION = 40,
    MIN_TEST_COUNT = 2000,
};
static const double reward_gain = 1.6;             /* scales the effect of reward on a strategy's weight */
static const double reward_decay = 0.75;           /* factor on past rewards at each counterexample */
static const double identifier_probability = 0.85; /* that a test ends with an identifier */

/* Parameters of one kind of random walk. */
typedef struct walk_strategy {
    double weight;
    double mean_length;                /* steps after the first */
    double uniform_anchor_probability; /* the anchor's input is drawn uniformly, not by weight */
    double any_input_probability;      /* a step takes any input */
    double
        reference_move_probability; /* else a move of reference_state, which an unknown state may resemble */
    double self_loop_probability;   /* else a self-loop instead of a move */
    double final_any_input_probability; /* the last step takes any input */
    double sink_stop_probability;       /* the walk ends in a sink */
} walk_strategy;

static const walk_strategy walk_strategies[] = {
    /* Mostly moves, to detect a flag that affects a later protocol phase. */
    {.weight = 0.75,
     .mean_length = 4,
     .uniform_anchor_probability = 0.03,
     .any_input_probability = 0.06,
     .reference_move_probability = 0.08,
     .self_loop_probability = 0.1,
     .final_any_input_probability = 0.95,
     .sink_stop_probability = 0.85},
    /* Mostly self-loops, many of which fit in one test. */
    {.weight = 2.3,
     .mean_length = 8,
     .uniform_anchor_probability = 0.03,
     .any_input_probability = 0.03,
     .reference_move_probability = 0.04,
     .self_loop_probability = 0.7,
     .final_any_input_probability = 0.7,
     .sink_stop_probability = 0.7},
    /* Short and unbiased, like the complete suites. */
    {.weight = 0.5,
     .mean_length = 1.5,
     .uniform_anchor_probability = 0.5,
     .any_input_probability = 0.85,
     .reference_move_probability = 0.05,
     .self_loop_probability = 0.05,
     .final_any_input_probability = 0.05,
     .sink_stop_probability = 0.8},
    /* Moves of another state, to detect silent transitions that the hypothesis models as errors. */
    {.weight = 1.5,
     .mean_length = 4,
     .uniform_anchor_probability = 0.07,
     .any_input_probability = 0.04,
     .reference_move_probability = 0.75,
     .self_loop_probability = 0.05,
     .final_any_input_probability = 0.05,
     .sink_stop_probability = 0.3},
    /* Long and unbiased, to detect a state that the hypothesis wrongly models as a sink. */
    {.weight = 0.7,
     .mean_length = 10,
     .uniform_anchor_probability = 0.4,
     .any_input_probability = 0.8,
     .reference_move_probability = 0.05,
     .self_loop_probability = 0.2,
     .final_any_input_probability = 0.1,
     .sink_stop_probability = 0.07},
};

typedef struct guided_oracle {
    gs_sampler base;
    gs_transition_weights weights;
    double virtual_times[G_N_ELEMENTS(walk_strategies)], rewards[G_N_ELEMENTS(walk_strategies)];
    uint64_t resume_work_units;              /* target->work_units at which it stops skipping slices */
    uint64_t last_skip_work_units;           /* target->work_units at the last skipped slice */
    unsigned idle_skip_count;                /* slices skipped at last_skip_work_units */
    uint64_t no_skip_round;                  /* a round in which no other oracle used the skipped slices */
    GS_VECTOR(uint32_t) anchor_counts;       /* by transition: tests with it as the anchor */
    uint8_t pair_counts[PAIR_COUNTER_COUNT]; /* by hash of a transition pair: occurrences in that order */
} guided_oracle;

/* The edge fields index basis.machine->edges. */
typedef struct walk_state {
    const walk_strategy *strategy;
    size_t anchor_edge, last_edge;
    gs_state state, reference_state;
} walk_state;

static void rebuild_weights(gs_sampler *sampler) {
    guided_oracle *self = (guided_oracle *)sampler;
    gs_transition_weights_compute(&self->weights, &sampler->basis);
    gs_resize(self->anchor_counts, sampler->basis.machine->edges.count);
}

static bool draw_bernoulli(guided_oracle *self, double probability) {
    return gs_random_draw_fraction(&self->base.search->random) < probability;
}

static size_t choose_anchor(guided_oracle *self, const walk_strategy *strategy) {
    const gs_transition_weights *weights = &self->weights;
    const gs_test_basis *basis = &self->base.basis;
    gs_random *random = &self->base.search->random;
    size_t input_count = basis->machine->input_count;
    size_t anchor_edge = 0;
    double min_load = INFINITY;
    for (int i = 0; i < ANCHOR_CANDIDATE_COUNT; i++) {
        size_t row_offset = basis->access_tree.bfs_order.at[gs_cumulative_weights_draw_index(
                                weights->anchor_states.at, weights->anchor_states.count, random)] *
                            input_count;
        if (draw_bernoulli(self, strategy->uniform_anchor_probability))
            return row_offset + gs_random_draw_below(random, input_count);
        const float *cumulative_weights = weights->anchors.at + row_offset;
        gs_symbol input = gs_cumulative_weights_draw_index(cumulative_weights, input_count, random);
        double load = (self->anchor_counts.at[row_offset + input] + 0.5) /
                      (cumulative_weights[input] - (input ? cumulative_weights[input - 1] : 0));
        if (load < min_load) {
            min_load = load;
            anchor_edge = row_offset + input;
        }
    }
    return anchor_edge;
}

static uint8_t *get_pair_counter(guided_oracle *self, size_t first_edge, size_t second_edge) {
    return &self->pair_counts[gs_mix_bits(gs_hash_combine(first_edge, second_edge)) % PAIR_COUNTER_COUNT];
}

static void increment_pair_counter(guided_oracle *self, size_t first_edge, size_t second_edge) {
    uint8_t *count = get_pair_counter(self, first_edge, second_edge);
    *count = (uint8_t)MIN(*count + 1, UINT8_MAX);
}

static gs_symbol draw_any_input(guided_oracle *self, const walk_state *walk) {
    const gs_cumulative_weights *input_weights = &self->weights.inputs;
    gs_symbol best_input = 0;
    for (int i = 0, min_load = INT_MAX; i < INPUT_CANDIDATE_COUNT && min_load > 0; i++) {
        gs_symbol input = gs_cumulative_weights_draw_index(input_weights->at, input_weights->count,
                                                           &self->base.search->random);
        size_t edge = walk->state * input_weights->count + input;
        int load =
            *get_pair_counter(self, walk->anchor_edge, edge) + *get_pair_counter(self, walk->last_edge, edge);
        if (load < min_load) {
            min_load = load;
            best_input = input;
        }
    }
    return best_input;
}

/* Returns GS_ABSENT if all weights of state in weight_table are 0. */
static gs_symbol draw_input(guided_oracle *self, const gs_cumulative_weights *weight_table, gs_state state) {
    size_t input_count = self->base.basis.machine->input_count;
    const float *cumulative_weights = weight_table->at + state * input_count;
    return cumulative_weights[input_count - 1] > 0
               ? gs_cumulative_weights_draw_index(cumulative_weights, input_count, &self->base.search->random)
               : GS_ABSENT;
}

static gs_symbol choose_input(guided_oracle *self, walk_state *walk, bool is_last_step) {
    const gs_transition_weights *weights = &self->weights;
    if ((is_last_step && draw_bernoulli(self, walk->strategy->final_any_input_probability)) ||
        draw_bernoulli(self, walk->strategy->any_input_probability))
        return draw_any_input(self, walk);
    gs_symbol input = draw_bernoulli(self, walk->strategy->reference_move_probability)
                          ? draw_input(self, &weights->moves, walk->reference_state)
                          : GS_ABSENT;
    if (input != GS_ABSENT) {
        walk->reference_state = gs_mealy_get_edge(self->base.basis.machine, walk->reference_state, input).to;
        return input;
    }
    bool use_self_loop = draw_bernoulli(self, walk->strategy->self_loop_probability);
    input = draw_input(self, use_self_loop ? &weights->self_loops : &weights->moves, walk->state);
    if (input == GS_ABSENT)
        input = draw_input(self, use_self_loop ? &weights->moves : &weights->self_loops, walk->state);
    return input == GS_ABSENT ? draw_any_input(self, walk) : input;
}

/* Takes input. Returns false if the walk ends. */
static bool advance_walk(guided_oracle *self, walk_state *walk, gs_symbol input) {
    const gs_test_basis *basis = &self->base.basis;
    size_t edge = (size_t)walk->state * basis->machine->input_count + input;
    increment_pair_counter(self, walk->anchor_edge, edge);
    if (walk->last_edge != walk->anchor_edge)
        increment_pair_counter(self, walk->last_edge, edge);
    gs_state from = walk->state;
    walk->last_edge = edge;
    walk->state = basis->machine->edges.at[edge].to;
    bool is_live_self_loop = walk->state == from && basis->state_kinds.at[from] == GS_STATE_LIVE;
    return is_live_self_loop || !draw_bernoulli(self, self->weights.in_degree_fractions.at[walk->state] *
                                                          walk->strategy->sink_stop_probability);
}

static bool is_satisfied(gs_sampler *sampler) {
    return sampler->test_count >=
           MAX(MIN_TEST_COUNT, MIN_TESTS_PER_TRANSITION * sampler->search->hypothesis->edges.count);
}

/* Once satisfied, the oracle skips its slices until the complete suite covers the horizon and the work since
 * the last progress has doubled. It does not skip if no other oracle is active. */
static bool should_skip_slice(guided_oracle *self) {
    const gs_search *search = self->base.search;
    bool is_horizon_covered = search->evidence.extra_state_count >= (int64_t)search->horizon;
    if (!is_satisfied(&self->base))
        self->resume_work_units = 2 * search->target->work_units - search->work_at_last_progress;
    if (!is_satisfied(&self->base) ||
        (is_horizon_covered && search->target->work_units >= self->resume_work_units))
        return false;
    self->idle_skip_count =
        self->last_skip_work_units == search->target->work_units ? self->idle_skip_count + 1 : 0;
    self->last_skip_work_units = search->target->work_units;
    if (self->idle_skip_count == MAX_IDLE_SKIP_COUNT)
        self->no_skip_round = search->round;
    return self->no_skip_round != search->round;
}

static bool generate_test(gs_sampler *sampler, gs_word *test) {
    guided_oracle *self = (guided_oracle *)sampler;
    gs_test_basis *basis = &sampler->basis;
    if (should_skip_slice(self))
        return false;
    sampler->tag = GS_ABSENT;
    if (!sampler->search->target->tree && sampler->test_count < UNGUIDED_TEST_COUNT) {
        const gs_access_tree *access_tree = &sampler->search->view.access;
        gs_access_tree_append_sequence(
            access_tree,
            access_tree->bfs_order.at[gs_sampler_draw_below(sampler, access_tree->bfs_order.count)], test);
        gs_sampler_append_random_inputs(sampler, UNGUIDED_WALK_LENGTH, test);
        return true;
    }
    uint32_t strategy_index = 0;
    for (uint32_t i = 1; i < G_N_ELEMENTS(walk_strategies); i++)
        if (self->virtual_times[i] < self->virtual_times[strategy_index])
            strategy_index = i;
    walk_state walk = {.strategy = &walk_strategies[strategy_index],
                       .reference_state =
                           basis->live_states.at[gs_sampler_draw_below(sampler, basis->live_states.count)]};
    walk.last_edge = walk.anchor_edge = choose_anchor(self, walk.strategy);
    walk.state = basis->machine->edges.at[walk.anchor_edge].to;
    self->anchor_counts.at[walk.anchor_edge]++;
    sampler->tag = strategy_index;
    sampler->origin_state = (gs_state)(walk.anchor_edge / basis->machine->input_count);
    gs_access_tree_append_sequence(&basis->access_tree, sampler->origin_state, test);
    gs_push(*test, (gs_symbol)(walk.anchor_edge % basis->machine->input_count));

    for (size_t remaining_steps = 1 + gs_sampler_draw_length(sampler, walk.strategy->mean_length);
         remaining_steps > 0; remaining_steps--) {
        gs_symbol input = choose_input(self, &walk, remaining_steps == 1);
        gs_push(*test, input);
        if (!advance_walk(self, &walk, input))
            break;
    }
    if (draw_bernoulli(self, identifier_probability))
        gs_test_basis_append_random_identifier(basis, GS_IDENTIFY_ADAPTIVE, walk.state,
                                               &sampler->search->random, test);
    self->virtual_times[strategy_index] +=
        (double)(test->count + 1) /
        (walk.strategy->weight * (1 + reward_gain * self->rewards[strategy_index]));
    return true;
}

static void update_rewards(gs_sampler *sampler, uint32_t strategy_index) {
    guided_oracle *self = (guided_oracle *)sampler;
    for (size_t i = 0; i < G_N_ELEMENTS(walk_strategies); i++)
        self->rewards[i] = self->rewards[i] * reward_decay + (i == strategy_index ? 1 - reward_decay : 0);
}

static void clear_generator(gs_sampler *sampler) {
    gs_transition_weights_free(&((guided_oracle *)sampler)->weights);
    gs_release(((guided_oracle *)sampler)->anchor_counts);
}

const gs_oracle_kind gs_guided_oracle =
    GS_SAMPLER_KIND("guided", "random walks, weighted toward transitions that are likely to be wrong", 12,
                    .generate_test = generate_test, .use_basis = true, .struct_size = sizeof(guided_oracle),
                    .on_basis_rebuilt = rebuild_weights, .on_counterexample = update_rewards,
                    .clear_generator = clear_generator, .is_satisfied = is_satisfied);
