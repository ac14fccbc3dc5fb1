/* A wrapper that executes every word several times, and returns the majority output of each step. */
#ifndef GS_TARGETS_WRAPPERS_VOTING_H
#define GS_TARGETS_WRAPPERS_VOTING_H

#include "targets/wrappers/witness.h"

/* Statistics of a target's non-determinism. Owned by the wrapper. */
typedef struct gs_voting {
    gs_backend *inner; /* the wrapped back end */
    unsigned margin;   /* samples that must agree; each minority sample requires two more */
    unsigned repair_count;
    uint64_t invalidated_count;  /* incorrect cached outputs */
    uint64_t disagreement_count; /* steps with a minority sample */
    gs_word disagreement_word;   /* the shortest word that ends in such a step */
    gs_witness witness;          /* the shortest that was measured */
    bool is_random;              /* no repair can help */
} gs_voting;

/* Inserts the wrapper below the cache and the history, unless present. Checkpoints hold no snapshots from
 * then on. */
gs_voting *gs_target_enable_voting(gs_target *target);
/* Returns NULL if voting is not enabled. */
const gs_voting *gs_target_find_voting(const gs_target *target);

#endif
