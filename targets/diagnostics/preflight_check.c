/* A *trial* opens a new target instance and runs two identical rounds: a few single-input words, then a tour
 * of the alphabet. If a mismatch between the rounds is identical in every trial, the reset is incomplete. Any
 * other is diagnosed by the repair, which gets the observations through the target's history. */
#include "targets/diagnostics/preflight_check.h"

#include "base/text.h"
#include "targets/diagnostics/diagnostic_text.h"
#include "targets/wrappers/history.h"

#include <xxhash.h>

enum {
    MAX_SINGLE_INPUT_WORDS = 8,
    MAX_TOUR_LENGTH = 48,  /* excluding the final input 0 */
    TRIAL_COUNT = 8,       /* that must agree before the reset is reported */
    SLOW_STEP_US = 250000, /* threshold of the slow-target warning */
};

typedef struct output_mismatch {
    size_t word_index, prefix_length; /* prefix_length is 0 if there is no mismatch */
    gs_symbol first_output, second_output;
} output_mismatch;

typedef struct preflight_trial {
    gs_target *target;
    gs_preflight_result *result;
    gs_words words;
    gs_words outputs; /* of the first round */
    output_mismatch mismatch;
    bool has_counters, has_varying_counters;
    uint64_t counter_hash; /* of the most recent word's edge counters */
    gint64 step_duration_us;
} preflight_trial;

static void close_trial(preflight_trial *self) {
    gs_preflight_result *result = self->result;
    if (self->target) {
        result->reset_count += self->target->reset_count;
        result->step_count += self->target->step_count;
        result->assumptions |= self->target->assumptions;
    }
    gs_target_destroy(self->target);
    gs_words_free(&self->words);
    gs_words_free(&self->outputs);
    *self = (preflight_trial){.result = result};
}

static bool open_trial(preflight_trial *self, const gs_target_spec *spec, const char *command_arguments,
                       gs_fault *fault) {
    self->target = gs_is_cancelled(spec->monitor.cancellation) ? nullptr : gs_target_open_spec(spec, fault);
    if (!self->target)
        return false;
    g_free(self->target->command_arguments);
    self->target->command_arguments = g_strdup(command_arguments);
    uint64_t input_count = gs_target_inputs(self->target);
    for (uint64_t i = 0, single_count = MIN(input_count, MAX_SINGLE_INPUT_WORDS); i < single_count; i++)
        gs_words_add(&self->words, &(gs_symbol){(gs_symbol)(i * input_count / single_count)}, 1);
    gs_word tour = {};
    for (uint64_t i = 0, tour_length = MIN(input_count, MAX_TOUR_LENGTH); i < tour_length; i++)
        gs_push(tour, (gs_symbol)(i * input_count / tour_length));
    gs_push(tour, 0);
    gs_push(self->words, tour);
    return true;
}

/* A timeout is left out: the check runs a slower build, which may need longer than the one that is learned.
 */
static void record_observation(preflight_trial *self, const gs_word *word, const gs_word *outputs) {
    const gs_target *target = self->target;
    gs_preflight_observation observation = {};
    size_t length = 0;
    while (length < word->count && outputs->at[length] != GS_HALTED)
        length++;
    if (gs_target_is_halted(target) && length) {
        observation.is_terminal = !gs_is_timeout(target->last_step.status);
        length -= !observation.is_terminal;
    }
    gs_word_assign(&observation.word, word->at, length);
    observation.output_names = g_new0(char *, length + 1);
    for (size_t i = 0; i < length; i++)
        observation.output_names[i] = g_strdup(gs_target_output_name(target, outputs->at[i]));
    gs_push(self->result->observations, observation);
}

static bool run_query(preflight_trial *self, const gs_word *word, gs_word *outputs, gs_fault *fault) {
    gs_resize(*outputs, word->count);
    gs_target_poll(self->target);
    if (!gs_target_query(self->target, word->at, word->count, outputs->at, fault))
        return false;
    record_observation(self, word, outputs);
    return true;
}

static bool run_first_round(preflight_trial *self, gs_fault *fault) {
    gs_resize(self->outputs, self->words.count);
    for (size_t i = 0; i < self->words.count; i++) {
        if (!run_query(self, &self->words.at[i], &self->outputs.at[i], fault))
            return false;
        size_t size = 0;
        uint8_t *counters = gs_target_get_coverage(self->target, &size);
        if (!counters)
            continue;
        for (size_t edge = 0; edge < size; edge++)
            counters[edge] = counters[edge] != 0;
        uint64_t hash = XXH3_64bits(counters, size);
        memset(counters, 0, size);
        self->has_varying_counters |= self->has_counters && hash != self->counter_hash;
        self->counter_hash = hash;
        self->has_counters = true;
    }
    return true;
}

static bool run_second_round(preflight_trial *self, gs_fault *fault) {
    gs_word outputs = {};
    gint64 start_us = g_get_monotonic_time();
    uint64_t initial_step_count = self->target->step_count;
    for (size_t i = 0; i < self->words.count && !self->mismatch.prefix_length &&
                       run_query(self, &self->words.at[i], &outputs, fault);
         i++)
        for (size_t step = 0; step < outputs.count && !self->mismatch.prefix_length; step++)
            if (outputs.at[step] != self->outputs.at[i].at[step])
                self->mismatch =
                    (output_mismatch){i, step + 1, self->outputs.at[i].at[step], outputs.at[step]};
    self->step_duration_us =
        (g_get_monotonic_time() - start_us) / (gint64)MAX(self->target->step_count - initial_step_count, 1);
    gs_word_free(&outputs);
    return gs_target_check_running(self->target, fault);
}

/* Returns true if every step of the first round, up to a finding, produced `output`. */
static bool has_only_output(const preflight_trial *self, gs_symbol output) {
    for (size_t i = 0; i < self->outputs.count; i++)
        for (size_t step = 0; step < self->outputs.at[i].count; step++)
            if (self->outputs.at[i].at[step] != output && self->outputs.at[i].at[step] != GS_HALTED)
                return false;
    return true;
}

static char *format_first_word_command(const preflight_trial *self, const char *options) {
    return gs_diagnostics_format_command(self->target, options, self->words.at[0].at, 1);
}

static bool report_timeout(const preflight_trial *self, gs_fault *fault) {
    g_autofree char *command = format_first_word_command(self, "--timeout 10");
    return gs_fault_set(
        fault,
        "the target is too slow: no input was answered in time\n"
        "  Likely causes: a --timeout that is too short, a blocking call that never returns, or an\n"
        "  endless loop.\n"
        "  Try a longer timeout:  %s",
        command);
}

/* Distinguishes a target without output from one that responds long after the timeout. Always fails. */
static bool report_no_output(preflight_trial *self, const gs_target_spec *spec, const char *command_arguments,
                             gs_fault *fault) {
    gs_target_spec long_timeout_spec = *spec;
    long_timeout_spec.timeout_s = MAX(spec->timeout_s, 0.6);
    close_trial(self);
    if (!open_trial(self, &long_timeout_spec, command_arguments, fault))
        return false;
    gs_symbol output = GS_NONE;
    if (!gs_target_query(self->target, self->words.at[0].at, 1, &output, fault))
        return false;
    if (output != GS_NONE)
        return report_timeout(self, fault);
    g_autofree char *reproduction_command = format_first_word_command(self, "--timeout 2");
    return gs_fault_set(
        fault,
        "the target says nothing: no input was answered\n  Likely causes: %s\n  See for yourself: "
        " %s\n  If it is right to be silent at first, add --no-checkup.",
        spec->exec_command
            ? "it reads a file and not its standard input, it waits for the end of its input,\n"
              "  it does not flush its output, or it ignores these inputs."
            : "it waits for another line ending (write \"\\r\\n\" in --inputs @FILE), it expects\n"
              "  TLS or another protocol, or it ignores these inputs.",
        reproduction_command);
}

/* Formats the mismatch with output names, since output symbols differ between trials. */
static char *format_mismatch(const preflight_trial *self) {
    if (!self->mismatch.prefix_length)
        return nullptr;
    g_autofree char *word = gs_diagnostics_format_word(
        self->target, self->words.at[self->mismatch.word_index].at, self->mismatch.prefix_length);
    g_autofree char *first_output =
        gs_text_make_printable(gs_names_get(self->target->outputs, self->mismatch.first_output));
    g_autofree char *second_output =
        gs_text_make_printable(gs_names_get(self->target->outputs, self->mismatch.second_output));
    return g_strdup_printf(
        "  the word  %s\n  gave      %.200s  at first\n  and       %.200s  after other words", word,
        first_output, second_output);
}

static bool check_reset(preflight_trial *self, const gs_target_spec *spec, const char *command_arguments,
                        gs_fault *fault) {
    g_autofree char *first_mismatch = format_mismatch(self);
    /* With --fresh a new trial starts from nothing that a reset does not. */
    if (!first_mismatch || spec->use_fresh_process)
        return true;
    for (unsigned i = 1; i < TRIAL_COUNT; i++) {
        close_trial(self);
        if (!open_trial(self, spec, command_arguments, fault) || !run_first_round(self, fault) ||
            !run_second_round(self, fault))
            return false;
        g_autofree char *next_mismatch = format_mismatch(self);
        if (g_strcmp0(first_mismatch, next_mismatch) != 0)
            return true;
    }
    const gs_word *tour = &gs_last(self->words);
    gs_word word = {};
    gs_word_append(&word, self->words.at[self->mismatch.word_index].at, self->mismatch.prefix_length);
    if (self->mismatch.word_index + 1 < self->words.count)
        gs_word_append(&word, tour->at, tour->count);
    g_autofree char *reproduction_command =
        gs_diagnostics_format_command(self->target, "--repeat 3", word.at, word.count);
    gs_word_free(&word);
    const char *cause = "gs_reset misses a global, a file or a library's state. With --fresh every\n  word "
                        "gets a new process.";
    if (spec->connect_address)
        cause = "the server keeps state between connections. Clear it with --reset-line, or\n  restart the "
                "server for every word with --server and --fresh.";
    else if (spec->exec_command)
        cause = "--reset-line does not clear everything (without it the program is restarted),\n  or the "
                "program keeps state in a file.";
    return gs_fault_set(fault, "the reset leaves state behind\n%s\n  Likely causes: %s\n  See it again:  %s",
                        first_mismatch, cause, reproduction_command);
}

static char *format_warning(const preflight_trial *self) {
    if (self->has_counters && !self->has_varying_counters &&
        !has_only_output(self, self->outputs.at[0].at[0]))
        return g_strdup(
            "There is no coverage to guide the search: inputs with different outputs ran the same "
            "instrumented code. The work is probably done in a library that was linked as it is; "
            "`ldd DIR/target.so` lists those. Name its source files to `greystate build`, or learn with "
            "--black-box.");
    if (self->step_duration_us < SLOW_STEP_US)
        return nullptr;
    g_autofree char *command = format_first_word_command(self, "--repeat 10");
    return g_strdup_printf(
        "The target is slow: a step takes %.2f s, and learning takes thousands. The likely causes are "
        "a slow start (see --reset-line) and silence, which lasts a whole --timeout. Try --jobs, "
        "and time it with:  %s",
        (double)self->step_duration_us / G_USEC_PER_SEC, command);
}

static bool run_checks(preflight_trial *self, const gs_target_spec *spec, const char *command_arguments,
                       gs_fault *fault) {
    if (!open_trial(self, spec, command_arguments, fault) || !run_first_round(self, fault))
        return false;
    if (gs_target_has_timed_out(self->target) &&
        has_only_output(self, gs_names_find(self->target->outputs, GS_HANG_LABEL)))
        return report_timeout(self, fault);
    /* A harness may legitimately produce no output before its finding. */
    if (!spec->path && has_only_output(self, GS_NONE))
        return report_no_output(self, spec, command_arguments, fault);
    if (!run_second_round(self, fault))
        return false;
    self->result->warning = format_warning(self);
    return check_reset(self, spec, command_arguments, fault);
}

bool gs_run_preflight_check(const gs_target_spec *spec, const char *command_arguments,
                            gs_preflight_result *result, gs_fault *fault) {
    if (gs_spec_is_model(spec))
        return true;
    gs_target_spec isolated_spec = *spec;
    isolated_spec.is_isolated = true;
    isolated_spec.use_coverage_build = !spec->is_black_box;
    preflight_trial self = {.result = result};
    gs_fault check_fault = {};
    bool has_passed = run_checks(&self, &isolated_spec, command_arguments, &check_fault);
    close_trial(&self);
    if (gs_is_cancelled(spec->monitor.cancellation)) {
        g_clear_pointer(&result->warning, g_free);
        return true;
    }
    return has_passed || gs_fault_set(fault, "%s", check_fault.text);
}

static void clear_observations(gs_preflight_result *result) {
    for (size_t i = 0; i < result->observations.count; i++) {
        gs_word_free(&result->observations.at[i].word);
        g_strfreev(result->observations.at[i].output_names);
    }
    gs_release(result->observations);
}

static void transfer_observation(const gs_preflight_observation *observation, gs_history *history) {
    const gs_word *word = &observation->word;
    g_autofree gs_symbol *outputs = g_new(gs_symbol, word->count);
    for (size_t i = 0; i < word->count; i++)
        outputs[i] = gs_names_intern(history->target->outputs, observation->output_names[i]) |
                     (observation->is_terminal && i + 1 == word->count ? GS_TERMINAL_FLAG : 0);
    bool is_consistent = gs_history_add_execution(history, word->at, outputs, word->count);
    gs_words_add(&history->audit_words, word->at, word->count);
    /* A resumed run has only the cache. It gets no long word without need, since that would steer the
     * learner. */
    if (!is_consistent || word->count == 1)
        gs_history_export_word(history, word);
}

void gs_preflight_transfer_observations(gs_preflight_result *result, gs_target *target) {
    for (size_t i = 0; i < result->observations.count && !target->capabilities.can_restore; i++) {
        gs_history *history = gs_target_enable_history(target);
        history->assumptions |= result->assumptions;
        transfer_observation(&result->observations.at[i], history);
    }
    clear_observations(result);
}

void gs_preflight_result_clear(gs_preflight_result *result) {
    clear_observations(result);
    g_free(result->warning);
    *result = (gs_preflight_result){};
}
