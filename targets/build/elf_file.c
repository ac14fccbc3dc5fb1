#include "targets/build/elf_file.h"

#include "base/system_error.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

Elf *gs_elf_open(const char *path, gs_fault *fault) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        gs_fault_set_system_error(fault, errno, "cannot read %s", path);
        return nullptr;
    }
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ_MMAP, nullptr);
    bool is_valid = elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDREAD) == 0;
    close(fd);
    if (is_valid)
        return g_steal_pointer(&elf);
    gs_fault_set(fault, "%s is not a valid ELF file", path);
    return nullptr;
}

const char *gs_elf_get_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header) {
    size_t string_table_index = 0;
    *header = (GElf_Shdr){};
    const char *name = gelf_getshdr(section, header) && elf_getshdrstrndx(elf, &string_table_index) == 0
                           ? elf_strptr(elf, string_table_index, header->sh_name)
                           : nullptr;
    return name ? name : "";
}

Elf_Scn *gs_elf_find_section(Elf *elf, Elf_Scn *previous, const char *name) {
    Elf_Scn *section = elf_nextscn(elf, previous);
    while (section && strcmp(gs_elf_get_section_name(elf, section, &(GElf_Shdr){}), name) != 0)
        section = elf_nextscn(elf, section);
    return section;
}

GPtrArray *gs_elf_list_dynamic_strings(Elf *elf, int64_t tag) {
    GPtrArray *strings = g_ptr_array_new();
    Elf_Scn *section = gs_elf_find_section(elf, nullptr, ".dynamic");
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return strings;
    Elf_Data *data = elf_getdata(section, nullptr);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        char *string = entry.d_tag == tag ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : nullptr;
        if (string)
            g_ptr_array_add(strings, string);
    }
    return strings;
}

GArray *gs_elf_list_symbols(Elf *elf, unsigned table_type) {
    GArray *symbols = g_array_new(false, false, sizeof(gs_elf_symbol));
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != table_type)
            continue;
        Elf_Data *data = elf_getdata(section, nullptr);
        GElf_Sym entry;
        for (int i = 0; gelf_getsym(data, i, &entry); i++) {
            gs_elf_symbol symbol = {.name = elf_strptr(elf, header.sh_link, entry.st_name),
                                    .address = entry.st_value,
                                    .size = entry.st_size,
                                    .type = GELF_ST_TYPE(entry.st_info),
                                    .is_defined = entry.st_shndx != SHN_UNDEF,
                                    .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
                                    .is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
                                    .is_absolute = entry.st_shndx == SHN_ABS};
            if (symbol.name && *symbol.name)
                g_array_append_val(symbols, symbol);
        }
    }
    return symbols;
}
