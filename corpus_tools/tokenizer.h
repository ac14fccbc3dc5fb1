/* The text encoding: input names between white space or commas. */
#ifndef GS_CORPUS_TOOLS_TOKENIZER_H
#define GS_CORPUS_TOOLS_TOKENIZER_H

#include "corpus_tools/trace_details.h"
#include "targets/alphabet.h"

typedef struct gs_tokenizer gs_tokenizer;

/* alphabet must outlive the tokenizer. */
gs_tokenizer *gs_tokenizer_create(gs_alphabet *alphabet);
void gs_tokenizer_destroy(gs_tokenizer *tokenizer);

/* Appends the inputs named in bytes to word. A name may contain separators: the longest match is used. Unless
 * details->is_from_fuzzer, the text may also have semicolons, comments and logged outputs. */
void gs_tokenizer_read_word(gs_tokenizer *tokenizer, const uint8_t *bytes, size_t size, gs_word *word,
                            gs_trace_details *details);
/* Appends the name of input to text, as one line. */
void gs_tokenizer_write_input(const gs_alphabet *alphabet, gs_symbol input, GString *text);

#endif
