/* Counterexample trimming. A learner may split hundreds of states on one word, each at a cost proportional to
 * its length, so where steps are cheap a few passes that shorten the word reduce the total cost. */
#ifndef GS_ORACLE_TRIM_H
#define GS_ORACLE_TRIM_H

#include "oracle/oracle.h"

/* Replaces word with a counterexample of at most the same length. */
void gs_trim_counterexample(gs_search *search, gs_word *word);

#endif
