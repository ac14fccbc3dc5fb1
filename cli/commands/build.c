#include "targets/build/build.h"
#include "base/text.h"
#include "cli/command.h"
#include "plugin/driver_linker.h"
#include "targets/build/manifest.h"

#include <stdio.h>

static const char *output_directory;
static gs_build_options build_options;

static const gs_option options[] = {
    {"output", "DIR", GS_OPTION_STRING, &output_directory,
     .help = "where the target, afl, libfuzzer and seeds/ go", .short_name = 'o'},
    {"sanitize", nullptr, GS_OPTION_FLAG, &build_options.use_sanitizers,
     .help = "also build with ASan and UBSan, whose reports become findings"},
    {"fork", nullptr, GS_OPTION_FLAG, &build_options.use_fork_reset,
     .help = "reset by fork, for a target whose gs_reset cannot undo everything"},
    {},
};

static int execute_build_command(const gs_arguments *arguments, gs_fault *fault) {
    build_options.sources = arguments->at;
    build_options.source_count = (size_t)arguments->count_before_separator;
    build_options.flags = arguments->at + arguments->count_before_separator;
    build_options.flag_count = (size_t)(arguments->count - arguments->count_before_separator);
    if (!build_options.source_count || !output_directory) {
        gs_fault_set(fault, "name the sources and a directory:  greystate build harness.c -o DIR");
        return GS_EXIT_ERROR;
    }
    if (!gs_build_target_directory(&build_options, output_directory, fault) ||
        !gs_link_fuzzer_drivers(output_directory, fault))
        return GS_EXIT_ERROR;
    g_autoptr(gs_manifest) manifest = gs_manifest_read(output_directory, fault);
    if (!manifest)
        return GS_EXIT_ERROR;
    g_autofree char *quoted_directory = gs_text_quote_argument(output_directory);
    printf("Built %s: %u inputs, reset by %s.\n%s\n", quoted_directory, manifest->alphabet->declared_count,
           gs_reset_mode_get_name(manifest->reset_mode), manifest->reset_reason);
    g_autofree char *object_list = gs_manifest_format_uninstrumented_objects(manifest);
    if (object_list)
        printf("No coverage of %s. To instrument a library, build it with greystate cc.\n", object_list);
    printf("Next:  greystate learn %s -o run\n", quoted_directory);
    return GS_EXIT_SUCCESS;
}

static const gs_command command = {
    .name = "build",
    .usage = "SOURCE... -o DIR [--sanitize] [-- COMPILER FLAGS]",
    .summary = "Compile a C or C++ harness or a RERS problem into an instrumented target",
    .examples = "greystate build harness.c parser.c -o target\n"
                "greystate build tls.c -o target --sanitize -- -lssl -lcrypto",
    .option_groups = {options},
    .run = execute_build_command,
};
GS_REGISTER_COMMAND(command);
