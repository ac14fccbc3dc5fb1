#include "learner/state_splitter.h"

#include "learner/sifter_table.h"

#include <assert.h>

typedef struct analysis_context {
    gs_sifter *sifter;
    const gs_symbol *word;
    size_t length; /* reduced to end at the earliest mismatch */
} analysis_context;

static void append_probe_word(void *argument, size_t index, gs_word *word) {
    const analysis_context *context = argument;
    const gs_checkpoint *checkpoint = context->sifter->checkpoints.at[context->sifter->states.at[index]];
    if (index + 1 >= context->length || !checkpoint)
        return;
    gs_checkpoint_append_word(checkpoint, word);
    gs_word_append(word, context->word + index, context->length - index);
}

/* Returns true if the suffix from `index` still has a mismatch when an access sequence replaces the
 * prefix. */
static bool has_suffix_mismatch(void *argument, size_t index) {
    analysis_context *context = argument;
    gs_sifter *self = context->sifter;
    const gs_checkpoint *checkpoint = self->checkpoints.at[self->states.at[index]];
    if (index + 1 >= context->length || !checkpoint)
        return false;
    gs_target_restore_checkpoint(self->base.target, checkpoint);
    size_t suffix_length = context->length - index;
    size_t match_count = gs_target_check_outputs(self->base.target, context->word + index, suffix_length,
                                                 self->expected.at + index);
    if (match_count == 0) /* this output has been observed before */
        gs_sifter_report_inconsistency(self, self->states.at[index], context->word + index, 1);
    if (match_count < suffix_length)
        context->length = index + match_count + 1;
    return match_count < suffix_length;
}

void gs_sifter_split_state(gs_sifter *self, gs_state state, const gs_symbol *word, size_t length,
                           bool is_temporary) {
    assert(length > 0 && self->checkpoints.at[state]);
    if (self->blocks.count == 0) {
        gs_map_free(&self->label_index_by_query);
        self->cached_labels.count = 0;
    }
    gs_sifter_predict_outputs(self, state, word, length);
    analysis_context context = {self, word, length};
    gs_analysis_probes probes = {self->base.target, has_suffix_mismatch, append_probe_word, &context};
    size_t split_index = gs_analysis_find_breakpoint(self->base.analysis, 0, length - 1, &probes);
    if (gs_sifter_is_target_stopped(self))
        return;
    uint32_t transition =
        gs_sifter_get_transition_index(self, self->states.at[split_index], word[split_index]);
    uint32_t leaf = self->positions.at[transition].node;
    size_t suffix_length = context.length - split_index - 1;
    uint64_t old_label = gs_dt_compute_label(self->expected.at + split_index + 1, suffix_length);
    uint64_t new_label =
        leaf == GS_ABSENT
            ? old_label
            : gs_sifter_query_successor_label(self, transition, word + split_index, suffix_length + 1);
    if (new_label == old_label)
        gs_sifter_report_inconsistency(self, self->states.at[split_index], word + split_index,
                                       suffix_length + 1);
    gs_state new_state =
        gs_sifter_is_target_stopped(self) ? GS_ABSENT : gs_sifter_promote_transition(self, transition);
    if (new_state == GS_ABSENT)
        return;
    assert(suffix_length > 0);
    gs_dt_split_leaf(&self->tree, leaf, word + split_index + 1, suffix_length, old_label, is_temporary);
    gs_dt_add_leaf(&self->tree, leaf, new_label, new_state);
    if (!is_temporary)
        gs_sifter_reopen_transitions(self, leaf);
    else if (self->tree.nodes.at[leaf].block_root == leaf)
        gs_push(self->blocks, leaf);
    gs_sifter_close_transitions(self);
}
