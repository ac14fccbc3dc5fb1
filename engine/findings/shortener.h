/* Shortens findings. It only executes candidates: the target records the shortest word of each finding. */
#ifndef GS_ENGINE_FINDINGS_SHORTENER_H
#define GS_ENGINE_FINDINGS_SHORTENER_H

#include "targets/target.h"

/* Initialise with {0}. Holds the search position between calls. */
typedef struct gs_shortener {
    gs_word minimal_lengths; /* by finding: the length at which no deletion succeeded */
    uint32_t finding_index;
    size_t initial_length; /* of the finding's word at the start of the pass; 0 between passes */
    size_t deletion_length, deletion_start; /* the next attempt; length 0 deletes a cycle */
    gs_word word, outputs, scratch_outputs;
    gs_checkpoint *prefix_checkpoint; /* after the first prefix_length inputs of `word` */
    size_t prefix_length;

} gs_shortener;

/* Runs for about `step_budget` steps. Returns false if no work remains. */
bool gs_shortener_run(gs_shortener *self, gs_target *target, uint64_t step_budget);
/* Executes the shortest path in `machine` to each finding's label, if it is shorter than the finding's
 * word. */
void gs_shorten_findings_by_model(gs_target *target, const gs_mealy *machine);
void gs_shortener_clear(gs_shortener *self);

#endif
