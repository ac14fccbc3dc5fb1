#include "learner/decompose.h"

#include <assert.h>

typedef struct analysis_context {
    gs_learner *learner;
    const gs_access_tree *access;
    const gs_word *word;
} analysis_context;

/* The probe is the counterexample with an access sequence in place of its first `index` inputs. */
static void append_probe_word(void *context, size_t index, gs_word *word) {
    const analysis_context *self = context;
    gs_state state = gs_mealy_run_word(self->learner->hypothesis, 0, self->word->at, index, nullptr);
    gs_access_tree_append_sequence(self->access, state, word);
    gs_word_append(word, self->word->at + index, self->word->count - index);
}

static bool has_suffix_mismatch(void *context, size_t index) {
    const analysis_context *self = context;
    gs_target *target = self->learner->target;
    gs_word word = {};
    append_probe_word(context, index, &word);
    g_autofree gs_symbol *expected = g_new(gs_symbol, word.count);
    gs_mealy_run_word(self->learner->hypothesis, 0, word.at, word.count, expected);
    gs_target_reset(target);
    size_t match_count = gs_target_check_outputs(target, word.at, word.count, expected);
    /* The outputs of the access sequence and of the transition after it have been observed before. */
    if (match_count <= word.count - (self->word->count - index))
        gs_target_report_inconsistency(target, word.at, match_count + 1);
    bool has_mismatch = match_count < word.count;
    gs_word_free(&word);
    return has_mismatch;
}

size_t gs_learner_decompose_counterexample(gs_learner *learner, const gs_access_tree *access,
                                           const gs_word *counterexample) {
    assert(counterexample->count > 0 && access->nodes.count == learner->hypothesis->state_count);
    /* Skip the prefix that is an access sequence: substitution leaves it unchanged. */
    size_t low = 0;
    for (gs_state state = 0; low + 1 < counterexample->count; low++) {
        gs_state to = gs_mealy_get_edge(learner->hypothesis, state, counterexample->at[low]).to;
        if (access->nodes.at[to].parent != state || access->nodes.at[to].input != counterexample->at[low])
            break;
        state = to;
    }
    analysis_context self = {learner, access, counterexample};
    gs_analysis_probes probes = {learner->target, has_suffix_mismatch, append_probe_word, &self};
    return gs_analysis_find_breakpoint(learner->analysis, low, counterexample->count - 1, &probes);
}
