/* A cancellation token: the one way in which --time and signals reach every phase of a command.
 *
 * Whoever waits or loops for long calls gs_is_cancelled at least ten times a second. A NULL token is never
 * cancelled. */
#ifndef GS_BASE_CANCELLATION_H
#define GS_BASE_CANCELLATION_H

#include <glib.h>
#include <signal.h>

/* Start from {}. */
typedef struct gs_cancellation {
    gint64 deadline_us; /* by g_get_monotonic_time; 0 for none */
    /* Counts signals; may be NULL. The token is cancelled while the count exceeds handled_signal_count. */
    const volatile sig_atomic_t *signal_count;
    sig_atomic_t handled_signal_count;
} gs_cancellation;

static inline bool gs_is_interrupted(const gs_cancellation *token) {
    return token && token->signal_count && *token->signal_count > token->handled_signal_count;
}

static inline bool gs_is_cancelled(const gs_cancellation *token) {
    return gs_is_interrupted(token) ||
           (token && token->deadline_us && g_get_monotonic_time() >= token->deadline_us);
}

/* Counts SIGINT, SIGTERM and SIGHUP (unless it is ignored, as under nohup) from now on, in this process and
 * those that it forks. Returns the counter. Only cli/ calls it. */
const volatile sig_atomic_t *gs_catch_interrupt_signals(void);
/* Returns that counter, which stays 0 in a process that does not catch the signals. */
const volatile sig_atomic_t *gs_get_signal_count(void);

#endif
