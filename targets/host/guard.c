/* Runs target code so that a crash, an exit or a hang is returned as a finding. Signal handlers are
 * process-wide, so this file has global state. */
#include "targets/host/instance.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) thread_local

enum {
    STACK_OVERFLOW_MARGIN_BYTES = 1 << 16, /* a fault this close to the stack pointer is a stack overflow */
    MAX_CRASH_LABEL_BYTES = 128,
};

/* The type of glibc's __abort_msg, which holds the last fatal message for the sake of core dumps. */
typedef struct abort_message {
    unsigned size;
    char text[];
} abort_message;

static const int handled_signals[] = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
                                      SIGTRAP, SIGABRT, SIGSYS, GS_TIMER_SIGNAL};
enum { HANDLED_SIGNAL_COUNT = sizeof handled_signals / sizeof *handled_signals };

static THREAD_LOCAL gs_host_instance *volatile running_instance;
static THREAD_LOCAL bool is_host_thread;
static THREAD_LOCAL bool is_capturing_report; /* a sanitizer's output goes to the pending failure */
static THREAD_LOCAL bool is_locating_crash;
/* The latest object that can start threads. Every thread but the host's is taken to be one of them. */
static gs_host_instance *threaded_instance;
static struct sigaction previous_actions[HANDLED_SIGNAL_COUNT];
static unsigned handler_ref_count;
static bool is_forked_child, has_forked; /* since the start of the latest call */
static pid_t host_pid, host_thread_id;
static abort_message *const *glibc_abort_message;

const char *__asan_get_report_description(void) __attribute__((weak));
void __ubsan_get_current_report_data(const char **kind, const char **message, const char **file,
                                     unsigned *line, unsigned *column, char **address) __attribute__((weak));
void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak));
void __sanitizer_print_stack_trace(void) __attribute__((weak));

/* Returns the instance whose code this thread is running, or NULL. */
static gs_host_instance *get_current_instance(void) {
    return running_instance || is_host_thread ? running_instance : threaded_instance;
}

/* Ending a call */

/* The label is in runtime->output. */
[[noreturn]] static void end_call(gs_host_instance *instance, gs_step_status status) {
    running_instance = nullptr; /* otherwise the next tick could re-enter this function */
    instance->host.status = status;
    instance->host.output_size = instance->runtime->output_size;
    if (instance->options.on_finding && !instance->host.is_abandoned)
        instance->options.on_finding(&instance->host);
    _longjmp(instance->jump_buffer, 1);
}

static void unblock_signal(int signal_number) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, signal_number);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

/* Call it in place of end_call if a signal handler may be running. */
[[noreturn]] static void end_call_from_handler(gs_host_instance *instance, gs_step_status status) {
    running_instance = nullptr;
    unblock_signal(GS_TIMER_SIGNAL);
    end_call(instance, status);
}

/* Gives the target's parent process the wait status that it would get natively. */
[[noreturn]] static void terminate_child(int signal_number) {
    if (signal_number) {
        signal(signal_number, SIG_DFL);
        unblock_signal(signal_number);
        raise(signal_number);
    }
    _exit(1);
}

/* Ends whatever crashed: a child process, the call, or another thread, which leaves the rest to the call. */
[[noreturn]] static void deliver_failure(gs_host_instance *instance, int signal_number) {
    if (is_forked_child)
        terminate_child(signal_number);
    if (running_instance) {
        running_instance = nullptr;
        gs_failure_take(instance);
        end_call_from_handler(instance, GS_STEP_FINDING);
    }
    tgkill(host_pid, host_thread_id, GS_TIMER_SIGNAL);
    for (;;)
        pause();
}

[[noreturn]] static void complete_failure(gs_host_instance *instance, int signal_number) {
    if (is_capturing_report)
        gs_failure_cache_report(instance->shared);
    is_capturing_report = false;
    instance->shared->pending_stage = GS_FAILURE_COMPLETE;
    deliver_failure(instance, signal_number);
}

/* Returns only if this is the first crash, which later ones may be effects of. */
static void begin_crash(gs_host_instance *instance, const char *prefix, const char *kind, uint64_t location,
                        int signal_number) {
    char label[MAX_CRASH_LABEL_BYTES];
    snprintf(label, sizeof label, "%s%s", prefix, kind);
    instance->timer.failure_time_us = gs_read_clock_us(CLOCK_MONOTONIC_COARSE);
    if (!gs_failure_begin(instance->shared, label, strlen(label), location))
        deliver_failure(instance, signal_number);
}

/* gs_error, exit, abort and assert */

/* Returns the status in a label of the form exit:N, or -1. */
static int parse_exit_status(const char *label, size_t size) {
    char exit_label[sizeof "exit:255"];
    for (int status = 0; status <= UINT8_MAX; status++)
        if ((size_t)snprintf(exit_label, sizeof exit_label, "exit:%d", status) == size &&
            memcmp(label, exit_label, size) == 0)
            return status;
    return -1;
}

[[noreturn]] static void abort_thread_or_child(gs_host_instance *instance, uint64_t location,
                                               const char *report) {
    static const char abort_label[] = "crash:SIGABRT";
    const char *label = instance->runtime->output;
    size_t label_size = instance->runtime->output_size;
    int exit_status = is_forked_child ? parse_exit_status(label, label_size) : -1;
    if (exit_status >= 0)
        _exit(exit_status);
    bool is_abort = label_size == strlen(abort_label) && memcmp(label, abort_label, label_size) == 0;
    if (!gs_failure_begin(instance->shared, label, label_size, location))
        deliver_failure(instance, is_abort ? SIGABRT : 0);
    gs_failure_append_report(instance->shared, report);
    complete_failure(instance, is_abort ? SIGABRT : 0);
}

static void abort_step(const void *return_address) {
    gs_host_instance *instance = get_current_instance();
    if (!instance)
        abort();
    uint64_t location = gs_image_locate_site(&instance->image, return_address);
    const char *report = instance->runtime->report ? instance->runtime->report : "";
    instance->runtime->report = nullptr;
    if (is_forked_child || !running_instance)
        abort_thread_or_child(instance, location, report);
    running_instance = nullptr;
    instance->host.fault_address = location;
    instance->host.report = report;
    if (!instance->is_self_contained)
        gs_failure_take(instance); /* a child's crash is the cause of its parent's failure */
    end_call(instance, GS_STEP_FINDING);
}

/* Sanitizers. They call the first two hooks before they print a report, and the death callback after it. */

static void complete_sanitizer_report(void) {
    if (is_capturing_report)
        complete_failure(get_current_instance(), 0);
}

/* Returns only if the sanitizer must print the report. */
static void begin_report_capture(gs_host_instance *instance, int signal_number) {
    if (gs_failure_load_cached_report(instance->shared))
        complete_failure(instance, signal_number);
    is_capturing_report = true;
}

static void handle_sanitizer_error(const char *kind) {
    gs_host_instance *instance = get_current_instance();
    if (!instance || !instance->options.use_signal_handlers || is_capturing_report)
        return;
    begin_crash(instance, "crash:", kind, gs_image_locate_caller(&instance->image), 0);
    begin_report_capture(instance, 0);
    __sanitizer_set_death_callback(complete_sanitizer_report);
}

// NOLINTBEGIN(misc-use-internal-linkage): they override weak functions of the sanitizers
void __asan_on_error(void) {
    handle_sanitizer_error(__asan_get_report_description());
}

void __ubsan_on_report(void) {
    const char *kind = nullptr, *unused_text = nullptr;
    unsigned unused_number = 0;
    char *unused_address = nullptr;
    __ubsan_get_current_report_data(&kind, &unused_text, &unused_text, &unused_number, &unused_number,
                                    &unused_address);
    handle_sanitizer_error(kind);
}

void __sanitizer_on_print(const char *text) {
    if (is_capturing_report)
        gs_failure_append_report(get_current_instance()->shared, text);
}
// NOLINTEND(misc-use-internal-linkage)

/* Signals */

static void handle_timer_signal(const siginfo_t *info, const ucontext_t *context) {
    gs_host_instance *instance = running_instance;
    if (!instance && threaded_instance)
        gs_timeout_handle_idle_signal(threaded_instance, info);
    if (!instance || is_capturing_report)
        return;
    if (instance->shared->pending_stage == GS_FAILURE_COMPLETE)
        deliver_failure(instance, 0);
    gs_timer_decision decision = gs_timeout_handle_signal(instance, info, context);
    if (decision.status == GS_STEP_OK)
        return;
    instance->runtime->output_size =
        (size_t)snprintf(instance->runtime->output, GS_MAX_OUTPUT_BYTES, GS_HANG_LABEL);
    instance->host.fault_address = decision.location;
    instance->host.is_abandoned = decision.is_abandoned;
    end_call_from_handler(instance, decision.status);
}

static uint64_t locate_crash(const gs_image *image, const siginfo_t *info, const ucontext_t *context) {
    const uint8_t *program_counter = gs_get_program_counter(context);
    uintptr_t stack_pointer = (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
    if (info->si_signo == SIGSEGV && info->si_addr == program_counter)
        return 0; /* a jump to an invalid address cannot be unwound */
    if (info->si_signo == SIGSEGV && (uintptr_t)info->si_addr - stack_pointer + STACK_OVERFLOW_MARGIN_BYTES <
                                         2 * (uintptr_t)STACK_OVERFLOW_MARGIN_BYTES)
        return gs_image_locate_recursion(image);
    return gs_image_locate_site(image, program_counter + 1);
}

/* A corrupt stack makes the unwinder fault. The crash then has no location, but keeps its signal. */
[[noreturn]] static void handle_crash(gs_host_instance *instance, const siginfo_t *info,
                                      const ucontext_t *context) {
    static THREAD_LOCAL int signal_number;
    if (is_capturing_report)
        complete_failure(instance, info->si_signo);
    uint64_t location = 0;
    if (!is_locating_crash) {
        signal_number = info->si_signo;
        is_locating_crash = true;
        atomic_signal_fence(memory_order_seq_cst);
        location = locate_crash(&instance->image, info, context);
    }
    is_locating_crash = false;
    begin_crash(instance, "crash:SIG", sigabbrev_np(signal_number), location, signal_number);
    if (signal_number == SIGABRT && glibc_abort_message && *glibc_abort_message) {
        gs_failure_append_report(instance->shared, (*glibc_abort_message)->text);
    } else if (__asan_get_report_description && location) {
        begin_report_capture(instance, signal_number);
        __sanitizer_print_stack_trace();
    }
    complete_failure(instance, signal_number);
}

static void forward_signal(int signal_number) {
    for (size_t i = 0; i < HANDLED_SIGNAL_COUNT; i++)
        if (handled_signals[i] == signal_number)
            sigaction(signal_number, &previous_actions[i], nullptr);
    raise(signal_number);
}

/* Returns true if the host caused the fault, and the instruction can be repeated. */
static bool handle_host_fault(gs_host_instance *instance, const siginfo_t *info, ucontext_t *context) {
    if (info->si_signo == SIGSEGV)
        return info->si_code == SEGV_ACCERR && gs_memory_handle_write_fault(instance, info->si_addr);
    if (info->si_signo != SIGTRAP || info->si_code != SI_KERNEL ||
        !gs_loop_locator_handle_trap(&instance->loop_locator, gs_get_program_counter(context) - 1))
        return false;
    context->uc_mcontext.gregs[REG_RIP]--;
    return true;
}

static void handle_signal(int signal_number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    gs_host_instance *instance = get_current_instance();
    if (signal_number == GS_TIMER_SIGNAL)
        handle_timer_signal(info, context);
    else if (!instance || !instance->options.use_signal_handlers)
        forward_signal(signal_number);
    else if (!handle_host_fault(instance, info, context))
        handle_crash(instance, info, context);
    errno = saved_errno;
}

static void install_handlers(void) {
    static char signal_stack[1 << 17];
    stack_t current_stack;
    if (sigaltstack(nullptr, &current_stack) == 0 && current_stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, nullptr);
    /* Neither loading the unwinder nor looking up a symbol is safe in a signal handler. */
    void *frame = nullptr;
    backtrace(&frame, 1);
    glibc_abort_message = (abort_message *const *)dlsym(RTLD_DEFAULT, "__abort_msg");
    struct sigaction action = {.sa_sigaction = handle_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    sigaddset(&action.sa_mask, GS_TIMER_SIGNAL);
    for (size_t i = 0; i < HANDLED_SIGNAL_COUNT; i++)
        sigaction(handled_signals[i], &action, &previous_actions[i]);
}

/* Processes */

static void record_fork_in_parent(void) {
    has_forked = true;
}

static void record_fork_in_child(void) {
    is_forked_child = true;
}

static void register_fork_handlers(void) {
    pthread_atfork(nullptr, record_fork_in_parent, record_fork_in_child);
}

/* Makes this the host's process: it was forked between two calls, so not by the target. */
static void adopt_process(gs_host_instance *instance) {
    is_forked_child = false;
    is_host_thread = true;
    host_pid = getpid();
    host_thread_id = gettid();
    if (!instance->options
             .shared_state) /* a failure of the previous process belongs to no input of this one */
        instance->shared->pending_stage = GS_FAILURE_NONE;
    gs_timeout_start_timers(instance);
}

void gs_guard_open(gs_host_instance *instance) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handlers);
    instance->runtime->abort_step = abort_step;
    instance->loop_locator.image = &instance->image;
    if (instance->options.use_signal_handlers && handler_ref_count++ == 0)
        install_handlers();
    if (instance->options.use_signal_handlers && !instance->is_self_contained)
        threaded_instance = instance;
    adopt_process(instance);
}

void gs_guard_close(gs_host_instance *instance) {
    if (threaded_instance == instance)
        threaded_instance = nullptr;
    if (!is_forked_child)
        gs_timeout_stop_wall_timer(instance);
    if (instance->options.use_signal_handlers && --handler_ref_count == 0) {
        gs_timeout_stop_ticks();
        for (size_t i = 0; i < HANDLED_SIGNAL_COUNT; i++)
            sigaction(handled_signals[i], &previous_actions[i], nullptr);
    }
}

/* Calls */

/* For a call that returned. Ends it in a finding if one of the target's threads or children has crashed. */
static void check_threads_and_children(gs_host_instance *instance) {
    if (is_forked_child)
        _exit(0);            /* a child of the target must not return into the host */
    if (is_capturing_report) /* the sanitizer has recovered from the error */
        complete_failure(instance, 0);
    running_instance = nullptr;
    if (has_forked)
        gs_failure_wait_for_children(instance->shared);
    if (gs_failure_take(instance))
        end_call(instance, GS_STEP_FINDING);
}

static void swap_float_environment(gs_host_instance *instance) {
    gs_float_environment *inactive = &instance->thread_state.float_environment;
    *inactive = gs_swap_float_environment(*inactive);
}

static void run_target_code(gs_host_instance *instance, void (*function)(void), const uint8_t *data,
                            size_t size) {
    running_instance = instance;
    if (!instance->is_self_contained) {
        has_forked = false;
        swap_float_environment(instance);
        gs_timeout_start_wall_clock(instance);
    }
    errno = instance->thread_state.error_number;
    if (function)
        function();
    else
        instance->runtime->step(instance->input, data, size);
    if (instance->can_read_errno)
        instance->thread_state.error_number = errno;
    if (!instance->is_self_contained)
        check_threads_and_children(instance);
    running_instance = nullptr;
}

bool gs_guard_call_target(gs_host_instance *instance, void (*function)(void), const uint8_t *data,
                          size_t size) {
    gs_runtime *runtime = instance->runtime;
    runtime->store_path_hash = runtime->store_count = runtime->output_size = runtime->arena_work_units = 0;
    instance->host.tick_count = 0;
    instance->host.status = GS_STEP_OK;
    instance->host.is_abandoned = false;
    instance->host.report = "";
    if (is_forked_child)
        adopt_process(instance);
    if (_setjmp(instance->jump_buffer) == 0)
        run_target_code(instance, function, data, size);
    if (!instance->is_self_contained)
        swap_float_environment(instance);
    if (instance->host.tick_count || !instance->is_self_contained)
        gs_timeout_end_call(instance);
    /* Freed blocks would otherwise be state outside the snapshot. */
    if (instance->overflow_heap.mappings && instance->overflow_heap.block_count == 0)
        gs_overflow_heap_clear(&instance->overflow_heap);
    instance->host.output_size = runtime->output_size;
    return instance->host.status == GS_STEP_OK;
}
