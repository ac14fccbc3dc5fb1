/* Enumerating the differences between two machines. */
#ifndef GS_MODEL_DIFFERENCES_H
#define GS_MODEL_DIFFERENCES_H

#include "model/evidence.h"

/* Fills `words`, which must be empty, with up to max_word_count words on which a and b differ in the last
 * output and no earlier one. a and b share their name tables. The first word is a shortest one, and there is
 * none only if they are equivalent. Each word ends in a distinct mismatch (input and pair of outputs), and is
 * the shortest that does. An empty word means that the initial outputs differ. Takes time linear in the
 * machine sizes. Partial machines are compared as in gs_mealy_is_equivalent. */
void gs_mealy_find_differences(const gs_mealy *a, const gs_mealy *b, size_t max_word_count, gs_words *words);

/* The same for the words that are in both observed_in_a and observed_in_b, on which the two targets differ.
 * These are the shortest of those words, but for confirmed findings, which come last. */
void gs_mealy_find_observed_differences(const gs_mealy *a, const gs_observed_words *observed_in_a,
                                        const gs_mealy *b, const gs_observed_words *observed_in_b,
                                        size_t max_word_count, gs_words *words);

#endif
