/* Checking a property on a model. */
#ifndef GS_ORACLE_LTL_CHECKER_H
#define GS_ORACLE_LTL_CHECKER_H

#include "oracle/ltl/properties.h"
#include "targets/target.h"

/* Limit for the product of a model and one property's automaton: about 2 GB of arcs. */
#define GS_MAX_PRODUCT_ARC_COUNT (UINT64_C(1) << 27)

/* An infinite run: the inputs from loop_start on repeat forever. Initialize with {}. */
typedef struct gs_lasso {
    gs_word inputs, outputs;
    size_t loop_start;
} gs_lasso;

typedef enum gs_ltl_outcome { GS_LTL_HOLDS, GS_LTL_VIOLATED, GS_LTL_UNDECIDED } gs_ltl_outcome;

/* What ends a check early. Each pointer may be NULL. */
typedef struct gs_ltl_limits {
    uint64_t work_budget; /* the arcs and nodes left to explore; a check subtracts its own */
    gs_target *target;    /* only polled */
    const gs_cancellation *cancellation;
} gs_ltl_limits;

/* Returns false once limits->target has stopped, or limits->cancellation is cancelled. */
bool gs_ltl_poll_limits(const gs_ltl_limits *limits);

/* Takes time proportional to the arcs and nodes that it explores. Returns GS_LTL_UNDECIDED if it reaches
 * `limits` or GS_MAX_PRODUCT_ARC_COUNT. On a violation, replaces lasso with a short counterexample. */
gs_ltl_outcome gs_ltl_check_property(const gs_mealy *model, const gs_properties *properties,
                                     const gs_property *property, gs_ltl_limits *limits, gs_lasso *lasso);
void gs_lasso_free(gs_lasso *lasso);

/* Returns the index in lasso->inputs and lasso->outputs for a step of the infinite run. */
static inline size_t gs_lasso_get_index(const gs_lasso *lasso, size_t step) {
    return step < lasso->loop_start
               ? step
               : lasso->loop_start + (step - lasso->loop_start) % (lasso->inputs.count - lasso->loop_start);
}

#endif
