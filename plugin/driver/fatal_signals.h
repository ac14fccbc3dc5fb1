/* Records the crashes that the host does not convert into findings, such as one on another thread, in a
 * process that runs the target itself. Depends only on libc. */
#ifndef GS_PLUGIN_DRIVER_FATAL_SIGNALS_H
#define GS_PLUGIN_DRIVER_FATAL_SIGNALS_H

#include "plugin/driver/executor.h"

/* Call once, before gs_executor_open: the host forwards a signal to the handler that preceded its own. A
 * fatal signal is recorded if executor is running an input. Then on_signal is called, and if it returns, the
 * process terminates by that signal. */
void gs_install_fatal_signal_handlers(const gs_executor *executor, void (*on_signal)(void));

#endif
