#include "targets/build/snapshot_check.h"

#include "targets/build/demangle.h"
#include "targets/build/elf_file.h"
#include "targets/build/ir_module.h"
#include "targets/build/link.h"
#include "targets/build/manifest.h"
#include "targets/build/stateless_functions.h"

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Adds one reason for all of names, if there are any. */
static void add_list_reason(GPtrArray *reasons, const char *prefix, GPtrArray *names, const char *suffix) {
    if (!names->len)
        return;
    g_ptr_array_sort(names, compare_names);
    GString *reason = g_string_new(prefix);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(reason, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    g_ptr_array_add(reasons, g_string_free(g_string_append(reason, suffix), false));
}

/* With a %m conversion, sscanf allocates from libc's heap, which is outside the snapshot. Only loaded
 * sections count, since debug information matches by chance. */
static bool has_allocating_format(Elf *elf) {
    g_autoptr(GRegex) format_regex = g_regex_new("%[0-9$]*ml?[sc[]", G_REGEX_RAW, 0, nullptr);
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const Elf_Data *data = gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC
                                   ? elf_rawdata(section, nullptr)
                                   : nullptr;
        if (data && data->d_buf &&
            g_regex_match_full(format_regex, data->d_buf, (gssize)data->d_size, 0, 0, nullptr, nullptr))
            return true;
    }
    return false;
}

/* `is_provided` is optional. It accepts the symbols of a static library that is not yet linked. */
static void check_imported_symbols(Elf *elf, bool (*is_provided)(const char *symbol), GPtrArray *reasons) {
    g_autoptr(GArray) symbols = gs_elf_list_symbols(elf, SHT_DYNSYM);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < symbols->len; i++) {
        const gs_elf_symbol *symbol = &g_array_index(symbols, gs_elf_symbol, i);
        if (symbol->is_defined || (is_provided && is_provided(symbol->name)))
            continue;
        if (!gs_is_stateless_function(symbol->name) ||
            (strstr(symbol->name, "scanf") && has_allocating_format(elf)))
            g_ptr_array_add(names, gs_demangle_symbol(symbol->name));
    }
    add_list_reason(reasons, "it uses ", names,
                    names->len == 1 ? ", which may keep state of its own"
                                    : ", which may keep state of their own");
}

static void check_thread_local_variables(Elf *elf, GPtrArray *reasons) {
    g_autoptr(GArray) symbols = gs_elf_list_symbols(elf, SHT_SYMTAB);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < symbols->len; i++) {
        const gs_elf_symbol *symbol = &g_array_index(symbols, gs_elf_symbol, i);
        if (symbol->type == STT_TLS && strcmp(symbol->name, "_TLS_MODULE_BASE_") != 0)
            g_ptr_array_add(names, gs_demangle_symbol(symbol->name));
    }
    add_list_reason(
        reasons, names->len == 1 ? "it has the thread-local variable " : "it has the thread-local variables ",
        names, "");
}

/* The linker has discarded the functions that no step can reach. */
static void check_linked_code(Elf *elf, const GPtrArray *modules, GPtrArray *reasons) {
    g_autoptr(GArray) symbols = gs_elf_list_symbols(elf, SHT_SYMTAB);
    g_autoptr(GHashTable) linked_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (guint i = 0; i < symbols->len; i++) {
        const char *name = g_array_index(symbols, gs_elf_symbol, i).name;
        g_hash_table_add(linked_names, g_strdup(name));
        /* The private symbols of a shared library have a suffix that its IR lacks. */
        g_hash_table_add(linked_names, g_strndup(name, strcspn(name, ".")));
    }
    for (guint i = 0; i < modules->len; i++)
        gs_ir_module_find_hidden_state(modules->pdata[i], linked_names, reasons);
}

/* Linked statically, the C++ library's variables and allocations are the target's own. */
static bool check_cxx_library(const gs_build_sources *sources, const char *object_path, GPtrArray *reasons,
                              gs_fault *fault) {
    if (g_ptr_array_find_with_equal_func(sources->flags, "-stdlib=libc++", g_str_equal, nullptr) ||
        !gs_link_variant(sources, GS_VARIANT_FAST, GS_RESET_BY_SNAPSHOT, &(gs_fault){})) {
        g_ptr_array_add(reasons, g_strdup("it cannot be linked with libstdc++.a"));
        return true;
    }
    g_autoptr(Elf) elf = gs_elf_open(object_path, fault);
    if (!elf)
        return false;
    check_thread_local_variables(elf, reasons);
    check_imported_symbols(elf, nullptr, reasons);
    return true;
}

bool gs_find_snapshot_obstacles(const gs_build_sources *sources, const GPtrArray *modules,
                                const gs_names *prebuilt_objects, GPtrArray *reasons, gs_fault *fault) {
    g_autofree char *object_path = g_build_filename(sources->scratch_directory, GS_FAST_OBJECT, nullptr);
    g_autoptr(Elf) elf = gs_elf_open(object_path, fault);
    if (!elf)
        return false;
    g_autoptr(GPtrArray) object_names = g_ptr_array_new();
    for (gs_symbol i = 0; i < gs_names_get_count(prebuilt_objects); i++)
        g_ptr_array_add(object_names, (char *)gs_names_get(prebuilt_objects, i));
    add_list_reason(reasons, "it has code that was compiled elsewhere (", object_names, ")");
    check_thread_local_variables(elf, reasons);
    check_linked_code(elf, modules, reasons);
    check_imported_symbols(elf, sources->has_cxx ? gs_is_self_contained_cxx_symbol : nullptr, reasons);
    return reasons->len || !sources->has_cxx || check_cxx_library(sources, object_path, reasons, fault);
}

char *gs_join_snapshot_obstacles(const GPtrArray *reasons) {
    g_autoptr(GHashTable) seen_reasons = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) text = g_string_new(nullptr);
    for (guint i = 0; i < reasons->len; i++)
        if (g_hash_table_add(seen_reasons, reasons->pdata[i]))
            g_string_append_printf(text, "%s%s", i ? "; " : "", (const char *)reasons->pdata[i]);
    return g_utf8_make_valid(text->str, -1);
}
