/* Alphabet files and lists. Every input that is accepted can be named on a command line. */
#include "targets/input_list.h"

#include <stdlib.h>

static void check_alphabet(gs_alphabet *alphabet, const gs_fault *fault) {
    if (!alphabet == !gs_fault_is_set(fault))
        abort();
    for (gs_symbol input = 0; alphabet && input < alphabet->declared_count; input++)
        if (gs_alphabet_parse_input(alphabet, gs_names_get(alphabet->names, input)) != input)
            abort();
    if (alphabet && gs_alphabet_is_line_based(alphabet) &&
        strchr((char *)alphabet->messages.at[0].data, '\n'))
        abort();
    gs_alphabet_destroy(alphabet);
}

static void check_round_trip(const GArray *entries) {
    g_autofree char *text = gs_dictionary_serialize(entries);
    g_autoptr(GArray) parsed_entries = gs_dictionary_parse(text, strlen(text), 0, "text", &(gs_fault){});
    g_autofree char *parsed_text = parsed_entries ? gs_dictionary_serialize(parsed_entries) : nullptr;
    if (g_strcmp0(text, parsed_text) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gs_fault file_fault = {};
    g_autoptr(GArray) entries = gs_dictionary_parse((const char *)data, size, 1, "input", &file_fault);
    check_alphabet(entries ? gs_input_list_create(entries, &file_fault) : nullptr, &file_fault);
    if (entries)
        check_round_trip(entries);
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autofree char *list = g_strconcat(",", text, nullptr); /* a leading @ would name a file */
    gs_fault list_fault = {};
    check_alphabet(gs_input_list_load(list, &list_fault), &list_fault);
    return 0;
}
