/* The raw encoding: the declared messages one after another, as in a seed of AFLNet. */
#ifndef GS_CORPUS_TOOLS_RAW_DECODER_H
#define GS_CORPUS_TOOLS_RAW_DECODER_H

#include "corpus_tools/trace_details.h"
#include "targets/alphabet.h"

typedef struct gs_raw_decoder gs_raw_decoder;

/* alphabet must outlive the decoder. */
gs_raw_decoder *gs_raw_decoder_create(const gs_alphabet *alphabet);
void gs_raw_decoder_destroy(gs_raw_decoder *decoder);

/* Appends the longest message at each position to word. A run of other bytes is one unknown token. */
void gs_raw_decoder_read_word(const gs_raw_decoder *decoder, const uint8_t *bytes, size_t size, gs_word *word,
                              gs_trace_details *details);

#endif
