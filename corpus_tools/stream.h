/* One pass over finished corpora, word by word, in memory that does not grow with them. */
#ifndef GS_CORPUS_TOOLS_STREAM_H
#define GS_CORPUS_TOOLS_STREAM_H

#include "corpus_tools/encoding.h"
#include "corpus_tools/files.h"
#include "corpus_tools/monitor.h"

#include <jansson.h>

typedef struct gs_corpus_counts {
    uint64_t entry_count;
    uint64_t file_counts[GS_FILE_STATUS_COUNT];
    uint64_t unknown_token_count;
} gs_corpus_counts;

/* Returns a new object with the keys entries, empty, unreadable, oversized and unknown_tokens. */
json_t *gs_corpus_counts_serialize(const gs_corpus_counts *counts);

/* Valid only during the visitor call, as are the transient symbols of word. */
typedef struct gs_corpus_entry {
    const char *path;
    const gs_bytes *bytes;
    const gs_word *word;
    const gs_trace_details *details;
} gs_corpus_entry;

/* Returns false and sets fault to stop the pass. */
typedef bool gs_corpus_entry_visitor(void *context, const gs_corpus_entry *entry, gs_fault *fault);

typedef struct gs_corpus_stream {
    const char *const *paths;
    size_t path_count;
    gs_encoding encoding;
    gs_alphabet *alphabet;
    gs_corpus_monitor monitor;
    gs_corpus_counts counts; /* filled by the pass */
} gs_corpus_stream;

/* Fails unless every path exists and is in stream->encoding. Each directory is checked separately, and the
 * single files together. */
bool gs_corpus_stream_check_paths(const gs_corpus_stream *stream, gs_fault *fault);
/* Visits every entry, in the order of the file system. Fails if stream->monitor cancels it. */
bool gs_corpus_stream_visit_entries(gs_corpus_stream *stream, gs_corpus_entry_visitor *visit, void *context,
                                    gs_fault *fault);

#endif
