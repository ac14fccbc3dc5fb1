#include "base/cancellation.h"
#include "tests/support/check.h"

#include <setjmp.h>

static sigjmp_buf step_start;

static void abandon_step(int) {
    siglongjmp(step_start, 1);
}

/* A process that gets no processor time receives both signals at once. */
static void an_interrupt_is_counted_if_a_timer_abandons_the_step_at_the_same_time(void **) {
    const volatile sig_atomic_t *signal_count = gs_catch_interrupt_signals();
    signal(SIGPROF, abandon_step);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGPROF);
    if (!sigsetjmp(step_start, true)) {
        sigprocmask(SIG_BLOCK, &signals, nullptr);
        raise(SIGTERM);
        raise(SIGPROF);
        sigprocmask(SIG_UNBLOCK, &signals, nullptr);
        fail_msg("SIGPROF was not delivered");
    }
    assert_int_equal(*signal_count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupt_is_counted_if_a_timer_abandons_the_step_at_the_same_time),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
