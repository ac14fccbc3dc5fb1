/* The observation table has a row for the empty word and for each transition of the hypothesis, and a column
 * for each suffix. States are rows that differ, so the table is always consistent. A row is kept as a hash.
 *
 * A Mealy machine's table starts with a column for each input. A Moore machine's or DFA's starts with the
 * empty suffix alone, whose entry is the output of the state itself. */
#include "learner/lstar.h"

#include "learner/decompose.h"
#include "learner/partial_hypothesis.h"
#include "targets/prefetch.h"

#include <assert.h>

enum { PREFETCH_WORDS_PER_INSTANCE = 16 }; /* in one prefetch batch */

typedef struct table_row {
    uint64_t hash;
    size_t filled_column_count;
} table_row;

typedef struct lstar {
    gs_learner base;
    gs_partial_hypothesis partial;
    gs_words suffixes;
    table_row initial_row;
    GS_VECTOR(table_row) rows; /* indexed like partial.machine->edges */
    uint32_t input_count;      /* the stride of `rows` */
    gs_map state_by_row_hash;
    gs_word word, outputs;
} lstar;

static table_row *get_row(lstar *self, gs_state state, gs_symbol input) {
    return input == GS_ABSENT ? &self->initial_row
                              : &self->rows.at[(size_t)state * self->input_count + input];
}

/* Stores the query for one table entry in `word`, and returns the length of its row prefix. */
static size_t build_query(lstar *self, gs_state state, gs_symbol input, size_t column, gs_word *word) {
    word->count = 0;
    if (input != GS_ABSENT) {
        gs_access_tree_append_sequence(&self->base.access, state, word);
        gs_push(*word, input);
    }
    size_t prefix_length = word->count;
    gs_word_append(word, self->suffixes.at[column].at, self->suffixes.at[column].count);
    return prefix_length;
}

/* Prefetches the missing entries of the rows from `row_index` on. Returns the first row not prefetched. */
static size_t prefetch_entries(lstar *self, size_t row_index) {
    gs_target *target = self->base.target;
    gs_words words = {};
    for (; row_index < self->rows.count &&
           words.count < (size_t)target->parallelism * PREFETCH_WORDS_PER_INSTANCE &&
           gs_learner_poll_target(&self->base, 1);
         row_index++) {
        for (size_t column = self->rows.at[row_index].filled_column_count; column < self->suffixes.count;
             column++) {
            build_query(self, (gs_state)(row_index / self->input_count),
                        (gs_symbol)(row_index % self->input_count), column, &self->word);
            gs_words_add(&words, self->word.at, self->word.count);
        }
    }
    gs_target_prefetch_batch(target, words.at, words.count);
    gs_words_free(&words);
    return row_index;
}

/* Reports an inconsistency if an output of the row prefix in self->word, which ends with `edge`, differs from
 * its earlier observation. */
static void check_prefix_outputs(lstar *self, gs_transition edge, size_t prefix_length) {
    const gs_access_node *links = self->base.access.nodes.at;
    for (size_t length = prefix_length; length > 0; length--) {
        gs_symbol expected = gs_mealy_get_edge(self->partial.machine, edge.from, edge.input).output;
        if (expected != GS_ABSENT && expected != self->outputs.at[length - 1])
            gs_target_report_inconsistency(self->base.target, self->word.at, length);
        edge = (gs_transition){links[edge.from].parent, links[edge.from].input};
    }
}

static uint64_t fill_row(lstar *self, gs_state state, gs_symbol input) {
    gs_target *target = self->base.target;
    table_row *row = get_row(self, state, input);
    for (; row->filled_column_count < self->suffixes.count; row->filled_column_count++) {
        size_t prefix_length = build_query(self, state, input, row->filled_column_count, &self->word);
        gs_resize(self->outputs, self->word.count);
        gs_target_reset(target);
        gs_target_run_inputs(target, self->word.at, self->word.count, self->outputs.at);
        check_prefix_outputs(self, (gs_transition){state, input}, prefix_length);
        if (gs_target_is_stopped(target))
            break;
        gs_symbol state_output =
            prefix_length ? self->outputs.at[prefix_length - 1] : self->partial.machine->initial_output;
        uint64_t entry = prefix_length == self->word.count ? state_output
                                                           : gs_word_hash(self->outputs.at + prefix_length,
                                                                          self->word.count - prefix_length);
        row->hash = gs_hash_combine(row->hash, entry);
        if (prefix_length && row->filled_column_count == 0)
            gs_partial_hypothesis_set_output(&self->partial, (gs_transition){state, input}, state_output);
    }
    return row->hash;
}

static void index_state_rows(lstar *self) {
    gs_map_free(&self->state_by_row_hash);
    for (gs_state state = 0;
         state < self->partial.machine->state_count && gs_learner_poll_target(&self->base, 1); state++) {
        gs_access_node link = self->base.access.nodes.at[state];
        gs_map_put(&self->state_by_row_hash, fill_row(self, link.parent, link.input), state);
    }
}

static void close_table(lstar *self) {
    gs_target *target = self->base.target;
    index_state_rows(self);
    for (size_t index = 0, prefetch_end = 0;
         index < self->rows.count && gs_learner_poll_target(&self->base, 1); index++) {
        if (target->parallelism > 1 && index >= prefetch_end)
            prefetch_end = prefetch_entries(self, index);
        gs_transition edge = {(gs_state)(index / self->input_count), (gs_symbol)(index % self->input_count)};
        uint64_t hash = gs_target_is_stopped(target) ? 0 : fill_row(self, edge.from, edge.input);
        if (gs_target_is_stopped(target))
            return;
        gs_state to = gs_map_get(&self->state_by_row_hash, hash);
        if (to == GS_ABSENT) {
            gs_map_put(&self->state_by_row_hash, hash,
                       gs_partial_hypothesis_promote_transition(&self->partial, edge));
            gs_resize(self->rows, self->partial.machine->edges.count);
        } else {
            gs_partial_hypothesis_set_successor(&self->partial, edge, to);
        }
    }
    assert(gs_target_is_stopped(target) || gs_partial_hypothesis_is_complete(&self->partial));
}

static void start_lstar(gs_learner *learner) {
    lstar *self = (lstar *)learner;
    gs_partial_hypothesis_prepare(&self->partial, learner);
    const gs_mealy *hypothesis = self->partial.machine;
    if (hypothesis->kind != GS_MEALY && self->suffixes.count == 0)
        gs_push(self->suffixes, (gs_word){});
    for (gs_symbol input = self->input_count; hypothesis->kind == GS_MEALY && input < hypothesis->input_count;
         input++)
        gs_words_add(&self->suffixes, &input, 1);

    gs_resize(self->rows, hypothesis->edges.count);
    for (gs_state state = hypothesis->state_count; state-- > 0;)
        for (gs_symbol input = hypothesis->input_count; input-- > 0;)
            self->rows.at[(size_t)state * hypothesis->input_count + input] =
                input < self->input_count ? *get_row(self, state, input) : (table_row){};
    self->input_count = hypothesis->input_count;
    close_table(self);
}

static void refine_lstar(gs_learner *learner, const gs_word *counterexample) {
    lstar *self = (lstar *)learner;
    size_t suffix_start =
        gs_learner_decompose_counterexample(learner, &self->base.access, counterexample) + 1;
    if (gs_target_is_stopped(learner->target))
        return;
    gs_words_add(&self->suffixes, counterexample->at + suffix_start, counterexample->count - suffix_start);
    close_table(self);
}

static void clear_lstar(gs_learner *learner) {
    lstar *self = (lstar *)learner;
    gs_partial_hypothesis_clear(&self->partial);
    gs_words_free(&self->suffixes);
    gs_release(self->rows);
    gs_map_free(&self->state_by_row_hash);
    gs_word_free(&self->word);
    gs_word_free(&self->outputs);
}

const gs_algorithm gs_lstar = {.name = "lstar",
                               .summary = "an observation table, with Rivest and Schapire's analysis",
                               .instance_size = sizeof(lstar),
                               .start = start_lstar,
                               .refine = refine_lstar,
                               .clear = clear_lstar};
