/* Error and finding messages of the fuzzer entry points. */
#ifndef GS_PLUGIN_ENTRY_ERROR_REPORTING_H
#define GS_PLUGIN_ENTRY_ERROR_REPORTING_H

#include "plugin/mutator/sidecar_learner.h"
#include "targets/host/host.h"

/* Prints the message and exits with status 2. */
[[noreturn]] void gs_exit_with_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints label with non-printable bytes escaped, because the target controls its contents. */
void gs_print_finding(const char *label, size_t size);
/* Prints the finding that host holds, and aborts. */
[[noreturn]] void gs_abort_with_finding(const gs_host *host);
/* Prints a message if the sidecar learner has failed. */
void gs_report_sidecar_failure(gs_sidecar_learner *sidecar);

#endif
