#include "model/word.h"

#include <xxhash.h>

void gs_word_free(gs_word *word) {
    gs_release(*word);
}

bool gs_word_is_in_range(const gs_word *word, uint32_t bound) {
    for (size_t i = 0; i < word->count; i++)
        if (word->at[i] >= bound)
            return false;
    return true;
}

void gs_word_reverse(gs_word *word, size_t start) {
    for (size_t low = start, high = word->count; low + 1 < high; low++, high--) {
        gs_symbol symbol = word->at[low];
        word->at[low] = word->at[high - 1];
        word->at[high - 1] = symbol;
    }
}

uint64_t gs_word_hash(const gs_symbol *symbols, size_t count) {
    return XXH3_64bits(symbols, count * sizeof *symbols);
}

void gs_words_add(gs_words *words, const gs_symbol *symbols, size_t count) {
    gs_word copy = {};
    gs_word_append(&copy, symbols, count);
    gs_push(*words, copy);
}

void gs_words_free(gs_words *words) {
    for (size_t i = 0; i < words->count; i++)
        gs_word_free(&words->at[i]);
    gs_release(*words);
}
