/* greystate-cc and greystate-c++, for build systems that need the compiler to be one program. */
#include "cli/command.h"
#include "targets/build/compiler_wrapper.h"

#include <stdio.h>

int main(int argc, char **argv) {
    gs_fault fault = {};
    int exit_status = 0;
    if (gs_run_wrapped_compiler(GS_WRAPPED_LANGUAGE, argv + (argc > 0), &exit_status, &fault))
        return exit_status;
    fprintf(stderr, "greystate: %s\n", fault.text);
    return GS_EXIT_ERROR;
}
