/* Decides when a call of the target ends in a timeout, and where.
 *
 * A periodic timer on CPU time, in user and kernel mode, covers steps that spin. A learner repeats a hang
 * thousands of times, so a step that outlasts the shortened timeout is observed, and is ended if it is in a
 * loop that has had the full timeout.
 *
 * A wall-clock timer covers steps that block. A signal makes a sleep return early, so that timer expires only
 * after the full timeout. */
#include "targets/host/instance.h"

#include <errno.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    TICK_INTERVAL_US = 2000, /* the kernel rounds it up to its own tick */
    MIN_SHORTENED_TICKS = 2,
    OBSERVATION_DIVISOR = 8, /* after the full timeout, the loop is observed for this fraction of it */
    /* The wall-clock timer may be late by this fraction, so that few steps need to set it. */
    WALL_SLACK_DIVISOR = 16,
    WALL_RETRY_INTERVAL_NS = 10'000'000,
    COARSE_CLOCK_ERROR_US = 10'000,
};

static const uint8_t syscall_instruction[] = {0x0f, 0x05};

static int64_t convert_to_us(double seconds) {
    constexpr double max_seconds = 1e9;
    return (int64_t)((seconds < max_seconds ? seconds : max_seconds) * 1e6);
}

static bool has_timeout(const gs_host_instance *instance) {
    return instance->options.use_signal_handlers && instance->options.timeout_s > 0;
}

static void set_tick_interval(long interval_us) {
    struct timeval period = {.tv_usec = interval_us};
    setitimer(ITIMER_PROF, &(struct itimerval){period, period}, nullptr);
}

void gs_timeout_start_timers(gs_host_instance *instance) {
    if (!has_timeout(instance))
        return;
    set_tick_interval(TICK_INTERVAL_US);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = GS_TIMER_SIGNAL};
    event._sigev_un._tid = gettid();
    gs_step_timer *timer = &instance->timer;
    timer->wall_expiry_us = 0;
    timer->has_wall_timer =
        !instance->is_self_contained && timer_create(CLOCK_MONOTONIC, &event, &timer->wall_timer) == 0;
}

void gs_timeout_stop_wall_timer(gs_host_instance *instance) {
    if (instance->timer.has_wall_timer)
        timer_delete(instance->timer.wall_timer);
}

void gs_timeout_stop_ticks(void) {
    set_tick_interval(0);
}

/* An expiry_us of 0 disarms the timer. */
static void set_wall_timer(gs_step_timer *timer, int64_t expiry_us) {
    timer->wall_expiry_us = expiry_us;
    struct itimerspec setting = {.it_interval.tv_nsec = WALL_RETRY_INTERVAL_NS,
                                 .it_value = {expiry_us / 1'000'000, expiry_us % 1'000'000 * 1000}};
    timer_settime(timer->wall_timer, TIMER_ABSTIME, &setting, nullptr);
}

void gs_timeout_start_wall_clock(gs_host_instance *instance) {
    gs_step_timer *timer = &instance->timer;
    if (!timer->has_wall_timer)
        return;
    double factor = instance->call_kind == GS_CALL_STEP ? 1 : GS_SETUP_TIMEOUT_FACTOR;
    int64_t timeout_us = convert_to_us(factor * instance->options.timeout_s);
    timer->start_time_us = gs_read_clock_us(CLOCK_MONOTONIC_COARSE);
    int64_t earliest_us = timer->start_time_us + COARSE_CLOCK_ERROR_US + timeout_us;
    int64_t latest_us = earliest_us + timeout_us / WALL_SLACK_DIVISOR;
    if (timer->wall_expiry_us < earliest_us || timer->wall_expiry_us > latest_us)
        set_wall_timer(timer, latest_us);
}

static bool is_known_hang(const gs_hang_history *hangs, uint64_t location) {
    for (size_t i = 0; i < hangs->location_count && i < GS_MAX_HANG_LOCATIONS; i++)
        if (hangs->locations[i] == location)
            return true;
    return false;
}

static gs_timer_decision record_timeout(gs_hang_history *hangs, uint64_t location) {
    if (location && !is_known_hang(hangs, location))
        hangs->locations[hangs->location_count++ % GS_MAX_HANG_LOCATIONS] = location;
    return (gs_timer_decision){.status = GS_STEP_TIMEOUT, .location = location};
}

uint32_t gs_timeout_get_shortened_ticks(const gs_host_instance *instance) {
    return MIN_SHORTENED_TICKS + GS_SHORTENED_TIMEOUT_FACTOR * instance->shared->hangs.max_step_ticks;
}

/* A breakpoint is fatal, or confuses the target, unless the host's handler receives it. */
static bool can_receive_traps(const ucontext_t *context) {
    struct sigaction trap_action, timer_action;
    return !sigismember(&context->uc_sigmask, SIGTRAP) && sigaction(SIGTRAP, nullptr, &trap_action) == 0 &&
           sigaction(GS_TIMER_SIGNAL, nullptr, &timer_action) == 0 &&
           trap_action.sa_sigaction == timer_action.sa_sigaction;
}

static void start_observation(gs_host_instance *instance, const ucontext_t *context) {
    gs_hang_history *hangs = &instance->shared->hangs;
    if (hangs->are_breakpoints_refused || !can_receive_traps(context))
        return;
    hangs->has_breakpoints = true;
    gs_loop_locator_start(&instance->loop_locator, gs_get_program_counter(context));
}

static uint64_t stop_observation(gs_host_instance *instance) {
    uint64_t location = gs_loop_locator_stop(&instance->loop_locator);
    instance->shared->hangs.has_breakpoints = false;
    return location;
}

/* Each observation is longer than the last, so that one covers a whole iteration of a slow loop. */
static gs_timer_decision check_shortened_timeout(gs_host_instance *instance, const ucontext_t *context) {
    uint32_t tick_count = instance->host.tick_count;
    if (instance->host.use_full_timeout || instance->shared->hangs.location_count == 0 ||
        tick_count < instance->timer.next_observation_tick)
        return (gs_timer_decision){};
    uint64_t location = stop_observation(instance);
    if (is_known_hang(&instance->shared->hangs, location))
        return (gs_timer_decision){.status = GS_STEP_ASSUMED_TIMEOUT, .location = location};
    start_observation(instance, context);
    instance->timer.next_observation_tick = tick_count + tick_count / 2;
    return (gs_timer_decision){};
}

/* The last observation starts after the timeout, when the step has left its finite loops. */
static gs_timer_decision observe_final_loop(gs_host_instance *instance, const ucontext_t *context,
                                            int64_t cpu_time_us) {
    gs_step_timer *timer = &instance->timer;
    if (timer->final_cpu_time_us == 0) {
        stop_observation(instance);
        start_observation(instance, context);
        timer->final_cpu_time_us =
            cpu_time_us + 1 + convert_to_us(instance->options.timeout_s) / OBSERVATION_DIVISOR;
    }
    return cpu_time_us < timer->final_cpu_time_us
               ? (gs_timer_decision){}
               : record_timeout(&instance->shared->hangs, stop_observation(instance));
}

static gs_timer_decision handle_tick(gs_host_instance *instance, const ucontext_t *context) {
    gs_step_timer *timer = &instance->timer;
    int64_t cpu_time_us = gs_read_clock_us(CLOCK_THREAD_CPUTIME_ID);
    if (instance->host.tick_count++ == 0) {
        timer->start_cpu_time_us = cpu_time_us;
        timer->final_cpu_time_us = 0;
        timer->next_observation_tick = gs_timeout_get_shortened_ticks(instance);
    }
    const gs_host_options *options = &instance->options;
    if ((timer->tick_limit && instance->host.tick_count > timer->tick_limit) ||
        (options->is_cancelled && options->is_cancelled(options->cancellation_context)))
        return (gs_timer_decision){.status = GS_STEP_ASSUMED_TIMEOUT, .is_abandoned = true};
    double factor = instance->call_kind == GS_CALL_SETUP ? GS_SETUP_TIMEOUT_FACTOR : 1;
    bool is_overdue = cpu_time_us - timer->start_cpu_time_us >= convert_to_us(factor * options->timeout_s);
    if (instance->call_kind != GS_CALL_STEP)
        return (gs_timer_decision){.status = is_overdue ? GS_STEP_TIMEOUT : GS_STEP_OK};
    return is_overdue ? observe_final_loop(instance, context, cpu_time_us)
                      : check_shortened_timeout(instance, context);
}

/* Before it runs a handler, the kernel makes a blocked call return EINTR, or rewinds to repeat it. In the
 * second case RCX still holds the address after the call. */
static bool was_blocked(const ucontext_t *context) {
    const uint8_t *program_counter = gs_get_program_counter(context);
    const uint8_t *return_address = (const uint8_t *)context->uc_mcontext.gregs[REG_RCX];
    bool has_failed = return_address == program_counter && context->uc_mcontext.gregs[REG_RAX] == -EINTR;
    return (has_failed || return_address == program_counter + sizeof syscall_instruction) &&
           memcmp(return_address - sizeof syscall_instruction, syscall_instruction,
                  sizeof syscall_instruction) == 0;
}

static gs_timer_decision handle_blocked_call(gs_host_instance *instance, bool has_had_full_timeout) {
    gs_hang_history *hangs = &instance->shared->hangs;
    uint64_t location = gs_image_locate_caller(&instance->image);
    if (has_had_full_timeout) {
        hangs->has_blocked = true;
        return record_timeout(hangs, location);
    }
    return (gs_timer_decision){.status = GS_STEP_ASSUMED_TIMEOUT,
                               .location = location,
                               .is_abandoned =
                                   instance->host.use_full_timeout || !is_known_hang(hangs, location)};
}

void gs_timeout_handle_idle_signal(gs_host_instance *instance, const siginfo_t *info) {
    if (info->si_code == SI_TIMER && instance->timer.has_wall_timer)
        set_wall_timer(&instance->timer, 0);
}

gs_timer_decision gs_timeout_handle_signal(gs_host_instance *instance, const siginfo_t *info,
                                           const ucontext_t *context) {
    if (!has_timeout(instance) || gs_is_report_in_progress(instance->shared))
        return (gs_timer_decision){};
    if (info->si_code == SI_KERNEL)
        return handle_tick(instance, context);
    return was_blocked(context) ? handle_blocked_call(instance, info->si_code == SI_TIMER)
                                : (gs_timer_decision){};
}

void gs_timeout_end_call(gs_host_instance *instance) {
    if (instance->loop_locator.is_observing)
        stop_observation(instance);
    if (instance->call_kind != GS_CALL_STEP || gs_is_timeout(instance->host.status))
        return;
    gs_hang_history *hangs = &instance->shared->hangs;
    /* One tick can fall in a step of any length. */
    if (instance->host.tick_count > 1 && instance->host.tick_count > hangs->max_step_ticks)
        hangs->max_step_ticks = instance->host.tick_count;
    if (!instance->timer.has_wall_timer)
        return;
    /* The time that a sanitizer takes to symbolize its report is no part of the step. */
    int64_t end_time_us = instance->timer.failure_time_us >= instance->timer.start_time_us
                              ? instance->timer.failure_time_us
                              : gs_read_clock_us(CLOCK_MONOTONIC_COARSE);
    int64_t duration_us = end_time_us - instance->timer.start_time_us;
    if (duration_us > hangs->max_step_time_us)
        hangs->max_step_time_us = duration_us;
}
