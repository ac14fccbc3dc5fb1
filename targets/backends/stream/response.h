/* Converts the response of a program or server to an output name.
 *
 * One format applies to every response of a target. It follows from the options and the inputs, never from a
 * response, so all instances of a target agree on it. */
#ifndef GS_TARGETS_BACKENDS_STREAM_RESPONSE_H
#define GS_TARGETS_BACKENDS_STREAM_RESPONSE_H

#include "targets/alphabet.h"

#include <glib.h>

#define GS_CLOSED_LABEL "(closed)"

/* Initialize with {}, and set is_binary. */
typedef struct gs_response_format {
    bool is_binary;
    GRegex *pattern;      /* --classify, or NULL */
    bool is_byte_pattern; /* it matches the bytes of a binary response, not their hexadecimal digits */
} gs_response_format;

/* Returns true if at least half of the declared inputs are not text in any ASCII-compatible encoding. */
bool gs_response_is_binary_protocol(const gs_alphabet *alphabet);
bool gs_response_format_set_pattern(gs_response_format *format, const char *pattern, gs_fault *fault);
void gs_response_format_clear(gs_response_format *format);

/* Overwrites `name` with the lines of a text response, joined by '+', or with a binary response in
 * hexadecimal. format->pattern reduces either to the first match, or to that match's groups. Without a match,
 * equal names mean equal responses, except for blank lines and white space at line ends in text. `name` is
 * valid UTF-8, and is empty if `size` is 0. */
void gs_response_format_name(const gs_response_format *format, const char *bytes, size_t size, GString *name);

/* Returns a static string that differs between formats that spell outputs differently. */
const char *gs_response_format_get_id(const gs_response_format *format);
/* Returns true if each response that has the output `name` in a journal of format 1 has the same output in
 * the format of format_id. */
bool gs_response_is_format_1_name_valid(const char *format_id, const char *name);

/* Returns true for UTF-8 without control characters other than CR, LF, tab and ESC. */
bool gs_response_is_text(const char *bytes, size_t size);

#endif
