#include "targets/backends/built_target.h"

#include "base/install_prefix.h"
#include "base/libc/limits.h"
#include "base/system_error.h"
#include "targets/build/manifest.h"

#include <dlfcn.h>

static const double default_step_timeout_s = 1;

gs_symbol gs_built_target_intern_output(gs_target *target, const char *text, size_t size) {
    if (size > GS_MAX_OUTPUT_BYTES)
        gs_target_set_error(target,
                            "the output of one step is longer than the limit of %d bytes\n"
                            "  Pass gs_output the type of the response, not its whole text.",
                            GS_MAX_OUTPUT_BYTES);
    return gs_target_intern_output(target, text, MIN(size, GS_MAX_OUTPUT_BYTES));
}

void gs_built_target_set_error(gs_target *target, const char *message) {
    if (gs_is_out_of_memory_message(message)) {
        gs_target_set_error(target, "%s\n  " GS_OUT_OF_MEMORY_REMEDY, message);
        return;
    }
    gs_target_set_error(
        target,
        "%s\n  Likely causes: a fault in gs_init or gs_reset, or a file or library that is missing here.\n"
        "  See it again:  greystate build ... -o DIR && gdb --args DIR/libfuzzer DIR/seeds/*",
        message);
}

/* A process has one copy of an object's data, however often it loads it. */
static bool is_loaded(const char *object_path) {
    void *library = dlopen(object_path, RTLD_NOW | RTLD_NOLOAD);
    if (library)
        dlclose(library);
    return library != nullptr;
}

gs_target *gs_built_target_open(const gs_target_spec *spec, gs_fault *fault) {
    g_autoptr(gs_manifest) manifest = gs_manifest_read(spec->path, fault);
    if (!manifest)
        return nullptr;
    bool use_sanitizer_build = spec->use_sanitizer_build && manifest->has_sanitizer_build;
    const char *object_name = use_sanitizer_build        ? GS_SANITIZED_OBJECT
                              : spec->use_coverage_build ? GS_COVERAGE_OBJECT
                                                         : GS_FAST_OBJECT;
    g_autofree char *directory = g_canonicalize_filename(spec->path, nullptr);
    g_autofree char *object_path = g_build_filename(directory, object_name, nullptr);
    g_autofree char *runner_path = use_sanitizer_build
                                       ? g_build_filename(directory, GS_SANITIZED_RUNNER, nullptr)
                                       : gs_get_install_path("lib/greystate/runner");
    double timeout_s = spec->timeout_s > 0 ? spec->timeout_s : default_step_timeout_s;

    g_autoptr(gs_target) target = gs_target_create(g_steal_pointer(&manifest->alphabet));
    target->monitor = spec->monitor;
    target->timeout_s = timeout_s;
    target->variant = use_sanitizer_build        ? GS_VARIANT_SANITIZED
                      : spec->use_coverage_build ? GS_VARIANT_COVERAGE
                                                 : GS_VARIANT_FAST;
    target->capabilities.can_shorten_timeouts = true;
    bool can_run_in_process = manifest->reset_mode == GS_RESET_BY_SNAPSHOT && !use_sanitizer_build &&
                              !spec->is_black_box && !spec->is_isolated && !spec->use_fresh_process &&
                              !is_loaded(object_path);
    if (!can_run_in_process || !gs_push_in_process_backend(target, object_path))
        gs_push_isolated_backend(target, runner_path, object_path, spec);
    return gs_target_check_running(target, fault) ? g_steal_pointer(&target) : nullptr;
}
