/* Decides which mutants are traced, and turns their comparisons into *candidates*: the same word with an edit
 * of operand_replacement.h in the traced message. Depends only on libc.
 *
 * A *stage* is one traced mutant and its candidates. Candidates are traced too and searched depth first, so a
 * stage passes a series of checks even where they give the fuzzer no new coverage. */
#ifndef GS_PLUGIN_MUTATOR_COMPARISON_STAGE_H
#define GS_PLUGIN_MUTATOR_COMPARISON_STAGE_H

#include "corpus_tools/codec.h"
#include "plugin/shared_model/comparison_log.h"

#include "base/libc/random.h"

typedef struct gs_comparison_stage gs_comparison_stage;

/* A message and the encoded records around it. */
typedef struct gs_traced_word {
    const uint8_t *prefix, *suffix; /* prefix starts with the magic prefix */
    size_t prefix_size, suffix_size;
    gs_record message; /* has a payload */
    uint32_t state;    /* of the model, before message */
} gs_traced_word;

/* log and random are borrowed. Returns nullptr if memory is exhausted. Release the result with free. */
gs_comparison_stage *gs_comparison_stage_create(gs_comparison_log *log, gs_random *random);

/* Call once for each mutant that is not a candidate. Returns true if that mutant should start a stage. */
bool gs_comparison_stage_is_due(gs_comparison_stage *stage);
/* Starts a stage whose first candidate is word itself, unless word is too large. */
void gs_comparison_stage_start(gs_comparison_stage *stage, const gs_traced_word *word);
/* Reads the trace of the previous candidate. Then writes the next one to output, requests its trace, and
 * returns its size. Returns 0 if the stage has ended. */
size_t gs_comparison_stage_pop_candidate(gs_comparison_stage *stage, uint8_t *output, size_t capacity);

#endif
