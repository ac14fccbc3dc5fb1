/* Ends the greystate program with status 2 and a message when an allocation fails. */
#ifndef GS_CLI_OUT_OF_MEMORY_H
#define GS_CLI_OUT_OF_MEMORY_H

/* Call it first in main. A process that is forked afterwards prints nothing, and exits with
 * GS_EXIT_OUT_OF_MEMORY for its parent to report. So does this one if `is_worker`. */
void gs_cli_handle_allocation_failures(bool is_worker);

#endif
