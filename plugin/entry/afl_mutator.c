/* afl-mutator.so: the hooks that afl-fuzz looks up by name. AFL++'s own state stays opaque. */
#include "plugin/entry/afl_environment.h"
#include "plugin/entry/error_reporting.h"
#include "plugin/mutator/mutator.h"
#include "plugin/mutator/sidecar_learner.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

enum {
    MAX_INPUT_BYTES = 1 << 20, /* the limit of afl-fuzz */
    MUTANTS_PER_ENTRY = 1024,
};

typedef struct plugin_state {
    gs_mutator *mutator;
    gs_sidecar_learner sidecar;
    char description[32];
    uint8_t output_buffer[MAX_INPUT_BYTES];
} plugin_state;

/* Finds the directory of the target executable on the command line of afl-fuzz. */
static bool find_target_directory(gs_path *target_directory) {
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    if (!arguments)
        return false;
    char *argument = nullptr;
    size_t capacity = 0;
    bool is_found = false;
    while (!is_found && getdelim(&argument, &capacity, '\0', arguments) > 0) {
        *target_directory = gs_path_get_parent(argument);
        gs_path model_path = gs_path_join(target_directory->text, GS_TARGET_MODEL_FILE);
        is_found = strcmp(basename(argument), GS_AFL_PROGRAM) == 0 && access(model_path.text, F_OK) == 0;
    }
    free(argument);
    fclose(arguments);
    return is_found;
}

static gs_path get_target_directory(void) {
    gs_path target_directory;
    const char *configured_directory = gs_environment_get_variable(GS_TARGET_VARIABLE);
    if (!configured_directory && !find_target_directory(&target_directory))
        gs_exit_with_error("the plugin needs a target from `greystate build SOURCE -o DIR`\n"
                           "  Fuzz DIR/afl, or set " GS_TARGET_VARIABLE " to DIR.");
    return gs_path_make_absolute(configured_directory ? configured_directory : target_directory.text);
}

/* This library is PREFIX/lib/greystate/afl-mutator.so. */
static gs_path get_learner_path(void) {
    static const char local_symbol = 0;
    Dl_info info;
    gs_path library_path;
    gs_path directory = gs_path_get_parent(
        dladdr(&local_symbol, &info) && realpath(info.dli_fname, library_path.text) ? library_path.text : "");
    return gs_path_join(directory.text, "../../bin/greystate");
}

/* The driver, which afl-fuzz starts later, inherits the descriptor of the log. */
static bool enable_tracing(gs_mutator *mutator, gs_fault *fault) {
    int descriptor = -1;
    gs_comparison_log *log = gs_comparison_log_create(&descriptor, fault);
    if (!log)
        return false;
    char text[16];
    snprintf(text, sizeof text, "%d", descriptor);
    setenv(GS_COMPARISON_LOG_VARIABLE, text, 1);
    return gs_mutator_enable_tracing(mutator, log, fault);
}

/* From AFL++ 4.22 on, a resumed campaign restores its coverage from this file, after it has initialized the
 * plugin. That coverage depends on the model and on the target's libraries too, which afl-fuzz does not
 * check, and a truncated file is fatal. Without the file, it runs the queue again. */
static void prevent_fast_resume(const char *instance_directory) {
    gs_path path = gs_path_join(instance_directory, "fastresume.bin");
    unlink(path.text);
}

// NOLINTBEGIN(misc-use-internal-linkage): the fuzzer calls these
EXPORT void *afl_custom_init(void *afl, unsigned seed) {
    (void)afl;
    const char *instance_directory = gs_get_afl_instance_directory();
    plugin_state *plugin = calloc(1, sizeof *plugin);
    if (!instance_directory || !plugin)
        gs_exit_with_error("%s", plugin ? "the plugin works only inside afl-fuzz, from AFL++ 4 on"
                                        : "out of memory");
    prevent_fast_resume(instance_directory);
    gs_path absolute_instance_directory = gs_path_make_absolute(instance_directory);
    gs_path output_directory = gs_path_get_parent(absolute_instance_directory.text);
    gs_path target_directory = get_target_directory();
    gs_path program_path = get_learner_path();
    const char *configured_directory = gs_environment_get_variable(GS_RUN_VARIABLE);
    gs_path run_directory = configured_directory ? gs_path_make_absolute(configured_directory)
                                                 : gs_path_join(output_directory.text, "greystate");
    /* The driver, which afl-fuzz starts later, locates the model through this variable. */
    setenv(GS_RUN_VARIABLE, run_directory.text, 1);

    gs_fault fault = {};
    plugin->mutator = gs_mutator_create(target_directory.text, run_directory.text, nullptr, &fault);
    gs_sidecar_learner_config config = {program_path.text, target_directory.text, run_directory.text,
                                        output_directory.text};
    if (!plugin->mutator || !gs_sidecar_learner_attach(&plugin->sidecar, &config, &fault) ||
        !enable_tracing(plugin->mutator, &fault))
        gs_exit_with_error("%s", fault.text);
    gs_mutator_mix_seed(plugin->mutator, seed);
    return plugin;
}

EXPORT void afl_custom_deinit(plugin_state *plugin) {
    gs_sidecar_learner_detach(&plugin->sidecar);
    gs_mutator_destroy(plugin->mutator);
    free(plugin);
}

EXPORT uint32_t afl_custom_fuzz_count(plugin_state *plugin, const uint8_t *data, size_t size) {
    (void)data, (void)size;
    gs_report_sidecar_failure(&plugin->sidecar);
    return MUTANTS_PER_ENTRY;
}

EXPORT size_t afl_custom_fuzz(plugin_state *plugin, const uint8_t *data, size_t size, uint8_t **output,
                              const uint8_t *other, size_t other_size, size_t capacity) {
    *output = plugin->output_buffer;
    return gs_mutator_mutate_input(plugin->mutator, (gs_byte_view){data, size},
                                   (gs_byte_view){other, other ? other_size : 0}, plugin->output_buffer,
                                   capacity < sizeof plugin->output_buffer ? capacity
                                                                           : sizeof plugin->output_buffer);
}

EXPORT const char *afl_custom_describe(plugin_state *plugin, size_t max_length) {
    snprintf(plugin->description,
             max_length < sizeof plugin->description ? max_length + 1 : sizeof plugin->description,
             "op:gs_%s", gs_mutator_get_operator_name(plugin->mutator));
    return plugin->description;
}

/* afl-fuzz trims while the returned step index is below the step count, so the count is 1 and the index stays
 * 0 until the last candidate. */
EXPORT int32_t afl_custom_init_trim(plugin_state *plugin, const uint8_t *data, size_t size) {
    return gs_mutator_start_trim(plugin->mutator, (gs_byte_view){data, size});
}

EXPORT size_t afl_custom_trim(plugin_state *plugin, uint8_t **output) {
    *output = plugin->output_buffer;
    return gs_mutator_get_trim_candidate(plugin->mutator, plugin->output_buffer,
                                         sizeof plugin->output_buffer);
}

EXPORT int32_t afl_custom_post_trim(plugin_state *plugin, uint8_t is_accepted) {
    return !gs_mutator_advance_trim(plugin->mutator, is_accepted);
}
// NOLINTEND(misc-use-internal-linkage)
