#include "model/evidence.h"

void gs_model_evidence_clear(gs_model_evidence *evidence) {
    gs_words_free(&evidence->findings);
    *evidence = (gs_model_evidence){};
}

const char *gs_model_verdict_get_name(gs_model_verdict verdict) {
    static const char *const names[] = {[GS_MODEL_INCOMPLETE] = "incomplete",
                                        [GS_MODEL_TESTED] = "tested",
                                        [GS_MODEL_EXHAUSTIVE] = "exhaustive"};
    return names[verdict];
}

void gs_observed_words_init(gs_observed_words *observed, const gs_mealy *model,
                            const gs_model_evidence *evidence, const gs_names *inputs) {
    bool is_tested = evidence->verdict == GS_MODEL_TESTED;
    *observed = (gs_observed_words){
        .has_all_words = gs_model_evidence_is_exact(evidence),
        .state_count = is_tested ? model->state_count : evidence->verified_state_count,
        .max_suffix_length = is_tested ? evidence->extra_state_count + 1 : 1,
    };
    if (observed->has_all_words)
        return;
    g_autofree gs_symbol *translated_inputs = g_new(gs_symbol, model->input_count);
    for (gs_symbol input = 0; input < model->input_count; input++)
        translated_inputs[input] = gs_names_find(inputs, gs_names_get(model->input_names, input));
    gs_access_tree_build(&observed->access, model);
    for (gs_state state = 1; state < model->state_count; state++)
        observed->access.nodes.at[state].input = translated_inputs[observed->access.nodes.at[state].input];
    gs_word word = {};
    for (size_t i = 0; i < evidence->findings.count; i++) {
        const gs_word *finding = &evidence->findings.at[i];
        gs_resize(word, finding->count);
        for (size_t step = 0; step < finding->count; step++)
            word.at[step] = translated_inputs[finding->at[step]];
        if (gs_word_is_in_range(&word, gs_names_get_count(inputs)))
            gs_words_add(&observed->findings, word.at, word.count);
    }
    gs_word_free(&word);
}

void gs_observed_words_clear(gs_observed_words *observed) {
    gs_access_tree_free(&observed->access);
    gs_words_free(&observed->findings);
}

uint32_t gs_observed_words_advance(const gs_observed_words *observed, uint32_t suffix_length, gs_state from,
                                   gs_symbol input, gs_state to) {
    if (observed->has_all_words)
        return 0;
    if (suffix_length > 0)
        return suffix_length < observed->max_suffix_length ? suffix_length + 1 : GS_ABSENT;
    if (from >= observed->state_count)
        return GS_ABSENT;
    gs_access_node node = observed->access.nodes.at[to];
    return node.parent == from && node.input == input ? 0 : 1;
}

bool gs_observed_words_contain(const gs_observed_words *observed, const gs_mealy *machine,
                               const gs_word *word) {
    for (size_t i = 0; i < observed->findings.count; i++)
        if (gs_word_is_equal(word, &observed->findings.at[i]))
            return true;
    uint32_t suffix_length = 0;
    gs_state state = 0;
    for (size_t step = 0; step < word->count && suffix_length != GS_ABSENT; step++) {
        gs_state to = gs_mealy_get_edge(machine, state, word->at[step]).to;
        suffix_length = gs_observed_words_advance(observed, suffix_length, state, word->at[step], to);
        state = to;
    }
    return suffix_length != GS_ABSENT;
}
