/* Word wrapping at the terminal's width. */
#ifndef GS_CLI_TERMINAL_WORD_WRAP_H
#define GS_CLI_TERMINAL_WORD_WRAP_H

#include <stdio.h>

/* Prints `heading`, then `text` from column `indent`, wrapped at spaces. If `stream` is not a terminal,
 * nothing is wrapped, so that a search of the output matches whole sentences. */
void gs_print_wrapped_text(FILE *stream, const char *heading, int indent, const char *text);

#endif
