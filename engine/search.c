/* Builds the learner and the chain of oracles on the target. */
#include "engine/state.h"

#include "model/compare.h"
#include "model/minimize.h"
#include "oracle/corpus/corpus_oracle.h"

static bool create_chain(gs_engine *engine, gs_fault *fault) {
    const gs_engine_config *config = engine->config;
    gs_search_state *search = &engine->search;
    gs_oracle *oracle = search->oracle = gs_oracle_create(engine->target, &config->oracle_options, fault);
    if (!oracle)
        return false;
    oracle->search.memory_limit_bytes =
        config->memory_limit_bytes / 2 / (config->use_mpi ? 1 : config->job_count);
    oracle->search.collects_interesting_inputs = config->run_directory || config->job_count > 1;
    if (config->corpus_paths && !config->oracle_options.chain)
        gs_oracle_prepend_stage(oracle, &gs_corpus_oracle);
    for (guint i = 0; config->corpus_paths && i < config->corpus_paths->len; i++)
        if (!gs_oracle_add_corpus(oracle, config->corpus_paths->pdata[i], config->encoding, fault))
            return false;
    if (config->fuzzer_corpus_directory && gs_oracle_get_instance(oracle, &gs_corpus_oracle) &&
        !gs_corpus_oracle_watch_path(oracle, config->fuzzer_corpus_directory, fault))
        return false;
    if (engine->ltl)
        gs_ltl_attach_oracle(engine->ltl, gs_oracle_append_stage(oracle, &gs_ltl_oracle));

    if (!(search->explorer = gs_oracle_get_instance(oracle, &gs_explorer_oracle)))
        return !config->disabled_features ||
               gs_fault_set(fault, "--without is for the explorer, which is not in the chain");
    gs_explorer_detach_enumeration(search->explorer);
    return !config->disabled_features ||
           gs_explorer_disable_features(search->explorer, config->disabled_features, fault);
}

/* Inputs that were discovered while the specification was learned join the target's. */
static gs_mealy *import_specification(const gs_mealy *specification, gs_target *target, gs_fault *fault) {
    gs_alphabet_import_extensions(target->alphabet, specification->input_names);
    g_autoptr(gs_mealy) model =
        gs_mealy_translate(specification, target->alphabet->names, target->outputs, fault);
    return model ? gs_mealy_minimize(model) : nullptr;
}

static bool load_journaled_words(gs_engine *engine, gs_fault *fault) {
    gs_search_state *search = &engine->search;
    gs_words *words = &search->replayed_words;
    if (!gs_journal_load_words(engine->journal, GS_JOURNAL_COUNTEREXAMPLE, engine->target, words, fault) ||
        !gs_journal_load_words(engine->journal, GS_JOURNAL_INTERESTING_INPUT, engine->target,
                               &search->oracle->search.seeds, fault))
        return false;
    for (size_t i = 0; i < words->count / 2; i++) {
        gs_word first = words->at[i];
        words->at[i] = words->at[words->count - 1 - i];
        words->at[words->count - 1 - i] = first;
    }
    search->is_replaying = words->count > 0;
    return true;
}

void gs_engine_create_search(gs_engine *engine) {
    const gs_engine_config *config = engine->config;
    gs_search_state *search = &engine->search;
    gs_fault fault = {};
    if (config->specification)
        search->fixed_model = import_specification(config->specification, engine->target, &fault);
    else
        search->learner = gs_learner_create_unstarted(engine->target, engine->algorithm, config->analysis);
    if (gs_fault_is_set(&fault) || !create_chain(engine, &fault) || !load_journaled_words(engine, &fault)) {
        gs_engine_destroy_search(engine);
        gs_engine_fail(engine, fault.text);
        return;
    }
    engine->findings.has_shortening_work = engine->target->findings.count > 0;
    /* When the user resumes a run, its replay does not count against --time. */
    if (search->is_replaying && !engine->has_begun && !config->restart_reason)
        engine->cancellation.deadline_us = engine->time_limit_us = 0;
}

void gs_engine_destroy_search(gs_engine *engine) {
    gs_search_state *search = &engine->search;
    gs_oracle_destroy(search->oracle);
    gs_learner_destroy(search->learner);
    gs_mealy_destroy(search->fixed_model);
    gs_words_free(&search->replayed_words);
    gs_word_free(&search->submitted_lengths);
    gs_shortener_clear(&search->shortener);
    gs_map_free(&search->sampled_timeouts);
    *search = (gs_search_state){};
}

const gs_mealy *gs_engine_get_model(const gs_engine *engine) {
    const gs_search_state *search = &engine->search;
    if (search->fixed_model)
        return search->fixed_model;
    return search->learner && search->learner->hypothesis->state_count ? search->learner->hypothesis
                                                                       : nullptr;
}
