/* Counterexample processing for a sifter: finds the wrong transition, and splits its successor. */
#ifndef GS_LEARNER_STATE_SPLITTER_H
#define GS_LEARNER_STATE_SPLITTER_H

#include "learner/sifter.h"

/* Adds a state and splits a leaf. The target must differ from the hypothesis on `word` from `state`. */
void gs_sifter_split_state(gs_sifter *self, gs_state state, const gs_symbol *word, size_t length,
                           bool is_temporary);

#endif
