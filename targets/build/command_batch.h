/* Runs independent commands on all processors. */
#ifndef GS_TARGETS_BUILD_COMMAND_BATCH_H
#define GS_TARGETS_BUILD_COMMAND_BATCH_H

#include "base/libc/fault.h"

#include <glib.h>

typedef GPtrArray gs_command_batch;

/* Release the result with g_ptr_array_unref. */
gs_command_batch *gs_command_batch_create(void);
/* Takes ownership of arguments and error_prefix, which are as for gs_run_subprocess. */
void gs_command_batch_add(gs_command_batch *batch, GPtrArray *arguments, char *error_prefix);
/* On failure, fault describes the first command of the batch that failed. */
bool gs_command_batch_run(gs_command_batch *batch, gs_fault *fault);

#endif
