/* The checks between the chain's test results and a verdict. Only gs_engine_verify_model makes evidence. */
#include "engine/state.h"

#include "model/minimize.h"

#include "targets/wrappers/cache.h"

#include "targets/wrappers/nondeterminism.h"

#include <assert.h>

enum {
    FRESH_WORD_COUNT = 64,
    EXPENSIVE_FRESH_WORD_COUNT = 8,
    FRESH_SUFFIX_LENGTH = 32, /* random steps after an access sequence */
    FRESH_ATTEMPT_COUNT = 3,  /* a target with rare wrong outputs must disagree this often */
};

bool gs_engine_has_unchecked_reset(const gs_engine *engine) {
    const gs_manifest *manifest = engine->config->identity.manifest;
    return manifest && !engine->config->spec.use_fresh_process && manifest->reset_mode != GS_RESET_BY_FORK;
}

/* True unless a new process completed the word, and disagreed with the model every time. */
static bool agrees_afresh(gs_engine *engine, const gs_word *word) {
    const gs_mealy *model = gs_engine_get_model(engine);
    gs_target *instance = gs_engine_get_instance(engine, GS_VARIANT_FAST);
    g_autofree gs_symbol *expected = g_new(gs_symbol, word->count);
    gs_mealy_run_word(model, 0, word->at, word->count, expected);
    gs_word outputs = {};
    size_t match_count = 0;
    for (int i = 0; i < FRESH_ATTEMPT_COUNT && match_count < word->count; i++) {
        bool has_run =
            instance && gs_engine_run_word(engine, instance, engine->target->alphabet, word, &outputs);
        for (match_count = has_run ? 0 : word->count; match_count < word->count; match_count++)
            if (strcmp(gs_target_output_name(instance, outputs.at[match_count]),
                       gs_names_get(model->output_names, expected[match_count])) != 0)
                break;
    }
    gs_word_free(&outputs);
    return match_count == word->count;
}

void gs_engine_require_fresh_process(gs_engine *engine) {
    gs_target_require_fresh_process(
        engine->target, "a new process of the target disagreed with a reset one\n"
                        "  Likely causes: state that gs_reset leaves behind, or a write out of bounds, which "
                        "`greystate build --sanitize` finds.");
}

bool gs_engine_confirm_mismatch_afresh(gs_engine *engine, const gs_word *word) {
    if (gs_engine_has_unchecked_reset(engine) && agrees_afresh(engine, word) &&
        gs_target_poll(engine->target))
        gs_engine_require_fresh_process(engine);
    return !gs_target_is_stopped(engine->target);
}

/* An access sequence and a random walk, which avoid findings. */
static void sample_word(gs_engine *engine, const gs_access_tree *access, gs_word *word) {
    const gs_mealy *model = gs_engine_get_model(engine);
    gs_state state = access->bfs_order.at[gs_random_draw_below(&engine->random, access->bfs_order.count)];
    state = gs_mealy_is_halted(model, state) ? 0 : state;
    word->count = 0;
    gs_access_tree_append_sequence(access, state, word);
    for (int i = 0; i < FRESH_SUFFIX_LENGTH; i++) {
        gs_symbol input = gs_random_draw_below(&engine->random, model->input_count);
        gs_state next = gs_mealy_get_edge(model, state, input).to;
        if (!gs_mealy_is_halted(model, next)) {
            gs_push(*word, input);
            state = next;
        }
    }
}

/* A process that has run millions of words may have been damaged by them, and a reset may leave something
 * behind. If the search's instance disagrees with the model as well, the word is a counterexample like any
 * other. */
static bool find_fresh_counterexample(gs_engine *engine, gs_word *counterexample) {
    if (!gs_engine_has_unchecked_reset(engine))
        return false;
    gs_access_tree access = {};
    gs_access_tree_build(&access, gs_engine_get_model(engine));
    gs_word word = {};
    bool agrees = true;
    int word_count = gs_target_is_expensive(engine->target) ? EXPENSIVE_FRESH_WORD_COUNT : FRESH_WORD_COUNT;
    for (int i = 0; i < word_count && agrees && gs_target_poll(engine->target); i++) {
        sample_word(engine, &access, &word);
        agrees = agrees_afresh(engine, &word);
    }
    bool is_found =
        !agrees && gs_search_run_test(&engine->search.oracle->search, word.at, word.count, counterexample);
    if (!agrees && !is_found && !gs_target_is_stopped(engine->target))
        gs_engine_require_fresh_process(engine);
    gs_word_free(&word);
    gs_access_tree_free(&access);
    return is_found;
}

/* A finding that the model lacks is a known counterexample, unless the target no longer shows it. */
static bool find_unlearned_finding(gs_engine *engine, gs_word *counterexample) {
    const gs_mealy *model = gs_engine_get_model(engine);
    gs_finding_store *store = engine->findings.store;
    gs_word word = {};
    bool is_found = false;
    for (size_t i = 0; i < store->records.count && !is_found && !gs_target_is_stopped(engine->target); i++)
        is_found = gs_finding_store_contradicts_model(store, store->records.at[i], model) &&
                   gs_finding_store_get_model_word(store, store->records.at[i], model, &word) &&
                   gs_search_run_test(&engine->search.oracle->search, word.at, word.count, counterexample);
    gs_word_free(&word);
    return is_found;
}

static bool fails_audit(gs_engine *engine, gs_word *counterexample) {
    gs_target *target = engine->target;
    return !target->capabilities.is_simulated &&
           !gs_nondeterminism_audit_hypothesis(target, gs_engine_get_model(engine), counterexample) &&
           !gs_target_is_stopped(target);
}

/* The extra states that the suites have covered without resting on a timeout that is still assumed. */
static int get_verified_extra_states(const gs_engine *engine) {
    const gs_search *search = &engine->search.oracle->search;
    size_t index = engine->search.verified_timeout_count;
    return index < search->assumed_timeouts.count ? search->assumed_timeouts.at[index].extra_state_count
                                                  : search->evidence.extra_state_count;
}

/* Rechecks the timeouts behind the suite for one more extra state, and at least for the first. */
static void verify_assumed_timeouts(gs_engine *engine) {
    gs_search_state *state = &engine->search;
    const gs_search *search = &state->oracle->search;
    int goal = MIN(MAX(engine->evidence.extra_state_count, 0) + 1, search->evidence.extra_state_count);
    while (get_verified_extra_states(engine) < goal &&
           gs_engine_verify_timeout(engine, &search->assumed_timeouts.at[state->verified_timeout_count].word))
        state->verified_timeout_count++;
}

uint64_t gs_engine_compute_subject_digest(const gs_engine *engine, const gs_mealy *minimal_model) {
    return gs_compute_subject_digest(&(gs_subject){.minimal_model = minimal_model,
                                                   .inputs = engine->target->alphabet->names,
                                                   .target_identity = engine->config->identity.digest,
                                                   .timeout_s = engine->target->timeout_s,
                                                   .reset_mode = gs_engine_get_reset_mode(engine)});
}

static uint64_t get_subject_digest(gs_engine *engine) {
    const gs_mealy *model = gs_engine_get_model(engine);
    uint64_t key =
        gs_hash_combine(gs_hash_combine(model->id, model->revision), gs_target_inputs(engine->target));
    if (key != engine->digest_model_key) {
        g_autoptr(gs_mealy) minimal_model = gs_mealy_minimize(model);
        engine->subject_digest = gs_engine_compute_subject_digest(engine, minimal_model);
        engine->digest_model_key = key;
    }
    return engine->subject_digest;
}

unsigned gs_engine_get_assumptions(const gs_engine *engine, const gs_mealy *model) {
    const gs_finding_store *store = engine->findings.store;
    for (size_t i = 0; i < store->records.count; i++)
        if (gs_finding_store_contradicts_model(store, store->records.at[i], model))
            return engine->target->assumptions | GS_ASSUMES_RARE_FAILURE;
    return engine->target->assumptions;
}

bool gs_engine_has_unverified_results(const gs_engine *engine) {
    const gs_mealy *model = gs_engine_get_model(engine);
    if (!model || !gs_oracle_has_evidence_for(engine->search.oracle, model))
        return false;
    gs_test_evidence results = engine->search.oracle->search.evidence;
    const gs_evidence *evidence = &engine->evidence;
    return results.is_exhaustive > evidence->is_enumerated ||
           results.extra_state_count > MAX(evidence->extra_state_count, 0);
}

bool gs_engine_verify_model(gs_engine *engine, gs_word *counterexample) {
    assert(gs_engine_has_unverified_results(engine) && !engine->search.is_refining);
    gs_target *target = engine->target;
    const gs_search *search = &engine->search.oracle->search;
    if (find_unlearned_finding(engine, counterexample))
        return true;
    if (engine->search.verified_round != search->round) {
        engine->search.verified_timeout_count = 0;
        if (fails_audit(engine, counterexample) || find_fresh_counterexample(engine, counterexample))
            return true;
        if (!gs_target_poll(target))
            return false;
        engine->search.verified_round = search->round;
    }
    gs_cache_expose_inner_backend(target);
    gs_target_verify_assumptions(target, gs_engine_get_model(engine));
    verify_assumed_timeouts(engine);
    if (gs_target_is_stopped(target))
        return false;
    engine->evidence = (gs_evidence){
        .subject_digest = get_subject_digest(engine),
        .extra_state_count = get_verified_extra_states(engine),
        .is_enumerated = search->evidence.is_exhaustive,
        .assumptions = gs_engine_get_assumptions(engine, gs_engine_get_model(engine)),
    };
    return false;
}

gs_verdict gs_engine_get_verdict(gs_engine *engine) {
    if (!engine->evidence.subject_digest)
        return GS_VERDICT_INCOMPLETE; /* without the cost of a digest */
    engine->evidence.assumptions |= engine->target->assumptions;
    return gs_decide_verdict(engine->evidence, get_subject_digest(engine));
}
