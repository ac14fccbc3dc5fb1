/* The part of a target's state that belongs to the thread, which it shares with the host: errno and the
 * floating-point environment. */
#ifndef GS_TARGETS_HOST_THREAD_STATE_H
#define GS_TARGETS_HOST_THREAD_STATE_H

#include "targets/host/image.h"

typedef struct gs_float_environment {
    uint16_t sse_state; /* MXCSR */
    uint16_t x87_state; /* exception masks and flags, precision and rounding mode */
} gs_float_environment;

typedef struct gs_thread_state {
    int error_number;
    gs_float_environment float_environment;
} gs_thread_state;

/* Returns the current modes, with no exception flag set. */
gs_float_environment gs_get_initial_float_environment(void);
/* Installs `environment`, and returns the previous one. */
gs_float_environment gs_swap_float_environment(gs_float_environment environment);

/* For an object that imports only stateless functions. A false positive costs only concrete states. */
bool gs_can_read_errno(const gs_image *image);

#endif
