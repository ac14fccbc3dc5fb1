/* Runs inputs through a private fork server, for an in-process fuzzer whose target cannot be reset within
 * that process. Depends only on libc. */
#ifndef GS_PLUGIN_DRIVER_FORK_CLIENT_H
#define GS_PLUGIN_DRIVER_FORK_CLIENT_H

#include "plugin/driver/fork_server.h"

enum { GS_FORK_CLIENT_MAX_INPUT_BYTES = 1 << 26 };

/* Forks the server. At most one may exist per process, and it terminates with the calling thread. */
bool gs_fork_client_start_server(gs_executor *executor, gs_fault *fault);
/* Fills slots, outcome and this process's copy of the target's counters. Returns false if the connection to
 * the server is lost. */
bool gs_fork_client_run_input(const uint8_t *data, size_t size, uint8_t *slots, gs_run_outcome *outcome);

#endif
