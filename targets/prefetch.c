#include "targets/prefetch.h"

#include "targets/tree_lookup.h"

static size_t get_common_prefix_length(const gs_word *a, const gs_word *b) {
    size_t length = 0;
    while (length < MIN(a->count, b->count) && a->at[length] == b->at[length])
        length++;
    return length;
}

static int compare_lexicographically(const void *left, const void *right) {
    const gs_word *a = left, *b = right;
    size_t index = get_common_prefix_length(a, b);
    if (index == MIN(a->count, b->count))
        return (a->count > b->count) - (a->count < b->count);
    return a->at[index] < b->at[index] ? -1 : 1;
}

static int compare_longest_first(const void *left, const void *right) {
    const gs_word *a = left, *b = right;
    return a->count == b->count ? compare_lexicographically(a, b) : a->count > b->count ? -1 : 1;
}

/* In lexicographic order, a word that is a prefix of any other is a prefix of the next. */
static void remove_prefixes(gs_words *words) {
    qsort(words->at, words->count, sizeof *words->at, compare_lexicographically);
    size_t kept_count = 0;
    for (size_t i = 0; i < words->count; i++)
        if (i + 1 == words->count ||
            get_common_prefix_length(&words->at[i], &words->at[i + 1]) < words->at[i].count)
            words->at[kept_count++] = words->at[i];
    words->count = kept_count;
}

void gs_target_prefetch_batch(gs_target *target, const gs_word *words, size_t word_count) {
    gs_words batch = {}; /* borrows the words */
    for (size_t i = 0; i < word_count; i++)
        if (!target->tree || !gs_tree_has_word(target->tree, &words[i]))
            gs_push(batch, words[i]);
    if (batch.count == 0)
        return;
    if (target->tree)
        remove_prefixes(&batch);
    qsort(batch.at, batch.count, sizeof *batch.at, compare_longest_first);
    gs_target_prefetch_words(target, batch.at, batch.count);
    gs_release(batch);
}
