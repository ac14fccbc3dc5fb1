/* Adapts a RERS problem: its inputs[] are the alphabet, calculate_output is a step, and what it prints is the
 * output. */
#include "targets/runtime/rers.h"

#include "targets/runtime/runtime.h"

#include <string.h>

extern int inputs[];
void calculate_output(int input);

void __VERIFIER_error(int number) {
    gs_runtime_report_finding(__builtin_return_address(0), "error_%d", number);
}

static void execute_step(unsigned input, const uint8_t *data, size_t size) {
    (void)data, (void)size;
    calculate_output(gs_rers_storage[input].value);
}

/* Formats the digits directly, because vsnprintf would take a third of the step's time. */
static void append_number(int number) {
    char digits[GS_RERS_NUMBER_BYTES], *start = digits + sizeof digits;
    unsigned magnitude = number < 0 ? 0U - (unsigned)number : (unsigned)number;
    do {
        *--start = (char)('0' + magnitude % 10);
    } while (magnitude /= 10);
    if (number < 0)
        *--start = '-';
    gs_runtime_append_output(start, (size_t)(digits + sizeof digits - start));
}

static void capture_output(FILE *stream, const char *format, va_list arguments) {
    static const char invalid_label[] = "invalid_input";
    if (stream == stderr) {
        gs_runtime_append_output(invalid_label, sizeof invalid_label - 1);
    } else if (strcmp(format, "%d\n") == 0) {
        append_number(va_arg(arguments, int));
    } else {
        gs_runtime_format_output(format, arguments);
        while (gs_runtime_instance.output_size &&
               gs_runtime_instance.output[gs_runtime_instance.output_size - 1] == '\n')
            gs_runtime_instance.output_size--;
    }
}

void gs_adapt_rers(gs_runtime *runtime, size_t input_table_size) {
    uint32_t count = (uint32_t)(input_table_size / sizeof *inputs);
    gs_input *alphabet = (gs_input *)(gs_rers_storage + count);
    for (uint32_t i = 0; i < count; i++) {
        gs_rers_storage[i].value = inputs[i];
        snprintf(gs_rers_storage[i].name, sizeof gs_rers_storage[i].name, "%d", inputs[i]);
        alphabet[i].name = gs_rers_storage[i].name;
    }
    runtime->inputs = alphabet;
    runtime->input_count = count;
    runtime->step = execute_step;
    runtime->print = capture_output;
}
