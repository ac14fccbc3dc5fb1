/* The contract in learner.h, under stops, outputs that change, and other users of the target. */
#include "learner/learner.h"
#include "learner/lsharp.h"
#include "model/compare.h"
#include "targets/backends/simulated_backend.h"
#include "targets/wrappers/cache.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

enum { HANG_OUTPUT = GS_HALTED + 1, MAX_QUERY_COUNT = 200'000 };

typedef enum variant_flag {
    WITH_SNAPSHOTS = 1 << 0,
    WITH_FINDINGS = 1 << 1,
    WITH_PARALLELISM = 1 << 2,
    WITH_NEW_INPUTS = 1 << 3,
    VARIANT_COUNT = 1 << 4,
} variant_flag;

/* Runs a machine, and records the outputs that it gave while the target was not stopped. */
typedef struct recording_backend {
    gs_backend base;
    gs_backend_ops ops;
    gs_mealy *machine;
    gs_state state;
    gs_tree *observations;
    gs_word word;               /* since the reset */
    const gs_mealy *hypothesis; /* checked at each operation, unless it is NULL */
    uint64_t checked_revision;
    size_t query_count;
    size_t stop_query_index;   /* this query stops the target, and returns an invalid output */
    size_t hidden_input_count; /* inputs of `machine` that the alphabet does not have yet */
    size_t slow_edge;          /* an index in machine->edges */
    size_t timeout_start_index, timeout_end_index; /* the queries in which slow_edge times out */
} recording_backend;

static bool is_row_observed(const recording_backend *self, uint32_t node, gs_state state) {
    for (gs_symbol input = 0; input < self->hypothesis->input_count; input++) {
        uint32_t child = gs_tree_get_child(self->observations, node, input);
        if (child == GS_ABSENT || self->observations->nodes.at[child].output !=
                                      gs_mealy_get_edge(self->hypothesis, state, input).output)
            return false;
    }
    return true;
}

/* Each state except the sink must have an access sequence after which all its outputs were observed. */
static void assert_outputs_observed(recording_backend *self) {
    const gs_mealy *hypothesis = self->hypothesis;
    if (!hypothesis || hypothesis->state_count == 0 || hypothesis->revision == self->checked_revision)
        return;
    self->checked_revision = hypothesis->revision;
    for (size_t i = 0; i < hypothesis->edges.count; i++)
        require(hypothesis->edges.at[i].to < hypothesis->state_count);
    const gs_tree *tree = self->observations;
    g_autofree gs_state *node_states = g_new0(gs_state, tree->nodes.count);
    g_autofree bool *is_observed = g_new0(bool, hypothesis->state_count);
    for (uint32_t index = 0; index < tree->nodes.count; index++) {
        const gs_tree_node *node = &tree->nodes.at[index];
        if (index > 0)
            node_states[index] =
                node_states[node->parent] == GS_ABSENT || node->input >= hypothesis->input_count
                    ? GS_ABSENT
                    : gs_mealy_get_edge(hypothesis, node_states[node->parent], node->input).to;
        if (node_states[index] != GS_ABSENT)
            is_observed[node_states[index]] |= is_row_observed(self, index, node_states[index]);
    }
    for (gs_state state = 0; state < hypothesis->state_count; state++) {
        bool is_sink = state > 0;
        for (gs_symbol input = 0; input < hypothesis->input_count; input++)
            is_sink = is_sink && gs_mealy_get_edge(hypothesis, state, input).output == GS_HALTED;
        assert_true(is_sink || is_observed[state]);
    }
}

static void record_output(recording_backend *self, gs_symbol input, gs_symbol output) {
    uint32_t node = 0;
    for (size_t i = 0; i < self->word.count; i++)
        node = gs_tree_get_child(self->observations, node, self->word.at[i]);
    if (gs_tree_get_child(self->observations, node, input) == GS_ABSENT)
        gs_tree_add_child(self->observations, node, input, output);
    gs_push(self->word, input);
}

static gs_symbol execute_step(recording_backend *self, gs_symbol input) {
    gs_target *target = self->base.target;
    size_t edge_index = (size_t)self->state * self->machine->input_count + input;
    gs_edge edge = self->machine->edges.at[edge_index];
    record_output(self, input, edge.output);
    self->state = edge.to;
    if (edge_index == self->slow_edge && self->query_count >= self->timeout_start_index &&
        self->query_count < self->timeout_end_index)
        return gs_target_end_execution(
            target, (gs_step_result){.status = GS_STEP_ASSUMED_TIMEOUT, .output = HANG_OUTPUT});
    if (gs_mealy_is_halted(self->machine, edge.to))
        return gs_target_end_execution(target,
                                       (gs_step_result){.status = GS_STEP_FINDING, .output = edge.output});
    return edge.output;
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    recording_backend *self = (recording_backend *)backend;
    assert_outputs_observed(self);
    require(self->query_count < MAX_QUERY_COUNT);
    if (self->query_count++ == self->stop_query_index) {
        backend->target->stop_reason = GS_STOP_REQUESTED;
        if (outputs)
            outputs[0] = GS_NONE;
        return 1;
    }
    size_t executed_count = 0;
    for (bool should_stop = false; executed_count < count && !should_stop; executed_count++) {
        gs_symbol output = execute_step(self, inputs[executed_count]);
        if (outputs)
            outputs[executed_count] = output;
        should_stop = gs_should_stop_run(output, expected, executed_count);
    }
    return executed_count;
}

static void reset_backend(gs_backend *backend) {
    recording_backend *self = (recording_backend *)backend;
    assert_outputs_observed(self);
    self->state = 0;
    self->word.count = 0;
}

static size_t get_snapshot_size(gs_backend *) {
    return sizeof(gs_state);
}

static void save_snapshot(gs_backend *backend, void *snapshot) {
    memcpy(snapshot, &((recording_backend *)backend)->state, sizeof(gs_state));
}

static void restore_snapshot(gs_backend *backend, const void *snapshot) {
    recording_backend *self = (recording_backend *)backend;
    reset_backend(backend);
    memcpy(&self->state, snapshot, sizeof(gs_state));
    gs_target_append_word(backend->target, &self->word);
}

static void destroy_backend(gs_backend *backend) {
    recording_backend *self = (recording_backend *)backend;
    gs_tree_destroy(self->observations);
    gs_word_free(&self->word);
    g_free(self);
}

static gs_mealy *create_machine(gs_random *random, unsigned variant) {
    gs_mealy *machine = gs_create_random_machine(random, 2 + gs_random_draw_below(random, 6), 4, 4);
    uint32_t live_state_count = machine->state_count;
    for (size_t i = 0; i < machine->edges.count; i++) /* few differences, which need counterexamples */
        machine->edges.at[i].output = HANG_OUTPUT + 1 + gs_random_draw_one_in(random, 6);
    if (!(variant & WITH_FINDINGS))
        return machine;
    gs_state sink = gs_mealy_add_state(machine);
    for (gs_symbol input = 0; input < machine->input_count; input++) {
        gs_mealy_set(machine, sink, input, sink, GS_HALTED);
        if (gs_random_draw_one_in(random, 2))
            gs_mealy_set(machine, gs_random_draw_below(random, live_state_count), input, sink,
                         HANG_OUTPUT + 3);
    }
    return machine;
}

static recording_backend *open_recording_target(gs_mealy *machine, unsigned variant) {
    gs_target *target = gs_simulated_target_open(machine, &(gs_fault){});
    require(target);
    recording_backend *self = g_new(recording_backend, 1);
    *self =
        (recording_backend){.ops = {.reset = reset_backend, .run = run_inputs, .destroy = destroy_backend},
                            .machine = machine,
                            .observations = gs_tree_create(),
                            .stop_query_index = SIZE_MAX,
                            .hidden_input_count = variant & WITH_NEW_INPUTS ? 2 : 0};
    if (variant & WITH_SNAPSHOTS) {
        self->ops.get_snapshot_size = get_snapshot_size;
        self->ops.save_snapshot = save_snapshot;
        self->ops.restore_snapshot = restore_snapshot;
    }
    gs_target_push_backend(target, &self->base, &self->ops);
    target->parallelism = variant & WITH_PARALLELISM ? 3 : 1;
    target->alphabet->names->texts.count -= self->hidden_input_count;
    target->monitor.context = self;
    return self;
}

static void reveal_inputs(recording_backend *self) {
    self->base.target->alphabet->names->texts.count += self->hidden_input_count;
    self->hidden_input_count = 0;
}

static void close_recording_target(recording_backend *self) {
    reveal_inputs(self);
    gs_target_destroy(self->base.target);
}

/* Another task, which runs a word of its own and may extend the alphabet. */
static void run_other_task(void *context) {
    recording_backend *self = context;
    gs_target *target = self->base.target;
    assert_false(gs_target_is_stopped(target));
    assert_outputs_observed(self);
    if (self->query_count > 60)
        reveal_inputs(self);
    gs_symbol outputs[2];
    gs_target_query(target, (gs_symbol[]){1, 0}, G_N_ELEMENTS(outputs), outputs, &(gs_fault){});
    target->next_yield_work_units = target->work_units + 20;
}

/* Learns with an exact equivalence oracle. Returns false if the target stops. */
static bool learn_exactly(gs_learner *learner, const gs_mealy *machine) {
    gs_word word = {};
    gs_learner_update_hypothesis(learner);
    while (!gs_target_is_stopped(learner->target) &&
           !gs_mealy_is_equivalent(machine, learner->hypothesis, &word))
        if (gs_learner_refine(learner, &word, &(gs_fault){}))
            gs_learner_update_hypothesis(learner);
    gs_word_free(&word);
    return !gs_target_is_stopped(learner->target);
}

static bool learn_with_all_inputs(gs_learner *learner, recording_backend *backend) {
    if (!learn_exactly(learner, backend->machine))
        return false;
    reveal_inputs(backend);
    return learn_exactly(learner, backend->machine);
}

/* Returns false if learning ends before query `stop_query_index`. */
static bool check_stop_at_query(const gs_algorithm *algorithm, gs_mealy *machine, unsigned variant,
                                size_t stop_query_index) {
    recording_backend *backend = open_recording_target(machine, variant);
    gs_target *target = backend->base.target;
    gs_learner *learner = gs_learner_create_unstarted(target, algorithm, variant % 3);
    backend->hypothesis = learner->hypothesis;
    backend->stop_query_index = stop_query_index;
    target->yield = run_other_task;
    bool is_stopped = !learn_with_all_inputs(learner, backend);
    assert_int_equal(target->stop_reason, is_stopped ? GS_STOP_REQUESTED : GS_RUNNING);
    assert_outputs_observed(backend);
    assert_true(is_stopped || learner->hypothesis->input_count == machine->input_count);
    /* A caller that clears the stop must not get outputs from the abandoned query either. */
    target->stop_reason = GS_RUNNING;
    gs_learner_refine(learner, &(gs_word){(gs_symbol[]){0, 1, 0}, 3, 3}, &(gs_fault){});
    assert_outputs_observed(backend);
    gs_learner_destroy(learner);
    close_recording_target(backend);
    return is_stopped;
}

static void the_hypothesis_has_only_observed_outputs_at_a_stop_in_any_query(void **) {
    gs_random random = {1};
    for (unsigned trial = 0; trial < VARIANT_COUNT; trial++) {
        g_autoptr(gs_mealy) machine = create_machine(&random, trial);
        for (const gs_algorithm *const *algorithm = gs_algorithms; *algorithm; algorithm++) {
            size_t query_index = 0;
            while (check_stop_at_query(*algorithm, machine, trial, query_index))
                query_index++;
            assert_true(query_index >= machine->input_count);
        }
    }
}

/* Like the engine, treats a counterexample that changes nothing as an inconsistency. */
static void learn_until_stopped_or_equivalent(gs_learner *learner, const gs_mealy *machine) {
    gs_word word = {};
    gs_learner_update_hypothesis(learner);
    while (!gs_target_is_stopped(learner->target) &&
           !gs_mealy_is_equivalent(machine, learner->hypothesis, &word)) {
        uint64_t revision = learner->hypothesis->revision;
        if (gs_learner_refine(learner, &word, &(gs_fault){}) && learner->hypothesis->revision == revision)
            gs_target_report_inconsistency(learner->target, word.at, word.count);
    }
    gs_word_free(&word);
}

static void a_timeout_that_is_a_slow_step_gives_an_inconsistency_or_the_right_model(void **) {
    gs_random random = {2};
    for (const gs_algorithm *const *algorithm = gs_algorithms; *algorithm; algorithm++) {
        unsigned inconsistent_count = 0;
        for (unsigned trial = 0; trial < 1000; trial++) {
            g_autoptr(gs_mealy) machine = create_machine(&random, trial);
            recording_backend *backend = open_recording_target(machine, trial);
            gs_target *target = backend->base.target;
            backend->slow_edge = gs_random_draw_below(&random, machine->edges.count);
            backend->timeout_start_index = trial % 3 ? gs_random_draw_below(&random, 150) : 0;
            backend->timeout_end_index = backend->timeout_start_index + gs_random_draw_below(&random, 150);
            target->yield = run_other_task;
            gs_learner *learner =
                gs_learner_create_unstarted(target, *algorithm, gs_random_draw_below(&random, 3));
            learn_until_stopped_or_equivalent(learner, machine);
            inconsistent_count += gs_target_is_stopped(target);
            assert_true(!gs_target_is_stopped(target) ||
                        (target->stop_reason == GS_STOP_INCONSISTENT && target->inconsistent_word.count));
            gs_learner_destroy(learner);
            close_recording_target(backend);
        }
        assert_true(inconsistent_count > 0);
    }
}

static void every_learner_reports_a_transition_whose_timeout_was_a_slow_step(void **) {
    gs_random random = {3};
    g_autoptr(gs_mealy) machine = create_machine(&random, 0);
    for (const gs_algorithm *const *algorithm = gs_algorithms; *algorithm; algorithm++) {
        recording_backend *backend = open_recording_target(machine, WITH_SNAPSHOTS);
        gs_target *target = backend->base.target;
        backend->timeout_end_index = SIZE_MAX;
        gs_learner *learner = gs_learner_create_unstarted(target, *algorithm, GS_BINARY_SEARCH);
        gs_learner_update_hypothesis(learner);
        assert_int_equal(gs_mealy_get_edge(learner->hypothesis, 0, 0).output, HANG_OUTPUT);
        backend->timeout_end_index = 0;
        if (target->tree)
            gs_tree_remove_subtrees(target->tree, &(uint32_t){gs_tree_get_child(target->tree, 0, 0)}, 1,
                                    nullptr);
        gs_cache_expose_inner_backend(target);
        assert_false(gs_learner_refine(learner, &(gs_word){(gs_symbol[]){0, 1}, 2, 2}, &(gs_fault){}));
        assert_int_equal(target->stop_reason, GS_STOP_INCONSISTENT);
        gs_learner_destroy(learner);
        close_recording_target(backend);
    }
}

static void request_stop(void *context) {
    ((gs_target *)context)->stop_reason = GS_STOP_REQUESTED;
}

/* Without new inputs, `start` only compares the hypothesis with the observation tree. */
static void lsharp_obeys_a_cancellation_between_queries(void **) {
    gs_random random = {4};
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 100, 100, 3);
    g_autoptr(gs_target) target = gs_simulated_target_open(machine, &(gs_fault){});
    g_autoptr(gs_learner) learner = gs_learner_create_unstarted(target, &gs_lsharp, GS_BINARY_SEARCH);
    assert_true(learn_exactly(learner, machine));
    uint64_t work_units = target->work_units;
    target->monitor = (gs_target_monitor){.on_poll = request_stop, .context = target};
    gs_lsharp.start(learner);
    assert_int_equal(target->work_units, work_units);
    assert_int_equal(target->stop_reason, GS_STOP_REQUESTED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hypothesis_has_only_observed_outputs_at_a_stop_in_any_query),
        cmocka_unit_test(a_timeout_that_is_a_slow_step_gives_an_inconsistency_or_the_right_model),
        cmocka_unit_test(every_learner_reports_a_transition_whose_timeout_was_a_slow_step),
        cmocka_unit_test(lsharp_obeys_a_cancellation_between_queries),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
