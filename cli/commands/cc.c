#include "cli/command.h"
#include "targets/build/compiler_wrapper.h"

static int run_compiler(gs_compiler_language language, const gs_arguments *arguments, gs_fault *fault) {
    int exit_status = 0;
    return gs_run_wrapped_compiler(language, arguments->at, &exit_status, fault) ? exit_status
                                                                                 : GS_EXIT_ERROR;
}

static int execute_cc_command(const gs_arguments *arguments, gs_fault *fault) {
    return run_compiler(GS_LANGUAGE_C, arguments, fault);
}

static int execute_cxx_command(const gs_arguments *arguments, gs_fault *fault) {
    return run_compiler(GS_LANGUAGE_CXX, arguments, fault);
}

static const gs_command cc_command = {
    .name = "cc",
    .usage = "ARGUMENT...",
    .summary = "Compile C as clang does, for a library that a harness links; also greystate-cc",
    .examples = "greystate-cc -O2 -c parser.c\n"
                "./configure CC=greystate-cc && make",
    .takes_raw_arguments = true,
    .run = execute_cc_command,
};
GS_REGISTER_COMMAND(cc_command);

static const gs_command cxx_command = {
    .name = "c++",
    .usage = "ARGUMENT...",
    .summary = "Compile C++ as clang++ does, for a library that a harness links; also greystate-c++",
    .examples = "greystate-c++ -O2 -c session.cc\n"
                "cmake -B build -DCMAKE_C_COMPILER=greystate-cc -DCMAKE_CXX_COMPILER=greystate-c++",
    .takes_raw_arguments = true,
    .run = execute_cxx_command,
};
GS_REGISTER_COMMAND(cxx_command);
