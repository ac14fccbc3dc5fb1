/* With snapshots, each input is selected after the previous step has been observed. Otherwise each step costs
 * a round trip, so the whole rollout is planned from the input statistics and run as one batch. */
#include "oracle/explorer/rollout.h"

#include "base/libc/limits.h"

enum {
    MAX_BATCH_LENGTH = 1024, /* steps for which a back end retains feedback */
    MAX_PUMP_STEPS = 4096,
    MAX_ENTRY_DEPTH = 1 << 16, /* symbols in an entry's word */
    STATE_BUCKET_COUNT = 1024, /* hypothesis states distinguished without snapshots */
    MAX_INTERESTING_INPUT_COUNT = 4096,
    EXPANSION_REPEAT_COUNT = 32,    /* per input in an expansion without snapshots */
    WALK_MAX_EXPONENT = 4,          /* a walk has 2 to 32 effective steps */
    PUMP_MAX_EXPONENT = 8,          /* up to 256 iterations, and more only if rewarded */
    UNIFORM_INPUT_PERIOD = 16,      /* one input in N ignores the input statistics */
    BATCH_UNIFORM_INPUT_PERIOD = 3, /* the same for a walk that is planned as a batch */
    INITIAL_SAMPLE_COUNT = 8,       /* delta samples per signature before exponential backoff */
};

static const double new_signature_reward = 30, new_bound_reward = 1;

static gs_random *get_random(gs_rollouts *self) {
    return &self->search->random;
}

/* Returns a value from 1 to 2^max_exponent. Each power-of-two interval is equally likely. */
static uint32_t draw_log_uniform(gs_rollouts *self, uint32_t max_exponent) {
    uint32_t scale = 1U << gs_random_draw_below(get_random(self), max_exponent);
    return scale + gs_random_draw_below(get_random(self), scale + 1);
}

void gs_rollouts_init(gs_rollouts *self, gs_search *search) {
    self->search = search;
    gs_checkpoint *initial_checkpoint = gs_checkpoint_create_extended(nullptr, nullptr, 0);
    gs_push(self->unexpanded_entries,
            gs_archive_add_entry(&self->archive, initial_checkpoint,
                                 gs_archive_intern_signature(&self->archive, 0), nullptr, true));
}

void gs_rollouts_clear(gs_rollouts *self) {
    gs_archive_clear(&self->archive);
    gs_checkpoint_destroy(self->batch_checkpoint);
    gs_word *words[] = {&self->unexpanded_entries, &self->start_prefix, &self->counterexample_candidate,
                        &self->walk_inputs,        &self->batch,        &self->outputs,
                        &self->scratch_word};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        gs_word_free(words[i]);
}

/* The hypothesis state is needed for testing, and as a substitute for memory when there are no snapshots. */
static bool is_tracking_hypothesis(const gs_rollouts *self) {
    return self->hypothesis && (self->is_testing || !self->search->target->capabilities.can_restore);
}

static gs_state step_hypothesis(const gs_mealy *hypothesis, gs_state state, gs_symbol input) {
    return input < hypothesis->input_count ? gs_mealy_get_edge(hypothesis, state, input).to : state;
}

static void restore_entry(gs_rollouts *self, uint32_t entry_index) {
    gs_archive_entry *entry = &self->archive.entries.at[entry_index];
    if (is_tracking_hypothesis(self) &&
        (entry->round != self->search->round || entry->state >= self->hypothesis->state_count)) {
        self->scratch_word.count = 0;
        gs_checkpoint_append_word(entry->checkpoint, &self->scratch_word);
        entry->state = 0;
        entry->round = self->search->round;
        for (size_t i = 0; i < self->scratch_word.count; i++)
            entry->state = step_hypothesis(self->hypothesis, entry->state, self->scratch_word.at[i]);
    }
    self->state = entry->state;
    self->signature =
        gs_archive_is_no_op(&self->archive, entry->signature) ? entry->previous_signature : entry->signature;
    self->rollout_id++;
    self->walk_inputs.count = 0;
    self->search->test_count++;
    gs_target *target = self->search->target;
    gs_target_restore_checkpoint(target, entry->checkpoint);
    self->has_last_values = target->capabilities.can_restore && !gs_target_is_stopped(target);
    if (self->has_last_values) {
        gs_step_feedback feedback =
            target->backend->ops->get_feedback(target->backend, GS_FEEDBACK_CURRENT_STATE);
        gs_archive_set_last_values(&self->archive, &feedback);
    }
}

/* Compares the output at step_index with the hypothesis. Returns true if the hypothesis changes state. */
static bool check_step(gs_rollouts *self, size_t step_index) {
    gs_symbol input = self->batch.at[step_index];
    if (!is_tracking_hypothesis(self) || input >= self->hypothesis->input_count)
        return false;
    gs_edge edge = gs_mealy_get_edge(self->hypothesis, self->state, input);
    if (self->is_testing && edge.output != self->outputs.at[step_index]) {
        self->is_testing = false;
        self->counterexample_candidate.count = 0;
        gs_target_append_word(self->search->target, &self->counterexample_candidate);
        self->counterexample_candidate.count -= self->batch.count - step_index - 1;
    }
    bool has_state_changed = edge.to != self->state;
    self->state = edge.to;
    return has_state_changed;
}

static void publish_interesting_input(gs_rollouts *self, const gs_checkpoint *checkpoint) {
    gs_search *search = self->search;
    if (search->collects_interesting_inputs &&
        search->interesting_inputs.count < MAX_INTERESTING_INPUT_COUNT) {
        gs_word word = {};
        gs_checkpoint_append_word(checkpoint, &word);
        gs_push(search->interesting_inputs, word);
    }
}

/* Archives the state after the batch's step at step_index. */
static void archive_state(gs_rollouts *self, size_t step_index, uint32_t signature_index,
                          const gs_step_feedback *feedback, bool is_pinned) {
    gs_target *target = self->search->target;
    gs_checkpoint *checkpoint =
        self->batch.count == 1
            ? gs_target_save_checkpoint(target, nullptr)
            : gs_checkpoint_create_extended(self->batch_checkpoint, self->batch.at, step_index + 1);
    if (gs_checkpoint_get_word_length(checkpoint) > MAX_ENTRY_DEPTH) {
        gs_checkpoint_destroy(checkpoint);
        return;
    }
    bool is_new_signature =
        signature_index != 0 && self->archive.signatures.at[signature_index].hit_count == 0;
    uint32_t entry_index =
        gs_archive_add_entry(&self->archive, checkpoint, signature_index, feedback, is_pinned);
    self->archive.entries.at[entry_index].previous_signature = self->signature;
    self->archive.entries.at[entry_index].statistics.creation_round =
        (uint32_t)self->archive.signatures.count;
    self->reward += is_new_signature ? new_signature_reward : new_bound_reward;
    if (is_new_signature) {
        self->work_at_new_signature = target->work_units;
        self->search->path_count++;
        publish_interesting_input(self, checkpoint);
    }
    if (is_pinned)
        gs_push(self->unexpanded_entries, entry_index);
}

static void update_input_statistics(gs_rollouts *self, gs_symbol input, bool is_effective,
                                    uint32_t next_signature) {
    if (input & GS_TRANSIENT_FLAG)
        return;
    gs_input_statistics *statistics = gs_archive_get_input_statistics(&self->archive, self->signature, input);
    if (statistics->attempt_count == UINT16_MAX) {
        statistics->attempt_count /= 2;
        statistics->effective_count = (uint16_t)((statistics->effective_count + 1) / 2);
    }
    statistics->attempt_count++;
    if (is_effective && statistics->effective_count++ == 0)
        gs_push(self->archive.signatures.at[self->signature].effective_inputs, input);
    if (is_effective)
        statistics->next_signature = next_signature;
}

/* Processes the executed step at step_index of the batch. Returns true if it was effective. */
static bool observe_step(gs_rollouts *self, size_t step_index, bool is_terminal) {
    gs_target *target = self->search->target;
    bool is_effective = check_step(self, step_index);
    if (is_terminal) {
        update_input_statistics(self, self->batch.at[step_index], false, 0);
        return false;
    }
    gs_backend *backend = target->backend;
    gs_step_feedback feedback = target->capabilities.feedback & GS_FEEDBACK_STORES
                                    ? backend->ops->get_feedback(backend, step_index)
                                    : (gs_step_feedback){};
    uint64_t key = gs_hash_combine(self->disabled_features[GS_FEATURE_PATHS] ? 1 : feedback.store_path_hash,
                                   self->outputs.at[step_index]);
    if (!target->capabilities.can_restore)
        key = gs_hash_combine(key, self->state % STATE_BUCKET_COUNT);
    uint32_t signature_index = gs_archive_intern_signature(&self->archive, key);
    uint32_t hit_count = self->archive.signatures.at[signature_index].hit_count;
    if (self->has_last_values &&
        (self->archive.signatures.at[signature_index].delta_sample_count < INITIAL_SAMPLE_COUNT ||
         (hit_count & (hit_count - 1)) == 0))
        gs_archive_sample_deltas(&self->archive, signature_index, &feedback);
    gs_novelty_result novelty = gs_archive_check_novelty(&self->archive, signature_index, &feedback);

    gs_step_signature *signature = &self->archive.signatures.at[signature_index];
    signature->has_identity_step =
        signature->has_identity_step || (self->has_last_values && !novelty.has_any_change);
    if (self->has_last_values)
        signature->no_op_count =
            novelty.has_state_change ? 0 : (uint8_t)MIN(signature->no_op_count + 1, UINT8_MAX);
    is_effective = is_effective || !gs_archive_is_no_op(&self->archive, signature_index);
    self->has_last_values = true;

    bool archives_new_bound =
        novelty.has_new_bound && !self->disabled_features[GS_FEATURE_VALUE_RANGES] && is_effective;
    if (novelty.has_new_bound && !archives_new_bound)
        gs_archive_extend_bounds(&self->archive, signature_index, &feedback);
    if (signature->hit_count == 0 || archives_new_bound)
        archive_state(self, step_index, signature_index, archives_new_bound ? &feedback : nullptr,
                      signature->hit_count == 0);
    signature->hit_count += signature->hit_count < UINT32_MAX;
    update_input_statistics(self, self->batch.at[step_index], is_effective, signature_index);
    if (is_effective)
        self->signature = signature_index;
    return is_effective;
}

/* Runs the batch. Returns true if its last step was effective. */
static bool run_batch(gs_rollouts *self) {
    gs_target *target = self->search->target;
    if (self->batch.count > 1)
        self->batch_checkpoint = gs_target_save_checkpoint(target, self->batch_checkpoint);
    gs_reserve(self->outputs, self->batch.count);
    target->is_recording_feedback = true;
    gs_target_run_inputs(target, self->batch.at, self->batch.count, self->outputs.at);
    target->is_recording_feedback = false;
    size_t step_count = self->batch.count;
    while (gs_target_is_halted(target) && step_count > 1 && self->outputs.at[step_count - 1] == GS_HALTED)
        step_count--;
    bool is_effective = false;
    for (size_t i = 0; i < step_count && !gs_target_is_stopped(target); i++)
        is_effective = observe_step(self, i, i + 1 == step_count && gs_target_is_halted(target));
    return is_effective;
}

static bool can_continue(const gs_rollouts *self) {
    return !gs_target_is_halted(self->search->target) && !gs_target_is_stopped(self->search->target);
}

bool gs_rollouts_run_step(gs_rollouts *self, gs_symbol input) {
    gs_word_assign(&self->batch, &input, 1);
    return run_batch(self);
}

static void run_word(gs_rollouts *self, const gs_symbol *word, size_t length) {
    size_t batch_length = self->search->target->capabilities.can_restore ? 1 : MAX_BATCH_LENGTH;
    for (size_t offset = 0; offset < length && can_continue(self); offset += self->batch.count) {
        gs_word_assign(&self->batch, word + offset, MIN(batch_length, length - offset));
        run_batch(self);
    }
}

void gs_rollouts_start_at_entry(gs_rollouts *self, uint32_t entry_index) {
    restore_entry(self, entry_index);
    run_word(self, self->start_prefix.at, self->start_prefix.count);
    self->start_prefix.count = 0;
}

/* With snapshots, runs input. Otherwise appends it to the batch and predicts the signature from the input
 * statistics. Returns true if the step was effective, or is predicted to be. */
static bool run_or_queue_input(gs_rollouts *self, gs_symbol input) {
    if (self->search->target->capabilities.can_restore)
        return gs_rollouts_run_step(self, input);
    const gs_input_statistics *statistics =
        gs_archive_get_input_statistics(&self->archive, self->signature, input);
    gs_push(self->batch, input);
    if (statistics->effective_count)
        self->signature = statistics->next_signature;
    return statistics->effective_count || !statistics->attempt_count ||
           gs_random_draw_one_in(get_random(self), 2);
}

/* Usually returns one of the signature's effective_inputs, weighted by how often it was effective. One call
 * in uniform_period selects uniformly from all inputs. */
static gs_symbol select_input(gs_rollouts *self, uint32_t uniform_period) {
    const gs_step_signature *signature = &self->archive.signatures.at[self->signature];
    gs_random *random = get_random(self);
    if (signature->effective_inputs.count && !self->disabled_features[GS_FEATURE_INPUT_STATISTICS] &&
        !gs_random_draw_one_in(random, uniform_period)) {
        for (int attempt = 0; attempt < 2; attempt++) {
            gs_symbol input = signature->effective_inputs
                                  .at[gs_random_draw_below(random, signature->effective_inputs.count)];
            if (attempt || gs_random_draw_below(random, signature->input_statistics[input].attempt_count) <
                               2U * signature->input_statistics[input].effective_count)
                return input;
        }
    }
    return gs_random_draw_below(random, gs_target_inputs(self->search->target));
}

static bool can_extend_batch(const gs_rollouts *self) {
    return can_continue(self) && self->batch.count < MAX_BATCH_LENGTH;
}

/* Repeats walk_inputs from cycle_start while the steps are effective. Doubles step_count if that is
 * rewarded. */
static void pump_cycle(gs_rollouts *self, size_t cycle_start) {
    size_t cycle_length = self->walk_inputs.count - cycle_start;
    size_t step_count = draw_log_uniform(self, PUMP_MAX_EXPONENT) * cycle_length;
    step_count = MIN(step_count, MAX_PUMP_STEPS);
    double previous_reward = self->reward;
    for (size_t i = 0; i < step_count && can_extend_batch(self) &&
                       run_or_queue_input(self, self->walk_inputs.at[cycle_start + i % cycle_length]);
         i++) {
        if (i + 1 == step_count && self->reward > previous_reward && step_count < MAX_PUMP_STEPS) {
            step_count *= 2;
            previous_reward = self->reward;
        }
    }
}

void gs_rollouts_run_walk(gs_rollouts *self, uint32_t entry_index, bool use_pumping) {
    gs_rollouts_start_at_entry(self, entry_index);
    uint32_t start_signature = self->signature;
    uint32_t walk_length = 2 * draw_log_uniform(self, WALK_MAX_EXPONENT);
    uint32_t uniform_period =
        self->search->target->capabilities.can_restore ? UNIFORM_INPUT_PERIOD : BATCH_UNIFORM_INPUT_PERIOD;
    self->batch.count = 0;
    size_t min_cycle_start = 0; /* steps before a pump cannot start a cycle */
    for (uint32_t attempt_count = 0;
         self->walk_inputs.count < walk_length && attempt_count < 4 * walk_length && can_extend_batch(self);
         attempt_count++) {
        gs_step_signature *signature = &self->archive.signatures.at[self->signature];
        if (signature->last_rollout_id != self->rollout_id ||
            signature->last_rollout_position < min_cycle_start ||
            gs_random_draw_one_in(get_random(self), 2)) {
            signature->last_rollout_id = self->rollout_id;
            signature->last_rollout_position = (uint32_t)self->walk_inputs.count;
        }
        gs_symbol input = select_input(self, uniform_period);
        if (!run_or_queue_input(self, input))
            continue;
        gs_push(self->walk_inputs, input);
        signature = &self->archive.signatures.at[self->signature];
        if (use_pumping && signature->last_rollout_id == self->rollout_id &&
            signature->last_rollout_position >= min_cycle_start &&
            gs_random_draw_one_in(get_random(self), 2)) {
            pump_cycle(self, signature->last_rollout_position);
            min_cycle_start = self->walk_inputs.count;
        }
    }
    if (!self->search->target->capabilities.can_restore && self->batch.count) {
        self->signature = start_signature;
        run_batch(self);
    }
}

void gs_rollouts_expand_entry(gs_rollouts *self, uint32_t entry_index) {
    gs_archive_entry *entry = &self->archive.entries.at[entry_index];
    entry->is_expanded = true;
    entry->ref_count++; /* prevents removal when successors take its bounds */
    for (gs_symbol input = 0; input < gs_target_inputs(self->search->target); input++) {
        gs_rollouts_start_at_entry(self, entry_index);
        for (self->batch.count = 0;
             self->batch.count <
             (self->search->target->capabilities.can_restore ? 1 : EXPANSION_REPEAT_COUNT);)
            gs_push(self->batch, input);
        size_t signature_count = self->archive.signatures.count;
        if (run_batch(self) && self->archive.signatures.count > signature_count && can_continue(self))
            gs_rollouts_run_step(self, input); /* tests immediately whether a new signature is a no-op */
    }
    gs_archive_unref_entry(&self->archive, entry_index);
}

void gs_rollouts_run_word(gs_rollouts *self, uint32_t entry_index, const gs_symbol *word, size_t length,
                          bool pins_final_state) {
    gs_rollouts_start_at_entry(self, entry_index);
    run_word(self, word, length);
    if (pins_final_state && length && can_continue(self))
        gs_rollouts_pin_state(self);
}

void gs_rollouts_run_short_walk(gs_rollouts *self) {
    for (uint32_t step_count = gs_random_draw_below(get_random(self), 4); step_count && can_continue(self);
         step_count--)
        gs_rollouts_run_step(self, select_input(self, UINT32_MAX));
}

void gs_rollouts_pin_state(gs_rollouts *self) {
    archive_state(self, self->batch.count - 1, self->signature, nullptr, true);
}
