/* Alphabet extension from messages that a fuzzer has mutated.
 *
 * A message is *equivalent* to an input if both give the same outputs in every test context, ignoring input
 * reflection. A message that is equivalent to no input, is not a no-op, and is not a concatenation of two
 * messages is minimized and added to the alphabet. Only the target's outputs decide this, so a wrong
 * hypothesis can cause a false negative but never a false positive. */
#ifndef GS_ORACLE_CORPUS_ALPHABET_EXTENSION_H
#define GS_ORACLE_CORPUS_ALPHABET_EXTENSION_H

#include "oracle/corpus/test_context.h"

enum {
    GS_MAX_EXTENSION_INPUT_COUNT = 32,     /* each added input adds a column to the model */
    GS_MAX_EXTENSION_MESSAGE_BYTES = 4096, /* a longer message is not classified */
};

/* Replaces each transient symbol of word with equivalent alphabet inputs, extending the alphabet if
 * necessary. Truncates word before the first symbol that has no replacement. */
void gs_resolve_transient_symbols(gs_test_contexts *contexts, gs_word *word);

#endif
