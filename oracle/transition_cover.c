#include "oracle/transition_cover.h"

#include "model/access.h"

/* The inputs of all words together, for at most some tenths of a second. */
static constexpr uint64_t STEP_BUDGET = 1 << 20;
static constexpr uint64_t STEP_BUDGET_WITHOUT_SNAPSHOTS = 1 << 10;

static bool is_cached(const gs_tree *tree, const gs_word *word, const gs_symbol *expected) {
    uint32_t node = 0;
    for (size_t step = 0; step < word->count; step++) {
        if (tree->nodes.at[node].output & GS_TERMINAL_FLAG && node != 0)
            return expected[step] == GS_HALTED;
        node = gs_tree_get_child(tree, node, word->at[step]);
        if (node == GS_ABSENT || (tree->nodes.at[node].output & ~GS_TERMINAL_FLAG) != expected[step])
            return false;
    }
    return true;
}

static bool is_word_verified(gs_target *target, const gs_mealy *model, const gs_word *word) {
    g_autofree gs_symbol *expected = g_new(gs_symbol, word->count);
    gs_mealy_run_word(model, 0, word->at, word->count, expected);
    /* A timeout may have been assumed, and to run it again in full would take too long. */
    if (strcmp(gs_target_output_name(target, expected[word->count - 1]), GS_HANG_LABEL) == 0)
        return false;
    if (gs_target_is_expensive(target))
        return target->tree && is_cached(target->tree, word, expected);
    gs_target_reset(target);
    return gs_target_check_outputs(target, word->at, word->count, expected) == word->count &&
           !gs_target_is_stopped(target);
}

static bool is_state_verified(gs_target *target, const gs_mealy *model, const gs_access_tree *access,
                              gs_state state) {
    gs_word word = {};
    gs_access_tree_append_sequence(access, state, &word);
    gs_push(word, 0);
    while (gs_last(word) < model->input_count && is_word_verified(target, model, &word))
        gs_last(word)++;
    bool is_verified = gs_last(word) == model->input_count;
    gs_word_free(&word);
    return is_verified;
}

uint32_t gs_count_verified_states(gs_target *target, const gs_mealy *model) {
    gs_access_tree access = {};
    gs_access_tree_build(&access, model);
    uint64_t step_budget = target->capabilities.can_restore || gs_target_is_expensive(target)
                               ? STEP_BUDGET
                               : STEP_BUDGET_WITHOUT_SNAPSHOTS;
    uint32_t verified_count = 0;
    for (uint64_t step_count = 0; verified_count < access.bfs_order.count && step_count < step_budget;
         verified_count++) {
        gs_state state = access.bfs_order.at[verified_count];
        if (!is_state_verified(target, model, &access, state))
            break;
        step_count += (uint64_t)model->input_count * (access.nodes.at[state].depth + 1);
    }
    gs_access_tree_free(&access);
    return verified_count;
}
