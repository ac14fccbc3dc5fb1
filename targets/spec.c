#include "targets/spec.h"
#include "model/formats/formats.h"
#include "targets/backends/built_target.h"
#include "targets/backends/simulated_backend.h"
#include "targets/backends/stream/stream_backend.h"
#include "targets/build/file_kind.h"
#include "targets/wrappers/cache.h"

#include <unistd.h>

bool gs_spec_is_model(const gs_target_spec *spec) {
    return spec->path && !g_file_test(spec->path, G_FILE_TEST_IS_DIR);
}

bool gs_spec_is_parallel_by_default(const gs_target_spec *spec) {
    return !spec->connect_address;
}

static bool validate_options(const gs_target_spec *spec, gs_fault *fault) {
    int target_count =
        (spec->path != nullptr) + (spec->exec_command != nullptr) + (spec->connect_address != nullptr);
    if (target_count != 1)
        return gs_fault_set(fault,
                            "name %s target: a C or C++ file, a directory from `greystate build`, a model, "
                            "--exec or --connect",
                            target_count ? "only one" : "a");
    if (spec->server_command && !spec->connect_address)
        return gs_fault_set(fault, "--server needs --connect HOST:PORT, which says where the server listens");
    const char *invalid_option = spec->input_list         ? "--inputs"
                                 : spec->classify_pattern ? "--classify"
                                 : spec->response_format  ? "--responses"
                                 : spec->reset_line       ? "--reset-line"
                                                          : nullptr;
    if (spec->path && invalid_option)
        return gs_fault_set(fault, "%s is for --exec and --connect: %s has its own inputs, outputs and reset",
                            invalid_option, spec->path);
    if (!spec->path && !spec->input_list)
        return gs_fault_set(fault, "%s needs --inputs: a list such as a,b,c, or @FILE",
                            spec->exec_command ? "--exec" : "--connect");
    if (spec->use_fresh_process && spec->connect_address && (!spec->server_command || spec->is_server_shared))
        return gs_fault_set(
            fault, "--fresh restarts the server for every word, so it needs --server and a single job");
    return true;
}

/* A file with another extension may not be meant as a model. */
static gs_mealy *load_model(const char *path, gs_fault *fault) {
    if (access(path, R_OK) != 0 ||
        g_regex_match_simple("\\.(dot|gv|json)$", path, G_REGEX_RAW | G_REGEX_CASELESS, 0))
        return gs_mealy_load(path, fault);
    gs_fault load_fault = {};
    gs_mealy *machine = gs_mealy_load(path, &load_fault);
    if (!machine)
        gs_fault_set(fault,
                     "%s is neither a C or C++ source (%s), a directory from `greystate build`, nor a model\n"
                     "  To run a program, give it to --exec.\n  Read as a model: %s",
                     path, GS_SOURCE_EXTENSIONS, load_fault.text);
    return machine;
}

static gs_target *open_model(const gs_target_spec *spec, gs_fault *fault) {
    const char *path = spec->path;
    if (gs_is_source_file(path)) {
        gs_fault_set(fault, "%s must be built first: greystate build FILE -o DIR", path);
        return nullptr;
    }
    g_autoptr(gs_mealy) machine = load_model(path, fault);
    gs_target *target = machine ? gs_simulated_target_open(machine, fault) : nullptr;
    if (target)
        target->monitor = spec->monitor;
    return target;
}

gs_target *gs_target_open_spec(const gs_target_spec *spec, gs_fault *fault) {
    if (!validate_options(spec, fault))
        return nullptr;
    if (!spec->path)
        return gs_stream_target_open(spec, fault);
    return gs_spec_is_model(spec) ? open_model(spec, fault) : gs_built_target_open(spec, fault);
}

void gs_target_add_default_wrappers(gs_target *target) {
    if (gs_target_is_expensive(target) && !target->tree)
        gs_target_push_cache(target);
}

gs_target *gs_target_open(const char *path, gs_fault *fault) {
    gs_target *target = gs_target_open_spec(&(gs_target_spec){.path = path}, fault);
    if (target) {
        target->path = g_canonicalize_filename(path, nullptr);
        gs_target_add_default_wrappers(target);
    }
    return target;
}
