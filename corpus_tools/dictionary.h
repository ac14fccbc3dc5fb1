/* Dictionaries for afl-fuzz -x and libFuzzer's -dict. Results are freed with g_free. */
#ifndef GS_CORPUS_TOOLS_DICTIONARY_H
#define GS_CORPUS_TOOLS_DICTIONARY_H

#include "corpus_tools/encoding.h"

/* Returns a dictionary of the messages of the alphabet extensions, or NULL if there are none. */
char *gs_dictionary_format_extensions(const gs_alphabet *alphabet);
/* Returns a dictionary of every input in `encoding`, and of the messages of those that carry bytes. Returns
 * NULL if gs_word_encode fails. */
char *gs_dictionary_format_inputs(const gs_alphabet *alphabet, gs_encoding encoding, gs_fault *fault);

#endif
