/* The output directory of a corpus tool. */
#ifndef GS_CORPUS_TOOLS_OUTPUT_DIRECTORY_H
#define GS_CORPUS_TOOLS_OUTPUT_DIRECTORY_H

#include "corpus_tools/stream.h"

/* Start from {.path = ...}. */
typedef struct gs_output_directory {
    const char *path;
    bool is_open; /* everything in it is ours */
    bool is_new;
} gs_output_directory;

/* Creates the directory. It may exist if it is empty, and must be outside all corpora of stream. stream may
 * be NULL. */
bool gs_output_directory_open(gs_output_directory *directory, const gs_corpus_stream *stream,
                              gs_fault *fault);
/* Keeps what was written. */
void gs_output_directory_commit(gs_output_directory *directory);
/* Unless it was committed, removes what was written: a partial corpus looks like a whole one. */
void gs_output_directory_close(gs_output_directory *directory);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gs_output_directory, gs_output_directory_close)

/* Writes data to a file with the base name of source_path, plus a numeric suffix if that name exists. */
bool gs_output_directory_add_file(const char *output_directory, const char *source_path, const void *data,
                                  size_t size, gs_fault *fault);

#endif
