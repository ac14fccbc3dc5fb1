/* Minimizing a corpus. */
#ifndef GS_CORPUS_TOOLS_REDUCE_H
#define GS_CORPUS_TOOLS_REDUCE_H

#include "corpus_tools/observer.h"
#include "corpus_tools/stream.h"

typedef struct gs_reduction_counts {
    size_t kept_count;
    size_t assumed_timeout_count; /* entries dropped without the full timeout */
} gs_reduction_counts;

/* Copies to output_directory a small set of entries that covers every feature of the corpus: each code edge
 * with each hit count bucket, each output of each input, each transition of the observer's model and each
 * mismatch with it, and each finding by its shortest entry. */
bool gs_corpus_reduce(gs_corpus_stream *stream, gs_observer *observer, const char *output_directory,
                      gs_reduction_counts *counts, gs_fault *fault);

#endif
