#include "plugin/mutator/mutator_internal.h"

#include <stdlib.h>
#include <string.h>

gs_mutator *gs_mutator_create(const char *target_directory, const char *run_directory,
                              gs_havoc_function *havoc, gs_fault *fault) {
    gs_mutator *mutator = calloc(1, sizeof *mutator);
    if (!mutator) {
        gs_fault_set(fault, "out of memory");
        return nullptr;
    }
    if (!gs_model_reader_open(&mutator->context.model_reader, target_directory, run_directory, fault)) {
        free(mutator);
        return nullptr;
    }
    gs_import_queue_open(&mutator->import_queue, run_directory);
    mutator->havoc = havoc;
    mutator->hang_output_hash = gs_shared_model_hash_bytes(GS_HANG_LABEL, strlen(GS_HANG_LABEL));
    mutator->operator_name = "none";
    mutator->has_payloads = gs_codec_has_payloads(&mutator->context.model_reader.codec);
    return mutator;
}

void gs_mutator_destroy(gs_mutator *mutator) {
    if (!mutator)
        return;
    free(mutator->comparison_stage);
    gs_import_queue_close(&mutator->import_queue);
    gs_model_reader_close(&mutator->context.model_reader);
    free(mutator);
}

bool gs_mutator_enable_tracing(gs_mutator *mutator, gs_comparison_log *log, gs_fault *fault) {
    if (!mutator->has_payloads)
        return true;
    mutator->comparison_stage = gs_comparison_stage_create(log, &mutator->random);
    return mutator->comparison_stage || gs_fault_set(fault, "out of memory");
}

void gs_mutator_mix_seed(gs_mutator *mutator, uint64_t seed) {
    mutator->random.state = gs_hash_combine(mutator->random.state, seed);
}

void gs_mutator_load_parent(gs_mutator *mutator, gs_byte_view parent) {
    gs_mutation_context *context = &mutator->context;
    if (gs_file_watcher_has_changed(&context->model_reader.watcher)) {
        gs_model_reader_reload(&context->model_reader);
        mutator->is_parent_cached = false;
    }
    size_t size = parent.size < GS_MAX_PARENT_BYTES ? parent.size : GS_MAX_PARENT_BYTES;
    if (!mutator->is_parent_cached || size != mutator->parent_size ||
        (size && memcmp(mutator->parent_bytes, parent.data, size) != 0)) {
        if (size)
            memcpy(mutator->parent_bytes, parent.data, size);
        context->transient_count = 0;
        gs_mutant_decode(&mutator->parent, context, mutator->parent_bytes, size);
        mutator->is_parent_cached = true;
        mutator->parent_size = size;
        mutator->parent_transient_count = context->transient_count;
    }
    context->transient_count = mutator->parent_transient_count;
}

static void charge_start_state(const gs_mutator *mutator) {
    gs_state_counters *counters =
        gs_state_statistics_get_counters(mutator->context.model_reader.statistics, mutator->start_state);
    if (!counters)
        return;
    gs_counter_add(&counters->selection_count, 1);
    gs_counter_add(&counters->spent_steps, mutator->child.length);
}

size_t gs_mutator_mutate_input(gs_mutator *mutator, gs_byte_view parent, gs_byte_view other, uint8_t *output,
                               size_t capacity) {
    size_t size =
        gs_import_queue_pop_input(&mutator->import_queue, output, capacity, &mutator->operator_name);
    if (size == 0 && mutator->comparison_stage) {
        size = gs_comparison_stage_pop_candidate(mutator->comparison_stage, output, capacity);
        mutator->operator_name = "compare";
        if (size) /* a variant of the last child */
            charge_start_state(mutator);
    }
    if (size)
        return size;
    gs_mutator_load_parent(mutator, parent);
    mutator->other_bytes = other;
    mutator->operator_name = gs_mutator_apply_operator(mutator);
    charge_start_state(mutator);
    size = gs_mutant_encode(&mutator->child, &mutator->context, output, capacity);
    if (size && mutator->comparison_stage)
        gs_mutator_start_stage_if_due(mutator, (gs_byte_view){output, size});
    return size;
}

const char *gs_mutator_get_operator_name(const gs_mutator *mutator) {
    return mutator->operator_name;
}
