/* Responses of a program or server. Any bytes give a one-line name that is not a reserved output name. */
#include "targets/backends/stream/response.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const patterns[] = {nullptr, "^\\d*", "(a)|(b.)(\\n.*)?", "(\\x00|\\xe9)(.)$"};
    static gs_response_format formats[2 * G_N_ELEMENTS(patterns)];
    g_autoptr(GString) name = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        formats[i].is_binary = i % 2;
        if (patterns[i / 2] && !formats[i].pattern)
            gs_response_format_set_pattern(&formats[i], patterns[i / 2], &(gs_fault){});
        gs_response_format_name(&formats[i], (const char *)data, size, name);
        if (!size != !name->len || !g_utf8_validate_len(name->str, name->len, nullptr) ||
            strchr(name->str, '\n') || strcmp(name->str, "(none)") == 0 || strcmp(name->str, "(halted)") == 0)
            abort();
    }
    return 0;
}
