/* Checks that a corpus is in the expected encoding. Every byte string decodes in each encoding, so a wrong
 * choice would otherwise silently give a wrong result. */
#ifndef GS_CORPUS_TOOLS_ENCODING_DETECTION_H
#define GS_CORPUS_TOOLS_ENCODING_DETECTION_H

#include "base/cancellation.h"
#include "corpus_tools/encoding.h"

typedef enum gs_detection_result {
    GS_DETECTION_MATCH,
    GS_DETECTION_NO_ENTRIES, /* no files to sample yet, or the check was cancelled */
    GS_DETECTION_MISMATCH,   /* the fault names the correct option */
} gs_detection_result;

/* Checks `paths`, as one corpus, against encoding, using a sample of its files. */
gs_detection_result gs_corpus_detect_encoding(const char *const *paths, size_t path_count,
                                              gs_word_reader *reader, gs_encoding encoding,
                                              const gs_cancellation *cancellation, gs_fault *fault);

#endif
