/* The states of the hypothesis are the *basis*: nodes of the observation tree that are pairwise apart. The
 * node after each other transition is on the *frontier*, and its *candidates* are the states that it is not
 * known to be apart from. A frontier node with no candidate is promoted to the basis; one with several is
 * queried with an adaptive distinguishing sequence. When each has one candidate, the hypothesis is checked
 * against the whole tree. */
#include "learner/lsharp.h"

#include "learner/apartness.h"
#include "learner/decompose.h"
#include "learner/partial_hypothesis.h"
#include "targets/prefetch.h"

#include <assert.h>

enum { PREFETCH_WORDS_PER_INSTANCE = 8 }; /* in one prefetch batch */
static const float base_weight = 0.1F;    /* of a candidate with no supporting observation */

typedef struct frontier_node {
    bool is_explored, is_promoted;
    bool is_stalled; /* its last query eliminated no candidate */
    uint32_t node;
    uint32_t compared_state_count;
    gs_word candidates;
} frontier_node;

typedef struct basis_node {
    uint32_t node;
    GS_VECTOR(frontier_node) successors; /* by input */
} basis_node;

typedef struct lsharp {
    gs_learner base;
    gs_partial_hypothesis partial;
    GS_VECTOR(basis_node) states;
    gs_transition_list unexplored, ambiguous, batch;
    size_t explored_count;   /* processed entries of `unexplored` */
    gs_map successor_counts; /* by (input, output, successor or self-loop) */
    gs_apartness apartness;
    uint64_t tree_revision; /* for which the node indices are valid */
    gs_word word, distinguishing_inputs, outputs, node_states, conflict;
} lsharp;

/* Must be true after each query, before any node index is used: whoever invalidates a cached output renumbers
 * the nodes. */
static bool can_continue(lsharp *self) {
    if (self->apartness.tree->revision != self->tree_revision)
        gs_target_report_inconsistency(self->base.target, (gs_symbol[]){0}, 1);
    return gs_learner_poll_target(&self->base, 1);
}

static bool is_parallel(const lsharp *self) {
    return self->base.target->parallelism > 1;
}

static frontier_node *get_frontier_node(lsharp *self, gs_transition edge) {
    return &self->states.at[edge.from].successors.at[edge.input];
}

static void build_access_word(const lsharp *self, gs_transition edge, gs_word *word) {
    word->count = 0;
    gs_access_tree_append_sequence(&self->base.access, edge.from, word);
    gs_push(*word, edge.input);
}

static void report_inconsistent_transition(lsharp *self, gs_transition edge) {
    build_access_word(self, edge, &self->word);
    gs_target_report_inconsistency(self->base.target, self->word.at, self->word.count);
}

static void run_word(lsharp *self, const gs_word *word) {
    gs_resize(self->outputs, word->count);
    gs_target_run_inputs(self->base.target, word->at, word->count, self->outputs.at);
}

static void run_transition(lsharp *self, gs_transition edge) {
    build_access_word(self, edge, &self->word);
    gs_target_reset(self->base.target);
    run_word(self, &self->word);
}

/* `to` is GS_ABSENT for a self-loop. */
static uint64_t compute_successor_key(gs_symbol input, gs_symbol output, gs_state to) {
    return gs_hash_combine(gs_pack_pair(input, output), to);
}

static float get_successor_count(const lsharp *self, gs_symbol input, gs_symbol output, gs_state to) {
    uint32_t count = gs_map_get(&self->successor_counts, compute_successor_key(input, output, to));
    return count == GS_ABSENT ? 0 : (float)count;
}

/* In protocols, an input with a given output tends to be a self-loop in every state, or to lead to one state.
 * The distinguishing sequence is optimised for the likely candidates. */
static float estimate_likelihood(const lsharp *self, gs_transition edge, gs_symbol output, gs_state to) {
    float weight = base_weight + get_successor_count(self, edge.input, output, to);
    return to == edge.from ? weight + 1 + get_successor_count(self, edge.input, output, GS_ABSENT) : weight;
}

static void load_candidates(lsharp *self, gs_transition edge, gs_symbol output) {
    const frontier_node *frontier = get_frontier_node(self, edge);
    self->apartness.candidates.count = 0;
    for (size_t i = 0; i < (frontier->is_explored ? frontier->candidates.count : self->states.count); i++) {
        gs_state to = frontier->is_explored ? frontier->candidates.at[i] : (gs_state)i;
        gs_push(self->apartness.candidates,
                (gs_candidate_node){.node = self->states.at[to].node,
                                    .weight = estimate_likelihood(self, edge, output, to)});
    }
}

/* One query: the transition, then an adaptive sequence for its candidates. */
static void run_adaptive_query(lsharp *self, gs_transition edge) {
    run_transition(self, edge);
    if (!can_continue(self))
        return;
    load_candidates(self, edge, gs_last(self->outputs));
    while (can_continue(self) && gs_apartness_select_inputs(&self->apartness, &self->distinguishing_inputs)) {
        run_word(self, &self->distinguishing_inputs);
        for (size_t i = 0; i < self->distinguishing_inputs.count && can_continue(self); i++)
            gs_apartness_filter_candidates(&self->apartness, self->distinguishing_inputs.at[i],
                                           self->outputs.at[i]);
    }
}

/* Stores in `word` the query that run_adaptive_query executes if the most likely candidate is correct. */
static void predict_adaptive_query(lsharp *self, gs_transition edge, gs_word *word) {
    build_access_word(self, edge, word);
    gs_apartness *apartness = &self->apartness;
    load_candidates(
        self, edge,
        gs_tree_get_observed_edge(apartness->tree, self->states.at[edge.from].node, edge.input).output);
    while (gs_apartness_select_inputs(apartness, &self->distinguishing_inputs)) {
        for (size_t i = 0; i < self->distinguishing_inputs.count; i++) {
            gs_symbol input = self->distinguishing_inputs.at[i];
            gs_symbol output = GS_ABSENT;
            float max_weight = 0;
            for (size_t index = 0; index < apartness->candidates.count; index++) {
                gs_edge next =
                    gs_tree_get_observed_edge(apartness->tree, apartness->candidates.at[index].node, input);
                if (next.to != GS_ABSENT && apartness->candidates.at[index].weight > max_weight) {
                    max_weight = apartness->candidates.at[index].weight;
                    output = next.output;
                }
            }
            gs_apartness_filter_candidates(apartness, input, output);
            gs_push(*word, input);
        }
    }
}

/* An adaptive sequence may eliminate no candidate, but a witness of two candidates always eliminates one. */
static void build_witness_query(lsharp *self, gs_transition edge, gs_word *word) {
    const gs_word *candidates = &get_frontier_node(self, edge)->candidates;
    assert(candidates->count > 1);
    build_access_word(self, edge, word);
    if (gs_apartness_find_witness(&self->apartness, self->states.at[candidates->at[1]].node,
                                  self->states.at[candidates->at[0]].node, &self->distinguishing_inputs))
        gs_word_append(word, self->distinguishing_inputs.at, self->distinguishing_inputs.count);
}

/* Runs one query for each transition of self->batch. Parallel target instances cannot receive inputs
 * adaptively, so several queries are sent as complete words. */
static void query_batch(lsharp *self) {
    const gs_transition *edges = self->batch.at;
    if (self->batch.count == 1 && !get_frontier_node(self, edges[0])->is_stalled) {
        run_adaptive_query(self, edges[0]);
        return;
    }
    gs_words words = {};
    gs_resize(words, self->batch.count);
    for (size_t i = 0; i < words.count && can_continue(self); i++)
        (get_frontier_node(self, edges[i])->is_stalled ? build_witness_query : predict_adaptive_query)(
            self, edges[i], &words.at[i]);
    if (words.count > 1)
        gs_target_prefetch_batch(self->base.target, words.at, words.count);
    for (size_t i = 0; i < words.count && can_continue(self); i++) {
        gs_target_reset(self->base.target);
        run_word(self, &words.at[i]);
    }
    gs_words_free(&words);
}

static void add_frontier_nodes(lsharp *self, gs_state state) {
    basis_node *basis = &self->states.at[state];
    for (gs_symbol input = (gs_symbol)basis->successors.count; input < self->partial.machine->input_count;
         input++) {
        gs_push(basis->successors, (frontier_node){});
        gs_push(self->unexplored, (gs_transition){state, input});
    }
}

/* Compares `frontier` with the states added since the last call, and with its existing candidates too if
 * `should_recheck`. */
static void filter_candidates(lsharp *self, frontier_node *frontier, bool should_recheck) {
    size_t kept_count = should_recheck ? 0 : frontier->candidates.count;
    for (; frontier->compared_state_count < self->states.count; frontier->compared_state_count++)
        gs_push(frontier->candidates, frontier->compared_state_count);
    for (size_t i = kept_count; i < frontier->candidates.count; i++)
        if (!gs_apartness_is_apart(&self->apartness, frontier->node,
                                   self->states.at[frontier->candidates.at[i]].node))
            frontier->candidates.at[kept_count++] = frontier->candidates.at[i];
    frontier->candidates.count = kept_count;
    gs_learner_poll_target(&self->base, kept_count);
}

/* Promotes the frontier node if it has no candidate, or sets the successor of `edge` if it has one. Returns
 * false if it has several. */
static bool resolve_frontier_node(lsharp *self, gs_transition edge) {
    frontier_node *frontier = get_frontier_node(self, edge);
    assert(frontier->is_explored && !frontier->is_promoted);
    assert(frontier->compared_state_count == self->states.count);
    if (frontier->candidates.count == 0) {
        frontier->is_promoted = true;
        gs_word_free(&frontier->candidates);
        gs_push(self->states, (basis_node){.node = frontier->node});
        add_frontier_nodes(self, gs_partial_hypothesis_promote_transition(&self->partial, edge));
        return true;
    }
    if (frontier->candidates.count > 1)
        return false;
    frontier->is_stalled = false;
    gs_state to = frontier->candidates.at[0];
    gs_symbol output = gs_mealy_get_edge(self->partial.machine, edge.from, edge.input).output;
    gs_partial_hypothesis_set_successor(&self->partial, edge, to);
    to = to == edge.from ? GS_ABSENT : to;
    gs_map_put(&self->successor_counts, compute_successor_key(edge.input, output, to),
               (uint32_t)get_successor_count(self, edge.input, output, to) + 1);
    return true;
}

/* Creates the frontier node of `edge` after its first query. */
static void explore_transition(lsharp *self, gs_transition edge) {
    gs_edge observed =
        gs_tree_get_observed_edge(self->apartness.tree, self->states.at[edge.from].node, edge.input);
    if (observed.to == GS_ABSENT) {
        report_inconsistent_transition(self, edge);
        return;
    }
    frontier_node *frontier = get_frontier_node(self, edge);
    *frontier = (frontier_node){.is_explored = true, .node = observed.to};
    gs_partial_hypothesis_set_output(&self->partial, edge, observed.output);
    filter_candidates(self, frontier, false);
}

/* Rechecks the candidates of `edge`. Returns true if that eliminates one. */
static bool eliminate_candidates(lsharp *self, gs_transition edge) {
    frontier_node *frontier = get_frontier_node(self, edge);
    size_t previous_count = frontier->candidates.count + self->states.count - frontier->compared_state_count;
    filter_candidates(self, frontier, true);
    return frontier->candidates.count < previous_count;
}

static void process_query_result(lsharp *self, gs_transition edge) {
    frontier_node *frontier = get_frontier_node(self, edge);
    if (frontier->is_explored) {
        bool is_stalled = !eliminate_candidates(self, edge);
        if (is_stalled && frontier->is_stalled)
            report_inconsistent_transition(self, edge);
        frontier->is_stalled = is_stalled;
    } else {
        explore_transition(self, edge);
    }
    if (can_continue(self) && !resolve_frontier_node(self, edge))
        gs_push(self->ambiguous, edge);
}

/* Queues the frontier nodes whose only candidate is no longer their successor. A parallel learner rechecks
 * the old candidates too: each state that is found before a counterexample makes the batches larger. */
static void collect_ambiguous_transitions(lsharp *self) {
    const gs_mealy *machine = self->partial.machine;
    for (gs_state from = machine->state_count; from-- > 0 && can_continue(self);) {
        for (gs_symbol input = 0; input < machine->input_count && can_continue(self); input++) {
            frontier_node *frontier = get_frontier_node(self, (gs_transition){from, input});
            if (frontier->is_promoted || !frontier->is_explored)
                continue;
            filter_candidates(self, frontier, is_parallel(self));
            if (frontier->candidates.count != 1 ||
                frontier->candidates.at[0] != gs_mealy_get_edge(machine, from, input).to)
                gs_push(self->ambiguous, (gs_transition){from, input});
        }
    }
}

/* Adds ambiguous transitions to the batch until it has `max_count`, except those that earlier queries have
 * resolved. An empty batch stays empty once there is a new state, which is explored first. */
static void add_ambiguous_transitions(lsharp *self, size_t max_count) {
    while (self->batch.count < max_count && self->ambiguous.count && can_continue(self) &&
           (self->batch.count || self->explored_count == self->unexplored.count)) {
        gs_transition edge = gs_pop(self->ambiguous);
        if (eliminate_candidates(self, edge))
            get_frontier_node(self, edge)->is_stalled = false;
        if (!resolve_frontier_node(self, edge))
            gs_push(self->batch, edge);
    }
}

/* Selects the next transitions to query: unexplored ones, and ambiguous ones for the instances that would
 * otherwise be idle. Returns false if the frontier is complete. */
static bool select_batch(lsharp *self) {
    size_t parallelism = self->base.target->parallelism;
    size_t max_count = is_parallel(self) ? parallelism * PREFETCH_WORDS_PER_INSTANCE : 1;
    self->batch.count = 0;
    while (self->batch.count < max_count && self->explored_count < self->unexplored.count)
        gs_push(self->batch, self->unexplored.at[self->explored_count++]);
    if (self->batch.count)
        max_count = (self->batch.count + parallelism - 1) / parallelism * parallelism;
    if (self->batch.count < max_count && self->ambiguous.count == 0)
        collect_ambiguous_transitions(self);
    bool has_work = self->batch.count || self->ambiguous.count;
    add_ambiguous_transitions(self, max_count);
    return has_work && can_continue(self);
}

static void complete_frontier(lsharp *self) {
    while (select_batch(self)) {
        query_batch(self);
        for (size_t i = 0; i < self->batch.count && can_continue(self); i++)
            process_query_result(self, self->batch.at[i]);
    }
    assert(gs_target_is_stopped(self->base.target) || gs_partial_hypothesis_is_complete(&self->partial));
}

/* Promotes the frontier node at `index` of `word`. Returns false unless it is apart from its only
 * candidate. */
static bool promote_at_index(lsharp *self, const gs_word *word, size_t index) {
    const gs_mealy *hypothesis = self->partial.machine;
    gs_transition edge = {gs_mealy_run_word(hypothesis, 0, word->at, index, nullptr), word->at[index]};
    frontier_node *frontier = get_frontier_node(self, edge);
    if (frontier->is_promoted)
        return false;
    filter_candidates(self, frontier, true);
    return frontier->candidates.count == 0 && resolve_frontier_node(self, edge);
}

static void process_counterexample(lsharp *self, const gs_word *counterexample) {
    size_t index = gs_learner_decompose_counterexample(&self->base, &self->base.access, counterexample);
    if (!can_continue(self))
        return;
    if (!promote_at_index(self, counterexample, index))
        gs_target_report_inconsistency(self->base.target, counterexample->at, counterexample->count);
    complete_frontier(self);
}

/* Stores in self->conflict the word of `node_index`, unless a shorter word is there. If `has_wrong_output` is
 * false, the execution ended at that node, and the hypothesis mispredicts any further input. */
static void record_conflict(lsharp *self, uint32_t node_index, bool has_wrong_output) {
    self->word.count = 0;
    gs_tree_append_word(self->apartness.tree, node_index, &self->word);
    if (!has_wrong_output)
        gs_push(self->word, 0);
    if (self->conflict.count == 0 || self->word.count < self->conflict.count)
        gs_word_assign(&self->conflict, self->word.at, self->word.count);
    gs_learner_poll_target(&self->base, self->word.count);
}

/* Finds a word in the tree that the hypothesis mispredicts: the oldest, since later queries are longer. That
 * does not hold within a batch, so a parallel learner searches the whole tree for the shortest. */
static bool find_conflict(lsharp *self) {
    const gs_tree *tree = self->apartness.tree;
    const gs_mealy *hypothesis = self->partial.machine;
    gs_resize(self->node_states, tree->nodes.count);
    gs_state *states = self->node_states.at;
    self->conflict.count = 0;
    for (uint32_t node_index = 1;
         node_index < tree->nodes.count && (self->conflict.count == 0 || is_parallel(self)) &&
         gs_learner_poll_target(&self->base, 1);
         node_index++) {
        const gs_tree_node *node = &tree->nodes.at[node_index];
        states[node_index] = GS_ABSENT;
        if (states[node->parent] == GS_ABSENT || node->input >= hypothesis->input_count)
            continue;
        gs_edge edge = gs_mealy_get_edge(hypothesis, states[node->parent], node->input);
        bool has_wrong_output = edge.output != (node->output & ~GS_TERMINAL_FLAG);
        bool is_halt_missing = (node->output & GS_TERMINAL_FLAG) &&
                               gs_mealy_get_edge(hypothesis, edge.to, 0).output != GS_HALTED;
        if (has_wrong_output || is_halt_missing)
            record_conflict(self, node_index, has_wrong_output);
        else
            states[node_index] = edge.to;
    }
    return self->conflict.count > 0;
}

static void resolve_tree_conflicts(lsharp *self) {
    while (can_continue(self) && find_conflict(self))
        process_counterexample(self, &self->conflict);
}

static void start_lsharp(gs_learner *learner) {
    lsharp *self = (lsharp *)learner;
    gs_partial_hypothesis_prepare(&self->partial, learner);
    self->apartness.input_count = self->partial.machine->input_count;
    if (self->states.count == 0) {
        self->apartness.learner = learner;
        self->apartness.tree = learner->target->tree;
        self->tree_revision = learner->target->tree->revision;
        gs_push(self->states, (basis_node){});
    }
    for (gs_state state = 0; state < self->states.count; state++)
        add_frontier_nodes(self, state);
    complete_frontier(self);
    resolve_tree_conflicts(self);
}

/* The counterexample is in the tree, where the rest of its batch may have a shorter one. */
static void refine_lsharp(gs_learner *learner, const gs_word *counterexample) {
    lsharp *self = (lsharp *)learner;
    if (!is_parallel(self))
        process_counterexample(self, counterexample);
    resolve_tree_conflicts(self);
}

static void clear_lsharp(gs_learner *learner) {
    lsharp *self = (lsharp *)learner;
    for (basis_node *state = self->states.at; state < self->states.at + self->states.count; state++) {
        for (size_t input = 0; input < state->successors.count; input++)
            gs_word_free(&state->successors.at[input].candidates);
        gs_release(state->successors);
    }
    gs_release(self->states);
    gs_release(self->unexplored);
    gs_release(self->ambiguous);
    gs_release(self->batch);
    gs_partial_hypothesis_clear(&self->partial);
    gs_map_free(&self->successor_counts);
    gs_apartness_free(&self->apartness);
    gs_word_free(&self->word);
    gs_word_free(&self->distinguishing_inputs);
    gs_word_free(&self->outputs);
    gs_word_free(&self->node_states);
    gs_word_free(&self->conflict);
}

const gs_algorithm gs_lsharp = {.name = "lsharp",
                                .summary = "an observation tree with apartness: the fewest queries",
                                .needs_tree = true,
                                .instance_size = sizeof(lsharp),
                                .start = start_lsharp,
                                .refine = refine_lsharp,
                                .clear = clear_lsharp};
