/* The Abbadingo format: the header "WORD_COUNT ALPHABET_SIZE", and a line "LABEL LENGTH INPUT..." a word. */
#ifndef GS_CORPUS_TOOLS_ABBADINGO_H
#define GS_CORPUS_TOOLS_ABBADINGO_H

#include <stddef.h>

bool gs_is_abbadingo_text(const char *text, size_t size);

#endif
