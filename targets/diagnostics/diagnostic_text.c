#include "targets/diagnostics/diagnostic_text.h"

#include "base/text.h"

char *gs_diagnostics_format_word(const gs_target *target, const gs_symbol *word, size_t length) {
    g_autofree char *quoted = gs_alphabet_quote_word(target->alphabet, word, length);
    return gs_text_make_printable(quoted);
}

char *gs_diagnostics_format_command(const gs_target *target, const char *options, const gs_symbol *word,
                                    size_t length) {
    g_autofree char *inputs = gs_diagnostics_format_word(target, word, length);
    bool has_leading_dash = inputs[0] == '-' || strstr(inputs, " -") || strstr(inputs, "'-");
    return g_strdup_printf("greystate run %s%s%s%s %s",
                           target->command_arguments ? target->command_arguments : "TARGET",
                           options ? " " : "", options ? options : "", has_leading_dash ? " --" : "", inputs);
}
