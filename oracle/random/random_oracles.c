#include "oracle/random/random_oracles.h"

#include "oracle/random/sampler.h"
#include "targets/tree_lookup.h"

#include <math.h>

/* Lengths, in inputs. */
enum {
    MEAN_WALK_LENGTH = 10,
    MAX_RANDOM_WORD_LENGTH = 30,
    MEAN_INFIX_LENGTH = 3,
    STATE_PREFIX_WALK_LENGTH = 12,
    FOCUS_WALK_LENGTH = 20,
    LEAF_WALK_LENGTH = 5
};
static const double pac_epsilon = 0.001, pac_delta = 0.001;
static const double self_loop_probability = 0.2; /* for each step of transition focus */

static bool generate_random_walk(gs_sampler *sampler, gs_word *test) {
    gs_sampler_append_random_inputs(sampler, 1 + gs_sampler_draw_length(sampler, MEAN_WALK_LENGTH), test);
    return true;
}

static bool generate_random_word(gs_sampler *sampler, gs_word *test) {
    gs_sampler_append_random_inputs(sampler, 1 + gs_sampler_draw_below(sampler, MAX_RANDOM_WORD_LENGTH),
                                    test);
    return true;
}

/* Angluin's sample size for the hypothesis of this round. */
static bool is_pac_satisfied(gs_sampler *sampler) {
    return (double)sampler->test_count >=
           (-log(pac_delta) + (double)(sampler->search->round + 1) * M_LN2) / pac_epsilon;
}

static bool generate_pac_test(gs_sampler *sampler, gs_word *test) {
    return !is_pac_satisfied(sampler) && generate_random_word(sampler, test);
}

static bool generate_identifier_test(gs_sampler *sampler, gs_identification_method method, gs_word *test) {
    gs_sampler_append_access_sequence(sampler, test);
    gs_sampler_append_random_inputs(sampler, 1 + gs_sampler_draw_length(sampler, MEAN_INFIX_LENGTH), test);
    gs_sampler_append_identifier(sampler, method, test);
    return true;
}

static bool generate_random_w_test(gs_sampler *sampler, gs_word *test) {
    return generate_identifier_test(sampler, GS_IDENTIFY_CHARACTERIZING_SET, test);
}

static bool generate_random_wp_test(gs_sampler *sampler, gs_word *test) {
    return generate_identifier_test(
        sampler, gs_sampler_draw_below(sampler, 2) ? GS_IDENTIFY_CHARACTERIZING_SET : GS_IDENTIFY_HARMONIZED,
        test);
}

static bool generate_random_hads_test(gs_sampler *sampler, gs_word *test) {
    return generate_identifier_test(sampler, GS_IDENTIFY_ADAPTIVE, test);
}

static bool generate_state_prefix_test(gs_sampler *sampler, gs_word *test) {
    gs_sampler_append_access_sequence(sampler, test);
    gs_sampler_append_random_inputs(sampler, STATE_PREFIX_WALK_LENGTH, test);
    return true;
}

static bool generate_transition_focus_test(gs_sampler *sampler, gs_word *test) {
    const gs_mealy *machine = sampler->search->hypothesis;
    for (gs_state state = 0; test->count < FOCUS_WALK_LENGTH;
         state = gs_mealy_get_edge(machine, state, gs_last(*test)).to) {
        bool use_self_loop = gs_random_draw_fraction(&sampler->search->random) < self_loop_probability;
        gs_sampler_append_random_inputs(sampler, 1, test);
        for (gs_symbol input = 0, candidate_count = 0; input < machine->input_count; input++)
            if ((gs_mealy_get_edge(machine, state, input).to == state) == use_self_loop &&
                gs_sampler_draw_below(sampler, ++candidate_count) == 0)
                gs_last(*test) = input;
    }
    return true;
}

/* Without an observation tree, the access sequences are the only words known to have been queried. */
static bool generate_cache_based_test(gs_sampler *sampler, gs_word *test) {
    const gs_tree *tree = sampler->search->target->tree;
    if (tree) {
        uint32_t node = 0;
        while (tree->nodes.at[node].first_child != GS_ABSENT) {
            uint32_t candidate_count = 0;
            for (uint32_t child = tree->nodes.at[node].first_child; child != GS_ABSENT;
                 child = tree->nodes.at[child].next_sibling)
                if (gs_sampler_draw_below(sampler, ++candidate_count) == 0)
                    node = child;
        }
        gs_tree_append_word(tree, gs_tree_is_terminal(tree, node) ? tree->nodes.at[node].parent : node, test);
        /* Walks from leaves alone would never add a branch near the root. */
        if (gs_sampler_draw_below(sampler, 4) == 0)
            test->count = gs_sampler_draw_below(sampler, test->count + 1);
        /* The tree may contain an input that is not in the hypothesis's alphabet yet. */
        for (size_t i = 0; i < test->count; i++)
            if (test->at[i] >= sampler->search->hypothesis->input_count)
                test->count = i;
    } else {
        gs_sampler_append_access_sequence(sampler, test);
    }
    gs_sampler_append_random_inputs(sampler, LEAF_WALK_LENGTH, test);
    return true;
}

const gs_oracle_kind gs_random_walk_oracle =
    GS_SAMPLER_KIND("random-walk", "random inputs, with a reset at random intervals", 2,
                    .generate_test = generate_random_walk);
const gs_oracle_kind gs_random_word_oracle = GS_SAMPLER_KIND("random-word", "random words of 1 to 30 inputs",
                                                             2, .generate_test = generate_random_word);
const gs_oracle_kind gs_pac_oracle =
    GS_SAMPLER_KIND("pac", "enough random words for an error below 0.1%, with 99.9% confidence", 2,
                    .generate_test = generate_pac_test, .is_satisfied = is_pac_satisfied);
const gs_oracle_kind gs_random_w_oracle =
    GS_SAMPLER_KIND("random-w", "an access sequence, random inputs and any separating sequence", 2,
                    .generate_test = generate_random_w_test, .use_basis = true);
const gs_oracle_kind gs_random_wp_oracle = GS_SAMPLER_KIND(
    "random-wp", "as random-w, but half of the tests end with one of the state's own sequences", 2,
    .generate_test = generate_random_wp_test, .use_basis = true);
const gs_oracle_kind gs_random_hads_oracle =
    GS_SAMPLER_KIND("random-hads", "as random-w, ending with a hybrid adaptive distinguishing sequence", 2,
                    .generate_test = generate_random_hads_test, .use_basis = true);
const gs_oracle_kind gs_state_prefix_oracle = GS_SAMPLER_KIND("state-prefix", "a random walk from each state",
                                                              2, .generate_test = generate_state_prefix_test);
const gs_oracle_kind gs_transition_focus_oracle =
    GS_SAMPLER_KIND("transition-focus", "random walks that mostly move to another state", 2,
                    .generate_test = generate_transition_focus_test);
const gs_oracle_kind gs_cache_based_oracle =
    GS_SAMPLER_KIND("cache-based", "a random walk from a leaf of the observation tree", 2,
                    .generate_test = generate_cache_based_test);
