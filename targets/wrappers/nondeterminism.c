#include "targets/wrappers/nondeterminism.h"

#include "targets/diagnostics/nondeterminism_text.h"
#include "targets/wrappers/voting.h"

enum {
    MAX_REPAIR_COUNT = 30,
    MAX_REPORT_OUTPUTS = 20,
};

void gs_nondeterminism_watch_target(gs_target *target, const gs_target_spec *spec) {
    if (target->capabilities.can_restore || target->capabilities.is_simulated)
        return;
    gs_history *history = gs_target_enable_history(target);
    if (!spec || spec->use_fresh_process)
        return;
    history->has_restartable_server = spec->server_command != nullptr;
    if (spec->path && !history->harness_spec.path) {
        history->harness_spec = *spec;
        history->harness_spec.path = g_strdup(spec->path);
        history->harness_spec.use_fresh_process = true;
    }
}

/* Returns the back end whose every query reaches the system. */
static gs_backend *expose_sampling_backend(gs_history *history) {
    gs_backend *backend = *gs_history_expose_inner_backend(history);
    const gs_voting *voting = gs_target_find_voting(history->target);
    backend = voting ? voting->inner : backend;
    if (backend->ops->prefetch) /* discards the responses that were prefetched before the contradiction */
        backend->ops->prefetch(backend, nullptr, 0);
    return backend;
}

/* Returns true if a new process of the harness gives the earlier output of history->change. */
static bool is_cured_by_fresh_process(const gs_history *history) {
    const gs_word *word = &history->change->word;
    gs_target_spec spec = history->harness_spec;
    spec.monitor = history->target->monitor;
    g_autoptr(gs_target) instance = spec.path ? gs_target_open_spec(&spec, &(gs_fault){}) : nullptr;
    if (!instance)
        return false;
    gs_alphabet_import_extensions(instance->alphabet, history->target->alphabet->names);
    g_autofree gs_symbol *outputs = g_new(gs_symbol, word->count);
    return gs_target_query(instance, word->at, word->count, outputs, &(gs_fault){}) &&
           strcmp(gs_target_output_name(instance, outputs[word->count - 1]),
                  gs_target_output_name(history->target,
                                        history->change->earlier.output & ~GS_TERMINAL_FLAG)) == 0;
}

static void stop_for_change(gs_history *history) {
    gs_target *target = history->target;
    gs_alphabet_pin_transients(target->alphabet);
    if (is_cured_by_fresh_process(history)) {
        gs_target_require_fresh_process(target,
                                        "the target keeps state in its process that a reset does not clear");
    } else if (history->harness_spec.path && !gs_target_poll(target)) {
        g_clear_pointer(&history->change, gs_change_destroy);
    } else {
        g_autofree char *message = gs_diagnostics_format_change(history);
        gs_target_set_error(target, "%s", message);
    }
}

/* Replaces voting->witness if `measurement` has one that is random or shorter. */
static void update_witness(gs_voting *voting, const gs_measurement *measurement) {
    gs_witness candidate = {};
    gs_witness_extract(&candidate, measurement);
    size_t current_length = voting->witness.word.count;
    if (candidate.word.count &&
        (!current_length || candidate.word.count < current_length || gs_witness_is_random(&candidate))) {
        gs_witness_minimize_word(voting->inner, &candidate);
        gs_witness_free(&voting->witness);
        voting->witness = candidate;
        gs_alphabet_pin_transients(voting->inner->target->alphabet);
    } else {
        gs_witness_free(&candidate);
    }
}

static void fail_as_nondeterministic(gs_target *target, gs_voting *voting) {
    g_autofree char *message = gs_witness_is_random(&voting->witness)
                                   ? gs_diagnostics_format_random_witness(target, &voting->witness)
                                   : gs_diagnostics_format_repair_limit(target, voting->repair_count);
    voting->is_random = true;
    gs_target_set_error(target, "%s", message);
}

static void withdraw_minority_output(gs_history *history, gs_voting *voting,
                                     const gs_measurement *measurement) {
    gs_word majority_outputs = {};
    gs_measurement_get_majority_outputs(measurement, &majority_outputs);
    gs_history_resolve_conflicts(history, &measurement->word, &majority_outputs);
    voting->invalidated_count += gs_history_withdraw_output(history, &measurement->word, &majority_outputs);
    gs_word_free(&majority_outputs);
}

/* For a complete `measurement` that shows no lasting change. */
static void outvote_noise(gs_history *history, const gs_measurement *measurement) {
    gs_target *target = history->target;
    gs_voting *voting = gs_target_enable_voting(target);
    /* The first repairs mostly correct outputs cached before voting, so the margin grows slowly. */
    voting->margin = 2 + (++voting->repair_count + 2) / 4;
    update_witness(voting, measurement);
    if (voting->witness.word.count == 0 && voting->disagreement_word.count) {
        g_autoptr(gs_measurement) disagreement =
            gs_measurement_create(voting->inner, &voting->disagreement_word, nullptr);
        gs_measurement_estimate_frequencies(disagreement);
        update_witness(voting, disagreement);
    }
    if (gs_target_is_stopped(target))
        return;
    if (gs_witness_is_random(&voting->witness) || voting->repair_count >= MAX_REPAIR_COUNT)
        fail_as_nondeterministic(target, voting);
    else
        withdraw_minority_output(history, voting, measurement);
}

static void diagnose_inconsistency(gs_history *history) {
    gs_target *target = history->target;
    uint64_t reset_count = target->reset_count;
    gs_history_import_cache(history);
    gs_history_export_word(history, &target->inconsistent_word);
    g_autoptr(gs_measurement) measurement =
        gs_measurement_create(expose_sampling_backend(history), &target->inconsistent_word, &history->noise);
    gs_change *change = gs_detect_change(history, measurement);
    if (!change) {
        /* A change may begin, or come to light, while the frequencies are estimated. */
        gs_measurement_estimate_frequencies(measurement);
        change = gs_detect_change(history, measurement);
    }
    if (change) {
        gs_change_destroy(history->change);
        history->change = change;
        change->reset_count = reset_count;
        stop_for_change(history);
    } else if (!gs_target_is_stopped(target)) {
        outvote_noise(history, measurement);
    }
}

bool gs_nondeterminism_repair_target(gs_target *target, gs_fault *fault) {
    bool needs_repair = target->stop_reason == GS_STOP_INCONSISTENT;
    /* A back end that corrects a guess may report the next inconsistency while it is sampled. */
    for (int i = 0; i < MAX_REPAIR_COUNT && target->stop_reason == GS_STOP_INCONSISTENT; i++) {
        target->stop_reason = GS_RUNNING;
        diagnose_inconsistency(gs_target_enable_history(target));
    }
    return (needs_repair && target->stop_reason == GS_STOP_REQUESTED) ||
           gs_target_check_running(target, fault);
}

/* Returns the witness to report: the sampled one, or else disagreement_word, or else
 * target->inconsistent_word. */
static gs_witness select_witness(const gs_target *target, const gs_voting *voting) {
    if (voting->witness.word.count)
        return voting->witness;
    return (gs_witness){.word = voting->disagreement_word.count ? voting->disagreement_word
                                                                : target->inconsistent_word};
}

static json_t *serialize_frequency(const gs_target *target, gs_output_frequency frequency) {
    return json_pack("{ss sI}", "output", gs_target_output_name(target, frequency.output & ~GS_TERMINAL_FLAG),
                     "times", (json_int_t)frequency.count);
}

static json_t *serialize_witness(const gs_target *target, const gs_voting *voting,
                                 const gs_witness *witness) {
    json_t *inputs = json_array();
    for (size_t i = 0; i < witness->word.count; i++) {
        g_autofree char *name = gs_alphabet_format_input(target->alphabet, witness->word.at[i]);
        json_array_append_new(inputs, json_string(name));
    }
    json_t *outputs = json_array();
    for (size_t i = 0; i < MIN(witness->histogram.frequencies.count, MAX_REPORT_OUTPUTS); i++)
        json_array_append_new(outputs, serialize_frequency(target, witness->histogram.frequencies.at[i]));
    g_autofree char *command =
        gs_diagnostics_format_repeat_command(target, &witness->word, witness->histogram.total_count);
    return json_pack(
        "{sb si si sI sI so so ss}", "random", voting->is_random, "repairs", (int)voting->repair_count,
        "votes", (int)voting->margin, "withdrawn", (json_int_t)voting->invalidated_count, "outvoted",
        (json_int_t)voting->disagreement_count, "inputs", inputs, "outputs", outputs, "command", command);
}

static json_t *serialize_change(const gs_target *target, const gs_voting *voting, const gs_change *change) {
    bool is_earlier_commonest = change->earlier.count >= change->later.count;
    gs_output_frequency frequencies[] = {is_earlier_commonest ? change->earlier : change->later,
                                         is_earlier_commonest ? change->later : change->earlier};
    gs_witness witness = {
        .word = change->word,
        .histogram = {.frequencies = {.at = frequencies, .count = G_N_ELEMENTS(frequencies)},
                      .total_count = gs_change_get_repeat_count(change)}};
    json_t *report = serialize_witness(target, voting, &witness);
    json_object_set_new(report, "change",
                        json_pack("{so so sI}", "before", serialize_frequency(target, change->earlier),
                                  "after", serialize_frequency(target, change->later), "resets",
                                  (json_int_t)change->reset_count));
    return report;
}

static const gs_change *find_change(const gs_target *target) {
    const gs_history *history = gs_target_find_history(target);
    return history ? history->change : nullptr;
}

json_t *gs_nondeterminism_build_report(const gs_target *target) {
    const gs_voting *voting = gs_target_find_voting(target);
    const gs_change *change = find_change(target);
    if (change)
        return serialize_change(target, voting ? voting : &(gs_voting){.margin = 1}, change);
    if (!voting)
        return nullptr;
    gs_witness witness = select_witness(target, voting);
    return serialize_witness(target, voting, &witness);
}

char *gs_nondeterminism_format_warning(const gs_target *target) {
    const gs_voting *voting = gs_target_find_voting(target);
    const gs_history *history = gs_target_find_history(target);
    if (!history || target->stop_reason > GS_STOP_INCONSISTENT)
        return nullptr;
    if (history->conflicts.count)
        return gs_diagnostics_format_conflict(history, &history->conflicts.at[0]);
    if (!voting)
        return nullptr;
    gs_witness witness = select_witness(target, voting);
    g_autofree char *command =
        gs_diagnostics_format_repeat_command(target, &witness.word, witness.histogram.total_count);
    g_autofree char *frequency_text =
        witness.histogram.total_count
            ? g_strdup_printf("in %u of %u runs", gs_output_histogram_get_minority_count(&witness.histogram),
                              witness.histogram.total_count)
            : g_strdup("too seldom to measure");
    return g_strdup_printf(
        "The target is not quite deterministic, so the model has the outputs that %u or more runs "
        "agreed on. This gave another output %s:  %s",
        voting->margin, frequency_text, command);
}
