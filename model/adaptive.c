/* A word is *valid* for a set of states if it merges no two that produce the same outputs for it. Lee and
 * Yannakakis's splitting tree uses valid words only, and is complete if and only if an adaptive
 * distinguishing sequence exists. It is built here until no valid split remains, and the decision tree falls
 * back to the full splitting tree at its leaves. */
#include "model/adaptive.h"

#include <stdlib.h>

/* Single inputs are evaluated on this many states of a larger group. */
enum { SAMPLE_STATE_COUNT = 64 };

/* The work budget, in simulated steps. Sorting a state counts as STEPS_PER_STATE. */
enum { MIN_BUDGET_STEPS = 1 << 26, BUDGET_STEPS_PER_TRANSITION = 256, STEPS_PER_STATE = 8 };

/* One state of each equivalence class. */
typedef struct representative {
    gs_state initial_state, current_state;
    uint64_t output_hash;     /* of the outputs for the last evaluated word */
    uint32_t successor_class; /* the equivalence class after that word */
} representative;

typedef struct state_group {
    uint32_t begin, end; /* indices into `representatives` */
    uint32_t node;
} state_group;

typedef struct split_score {
    double separated_pair_count, merged_pair_count;
} split_score;

typedef struct tree_builder {
    const gs_mealy *machine;
    const gs_splitting_tree *splitting_tree;
    gs_splitting_tree valid_tree; /* its `leaves` are by class, not by state */
    GS_VECTOR(representative) representatives;
    GS_VECTOR(state_group) groups;
    gs_word word, best_word;
    int64_t budget_steps;
} tree_builder;

static int compare_representatives(const void *left, const void *right) {
    const representative *a = left;
    const representative *b = right;
    if (a->output_hash != b->output_hash)
        return a->output_hash < b->output_hash ? -1 : 1;
    if (a->successor_class != b->successor_class)
        return a->successor_class < b->successor_class ? -1 : 1;
    return a->initial_state < b->initial_state ? -1 : a->initial_state > b->initial_state;
}

/* Runs word from each state of group, and sorts group by output_hash. */
static split_score evaluate_word(tree_builder *self, state_group group, const gs_word *word) {
    representative *representatives = self->representatives.at + group.begin;
    size_t count = group.end - group.begin;
    self->budget_steps -= (int64_t)(count * (word->count + STEPS_PER_STATE));
    for (representative *current = representatives; current < representatives + count; current++) {
        gs_state state = current->current_state;
        current->output_hash = 0;
        for (size_t i = 0; i < word->count; i++) {
            gs_edge edge = gs_mealy_get_edge(self->machine, state, word->at[i]);
            current->output_hash = gs_hash_combine(current->output_hash, edge.output);
            state = edge.to;
        }
        current->successor_class = self->splitting_tree->leaves.at[state];
    }
    qsort(representatives, count, sizeof *representatives, compare_representatives);
    split_score result = {};
    for (size_t i = 1, output_start = 0, class_start = 0; i < count; i++) {
        if (representatives[i].output_hash != representatives[i - 1].output_hash)
            output_start = class_start = i;
        else if (representatives[i].successor_class != representatives[i - 1].successor_class)
            class_start = i;
        result.separated_pair_count += (double)output_start;
        result.merged_pair_count += (double)(i - class_start);
    }
    return result;
}

/* Returns the end index of the representatives that have the same output_hash as the one at begin. */
static uint32_t find_block_end(const tree_builder *self, uint32_t begin, uint32_t end) {
    uint32_t index = begin;
    while (index < end &&
           self->representatives.at[index].output_hash == self->representatives.at[begin].output_hash)
        index++;
    return index;
}

/* Returns the lowest node of tree that contains the states of group after input, which may be GS_ABSENT. */
static uint32_t find_enclosing_node(const tree_builder *self, const gs_splitting_tree *tree,
                                    state_group group, gs_symbol input) {
    uint32_t first_leaf = GS_ABSENT;
    uint32_t last_leaf = GS_ABSENT;
    for (uint32_t index = group.begin; index < group.end; index++) {
        gs_state state = self->representatives.at[index].current_state;
        if (input != GS_ABSENT)
            state = gs_mealy_get_edge(self->machine, state, input).to;
        uint32_t leaf = self->splitting_tree->leaves.at[state];
        if (tree == &self->valid_tree)
            leaf = tree->leaves.at[leaf];
        if (first_leaf == GS_ABSENT || tree->nodes.at[leaf].rank < tree->nodes.at[first_leaf].rank)
            first_leaf = leaf;
        if (last_leaf == GS_ABSENT || tree->nodes.at[leaf].rank > tree->nodes.at[last_leaf].rank)
            last_leaf = leaf;
    }
    return gs_splitting_tree_find_lca(tree, first_leaf, last_leaf);
}

static bool is_inner_node(const gs_splitting_tree *tree, uint32_t node) {
    return tree->nodes.at[node].input != GS_ABSENT;
}

static state_group get_sample(state_group group) {
    return (state_group){group.begin, MIN(group.end, group.begin + SAMPLE_STATE_COUNT), group.node};
}

static void add_valid_leaf(tree_builder *self, uint32_t parent, uint32_t begin, uint32_t end) {
    uint32_t node = (uint32_t)self->valid_tree.nodes.count;
    gs_push(self->valid_tree.nodes, (gs_splitting_node){parent, GS_ABSENT, GS_ABSENT, begin});
    for (uint32_t index = begin; index < end; index++)
        self->valid_tree.leaves
            .at[self->splitting_tree->leaves.at[self->representatives.at[index].initial_state]] = node;
    if (end - begin > 1)
        gs_push(self->groups, (state_group){begin, end, node});
}

static bool try_valid_split(tree_builder *self, state_group group) {
    for (gs_symbol input = 0; input < self->machine->input_count; input++) {
        gs_word_assign(&self->word, &input, 1);
        if (evaluate_word(self, get_sample(group), &self->word).merged_pair_count > 0)
            continue;
        split_score result = evaluate_word(self, group, &self->word);
        if (result.merged_pair_count > 0)
            continue;
        uint32_t suffix_node = GS_ABSENT;
        if (result.separated_pair_count == 0) {
            suffix_node = find_enclosing_node(self, &self->valid_tree, group, input);
            if (!is_inner_node(&self->valid_tree, suffix_node))
                continue;
            gs_splitting_tree_append_sequence(&self->valid_tree, suffix_node, &self->word);
            evaluate_word(self, group, &self->word);
        }
        self->valid_tree.nodes.at[group.node].input = input;
        self->valid_tree.nodes.at[group.node].suffix_node = suffix_node;
        for (uint32_t begin = group.begin, end = 0; begin < group.end; begin = end)
            add_valid_leaf(self, group.node, begin, end = find_block_end(self, begin, group.end));
        return true;
    }
    return false;
}

static void build_valid_tree(tree_builder *self) {
    gs_resize(self->valid_tree.leaves, self->splitting_tree->nodes.count);
    add_valid_leaf(self, GS_ABSENT, 0, (uint32_t)self->representatives.count);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        size_t unsplit_count = 0;
        for (size_t i = 0; i < self->groups.count && self->budget_steps > 0; i++) {
            if (try_valid_split(self, self->groups.at[i]))
                has_grown = true;
            else
                self->groups.at[unsplit_count++] = self->groups.at[i];
        }
        self->groups.count = unsplit_count;
    }
    self->groups.count = 0;
}

/* A word that merges no states outranks any that does, and is scored by separated pairs per input. */
static void update_best_word(tree_builder *self, state_group group, double merged_baseline,
                             double *best_score) {
    split_score result = evaluate_word(self, group, &self->word);
    double merged_pair_count = result.merged_pair_count - merged_baseline;
    double score = merged_pair_count > 0
                       ? result.separated_pair_count / (result.separated_pair_count + merged_pair_count)
                       : 1 + result.separated_pair_count / (double)self->word.count;
    if (result.separated_pair_count > 0 && score > *best_score) {
        *best_score = score;
        gs_word_assign(&self->best_word, self->word.at, self->word.count);
    }
}

/* Sets best_word for a group whose current states are under `node`, an inner node of the full tree. */
static void choose_word(tree_builder *self, state_group group, uint32_t node) {
    self->best_word.count = 0;
    uint32_t valid_node = find_enclosing_node(self, &self->valid_tree, group, GS_ABSENT);
    if (is_inner_node(&self->valid_tree, valid_node)) {
        gs_splitting_tree_append_sequence(&self->valid_tree, valid_node, &self->best_word);
        if (group.end - group.begin > SAMPLE_STATE_COUNT)
            return;
    } else {
        gs_splitting_tree_append_sequence(self->splitting_tree, node, &self->best_word);
    }
    state_group sample = get_sample(group);
    self->word.count = 0;
    double merged_pair_count = evaluate_word(self, sample, &self->word).merged_pair_count;
    double best_score = 0;
    gs_word_assign(&self->word, self->best_word.at, self->best_word.count);
    update_best_word(self, sample, merged_pair_count, &best_score);
    for (gs_symbol input = 0; input < self->machine->input_count; input++) {
        gs_word_assign(&self->word, &input, 1);
        update_best_word(self, sample, merged_pair_count, &best_score);
    }
}

static void add_decision_node(tree_builder *self, gs_adaptive_tree *tree, state_group group) {
    representative *representatives = self->representatives.at;
    if (group.end - group.begin == 1) {
        tree->final_nodes.at[self->splitting_tree->leaves.at[representatives[group.begin].initial_state]] =
            group.node;
        return;
    }
    bool is_restart = group.node == GS_ABSENT ||
                      !is_inner_node(self->splitting_tree,
                                     find_enclosing_node(self, self->splitting_tree, group, GS_ABSENT));
    for (uint32_t index = group.begin; is_restart && index < group.end; index++)
        representatives[index].current_state = representatives[index].initial_state;
    choose_word(self, group, find_enclosing_node(self, self->splitting_tree, group, GS_ABSENT));
    uint32_t node = (uint32_t)tree->nodes.count;
    gs_push(tree->nodes,
            (gs_adaptive_node){group.node, is_restart, tree->symbols.count, self->best_word.count});
    gs_word_append(&tree->symbols, self->best_word.at, self->best_word.count);
    evaluate_word(self, group, &self->best_word);
    for (uint32_t index = group.begin; index < group.end; index++)
        representatives[index].current_state =
            gs_mealy_run_word(self->machine, representatives[index].current_state, self->best_word.at,
                              self->best_word.count, nullptr);
    for (uint32_t begin = group.begin, end = 0; begin < group.end; begin = end)
        gs_push(self->groups, (state_group){begin, end = find_block_end(self, begin, group.end), node});
}

bool gs_adaptive_tree_build(gs_adaptive_tree *tree, const gs_mealy *machine,
                            const gs_splitting_tree *splitting_tree) {
    tree_builder self = {.machine = machine,
                         .splitting_tree = splitting_tree,
                         .budget_steps =
                             MIN_BUDGET_STEPS + BUDGET_STEPS_PER_TRANSITION * (int64_t)machine->edges.count};
    tree->nodes.count = tree->symbols.count = 0;
    gs_resize(tree->final_nodes, splitting_tree->nodes.count);
    memset(tree->final_nodes.at, 0, tree->final_nodes.count * sizeof(uint32_t));
    for (gs_state state = 0; state < machine->state_count; state++) {
        uint32_t leaf = splitting_tree->leaves.at[state];
        if (leaf != GS_ABSENT && tree->final_nodes.at[leaf] != GS_ABSENT) {
            tree->final_nodes.at[leaf] = GS_ABSENT;
            gs_push(self.representatives, (representative){.initial_state = state, .current_state = state});
        }
    }
    build_valid_tree(&self);
    gs_push(self.groups, (state_group){0, (uint32_t)self.representatives.count, GS_ABSENT});
    while (self.groups.count && self.budget_steps > 0)
        add_decision_node(&self, tree, gs_pop(self.groups));
    bool is_complete = self.groups.count == 0;
    gs_splitting_tree_free(&self.valid_tree);
    gs_release(self.representatives);
    gs_release(self.groups);
    gs_word_free(&self.word);
    gs_word_free(&self.best_word);
    return is_complete;
}

uint32_t gs_adaptive_tree_append_sequence(const gs_adaptive_tree *tree, uint32_t node, gs_word *word) {
    size_t start = word->count;
    for (bool is_restart = false; !is_restart; node = tree->nodes.at[node].parent) {
        const gs_adaptive_node *current_node = &tree->nodes.at[node];
        for (size_t i = current_node->length; i-- > 0;)
            gs_push(*word, tree->symbols.at[current_node->start + i]);
        is_restart = current_node->is_restart;
    }
    gs_word_reverse(word, start);
    return node;
}

void gs_adaptive_tree_free(gs_adaptive_tree *tree) {
    gs_release(tree->nodes);
    gs_word_free(&tree->symbols);
    gs_release(tree->final_nodes);
}
