/* The shared memory between a runner and its client. It needs no open file descriptor, so a target may close
 * any.
 *
 * The *client* stores the whole word since the last reset here, and increments request_id. The runner's
 * *server* has run gs_init and forks one *child* at a time, which executes the steps and sets reply_id. A new
 * child replays the word from the start. If a child dies during a request, the server replies instead. The
 * semaphores only wake a process that waits for an identifier, so a child may be killed at any point.
 * Untouched pages use no physical memory. */
#ifndef GS_TARGETS_RUNNER_PROTOCOL_H
#define GS_TARGETS_RUNNER_PROTOCOL_H

#include "base/libc/limits.h"
#include "targets/host/shared_state.h"

#include <semaphore.h>
#include <sys/types.h>

enum {
    GS_RUNNER_CHANNEL_FD = 3,
    GS_RUNNER_MAX_STEPS = 1024, /* results in one reply */
    GS_RUNNER_MAX_TEXT_BYTES = 1 << 22,
    GS_RUNNER_MAX_PAYLOAD_BYTES = 1 << 26, /* total for one word */
    GS_RUNNER_MAX_COUNTERS = 1 << 24,      /* further counters share these */
};

typedef struct gs_runner_input {
    uint32_t input;
    uint32_t offset, size; /* in `payload`; offset is UINT32_MAX for a declared input */
} gs_runner_input;

typedef struct gs_runner_result {
    uint64_t store_path_hash;
    uint32_t text_end, value_count;
} gs_runner_result;

typedef struct gs_runner_channel {
    sem_t request, reply;
    _Atomic uint32_t request_id; /* the first request is to start */
    _Atomic uint32_t accepted_id, reply_id;
    _Atomic pid_t child_pid, reaped_pid; /* the children that last accepted a request, and last ended */
    _Atomic int idle_wait_status;        /* of a child that died between requests; 0 if none has */

    /* Set before the runner starts. */
    double timeout_s;
    bool use_fresh_process; /* a child serves one word */
    bool use_late_init;     /* gs_init starts threads, which a fork would lose: each child runs it */

    /* The request: execute `inputs` up to word_length, and return the results from first_index on. */
    bool needs_reset, is_recording_feedback;
    bool use_full_timeout; /* as in gs_host. The steps before first_index always have it */
    uint32_t first_index, word_length;

    /* The reply. */
    _Atomic uint32_t position; /* steps of the word that have ended; UINT32_MAX before the first */
    bool has_failure;          /* the last of those steps ended in `failure` */
    bool is_abandoned;         /* as in gs_host, for that step */
    bool has_died;             /* in the step at `position` */
    int wait_status;
    uint64_t delay_work_units; /* the sum of gs_host_get_delay_work_units */
    uint32_t counter_count;
    gs_fault fault;
    gs_failure failure;

    gs_host_shared_state host_state;

    gs_runner_result results[GS_RUNNER_MAX_STEPS];
    char text[GS_RUNNER_MAX_TEXT_BYTES];
    int32_t values[GS_RUNNER_MAX_STEPS][GS_HOST_MAX_VALUES];
    uint8_t counters[GS_RUNNER_MAX_COUNTERS];
    uint8_t payload[GS_RUNNER_MAX_PAYLOAD_BYTES];
    gs_runner_input inputs[GS_MAX_WORD_LENGTH];
} gs_runner_channel;

/* Is a child executing the latest request? */
static inline bool gs_runner_is_busy(const gs_runner_channel *channel) {
    return channel->accepted_id != channel->reply_id;
}

#endif
