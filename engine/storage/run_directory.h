/* Exclusive access to a run directory. One process at a time locks it, and an earlier run is never
 * overwritten. */
#ifndef GS_ENGINE_STORAGE_RUN_DIRECTORY_H
#define GS_ENGINE_STORAGE_RUN_DIRECTORY_H

#include "base/libc/fault.h"

#include <jansson.h>

typedef struct gs_run_directory {
    const char *path;
    int lock_fd;     /* locked until the last process that inherited it exits */
    bool is_created; /* the directory did not exist before */
    bool is_resumed; /* it contains an earlier run */
} gs_run_directory;

bool gs_run_directory_acquire(gs_run_directory *directory, const char *path, bool should_resume,
                              gs_fault *fault);
/* Also keeps disk space in reserve for gs_run_directory_write_last_report. */
bool gs_run_directory_write_report(const gs_run_directory *directory, const json_t *report, gs_fault *fault);
/* Writes the report into the reserved space if the disk is full, and gives that space up. */
bool gs_run_directory_write_last_report(const gs_run_directory *directory, const json_t *report,
                                        gs_fault *fault);
/* Makes `report` that of a run that has failed with `fault`. */
void gs_report_set_failure(json_t *report, const gs_fault *fault);
/* Returns the state count in the report in `path` if its verdict is `exhaustive`, and otherwise 0. */
uint32_t gs_run_directory_read_proven_state_count(const char *path);
/* Removes the files of findings and the fuzzers' crashes and guides, which encode inputs by their index. */
void gs_run_directory_remove_findings(const char *path);
/* Removes the files created for a new run that never started, so that the command can be repeated. */
void gs_run_directory_roll_back(const gs_run_directory *directory);

#endif
