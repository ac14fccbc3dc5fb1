#include "targets/wrappers/witness.h"

static constexpr gint64 MINIMIZATION_TIMEOUT_US = 4 * G_USEC_PER_SEC;

static void set_witness(gs_witness *witness, const gs_symbol *word, size_t length,
                        const gs_output_histogram *histogram) {
    gs_word_assign(&witness->word, word, length);
    gs_output_histogram_clear(&witness->histogram);
    witness->histogram.total_count = histogram->total_count;
    for (size_t i = 0; i < histogram->frequencies.count; i++)
        gs_push(witness->histogram.frequencies, histogram->frequencies.at[i]);
}

void gs_witness_extract(gs_witness *witness, const gs_measurement *measurement) {
    size_t step_index = gs_measurement_find_varying_step(measurement);
    if (step_index < measurement->word.count && !gs_target_is_stopped(measurement->backend->target))
        set_witness(witness, measurement->word.at, step_index + 1,
                    &measurement->steps.at[step_index].histogram);
}

/* Removes `count` inputs at index `start`, if the result is a witness of the same kind. */
static bool try_remove_inputs(gs_backend *backend, gs_witness *witness, size_t start, size_t count) {
    gs_word reduced_word = {};
    gs_witness candidate = {};
    gs_word_append(&reduced_word, witness->word.at, start);
    gs_word_append(&reduced_word, witness->word.at + start + count, witness->word.count - start - count);
    g_autoptr(gs_measurement) measurement = gs_measurement_create(backend, &reduced_word, nullptr);
    gs_measurement_estimate_frequencies(measurement);
    gs_witness_extract(&candidate, measurement);
    bool is_witness =
        candidate.word.count && gs_witness_is_random(&candidate) == gs_witness_is_random(witness);
    if (is_witness)
        set_witness(witness, candidate.word.at, candidate.word.count, &candidate.histogram);
    gs_witness_free(&candidate);
    gs_word_free(&reduced_word);
    return is_witness;
}

void gs_witness_minimize_word(gs_backend *backend, gs_witness *witness) {
    gint64 deadline_us = g_get_monotonic_time() + MINIMIZATION_TIMEOUT_US;
    for (size_t chunk_length = witness->word.count / 2; chunk_length;
         chunk_length = chunk_length == 3 ? 2 : chunk_length / 2)
        for (size_t start = 0; start + chunk_length < witness->word.count &&
                               g_get_monotonic_time() < deadline_us &&
                               !gs_target_is_stopped(backend->target);)
            start += !try_remove_inputs(backend, witness, start, chunk_length) ? (chunk_length + 3) / 4 : 0;
}

bool gs_witness_is_random(const gs_witness *witness) {
    return gs_output_histogram_is_random(&witness->histogram);
}

void gs_witness_free(gs_witness *witness) {
    gs_word_free(&witness->word);
    gs_release(witness->histogram.frequencies);
    witness->histogram.total_count = 0;
}
