#include "targets/target.h"

#include "base/text.h"

#include <assert.h>
#include <stdarg.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    SNAPSHOT_BYTES_PER_WORK_UNIT = 4096, /* snapshot bytes that count as one work unit */
    CHUNK_WORDS_PER_INSTANCE = 16,       /* prefetch chunk size for each target instance */
    TIMEOUT_WORK_UNITS = 20000,          /* the cost of one timeout, in steps */
    POLL_WORK_UNITS = 1024, /* between two reads of the clock, where a query takes less time than one */
};

/* A reference-counted word: the word of `parent`, followed by `inputs`. */
struct gs_prefix_node {
    gs_prefix_node *parent;
    uint32_t ref_count, input_count;
    size_t word_length; /* including all ancestors */
    gs_symbol inputs[];
};

struct gs_checkpoint {
    gs_prefix_node *prefix;
    gs_step_status status; /* of the last step */
    uint32_t finding_index;
    uint32_t snapshot_size, snapshot_capacity;
    alignas(8) unsigned char snapshot[];
};

static gs_prefix_node *ref_prefix(gs_prefix_node *prefix) {
    if (prefix)
        prefix->ref_count++;
    return prefix;
}

static void unref_prefix(gs_prefix_node *prefix) {
    while (prefix && --prefix->ref_count == 0) {
        gs_prefix_node *parent = prefix->parent;
        g_free(prefix);
        prefix = parent;
    }
}

/* Consumes the caller's reference to `parent`. A parent with fewer than MERGE_THRESHOLD inputs is copied into
 * the new node, which keeps chains short. */
static gs_prefix_node *extend_prefix(gs_prefix_node *parent, const gs_symbol *inputs, size_t count) {
    enum { MERGE_THRESHOLD = 24 };
    size_t merged_count = parent && parent->input_count < MERGE_THRESHOLD ? parent->input_count : 0;
    gs_prefix_node *prefix = g_malloc(sizeof *prefix + (merged_count + count) * sizeof *inputs);
    *prefix = (gs_prefix_node){parent, 1, (uint32_t)(merged_count + count),
                               (parent ? parent->word_length : 0) + count};
    memcpy(prefix->inputs + merged_count, inputs, count * sizeof *inputs);
    if (merged_count) {
        memcpy(prefix->inputs, parent->inputs, merged_count * sizeof *inputs);
        prefix->parent = ref_prefix(parent->parent);
        unref_prefix(parent);
    }
    return prefix;
}

static void append_prefix(const gs_prefix_node *prefix, gs_word *word) {
    size_t start = word->count;
    gs_resize(*word, start + (prefix ? prefix->word_length : 0));
    for (; prefix; prefix = prefix->parent)
        memcpy(word->at + start + prefix->word_length - prefix->input_count, prefix->inputs,
               prefix->input_count * sizeof(gs_symbol));
}

size_t gs_target_get_word_length(const gs_target *target) {
    return (target->prefix ? target->prefix->word_length : 0) + target->suffix.count;
}

gs_target *gs_target_create(gs_alphabet *alphabet) {
    gs_target *target = g_new0(gs_target, 1);
    target->alphabet = alphabet;
    target->outputs = gs_names_create_outputs();
    target->parallelism = 1;
    target->use_full_timeout = true;
    target->finding_index = GS_ABSENT;
    return target;
}

void gs_target_push_backend(gs_target *target, gs_backend *backend, const gs_backend_ops *ops) {
    *backend = (gs_backend){ops, target, target->backend};
    target->backend = backend;
    gs_capabilities *capabilities = &target->capabilities;
    capabilities->can_restore = capabilities->can_hash_state = ops->save_snapshot != nullptr;
    capabilities->feedback = (ops->get_feedback ? GS_FEEDBACK_STORES : 0U) |
                             (ops->trace_comparisons ? GS_FEEDBACK_COMPARISONS : 0U);
}

void gs_target_destroy(gs_target *target) {
    if (!target)
        return;
    while (target->backend) {
        gs_backend *backend = target->backend;
        target->backend = backend->inner;
        backend->ops->destroy(backend);
    }
    for (size_t i = 0; i < target->findings.count; i++)
        gs_finding_clear(&target->findings.at[i]);
    gs_release(target->findings);
    unref_prefix(target->prefix);
    gs_word_free(&target->suffix);
    gs_word_free(&target->scratch);
    gs_word_free(&target->inconsistent_word);
    gs_map_free(&target->output_by_hash);
    gs_map_free(&target->finding_index_by_key);
    gs_map_free(&target->finding_index_by_label);
    gs_names_unref(target->outputs);
    gs_alphabet_destroy(target->alphabet);
    g_free(target->path);
    g_free(target->command_arguments);
    g_free(target);
}

uint32_t gs_target_inputs(const gs_target *target) {
    return gs_names_get_count(target->alphabet->names);
}

const char *gs_target_input_name(const gs_target *target, gs_symbol input) {
    return input < gs_target_inputs(target) ? gs_names_get(target->alphabet->names, input) : nullptr;
}

const char *gs_target_output_name(const gs_target *target, gs_symbol output) {
    return output < gs_names_get_count(target->outputs) ? gs_names_get(target->outputs, output) : nullptr;
}

gs_mealy *gs_mealy_for(gs_target *target) {
    gs_mealy *machine = gs_mealy_create(target->alphabet->names, target->outputs);
    machine->kind = target->kind;
    machine->initial_output = target->initial_output;
    return machine;
}

gs_symbol gs_target_intern_output(gs_target *target, const void *bytes, size_t size) {
    if (size == 0)
        return GS_NONE;
    uint64_t hash = XXH3_64bits(bytes, size);
    gs_symbol output = gs_map_get(&target->output_by_hash, hash);
    if (output == GS_ABSENT) {
        g_autofree char *text = gs_text_escape_bytes(bytes, size);
        output = gs_names_intern(target->outputs, text);
        gs_map_put(&target->output_by_hash, hash, output);
    }
    return output;
}

void gs_target_set_error(gs_target *target, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    gs_fault_set(&target->fault, "%s", message);
    target->stop_reason = GS_STOP_FAILED;
}

void gs_target_require_fresh_process(gs_target *target, const char *reason) {
    if (target->stop_reason >= GS_STOP_NEEDS_FRESH_PROCESS)
        return;
    gs_fault_set(&target->fault, "%s", reason);
    target->stop_reason = GS_STOP_NEEDS_FRESH_PROCESS;
}

void gs_target_charge_timeout(gs_target *target) {
    target->assumptions |= GS_ASSUMES_TIMEOUT;
    target->work_units += gs_target_is_expensive(target) ? 0 : TIMEOUT_WORK_UNITS;
}

gs_symbol gs_target_end_execution(gs_target *target, gs_step_result result) {
    assert(result.status != GS_STEP_OK);
    target->last_step = result;
    if (gs_is_timeout(result.status))
        gs_target_charge_timeout(target);
    return result.output | GS_TERMINAL_FLAG;
}

bool gs_target_poll(gs_target *target) {
    const gs_target_monitor *monitor = &target->monitor;
    if (monitor->on_poll && g_get_monotonic_time() >= target->next_poll_time_us) {
        monitor->on_poll(monitor->context);
        target->next_poll_time_us = g_get_monotonic_time() + GS_POLL_INTERVAL_US;
    }
    if (!gs_target_is_stopped(target) && gs_is_cancelled(monitor->cancellation))
        target->stop_reason = GS_STOP_REQUESTED;
    return !gs_target_is_stopped(target);
}

void gs_target_report_inconsistency(gs_target *target, const gs_symbol *word, size_t length) {
    if (gs_target_is_stopped(target))
        return;
    gs_word_assign(&target->inconsistent_word, word, length);
    target->stop_reason = GS_STOP_INCONSISTENT;
}

bool gs_target_check_running(const gs_target *target, gs_fault *fault) {
    if (target->stop_reason == GS_STOP_INCONSISTENT) {
        g_autofree char *word = gs_alphabet_quote_word(target->alphabet, target->inconsistent_word.at,
                                                       target->inconsistent_word.count);
        return gs_fault_set(fault, "the target is not deterministic: it gave two different answers to  %s",
                            word);
    }
    if (target->stop_reason == GS_STOP_NEEDS_FRESH_PROCESS)
        return gs_fault_set(fault, "%s\n  Add --fresh, which gives every word a new process.",
                            target->fault.text);
    return !gs_target_is_stopped(target) ||
           gs_fault_set(fault, "%s",
                        target->stop_reason == GS_STOP_FAILED ? target->fault.text : "the run was stopped");
}

static void poll_if_due(gs_target *target) {
    if (target->work_units < target->next_poll_work_units)
        return;
    bool is_fast = target->capabilities.reset_cost == GS_COST_CALL || target->capabilities.is_simulated;
    target->next_poll_work_units = target->work_units + (is_fast ? POLL_WORK_UNITS : 0);
    gs_target_poll(target);
}

static void yield_if_due(gs_target *target) {
    void (*yield)(void *context) = target->yield;
    if (yield && target->work_units >= target->next_yield_work_units) {
        target->yield = nullptr;
        yield(target->monitor.context);
        target->yield = yield;
    }
}

/* Starts a new execution at `prefix`. Returns false if the target is stopped. */
static bool begin_execution(gs_target *target, gs_prefix_node *prefix) {
    yield_if_due(target);
    if (target->capabilities.reset_cost == GS_COST_EXTERNAL && !target->capabilities.is_simulated)
        target->next_poll_time_us = 0; /* so that the owner can save each expensive query */
    poll_if_due(target);
    ref_prefix(prefix);
    unref_prefix(target->prefix);
    target->prefix = prefix;
    target->suffix.count = 0;
    target->is_halted = false;
    target->last_step.status = GS_STEP_OK;
    target->finding_index = GS_ABSENT;
    target->work_units++;
    return !gs_target_is_stopped(target);
}

void gs_target_reset(gs_target *target) {
    if (begin_execution(target, nullptr))
        target->backend->ops->reset(target->backend);
}

/* A cache keeps only the label of a terminal step. Its finding was recorded when the system ran the word. */
static void recall_cached_step(gs_target *target, gs_symbol label) {
    const gs_capabilities *capabilities = &target->capabilities;
    bool is_timeout =
        target->timeout_s > 0 && strcmp(gs_target_output_name(target, label), GS_HANG_LABEL) == 0;
    gs_step_status timeout_status =
        capabilities->can_shorten_timeouts ? GS_STEP_ASSUMED_TIMEOUT : GS_STEP_TIMEOUT;
    target->last_step =
        (gs_step_result){.status = is_timeout ? timeout_status : GS_STEP_FINDING, .output = label};
    target->assumptions |= is_timeout ? GS_ASSUMES_TIMEOUT : 0;
    target->finding_index = gs_target_find_label(target, label);
}

/* A finding that the back end completed is recorded even if the target has been stopped since. */
static void halt_execution(gs_target *target, gs_symbol label) {
    target->is_halted = true;
    if (target->last_step.status != GS_STEP_OK && target->last_step.output == label)
        target->finding_index = gs_target_record_current_finding(target, &target->last_step);
    else
        recall_cached_step(target, label);
}

/* Runs inputs until the back end stops, and returns the number executed. */
static size_t execute_inputs(gs_target *target, const gs_symbol *inputs, size_t count,
                             const gs_symbol *expected, gs_symbol *outputs) {
    if (count == 0 || gs_target_is_halted(target) || gs_target_is_stopped(target))
        return 0;
    target->last_step.status = GS_STEP_OK;
    size_t executed_count = target->backend->ops->run(target->backend, inputs, count, expected, outputs);
    target->work_units += executed_count;
    gs_word_append(&target->suffix, inputs, executed_count);
    if (executed_count && outputs[executed_count - 1] & GS_TERMINAL_FLAG) {
        outputs[executed_count - 1] &= ~GS_TERMINAL_FLAG;
        halt_execution(target, outputs[executed_count - 1]);
    } else {
        target->last_step.status = GS_STEP_OK; /* a wrapper may have run other words */
    }
    poll_if_due(target);
    return executed_count;
}

void gs_target_run_inputs(gs_target *target, const gs_symbol *inputs, size_t count, gs_symbol *outputs) {
    for (size_t i = execute_inputs(target, inputs, count, nullptr, outputs); i < count; i++) {
        outputs[i] = GS_HALTED;
        gs_push(target->suffix, inputs[i]);
    }
}

gs_symbol gs_target_step(gs_target *target, gs_symbol input) {
    gs_symbol output = GS_HALTED;
    gs_target_run_inputs(target, &input, 1, &output);
    return output;
}

size_t gs_target_check_outputs(gs_target *target, const gs_symbol *inputs, size_t count,
                               const gs_symbol *expected) {
    gs_reserve(target->scratch, count);
    size_t executed_count = execute_inputs(target, inputs, count, expected, target->scratch.at);
    if (gs_target_is_stopped(target))
        return count;
    if (executed_count && target->scratch.at[executed_count - 1] != expected[executed_count - 1])
        return executed_count - 1;
    for (; executed_count < count; executed_count++) {
        gs_push(target->suffix, inputs[executed_count]);
        if (expected[executed_count] != GS_HALTED)
            break;
    }
    return executed_count;
}

bool gs_target_query(gs_target *target, const gs_symbol *word, size_t length, gs_symbol *outputs,
                     gs_fault *fault) {
    for (size_t i = 0; i < length; i++)
        if (word[i] >= gs_target_inputs(target))
            return gs_fault_set(fault, "the target has no input number %u", word[i]);
    gs_target_reset(target);
    gs_target_run_inputs(target, word, length, outputs);
    return gs_target_check_running(target, fault);
}

void gs_target_append_word(const gs_target *target, gs_word *word) {
    append_prefix(target->prefix, word);
    gs_word_append(word, target->suffix.at, target->suffix.count);
}

/* Works in chunks, so that a run can be saved or stopped in the middle of a large batch. */
void gs_target_prefetch_words(gs_target *target, const gs_word *words, size_t word_count) {
    size_t chunk_size = (size_t)CHUNK_WORDS_PER_INSTANCE * target->parallelism;
    for (size_t offset = 0;
         offset < word_count && target->backend->ops->prefetch && !gs_target_is_stopped(target);
         offset += chunk_size) {
        target->backend->ops->prefetch(target->backend, words + offset, MIN(chunk_size, word_count - offset));
        if (offset + chunk_size < word_count) {
            target->next_yield_work_units = target->work_units;
            yield_if_due(target);
        }
    }
}

static gs_backend *get_innermost_backend(const gs_target *target) {
    gs_backend *backend = target->backend;
    while (backend->inner)
        backend = backend->inner;
    return backend;
}

void gs_target_verify_assumptions(gs_target *target, const gs_mealy *model) {
    gs_backend *backend = get_innermost_backend(target);
    if (backend->ops->verify_assumptions && !gs_target_is_stopped(target))
        backend->ops->verify_assumptions(backend, model);
}

void gs_target_begin_sharing(gs_target *target) {
    gs_backend *backend = get_innermost_backend(target);
    if (backend->ops->begin_sharing)
        backend->ops->begin_sharing(backend);
}

bool gs_target_end_sharing(gs_target *target) {
    gs_backend *backend = get_innermost_backend(target);
    return !backend->ops->end_sharing || backend->ops->end_sharing(backend);
}

uint8_t *gs_target_get_coverage(gs_target *target, size_t *size) {
    *size = 0;
    return target->backend->ops->get_coverage ? target->backend->ops->get_coverage(target->backend, size)
                                              : nullptr;
}

gs_checkpoint *gs_target_save_checkpoint(gs_target *target, gs_checkpoint *recycled) {
    if (target->suffix.count) {
        target->prefix = extend_prefix(target->prefix, target->suffix.at, target->suffix.count);
        target->suffix.count = 0;
    }
    gs_backend *backend = target->backend;
    bool use_snapshot =
        target->capabilities.can_restore && !gs_target_is_halted(target) && !gs_target_is_stopped(target);
    uint32_t snapshot_size = use_snapshot ? (uint32_t)backend->ops->get_snapshot_size(backend) : 0;
    gs_prefix_node *old_prefix = recycled ? recycled->prefix : nullptr;
    gs_checkpoint *checkpoint = recycled;
    if (!recycled || recycled->snapshot_capacity < snapshot_size) {
        g_free(recycled);
        checkpoint = g_malloc(sizeof *checkpoint + snapshot_size);
        checkpoint->snapshot_capacity = snapshot_size;
    }
    checkpoint->prefix = ref_prefix(target->prefix);
    checkpoint->status = target->is_halted ? target->last_step.status : GS_STEP_OK;
    checkpoint->finding_index = target->finding_index;
    checkpoint->snapshot_size = snapshot_size;
    unref_prefix(old_prefix);
    if (use_snapshot)
        backend->ops->save_snapshot(backend, checkpoint->snapshot);
    target->work_units += snapshot_size / SNAPSHOT_BYTES_PER_WORK_UNIT;
    return checkpoint;
}

gs_checkpoint *gs_checkpoint_create_extended(const gs_checkpoint *checkpoint, const gs_symbol *inputs,
                                             size_t count) {
    gs_checkpoint *extended = g_new(gs_checkpoint, 1);
    *extended = (gs_checkpoint){.prefix = count ? extend_prefix(ref_prefix(checkpoint->prefix), inputs, count)
                                                : nullptr,
                                .finding_index = GS_ABSENT};
    return extended;
}

void gs_target_restore_checkpoint(gs_target *target, const gs_checkpoint *checkpoint) {
    if (!begin_execution(target, checkpoint->prefix))
        return;
    if (checkpoint->status != GS_STEP_OK) {
        target->is_halted = true;
        target->last_step = (gs_step_result){.status = checkpoint->status, .output = GS_HALTED};
        target->finding_index = checkpoint->finding_index;
        return;
    }
    gs_backend *backend = target->backend;
    if (checkpoint->snapshot_size) {
        backend->ops->restore_snapshot(backend, checkpoint->snapshot);
        target->work_units += checkpoint->snapshot_size / SNAPSHOT_BYTES_PER_WORK_UNIT;
        return;
    }
    target->scratch.count = 0;
    append_prefix(checkpoint->prefix, &target->scratch);
    backend->ops->reset(backend);
    if (target->scratch.count && !gs_target_is_stopped(target))
        target->work_units +=
            backend->ops->run(backend, target->scratch.at, target->scratch.count, nullptr, nullptr);
}

void gs_checkpoint_destroy(gs_checkpoint *checkpoint) {
    if (checkpoint)
        unref_prefix(checkpoint->prefix);
    g_free(checkpoint);
}

void gs_checkpoint_append_word(const gs_checkpoint *checkpoint, gs_word *word) {
    append_prefix(checkpoint->prefix, word);
}

size_t gs_checkpoint_get_word_length(const gs_checkpoint *checkpoint) {
    return checkpoint->prefix ? checkpoint->prefix->word_length : 0;
}

size_t gs_checkpoint_get_snapshot_size(const gs_checkpoint *checkpoint) {
    return checkpoint->snapshot_size;
}

gs_state_hash gs_checkpoint_hash_state(const gs_checkpoint *checkpoint) {
    XXH128_hash_t hash = XXH3_128bits(checkpoint->snapshot, checkpoint->snapshot_size);
    return (gs_state_hash){hash.low64, hash.high64};
}
