/* A *sample* is one execution of the whole word since the reset. Steps are decided in order, and samples are
 * added until the current step has a clear majority. The system's actual state is that of the last sample, so
 * that sample must also agree: get_feedback and target->last_step then correspond to the majority
 * output. */
#include "targets/wrappers/voting.h"

#include "targets/wrappers/change_detection.h"
#include "targets/wrappers/wrapper.h"

enum {
    /* Votes on one step without a majority, before it counts as an inconsistency. Few samples may remain
     * eligible at the end of a long word. */
    MAX_VOTE_COUNT = 100,
    MAX_SAMPLE_COUNT = 5000,
    /* A sample with a minority output may be in another state, so it is excluded from later steps. On a very
     * long word that excludes all samples, so above this sample count each minority output excludes its
     * sample for only PENALTY_STEPS steps. If more than 1/AMBIGUITY_DIVISOR of the votes then dissent, too
     * many samples are in other states, and that step is decided strictly. */
    STRICT_SAMPLE_LIMIT = 200,
    PENALTY_STEPS = 40,
    AMBIGUITY_DIVISOR = 10,
};

typedef struct sample {
    gs_word outputs;
    size_t checked_count;     /* outputs already compared with majority_outputs */
    size_t first_voting_step; /* the end of its penalty */
} sample;

typedef struct voting_backend {
    gs_backend base;
    gs_backend_ops ops;
    gs_voting voting;
    gs_history *history;
    gs_word word, majority_outputs;
    GS_VECTOR(sample) samples; /* elements beyond the count keep their allocations */
    bool is_synchronized;      /* the system has executed `word`, and produced majority_outputs */
    gs_output_histogram histogram;
} voting_backend;

static void reset_backend(gs_backend *backend) {
    voting_backend *self = (voting_backend *)backend;
    self->word.count = self->majority_outputs.count = 0;
    self->is_synchronized = false;
}

static bool has_terminal_output(const gs_word *outputs) {
    return outputs->count && gs_last(*outputs) & GS_TERMINAL_FLAG;
}

/* Extends a sample's `outputs` to the first `length` inputs of the word. */
static void extend_sample(voting_backend *self, gs_word *outputs, size_t length) {
    gs_backend *inner = self->base.inner;
    size_t offset = outputs->count;
    gs_reserve(*outputs, length);
    if (offset < length && !has_terminal_output(outputs) && !gs_target_is_stopped(inner->target))
        outputs->count +=
            inner->ops->run(inner, self->word.at + offset, length - offset, nullptr, outputs->at + offset);
}

/* The caller's inputs, from `start` on, use a separate run call, so that get_feedback has the caller's step
 * indices. */
static void add_sample(voting_backend *self, size_t start) {
    gs_resize(self->samples, self->samples.count + 1);
    sample *new_sample = &gs_last(self->samples);
    new_sample->outputs.count = new_sample->checked_count = new_sample->first_voting_step = 0;
    self->base.target->last_step.status = GS_STEP_OK;
    if (self->is_synchronized && self->samples.count == 1)
        gs_word_assign(&new_sample->outputs, self->majority_outputs.at, self->majority_outputs.count);
    else
        self->base.inner->ops->reset(self->base.inner);
    extend_sample(self, &new_sample->outputs, start);
    extend_sample(self, &new_sample->outputs, self->word.count);
}

static bool has_majority(const voting_backend *self) {
    uint32_t minority_count = gs_output_histogram_get_minority_count(&self->histogram);
    return self->histogram.total_count - minority_count >= self->voting.margin + 2 * minority_count;
}

/* Counts the votes on the first undecided step. Returns the last sample's vote, or GS_ABSENT. */
static gs_symbol fill_histogram(voting_backend *self, bool is_strict) {
    size_t step_index = self->majority_outputs.count;
    gs_symbol last_output = GS_ABSENT;
    gs_output_histogram_clear(&self->histogram);
    for (size_t i = 0; i < self->samples.count; i++) {
        sample *current = &self->samples.at[i];
        for (; current->checked_count < MIN(step_index, current->outputs.count); current->checked_count++)
            if (current->outputs.at[current->checked_count] !=
                self->majority_outputs.at[current->checked_count])
                current->first_voting_step =
                    MAX(current->first_voting_step, current->checked_count) + PENALTY_STEPS;
        bool is_excluded = current->first_voting_step > (is_strict ? 0 : step_index);
        last_output =
            !is_excluded && step_index < current->outputs.count ? current->outputs.at[step_index] : GS_ABSENT;
        if (last_output != GS_ABSENT)
            gs_output_histogram_add(&self->histogram, last_output);
    }
    return last_output;
}

/* Returns true if the majority on the first undecided step is sufficient and includes the last sample. */
static bool count_votes(voting_backend *self) {
    bool is_strict = self->samples.count <= STRICT_SAMPLE_LIMIT;
    gs_symbol last_output = fill_histogram(self, is_strict);
    if (!is_strict && gs_output_histogram_get_minority_count(&self->histogram) * AMBIGUITY_DIVISOR >
                          self->histogram.total_count) {
        fill_histogram(self, true);
    }
    return last_output != GS_ABSENT && self->histogram.total_count &&
           last_output == self->histogram.frequencies.at[0].output && has_majority(self);
}

/* The first execution of a word may be what changed the target. So if its output has just been outvoted, and
 * noise does not explain it, it becomes the word's earliest output, and the majority an inconsistency. */
static bool check_first_sample(voting_backend *self) {
    const sample *first = &self->samples.at[0];
    size_t length = self->majority_outputs.count;
    if (first->first_voting_step || first->outputs.count < length ||
        first->outputs.at[length - 1] == gs_last(self->majority_outputs) ||
        gs_is_known_noise(self->history, first->outputs.at[length - 1], gs_last(self->majority_outputs)) ||
        gs_history_find_word(self->history, self->word.at, length) != GS_ABSENT)
        return true;
    gs_history_add_execution(self->history, self->word.at, first->outputs.at, length);
    gs_alphabet_pin_transients(self->base.target->alphabet);
    gs_target_report_inconsistency(self->base.target, self->word.at, length);
    return false;
}

static void record_disagreement(voting_backend *self) {
    for (size_t i = 1; i < self->histogram.frequencies.count; i++)
        gs_output_histogram_add(&self->history->noise, self->histogram.frequencies.at[i].output);
    gs_word *disagreement_word = &self->voting.disagreement_word;
    size_t length = self->majority_outputs.count;
    self->voting.disagreement_count++;
    if (disagreement_word->count == 0 || length < disagreement_word->count) {
        gs_word_assign(disagreement_word, self->word.at, length);
        gs_alphabet_pin_transients(self->base.target->alphabet);
    }
}

static bool decide_step(voting_backend *self, size_t start) {
    gs_target *target = self->base.target;
    size_t length = self->majority_outputs.count + 1;
    for (unsigned added_count = 0; !gs_target_is_stopped(target) && !count_votes(self); added_count++) {
        if (added_count == MAX_SAMPLE_COUNT ||
            (self->histogram.total_count >= MAX_VOTE_COUNT && !has_majority(self)))
            gs_target_report_inconsistency(target, self->word.at, length);
        else if (added_count == 0 || gs_target_poll(target))
            add_sample(self, start);
    }
    if (gs_target_is_stopped(target))
        return false;
    gs_push(self->majority_outputs, self->histogram.frequencies.at[0].output);
    if (gs_output_histogram_get_minority_count(&self->histogram) == 0)
        return true;
    if (!check_first_sample(self))
        return false;
    record_disagreement(self);
    return true;
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    voting_backend *self = (voting_backend *)backend;
    size_t start = self->word.count;
    gs_word_append(&self->word, inputs, count);
    if (!outputs)
        return count;
    self->samples.count = 0;
    while (self->majority_outputs.count < start && decide_step(self, start))
        if (has_terminal_output(&self->majority_outputs))
            gs_target_report_inconsistency(backend->target, self->word.at, self->majority_outputs.count);
    size_t executed_count = 0;
    for (bool should_stop = false; executed_count < count && !should_stop && decide_step(self, start);
         executed_count++) {
        outputs[executed_count] = gs_last(self->majority_outputs);
        should_stop = gs_should_stop_run(outputs[executed_count], expected, executed_count);
    }
    self->word.count = start + executed_count;
    self->is_synchronized =
        executed_count == count && self->samples.count && gs_last(self->samples).first_voting_step == 0;
    return executed_count;
}

static void prefetch_words(gs_backend *backend, const gs_word *words, size_t word_count) {
    ((voting_backend *)backend)->is_synchronized = false;
    backend->inner->ops->prefetch(backend->inner, words, word_count);
}

static void destroy_backend(gs_backend *backend) {
    voting_backend *self = (voting_backend *)backend;
    for (size_t i = 0; i < self->samples.capacity; i++)
        gs_word_free(&self->samples.at[i].outputs);
    gs_release(self->samples);
    gs_release(self->histogram.frequencies);
    gs_word_free(&self->word);
    gs_word_free(&self->majority_outputs);
    gs_word_free(&self->voting.disagreement_word);
    gs_witness_free(&self->voting.witness);
    g_free(self);
}

static voting_backend *find_voting_backend(const gs_target *target) {
    return (voting_backend *)gs_target_find_backend(target, run_inputs);
}

gs_voting *gs_target_enable_voting(gs_target *target) {
    gs_history *history = gs_target_enable_history(target);
    gs_backend **inner_slot = gs_history_expose_inner_backend(history);
    voting_backend *self = find_voting_backend(target);
    if (!self) {
        self = g_new0(voting_backend, 1);
        self->ops = (gs_backend_ops){.reset = reset_backend,
                                     .run = run_inputs,
                                     .destroy = destroy_backend,
                                     .prefetch = prefetch_words};
        self->voting = (gs_voting){.inner = *inner_slot, .margin = 2};
        self->history = history;
        gs_insert_wrapper(inner_slot, &self->base, &self->ops);
        target->assumptions |= GS_ASSUMES_VOTE;
    }
    reset_backend(&self->base);
    return &self->voting;
}

const gs_voting *gs_target_find_voting(const gs_target *target) {
    const voting_backend *self = find_voting_backend(target);
    return self ? &self->voting : nullptr;
}
