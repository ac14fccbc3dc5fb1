/* The Unicode forms of white space and quotes that editors and web pages leave in typed text. */
#ifndef GS_BASE_TYPOGRAPHY_H
#define GS_BASE_TYPOGRAPHY_H

#include <glib.h>

/* A *blank* is white space, including a no-break space, or an invisible format character, such as a
 * zero-width space or a byte-order mark. Returns the first position in [cursor, end) that has no blank. */
const char *gs_skip_blanks(const char *cursor, const char *end);
/* Removes the trailing blanks of text in place, and returns the position after its leading blanks. */
char *gs_trim_blanks(char *text);

typedef struct gs_quote {
    char ascii_form; /* " or ', or NUL if there is no quote */
    size_t size;
} gs_quote;

/* Returns the straight or typographic quote at cursor. */
gs_quote gs_read_quote(const char *cursor, const char *end);

/* Returns a copy of bytes with ASCII spaces and quotes in place of the others, and no format characters. */
GString *gs_normalize_typography(const char *bytes, size_t size);

#endif
