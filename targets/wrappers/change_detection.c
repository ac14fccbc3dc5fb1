#include "targets/wrappers/change_detection.h"

#include "targets/backend_query.h"

enum {
    MIN_DECISION_SAMPLE_COUNT = 12, /* before any decision: the step could be random */
    MIN_STREAK_LENGTH = 8,          /* a shorter burst of a minority output is left to voting */
    /* Steps without a recurrence that rule out noise in 0.5% of steps, with an error below 1 in 20,000. Where
     * other noise has been measured, that rate may be divided among several outputs. */
    NOISE_FREE_STEP_COUNT = 2000,
    NOISY_STEP_COUNT = 8000,
    PADDED_WORD_LENGTH = 512,
    /* Sampling the word alone ends after this time, or after 1/N of the time that the run has left. */
    MAX_SAMPLING_TIME_US = 30 * G_USEC_PER_SEC,
    REMAINING_TIME_DIVISOR = 8,
    /* Noise may give any output if it has had this many, and one of them fewer than RARE_NOISE_COUNT times.
     */
    DIVERSE_NOISE_OUTPUT_COUNT = 3,
    RARE_NOISE_COUNT = 10,
    /* A control word has the disputed input and output, confirmed at least MIN_CONTROL_COUNT times. */
    CONTROL_WORD_COUNT = 3,
    MIN_CONTROL_COUNT = 4,
    MAX_CONTROL_SAMPLE_COUNT = 200,
};

/* The probability that noise alone gives an improbable streak anywhere in a run. */
static constexpr double FALSE_ALARM_PROBABILITY = 1e-4;

typedef enum diagnosis { DIAGNOSIS_UNDECIDED, DIAGNOSIS_NOISE, DIAGNOSIS_CHANGE } diagnosis;

/* The first step of a measurement that has changed, or whose majority contradicts the history. */
typedef struct disputed_step {
    size_t index;
    gs_output_frequency earlier, later;
} disputed_step;

/* A back end that guesses where a response ends may have missed all or part of it. */
static bool may_be_truncated(const gs_history *history, gs_symbol output, gs_symbol full_output) {
    const gs_target *target = history->target;
    if (!((target->assumptions | history->assumptions) & GS_ASSUMES_RESPONSE_END) ||
        output & GS_TERMINAL_FLAG)
        return false;
    return output == GS_NONE ||
           g_str_has_prefix(gs_target_output_name(target, full_output & ~GS_TERMINAL_FLAG),
                            gs_target_output_name(target, output));
}

bool gs_is_known_noise(const gs_history *history, gs_symbol output, gs_symbol majority_output) {
    const gs_output_histogram *noise = &history->noise;
    return output & GS_TERMINAL_FLAG || /* its finding is recorded */
           gs_output_histogram_get_count(noise, output) ||
           (noise->frequencies.count >= DIVERSE_NOISE_OUTPUT_COUNT &&
            gs_last(noise->frequencies).count < RARE_NOISE_COUNT) ||
           may_be_truncated(history, output, majority_output);
}

/* Returns true if `streak` is improbable in a random order of the step's measured and `earlier` outputs. Any
 * step of the run could have started such a streak. */
static bool is_improbable(const gs_target *target, const gs_output_histogram *histogram,
                          gs_output_frequency earlier, gs_output_frequency streak) {
    double total_count = (double)histogram->total_count + earlier.count;
    double matching_count = (double)gs_output_histogram_get_count(histogram, streak.output) +
                            (earlier.output == streak.output ? earlier.count : 0);
    double threshold = FALSE_ALARM_PROBABILITY / (double)MAX(target->step_count, 100);
    double probability = 1;
    for (uint32_t i = 0; i < streak.count && probability >= threshold; i++)
        probability *= (matching_count - i) / (total_count - i);
    return probability < threshold;
}

/* Returns true, and fills dispute->earlier and dispute->later, if `step` has an improbable streak. */
static bool find_improbable_streak(const gs_target *target, const gs_step_measurement *step,
                                   gs_output_frequency earlier, disputed_step *dispute) {
    gs_output_frequency majority = step->histogram.frequencies.at[0];
    if (earlier.count && earlier.output != majority.output &&
        is_improbable(target, &step->histogram, earlier, earlier)) {
        dispute->earlier = earlier;
        dispute->later = majority;
        return true;
    }
    for (size_t i = 0; i < step->streaks.count; i++) {
        gs_output_frequency streak = step->streaks.at[i];
        if (streak.output == majority.output || streak.count < MIN_STREAK_LENGTH ||
            !is_improbable(target, &step->histogram, earlier, streak))
            continue;
        bool is_earlier = streak.output == (earlier.count ? earlier : step->streaks.at[0]).output;
        dispute->earlier = is_earlier ? streak : majority;
        dispute->later = is_earlier ? majority : streak;
        dispute->earlier.count += dispute->earlier.output == earlier.output ? earlier.count : 0;
        return true;
    }
    return false;
}

/* DIAGNOSIS_UNDECIDED means that the majority at dispute->index contradicts the history, and
 * DIAGNOSIS_NOISE that none does. */
static diagnosis compare_with_history(const gs_history *history, const gs_measurement *measurement,
                                      disputed_step *dispute) {
    uint32_t node = 0;
    for (size_t i = 0; i < measurement->word.count && measurement->steps.at[i].histogram.total_count; i++) {
        const gs_step_measurement *step = &measurement->steps.at[i];
        node = node == GS_ABSENT ? node : gs_tree_get_child(history->tree, node, measurement->word.at[i]);
        *dispute = (disputed_step){.index = i, .later = step->histogram.frequencies.at[0]};
        if (node != GS_ABSENT)
            dispute->earlier =
                (gs_output_frequency){history->tree->nodes.at[node].output, history->counts.at[node]};
        if (find_improbable_streak(history->target, step, dispute->earlier, dispute))
            return DIAGNOSIS_CHANGE;
        if (dispute->earlier.count && dispute->earlier.output != dispute->later.output)
            return DIAGNOSIS_UNDECIDED;
    }
    return DIAGNOSIS_NOISE;
}

/* Samples until the history is confirmed or refuted, or there are sample_count samples. */
static diagnosis sample_against_history(const gs_history *history, gs_measurement *measurement,
                                        uint32_t sample_count, disputed_step *dispute) {
    diagnosis result = DIAGNOSIS_UNDECIDED;
    do {
        if (measurement->sample_count >= MIN_DECISION_SAMPLE_COUNT)
            result = compare_with_history(history, measurement, dispute);
    } while (result == DIAGNOSIS_UNDECIDED && measurement->sample_count < sample_count &&
             gs_measurement_add_sample(measurement));
    return result;
}

/* A back end that learns to wait longer replaces a truncated response, however often it gave that. Silence is
 * taken for one only if the response does come late. */
static bool is_corrected_truncation(const gs_history *history, const gs_measurement *measurement,
                                    const disputed_step *dispute) {
    if (!may_be_truncated(history, dispute->earlier.output, dispute->later.output))
        return false;
    if (dispute->earlier.output != GS_NONE)
        return true;
    gs_backend *backend = measurement->backend;
    gs_symbol *outputs = measurement->outputs.at;
    if (gs_backend_run_query(backend, measurement->word.at, dispute->index, outputs) < dispute->index ||
        gs_target_is_stopped(backend->target) ||
        (dispute->index && outputs[dispute->index - 1] & GS_TERMINAL_FLAG))
        return true;
    gint64 start_us = g_get_monotonic_time();
    backend->ops->run(backend, measurement->word.at + dispute->index, 1, nullptr, outputs);
    return (double)(g_get_monotonic_time() - start_us) >= backend->target->timeout_s * G_USEC_PER_SEC / 2;
}

static gs_change *create_change(const gs_history *history, const gs_measurement *measurement,
                                const disputed_step *dispute) {
    /* Noise lets few samples reach the end of a long word. */
    if (dispute->later.count < MIN_STREAK_LENGTH || is_corrected_truncation(history, measurement, dispute) ||
        gs_target_is_stopped(history->target))
        return nullptr;
    gs_change *change = g_new(gs_change, 1);
    *change = (gs_change){.earlier = dispute->earlier, .later = dispute->later};
    gs_word_assign(&change->word, measurement->word.at, dispute->index + 1);
    return change;
}

/* Sets `nodes` to the most often confirmed nodes with the input and output of disputed_node, or to 0. */
static void select_control_nodes(const gs_history *history, uint32_t disputed_node,
                                 uint32_t nodes[static CONTROL_WORD_COUNT]) {
    const gs_tree_node *tree_nodes = history->tree->nodes.at;
    const uint32_t *counts = history->counts.at;
    for (uint32_t node = 1; node < history->counts.count; node++) {
        if (counts[node] < MIN_CONTROL_COUNT || tree_nodes[node].input != tree_nodes[disputed_node].input ||
            tree_nodes[node].output != tree_nodes[disputed_node].output)
            continue;
        uint32_t *least_confirmed = nodes;
        for (size_t i = 1; i < CONTROL_WORD_COUNT; i++)
            least_confirmed = counts[nodes[i]] < counts[*least_confirmed] ? &nodes[i] : least_confirmed;
        if (counts[node] > counts[*least_confirmed])
            *least_confirmed = node;
    }
}

/* One observation cannot show that a frequent minority output used to be the only one, and takes many samples
 * to tell from rare noise. Similar words that were observed more often show both quickly. */
static gs_change *check_control_words(const gs_history *history, const gs_measurement *measurement,
                                      const disputed_step *dispute) {
    uint32_t nodes[CONTROL_WORD_COUNT] = {};
    select_control_nodes(history, gs_history_find_word(history, measurement->word.at, dispute->index + 1),
                         nodes);
    gs_change *change = nullptr;
    for (size_t i = 0; i < CONTROL_WORD_COUNT && nodes[i] && !change; i++) {
        gs_word word = {};
        gs_tree_append_word(history->tree, nodes[i], &word);
        g_autoptr(gs_measurement) control = gs_measurement_create(measurement->backend, &word, nullptr);
        gs_word_free(&word);
        disputed_step control_dispute = {};
        if (sample_against_history(history, control, MAX_CONTROL_SAMPLE_COUNT, &control_dispute) ==
            DIAGNOSIS_CHANGE)
            change = create_change(history, control, &control_dispute);
    }
    return change;
}

static gint64 get_sampling_deadline_us(const gs_target *target) {
    const gs_cancellation *token = target->monitor.cancellation;
    gint64 now_us = g_get_monotonic_time();
    return now_us + (token && token->deadline_us
                         ? MIN((token->deadline_us - now_us) / REMAINING_TIME_DIVISOR, MAX_SAMPLING_TIME_US)
                         : MAX_SAMPLING_TIME_US);
}

/* Returns true if the earlier output recurs or is known noise, or if the step is random. It may also recur
 * after noise in an earlier step: the history does not see the outputs on the way to a checkpoint. */
static bool is_explained(const gs_history *history, const gs_measurement *measurement,
                         const disputed_step *dispute) {
    const gs_step_measurement *step = &measurement->steps.at[dispute->index];
    const gs_output_histogram *histogram = &step->histogram;
    return gs_output_histogram_get_count(histogram, dispute->earlier.output) ||
           gs_output_histogram_get_count(&step->after_noise, dispute->earlier.output) ||
           gs_is_known_noise(history, dispute->earlier.output, dispute->later.output) ||
           (histogram->total_count >= GS_MIN_RANDOM_SAMPLE_COUNT && gs_output_histogram_is_random(histogram));
}

/* Looks for noise of the disputed kind in many repetitions of the word after each reset, since resets are
 * what makes most targets slow. Returns true if it finds some. */
static bool find_noise_in_padded_word(gs_history *history, const gs_measurement *measurement,
                                      const disputed_step *dispute) {
    gs_word word = {};
    while (word.count < PADDED_WORD_LENGTH)
        gs_word_append(&word, measurement->word.at, measurement->word.count);
    g_autoptr(gs_measurement) padded = gs_measurement_create(measurement->backend, &word, &history->noise);
    gs_word_free(&word);
    while (!is_explained(history, measurement, dispute))
        if (measurement->step_count + padded->step_count >=
                (history->noise.total_count ? NOISY_STEP_COUNT : NOISE_FREE_STEP_COUNT) ||
            !gs_measurement_add_sample(padded))
            return gs_output_histogram_get_count(&padded->steps.at[dispute->index].histogram,
                                                 dispute->earlier.output);
    return true;
}

gs_change *gs_detect_change(gs_history *history, gs_measurement *measurement) {
    gint64 deadline_us = get_sampling_deadline_us(history->target);
    disputed_step dispute = {};
    diagnosis result = sample_against_history(history, measurement, MIN_DECISION_SAMPLE_COUNT, &dispute);
    if (result == DIAGNOSIS_UNDECIDED && !gs_target_is_stopped(history->target)) {
        gs_change *change = check_control_words(history, measurement, &dispute);
        if (change)
            return change;
    }
    while (result == DIAGNOSIS_UNDECIDED && !gs_target_is_stopped(history->target)) {
        bool is_random = gs_output_histogram_is_random(&measurement->steps.at[dispute.index].histogram);
        /* An output that was confirmed needs more samples to show its streak than one does to recur. */
        bool has_time =
            measurement->sample_count < GS_MAX_SAMPLE_COUNT && g_get_monotonic_time() < deadline_us;
        if (is_explained(history, measurement, &dispute) &&
            (dispute.earlier.count == 1 || !has_time || is_random ||
             measurement->sample_count >= MAX_CONTROL_SAMPLE_COUNT))
            return nullptr;
        if (has_time || is_random)
            result = sample_against_history(history, measurement, measurement->sample_count + 1, &dispute);
        else
            result = find_noise_in_padded_word(history, measurement, &dispute) ? DIAGNOSIS_NOISE
                                                                               : DIAGNOSIS_CHANGE;
    }
    return result == DIAGNOSIS_CHANGE ? create_change(history, measurement, &dispute) : nullptr;
}

void gs_change_destroy(gs_change *change) {
    if (change)
        gs_word_free(&change->word);
    g_free(change);
}
