/* A pass deletes ranges of decreasing length, then ranges that start and end with the same input and output,
 * which are likely cycles. Findings get passes round-robin, each until a pass deletes nothing. */
#include "engine/findings/shortener.h"

#include "model/access.h"
#include "targets/wrappers/cache.h"

enum { MAX_CYCLE_ATTEMPTS = 3, ALL_DELETIONS_LENGTH_LIMIT = 64 };

void gs_shortener_clear(gs_shortener *self) {
    gs_word *words[] = {&self->minimal_lengths, &self->word, &self->outputs, &self->scratch_outputs};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        gs_word_free(words[i]);
    gs_checkpoint_destroy(self->prefix_checkpoint);
    *self = (gs_shortener){};
}

static void run_word(gs_target *target, const gs_symbol *word, size_t length, gs_word *outputs) {
    gs_resize(*outputs, length);
    gs_target_reset(target);
    gs_target_run_inputs(target, word, length, outputs->at);
}

/* A timeout that was only assumed shortens no finding, so the word is run once more in earnest. */
static void run_word_with_full_timeout(gs_target *target, const gs_word *word, gs_word *outputs) {
    bool used_full_timeout = target->use_full_timeout;
    target->use_full_timeout = true;
    gs_cache_expose_inner_backend(target);
    run_word(target, word->at, word->count, outputs);
    gs_cache_verify_word(target);
    target->use_full_timeout = used_full_timeout;
}

/* Loads the finding's current word, unless the pass has a shorter one, and restarts at index 0. */
static void load_finding_word(gs_shortener *self, gs_target *target) {
    const gs_word *word = &target->findings.at[self->finding_index].word;
    if (self->word.count == 0 || word->count < self->word.count)
        gs_word_assign(&self->word, word->at, word->count);
    if (self->deletion_length == 0)
        run_word(target, self->word.at, self->word.count, &self->outputs);
    gs_target_reset(target);
    self->prefix_checkpoint = gs_target_save_checkpoint(target, self->prefix_checkpoint);
    self->deletion_start = self->prefix_length = 0;
}

static void erase_range(gs_word *word, size_t start, size_t end) {
    memmove(word->at + start, word->at + end, (word->count - end) * sizeof *word->at);
    word->count -= end - start;
}

/* Runs the word without [deletion_start, end), and keeps the deletion if the finding reproduces. */
static bool try_deletion(gs_shortener *self, gs_target *target, size_t end) {
    gs_reserve(self->scratch_outputs, self->word.count);
    gs_target_restore_checkpoint(target, self->prefix_checkpoint);
    if (self->prefix_length < self->deletion_start) {
        gs_target_run_inputs(target, self->word.at + self->prefix_length,
                             self->deletion_start - self->prefix_length, self->scratch_outputs.at);
        self->prefix_checkpoint = gs_target_save_checkpoint(target, self->prefix_checkpoint);
        self->prefix_length = self->deletion_start;
    }
    gs_target_run_inputs(target, self->word.at + end, self->word.count - end, self->scratch_outputs.at);
    if (target->finding_index != self->finding_index)
        return false;
    erase_range(&self->word, self->deletion_start, end);
    if (self->deletion_length == 0)
        erase_range(&self->outputs, self->deletion_start, end);
    return true;
}

static bool try_cycle_deletion(gs_shortener *self, gs_target *target) {
    const gs_symbol *word = self->word.at, *outputs = self->outputs.at;
    bool should_try_all = self->word.count < ALL_DELETIONS_LENGTH_LIMIT && !gs_target_is_expensive(target);
    unsigned attempt_count = 0;
    for (size_t end = self->deletion_start + 2;
         end < self->word.count && (attempt_count < MAX_CYCLE_ATTEMPTS || should_try_all); end++) {
        if (!should_try_all &&
            (word[end] != word[self->deletion_start] || outputs[end] != outputs[self->deletion_start]))
            continue;
        if (try_deletion(self, target, end))
            return true;
        attempt_count++;
    }
    return false;
}

static bool begin_pass(gs_shortener *self, gs_target *target) {
    size_t finding_count = target->findings.count;
    gs_resize(self->minimal_lengths, finding_count);
    for (size_t i = 0; i < finding_count; i++) {
        self->finding_index = (uint32_t)((self->finding_index + 1) % finding_count);
        size_t length = target->findings.at[self->finding_index].word.count;
        if (self->minimal_lengths.at[self->finding_index] != length) {
            self->initial_length = length;
            self->word.count = 0;
            self->deletion_length = MAX(length / 2, 1);
            load_finding_word(self, target);
            return true;
        }
    }
    return false;
}

static void try_next_deletion(gs_shortener *self, gs_target *target) {
    if (self->deletion_start + MAX(self->deletion_length, 1) < self->word.count) {
        if (self->deletion_length ? !try_deletion(self, target, self->deletion_start + self->deletion_length)
                                  : !try_cycle_deletion(self, target))
            self->deletion_start += MAX(self->deletion_length, 1);
    } else if (self->deletion_length) {
        self->deletion_length /= 2;
        load_finding_word(self, target);
    } else {
        if (self->word.count < target->findings.at[self->finding_index].word.count &&
            target->findings.at[self->finding_index].status == GS_STEP_TIMEOUT)
            run_word_with_full_timeout(target, &self->word, &self->outputs);
        if (target->findings.at[self->finding_index].word.count == self->initial_length)
            self->minimal_lengths.at[self->finding_index] = (uint32_t)self->initial_length;
        self->initial_length = 0;
    }
}

bool gs_shortener_run(gs_shortener *self, gs_target *target, uint64_t step_budget) {
    uint64_t start_work_units = target->work_units;
    bool has_more_work = true;
    while (has_more_work && target->work_units - start_work_units < step_budget &&
           !gs_target_is_stopped(target)) {
        if (self->initial_length)
            try_next_deletion(self, target);
        else
            has_more_work = begin_pass(self, target);
    }

    return has_more_work;
}

void gs_shorten_findings_by_model(gs_target *target, const gs_mealy *machine) {
    if (target->findings.count == 0)
        return;
    /* By label: the length of the longest finding, or 0 once the path in `machine` has been executed. */
    g_autofree size_t *max_length_by_label = g_new0(size_t, gs_names_get_count(target->outputs));
    for (size_t i = 0; i < target->findings.count; i++) {
        const gs_finding *finding = &target->findings.at[i];
        max_length_by_label[finding->label] = MAX(max_length_by_label[finding->label], finding->word.count);
    }
    gs_access_tree access = {};
    gs_access_tree_build(&access, machine);
    gs_word word = {}, outputs = {};
    for (size_t i = 0; i < access.bfs_order.count; i++) {
        gs_state state = access.bfs_order.at[i];
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, state, input);
            if (access.nodes.at[state].depth + 1 >= max_length_by_label[edge.output] ||
                !gs_mealy_is_halted(machine, edge.to))
                continue;
            max_length_by_label[edge.output] = word.count = 0;
            gs_access_tree_append_sequence(&access, state, &word);
            gs_push(word, input);
            run_word(target, word.at, word.count, &outputs);
            if (target->last_step.status == GS_STEP_ASSUMED_TIMEOUT)
                run_word_with_full_timeout(target, &word, &outputs);
        }
    }
    gs_word_free(&word);
    gs_word_free(&outputs);
    gs_access_tree_free(&access);
}
