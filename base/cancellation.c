#include "base/cancellation.h"

static volatile sig_atomic_t signal_count;

static void count_signal(int) {
    signal_count++;
}

const volatile sig_atomic_t *gs_get_signal_count(void) {
    return &signal_count;
}

const volatile sig_atomic_t *gs_catch_interrupt_signals(void) {
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    /* The handler of a step's timer may not return. Nested in this one, it would discard the signal. */
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    struct sigaction hangup_action;
    if (sigaction(SIGHUP, nullptr, &hangup_action) == 0 && hangup_action.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, nullptr);
    return &signal_count;
}
