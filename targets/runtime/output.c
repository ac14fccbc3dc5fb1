/* The functions of harness.h, and the wrappers of exit and abort. */
#include "targets/runtime/runtime.h"

#include <string.h>

GS_RUNTIME_STATE gs_runtime gs_runtime_instance;

#define SECTION_BOUNDS(name)                                                                                 \
    extern __attribute__((weak, visibility("hidden"))) uint8_t __start_##name[], __stop_##name[]

extern __attribute__((visibility("hidden"))) uint8_t gs_target_data[]; /* from the linker script */
SECTION_BOUNDS(gs_runtime);
SECTION_BOUNDS(__sancov_cntrs);
SECTION_BOUNDS(__sancov_pcs);

gs_runtime *gs_runtime_open(void) {
    gs_runtime_instance.version = GS_RUNTIME_VERSION;
    gs_runtime_instance.reset_mode = gs_config.reset_mode;
    gs_runtime_instance.data_start = gs_target_data;
    gs_runtime_instance.runtime_section = (gs_span){__start_gs_runtime, __stop_gs_runtime};
    gs_runtime_instance.counters = (gs_span){__start___sancov_cntrs, __stop___sancov_cntrs};
    gs_runtime_instance.pc_table = (gs_span){__start___sancov_pcs, __stop___sancov_pcs};
    gs_config.adapt(&gs_runtime_instance, gs_config.input_table_size);
    return &gs_runtime_instance;
}

void gs_runtime_run_constructors(void) {
    /* From the linker script. The arguments are those of main, which glibc also passes. */
    typedef void constructor(int argument_count, char **arguments, char **environment);
    extern __attribute__((weak, visibility("hidden"))) constructor *const gs_constructors_start[],
        *const gs_constructors_end[];
    char *empty_list[] = {nullptr};
    for (constructor *const *entry = gs_constructors_start; entry < gs_constructors_end; entry++)
        (*entry)(0, empty_list, empty_list);
    gs_runtime_open(); /* in C++, a constructor may have filled gs_inputs */
}

/* Returns the write position of the next output part and sets available_size. Returns NULL if the buffer is
 * full or, as in a constructor, not yet allocated. */
static char *begin_output_part(size_t *available_size) {
    if (!gs_runtime_instance.output || gs_runtime_instance.output_size > GS_MAX_OUTPUT_BYTES)
        return nullptr;
    if (gs_runtime_instance.output_size)
        gs_runtime_instance.output[gs_runtime_instance.output_size++] = '+';
    *available_size = GS_MAX_OUTPUT_BYTES + 1 - gs_runtime_instance.output_size;
    return gs_runtime_instance.output + gs_runtime_instance.output_size;
}

void gs_runtime_append_output(const char *text, size_t size) {
    size_t available_size = 0;
    char *part = begin_output_part(&available_size);
    if (!part)
        return;
    size = size < available_size ? size : available_size;
    memcpy(part, text, size);
    gs_runtime_instance.output_size += size;
}

void gs_runtime_format_output(const char *format, va_list arguments) {
    size_t available_size = 0, literal_length = strcspn(format, "%");
    if (!format[literal_length]) {
        gs_runtime_append_output(format, literal_length);
        return;
    }
    char *part = begin_output_part(&available_size);
    if (!part)
        return;
    int *errno_address = gs_runtime_instance.services->get_errno_address();
    int saved_errno = *errno_address;
    int size = vsnprintf(part, available_size, format, arguments);
    *errno_address = saved_errno;
    if (size > 0)
        gs_runtime_instance.output_size += (size_t)size < available_size ? (size_t)size : available_size;
}

void gs_output(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gs_runtime_format_output(format, arguments);
    va_end(arguments);
}

[[noreturn]] static void report_finding(const void *return_address, const char *format, va_list arguments) {
    gs_runtime_instance.output_size = 0;
    gs_runtime_format_output(format, arguments);
    if (gs_runtime_instance.output_size == 0)
        gs_runtime_append_output("error", strlen("error"));
    if (gs_runtime_instance.abort_step)
        gs_runtime_instance.abort_step(return_address);
    __builtin_trap();
}

void gs_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report_finding(__builtin_return_address(0), format, arguments);
}

void gs_runtime_report_finding(const void *return_address, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report_finding(return_address, format, arguments);
}

void gs_runtime_abort(const void *return_address, const char *report) {
    gs_runtime_instance.report = report;
    gs_runtime_report_finding(return_address, "crash:SIGABRT");
}

void gs_hint(unsigned slot, int64_t value) {
    gs_runtime_instance.has_hints = true;
    gs_runtime_instance.hints[slot % GS_HINT_SLOTS] = value > INT32_MAX   ? INT32_MAX
                                                      : value < INT32_MIN ? INT32_MIN
                                                                          : (int32_t)value;
}

#define WRAP_EXIT(name)                                                                                      \
    _Noreturn void __wrap_##name(int status) {                                                               \
        gs_runtime_report_finding(__builtin_return_address(0), "exit:%d", status & 0xff);                    \
    }

WRAP_EXIT(exit)
WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)
WRAP_EXIT(quick_exit)

[[noreturn]] void __wrap_abort(void) {
    gs_runtime_abort(__builtin_return_address(0), "");
}

[[noreturn]] void __wrap___stack_chk_fail(void) {
    gs_runtime_abort(__builtin_return_address(0), "*** stack smashing detected ***: terminated\n");
}

[[noreturn]] void __wrap___assert_fail(const char *expression, const char *file, unsigned line,
                                       const char *function) {
    static GS_RUNTIME_STATE char text[2048];
    snprintf(text, sizeof text, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, expression);
    gs_runtime_abort(__builtin_return_address(0), text);
}
