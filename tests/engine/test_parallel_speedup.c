/* With several instances of a slow target, learners and oracles prefetch their words to keep all instances
 * busy. Time is simulated in steps: a prefetched word runs on the least loaded instance, and any other word
 * blocks all instances. */
#include "learner/learner.h"
#include "model/compare.h"
#include "oracle/chain.h"
#include "targets/backends/simulated_backend.h"
#include "targets/wrappers/cache.h"
#include "tests/support/check.h"
#include "tests/support/machines.h"

enum { INSTANCE_COUNT = 8 };

typedef struct clock_backend {
    gs_backend base;
    uint64_t elapsed_steps;
    size_t prefetched_count; /* prefetched words that the cache has not yet read */
    bool is_serving_prefetched;
} clock_backend;

static void reset_backend(gs_backend *backend) {
    clock_backend *self = (clock_backend *)backend;
    self->is_serving_prefetched = self->prefetched_count > 0;
    self->prefetched_count -= self->is_serving_prefetched;
    self->elapsed_steps += !self->is_serving_prefetched;
    backend->inner->ops->reset(backend->inner);
}

static size_t run_inputs(gs_backend *backend, const gs_symbol *inputs, size_t count,
                         const gs_symbol *expected, gs_symbol *outputs) {
    clock_backend *self = (clock_backend *)backend;
    size_t executed_count = backend->inner->ops->run(backend->inner, inputs, count, expected, outputs);
    self->elapsed_steps += self->is_serving_prefetched ? 0 : executed_count;
    self->is_serving_prefetched = false;
    return executed_count;
}

static void prefetch_words(gs_backend *backend, const gs_word *words, size_t word_count) {
    clock_backend *self = (clock_backend *)backend;
    uint64_t busy_steps[INSTANCE_COUNT] = {};
    uint64_t makespan = 0;
    for (size_t i = 0; i < word_count; i++) {
        size_t least_loaded = 0;
        for (size_t instance = 1; instance < INSTANCE_COUNT; instance++)
            least_loaded = busy_steps[instance] < busy_steps[least_loaded] ? instance : least_loaded;
        busy_steps[least_loaded] += words[i].count + 1;
        makespan = MAX(makespan, busy_steps[least_loaded]);
    }
    self->elapsed_steps += makespan;
    self->prefetched_count = word_count;
}

static void destroy_backend(gs_backend *backend) {
    g_free(backend);
}

static uint64_t measure_learning_time(const gs_mealy *machine, const char *algorithm, const char *chain,
                                      unsigned parallelism, bool stop_when_equivalent, uint64_t seed) {
    static const gs_backend_ops ops = {
        .reset = reset_backend, .run = run_inputs, .destroy = destroy_backend, .prefetch = prefetch_words};
    gs_fault fault = {};
    g_autoptr(gs_target) target = gs_simulated_target_open(machine, &fault);
    require(target);
    clock_backend *clock = g_new0(clock_backend, 1);
    gs_target_push_backend(target, &clock->base, &ops);
    gs_target_push_cache(target);
    target->parallelism = parallelism;
    g_autoptr(gs_learner) learner = gs_learner_create(target, algorithm, &fault);
    g_autoptr(gs_oracle) oracle =
        gs_oracle_create(target, &(gs_oracle_options){.chain = chain, .seed = seed}, &fault);
    require(learner && oracle);
    gs_word word = {};
    for (gs_answer oracle_result = GS_NOTHING_YET;
         oracle_result != GS_FINISHED &&
         !(stop_when_equivalent && gs_mealy_is_equivalent(machine, learner->hypothesis, nullptr));) {
        oracle_result = gs_oracle_find(oracle, learner->hypothesis, 64, &word, &fault);
        if (oracle_result == GS_COUNTEREXAMPLE)
            gs_learner_refine(learner, &word, &fault);
        assert_string_equal(fault.text, "");
    }
    assert_true(gs_mealy_is_equivalent(machine, learner->hypothesis, nullptr));
    gs_word_free(&word);
    return clock->elapsed_steps;
}

static void eight_instances_give_at_least_a_fivefold_speedup(void **unused) {
    (void)unused;
    static const char *const pairs[][2] = {
        {"lsharp", nullptr}, {"lsharp", "hads"}, {"lstar", "wp"}, {"lstar", "random-wp"}};
    gs_random random = {1};
    g_autoptr(gs_mealy) machine = gs_create_random_machine(&random, 25, 8, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        assert_in_range(
            5 * measure_learning_time(machine, pairs[i][0], pairs[i][1], INSTANCE_COUNT, false, 0), 1,
            measure_learning_time(machine, pairs[i][0], pairs[i][1], 1, false, 0));
}

/* Few outputs and many self-loops, as in a protocol. */
static gs_mealy *create_sparse_machine(gs_random *random, uint32_t state_count, uint32_t input_count) {
    gs_mealy *machine = gs_create_random_machine(random, state_count, input_count, 4);
    for (size_t i = 0; i < machine->edges.count; i++)
        if (!gs_random_draw_one_in(random, 3))
            machine->edges.at[i] = (gs_edge){(gs_state)(i / input_count), GS_NONE};
    return machine;
}

static double measure_default_speedup(uint32_t state_count, bool stop_when_equivalent) {
    gs_random random = {2};
    uint64_t serial_steps = 0, parallel_steps = 0;
    for (uint64_t seed = 0; seed < 10; seed++) {
        g_autoptr(gs_mealy) machine = create_sparse_machine(&random, state_count, 9);
        serial_steps += measure_learning_time(machine, nullptr, nullptr, 1, stop_when_equivalent, seed);
        parallel_steps +=
            measure_learning_time(machine, nullptr, nullptr, INSTANCE_COUNT, stop_when_equivalent, seed);
    }
    return (double)serial_steps / (double)parallel_steps;
}

static void the_defaults_give_a_fivefold_speedup_on_small_protocols(void **) {
    assert_true(measure_default_speedup(5, false) > 5);
    assert_true(measure_default_speedup(20, true) > 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_instances_give_at_least_a_fivefold_speedup),
        cmocka_unit_test(the_defaults_give_a_fivefold_speedup_on_small_protocols)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
