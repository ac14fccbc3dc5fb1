/* The engine's calls in greystate.h. */
#include "base/resources.h"
#include "engine/engine.h"
#include "model/validation.h"

static gs_result *run_engine(gs_target *target, const gs_mealy *specification, const gs_run_options *options,
                             gs_fault *fault) {
    gs_run_options chosen = options ? *options : (gs_run_options){};
    g_autoptr(GPtrArray) corpus_paths = g_ptr_array_new();
    for (const char *const *path = chosen.corpora; path && *path; path++)
        g_ptr_array_add(corpus_paths, (char *)*path);
    gs_engine_config config = {
        .spec.path = target->path,
        .target = target,
        .specification = specification,
        .algorithm_name = chosen.algorithm,
        .oracle_options = chosen.oracle,
        .corpus_paths = corpus_paths->len ? corpus_paths : nullptr,
        .encoding = chosen.encoding,
        .time_limit_s = chosen.time_limit_s,
        .signal_count = chosen.interrupt_flag,
        .job_count = 1,
        .memory_limit_bytes =
            chosen.memory_limit_bytes ? chosen.memory_limit_bytes : gs_get_default_memory_limit(),
    };
    g_auto(gs_identity) identity = {};
    if (target->path && !gs_identity_compute(&config.spec, &identity, fault))
        return nullptr;
    config.identity = identity;
    gs_result *result = gs_engine_run(&config);
    if (gs_fault_is_set(&result->fault))
        gs_fault_set(fault, "%s", result->fault.text);
    for (size_t i = 0; i < result->findings->records.count; i++)
        if (result->findings->records.at[i]->merged_index == GS_ABSENT)
            gs_push(result->distinct_indexes, (uint32_t)i);
    return result;
}

gs_result *gs_learn_model(gs_target *target, const gs_run_options *options, gs_fault *fault) {
    return run_engine(target, nullptr, options, fault);
}

gs_result *gs_test_model(gs_target *target, const gs_mealy *model, const gs_run_options *options,
                         gs_fault *fault) {
    return gs_mealy_validate(model, fault) ? run_engine(target, model, options, fault) : nullptr;
}

gs_verdict gs_result_get_verdict(const gs_result *result) {
    return result->verdict;
}

gs_stop_cause gs_result_get_stop_cause(const gs_result *result) {
    return result->stop_cause;
}

int gs_result_get_extra_states(const gs_result *result) {
    return result->evidence.subject_digest ? result->evidence.extra_state_count : -1;
}

const char *gs_result_get_assumption(const gs_result *result, size_t index) {
    return json_string_value(
        json_object_get(json_array_get(json_object_get(result->report, "assumptions"), index), "text"));
}

const gs_mealy *gs_result_get_model(const gs_result *result) {
    return result->model;
}

const gs_word *gs_result_get_counterexample(const gs_result *result) {
    return result->verdict == GS_VERDICT_DIFFERS ? &result->counterexample : nullptr;
}

size_t gs_result_get_finding_count(const gs_result *result) {
    return result->distinct_indexes.count;
}

static const gs_finding_record *get_record(const gs_result *result, size_t index) {
    return result->findings->records.at[result->distinct_indexes.at[index]];
}

gs_finding_info gs_result_get_finding(const gs_result *result, size_t index) {
    if (index >= gs_result_get_finding_count(result))
        return (gs_finding_info){};
    const gs_finding_record *record = get_record(result, index);
    return (gs_finding_info){.label = record->label,
                             .source_location = record->source_location,
                             .report = record->report,
                             .input_count = gs_finding_record_get_word(record)->count,
                             .is_confirmed = record->is_confirmed};
}

const char *gs_result_get_finding_input(const gs_result *result, size_t index, size_t step_index) {
    if (step_index >= gs_result_get_finding(result, index).input_count)
        return nullptr;
    return gs_names_get(result->findings->input_names,
                        gs_finding_record_get_word(get_record(result, index))->at[step_index]);
}
