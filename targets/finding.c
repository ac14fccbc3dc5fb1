#include "targets/finding.h"

#include "targets/target.h"

#include <assert.h>

static char *copy_text(const char *text) {
    return text && *text ? g_utf8_make_valid(text, -1) : nullptr;
}

static uint32_t add_finding(gs_target *target, const gs_step_result *result, uint64_t key) {
    uint32_t index = (uint32_t)target->findings.count;
    gs_map_put(&target->finding_index_by_key, key, index);
    if (gs_target_find_label(target, result->output) == GS_ABSENT)
        gs_map_put(&target->finding_index_by_label, result->output, index);
    gs_push(target->findings, (gs_finding){.status = result->status,
                                           .label = result->output,
                                           .location = result->location,

                                           .source_location = copy_text(result->source_location)});
    return index;
}

/* A NULL word is the word since the reset. */
static uint32_t record_finding(gs_target *target, const gs_step_result *result, const gs_word *word,
                               size_t length) {
    assert(result->status != GS_STEP_OK && !(result->output & GS_TERMINAL_FLAG));
    uint64_t key = gs_hash_combine(result->location, result->output);
    uint32_t index = gs_map_get(&target->finding_index_by_key, key);
    if (result->status == GS_STEP_ASSUMED_TIMEOUT)
        return index;
    bool is_new = index == GS_ABSENT;
    index = is_new ? add_finding(target, result, key) : index;
    gs_finding *finding = &target->findings.at[index];
    finding->occurrence_count++;
    if (!is_new && !gs_is_better_witness(length, finding->word.count))
        return index;

    if (!finding->report)
        finding->report = copy_text(result->report);
    finding->word.count = 0;
    if (word)
        gs_word_append(&finding->word, word->at, word->count);
    else
        gs_target_append_word(target, &finding->word);
    gs_alphabet_pin_transients(target->alphabet);
    if (target->monitor.on_finding)
        target->monitor.on_finding(target->monitor.context, target, finding);
    return index;
}

uint32_t gs_target_record_finding(gs_target *target, const gs_step_result *result, const gs_word *word) {
    return record_finding(target, result, word, word->count);
}

uint32_t gs_target_record_current_finding(gs_target *target, const gs_step_result *result) {
    return record_finding(target, result, nullptr, gs_target_get_word_length(target));
}

uint32_t gs_target_find_label(const gs_target *target, gs_symbol label) {
    return gs_map_get(&target->finding_index_by_label, label);
}

void gs_finding_clear(gs_finding *finding) {
    gs_word_free(&finding->word);
    g_free(finding->source_location);
    g_free(finding->report);
}
