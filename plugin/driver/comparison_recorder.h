/* Records the operands of a target's comparisons: SanitizerCoverage's callbacks for integers, and libc's
 * functions for memory and strings. The hooks have no context parameter, so a process has one recorder.
 * Depends only on libc. */
#ifndef GS_PLUGIN_DRIVER_COMPARISON_RECORDER_H
#define GS_PLUGIN_DRIVER_COMPARISON_RECORDER_H

#include "plugin/shared_model/comparison_log.h"

/* Call once, after the target is loaded. */
[[nodiscard]] bool gs_comparison_recorder_open(gs_comparison_log *log, gs_fault *fault);
/* Appends comparisons to the log until gs_comparison_recorder_stop. */
void gs_comparison_recorder_start(void);
/* Does nothing if the recorder is not started. */
void gs_comparison_recorder_stop(void);

#endif
