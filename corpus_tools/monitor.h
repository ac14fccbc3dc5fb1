/* How the caller follows and cancels a corpus tool. */
#ifndef GS_CORPUS_TOOLS_MONITOR_H
#define GS_CORPUS_TOOLS_MONITOR_H

#include "base/cancellation.h"
#include "base/libc/fault.h"

#include <stdint.h>

/* Every member is optional. */
typedef struct gs_corpus_monitor {
    const gs_cancellation *cancellation;
    void (*on_progress)(uint64_t done_count, uint64_t total_count); /* total_count is 0 if it is unknown */
} gs_corpus_monitor;

/* Reports progress. Returns false and sets fault if the work is cancelled. */
static inline bool gs_corpus_monitor_poll(const gs_corpus_monitor *monitor, uint64_t done_count,
                                          uint64_t total_count, gs_fault *fault) {
    if (monitor->on_progress)
        monitor->on_progress(done_count, total_count);
    return !gs_is_cancelled(monitor->cancellation) || gs_fault_set(fault, "the work was cancelled");
}

#endif
