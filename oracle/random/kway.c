/* K-way coverage for k = 2: of pairs of states in one test, and of pairs of consecutive transitions. Once all
 * pairs are covered, both oracles restart with new random inputs. */
#include "oracle/random/random_oracles.h"

#include "oracle/random/sampler.h"

enum { WALK_LENGTH = 10, CANDIDATE_COUNT = 8, MAX_PAIR_COUNT = 1 << 22 };

typedef struct kway_oracle {
    gs_sampler base;
    uint64_t pair_index;
    gs_access_tree paths_from_first; /* shortest paths from the first state of the pair */
    gs_map covered_pairs;
    gs_word candidate;
} kway_oracle;

static void reset_coverage(gs_sampler *sampler) {
    ((kway_oracle *)sampler)->pair_index = 0;
    gs_map_free(&((kway_oracle *)sampler)->covered_pairs);
}

static gs_state swap_with_initial(gs_state state, gs_state first_state) {
    return state == 0 ? first_state : state == first_state ? 0 : state;
}

/* Builds in paths the access tree of machine with first_state and the initial state swapped. */
static void build_shortest_paths(const gs_mealy *machine, gs_state first_state, gs_access_tree *paths) {
    g_autoptr(gs_mealy) swapped = gs_mealy_copy(machine);
    for (gs_state state = 0; state < machine->state_count; state++) {
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, swap_with_initial(state, first_state), input);
            gs_mealy_set(swapped, state, input, swap_with_initial(edge.to, first_state), edge.output);
        }
    }
    gs_access_tree_build(paths, swapped);
}

/* Enumerates pairs with the deepest first state first. */
static bool generate_state_pair_test(gs_sampler *sampler, gs_word *test) {
    kway_oracle *self = (kway_oracle *)sampler;
    const gs_access_tree *access_tree = &sampler->basis.access_tree;
    size_t state_count = access_tree->bfs_order.count;
    sampler->origin_state =
        access_tree->bfs_order.at[state_count - 1 - self->pair_index / state_count % state_count];
    if (self->pair_index % state_count == 0)
        build_shortest_paths(sampler->basis.machine, sampler->origin_state, &self->paths_from_first);
    const gs_access_tree *paths = &self->paths_from_first;
    gs_state second_state = paths->bfs_order.at[self->pair_index % state_count];
    self->pair_index += self->pair_index % state_count + 1 < paths->bfs_order.count
                            ? 1
                            : state_count - self->pair_index % state_count;
    gs_access_tree_append_sequence(access_tree, sampler->origin_state, test);
    gs_access_tree_append_sequence(paths, second_state, test);
    gs_sampler_append_random_inputs(sampler, WALK_LENGTH, test);
    return true;
}

static size_t count_uncovered_pairs(kway_oracle *self, const gs_word *word, bool mark_covered) {
    const gs_mealy *machine = self->base.basis.machine;
    size_t uncovered_count = 0;
    gs_state state = 0;
    for (size_t i = 0; i + 1 < word->count; state = gs_mealy_get_edge(machine, state, word->at[i++]).to) {
        uint64_t pair = gs_pack_pair(state * machine->input_count + word->at[i], word->at[i + 1]);
        uncovered_count += gs_map_get(&self->covered_pairs, pair) == GS_ABSENT;
        if (mark_covered)
            gs_map_put(&self->covered_pairs, pair, 0);
    }
    return uncovered_count;
}

/* Greedy set cover: chooses, of CANDIDATE_COUNT random walks, the one with the most uncovered pairs. */
static bool generate_transition_pair_test(gs_sampler *sampler, gs_word *test) {
    kway_oracle *self = (kway_oracle *)sampler;
    const gs_test_basis *basis = &sampler->basis;
    if (self->covered_pairs.count >=
        MIN(MAX_PAIR_COUNT,
            basis->access_tree.bfs_order.count * basis->machine->input_count * basis->machine->input_count))
        gs_map_free(&self->covered_pairs);
    size_t max_uncovered_count = 0;
    for (int i = 0; i < CANDIDATE_COUNT; i++) {
        gs_state start_state = basis->access_tree.bfs_order
                                   .at[gs_sampler_draw_below(sampler, basis->access_tree.bfs_order.count)];
        self->candidate.count = 0;
        gs_access_tree_append_sequence(&basis->access_tree, start_state, &self->candidate);
        gs_sampler_append_random_inputs(sampler, WALK_LENGTH, &self->candidate);
        size_t uncovered_count = count_uncovered_pairs(self, &self->candidate, false);
        if (uncovered_count >= max_uncovered_count) {
            max_uncovered_count = uncovered_count;
            sampler->origin_state = start_state;
            gs_word_assign(test, self->candidate.at, self->candidate.count);
        }
    }
    count_uncovered_pairs(self, test, true);
    return true;
}

static void clear_generator(gs_sampler *sampler) {
    kway_oracle *self = (kway_oracle *)sampler;
    gs_access_tree_free(&self->paths_from_first);
    gs_map_free(&self->covered_pairs);
    gs_word_free(&self->candidate);
}

const gs_oracle_kind gs_kway_state_oracle = GS_SAMPLER_KIND(
    "kway-state", "a path through each pair of states, then a random walk", 2,
    .generate_test = generate_state_pair_test, .use_basis = true, .struct_size = sizeof(kway_oracle),
    .on_basis_rebuilt = reset_coverage, .clear_generator = clear_generator);
const gs_oracle_kind gs_kway_transition_oracle = GS_SAMPLER_KIND(
    "kway-transition", "random walks chosen to cover pairs of transitions", 2,
    .generate_test = generate_transition_pair_test, .use_basis = true, .struct_size = sizeof(kway_oracle),
    .on_basis_rebuilt = reset_coverage, .clear_generator = clear_generator);
