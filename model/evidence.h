/* What the run that learned a model observed of it. A model is total, but its target has given only some of
 * its outputs; the others are the learner's generalization. */
#ifndef GS_MODEL_EVIDENCE_H
#define GS_MODEL_EVIDENCE_H

#include "model/access.h"

typedef enum gs_model_verdict {
    GS_MODEL_NO_VERDICT, /* written or edited by hand, or by another tool: it is a specification */
    GS_MODEL_INCOMPLETE,
    GS_MODEL_TESTED,
    GS_MODEL_EXHAUSTIVE,
} gs_model_verdict;

/* Start from {}. States and access sequences are those of gs_mealy_minimize and gs_access_tree_build. */
typedef struct gs_model_evidence {
    gs_model_verdict verdict;
    /* If tested: every access sequence was run with all suffixes of extra_state_count + 1 inputs. */
    uint32_t extra_state_count;
    /* If incomplete: the access sequences of this many states, breadth first, were run with each input. */
    uint32_t verified_state_count;
    gs_words findings; /* confirmed: the target gave the model's last output for each */
} gs_model_evidence;

void gs_model_evidence_clear(gs_model_evidence *evidence);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gs_model_evidence, gs_model_evidence_clear)

/* Returns the verdict as report.json spells it, or NULL for GS_MODEL_NO_VERDICT. */
const char *gs_model_verdict_get_name(gs_model_verdict verdict);

/* Does the model stand for its target on every word? */
static inline bool gs_model_evidence_is_exact(const gs_model_evidence *evidence) {
    return evidence->verdict == GS_MODEL_NO_VERDICT || evidence->verdict == GS_MODEL_EXHAUSTIVE;
}

/* The words for which evidence shows that the target gives the model's last output. */
typedef struct gs_observed_words {
    bool has_all_words;
    uint32_t state_count;       /* states, from 0, whose access sequences were run, */
    uint32_t max_suffix_length; /* with every suffix up to this length */
    gs_access_tree access;
    gs_words findings;
} gs_observed_words;

/* model is the result of gs_mealy_minimize. `observed` spells its words in `inputs`, a subset of the model's
 * input names in any order. */
void gs_observed_words_init(gs_observed_words *observed, const gs_mealy *model,
                            const gs_model_evidence *evidence, const gs_names *inputs);
void gs_observed_words_clear(gs_observed_words *observed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gs_observed_words, gs_observed_words_clear)

/* Follows one transition. suffix_length is the length of the word so far beyond its longest prefix that is an
 * access sequence. Returns that of the extended word, or GS_ABSENT if that word is not among those run. */
uint32_t gs_observed_words_advance(const gs_observed_words *observed, uint32_t suffix_length, gs_state from,
                                   gs_symbol input, gs_state to);
/* `machine` has the states of the model, and the inputs of `observed`. */
bool gs_observed_words_contain(const gs_observed_words *observed, const gs_mealy *machine,
                               const gs_word *word);

#endif
