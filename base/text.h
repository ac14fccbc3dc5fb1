/* Escaping bytes from users and targets for display. Results are freed with g_free. */
#ifndef GS_BASE_TEXT_H
#define GS_BASE_TEXT_H

#include <stddef.h>

/* Returns bytes as a name: valid UTF-8 is kept, and NUL and every invalid byte become \xNN. */
char *gs_text_escape_bytes(const void *bytes, size_t size);
/* Returns text as one line that is safe for a terminal: control characters become \n, \r, \t or \xNN. */
char *gs_text_make_printable(const char *text);

/* Returns text as one argument of a shell command, quoted only if necessary. */
char *gs_text_quote_argument(const char *text);

#endif
