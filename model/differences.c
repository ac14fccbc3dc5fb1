#include "model/differences.h"

#include "model/compare.h"
#include "model/tree.h"

/* The number of state pairs can reach the product of the state counts, so the search for further words is
 * limited to this multiple of their sum. */
enum { MAX_PAIRS_PER_STATE = 8 };

/* A pair of states, with the suffix lengths of gs_observed_words_advance. */
typedef struct product_node {
    gs_state left, right;
    uint32_t left_suffix_length, right_suffix_length;
    uint32_t previous_index; /* of the last node with the same states, or GS_ABSENT */
} product_node;

typedef struct difference_search {
    const gs_mealy *left, *right;
    const gs_observed_words *left_observed, *right_observed;
    size_t max_word_count;
    gs_words *words;
    gs_map mismatches; /* the set of (input, left output, right output) that `words` end in */
    GS_VECTOR(product_node) nodes;
    gs_map node_indices;  /* of the last node, by states */
    gs_tree *prefix_tree; /* its node i is the word that reaches nodes.at[i] */
} difference_search;

/* Returns true if the mismatch is new. */
static bool insert_mismatch(gs_map *mismatches, gs_symbol input, gs_edge left, gs_edge right) {
    uint64_t key = gs_hash_combine(gs_mix_bits(gs_pack_pair(left.output, right.output)), input);
    bool is_new = gs_map_get(mismatches, key) == GS_ABSENT;
    gs_map_put(mismatches, key, 0);
    return is_new;
}

/* Adds `word` if the machines first differ in its last output, and that mismatch is new. */
static void add_word_if_different(difference_search *self, const gs_word *word) {
    gs_edge left = {}, right = {};
    size_t step_count = 0;
    for (; step_count < word->count && left.output == right.output; step_count++) {
        left = gs_mealy_get_edge(self->left, left.to, word->at[step_count]);
        right = gs_mealy_get_edge(self->right, right.to, word->at[step_count]);
        if (left.output == GS_MISSING_OUTPUT || right.output == GS_MISSING_OUTPUT)
            return;
    }
    if (step_count == word->count && left.output != right.output &&
        insert_mismatch(&self->mismatches, gs_last(*word), left, right))
        gs_words_add(self->words, word->at, word->count);
}

/* Adds `node`, unless one with the same states has suffixes that are no longer. Returns whether it did. */
static bool add_node(difference_search *self, product_node node) {
    uint64_t key = gs_pack_pair(node.left, node.right);
    node.previous_index = gs_map_get(&self->node_indices, key);
    for (uint32_t i = node.previous_index; i != GS_ABSENT; i = self->nodes.at[i].previous_index)
        if (self->nodes.at[i].left_suffix_length <= node.left_suffix_length &&
            self->nodes.at[i].right_suffix_length <= node.right_suffix_length)
            return false;
    gs_map_put(&self->node_indices, key, (uint32_t)self->nodes.count);
    gs_push(self->nodes, node);
    return true;
}

static void follow_input(difference_search *self, uint32_t node_index, gs_symbol input, bool can_add_node) {
    product_node node = self->nodes.at[node_index];
    gs_edge left = gs_mealy_get_edge(self->left, node.left, input);
    gs_edge right = gs_mealy_get_edge(self->right, node.right, input);
    if (left.output == GS_MISSING_OUTPUT || right.output == GS_MISSING_OUTPUT)
        return;
    product_node next = {
        .left = left.to,
        .right = right.to,
        .left_suffix_length = gs_observed_words_advance(self->left_observed, node.left_suffix_length,
                                                        node.left, input, left.to),
        .right_suffix_length = gs_observed_words_advance(self->right_observed, node.right_suffix_length,
                                                         node.right, input, right.to),
    };
    if (next.left_suffix_length == GS_ABSENT || next.right_suffix_length == GS_ABSENT)
        return;
    if (left.output == right.output) {
        if (can_add_node && add_node(self, next))
            gs_tree_add_child(self->prefix_tree, node_index, input, left.output);
    } else if (insert_mismatch(&self->mismatches, input, left, right)) {
        gs_push(*self->words, (gs_word){});
        gs_tree_append_word(self->prefix_tree, node_index, &gs_last(*self->words));
        gs_push(gs_last(*self->words), input);
    }
}

static void search_product(difference_search *self) {
    const gs_words *words = self->words;
    size_t max_node_count =
        MAX_PAIRS_PER_STATE * ((size_t)self->left->state_count + self->right->state_count);
    self->prefix_tree = gs_tree_create();
    add_node(self, (product_node){});
    for (uint32_t index = 0; index < self->nodes.count && words->count < self->max_word_count; index++)
        for (gs_symbol input = 0; input < self->left->input_count && words->count < self->max_word_count;
             input++)
            follow_input(self, index, input, words->count == 0 || self->nodes.count < max_node_count);
    gs_map_free(&self->node_indices);
    gs_release(self->nodes);
    gs_tree_destroy(self->prefix_tree);
}

static void add_findings(difference_search *self, const gs_words *findings, const gs_mealy *other_machine,
                         const gs_observed_words *other_observed) {
    for (size_t i = 0; i < findings->count && self->words->count < self->max_word_count; i++)
        if (gs_observed_words_contain(other_observed, other_machine, &findings->at[i]))
            add_word_if_different(self, &findings->at[i]);
}

void gs_mealy_find_observed_differences(const gs_mealy *a, const gs_observed_words *observed_in_a,
                                        const gs_mealy *b, const gs_observed_words *observed_in_b,
                                        size_t max_word_count, gs_words *words) {
    difference_search self = {.left = a,
                              .right = b,
                              .left_observed = observed_in_a,
                              .right_observed = observed_in_b,
                              .max_word_count = max_word_count,
                              .words = words};
    gs_word shortest = {};
    bool is_equivalent = gs_mealy_is_equivalent(a, b, &shortest);
    if (!is_equivalent && shortest.count == 0) {
        gs_push(*words, (gs_word){});
    } else if (!is_equivalent) {
        if (gs_observed_words_contain(observed_in_a, a, &shortest) &&
            gs_observed_words_contain(observed_in_b, b, &shortest))
            add_word_if_different(&self, &shortest);
        search_product(&self);
        add_findings(&self, &observed_in_a->findings, b, observed_in_b);
        add_findings(&self, &observed_in_b->findings, a, observed_in_a);
    }
    gs_word_free(&shortest);
    gs_map_free(&self.mismatches);
}

void gs_mealy_find_differences(const gs_mealy *a, const gs_mealy *b, size_t max_word_count, gs_words *words) {
    const gs_observed_words all_words = {.has_all_words = true};
    gs_mealy_find_observed_differences(a, &all_words, b, &all_words, max_word_count, words);
}
