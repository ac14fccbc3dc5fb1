/* Takes the fuzzers' crashes into the store, whichever oracles the chain has. */
#include "engine/state.h"

#include "base/text.h"
#include "corpus_tools/encoding.h"

static constexpr double CRASH_IMPORT_WEIGHT = 0.5;

/* Only a replay tells what a file that the fuzzer saved stands for. Returns true if it ended in a finding. */
static bool replay_crash(gs_engine *engine, const gs_fuzzer_crash *crash, const gs_word *word) {
    /* The search's instance knows the loops that have hung before, and does not wait for them again. */
    gs_target *instance =
        gs_is_timeout(crash->status) ? engine->target : gs_engine_get_instance(engine, crash->variant);
    gs_word outputs = {};
    bool is_reproduced =
        instance && !gs_target_is_stopped(instance) &&
        gs_engine_run_word(engine, instance, engine->findings.store->alphabet, word, &outputs) &&
        gs_target_is_halted(instance);
    gs_word_free(&outputs);
    return is_reproduced;
}

static void import_crash(gs_engine *engine, const gs_fuzzer_crash *crash) {
    gs_finding_state *findings = &engine->findings;
    gs_alphabet *alphabet = findings->store->alphabet;
    bool is_finding = crash->status != GS_STEP_ASSUMED_TIMEOUT;
    gs_word word = {};
    gs_word_reader *reader = gs_word_reader_create(alphabet);
    size_t size = crash->is_label_exact && is_finding ? crash->executed_size : crash->input_size;
    gs_word_reader_decode(reader, GS_ENCODING_FUZZ, crash->input, size, &word);
    gs_word_reader_destroy(reader);
    /* A driver records every distinct finding, so beside such records a saved file adds at most a shorter
     * word. */
    bool should_add = is_finding && (crash->is_label_exact || !findings->has_driver_records);
    findings->has_driver_records |= crash->is_label_exact;
    gs_alphabet_pin_transients(
        alphabet); /* publishing findings clears the others, also in the middle of a replay */
    if (!(crash->is_label_exact && is_finding) && (should_add || !is_finding || !engine->is_finalizing))
        should_add &= !replay_crash(engine, crash, &word);
    if (should_add) {
        g_autofree char *label = gs_text_escape_bytes(crash->label, strlen(crash->label));
        gs_engine_add_finding(engine, (gs_finding_key){label, crash->variant, crash->location},
                              &(gs_step_result){.status = crash->status, .report = crash->report}, alphabet,
                              &word);
    }
    gs_word_free(&word);
}

static bool is_crash_import_due(gs_engine *engine) {
    return engine->findings.has_unread_crashes;
}

static void import_next_crash(gs_engine *engine) {
    gs_fuzzer_crash crash;
    if (gs_crash_reader_read_next(engine->findings.crash_reader, &crash))
        import_crash(engine, &crash);
    else
        engine->findings.has_unread_crashes = false;
}

void gs_engine_import_crashes(gs_engine *engine) {
    if (!engine->findings.crash_reader)
        return;
    gs_crash_reader_scan(engine->findings.crash_reader);
    for (engine->findings.has_unread_crashes = true; engine->findings.has_unread_crashes;)
        import_next_crash(engine);
}

static double get_crash_import_weight(const gs_engine *) {
    return CRASH_IMPORT_WEIGHT;
}

const gs_task gs_crash_import_task = {
    .is_due = is_crash_import_due, .run = import_next_crash, .get_weight = get_crash_import_weight};
