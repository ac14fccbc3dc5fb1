/* Adapts a harness. */
/* Hidden, so that the linker resolves a missing gs_init or gs_reset and creates no dynamic import. */
#pragma GCC visibility push(hidden)
#include <greystate/harness.h>
#pragma GCC visibility pop

#include "targets/runtime/runtime.h"

#pragma weak gs_init
#pragma weak gs_reset

void gs_adapt_harness(gs_runtime *runtime, size_t input_table_size) {
    runtime->inputs = gs_inputs;
    runtime->input_count = 0;
    while (runtime->input_count < input_table_size / sizeof(gs_input) && gs_inputs[runtime->input_count].name)
        runtime->input_count++;
    runtime->init = gs_init;
    runtime->reset = gs_reset;
    runtime->step = gs_step;
}
