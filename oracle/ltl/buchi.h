/* The automaton of a formula's negation, from lbt: a transition-based generalised Büchi automaton. It starts
 * in state 0, and accepts a run that visits each acceptance set infinitely often. An acceptance mask has one
 * bit per set. */
#ifndef GS_ORACLE_LTL_BUCHI_H
#define GS_ORACLE_LTL_BUCHI_H

#include "base/cancellation.h"
#include "oracle/ltl/formula.h"

typedef struct gs_buchi_transition {
    uint64_t required_atoms, forbidden_atoms; /* one bit per atom */
    uint32_t to, acceptance_mask;
} gs_buchi_transition;

typedef struct gs_buchi {
    uint32_t state_count, full_acceptance_mask;
    GS_VECTOR(gs_buchi_transition) transitions;
    GS_VECTOR(size_t) transition_offsets; /* those of state s are in [offsets[s], offsets[s + 1]) */
} gs_buchi;

/* Formulas that differ only in atom names share an automaton, so lbt runs once per formula structure. */
GHashTable *gs_buchi_cache_create(void);
/* The cache owns the result. Returns NULL without a fault if the translation is cancelled. */
const gs_buchi *gs_buchi_translate_negation(GHashTable *cache, const gs_formula *formula,
                                            const gs_cancellation *cancellation, gs_fault *fault);

static inline bool gs_buchi_transition_is_enabled(const gs_buchi_transition *transition, uint64_t atoms) {
    return (atoms & transition->required_atoms) == transition->required_atoms &&
           !(atoms & transition->forbidden_atoms);
}

#endif
