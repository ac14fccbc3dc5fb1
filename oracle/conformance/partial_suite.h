/* The complete test suite of a partial machine, by state counting. Every test is a specified word: an access
 * sequence, an infix, and an identifier. Tests come by increasing infix length.
 *
 * An infix is not extended once, for some clique, its size plus the infix's visits to it exceed the bound on
 * the target's states. The clique's access sequences and those visits then reach some state of the target
 * twice. The identifiers show that both times the machine is in one state too, so whatever fails after that
 * infix also fails after a shorter one. If all states are distinguishable, this is the HSI method. */
#ifndef GS_ORACLE_CONFORMANCE_PARTIAL_SUITE_H
#define GS_ORACLE_CONFORMANCE_PARTIAL_SUITE_H

#include "oracle/conformance/partial_basis.h"

typedef struct gs_partial_suite {
    gs_partial_basis basis;
    uint32_t extra_state_count; /* the bound is this many states beyond basis.machine's */
    uint32_t infix_length;      /* of the last test */
    bool has_pruned_infix;      /* if a whole suite has none, it has every specified word */

    /* Private. */
    gs_word infix;
    gs_word states;       /* before the infix, and after each of its inputs */
    gs_word visit_counts; /* by clique */
    size_t identifier_index;
    bool has_tests; /* of this infix length */
} gs_partial_suite;

void gs_partial_suite_init(gs_partial_suite *suite, const gs_mealy *machine, uint32_t extra_state_count);
/* Goes back to the first test. */
void gs_partial_suite_restart(gs_partial_suite *suite, uint32_t extra_state_count);
/* Stores the next test, which may be empty, in `word`. Returns false after the last, and must then be
 * restarted. */
bool gs_partial_suite_next_test(gs_partial_suite *suite, gs_word *word);
void gs_partial_suite_clear(gs_partial_suite *suite);

/* Writes the suite in the format of gs_suite_save. If it is too large, writes its first tests, with -1 extra
 * states in the header, and clears *is_complete. */
[[nodiscard]] bool gs_partial_suite_save(const gs_mealy *machine, uint32_t extra_state_count,
                                         const char *path, bool *is_complete, gs_fault *fault);

#endif
