#include "oracle/explorer/archive.h"

#include <assert.h>

enum {
    LANE_COUNT = 8,
    MAX_SIGNATURE_COUNT = 1 << 15,
    ENTRY_OVERHEAD_BYTES = 160, /* excluding the snapshot: entry, checkpoint and prefix node */
};

typedef int32_t simd_vector
    __attribute__((vector_size(LANE_COUNT * sizeof(int32_t)), aligned(sizeof(int32_t))));

/* Without AVX2, GCC compares vectors of this size lane by lane. */
#if defined(__x86_64__)
#define SIMD_TARGET_CLONES __attribute__((target_clones("avx2", "default")))
#else
#define SIMD_TARGET_CLONES
#endif

static size_t get_entry_bytes(const gs_archive_entry *entry) {
    return gs_checkpoint_get_snapshot_size(entry->checkpoint) + ENTRY_OVERHEAD_BYTES;
}

#ifdef GS_VALIDATE
/* Adds the bounds of the signature to their owners' owned_bound_counts. Returns its share of size_bytes. */
static size_t validate_signature(const gs_archive *archive, uint32_t signature_index,
                                 uint32_t *owned_bound_counts) {
    const gs_step_signature *signature = &archive->signatures.at[signature_index];
    size_t bound_count = 2 * (size_t)signature->variable_count;
    for (size_t bound_index = 0; bound_index < bound_count; bound_index++) {
        if (bound_index / LANE_COUNT % 2)
            assert(signature->bounds[bound_index - LANE_COUNT] <= signature->bounds[bound_index]);
        uint32_t owner = signature->bound_owners[bound_index];
        if (owner == GS_ABSENT)
            continue;
        assert(archive->entries.at[owner].checkpoint &&
               archive->entries.at[owner].signature == signature_index);
        owned_bound_counts[owner]++;
    }
    return bound_count * (sizeof *signature->bounds + sizeof *signature->bound_owners) +
           signature->input_capacity * sizeof *signature->input_statistics;
}

void gs_archive_validate(const gs_archive *archive) {
    g_autofree uint32_t *owned_bound_counts = g_new0(uint32_t, archive->entries.count + 1);
    g_autofree uint32_t *entry_counts = g_new0(uint32_t, archive->signatures.count + 1);
    size_t size_bytes = 0;
    for (uint32_t i = 0; i < archive->signatures.count; i++)
        size_bytes += validate_signature(archive, i, owned_bound_counts);
    for (size_t i = 0; i < archive->live_entries.count; i++) {
        const gs_archive_entry *entry = &archive->entries.at[archive->live_entries.at[i]];
        assert(entry->checkpoint && entry->live_index == i);
        assert(entry->ref_count >= owned_bound_counts[archive->live_entries.at[i]]);
        entry_counts[entry->signature]++;
        size_bytes += get_entry_bytes(entry);
    }
    for (size_t i = 0; i < archive->signatures.count; i++)
        assert(archive->signatures.at[i].entry_count == entry_counts[i]);
    for (size_t i = 0; i < archive->free_entries.count; i++)
        assert(!archive->entries.at[archive->free_entries.at[i]].checkpoint);
    assert(archive->live_entries.count + archive->free_entries.count == archive->entries.count);
    assert(archive->signature_indices.count == archive->signatures.count);
    assert(archive->size_bytes == size_bytes);
}

/* Counts one added or evicted entry. The interval is proportional to the cost of a validation. */
static void validate_if_due(gs_archive *archive) {
    constexpr size_t VALIDATED_ITEMS_PER_CHANGE = 256;
    size_t item_count = archive->entries.count + archive->signatures.count * (1 + archive->last_values.count);
    if (++archive->unvalidated_change_count < item_count / VALIDATED_ITEMS_PER_CHANGE)
        return;
    archive->unvalidated_change_count = 0;
    gs_archive_validate(archive);
}
#endif

void gs_archive_clear(gs_archive *archive) {
    for (size_t i = 0; i < archive->entries.count; i++)
        gs_checkpoint_destroy(archive->entries.at[i].checkpoint);
    for (size_t i = 0; i < archive->signatures.count; i++) {
        gs_step_signature *signature = &archive->signatures.at[i];
        g_free(signature->bounds);
        g_free(signature->bound_owners);
        g_free(signature->input_statistics);
        g_free(signature->deltas);
        gs_word_free(&signature->effective_inputs);
    }
    gs_release(archive->signatures);
    gs_release(archive->entries);
    gs_release(archive->live_entries);
    gs_release(archive->free_entries);
    gs_release(archive->last_values);
    gs_release(archive->state_dependent_mask);
    gs_map_free(&archive->signature_indices);
}

uint32_t gs_archive_intern_signature(gs_archive *archive, uint64_t key) {
    uint32_t signature_index = gs_map_get(&archive->signature_indices, key);
    if (signature_index != GS_ABSENT)
        return signature_index;
    signature_index = (uint32_t)archive->signatures.count;
    if (signature_index == MAX_SIGNATURE_COUNT || archive->is_full)
        return (uint32_t)(gs_mix_bits(key) % signature_index);
    gs_map_put(&archive->signature_indices, key, signature_index);
    gs_push(archive->signatures, (gs_step_signature){});
    return signature_index;
}

gs_input_statistics *gs_archive_get_input_statistics(gs_archive *archive, uint32_t signature_index,
                                                     gs_symbol input) {
    gs_step_signature *signature = &archive->signatures.at[signature_index];
    if (input >= signature->input_capacity) {
        size_t capacity = signature->input_capacity;
        signature->input_statistics = gs_vector_grow(signature->input_statistics, &capacity,
                                                     (size_t)input + 1, sizeof *signature->input_statistics);
        archive->size_bytes += (capacity - signature->input_capacity) * sizeof *signature->input_statistics;
        signature->input_capacity = (uint32_t)capacity;
    }
    return &signature->input_statistics[input];
}

static size_t get_bound_index(size_t variable, bool is_upper) {
    return variable / LANE_COUNT * 2 * LANE_COUNT + (is_upper ? LANE_COUNT : 0) + variable % LANE_COUNT;
}

/* Variables that are new to signature start with their current values as bounds, without an owner. */
static void grow_variable_arrays(gs_archive *archive, gs_step_signature *signature,
                                 const gs_step_feedback *feedback) {
    size_t variable_count = feedback->value_count;
    signature->bounds = g_renew(int32_t, signature->bounds, 2 * variable_count);
    signature->bound_owners = g_renew(uint32_t, signature->bound_owners, 2 * variable_count);
    signature->deltas = g_renew(int16_t, signature->deltas, variable_count);
    for (size_t variable = signature->variable_count; variable < variable_count; variable++) {
        signature->deltas[variable] = 0;
        signature->bounds[get_bound_index(variable, false)] =
            signature->bounds[get_bound_index(variable, true)] = feedback->values[variable];
        signature->bound_owners[get_bound_index(variable, false)] =
            signature->bound_owners[get_bound_index(variable, true)] = GS_ABSENT;
    }
    archive->size_bytes += 2 * (variable_count - signature->variable_count) *
                           (sizeof *signature->bounds + sizeof *signature->bound_owners);
    signature->variable_count = (uint32_t)variable_count;
    signature->delta_sample_count = 0;
    gs_reserve(archive->last_values, variable_count);
    gs_reserve(archive->state_dependent_mask, variable_count);
}

static inline __attribute__((always_inline)) bool has_nonzero_lane(const simd_vector *flags) {
    int32_t combined = 0;
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        combined |= (*flags)[lane];
    return combined != 0;
}

SIMD_TARGET_CLONES static gs_novelty_result compare_values(const simd_vector *values, size_t vector_count,
                                                           const simd_vector *bounds,
                                                           simd_vector *last_values,
                                                           const simd_vector *state_dependent_mask) {
    simd_vector changed_bits = {}, changed_state_bits = {}, out_of_range = {};
    for (size_t i = 0; i < vector_count; i++) {
        changed_bits |= values[i] ^ last_values[i];
        changed_state_bits |= (values[i] ^ last_values[i]) & state_dependent_mask[i];
        out_of_range |= (values[i] < bounds[2 * i]) | (values[i] > bounds[2 * i + 1]);
        last_values[i] = values[i];
    }
    return (gs_novelty_result){has_nonzero_lane(&changed_bits), has_nonzero_lane(&changed_state_bits),
                               has_nonzero_lane(&out_of_range)};
}

gs_novelty_result gs_archive_check_novelty(gs_archive *archive, uint32_t signature_index,
                                           const gs_step_feedback *feedback) {
    gs_step_signature *signature = &archive->signatures.at[signature_index];
    if (signature->variable_count < feedback->value_count)
        grow_variable_arrays(archive, signature, feedback);
    archive->last_values.count = feedback->value_count;
    return compare_values((const simd_vector *)feedback->values, feedback->value_count / LANE_COUNT,
                          (const simd_vector *)signature->bounds, (simd_vector *)archive->last_values.at,
                          (const simd_vector *)archive->state_dependent_mask.at);
}

void gs_archive_sample_deltas(gs_archive *archive, uint32_t signature_index,
                              const gs_step_feedback *feedback) {
    gs_step_signature *signature = &archive->signatures.at[signature_index];
    if (signature->variable_count != feedback->value_count ||
        archive->last_values.count != feedback->value_count)
        return;
    for (size_t variable = 0; variable < signature->variable_count; variable++) {
        int64_t delta = (int64_t)feedback->values[variable] - archive->last_values.at[variable];
        bool is_constant_delta = delta > GS_NONCONSTANT_DELTA && delta <= INT16_MAX &&
                                 (signature->delta_sample_count == 0 || delta == signature->deltas[variable]);
        signature->deltas[variable] = (int16_t)(is_constant_delta ? delta : GS_NONCONSTANT_DELTA);
    }
    signature->delta_sample_count++;
}

static bool is_constant(const gs_step_signature *signature, uint32_t variable) {
    return signature->bounds[get_bound_index(variable, false)] ==
           signature->bounds[get_bound_index(variable, true)];
}

bool gs_archive_is_counter(const gs_archive *archive, uint32_t variable) {
    enum { MIN_SAMPLE_COUNT = 3 };
    size_t constant_delta_count = 0, nonconstant_delta_count = 0;
    for (const gs_step_signature *signature = archive->signatures.at;
         signature < archive->signatures.at + archive->signatures.count; signature++) {
        if (variable < signature->variable_count && signature->delta_sample_count >= MIN_SAMPLE_COUNT &&
            signature->deltas[variable] && !is_constant(signature, variable))
            ++*(signature->deltas[variable] == GS_NONCONSTANT_DELTA ? &nonconstant_delta_count
                                                                    : &constant_delta_count);
    }
    return constant_delta_count > nonconstant_delta_count;
}

bool gs_archive_predict_value(const gs_archive *archive, uint32_t signature_index, uint32_t variable,
                              int32_t previous_value, int64_t *next_value) {
    const gs_step_signature *signature = &archive->signatures.at[signature_index];
    int delta = variable < signature->variable_count ? signature->deltas[variable] : 0;
    *next_value = delta == GS_NONCONSTANT_DELTA ? signature->bounds[get_bound_index(variable, false)]
                                                : (int64_t)previous_value + delta;
    return delta != GS_NONCONSTANT_DELTA || is_constant(signature, variable);
}

uint32_t gs_archive_get_first_entry(const gs_archive *archive, uint32_t signature_index) {
    uint32_t first_entry = archive->signatures.at[signature_index].first_entry;
    return archive->entries.at[first_entry].checkpoint &&
                   archive->entries.at[first_entry].signature == signature_index
               ? first_entry
               : GS_ABSENT;
}

static void remove_entry(gs_archive *archive, uint32_t entry_index) {
    gs_archive_entry *entry = &archive->entries.at[entry_index];
    assert(entry->checkpoint && archive->live_entries.at[entry->live_index] == entry_index);
    uint32_t moved_index = gs_pop(archive->live_entries);
    archive->live_entries.at[entry->live_index] = moved_index;
    archive->entries.at[moved_index].live_index = entry->live_index;
    archive->size_bytes -= get_entry_bytes(entry);
    archive->spent_steps -= entry->statistics.spent_steps;
    archive->signatures.at[entry->signature].entry_count--;
    g_clear_pointer(&entry->checkpoint, gs_checkpoint_destroy);
    gs_push(archive->free_entries, entry_index);
}

void gs_archive_unref_entry(gs_archive *archive, uint32_t entry_index) {
    assert(archive->entries.at[entry_index].ref_count > 0);
    if (--archive->entries.at[entry_index].ref_count == 0)
        remove_entry(archive, entry_index);
}

void gs_archive_set_last_values(gs_archive *archive, const gs_step_feedback *feedback) {
    gs_resize(archive->last_values, feedback->value_count);
    memcpy(archive->last_values.at, feedback->values, feedback->value_count * sizeof *feedback->values);
}

static void update_bound(gs_archive *archive, gs_step_signature *signature, size_t variable, int32_t value,
                         uint32_t entry_index) {
    size_t bound_index =
        get_bound_index(variable, value > signature->bounds[get_bound_index(variable, true)]);
    signature->bounds[bound_index] = value;
    archive->state_dependent_mask.at[variable] = -1;
    if (entry_index == GS_ABSENT)
        return;
    archive->entries.at[entry_index].ref_count++;
    if (signature->bound_owners[bound_index] != GS_ABSENT)
        gs_archive_unref_entry(archive, signature->bound_owners[bound_index]);
    signature->bound_owners[bound_index] = entry_index;
}

SIMD_TARGET_CLONES static void update_bounds(gs_archive *archive, uint32_t signature_index,
                                             const gs_step_feedback *feedback, uint32_t entry_index) {
    gs_step_signature *signature = &archive->signatures.at[signature_index];
    for (size_t first_variable = 0; first_variable < feedback->value_count; first_variable += LANE_COUNT) {
        const simd_vector *values = (const simd_vector *)&feedback->values[first_variable],
                          *bounds = (const simd_vector *)&signature->bounds[2 * first_variable];
        simd_vector out_of_range = (*values < bounds[0]) | (*values > bounds[1]);
        if (!has_nonzero_lane(&out_of_range))
            continue;
        for (size_t lane = 0; lane < LANE_COUNT; lane++)
            if (out_of_range[lane])
                update_bound(archive, signature, first_variable + lane, (*values)[lane], entry_index);
    }
}

void gs_archive_extend_bounds(gs_archive *archive, uint32_t signature_index,
                              const gs_step_feedback *feedback) {
    update_bounds(archive, signature_index, feedback, GS_ABSENT);
}

uint32_t gs_archive_add_entry(gs_archive *archive, gs_checkpoint *checkpoint, uint32_t signature_index,
                              const gs_step_feedback *feedback, bool is_pinned) {
    if (archive->free_entries.count == 0) {
        gs_push(archive->free_entries, (uint32_t)archive->entries.count);
        gs_push(archive->entries, (gs_archive_entry){});
    }
    uint32_t entry_index = gs_pop(archive->free_entries);
    archive->entries.at[entry_index] = (gs_archive_entry){
        .checkpoint = checkpoint,
        .statistics.depth = (uint32_t)gs_checkpoint_get_word_length(checkpoint),
        .signature = signature_index,
        .ref_count = is_pinned,
        .live_index = (uint32_t)archive->live_entries.count,
    };
    gs_push(archive->live_entries, entry_index);
    archive->size_bytes += get_entry_bytes(&archive->entries.at[entry_index]);
    if (archive->signatures.at[signature_index].entry_count++ == 0)
        archive->signatures.at[signature_index].first_entry = entry_index;
    if (feedback)
        update_bounds(archive, signature_index, feedback, entry_index);
#ifdef GS_VALIDATE
    validate_if_due(archive);
#endif
    return entry_index;
}

static void evict_entry(gs_archive *archive, uint32_t entry_index) {
    gs_step_signature *signature = &archive->signatures.at[archive->entries.at[entry_index].signature];
    for (size_t bound_index = 0; bound_index < 2 * (size_t)signature->variable_count; bound_index++)
        if (signature->bound_owners[bound_index] == entry_index)
            signature->bound_owners[bound_index] = GS_ABSENT;
    remove_entry(archive, entry_index);
#ifdef GS_VALIDATE
    validate_if_due(archive);
#endif
}

void gs_archive_evict_entries(gs_archive *archive, size_t max_bytes, const gs_schedule *schedule,
                              const gs_population_statistics *population) {
    enum { TOURNAMENT_SIZE = 8 };
    gs_random random = {archive->live_entries.count};
    while (archive->size_bytes > max_bytes && archive->live_entries.count > 1) {
        uint32_t victim_index = GS_ABSENT;
        double min_score = 0;
        for (int i = 0; i < TOURNAMENT_SIZE; i++) { /* entry 0 is always live_entries.at[0] */
            uint32_t entry_index =
                archive->live_entries.at[1 + gs_random_draw_below(&random, archive->live_entries.count - 1)];
            const gs_archive_entry *entry = &archive->entries.at[entry_index];
            double score = schedule->compute_energy(&entry->statistics, population) /
                           archive->signatures.at[entry->signature].entry_count;
            if (victim_index == GS_ABSENT || score < min_score) {
                victim_index = entry_index;
                min_score = score;
            }
        }
        evict_entry(archive, victim_index);
    }
    archive->is_full = archive->is_full || archive->live_entries.count < archive->signatures.count / 2;
}
