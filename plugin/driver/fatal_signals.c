#include "plugin/driver/fatal_signals.h"

#include <signal.h>
#include <sys/wait.h>

static const gs_executor *observed_executor;
static void (*signal_callback)(void);

static void handle_fatal_signal(int signal_number) {
    const uint8_t *input = observed_executor->running_input;
    gs_run_outcome outcome = gs_run_outcome_from_wait_status(W_EXITCODE(0, signal_number));
    if (input)
        gs_executor_record_outcome(observed_executor, &outcome, input, observed_executor->running_input_size);
    signal_callback();
    raise(signal_number);
}

void gs_install_fatal_signal_handlers(const gs_executor *executor, void (*on_signal)(void)) {
    static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS};
    observed_executor = executor;
    signal_callback = on_signal;
    struct sigaction action = {.sa_handler = handle_fatal_signal,
                               .sa_flags = (int)(SA_ONSTACK | SA_NODEFER | SA_RESETHAND)};
    for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++)
        sigaction(fatal_signals[i], &action, nullptr);
}
