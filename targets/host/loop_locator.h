/* Finds the loop that a running step does not leave, whichever instruction a timer interrupts.
 *
 * An *observation* puts one-shot breakpoints in the functions on the stack, and lets the step run on at full
 * speed. The outermost frame that resumes meanwhile contains the loop, and the breakpoints that are hit in it
 * are the loop's blocks. They vary with the data, but always include the header, which dominates the others.
 *
 * Every function is async-signal-safe, and needs GS_TIMER_SIGNAL not to interrupt it. */
#ifndef GS_TARGETS_HOST_LOOP_LOCATOR_H
#define GS_TARGETS_HOST_LOOP_LOCATOR_H

#include "targets/host/image.h"

#include <stdatomic.h>

/* Start from {.image}. */
typedef struct gs_loop_locator {
    const gs_image *image;
    bool is_observing;
    atomic_flag lock; /* the target's other threads may hit breakpoints too */
    gs_stack_trace stack;
    gs_span functions[GS_MAX_STACK_FRAMES]; /* of each frame */
    const uint8_t *interrupted_address;
    struct gs_code_byte *code_bytes; /* one for each byte of image->code; mapped during an observation */
} gs_loop_locator;

/* Call it from a signal handler that interrupted the step at program_counter. Does nothing if the code cannot
 * be patched. */
void gs_loop_locator_start(gs_loop_locator *locator, const uint8_t *program_counter);
/* Returns true if the trap at `address` was a breakpoint. Execution must then resume at that address. */
bool gs_loop_locator_handle_trap(gs_loop_locator *locator, uint8_t *address);
/* Removes the breakpoints. Returns the location of the loop, or 0 if there was no observation. */
uint64_t gs_loop_locator_stop(gs_loop_locator *locator);

#endif
