/* The access-step-identify test generator. A test is the access sequence of a state, an *infix* of arbitrary
 * inputs, and an identifier of the state that they reach. Tests are generated one at a time, depth first.
 *
 * A *pass* has every infix of one length, from every state. With harmonised identifiers, the unpruned passes
 * of infix lengths 0 to k + 1 are complete for k extra states. */
#ifndef GS_ORACLE_CONFORMANCE_SUITE_H
#define GS_ORACLE_CONFORMANCE_SUITE_H

#include "oracle/test_basis.h"

typedef struct gs_suite_pass {
    uint32_t infix_length;
    gs_identification_method
        identification; /* GS_IDENTIFY_NONE is brute force, from the initial state only */
    bool is_pruned;     /* a test ends at an edge for which gs_test_basis_is_pruned_edge holds */
} gs_suite_pass;

/* The tests of one pass from one state. Initialize with {0}. */
typedef struct gs_suite {
    gs_test_basis *basis;
    gs_suite_pass pass;
    gs_state start_state;
    gs_word infix, suffix;      /* of the current test */
    size_t shared_infix_length; /* length of the infix's common prefix with the previous test's */
    uint32_t identifier_cursor; /* to the next identifier for this infix, or GS_ABSENT */

    /* Private. */
    gs_word infix_states; /* before each input of the infix, and after the last */
    bool has_started;
} gs_suite;

void gs_suite_start_pass(gs_suite *suite, gs_test_basis *basis, gs_suite_pass pass, gs_state start_state);
/* Advances to the next test. Returns false after the last one, until gs_suite_start_pass is called again. */
bool gs_suite_next_test(gs_suite *suite);
/* Replaces word with the current test: access sequence, infix and suffix. */
void gs_suite_get_test_word(const gs_suite *suite, gs_word *word);
void gs_suite_free(gs_suite *suite);

#endif
