/* The test basis: a copy of the hypothesis view, with an access sequence and identifiers for each state. */
#ifndef GS_ORACLE_TEST_BASIS_H
#define GS_ORACLE_TEST_BASIS_H

#include "model/adaptive.h"
#include "oracle/oracle.h"

/* The kind of suffix that identifies a state. W, Wp, HSI and hybrid ADS differ only in this. */
typedef enum gs_identification_method {
    GS_IDENTIFY_NONE,
    GS_IDENTIFY_CHARACTERIZING_SET, /* every sequence of the characterising set */
    GS_IDENTIFY_HARMONIZED,         /* the state's harmonised identifiers, a subset of that set */
    GS_IDENTIFY_ADAPTIVE,           /* the paths of a hybrid adaptive distinguishing sequence */
} gs_identification_method;

typedef enum gs_state_kind { GS_STATE_LIVE, GS_STATE_SINK, GS_STATE_HALTED_SINK } gs_state_kind;

/* Initialize with {0}. Identifiers are computed on first use. */
typedef struct gs_test_basis {
    gs_mealy *machine;
    gs_access_tree access_tree;
    GS_VECTOR(uint8_t) state_kinds; /* gs_state_kind, by state */
    gs_word live_states;            /* reachable non-sink states; the initial state if there are none */
    gs_symbol rejection_output;     /* most frequent self-loop output in live_states, or GS_ABSENT */
    uint64_t view_generation;       /* of the view that machine was copied from */
    uint64_t work_units;            /* spent by the owner since the last build */

    /* Private. */
    bool has_splitting_tree, has_characterizing_set, has_adaptive_tree;
    bool is_adaptive_tree_usable; /* otherwise the harmonized identifiers replace it */
    gs_splitting_tree splitting_tree;
    gs_word next_identifier_nodes; /* by node: the nearest ancestor whose sequence is not a known prefix of
                                      its own */
    gs_word characterizing_set;    /* nodes with distinct sequences */
    gs_adaptive_tree adaptive_tree;
} gs_test_basis;

void gs_test_basis_build(gs_test_basis *basis, const gs_mealy *machine);
/* Rebuilds basis if search->view has changed, and returns whether it did. If the target has no observation
 * tree, the rebuild of a large basis is deferred until basis->work_units amortizes it. */
bool gs_test_basis_update(gs_test_basis *basis, const gs_search *search);
/* Forces the next gs_test_basis_update to rebuild basis. */
void gs_test_basis_invalidate(gs_test_basis *basis);
void gs_test_basis_free(gs_test_basis *basis);

/* Returns a cursor to the first identifier of state, which must be reachable, or GS_ABSENT if it has none. */
uint32_t gs_test_basis_get_first_identifier(gs_test_basis *basis, gs_identification_method method,
                                            gs_state state);
/* Appends the identifier at cursor to word. Returns the cursor to the next identifier, or GS_ABSENT. */
uint32_t gs_test_basis_append_identifier(const gs_test_basis *basis, gs_identification_method method,
                                         uint32_t cursor, gs_word *word);
/* Appends a uniformly sampled identifier of state to word. */
void gs_test_basis_append_random_identifier(gs_test_basis *basis, gs_identification_method method,
                                            gs_state state, gs_random *random, gs_word *word);

/* Early stopping: returns whether edge enters a sink or is a self-loop with rejection_output. */
static inline bool gs_test_basis_is_pruned_edge(const gs_test_basis *basis, gs_state from, gs_edge edge) {
    return basis->state_kinds.at[edge.to] != GS_STATE_LIVE ||
           (edge.to == from && edge.output == basis->rejection_output);
}

#endif
