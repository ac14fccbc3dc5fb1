/* Formats words and commands for diagnostics. Results are safe to print on a terminal; free with g_free. */
#ifndef GS_TARGETS_DIAGNOSTICS_DIAGNOSTIC_TEXT_H
#define GS_TARGETS_DIAGNOSTICS_DIAGNOSTIC_TEXT_H

#include "targets/target.h"

char *gs_diagnostics_format_word(const gs_target *target, const gs_symbol *word, size_t length);
/* Returns the `greystate run` command that executes `word`. `options` may be NULL. */
char *gs_diagnostics_format_command(const gs_target *target, const char *options, const gs_symbol *word,
                                    size_t length);

#endif
