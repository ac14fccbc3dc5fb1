#include "oracle/random/sampler.h"

#include <math.h>

/* Tests that a hypothesis must pass before the oracle is satisfied, unless the generator has is_satisfied. */
enum { MIN_TEST_COUNT = 2000, MIN_TESTS_PER_TRANSITION = 50 };

void *gs_sampler_create(gs_search *search, const gs_oracle_kind *kind) {
    const gs_test_generator *generator = kind->variant;
    gs_sampler *sampler = g_malloc0(MAX(generator->struct_size, sizeof *sampler));
    sampler->search = search;
    sampler->generator = generator;
    return sampler;
}

static void update_round(gs_sampler *sampler) {
    if (sampler->round != sampler->search->round)
        sampler->test_count = 0;
    sampler->round = sampler->search->round;
}

static void update_sampler(gs_sampler *sampler) {
    const gs_test_generator *generator = sampler->generator;
    update_round(sampler);
    if (generator->use_basis && gs_test_basis_update(&sampler->basis, sampler->search) &&
        generator->on_basis_rebuilt)
        generator->on_basis_rebuilt(sampler);
}

/* Returns false if the generator produced no test. */
static bool fill_batch(gs_sampler *sampler) {
    sampler->tags.count = 0;
    do {
        sampler->origin_state = GS_ABSENT;
        if (!sampler->generator->generate_test(sampler, gs_batch_reserve_word(&sampler->batch)))
            return gs_batch_get_test_count(&sampler->batch) > 0;
        sampler->test_count++;
        gs_push(sampler->tags, sampler->tag);
    } while (gs_batch_add_test(&sampler->batch, sampler->search, sampler->origin_state));
    return true;
}

gs_answer gs_sampler_find_counterexample(void *self, uint64_t work_limit, gs_word *counterexample) {
    gs_sampler *sampler = self;
    gs_search *search = sampler->search;
    while (gs_search_can_continue(search, work_limit)) {
        update_sampler(sampler);
        if (!fill_batch(sampler)) {
            if (!sampler->generator->use_basis || sampler->basis.view_generation == search->view.generation)
                return GS_FINISHED;
            gs_test_basis_invalidate(&sampler->basis);
            continue;
        }
        uint64_t start_work_units = search->target->work_units;
        uint32_t failed_index = gs_batch_run_tests(&sampler->batch, search, counterexample);
        sampler->basis.work_units += search->target->work_units - start_work_units;
        if (failed_index == GS_ABSENT)
            continue;
        if (sampler->generator->on_counterexample)
            sampler->generator->on_counterexample(sampler, sampler->tags.at[failed_index]);
        return GS_COUNTEREXAMPLE;
    }
    return GS_NOTHING_YET;
}

bool gs_sampler_is_satisfied(void *self) {
    gs_sampler *sampler = self;
    update_round(sampler);
    if (sampler->generator->is_satisfied)
        return sampler->generator->is_satisfied(sampler);
    return sampler->test_count >=
           MAX(MIN_TEST_COUNT, MIN_TESTS_PER_TRANSITION * sampler->search->hypothesis->edges.count);
}

void gs_sampler_destroy(void *self) {
    gs_sampler *sampler = self;
    if (sampler->generator->clear_generator)
        sampler->generator->clear_generator(sampler);
    gs_test_basis_free(&sampler->basis);
    gs_batch_free(&sampler->batch);
    gs_word_free(&sampler->tags);
    g_free(sampler);
}

size_t gs_sampler_draw_length(gs_sampler *sampler, double mean) {
    return (size_t)(log1p(-gs_random_draw_fraction(&sampler->search->random)) / -log1p(1 / mean));
}

void gs_sampler_append_random_inputs(gs_sampler *sampler, size_t length, gs_word *test) {
    const gs_mealy *machine =
        sampler->generator->use_basis ? sampler->basis.machine : sampler->search->hypothesis;
    for (size_t i = 0; i < length; i++)
        gs_push(*test, gs_sampler_draw_below(sampler, machine->input_count));
}

void gs_sampler_append_access_sequence(gs_sampler *sampler, gs_word *test) {
    gs_search *search = sampler->search;
    const gs_access_tree *access_tree =
        sampler->generator->use_basis ? &sampler->basis.access_tree : &search->view.access;
    sampler->origin_state = gs_energy_table_sample_state(&search->energies, access_tree->bfs_order.at,
                                                         access_tree->bfs_order.count, &search->random);
    gs_energy_table_get_statistics(&search->energies, sampler->origin_state)->selection_count++;
    gs_access_tree_append_sequence(access_tree, sampler->origin_state, test);
}

void gs_sampler_append_identifier(gs_sampler *sampler, gs_identification_method method, gs_word *test) {
    gs_state state = gs_mealy_run_word(sampler->basis.machine, 0, test->at, test->count, nullptr);
    gs_test_basis_append_random_identifier(&sampler->basis, method, state, &sampler->search->random, test);
}
