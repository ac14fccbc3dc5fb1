/* Counterexample analysis: the search for the index at which a word stops being a counterexample. */
#ifndef GS_LEARNER_ANALYSIS_H
#define GS_LEARNER_ANALYSIS_H

#include "targets/target.h"

typedef enum gs_analysis_strategy {
    GS_BINARY_SEARCH,
    GS_LINEAR_SEARCH,
    GS_EXPONENTIAL_SEARCH
} gs_analysis_strategy;

/* Parses "binary", "linear" or "exponential". A NULL `name` selects binary search. */
bool gs_analysis_parse_strategy(const char *name, gs_analysis_strategy *analysis, gs_fault *fault);

/* The queries of one analysis. There is one *probe* for each index of the counterexample. */
typedef struct gs_analysis_probes {
    gs_target *target;
    /* Runs the probe for `index`. */
    bool (*has_mismatch)(void *context, size_t index);
    /* Appends to `word` the inputs of that probe, from the reset on. */
    void (*append_word)(void *context, size_t index, gs_word *word);
    void *context;
} gs_analysis_probes;

/* Given that `has_mismatch` is true at `low` and false at `high`, returns an index i where it is true at i
 * and false at i + 1. The linear and exponential searches start from `high`, which favours short suffixes.
 * The binary search runs target->parallelism probes at once. The result is invalid if the target stops. */
size_t gs_analysis_find_breakpoint(gs_analysis_strategy analysis, size_t low, size_t high,
                                   const gs_analysis_probes *probes);

#endif
