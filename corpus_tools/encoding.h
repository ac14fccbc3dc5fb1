/* Words to bytes and back, in the encodings of a corpus. */
#ifndef GS_CORPUS_TOOLS_ENCODING_H
#define GS_CORPUS_TOOLS_ENCODING_H

#include "corpus_tools/trace_details.h"
#include "targets/alphabet.h"

typedef enum gs_encoding {
    GS_ENCODING_FUZZ,  /* that of codec.h */
    GS_ENCODING_TEXT,  /* input names, between white space or commas */
    GS_ENCODING_BYTES, /* each byte is the number that names an input */
    GS_ENCODING_RAW,   /* the declared messages, concatenated */
    GS_ENCODING_COUNT,
    GS_ENCODING_UNSPECIFIED = GS_ENCODING_COUNT, /* no --encoding: fuzz, if the corpus has the magic prefix */
} gs_encoding;

static inline gs_encoding gs_encoding_resolve_default(gs_encoding encoding) {
    return encoding == GS_ENCODING_UNSPECIFIED ? GS_ENCODING_FUZZ : encoding;
}

/* Returns the name of encoding, or NULL past the last. summary may be NULL. Usable as an option's choice
 * callback. */
const char *gs_encoding_get_name(size_t encoding, const char **summary);
/* Sets *encoding from name. A NULL name gives GS_ENCODING_UNSPECIFIED. */
bool gs_encoding_find(const char *name, gs_encoding *encoding, gs_fault *fault);

/* Appends the encoding of word to `encoded`. word may contain alphabet extensions and transient symbols.
 * GS_ENCODING_BYTES fails on an input whose name is not a number from 0 to 255, and GS_ENCODING_RAW on an
 * input with no bytes. */
bool gs_word_encode(const gs_alphabet *alphabet, gs_encoding encoding, const gs_symbol *word, size_t length,
                    GString *encoded, gs_fault *fault);
/* Like gs_word_encode, but replaces the file at path atomically. */
bool gs_word_save(const gs_alphabet *alphabet, gs_encoding encoding, const gs_symbol *word, size_t length,
                  const char *path, gs_fault *fault);

/* Decodes files over one alphabet, which must outlive the reader and may be extended. */
typedef struct gs_word_reader gs_word_reader;

gs_word_reader *gs_word_reader_create(gs_alphabet *alphabet);
void gs_word_reader_destroy(gs_word_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_word_reader, gs_word_reader_destroy)

/* Decodes the contents of the file at path into word, replacing its contents. word may contain transient
 * symbols, which the caller releases with gs_alphabet_clear_transients. Bytes that start with the magic
 * prefix are decoded as fuzz, regardless of encoding. The result is valid until the reader's next use. */
const gs_trace_details *gs_word_reader_decode_file(gs_word_reader *reader, gs_encoding encoding,
                                                   const char *path, const uint8_t *bytes, size_t size,
                                                   gs_word *word);
/* The same for bytes that a fuzzer generated. Returns the number of unknown tokens skipped. */
size_t gs_word_reader_decode(gs_word_reader *reader, gs_encoding encoding, const uint8_t *bytes, size_t size,
                             gs_word *word);
/* Returns the fraction of bytes, from 0 to 1, that is well-formed in encoding. */
double gs_word_reader_score_encoding(gs_word_reader *reader, gs_encoding encoding, const uint8_t *bytes,
                                     size_t size);

#endif
