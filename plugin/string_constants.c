#include "plugin/string_constants.h"

#include "targets/build/elf_file.h"

enum { MIN_TOKEN_LENGTH = 2, MAX_TOKEN_LENGTH = 48, MAX_TOKEN_COUNT = 4096 };

static void collect_strings(GHashTable *strings, const char *bytes, size_t size) {
    for (size_t start = 0, end = 0; start < size; start = ++end) {
        while (end < size && (g_ascii_isprint(bytes[end]) || g_ascii_isspace(bytes[end])))
            end++;
        while (end > start && (bytes[start] == '\r' || bytes[start] == '\n'))
            start++;
        /* Strip the line terminator: the mutated message keeps its own. */
        size_t length = end - start;
        while (length && (bytes[start + length - 1] == '\r' || bytes[start + length - 1] == '\n'))
            length--;
        if (length >= MIN_TOKEN_LENGTH && length <= MAX_TOKEN_LENGTH)
            g_hash_table_add(strings, g_strndup(bytes + start, length));
    }
}

/* Command tables with inline names are in writable data sections. */
static bool is_data_section(const char *name) {
    return g_str_has_prefix(name, ".rodata") || g_str_has_prefix(name, ".data");
}

static void scan_data_sections(GHashTable *strings, Elf *elf) {
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gs_elf_get_section_name(elf, section, &header);
        const Elf_Data *data =
            header.sh_type == SHT_PROGBITS && is_data_section(name) ? elf_rawdata(section, nullptr) : nullptr;
        if (data)
            collect_strings(strings, data->d_buf, data->d_size);
    }
}

static int compare_by_length(const void *a, const void *b) {
    const char *left = *(const char *const *)a;
    const char *right = *(const char *const *)b;
    int length_difference = (int)strlen(left) - (int)strlen(right);
    return length_difference ? length_difference : strcmp(left, right);
}

bool gs_extract_string_constants(const char *object_path, gs_encoded_inputs *tokens, gs_fault *fault) {
    g_autoptr(Elf) elf = gs_elf_open(object_path, fault);
    if (!elf)
        return false;
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    scan_data_sections(strings, elf);
    guint string_count = 0;
    g_autofree gpointer *sorted_strings = g_hash_table_get_keys_as_array(strings, &string_count);
    qsort(sorted_strings, string_count, sizeof *sorted_strings, compare_by_length);
    for (guint i = 0; i < MIN(string_count, MAX_TOKEN_COUNT); i++)
        gs_push(*tokens, (gs_encoded_input){0, g_string_new(sorted_strings[i])});
    return true;
}
