/* What the test suite of a partial machine is built from.
 *
 * Two states are *distinguishable* if a word that is specified in both gives different outputs, and otherwise
 * *compatible*. Compatibility is not transitive, and compatible states may be one state of the target or two.
 * A *clique* is a set of pairwise distinguishable states. */
#ifndef GS_ORACLE_CONFORMANCE_PARTIAL_BASIS_H
#define GS_ORACLE_CONFORMANCE_PARTIAL_BASIS_H

#include "model/access.h"

typedef struct gs_partial_state {
    /* Harmonized: two distinguishable states each have a word that starts with one of their separating words.
     * There is at least one word, which may be empty. */
    gs_words identifiers;
    gs_word clique_indexes; /* of the cliques that contain the state */
} gs_partial_state;

typedef struct gs_partial_basis {
    gs_mealy *machine; /* as from gs_mealy_minimize */
    gs_access_tree access;
    GS_VECTOR(gs_partial_state) states;
    gs_word clique_sizes;
} gs_partial_basis;

/* The analysis takes quadratic memory, so a machine with more than a few hundred states gets only empty
 * identifiers, and no clique. */
void gs_partial_basis_init(gs_partial_basis *basis, const gs_mealy *machine);
void gs_partial_basis_clear(gs_partial_basis *basis);

#endif
