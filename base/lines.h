/* Reading text files with any line endings and an optional byte-order mark. */
#ifndef GS_BASE_LINES_H
#define GS_BASE_LINES_H

#include "base/libc/fault.h"

/* Returns bytes as UTF-8 with Unix line endings and no byte-order mark, to be freed with g_free. Fails on a
 * NUL byte, as in UTF-16. `name` appears in the error message. */
char *gs_lines_normalize(const char *bytes, size_t size, const char *name, gs_fault *fault);
/* Like gs_lines_normalize, for the file at path. */
char *gs_lines_read(const char *path, gs_fault *fault);
/* Returns the next line of *remaining, trimmed in place, and advances it. Returns NULL after the last. */
char *gs_lines_read_next(char **remaining);

#endif
