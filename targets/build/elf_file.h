/* Reads the sections and symbols of an ELF file through libelf. */
#ifndef GS_TARGETS_BUILD_ELF_FILE_H
#define GS_TARGETS_BUILD_ELF_FILE_H

#include "base/libc/fault.h"

#include <gelf.h>
#include <glib.h>

typedef struct gs_elf_symbol {
    const char *name; /* owned by the Elf handle */
    uint64_t address, size;
    unsigned type; /* STT_FUNC, STT_TLS, ... */
    bool is_defined, is_local, is_weak, is_absolute;
} gs_elf_symbol;

/* Maps the file at path. The handle keeps no file descriptor; release it with elf_end. */
Elf *gs_elf_open(const char *path, gs_fault *fault);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Returns the name of section, or "" if it has none, and stores its header in header. */
const char *gs_elf_get_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header);
/* Returns the first section with this name after `previous`, which may be NULL, or NULL if there is none. */
Elf_Scn *gs_elf_find_section(Elf *elf, Elf_Scn *previous, const char *name);
/* Returns the strings of the dynamic entries with this tag, such as DT_NEEDED. The Elf handle owns them. */
GPtrArray *gs_elf_list_dynamic_strings(Elf *elf, int64_t tag);
/* Returns an array of the named gs_elf_symbol entries of the table SHT_SYMTAB or SHT_DYNSYM. */
GArray *gs_elf_list_symbols(Elf *elf, unsigned table_type);

#endif
