#include "learner/apartness.h"

#include "targets/tree_lookup.h"

enum {
    MIN_SAMPLE_SIZE = 8,
    MAX_BRANCHING_FACTOR = 8,   /* growth of the lookup count per input of lookahead */
    MAX_LOOKAHEAD_DEPTH = 3,    /* inputs */
    MAX_LOOKUP_COUNT = 1 << 11, /* tree lookups after which the lookahead stops deepening */
    /* Above this many inputs, a pass over the children of a state for each query would take time quadratic in
     * the input count. */
    MAX_SMALL_INPUT_COUNT = MAX_LOOKUP_COUNT / MIN_SAMPLE_SIZE,
    MAX_RECENT_INPUT_COUNT = 32,
    SCAN_CREDIT_PER_SELECTION = 128, /* tree lookups */
};
static const double discount_factor = 0.85; /* applied to the score per step of delay */

static gs_edge get_incoming_edge(const gs_tree *tree, uint32_t node) {
    return (gs_edge){gs_tree_is_terminal(tree, node) ? GS_TERMINAL_NODE : node,
                     tree->nodes.at[node].output & ~GS_TERMINAL_FLAG};
}

gs_edge gs_tree_get_observed_edge(const gs_tree *tree, uint32_t node, gs_symbol input) {
    if (node == GS_TERMINAL_NODE)
        return (gs_edge){GS_TERMINAL_NODE, GS_HALTED};
    uint32_t child = gs_tree_get_child(tree, node, input);
    return child == GS_ABSENT ? (gs_edge){GS_ABSENT, GS_ABSENT} : get_incoming_edge(tree, child);
}

static uint32_t get_first_child(const gs_tree *tree, uint32_t node) {
    return node == GS_TERMINAL_NODE ? GS_ABSENT : tree->nodes.at[node].first_child;
}

static bool has_large_alphabet(const gs_apartness *self) {
    return self->input_count > MAX_SMALL_INPUT_COUNT;
}

/* Takes time linear in the smaller child count. */
static bool has_fewer_children(const gs_tree *tree, uint32_t node, uint32_t other_node) {
    uint32_t child = get_first_child(tree, node), other_child = get_first_child(tree, other_node);
    while (child != GS_ABSENT && other_child != GS_ABSENT) {
        child = tree->nodes.at[child].next_sibling;
        other_child = tree->nodes.at[other_child].next_sibling;
    }
    return other_child != GS_ABSENT;
}

static void build_witness(const gs_apartness *self, uint32_t pair_index, gs_symbol input, gs_word *witness) {
    gs_word_assign(witness, &input, 1);
    for (; pair_index != 0; pair_index = self->pairs.at[pair_index].parent_index)
        gs_push(*witness, self->pairs.at[pair_index].input);
    gs_word_reverse(witness, 0);
}

/* Breadth first. `witness` may be NULL. */
static bool search_witness(gs_apartness *self, uint32_t a, uint32_t b, gs_word *witness) {
    const gs_tree *tree = self->tree;
    self->pairs.count = 0;
    gs_push(self->pairs, (gs_node_pair){.a = a, .b = b});
    for (uint32_t pair_index = 0; pair_index < self->pairs.count; pair_index++) {
        gs_node_pair pair = self->pairs.at[pair_index];
        bool should_iterate_b =
            pair.a == GS_TERMINAL_NODE || (has_large_alphabet(self) && pair.b != GS_TERMINAL_NODE &&
                                           has_fewer_children(tree, pair.b, pair.a));
        uint32_t iterated_node = should_iterate_b ? pair.b : pair.a;
        uint32_t other_node = should_iterate_b ? pair.a : pair.b;
        for (uint32_t child = get_first_child(tree, iterated_node); child != GS_ABSENT;
             child = tree->nodes.at[child].next_sibling) {
            if (!gs_learner_poll_target(self->learner, 1))
                return false;
            gs_symbol input = tree->nodes.at[child].input;
            gs_edge left = get_incoming_edge(tree, child);
            gs_edge right = gs_tree_get_observed_edge(tree, other_node, input);
            if (right.to == GS_ABSENT || input >= self->input_count)
                continue;
            if (left.output != right.output) {
                if (witness)
                    build_witness(self, pair_index, input, witness);
                return true;
            }
            gs_push(self->pairs, (gs_node_pair){left.to, right.to, pair_index, input});
        }
    }
    return false;
}

bool gs_apartness_is_apart(gs_apartness *self, uint32_t a, uint32_t b) {
    return search_witness(self, a, b, nullptr);
}

/* The tree only grows, so a witness stays one. */
bool gs_apartness_find_witness(gs_apartness *self, uint32_t a, uint32_t b, gs_word *witness) {
    if (!has_large_alphabet(self))
        return search_witness(self, a, b, witness);
    uint64_t key = gs_pack_pair(MIN(a, b), MAX(a, b));
    uint32_t index = gs_map_get(&self->witness_index_by_pair, key);
    if (index != GS_ABSENT) {
        gs_word_assign(witness, self->witnesses.at[index].at, self->witnesses.at[index].count);
        return true;
    }
    if (!search_witness(self, a, b, witness))
        return false;
    gs_map_put(&self->witness_index_by_pair, key, (uint32_t)self->witnesses.count);
    gs_words_add(&self->witnesses, witness->at, witness->count);
    return true;
}

/* Groups the candidates in [begin, end) by input or by output. A counting sort, in order of first
 * appearance. */
static void group_candidates(gs_apartness *self, size_t begin, size_t end, bool use_input_key) {
    gs_candidate_node *candidates = self->candidates.at + begin;
    size_t candidate_count = end - begin;
    gs_resize(self->sort_buffer, candidate_count);
    self->keys.count = 0;
    for (size_t i = 0; i < candidate_count; i++) {
        gs_symbol key = use_input_key ? candidates[i].input : candidates[i].output;
        gs_reserve(self->bucket_offsets, (size_t)key + 1);
        if (self->bucket_offsets.at[key]++ == 0)
            gs_push(self->keys, key);
        self->sort_buffer.at[i] = candidates[i];
    }
    uint32_t *bucket_offsets = self->bucket_offsets.at;
    for (size_t i = 1; i < self->keys.count; i++)
        bucket_offsets[self->keys.at[i]] += bucket_offsets[self->keys.at[i - 1]];
    for (size_t i = candidate_count; i-- > 0;)
        candidates[--bucket_offsets[use_input_key ? self->sort_buffer.at[i].input
                                                  : self->sort_buffer.at[i].output]] =
            self->sort_buffer.at[i];
    for (size_t i = 0; i < self->keys.count; i++)
        bucket_offsets[self->keys.at[i]] = 0;
}

static void push_all_children(gs_apartness *self, gs_candidate_node parent) {
    const gs_tree *tree = self->tree;
    for (gs_symbol input = 0; parent.node == GS_TERMINAL_NODE && input < self->input_count; input++)
        gs_push(self->candidates, (gs_candidate_node){GS_TERMINAL_NODE, parent.weight, input, GS_HALTED});
    for (uint32_t child = get_first_child(tree, parent.node); child != GS_ABSENT;
         child = tree->nodes.at[child].next_sibling) {
        gs_edge edge = get_incoming_edge(tree, child);
        if (tree->nodes.at[child].input < self->input_count)
            gs_push(self->candidates,
                    (gs_candidate_node){edge.to, parent.weight, tree->nodes.at[child].input, edge.output});
    }
}

static void push_recent_children(gs_apartness *self, gs_candidate_node parent) {
    for (size_t i = 0; i < self->recent_inputs.count; i++) {
        gs_symbol input = self->recent_inputs.at[i];
        gs_edge edge = gs_tree_get_observed_edge(self->tree, parent.node, input);
        if (edge.to != GS_ABSENT)
            gs_push(self->candidates, (gs_candidate_node){edge.to, parent.weight, input, edge.output});
    }
}

/* With a large alphabet, the lookahead covers all inputs only as often as the selections amortize that, and
 * otherwise the recently selected ones. */
static bool can_scan_all_inputs(const gs_apartness *self) {
    return !has_large_alphabet(self) || self->scan_credit >= 0;
}

/* Appends the children of the candidates in [begin, end) to self->candidates, grouped by input. */
static void push_children(gs_apartness *self, size_t begin, size_t end) {
    size_t first = self->candidates.count;
    for (size_t i = begin; i < end; i++)
        (can_scan_all_inputs(self) ? push_all_children : push_recent_children)(self, self->candidates.at[i]);
    group_candidates(self, first, self->candidates.count, true);
}

typedef struct scored_input {
    gs_symbol input;
    double score; /* eliminated candidates, summed over the weights of the possible matches */
} scored_input;

static scored_input find_best_input(gs_apartness *self, size_t begin, size_t end, int depth,
                                    size_t *lookup_count) {
    scored_input best = {GS_ABSENT, 0};
    size_t first = self->candidates.count;
    push_children(self, begin, end);
    size_t last = self->candidates.count;
    *lookup_count += last - first;
    for (size_t low = first, high = first; low < last; low = high) {
        gs_symbol input = self->candidates.at[low].input;
        while (high < last && self->candidates.at[high].input == input)
            high++;
        if (high - low < 2)
            continue;
        group_candidates(self, low, high, false);
        double score = 0;
        for (size_t group_begin = low, group_end = low; group_begin < high; group_begin = group_end) {
            double weight = 0;
            for (; group_end < high &&
                   self->candidates.at[group_end].output == self->candidates.at[group_begin].output;
                 group_end++)
                weight += self->candidates.at[group_end].weight;
            score += weight * (double)((high - low) - (group_end - group_begin));
            if (depth > 1 && group_end - group_begin > 1)
                score += discount_factor *
                         find_best_input(self, group_begin, group_end, depth - 1, lookup_count).score;
        }
        if (score > best.score)
            best = (scored_input){input, score};
    }
    self->candidates.count = first;
    return best;
}

/* Moves a sample to the front of self->candidates: the candidate of greatest weight, and evenly spaced
 * others. Returns the sample size. */
static size_t select_sample(gs_apartness *self) {
    gs_candidate_node *candidates = self->candidates.at;
    size_t candidate_count = self->candidates.count;
    size_t sample_size = MIN(candidate_count, MAX(MIN_SAMPLE_SIZE, MAX_LOOKUP_COUNT / self->input_count));
    for (size_t i = 0; i < sample_size; i++) {
        size_t chosen_index = i * candidate_count / sample_size;
        for (size_t other_index = 1; i == 0 && other_index < candidate_count; other_index++)
            if (candidates[other_index].weight > candidates[chosen_index].weight)
                chosen_index = other_index;
        gs_candidate_node displaced = candidates[i];
        candidates[i] = candidates[chosen_index];
        candidates[chosen_index] = displaced;
    }
    return sample_size;
}

/* Moves `input` to the front of self->recent_inputs, and evicts the last one if that is full. */
static void record_recent_input(gs_apartness *self, gs_symbol input) {
    gs_word *recent = &self->recent_inputs;
    gs_symbol displaced = input;
    for (size_t i = 0; i < recent->count; i++) {
        gs_symbol current = recent->at[i];
        recent->at[i] = displaced;
        if (current == input)
            return;
        displaced = current;
    }
    if (recent->count < MAX_RECENT_INPUT_COUNT)
        gs_push(*recent, displaced);
}

static void record_selection(gs_apartness *self, const gs_word *inputs, size_t lookup_count) {
    int64_t cost = can_scan_all_inputs(self) ? (int64_t)lookup_count : 0;
    self->scan_credit += SCAN_CREDIT_PER_SELECTION - cost;
    for (size_t i = 0; i < inputs->count; i++)
        record_recent_input(self, inputs->at[i]);
}

bool gs_apartness_select_inputs(gs_apartness *self, gs_word *inputs) {
    size_t candidate_count = self->candidates.count;
    if (candidate_count < 2 || !gs_learner_poll_target(self->learner, candidate_count))
        return false;
    scored_input best = {GS_ABSENT, 0};
    size_t lookup_count = 0;
    size_t sample_size = select_sample(self);
    for (int depth = 1; depth <= MAX_LOOKAHEAD_DEPTH &&
                        lookup_count * MIN(self->input_count, MAX_BRANCHING_FACTOR) < MAX_LOOKUP_COUNT;
         depth++)
        best = find_best_input(self, 0, sample_size, depth, &lookup_count);
    gs_word_assign(inputs, &best.input, 1);
    bool is_found = best.input != GS_ABSENT && self->stalled_step_count < MAX_LOOKAHEAD_DEPTH;
    for (size_t other_index = 1; !is_found && other_index < candidate_count; other_index++)
        is_found = gs_apartness_find_witness(self, self->candidates.at[other_index].node,
                                             self->candidates.at[0].node, inputs);
    if (has_large_alphabet(self))
        record_selection(self, is_found ? inputs : &(gs_word){}, lookup_count);
    return gs_learner_poll_target(self->learner, lookup_count) && is_found;
}

void gs_apartness_filter_candidates(gs_apartness *self, gs_symbol input, gs_symbol output) {
    size_t kept_count = 0;
    for (size_t i = 0; i < self->candidates.count; i++) {
        gs_candidate_node candidate = self->candidates.at[i];
        gs_edge edge = gs_tree_get_observed_edge(self->tree, candidate.node, input);
        candidate.node = edge.to;
        if (edge.to != GS_ABSENT && edge.output == output)
            self->candidates.at[kept_count++] = candidate;
    }
    self->stalled_step_count = kept_count == self->candidates.count ? self->stalled_step_count + 1 : 0;
    self->candidates.count = kept_count;
}

void gs_apartness_free(gs_apartness *self) {
    gs_release(self->candidates);
    gs_release(self->pairs);
    gs_release(self->sort_buffer);
    gs_word_free(&self->recent_inputs);
    gs_words_free(&self->witnesses);
    gs_map_free(&self->witness_index_by_pair);
    gs_word_free(&self->keys);
    gs_word_free(&self->bucket_offsets);
}
