/* Words: gs_word is a vector, so the macros of vector.h apply. */
#ifndef GS_MODEL_WORD_H
#define GS_MODEL_WORD_H

#include "base/vector.h"

#include <greystate/greystate.h>

typedef GS_VECTOR(gs_word) gs_words;

/* symbols must not point into the word. */
static inline void gs_word_append(gs_word *word, const gs_symbol *symbols, size_t count) {
    gs_reserve(*word, word->count + count);
    for (size_t i = 0; i < count; i++)
        word->at[word->count + i] = symbols[i];
    word->count += count;
}

static inline void gs_word_assign(gs_word *word, const gs_symbol *symbols, size_t count) {
    word->count = 0;
    gs_word_append(word, symbols, count);
}

static inline bool gs_word_is_equal(const gs_word *a, const gs_word *b) {
    return a->count == b->count && (a->count == 0 || memcmp(a->at, b->at, a->count * sizeof *a->at) == 0);
}

/* Returns whether every symbol of word is less than bound. */
bool gs_word_is_in_range(const gs_word *word, uint32_t bound);
/* Reverses the symbols from `start` on. */
void gs_word_reverse(gs_word *word, size_t start);
uint64_t gs_word_hash(const gs_symbol *symbols, size_t count);

/* Appends a copy of symbols[0..count) to words. */
void gs_words_add(gs_words *words, const gs_symbol *symbols, size_t count);
void gs_words_free(gs_words *words);

#endif
