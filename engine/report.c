/* The run as JSON. docs/runs.md describes the keys. */
#include "engine/state.h"

#include "engine/serialization.h"
#include "oracle/corpus/corpus_oracle.h"
#include "targets/wrappers/nondeterminism.h"

enum {
    MAX_REPORTED_ENERGIES = 20,
    MIN_GROWING_DURATION_S = 10,
    MIN_GROWING_STATE_COUNT = 100,
    GROWING_STALL_DIVISOR = 10, /* a run is growing if it made progress in the last 1/N of its time */
};

static constexpr double TIMELINE_SPACING = 1.04; /* each point is this much later than the one before */

static double get_seconds_since(gint64 time_us) {
    return (double)(g_get_monotonic_time() - time_us) / G_USEC_PER_SEC;
}

double gs_engine_get_elapsed_s(const gs_engine *engine) {
    return get_seconds_since(engine->progress.start_time_us);
}

static json_t *build_text_json(const char *text) {
    g_autofree char *valid_text = text ? g_utf8_make_valid(text, -1) : nullptr;
    return text ? json_string(valid_text) : nullptr;
}

void gs_engine_add_note(gs_engine *engine, char *note) {
    if (!note)
        return;
    /* An error message gives its causes on further lines, and a note is one paragraph. */
    g_autoptr(GString) text = g_string_new(note);
    g_string_replace(text, ".\n  ", ". ", 0);
    g_string_replace(text, "\n  ", ". ", 0);
    json_array_append_new(engine->progress.notes, build_text_json(text->str));
    g_free(note);
}

void gs_engine_record_timeline_point(gs_engine *engine) {
    const gs_mealy *model = gs_engine_get_model(engine);
    double elapsed_s = gs_engine_get_elapsed_s(engine);
    engine->progress.next_timeline_point_s = elapsed_s * TIMELINE_SPACING + 0.001;
    uint64_t reset_count = 0, step_count = 0;
    gs_engine_get_counts(engine, &reset_count, &step_count);
    json_array_append_new(engine->progress.timeline,
                          json_pack("{sf sI sI sI sI}", "seconds", elapsed_s, "states",
                                    (json_int_t)(model ? model->state_count : 0), "findings",
                                    (json_int_t)engine->findings.store->distinct_count, "paths",
                                    (json_int_t)engine->search.oracle->search.path_count, "steps",
                                    (json_int_t)step_count));
}

/* The explorer's row includes its other tasks, and the workers. */
static void add_explorer_totals(const gs_engine *engine, gs_chain_stage *stage) {
    const gs_worker_state *workers = &engine->workers;
    const gs_worker_pool *pool = workers->pool;
    stage->test_count = gs_explorer_get_rollout_count(engine->search.explorer) + workers->test_count +
                        (pool ? pool->test_count : 0);
    stage->counterexample_count += workers->counterexample_count;
    if (!gs_target_is_expensive(engine->target))
        stage->execution_cost = gs_explorer_get_work_units(engine->search.explorer) + workers->reset_count +
                                workers->step_count + (pool ? pool->reset_count + pool->step_count : 0);
}

static void report_search(const gs_engine *engine, json_t *report) {
    const gs_oracle *oracle = engine->search.oracle;
    for (size_t i = 0; i < oracle->stages.count; i++) {
        gs_chain_stage stage = oracle->stages.at[i];
        if (stage.kind == &gs_explorer_oracle)
            add_explorer_totals(engine, &stage);
        json_array_append_new(json_object_get(report, "oracles"),
                              json_pack("{ss sI sI sI}", "name", stage.kind->name, "tests",
                                        (json_int_t)stage.test_count, "counterexamples",
                                        (json_int_t)stage.counterexample_count, "cost",
                                        (json_int_t)stage.execution_cost));
    }
    /* A bound above 0 is a claim, and so comes from the evidence alone. */
    const gs_mealy *model = gs_engine_get_model(engine);
    bool has_results = model && !engine->search.is_refining && gs_oracle_has_evidence_for(oracle, model);
    gs_test_evidence results =
        has_results ? oracle->search.evidence : (gs_test_evidence){.extra_state_count = -1};
    int extra_state_count = engine->evidence.subject_digest ? engine->evidence.extra_state_count
                                                            : MIN(results.extra_state_count, 0);
    json_object_update_new(report, json_pack("{si sI sI ss so* so*}", "extra_states", extra_state_count,
                                             "pruned_depth", (json_int_t)results.pruned_depth, "paths",
                                             (json_int_t)oracle->search.path_count, "schedule",
                                             oracle->search.energies.schedule->name, "corpus",
                                             gs_corpus_oracle_get_statistics(oracle), "nondeterminism",
                                             gs_nondeterminism_build_report(engine->target)));
}

json_t *gs_engine_build_report(gs_engine *engine) {
    const gs_engine_config *config = engine->config;
    const gs_progress_state *progress = &engine->progress;
    const gs_mealy *model = gs_engine_get_model(engine);
    uint64_t reset_count = 0, step_count = 0;
    gs_engine_get_counts(engine, &reset_count, &step_count);
    double elapsed_s = gs_engine_get_elapsed_s(engine),
           stall_s = get_seconds_since(progress->last_progress_time_us);
    bool is_growing = config->time_limit_s <= 0 && !config->is_sidecar && !config->specification && model &&
                      model->state_count >= MIN_GROWING_STATE_COUNT &&
                      elapsed_s > (double)MIN_GROWING_DURATION_S &&
                      stall_s < elapsed_s / (double)GROWING_STALL_DIVISOR;
    json_t *report = json_pack(
        "{ss sI sI ss sf sI sI s[] si si sf sb so* ss* sI si sO sO}", "verdict",
        gs_verdict_get_name(engine->is_finalizing ? GS_VERDICT_INCOMPLETE : gs_engine_get_verdict(engine)),
        "states", (json_int_t)(model ? model->state_count : 0), "inputs",
        (json_int_t)(engine->target ? gs_target_inputs(engine->target) : 0), "stopped_by", "running",
        "seconds", elapsed_s, "resets", (json_int_t)reset_count, "steps", (json_int_t)step_count, "oracles",
        "extra_states", -1, "pruned_depth", 0, "quiet_seconds", stall_s, "growing", is_growing, "target",
        build_text_json(config->command_arguments), "algorithm",
        engine->algorithm ? engine->algorithm->name : nullptr, "seed",
        (json_int_t)config->oracle_options.seed, "jobs", config->job_count, "timeline", progress->timeline,
        "notes", progress->notes);
    if (engine->has_begun)
        json_object_set_new(report, "format", json_integer(GS_REPORT_FORMAT));
    if (config->identity.manifest)
        json_object_set_new(report, "reset",
                            json_pack("{ss ss}", "mode", gs_engine_get_reset_mode(engine), "reason",
                                      config->spec.use_fresh_process
                                          ? "Every word gets a new process."
                                          : config->identity.manifest->reset_reason));
    if (engine->search.oracle)
        report_search(engine, report);
    return report;
}

/* Lists the states of the last view with the highest cost. */
void gs_engine_report_energies(gs_engine *engine, json_t *report) {
    gs_search *search = &engine->search.oracle->search;
    const gs_access_tree *access = &search->view.access;
    gs_state top_states[MAX_REPORTED_ENERGIES + 1];
    size_t count = 0;
    for (size_t i = 0; i < access->bfs_order.count; i++) {
        size_t rank = count;
        float cost = gs_energy_table_get_statistics(&search->energies, access->bfs_order.at[i])->spent_steps;
        for (; rank &&
               gs_energy_table_get_statistics(&search->energies, top_states[rank - 1])->spent_steps < cost;
             rank--)
            top_states[rank] = top_states[rank - 1];
        top_states[rank] = access->bfs_order.at[i];
        count = MIN(count + 1, MAX_REPORTED_ENERGIES);
    }
    json_t *array = json_array();
    gs_word word = {};
    for (size_t i = 0; i < count; i++) {
        word.count = 0;
        gs_access_tree_append_sequence(access, top_states[i], &word);
        gs_seed_statistics statistics = *gs_energy_table_get_statistics(&search->energies, top_states[i]);
        json_array_append_new(
            array, json_pack("{so sf sf sf}", "inputs", gs_word_build_json(engine->target->alphabet, &word),
                             "energy", gs_energy_table_compute_energy(&search->energies, top_states[i]),
                             "spent", (double)statistics.spent_steps, "yield", (double)statistics.reward));
    }
    gs_word_free(&word);
    json_object_set_new(report, "energy", array);
}

/* The labels that stand in the sources as constants, and that no process of the run has seen. */
static json_t *build_unseen_labels_json(const gs_engine *engine) {
    const gs_finding_store *store = engine->findings.store;
    g_autoptr(GHashTable) seen_labels = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < store->records.count; i++)
        g_hash_table_add(seen_labels, store->records.at[i]->label);
    const gs_names *labels = engine->config->identity.manifest->error_labels;
    json_t *array = json_array();
    for (gs_symbol label = 0; label < gs_names_get_count(labels); label++)
        if (!g_hash_table_contains(seen_labels, gs_names_get(labels, label)))
            json_array_append_new(array, json_string(gs_names_get(labels, label)));
    return array;
}

/* Every claim is about the model's inputs. Only if they carry no bytes are they all that the target can get.
 */
static void report_claims(const gs_engine *engine, json_t *report) {
    const gs_result *result = engine->result;
    const gs_manifest *manifest = engine->config->identity.manifest;
    bool is_alphabet_complete = manifest && !gs_manifest_has_messages(manifest);
    json_t *inputs = json_array(), *assumptions = json_array();
    for (gs_symbol input = 0; input < result->model->input_count; input++)
        json_array_append_new(inputs, json_string(gs_names_get(result->model->input_names, input)));
    const char *name = nullptr, *text = nullptr;
    for (unsigned bit = 0; (text = gs_describe_assumption(bit, &name)); bit++)
        if (result->evidence.assumptions >> bit & 1)
            json_array_append_new(assumptions, json_pack("{ss ss}", "name", name, "text", text));
    json_object_update_new(report,
                           json_pack("{sI sI so sb so}", "states", (json_int_t)result->model->state_count,
                                     "inputs", (json_int_t)result->model->input_count, "alphabet", inputs,
                                     "alphabet_complete", is_alphabet_complete, "assumptions", assumptions));
    if (result->verdict != GS_VERDICT_EXHAUSTIVE || !manifest)
        return;
    json_object_set_new(report, "unreachable_by_alphabet", build_unseen_labels_json(engine));
    json_object_set_new(report, "unreachable",
                        is_alphabet_complete ? build_unseen_labels_json(engine) : json_array());
}

void gs_engine_report_outcome(gs_engine *engine, json_t *report) {
    static const char *const stop_causes[] = {
        [GS_STOPPED_BY_CONVERGENCE] = "converged",
        [GS_STOPPED_BY_PROOF] = "exhaustive",
        [GS_STOPPED_BY_DIFFERENCE] = "difference",
        [GS_STOPPED_BY_REFERENCE] = "reference",
        [GS_STOPPED_BY_TIME] = "time",
        [GS_STOPPED_BY_MEMORY] = "memory",
        [GS_STOPPED_BY_INTERRUPT] = "interrupted",
        [GS_STOPPED_BY_FAILURE] = "failure",
    };
    gs_result *result = engine->result;
    bool has_failed = gs_fault_is_set(&result->fault);
    if (has_failed)
        result->verdict = GS_VERDICT_INCOMPLETE;
    if (result->model)
        report_claims(engine, report);
    json_object_update_new(report,
                           json_pack("{ss ss sb so*}", "verdict", gs_verdict_get_name(result->verdict),
                                     "stopped_by", stop_causes[result->stop_cause], "growing", false, "error",
                                     build_text_json(has_failed ? result->fault.text : nullptr)));
}
