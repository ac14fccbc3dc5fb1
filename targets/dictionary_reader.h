/* Reading the dictionaries of afl-fuzz -x and of libFuzzer's -dict. */
#ifndef GS_TARGETS_DICTIONARY_READER_H
#define GS_TARGETS_DICTIONARY_READER_H

#include "base/libc/fault.h"

#include <glib.h>

typedef struct gs_dictionary_entry {
    char *label; /* may be empty, and need not be unique */
    GString *bytes;
} gs_dictionary_entry;

/* These return a non-empty array of gs_dictionary_entry, or NULL. */

/* `location` is FILE, FILE@LEVEL, or a directory with one token in each file. */
GArray *gs_dictionary_load(const char *location, gs_fault *fault);
/* Parses file contents, without the entries above max_level. source_name is used in error messages. */
GArray *gs_dictionary_parse(const char *bytes, size_t size, uint64_t max_level, const char *source_name,
                            gs_fault *fault);

/* Returns file contents that parse to `entries`. Free the result with g_free. */
char *gs_dictionary_serialize(const GArray *entries);

#endif
