/* The shared driver of the oracles that sample random tests. Each oracle is a gs_test_generator, which only
 * generates words. */
#ifndef GS_ORACLE_RANDOM_SAMPLER_H
#define GS_ORACLE_RANDOM_SAMPLER_H

#include "oracle/batch.h"
#include "oracle/test_basis.h"

typedef struct gs_sampler gs_sampler;

typedef struct gs_test_generator {
    /* Writes a test to the empty word `test`. Returns false if none is currently available, or to end a
     * batch that is not empty. */
    bool (*generate_test)(gs_sampler *sampler, gs_word *test);
    bool use_basis; /* the generator reads sampler->basis */

    /* Optional. */
    size_t struct_size; /* of the generator's zero-initialized struct, whose first member is a gs_sampler */
    void (*on_basis_rebuilt)(gs_sampler *sampler);
    void (*on_counterexample)(gs_sampler *sampler, uint32_t tag); /* a test with this tag has failed */
    void (*clear_generator)(gs_sampler *sampler);
    bool (*is_satisfied)(gs_sampler *sampler);
} gs_test_generator;

struct gs_sampler {
    gs_search *search;
    gs_test_basis basis;
    gs_state origin_state; /* set by generate_test to charge the test's cost to a state */
    uint32_t tag;          /* optionally set by generate_test, for on_counterexample */
    uint64_t test_count;   /* generated since the hypothesis changed */
    gs_batch batch;        /* read-only: the tests that have been generated but not run */

    /* Private. */
    const gs_test_generator *generator;
    gs_word tags; /* of the batch's tests */
    uint64_t round;
};

void *gs_sampler_create(gs_search *search, const gs_oracle_kind *kind);
gs_answer gs_sampler_find_counterexample(void *self, uint64_t work_limit, gs_word *counterexample);
bool gs_sampler_is_satisfied(void *self);
void gs_sampler_destroy(void *self);

/* Initializer of a gs_oracle_kind. The variadic arguments initialize its gs_test_generator. */
#define GS_SAMPLER_KIND(name, summary, share, ...)                                                           \
    {name,                                                                                                   \
     summary,                                                                                                \
     share,                                                                                                  \
     &(const gs_test_generator){__VA_ARGS__},                                                                \
     gs_sampler_create,                                                                                      \
     gs_sampler_find_counterexample,                                                                         \
     gs_sampler_is_satisfied,                                                                                \
     gs_sampler_destroy}

/* For generators */

static inline uint32_t gs_sampler_draw_below(gs_sampler *sampler, uint64_t bound) {
    return gs_random_draw_below(&sampler->search->random, bound);
}

/* Returns a geometrically distributed length, which may be 0. */
size_t gs_sampler_draw_length(gs_sampler *sampler, double mean);
/* Appends length random inputs to test, from the alphabet of the basis if use_basis, else of the
 * hypothesis. */
void gs_sampler_append_random_inputs(gs_sampler *sampler, size_t length, gs_word *test);
/* Samples a state by energy, stores it in sampler->origin_state, and appends its access sequence to test. */
void gs_sampler_append_access_sequence(gs_sampler *sampler, gs_word *test);
/* Appends a random identifier of the state that test reaches in sampler->basis. */
void gs_sampler_append_identifier(gs_sampler *sampler, gs_identification_method method, gs_word *test);

#endif
