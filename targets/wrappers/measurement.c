#include "targets/wrappers/measurement.h"

#include "targets/backend_query.h"

enum {
    MIN_SAMPLE_COUNT = 7,                 /* per word, regardless of the timeout */
    CLEAR_MAJORITY_COUNT = 3,             /* samples that make another output count as noise */
    SUFFICIENT_MINORITY_COUNT = 25,       /* for a meaningful frequency estimate */
    SAMPLING_TIMEOUT_US = G_USEC_PER_SEC, /* per word, once the minimum sample count is reached */
};

gs_measurement *gs_measurement_create(gs_backend *backend, const gs_word *word, gs_output_histogram *noise) {
    gs_measurement *measurement = g_new(gs_measurement, 1);
    *measurement = (gs_measurement){.backend = backend, .noise = noise};
    gs_word_assign(&measurement->word, word->at, word->count);
    gs_resize(measurement->outputs, word->count);
    gs_resize(measurement->steps, word->count);
    return measurement;
}

void gs_measurement_destroy(gs_measurement *measurement) {
    for (size_t i = 0; i < measurement->steps.count; i++) {
        gs_release(measurement->steps.at[i].histogram.frequencies);
        gs_release(measurement->steps.at[i].streaks);
        gs_release(measurement->steps.at[i].after_noise.frequencies);
    }
    gs_release(measurement->steps);
    gs_word_free(&measurement->word);
    gs_word_free(&measurement->outputs);
    g_free(measurement);
}

/* Returns true if `output` is now the step's most frequent one. */
static bool add_output(gs_measurement *measurement, size_t step_index, gs_symbol output) {
    gs_step_measurement *step = &measurement->steps.at[step_index];
    gs_symbol previous_majority =
        step->histogram.total_count ? step->histogram.frequencies.at[0].output : output;
    gs_output_histogram_add(&step->histogram, output);
    if (step->streaks.count == 0 || gs_last(step->streaks).output != output)
        gs_push(step->streaks, (gs_output_frequency){output, 0});
    gs_last(step->streaks).count++;
    gs_output_frequency majority = step->histogram.frequencies.at[0];
    if (measurement->noise && output != majority.output && majority.count >= CLEAR_MAJORITY_COUNT)
        gs_output_histogram_add(measurement->noise, output);
    /* The later steps were measured after an output that has turned out to be a minority. */
    for (size_t i = step_index + 1; majority.output != previous_majority && i < measurement->steps.count;
         i++) {
        gs_output_histogram_clear(&measurement->steps.at[i].histogram);
        measurement->steps.at[i].streaks.count = 0;
    }
    return output == majority.output;
}

bool gs_measurement_add_sample(gs_measurement *measurement) {
    gs_target *target = measurement->backend->target;
    if (!gs_target_poll(target))
        return false;
    size_t executed_count = gs_backend_run_query(measurement->backend, measurement->word.at,
                                                 measurement->word.count, measurement->outputs.at);
    if (gs_target_is_stopped(target))
        return false;
    measurement->sample_count++;
    bool is_in_majority = true;
    for (size_t i = 0; i < executed_count; i++) {
        measurement->step_count += is_in_majority;
        if (is_in_majority)
            is_in_majority = add_output(measurement, i, measurement->outputs.at[i]);
        else
            gs_output_histogram_add(&measurement->steps.at[i].after_noise, measurement->outputs.at[i]);
    }
    return true;
}

size_t gs_measurement_find_varying_step(const gs_measurement *measurement) {
    size_t length = measurement->word.count;
    size_t varying_step = length;
    for (size_t i = 0;
         i < length && measurement->steps.at[i].histogram.total_count * 2 > measurement->sample_count; i++) {
        const gs_output_histogram *histogram = &measurement->steps.at[i].histogram;
        if (gs_output_histogram_is_random(histogram))
            return i;
        if (varying_step == length && gs_output_histogram_get_minority_count(histogram))
            varying_step = i;
    }
    return varying_step;
}

static bool needs_more_samples(const gs_measurement *measurement, gint64 deadline_us) {
    size_t step_index = gs_measurement_find_varying_step(measurement);
    const gs_output_histogram *histogram =
        step_index < measurement->word.count ? &measurement->steps.at[step_index].histogram : nullptr;
    uint32_t sample_count = measurement->sample_count;
    if (sample_count < MIN_SAMPLE_COUNT ||
        (histogram && gs_output_histogram_is_random(histogram) && sample_count < GS_MIN_RANDOM_SAMPLE_COUNT))
        return true;
    bool is_sufficient = histogram && sample_count >= 4 * GS_MIN_RANDOM_SAMPLE_COUNT &&
                         gs_output_histogram_get_minority_count(histogram) >= SUFFICIENT_MINORITY_COUNT;
    return !is_sufficient && sample_count < GS_MAX_SAMPLE_COUNT && g_get_monotonic_time() < deadline_us;
}

void gs_measurement_estimate_frequencies(gs_measurement *measurement) {
    gint64 deadline_us = g_get_monotonic_time() + SAMPLING_TIMEOUT_US;
    while (measurement->word.count && needs_more_samples(measurement, deadline_us) &&
           gs_measurement_add_sample(measurement))
        continue;
}

void gs_measurement_get_majority_outputs(const gs_measurement *measurement, gs_word *outputs) {
    outputs->count = 0;
    for (size_t i = 0; i < measurement->steps.count && measurement->steps.at[i].histogram.total_count; i++)
        gs_push(*outputs, measurement->steps.at[i].histogram.frequencies.at[0].output);
}
