#include "learner/analysis.h"

#include "targets/prefetch.h"

#include <assert.h>
#include <string.h>

bool gs_analysis_parse_strategy(const char *name, gs_analysis_strategy *analysis, gs_fault *fault) {
    static const char *const names[] = {"binary", "linear", "exponential"};
    for (unsigned i = 0; i < sizeof names / sizeof *names; i++) {
        if (!name || strcmp(name, names[i]) == 0) {
            *analysis = (gs_analysis_strategy)i;
            return true;
        }
    }
    return gs_fault_set(fault, "there is no analysis \"%s\": choose binary, linear or exponential", name);
}

/* Narrows [*low, *high] with one batch of evenly spaced probes. */
static void run_probe_batch(const gs_analysis_probes *probes, size_t *low, size_t *high) {
    size_t first_index = *low, span = *high - *low;
    size_t interval_count = MIN(span, (size_t)probes->target->parallelism + 1);
    gs_words words = {};
    gs_resize(words, interval_count - 1);
    for (size_t i = 1; i < interval_count; i++)
        probes->append_word(probes->context, first_index + i * span / interval_count, &words.at[i - 1]);
    gs_target_prefetch_batch(probes->target, words.at, words.count);
    gs_words_free(&words);
    for (size_t i = interval_count - 1; i > 0 && *low == first_index && !gs_target_is_stopped(probes->target);
         i--) {
        size_t probe_index = first_index + i * span / interval_count;
        *(probes->has_mismatch(probes->context, probe_index) ? low : high) = probe_index;
    }
}

size_t gs_analysis_find_breakpoint(gs_analysis_strategy analysis, size_t low, size_t high,
                                   const gs_analysis_probes *probes) {
    assert(low <= high);
    const gs_target *target = probes->target;
    while (analysis == GS_BINARY_SEARCH && target->parallelism > 1 && high - low > 2 &&
           !gs_target_is_stopped(target))
        run_probe_batch(probes, &low, &high);
    size_t stride = analysis == GS_BINARY_SEARCH ? high - low : 1;
    while (high - low > 1 && !gs_target_is_stopped(target)) {
        size_t probe_index = stride < high - low ? high - stride : low + (high - low) / 2;
        if (probes->has_mismatch(probes->context, probe_index))
            low = probe_index;
        else
            high = probe_index;
        if (analysis == GS_EXPONENTIAL_SEARCH && stride < high - low)
            stride *= 2;
    }
    return low;
}
