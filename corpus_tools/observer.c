#include "corpus_tools/observer.h"

#include "model/compare.h"

/* A corpus with fewer hangs than this has every one run in full. */
enum { FULL_TIMEOUT_COUNT = 16 };

gs_mealy *gs_mealy_adapt_to_target(const gs_mealy *model, gs_target *target, gs_fault *fault) {
    gs_alphabet_import_extensions(target->alphabet, model->input_names);
    return gs_mealy_translate(model, target->alphabet->names, target->outputs, fault);
}

gs_mealy *gs_mealy_adapt_partial_to_target(const gs_mealy *model, gs_target *target, gs_fault *fault) {
    gs_names *inputs = gs_names_create();
    for (gs_symbol input = 0; input < model->input_count; input++)
        gs_names_intern(inputs, gs_names_get(model->input_names, input));
    for (gs_symbol input = 0; input < gs_target_inputs(target); input++)
        gs_names_intern(inputs, gs_target_input_name(target, input));
    g_autoptr(gs_mealy) extended = gs_mealy_extend_inputs(model, inputs);
    gs_names_unref(inputs);
    return gs_mealy_adapt_to_target(extended, target, fault);
}

/* Reads and clears the edge counters. Most are zero, so they are tested eight at a time. */
static void collect_edges(gs_observer *observer) {
    size_t size = 0;
    uint8_t *counters = gs_target_get_coverage(observer->target, &size);
    gs_reserve(observer->edges, size + 1);
    gs_edge_hits *next_hits = observer->edges.at;
    for (size_t start = 0; start < size; start += sizeof(uint64_t)) {
        size_t end = MIN(start + sizeof(uint64_t), size);
        uint64_t counter_block = 1;
        if (end - start == sizeof counter_block)
            memcpy(&counter_block, counters + start, sizeof counter_block);
        for (size_t edge = start; counter_block && edge < end; edge++) {
            *next_hits = (gs_edge_hits){(uint32_t)edge, counters[edge]};
            next_hits += counters[edge] != 0;
            counters[edge] = 0;
        }
    }
    observer->edges.count = (size_t)(next_hits - observer->edges.at);
}

static void trace_model_states(gs_observer *observer, const gs_word *word) {
    gs_state state = 0;
    gs_push(observer->states, state);
    for (size_t i = 0; i < observer->outputs.count && !(word->at[i] & GS_TRANSIENT_FLAG); i++) {
        if (!gs_mealy_has_edge(observer->model, state, word->at[i]))
            return;
        gs_edge edge = gs_mealy_get_edge(observer->model, state, word->at[i]);
        observer->has_mismatch = edge.output != observer->outputs.at[i];
        if (observer->has_mismatch)
            return;
        gs_push(observer->states, state = edge.to);
    }
}

static bool run_word(gs_observer *observer, const gs_word *word, bool use_full_timeout, gs_fault *fault) {
    gs_target *target = observer->target;
    gs_word *outputs = &observer->outputs;
    gs_resize(*outputs, word->count);
    target->use_full_timeout = use_full_timeout;
    if (!observer->is_target_reset)
        gs_target_reset(target);
    gs_target_run_inputs(target, word->at, word->count, outputs->at);
    if (!gs_target_check_running(target, fault))
        return false;
    while (gs_target_is_halted(target) && gs_last(*outputs) == GS_HALTED)
        outputs->count--;
    observer->finding_index = target->finding_index;
    observer->is_timeout_assumed = target->last_step.status == GS_STEP_ASSUMED_TIMEOUT;
    observer->has_timed_out = gs_is_timeout(target->last_step.status);
    observer->timeout_count += observer->has_timed_out;
    collect_edges(observer);
    observer->states.count = 0;
    observer->has_mismatch = false;
    if (observer->model)
        trace_model_states(observer, word);
    /* A back end sees a failure after the last step when it resets. Any error shows in the next word. */
    observer->is_target_reset = !gs_target_is_halted(target);
    if (observer->is_target_reset)
        gs_target_reset(target);
    observer->known_finding_count = (uint32_t)target->findings.count;
    return true;
}

bool gs_observer_run_word(gs_observer *observer, const gs_word *word, gs_fault *fault) {
    observer->first_new_finding_index = observer->known_finding_count;
    return run_word(observer, word,
                    !observer->may_assume_timeouts || observer->timeout_count < FULL_TIMEOUT_COUNT, fault);
}

bool gs_observer_verify_timeout(gs_observer *observer, const gs_word *word, gs_fault *fault) {
    return !observer->is_timeout_assumed || run_word(observer, word, true, fault);
}

bool gs_observer_run_entry(gs_observer *observer, const gs_corpus_entry *entry, gs_fault *fault) {
    return gs_observer_run_word(observer, entry->word, fault) &&
           (!entry->details->logged_outputs.count ||
            gs_observer_verify_timeout(observer, entry->word, fault));
}

bool gs_observer_check_logged_outputs(const gs_observer *observer, const gs_corpus_entry *entry,
                                      gs_fault *fault) {
    return gs_trace_check_outputs(entry->details, entry->path, &observer->outputs, observer->target->outputs,
                                  fault);
}

void gs_observer_free(gs_observer *observer) {
    gs_word_free(&observer->outputs);
    gs_release(observer->edges);
    gs_release(observer->states);
}
