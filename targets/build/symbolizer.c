#include "targets/build/symbolizer.h"

#include "base/text.h"
#include "targets/build/demangle.h"
#include "targets/build/elf_file.h"
#include "targets/build/link.h"

#include <assert.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct debug_object {
    bool is_initialized;
    Elf *elf;              /* nullptr if the object is unreadable */
    Dwarf *dwarf;          /* nullptr if it has no debug information */
    GArray *functions;     /* gs_elf_symbol, sorted by address */
    uint64_t base_address; /* of the first loaded segment */
} debug_object;

struct gs_symbolizer {
    char *target_directory;
    debug_object objects[GS_VARIANT_COMPARISON + 1];
};

typedef struct source_location {
    const char *function, *file;
    int line; /* 0 if unknown */
} source_location;

gs_symbolizer *gs_symbolizer_create(const char *target_directory) {
    gs_symbolizer *symbolizer = g_new0(gs_symbolizer, 1);
    symbolizer->target_directory = g_canonicalize_filename(target_directory, nullptr);
    return symbolizer;
}

void gs_symbolizer_destroy(gs_symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(symbolizer->objects); i++) {
        g_clear_pointer(&symbolizer->objects[i].functions, g_array_unref);
        dwarf_end(symbolizer->objects[i].dwarf);
        elf_end(symbolizer->objects[i].elf);
    }
    g_free(symbolizer->target_directory);
    g_free(symbolizer);
}

static int compare_symbol_addresses(const void *left, const void *right) {
    const gs_elf_symbol *first = left, *second = right;
    return (first->address > second->address) - (first->address < second->address);
}

static int compare_address_with_symbol(const void *key, const void *element) {
    uint64_t address = *(const uint64_t *)key;
    const gs_elf_symbol *symbol = element;
    return address < symbol->address ? -1 : address - symbol->address >= symbol->size;
}

static GArray *list_functions(Elf *elf) {
    GArray *symbols = gs_elf_list_symbols(elf, SHT_SYMTAB);
    for (guint i = symbols->len; i-- > 0;) {
        const gs_elf_symbol *symbol = &g_array_index(symbols, gs_elf_symbol, i);
        if (symbol->type != STT_FUNC || symbol->size == 0)
            g_array_remove_index_fast(symbols, i);
    }
    g_array_sort(symbols, compare_symbol_addresses);
    return symbols;
}

static uint64_t get_base_address(Elf *elf) {
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            return header.p_vaddr;
    return 0;
}

static const debug_object *load_object(gs_symbolizer *symbolizer, gs_build_variant variant) {
    assert((size_t)variant < G_N_ELEMENTS(symbolizer->objects));
    debug_object *object = &symbolizer->objects[variant];
    if (object->is_initialized)
        return object;
    g_autofree char *path =
        g_build_filename(symbolizer->target_directory, gs_variant_get_object_name(variant), nullptr);
    object->is_initialized = true;
    object->elf = gs_elf_open(path, &(gs_fault){});
    if (object->elf) {
        object->dwarf = dwarf_begin_elf(object->elf, DWARF_C_READ, nullptr);
        object->functions = list_functions(object->elf);
        object->base_address = get_base_address(object->elf);
    }
    return object;
}

/* dwarf_addrdie needs .debug_aranges, which clang does not emit. */
static bool find_compilation_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit_entry) {
    for (Dwarf_CU *unit = nullptr;
         dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, unit_entry, nullptr) == 0;)
        if (dwarf_haspc(unit_entry, address) > 0)
            return true;
    return false;
}

static Dwarf_Word get_numeric_attribute(Dwarf_Die *entry, unsigned name) {
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(entry, name, &(Dwarf_Attribute){}), &value);
    return value;
}

/* Finds the child of parent, or of a namespace in it, whose code contains address. */
static bool find_child(Dwarf_Die *parent, uint64_t address, Dwarf_Die *child) {
    Dwarf_Die entry;
    for (int status = dwarf_child(parent, &entry); status == 0; status = dwarf_siblingof(&entry, &entry)) {
        *child = entry;
        if (dwarf_tag(&entry) == DW_TAG_namespace ? find_child(&entry, address, child)
                                                  : dwarf_haspc(&entry, address) > 0)
            return true;
    }
    return false;
}

/* Only a mangled name has the scope and the parameters of a C++ function. */
static void update_function_name(Dwarf_Die *entry, source_location *location) {
    const char *linkage_name =
        dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &(Dwarf_Attribute){}));
    if (linkage_name && gs_is_mangled(linkage_name))
        location->function = linkage_name;
    else if (dwarf_diename(entry) &&
             (dwarf_tag(entry) == DW_TAG_inlined_subroutine || !gs_is_mangled(location->function)))
        location->function = dwarf_diename(entry);
}

/* Descends from parent to the innermost inlined function that contains address. An artificial function, such
 * as a wrapper of _FORTIFY_SOURCE, is attributed to its call site, so that its calls stay distinct. */
static void resolve_inlined_function(Dwarf_Die *parent, uint64_t address, Dwarf_Files *files,
                                     source_location *location) {
    Dwarf_Die entry;
    if (!find_child(parent, address, &entry))
        return;
    if (dwarf_tag(&entry) == DW_TAG_inlined_subroutine && dwarf_hasattr_integrate(&entry, DW_AT_artificial)) {
        location->file =
            dwarf_filesrc(files, get_numeric_attribute(&entry, DW_AT_call_file), nullptr, nullptr);
        location->line = (int)get_numeric_attribute(&entry, DW_AT_call_line);
        return;
    }
    update_function_name(&entry, location);
    resolve_inlined_function(&entry, address, files, location);
}

static void read_debug_information(Dwarf *dwarf, uint64_t address, source_location *location) {
    Dwarf_Die unit_entry;
    Dwarf_Files *files = nullptr;
    if (!dwarf || !find_compilation_unit(dwarf, address, &unit_entry) ||
        dwarf_getsrcfiles(&unit_entry, &files, nullptr) != 0)
        return;
    Dwarf_Line *row = dwarf_getsrc_die(&unit_entry, address);
    location->file = dwarf_linesrc(row, nullptr, nullptr);
    dwarf_lineno(row, &location->line);
    resolve_inlined_function(&unit_entry, address, files, location);
}

char *gs_symbolizer_format_location(gs_symbolizer *symbolizer, gs_build_variant variant, uint64_t location) {
    const debug_object *object = location ? load_object(symbolizer, variant) : nullptr;
    if (!object || !object->elf)
        return nullptr;
    uint64_t address =
        object->base_address + location - 1; /* the byte before a return address is the call's */
    const gs_elf_symbol *function = object->functions->len
                                        ? bsearch(&address, object->functions->data, object->functions->len,
                                                  sizeof *function, compare_address_with_symbol)
                                        : nullptr;
    if (!function)
        return nullptr;
    source_location source = {.function = function->name};
    read_debug_information(object->dwarf, address, &source);
    g_autofree char *function_name = gs_demangle_symbol(source.line ? source.function : function->name);
    g_autoptr(GString) text = g_string_new(function_name);
    if (!source.line) {
        read_debug_information(object->dwarf, function->address, &source);
        g_string_append_printf(text, "+0x%" PRIx64, address - function->address);
    }
    if (source.file && source.line) {
        g_autofree char *file_name = g_path_get_basename(source.file);
        g_string_append_printf(text, " at %s:%d", file_name, source.line);
    }
    return gs_text_escape_bytes(text->str, text->len);
}

char *gs_symbolizer_get_source_file(gs_symbolizer *symbolizer, gs_build_variant variant, uint64_t location) {
    const debug_object *object = location ? load_object(symbolizer, variant) : nullptr;
    if (!object || !object->dwarf)
        return nullptr;
    uint64_t address = object->base_address + location - 1;
    source_location source = {.function = ""};
    read_debug_information(object->dwarf, address, &source);
    Dwarf_Die unit_entry;
    if (!source.file || !source.line || !find_compilation_unit(object->dwarf, address, &unit_entry))
        return nullptr;
    const char *directory = dwarf_formstring(dwarf_attr(&unit_entry, DW_AT_comp_dir, &(Dwarf_Attribute){}));
    g_autofree char *path = g_canonicalize_filename(
        source.file, directory && g_path_is_absolute(directory) ? directory : nullptr);
    return gs_text_escape_bytes(path, strlen(path));
}
