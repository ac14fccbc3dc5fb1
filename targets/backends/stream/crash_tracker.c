#include "targets/backends/stream/crash_tracker.h"

#include <assert.h>

enum {
    TRUSTED_REPRODUCTION_COUNT = 2, /* words after which a failure on an input is no longer replayed */
    INTERMITTENT_RUN_COUNT = 6,
};

uint32_t gs_crash_tracker_record_failure(gs_crash_tracker *tracker, const gs_process_failure *failure) {
    gs_target *target = tracker->target;
    gs_step_result result = {
        .status = g_str_equal(failure->label, GS_HANG_LABEL) ? GS_STEP_TIMEOUT : GS_STEP_FINDING,
        .output = gs_target_intern_output(target, failure->label, strlen(failure->label)),
        .location = failure->site.location,
        .source_location = failure->site.source_location,
        .report = failure->report};
    /* A report that was cut off before its stack trace is no evidence of another site. */
    uint32_t finding_index =
        failure->is_truncated && !result.location ? gs_target_find_label(target, result.output) : GS_ABSENT;
    if (finding_index == GS_ABSENT)
        finding_index = gs_target_record_finding(target, &result, &(gs_word){});
    gs_resize(tracker->histories, target->findings.count);
    return finding_index;
}

gs_step_result gs_crash_tracker_get_step_result(const gs_crash_tracker *tracker, uint32_t finding_index) {
    const gs_finding *finding = &tracker->target->findings.at[finding_index];
    return (gs_step_result){.status = finding->status,
                            .output = finding->label,
                            .location = finding->location,
                            .source_location = finding->source_location,
                            .report = finding->report};
}

const gs_word *gs_crash_tracker_drop_freed_inputs(const gs_crash_tracker *tracker, gs_word *word) {
    for (size_t i = 0; i < word->count; i++)
        if (word->at[i] & GS_TRANSIENT_FLAG &&
            (word->at[i] & ~GS_TRANSIENT_FLAG) >= tracker->target->alphabet->transients.count)
            word->count = i;
    return word;
}

static void record_word(gs_crash_tracker *tracker, uint32_t finding_index, const gs_word *word) {
    gs_step_result result = gs_crash_tracker_get_step_result(tracker, finding_index);
    gs_target_record_finding(tracker->target, &result, word);
}

void gs_crash_tracker_suggest_word(gs_crash_tracker *tracker, uint32_t finding_index, const gs_word *word) {
    if (!tracker->histories.at[finding_index].is_reproduced)
        record_word(tracker, finding_index, word);
}

static uint32_t get_reproduction_count(const gs_crash_tracker *tracker, uint64_t key) {
    uint32_t count = gs_map_get(&tracker->reproduction_counts, key);
    return count == GS_ABSENT ? 0 : count;
}

void gs_crash_tracker_confirm_word(gs_crash_tracker *tracker, uint32_t finding_index, const gs_word *word) {
    assert(word->count > 0);
    gs_crash_history *history = &tracker->histories.at[finding_index];
    if (!history->is_reproduced) /* a suggested word gives way even to a longer one */
        tracker->target->findings.at[finding_index].word.count = 0;
    history->is_reproduced = true;
    uint64_t key = gs_pack_pair(finding_index, gs_last(*word));
    gs_map_put(&tracker->reproduction_counts, key,
               MIN(get_reproduction_count(tracker, key) + 1, TRUSTED_REPRODUCTION_COUNT));
    record_word(tracker, finding_index, word);
}

unsigned gs_crash_tracker_get_required_run_count(const gs_crash_tracker *tracker, uint32_t finding_index,
                                                 gs_symbol input) {
    const gs_crash_history *history = &tracker->histories.at[finding_index];
    if (history->is_intermittent)
        return INTERMITTENT_RUN_COUNT;
    bool is_trusted =
        get_reproduction_count(tracker, gs_pack_pair(finding_index, input)) == TRUSTED_REPRODUCTION_COUNT;
    return is_trusted && !history->is_delayed ? 1 : 2;
}

void gs_crash_tracker_free(gs_crash_tracker *tracker) {
    gs_release(tracker->histories);
    gs_map_free(&tracker->reproduction_counts);
}
