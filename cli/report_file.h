/* Reads the report.json of a run directory. */
#ifndef GS_CLI_REPORT_FILE_H
#define GS_CLI_REPORT_FILE_H

#include "base/libc/fault.h"

#include <jansson.h>

/* Returns nullptr and sets fault if the report is missing, damaged or of another format. */
json_t *gs_cli_read_report(const char *run_directory, gs_fault *fault);

#endif
