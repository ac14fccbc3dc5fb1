/* Ctrl-C in the commands other than learn and test. Until a command has something to clean up or to print, a
 * signal keeps its default action, which is immediate in any phase. */
#ifndef GS_CLI_INTERRUPT_H
#define GS_CLI_INTERRUPT_H

#include "base/cancellation.h"

/* From now on, a signal cancels the returned token instead of ending the process. */
const gs_cancellation *gs_cli_catch_interrupts(void);
bool gs_cli_is_interrupted(void);
/* Ends the process by SIGINT if a signal was caught, so that no script takes a partial result for a whole
 * one. */
void gs_cli_exit_if_interrupted(void);

#endif
