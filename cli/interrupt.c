#include "cli/interrupt.h"

static gs_cancellation token;

const gs_cancellation *gs_cli_catch_interrupts(void) {
    token.signal_count = gs_catch_interrupt_signals();
    return &token;
}

bool gs_cli_is_interrupted(void) {
    return gs_is_interrupted(&token);
}

void gs_cli_exit_if_interrupted(void) {
    if (!gs_cli_is_interrupted())
        return;
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
}
