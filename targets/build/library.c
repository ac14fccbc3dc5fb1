#include "targets/build/library.h"

#include "base/file.h"
#include "base/subprocess.h"
#include "targets/build/demangle.h"
#include "targets/build/embedded_code.h"

#include <ar.h>

#define THIN_ARCHIVE_MAGIC "!<thin>\n"
#define MEMBER_PREFIX_FORMAT "member-%u-" /* with the index of the library; that of the member follows */

typedef struct extraction {
    gs_library *library;
    const char *scratch_directory;
    gs_fault *fault;
} extraction;

/* Receives each ELF file in a library, and its name. Returns false to end the iteration. */
typedef bool elf_visitor(extraction *self, Elf *elf, const char *name);

static bool visit_member(extraction *self, Elf *elf, const char *member_name, elf_visitor *visit) {
    g_autofree char *archive_name = g_path_get_basename(self->library->path);
    g_autofree char *name = g_strdup_printf("%s(%s)", archive_name, member_name);
    return elf_kind(elf) != ELF_K_ELF || visit(self, elf, name);
}

/* libelf does not read thin archives, which Meson makes. They only name their members. */
static bool visit_thin_archive(extraction *self, elf_visitor *visit) {
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(command, "ar", "t", self->library->path, nullptr);
    g_autofree char *listing = nullptr;
    if (!gs_run_subprocess(command, &listing, "cannot list a thin archive:", self->fault))
        return false;
    g_auto(GStrv) paths = g_strsplit(listing, "\n", -1);
    for (char **path = paths; *path && **path; path++) {
        g_autoptr(Elf) elf = gs_elf_open(*path, &(gs_fault){});
        if (!visit_member(self, elf, basename(*path), visit))
            return false;
    }
    return true;
}

static bool visit_elf_files(extraction *self, char *contents, size_t size, elf_visitor *visit) {
    if (g_str_has_prefix(contents, THIN_ARCHIVE_MAGIC))
        return visit_thin_archive(self, visit);
    elf_version(EV_CURRENT);
    g_autoptr(Elf) file = elf_memory(contents, size);
    if (elf_kind(file) != ELF_K_AR)
        return elf_kind(file) != ELF_K_ELF || visit(self, file, basename(self->library->path));
    for (Elf_Cmd command = ELF_C_READ_MMAP; command != ELF_C_NULL;) {
        g_autoptr(Elf) member = elf_begin(-1, command, file);
        const Elf_Arhdr *header = elf_getarhdr(member);
        if (header && !visit_member(self, member, header->ar_name, visit))
            return false;
        command = elf_next(member);
    }
    return true;
}

static bool lacks_embedded_code(extraction *, Elf *elf, const char *) {
    return !gs_elf_find_section(elf, nullptr, GS_CODE_SECTION);
}

static void add_strong_symbols(GHashTable *names, const GArray *symbols) {
    for (guint i = 0; i < symbols->len; i++) {
        const gs_elf_symbol *symbol = &g_array_index(symbols, gs_elf_symbol, i);
        if (symbol->is_defined && !symbol->is_local && !symbol->is_weak && !symbol->is_absolute)
            g_hash_table_add(names, g_strdup(symbol->name));
    }
}

static bool add_member(extraction *self, const char *name, gs_code_module module) {
    gs_library *library = self->library;
    gs_library_member *member = g_new(gs_library_member, 1);
    *member = (gs_library_member){
        .name = g_strdup(name),
        .path = g_strdup_printf("%s/" MEMBER_PREFIX_FORMAT "%u.%s", self->scratch_directory, library->index,
                                library->members->len, module.is_bitcode ? "bc" : "o"),
        .is_bitcode = module.is_bitcode};
    g_ptr_array_add(library->members, member);
    return gs_file_write_unsynced(member->path, module.bytes, module.size, self->fault);
}

static bool extract_modules(extraction *self, Elf *elf, const char *name) {
    gs_library *library = self->library;
    g_autoptr(GArray) modules = gs_list_embedded_modules(elf);
    if (!modules->len && library->kind == GS_LIBRARY_ARCHIVE) {
        gs_code_module object = {};
        object.bytes = (const uint8_t *)elf_rawfile(elf, &object.size);
        return add_member(self, name, object);
    }
    g_autoptr(GArray) symbols =
        gs_elf_list_symbols(elf, library->kind == GS_LIBRARY_SHARED ? SHT_DYNSYM : SHT_SYMTAB);
    add_strong_symbols(library->original_symbols, symbols);
    g_autofree char *assembly_name = g_strconcat("assembly in ", name, nullptr);
    for (guint i = 0; i < modules->len; i++) {
        gs_code_module module = g_array_index(modules, gs_code_module, i);
        if (!add_member(self, module.is_bitcode ? name : assembly_name, module))
            return false;
    }
    return true;
}

static gs_library_kind detect_kind(const char *contents, size_t size) {
    if (g_str_has_prefix(contents, ARMAG) || g_str_has_prefix(contents, THIN_ARCHIVE_MAGIC))
        return GS_LIBRARY_ARCHIVE;
    Elf64_Ehdr header = {};
    memcpy(&header, contents, MIN(size, sizeof header));
    return header.e_type == ET_REL ? GS_LIBRARY_OBJECT : GS_LIBRARY_SHARED; /* or a linker script for one */
}

static bool extract_members(gs_library *library, const char *scratch_directory, gs_fault *fault) {
    size_t size = 0;
    g_autofree char *contents = gs_file_read(library->path, &size, fault);
    if (!contents)
        return false;
    library->kind = detect_kind(contents, size);
    extraction self = {library, scratch_directory, fault};
    return visit_elf_files(&self, contents, size, lacks_embedded_code) ||
           visit_elf_files(&self, contents, size, extract_modules);
}

/* A member that the fast variant does not link is compiled only once. */
static char *get_object_path(const gs_library_member *member, gs_build_variant variant) {
    return member->is_bitcode
               ? g_strdup_printf("%s.%d.o", member->path, member->is_linked ? variant : GS_VARIANT_FAST)
               : g_strdup(member->path);
}

static bool compile_members(const gs_library *library, const gs_build_sources *sources,
                            gs_build_variant variant, gs_fault *fault) {
    g_autoptr(GPtrArray) batch = gs_command_batch_create();
    for (guint i = 0; i < library->members->len; i++) {
        const gs_library_member *member = library->members->pdata[i];
        g_autofree char *object_path = get_object_path(member, variant);
        if (member->is_bitcode && (member->is_linked || variant == GS_VARIANT_FAST))
            gs_command_batch_add(batch,
                                 gs_create_bitcode_command(sources, variant, member->path, object_path),
                                 g_strdup_printf("the bitcode of %s does not compile:", member->name));
    }
    return gs_command_batch_run(batch, fault);
}

static bool read_member_symbols(gs_library *library, gs_fault *fault) {
    for (guint i = 0; i < library->members->len; i++) {
        g_autofree char *path = get_object_path(library->members->pdata[i], GS_VARIANT_FAST);
        g_autoptr(Elf) elf = gs_elf_open(path, fault);
        if (!elf)
            return false;
        g_autoptr(GArray) symbols = gs_elf_list_symbols(elf, SHT_SYMTAB);
        add_strong_symbols(library->member_symbols, symbols);
        for (guint j = 0; j < symbols->len; j++) {
            const gs_elf_symbol *symbol = &g_array_index(symbols, gs_elf_symbol, j);
            library->has_cxx |= !symbol->is_local && gs_is_mangled(symbol->name);
        }
    }
    return true;
}

static gboolean is_missing_symbol(void *name, void *, void *member_symbols) {
    static const char *const linker_symbols[] = {"_init", "_fini", "_end", "_edata", "__bss_start", nullptr};
    return !g_hash_table_contains(member_symbols, name) && !g_strv_contains(linker_symbols, name) &&
           !g_str_has_prefix(name, "__start_") && !g_str_has_prefix(name, "__stop_") &&
           !g_str_has_prefix(name, "__odr_asan");
}

static void destroy_member(void *element) {
    gs_library_member *member = element;
    g_free(member->name);
    g_free(member->path);
    g_free(member);
}

gs_library *gs_library_open(const gs_build_sources *sources, const char *path, unsigned index,
                            gs_fault *fault) {
    g_autoptr(gs_library) library = g_new(gs_library, 1);
    *library =
        (gs_library){.path = g_canonicalize_filename(path, nullptr),
                     .index = index,
                     .members = g_ptr_array_new_with_free_func(destroy_member),
                     .original_symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
                     .member_symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr)};
    if (!extract_members(library, sources->scratch_directory, fault) ||
        !compile_members(library, sources, GS_VARIANT_FAST, fault) || !read_member_symbols(library, fault))
        return nullptr;
    if (g_hash_table_find(library->original_symbols, is_missing_symbol, library->member_symbols))
        g_ptr_array_set_size(library->members, 0);
    return g_steal_pointer(&library);
}

void gs_library_destroy(gs_library *library) {
    g_free(library->path);
    g_ptr_array_unref(library->members);
    g_hash_table_unref(library->original_symbols);
    g_hash_table_unref(library->member_symbols);
    g_free(library);
}

char *gs_library_get_substitute_path(const gs_library *library, const gs_build_sources *sources,
                                     gs_build_variant variant) {
    return gs_get_intermediate_path(sources, variant, library->index, "substitute.a");
}

/* A shared library binds to its own definition of a symbol that it does not export, or that the sources
 * define, since theirs is hidden. A suffix has the same effect in a static link. */
static bool rename_private_symbols(const gs_library *library, const gs_build_sources *sources,
                                   const char *archive_path, gs_fault *fault) {
    g_autoptr(GString) renamings = g_string_new(nullptr);
    g_autofree const char **names =
        (const char **)g_hash_table_get_keys_as_array(library->member_symbols, nullptr);
    for (const char **name = names; *name; name++)
        if (!g_hash_table_contains(library->original_symbols, *name) ||
            g_hash_table_contains(sources->symbol_sizes, *name))
            g_string_append_printf(renamings, "%s %s.%u\n", *name, *name, library->index);
    if (!renamings->len)
        return true;
    g_autofree char *list_path = g_strconcat(archive_path, ".renamings", nullptr);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(command, "objcopy", "--redefine-syms", list_path, archive_path, nullptr);
    return gs_file_write_unsynced(list_path, renamings->str, renamings->len, fault) &&
           gs_run_subprocess(command, nullptr, "cannot rename the symbols of a library:", fault);
}

bool gs_library_build_substitute(const gs_library *library, const gs_build_sources *sources,
                                 gs_build_variant variant, gs_fault *fault) {
    g_autofree char *archive_path = gs_library_get_substitute_path(library, sources, variant);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(command, "ar", "qcs", archive_path, nullptr);
    for (guint i = 0; i < library->members->len; i++)
        g_ptr_array_add(command, get_object_path(library->members->pdata[i], variant));
    return (variant == GS_VARIANT_FAST || compile_members(library, sources, variant, fault)) &&
           gs_run_subprocess(command, nullptr, "cannot write an archive:", fault) &&
           (library->kind != GS_LIBRARY_SHARED ||
            rename_private_symbols(library, sources, archive_path, fault));
}

bool gs_library_translate_members(const gs_library *library, const gs_build_sources *sources,
                                  GPtrArray *ir_paths, gs_fault *fault) {
    g_autoptr(GPtrArray) batch = gs_command_batch_create();
    for (guint i = 0; i < library->members->len; i++) {
        const gs_library_member *member = library->members->pdata[i];
        if (!member->is_bitcode || !member->is_linked)
            continue;
        char *ir_path = g_strconcat(member->path, ".ll", nullptr);
        g_ptr_array_add(ir_paths, ir_path);
        gs_command_batch_add(batch, gs_create_disassembly_command(sources, member->path, ir_path),
                             g_strdup_printf("cannot read the bitcode of %s:", member->name));
    }
    return gs_command_batch_run(batch, fault);
}

gs_library_member *gs_library_find_traced_member(const gs_library *library, const char *line) {
    g_autofree char *prefix = g_strdup_printf(MEMBER_PREFIX_FORMAT, library->index);
    const char *match = strstr(basename(line), prefix);
    uint64_t index = match ? g_ascii_strtoull(match + strlen(prefix), nullptr, 10) : UINT64_MAX;
    return index < library->members->len ? library->members->pdata[index] : nullptr;
}
