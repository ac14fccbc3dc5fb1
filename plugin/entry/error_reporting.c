#include "plugin/entry/error_reporting.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

[[noreturn]] void gs_exit_with_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("greystate: ", stderr);
    vfprintf(stderr, format, arguments); // NOLINT(clang-analyzer-security.VAList): C23's va_start
    fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

void gs_print_finding(const char *label, size_t size) {
    fputs("greystate: finding: ", stderr);
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)label[i];
        fprintf(stderr, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    fputc('\n', stderr);
}

[[noreturn]] void gs_abort_with_finding(const gs_host *host) {
    fputs(host->report, stderr);
    gs_print_finding(host->output, host->output_size);
    abort();
}

void gs_report_sidecar_failure(gs_sidecar_learner *sidecar) {
    gs_fault fault;
    fault.text[0] = '\0';
    if (!gs_sidecar_learner_check_status(sidecar, &fault))
        fprintf(stderr, "greystate: %s\n", fault.text);
}
