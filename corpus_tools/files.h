/* The files of a corpus. Nothing here writes to one.
 *
 * A corpus is a file, or a directory with everything below it, except:
 *   - in a directory of one afl-fuzz instance, whatever is not in its queue, crashes or hangs;
 *   - a run directory inside the corpus; and of a run directory that is the corpus, what is not an input;
 *   - hidden files, READMEs, dictionaries, and a readable trace NAME.txt beside its NAME.fuzz. */
#ifndef GS_CORPUS_TOOLS_FILES_H
#define GS_CORPUS_TOOLS_FILES_H

#include "base/libc/fault.h"
#include "base/vector.h"

typedef struct gs_corpus_file {
    const char *path;
    int directory_fd; /* with `name`, for openat */
    const char *name; /* the end of path */
    bool is_regular;  /* false for a pipe, a broken link, an unreadable directory or similar */
} gs_corpus_file;

/* Returns false to stop the traversal. file is valid only during the call. */
typedef bool gs_file_visitor(void *context, const gs_corpus_file *file);

/* Calls visit for each file under path, in file system order, in memory that does not grow with their number.
 * A path that does not exist has no files. Returns false if visit stopped the traversal. */
bool gs_corpus_visit_files(const char *path, gs_file_visitor *visit, void *context);
/* Fails unless path is a readable regular file or directory. */
bool gs_corpus_check_path(const char *path, gs_fault *fault);

typedef enum gs_file_status {
    GS_FILE_MISSING, /* removed since it was listed, as when a fuzzer trims or renames it */
    GS_FILE_READ,
    GS_FILE_EMPTY,
    GS_FILE_UNREADABLE,
    GS_FILE_OVERSIZED, /* larger than GS_MAX_ENTRY_BYTES */
    GS_FILE_STATUS_COUNT,
} gs_file_status;

/* Maximum file size. No byte encodes more than one input, so every entry is within GS_MAX_WORD_LENGTH. */
enum { GS_MAX_ENTRY_BYTES = 1 << 24 };

typedef GS_VECTOR(uint8_t) gs_bytes;

/* Reads file into bytes, replacing its contents. */
gs_file_status gs_corpus_read_file(const gs_corpus_file *file, gs_bytes *bytes);

#endif
