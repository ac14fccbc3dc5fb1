/* TTT (Isberner, Howar and Steffen). A counterexample splits a leaf with a temporary discriminator. Blocks
 * are then finalised: their roots get discriminators that are one input longer than a final one. If no block
 * can be finalised, the hypothesis contradicts a temporary discriminator, which serves as the next
 * counterexample.
 *
 * As an extension of the paper, a large tree may get a long word as its root: see root_discriminator.h.
 *
 * Kearns and Vazirani's learner is the same without finalisation: a counterexample's suffix is final
 * immediately. */
#include "learner/ttt.h"

#include "learner/root_discriminator.h"
#include "learner/state_splitter.h"

#include <assert.h>

enum {
    /* A temporary discriminator with at least this many outcomes, and at most MAX_SYMBOLS_PER_OUTCOME symbols
     * for each, is kept. It reads a counter in one query, which finalising would turn into one query for each
     * value. */
    MIN_KEPT_OUTCOME_COUNT = 8,
    MAX_SYMBOLS_PER_OUTCOME = 4,
    ROOT_SEARCH_MIN_DEPTH = 3,     /* mean leaf depth above which a root discriminator is searched for */
    ROOT_SEARCH_GROWTH_FACTOR = 2, /* of the state count between two searches */
};

typedef struct ttt {
    gs_sifter sifter;
    gs_dt_list nodes, members;  /* of the current block */
    GS_VECTOR(uint64_t) labels; /* by state */
    gs_word discriminator;
    size_t next_root_search_state_count;
} ttt;

/* The word `input`, followed by the discriminator of the final node `suffix_node` unless that is
 * GS_ABSENT. */
typedef struct splitter {
    gs_symbol input;
    uint32_t suffix_node;
    size_t length; /* SIZE_MAX for no splitter */
} splitter;

static void load_block(ttt *self, uint32_t block) {
    const gs_dt *tree = &self->sifter.tree;
    gs_dt_list_block(tree, block, &self->nodes);
    self->members.count = 0;
    for (size_t i = 0; i < self->nodes.count; i++)
        if (!tree->nodes.at[self->nodes.at[i]].suffix)
            gs_push(self->members, tree->nodes.at[self->nodes.at[i]].state);
    assert(self->members.count > 1);
    gs_reserve(self->labels, self->sifter.base.hypothesis->state_count);
}

static splitter evaluate_splitter(const ttt *self, gs_symbol input) {
    const gs_sifter *sifter = &self->sifter;
    const gs_mealy *hypothesis = sifter->base.hypothesis;
    gs_state first_member = self->members.at[0];
    uint32_t block_root = gs_sifter_get_successor_block(sifter, first_member, input), ancestor = block_root;
    for (size_t i = 1; i < self->members.count; i++) {
        gs_state state = self->members.at[i];
        if (gs_mealy_get_edge(hypothesis, state, input).output !=
            gs_mealy_get_edge(hypothesis, first_member, input).output)
            return (splitter){input, GS_ABSENT, 1};
        ancestor = gs_dt_find_common_ancestor(&sifter->tree, ancestor,
                                              gs_sifter_get_successor_block(sifter, state, input));
    }
    return (splitter){input, ancestor,
                      ancestor == block_root ? SIZE_MAX : 1 + sifter->tree.nodes.at[ancestor].length};
}

/* Returns the label of the child of `ancestor` on the path to `node`. */
static uint64_t get_branch_label(const gs_dt *tree, uint32_t ancestor, uint32_t node) {
    while (tree->nodes.at[node].parent != ancestor)
        node = tree->nodes.at[node].parent;
    return tree->nodes.at[node].label;
}

/* The successors have been sifted through the splitter's node already, so its labels cost no query. */
static void label_by_splitter(ttt *self, splitter selected) {
    gs_sifter *sifter = &self->sifter;
    gs_word_assign(&self->discriminator, &selected.input, 1);
    if (selected.suffix_node != GS_ABSENT)
        gs_word_append(&self->discriminator, sifter->tree.nodes.at[selected.suffix_node].suffix + 1,
                       selected.length - 1);
    for (size_t i = 0; i < self->members.count && !gs_target_is_stopped(sifter->base.target); i++) {
        gs_state state = self->members.at[i];
        if (selected.suffix_node == GS_DT_ROOT) {
            self->labels.at[state] =
                gs_sifter_query_label(sifter, state, self->discriminator.at, selected.length);
            continue;
        }
        uint32_t block_root = gs_sifter_get_successor_block(sifter, state, selected.input);
        uint64_t suffix_label = selected.suffix_node == GS_ABSENT
                                    ? 0
                                    : get_branch_label(&sifter->tree, selected.suffix_node, block_root);
        self->labels.at[state] = gs_dt_prepend_output(
            gs_mealy_get_edge(sifter->base.hypothesis, state, selected.input).output, suffix_label);
    }
}

static bool label_by_root(ttt *self, uint32_t block) {
    const gs_dt *tree = &self->sifter.tree;
    const gs_dt_node *root = &tree->nodes.at[block];
    size_t outcome_count = 0;
    for (uint32_t child = root->first_child; child != GS_ABSENT; child = tree->nodes.at[child].next_sibling)
        outcome_count++;
    if (outcome_count < MIN_KEPT_OUTCOME_COUNT || root->length > outcome_count * MAX_SYMBOLS_PER_OUTCOME)
        return false;
    gs_word_assign(&self->discriminator, root->suffix + 1, root->length);
    for (size_t i = 0; i < self->members.count; i++)
        self->labels.at[self->members.at[i]] =
            get_branch_label(tree, block, tree->leaves.at[self->members.at[i]]);
    return true;
}

/* Finds a final discriminator for the block, and its label for each member. */
static bool label_members(ttt *self, uint32_t block) {
    load_block(self, block);
    if (label_by_root(self, block))
        return true;
    splitter best = {.length = SIZE_MAX};
    for (gs_symbol input = 0; input < self->sifter.base.hypothesis->input_count && best.length > 1; input++) {
        if (!gs_learner_poll_target(&self->sifter.base, self->members.count))
            return false;
        splitter candidate = evaluate_splitter(self, input);
        if (candidate.length < best.length)
            best = candidate;
    }
    if (best.length == SIZE_MAX)
        return false;
    label_by_splitter(self, best);
    for (size_t i = 1; i < self->members.count; i++)
        if (self->labels.at[self->members.at[i]] != self->labels.at[self->members.at[0]])
            return !gs_target_is_stopped(self->sifter.base.target);
    return false;
}

static bool finalize_one_block(ttt *self) {
    gs_sifter *sifter = &self->sifter;
    for (size_t i = sifter->blocks.count; i-- > 0 && !gs_target_is_stopped(sifter->base.target);) {
        uint32_t block = sifter->blocks.at[i];
        if (label_members(self, block)) {
            sifter->blocks.at[i] = gs_last(sifter->blocks);
            sifter->blocks.count--;
            gs_dt_finalize_block(&sifter->tree, block, &self->discriminator, self->labels.at,
                                 &sifter->blocks);
            gs_sifter_reopen_transitions(sifter, block);
            gs_sifter_close_transitions(sifter);
            return true;
        }
    }
    return false;
}

/* If no block can be finalised, the hypothesis does not separate the states of a block. So for any two states
 * that a temporary discriminator separates, it mispredicts that discriminator's outputs from one of them. */
static void split_inconsistent_block(ttt *self) {
    gs_sifter *sifter = &self->sifter;
    const gs_dt *tree = &sifter->tree;
    uint32_t shortest_node = gs_last(sifter->blocks);
    load_block(self, shortest_node);
    for (size_t i = 0; i < self->nodes.count; i++) {
        const gs_dt_node *node = &tree->nodes.at[self->nodes.at[i]];
        if (node->suffix && node->length < tree->nodes.at[shortest_node].length)
            shortest_node = self->nodes.at[i];
    }
    gs_word *word = &self->discriminator;
    gs_word_assign(word, tree->nodes.at[shortest_node].suffix + 1, tree->nodes.at[shortest_node].length);
    uint32_t state_count = sifter->base.hypothesis->state_count;
    gs_state state = 0;
    for (uint32_t child = tree->nodes.at[shortest_node].first_child; child != GS_ABSENT;
         child = tree->nodes.at[child].next_sibling) {
        uint32_t leaf = child;
        while (tree->nodes.at[leaf].suffix)
            leaf = tree->nodes.at[leaf].first_child;
        state = tree->nodes.at[leaf].state;
        gs_sifter_predict_outputs(sifter, state, word->at, word->count);
        if (sifter->base.hypothesis->state_count != state_count || gs_target_is_stopped(sifter->base.target))
            return;
        if (gs_dt_compute_label(sifter->expected.at, word->count) != tree->nodes.at[child].label) {
            gs_target_restore_checkpoint(sifter->base.target, sifter->checkpoints.at[state]);
            size_t match_count =
                gs_target_check_outputs(sifter->base.target, word->at, word->count, sifter->expected.at);
            if (match_count == word->count)
                break;
            gs_sifter_split_state(sifter, state, word->at, match_count + 1, true);
            return;
        }
    }
    gs_sifter_report_inconsistency(sifter, state, word->at, word->count);
}

static void finalize_all_blocks(ttt *self) {
    while (self->sifter.blocks.count && !gs_target_is_stopped(self->sifter.base.target))
        if (!finalize_one_block(self) && !gs_target_is_stopped(self->sifter.base.target))
            split_inconsistent_block(self);
}

static bool is_root_search_due(ttt *self) {
    const gs_dt *tree = &self->sifter.tree;
    size_t state_count = self->sifter.base.hypothesis->state_count, depth_sum = 0;
    if (state_count < MAX(self->next_root_search_state_count, GS_ROOT_SAMPLE_SIZE) ||
        gs_target_is_stopped(self->sifter.base.target))
        return false;
    self->next_root_search_state_count = state_count * ROOT_SEARCH_GROWTH_FACTOR;
    for (gs_state state = 0; state < state_count; state++)
        depth_sum += tree->nodes.at[tree->leaves.at[state]].depth - 1;
    return depth_sum > ROOT_SEARCH_MIN_DEPTH * state_count;
}

static void install_root_discriminator(ttt *self) {
    gs_sifter *sifter = &self->sifter;
    gs_reserve(self->labels, sifter->base.hypothesis->state_count);
    for (gs_state state = 0;
         state < sifter->base.hypothesis->state_count && !gs_target_is_stopped(sifter->base.target); state++)
        if (sifter->checkpoints.at[state])
            self->labels.at[state] =
                gs_sifter_query_label(sifter, state, self->discriminator.at, self->discriminator.count);
    if (gs_target_is_stopped(sifter->base.target))
        return;
    gs_dt_replace_root(&sifter->tree, &self->discriminator, self->labels.at, &sifter->blocks);
    /* A word with a different first input separates the states that this word's first input merges. */
    gs_word_assign(&sifter->second_discriminator, self->discriminator.at, self->discriminator.count);
    for (size_t i = 0; i < sifter->second_discriminator.count; i++)
        sifter->second_discriminator.at[i] =
            (sifter->second_discriminator.at[i] + 1) % sifter->base.hypothesis->input_count;
    gs_sifter_apply_new_root(sifter);
    gs_sifter_close_transitions(sifter);
    finalize_all_blocks(self);
}

static void refine_ttt(gs_learner *learner, const gs_word *counterexample) {
    ttt *self = (ttt *)learner;
    gs_sifter_split_state(&self->sifter, 0, counterexample->at, counterexample->count, true);
    finalize_all_blocks(self);
    if (is_root_search_due(self) && gs_root_discriminator_find(learner->hypothesis, &self->discriminator))
        install_root_discriminator(self);
}

static void clear_ttt(gs_learner *learner) {
    ttt *self = (ttt *)learner;
    gs_release(self->nodes);
    gs_release(self->members);
    gs_release(self->labels);
    gs_word_free(&self->discriminator);
    gs_sifter_clear(learner);
}

static void refine_kv(gs_learner *learner, const gs_word *counterexample) {
    gs_sifter_split_state((gs_sifter *)learner, 0, counterexample->at, counterexample->count, false);
}

const gs_algorithm gs_ttt = {
    .name = "ttt",
    .summary = "a discrimination tree with short discriminators; the least time",
    .instance_size = sizeof(ttt),
    .start = gs_sifter_start,
    .refine = refine_ttt,
    .clear = clear_ttt,
};

const gs_algorithm gs_kv = {
    .name = "kv",
    .summary = "Kearns and Vazirani: a discrimination tree of counterexamples' suffixes",
    .instance_size = sizeof(gs_sifter),
    .start = gs_sifter_start,
    .refine = refine_kv,
    .clear = gs_sifter_clear,
};
