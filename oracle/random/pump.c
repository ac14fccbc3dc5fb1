/* A counter with a threshold of ten needs nine extra states, which is infeasible for a complete suite. Here
 * each transition on a short cycle has one test per pass, and each pass has longer tests than the previous
 * one. The progress of a transition is kept while the hypothesis grows. */
#include "oracle/random/pump.h"

#include "oracle/random/sampler.h"
#include "targets/wrappers/voting.h"

enum {
    MIN_REPETITION_COUNT = 12,
    REQUIRED_PASS_COUNT = 2,   /* before the oracle is satisfied */
    DEFERRAL_WORK_FACTOR = 32, /* see should_defer_pass */
    MAX_BFS_NODE_COUNT = 64,   /* states visited by find_cycle */
};
/* By pass: steps per test, used if that exceeds MIN_REPETITION_COUNT repetitions. The values are just above
 * common counter limits. */
static const size_t pass_step_counts[] = {0, 70, 270, 1100};

typedef struct transition_progress {
    gs_state to; /* the transition's successor when it was last tested */
    uint8_t pass_count;
} transition_progress;

typedef struct pump_oracle {
    gs_sampler base;
    GS_VECTOR(transition_progress) progress; /* by transition */
    uint32_t input_count;                    /* row length of progress */
    uint8_t pass_index;
    size_t next_transition;       /* index among the transitions of the live states */
    uint64_t deferral_work_units; /* target->work_units when a pass was last deferred */
    gs_word cycle;
} pump_oracle;

static void restart_passes(gs_sampler *sampler) {
    pump_oracle *self = (pump_oracle *)sampler;
    const gs_mealy *machine = sampler->basis.machine;
    if (self->input_count != machine->input_count)
        gs_release(self->progress);
    self->input_count = machine->input_count;
    gs_resize(self->progress, machine->edges.count);
    self->pass_index = 0;
    self->next_transition = 0;
}

typedef struct bfs_node {
    gs_state state;
    gs_symbol input;
    size_t parent_index;
} bfs_node;

static bool is_visited(const bfs_node *queue, size_t node_count, gs_state state) {
    while (node_count > 0 && queue[node_count - 1].state != state)
        node_count--;
    return node_count > 0;
}

/* Sets cycle to first_input followed by a shortest path back to start_state. Returns false if none is found
 * within MAX_BFS_NODE_COUNT states. */
static bool find_cycle(const gs_mealy *machine, gs_state start_state, gs_symbol first_input, gs_word *cycle) {
    bfs_node queue[MAX_BFS_NODE_COUNT] = {
        {gs_mealy_get_edge(machine, start_state, first_input).to, first_input, 0}};
    size_t node_count = 1;
    for (size_t index = 0; index < node_count && queue[node_count - 1].state != start_state; index++) {
        for (gs_symbol input = 0; input < machine->input_count && queue[node_count - 1].state != start_state;
             input++) {
            gs_state to = gs_mealy_get_edge(machine, queue[index].state, input).to;
            if (to == start_state ||
                (node_count + 1 < MAX_BFS_NODE_COUNT && !is_visited(queue, node_count, to)))
                queue[node_count++] = (bfs_node){to, input, index};
        }
    }
    cycle->count = 0;
    for (size_t index = node_count - 1; index > 0; index = queue[index].parent_index)
        gs_push(*cycle, queue[index].input);
    gs_push(*cycle, first_input);
    gs_word_reverse(cycle, 0);
    return queue[node_count - 1].state == start_state;
}

static bool generate_cycle_test(pump_oracle *self, gs_state state, gs_symbol input, gs_word *test) {
    gs_test_basis *basis = &self->base.basis;
    transition_progress *progress = &self->progress.at[(size_t)state * self->input_count + input];
    gs_state to = gs_mealy_get_edge(basis->machine, state, input).to;
    if (progress->to == to && progress->pass_count > self->pass_index)
        return false;
    *progress = (transition_progress){to, (uint8_t)(self->pass_index + 1)};
    if (!find_cycle(basis->machine, state, input, &self->cycle))
        return false;
    size_t repetition_count =
        self->pass_index ? pass_step_counts[self->pass_index] / self->cycle.count : MIN_REPETITION_COUNT;
    if (self->pass_index && repetition_count <= MIN_REPETITION_COUNT)
        return false;
    self->base.origin_state = state;
    gs_access_tree_append_sequence(&basis->access_tree, state, test);
    for (; repetition_count > 0; repetition_count--)
        gs_word_append(test, self->cycle.at, self->cycle.count);
    gs_test_basis_append_random_identifier(basis, GS_IDENTIFY_HARMONIZED, state, &self->base.search->random,
                                           test);
    return true;
}

/* A long test runs on one instance of a parallel target, while the others may have nothing to do. So a pass
 * that is not required waits until the work since the last progress is a multiple of its tests' length,
 * unless no other oracle is doing any. */
static bool should_defer_pass(pump_oracle *self) {
    const gs_search *search = self->base.search;
    uint64_t work_units = search->target->work_units;
    if (search->target->parallelism == 1 || self->pass_index < REQUIRED_PASS_COUNT ||
        self->next_transition > 0 ||
        work_units - search->work_at_last_progress >=
            DEFERRAL_WORK_FACTOR * pass_step_counts[self->pass_index] ||
        work_units == self->deferral_work_units)
        return false;
    self->deferral_work_units = work_units;
    return true;
}

static bool generate_test(gs_sampler *sampler, gs_word *test) {
    pump_oracle *self = (pump_oracle *)sampler;
    const gs_word *live_states = &sampler->basis.live_states;
    /* On a noisy target a long word rarely runs without a wrong output, so a majority vote on it takes
     * hundreds of executions. */
    size_t pass_count =
        gs_target_find_voting(sampler->search->target) ? REQUIRED_PASS_COUNT : G_N_ELEMENTS(pass_step_counts);
    while (self->pass_index < pass_count && !should_defer_pass(self)) {
        while (self->next_transition < live_states->count * self->input_count) {
            size_t transition_index = self->next_transition++;
            if (generate_cycle_test(self, live_states->at[transition_index / self->input_count],
                                    (gs_symbol)(transition_index % self->input_count), test))
                return true;
        }
        self->pass_index++;
        self->next_transition = 0;
        /* A batch takes as long as its longest test, so it ends before the longer tests of the next pass. */
        if (gs_batch_get_test_count(&sampler->batch) > 0)
            break;
    }
    return false;
}

static bool is_satisfied(gs_sampler *sampler) {
    return sampler->basis.view_generation == sampler->search->view.generation &&
           ((pump_oracle *)sampler)->pass_index >= REQUIRED_PASS_COUNT;
}

static void clear_generator(gs_sampler *sampler) {
    gs_release(((pump_oracle *)sampler)->progress);
    gs_word_free(&((pump_oracle *)sampler)->cycle);
}

const gs_oracle_kind gs_pump_oracle = GS_SAMPLER_KIND(
    "pump", "repeats each cycle many times, to detect counters", 0.5, .generate_test = generate_test,
    .use_basis = true, .struct_size = sizeof(pump_oracle), .on_basis_rebuilt = restart_passes,
    .clear_generator = clear_generator, .is_satisfied = is_satisfied);
