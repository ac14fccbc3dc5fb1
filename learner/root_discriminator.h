/* A root discriminator for a discrimination tree: one word whose outputs separate most states.
 *
 * Short discriminators give a few bits each, so a transition is sifted through log n of them, and each costs
 * a reset and an access sequence. Where states differ in many outputs, one long word at the root replaces
 * them all. */
#ifndef GS_LEARNER_ROOT_DISCRIMINATOR_H
#define GS_LEARNER_ROOT_DISCRIMINATOR_H

#include "model/mealy.h"

enum { GS_ROOT_SAMPLE_SIZE = 128 }; /* states on which a word is evaluated */

/* Searches for such a word without querying the target. `hypothesis` must have at least GS_ROOT_SAMPLE_SIZE
 * states. */
bool gs_root_discriminator_find(const gs_mealy *hypothesis, gs_word *word);

#endif
