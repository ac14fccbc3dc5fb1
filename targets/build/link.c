#include "targets/build/link.h"

#include "base/file.h"
#include "base/subprocess.h"
#include "targets/build/link_inputs.h"
#include "targets/build/manifest.h"
#include "targets/build/stateless_functions.h"
#include "targets/runtime/rers.h"

#define TRACE_EXTENSION "trace"
/* If the linker defined the bounds, they would keep every instrumented function linked, reachable or not. */
#define COVERAGE_SECTION(name)                                                                               \
    name " : ALIGN(8) { HIDDEN(__start_" name " = .); *(" name ") HIDDEN(__stop_" name " = .); }\n"

/* The runtime's writable sections precede the target's, so a buffer overflow in the target cannot reach
 * them. The code of the runtime and of the C++ library, with its templates, is contiguous, so that a crash in
 * it can be attributed to its caller. */
static const char layout_script[] =
    "SECTIONS { .runtime_code : { gs_runtime_code_start = .; *libruntime.a:*(.text .text.*)\n"
    "*libstdc++.a:*(.text .text.*) *" GS_EXCEPTION_HANDLER_OBJECT "(.text .text.*)\n"
    "*(.text._ZS[ast]* .text._ZNS[ast]* .text._ZN[KRO]S[ast]* .text._ZNK[RO]St* .text._ZN9__gnu_cxx*\n"
    ".text._ZNK9__gnu_cxx* .text.__clang_call_terminate) gs_runtime_code_end = .; } } INSERT AFTER .text;\n"
    "SECTIONS { gs_runtime : { *(gs_runtime) } " COVERAGE_SECTION("__sancov_cntrs") COVERAGE_SECTION(
        "__sancov_pcs") ".target_data : ALIGN(64) { HIDDEN(gs_target_data = .); *(.data) } } "
                        "INSERT AFTER .data;\n";

/* The host runs the constructors, once there is a heap. No C++ symbol may bind to a libstdc++.so in the
 * host's process, whose allocations would be outside the snapshot. */
static const char snapshot_script[] =
    "SECTIONS { .constructors : ALIGN(8) { HIDDEN(gs_constructors_start = .);\n"
    "KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array)) HIDDEN(gs_constructors_end = .); } "
    "}\n"
    "INSERT BEFORE .dynamic;\n"
    "VERSION { { local: _Z*; __cxa_*; __gxx_*; __dynamic_cast; }; }\n";

/* Each variant has a distinct preferred base address, so that pointers have the same values in every run. */
static const struct {
    const char *object_name, *base_address;
} variants[] = {
    [GS_VARIANT_FAST] = {GS_FAST_OBJECT, "0x200000000000"},
    [GS_VARIANT_COVERAGE] = {GS_COVERAGE_OBJECT, "0x200100000000"},
    [GS_VARIANT_SANITIZED] = {GS_SANITIZED_OBJECT, "0x200200000000"},
    [GS_VARIANT_COMPARISON] = {GS_COMPARISON_OBJECT, "0x200300000000"},
};

const char *gs_variant_get_object_name(gs_build_variant variant) {
    return variants[variant].object_name;
}

static void append_wrap_flags(GPtrArray *command, const char *functions) {
    g_auto(GStrv) names = g_strsplit(functions, " ", -1);
    for (char **name = names; *name; name++)
        g_ptr_array_add(command, g_strconcat("-Wl,--wrap=", *name, nullptr));
}

/* Defines gs_config, laid out as gs_runtime_config, and the storage that targets/runtime/rers.h declares. */
static bool append_config_source(GPtrArray *command, const gs_build_sources *sources,
                                 gs_build_variant variant, gs_reset_mode reset_mode, gs_fault *fault) {
    const char *adapter = sources->is_rers ? "gs_adapt_rers" : "gs_adapt_harness";
    g_autoptr(GString) text = g_string_new("#pragma GCC visibility push(hidden)\n");
    g_string_append_printf(text,
                           "void %s(void);\n"
                           "const struct { void (*a)(void); unsigned long n; unsigned m; } "
                           "gs_config = {%s, %zu, %d};\n",
                           adapter, adapter, sources->input_table_size, reset_mode);
    if (sources->is_rers)
        g_string_append_printf(
            text, "__attribute__((section(\"gs_runtime\"), aligned(16))) char gs_rers_storage[%zu] = {0};\n",
            sources->input_table_size / sizeof(int) * GS_RERS_BYTES_PER_INPUT + 1);
    g_autofree char *path = gs_get_intermediate_path(sources, variant, 0, "config.c");
    gs_append_arguments(command, "-w", path, nullptr);
    return gs_file_write(path, text->str, text->len, fault);
}

static void append_interception_flags(GPtrArray *command, const gs_build_sources *sources,
                                      gs_build_variant variant, gs_reset_mode reset_mode) {
    append_wrap_flags(command, gs_exit_functions);
    if (reset_mode == GS_RESET_BY_SNAPSHOT || sources->is_rers)
        append_wrap_flags(command, gs_stdio_functions);
    if (reset_mode == GS_RESET_BY_SNAPSHOT) {
        append_wrap_flags(command, gs_heap_functions);
        append_wrap_flags(command, gs_fortified_functions);
        append_wrap_flags(command, gs_cxx_abi_functions);
    }
    if (variant == GS_VARIANT_COMPARISON)
        append_wrap_flags(command, "__sanitizer_cov_trace_const_cmp1 __sanitizer_cov_trace_const_cmp2 "
                                   "__sanitizer_cov_trace_const_cmp4 __sanitizer_cov_trace_const_cmp8");
}

static bool append_linker_script(GPtrArray *command, const gs_build_sources *sources,
                                 gs_build_variant variant, gs_reset_mode reset_mode, gs_fault *fault) {
    g_autofree char *script =
        g_strconcat(layout_script, reset_mode == GS_RESET_BY_SNAPSHOT ? snapshot_script : "", nullptr);
    g_autofree char *path = gs_get_intermediate_path(sources, variant, 0, "ld");
    gs_append_arguments(command, "-T", path, nullptr);
    return gs_file_write_unsynced(path, script, strlen(script), fault);
}

/* Returns a command that lacks only the C++ library, or NULL. */
static GPtrArray *create_link_command(const gs_build_sources *sources, gs_build_variant variant,
                                      gs_reset_mode reset_mode, gs_fault *fault) {
    g_autoptr(GPtrArray) command = gs_create_compiler_command(sources);
    gs_append_arguments(command, "-shared", "-Wl,--gc-sections,-z,now,-z,relro,--trace,--trace",
                        "-Wl,-u,gs_runtime_open", "-o", nullptr);
    g_ptr_array_add(command,
                    g_build_filename(sources->scratch_directory, variants[variant].object_name, nullptr));
    g_ptr_array_add(command, g_strconcat("-Wl,-Ttext-segment=", variants[variant].base_address, nullptr));
    append_interception_flags(command, sources, variant, reset_mode);
    if (!append_linker_script(command, sources, variant, reset_mode, fault) ||
        !append_config_source(command, sources, variant, reset_mode, fault))
        return nullptr;
    for (guint i = 0; i < sources->files->len; i++)
        g_ptr_array_add(command, gs_get_intermediate_path(sources, variant, i, "o"));
    gs_link_inputs_append_arguments(sources->link_inputs, command, variant, reset_mode);
    return g_steal_pointer(&command);
}

static void append_cxx_library(GPtrArray *command, const gs_build_sources *sources,
                               gs_reset_mode reset_mode) {
    g_ptr_array_add(command,
                    g_build_filename(sources->scratch_directory, GS_EXCEPTION_HANDLER_OBJECT, nullptr));
    gs_append_arguments(command, "-Wl,--wrap=__cxa_throw",
                        reset_mode == GS_RESET_BY_SNAPSHOT ? "-l:libstdc++.a" : "-lstdc++", nullptr);
    /* Only unreachable code refers to the standard streams, but that would link their constructor. */
    if (reset_mode == GS_RESET_BY_SNAPSHOT)
        append_wrap_flags(
            command, "_ZSt3cin _ZSt4cout _ZSt4cerr _ZSt4clog _ZSt4wcin _ZSt5wcout _ZSt5wcerr _ZSt5wclog");
}

static bool run_linker(GPtrArray *command, const gs_build_sources *sources, gs_build_variant variant,
                       gs_fault *fault) {
    gs_append_install_path(command, "lib/greystate/libruntime.a");
    gs_append_arguments(command, "-Wl,--as-needed", "-lm", nullptr);
    g_autofree char *trace = nullptr;
    g_autofree char *trace_path = gs_get_intermediate_path(sources, variant, 0, TRACE_EXTENSION);
    return gs_run_subprocess(
               command, &trace,
               "the target does not link (if it needs a library:  greystate build FILE.c -o DIR -- -lNAME):",
               fault) &&
           gs_file_write_unsynced(trace_path, trace, strlen(trace), fault);
}

bool gs_link_variant(const gs_build_sources *sources, gs_build_variant variant, gs_reset_mode reset_mode,
                     gs_fault *fault) {
    g_autoptr(GPtrArray) command = create_link_command(sources, variant, reset_mode, fault);
    if (!command)
        return false;
    if (sources->has_cxx)
        append_cxx_library(command, sources, reset_mode);
    if (reset_mode != GS_RESET_BY_SNAPSHOT && variant != GS_VARIANT_SANITIZED)
        gs_append_arguments(command, "-Wl,-z,defs", nullptr);
    return run_linker(command, sources, variant, fault);
}

bool gs_link_for_inspection(const gs_build_sources *sources, gs_reset_mode reset_mode, gs_fault *fault) {
    g_autoptr(GPtrArray) command = create_link_command(sources, GS_VARIANT_FAST, reset_mode, fault);
    if (!command)
        return false;
    gs_append_arguments(command, "-Wl,-z,undefs", nullptr);
    return run_linker(command, sources, GS_VARIANT_FAST, fault);
}

char **gs_read_link_trace(const gs_build_sources *sources, gs_fault *fault) {
    g_autofree char *path = gs_get_intermediate_path(sources, GS_VARIANT_FAST, 0, TRACE_EXTENSION);
    g_autofree char *trace = gs_file_read(path, nullptr, fault);
    return trace ? g_strsplit(trace, "\n", -1) : nullptr;
}

bool gs_link_sanitized_runner(const gs_build_sources *sources, gs_fault *fault) {
    g_autoptr(GPtrArray) command = gs_create_compiler_command(sources);
    g_autofree char *runner_path = g_build_filename(sources->scratch_directory, GS_SANITIZED_RUNNER, nullptr);
    gs_append_arguments(command, GS_SANITIZER_LINK_FLAGS, "-o", runner_path, nullptr);
    gs_append_install_path(command, "lib/greystate/librunner.a");
    gs_append_install_path(command, "lib/greystate/libhost.a");
    return gs_run_subprocess(command, nullptr,
                             "cannot link with the sanitizers (is clang's runtime installed?):", fault);
}
