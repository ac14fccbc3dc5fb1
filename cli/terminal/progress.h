/* The progress of a command's long work, on standard error: one line that is redrawn on a terminal, and
 * sparse lines elsewhere. Work that ends within a few seconds shows nothing. A thread draws it, so it also
 * shows during a call that cannot report back. */
#ifndef GS_CLI_TERMINAL_PROGRESS_H
#define GS_CLI_TERMINAL_PROGRESS_H

#include <stdint.h>

/* Begins to show `activity`, a string literal such as "replaying entries", in place of any earlier one. */
void gs_progress_start(const char *activity);
/* total_count is 0 if it is unknown. Cheap enough to call for every item. */
void gs_progress_set_count(uint64_t done_count, uint64_t total_count);
/* Erases the line, if there is one. Call it before printing anything. */
void gs_progress_stop(void);

#endif
