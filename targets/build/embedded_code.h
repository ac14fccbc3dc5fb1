/* The section in which `greystate cc` keeps the code of an object, so that it can be compiled again.
 *
 * It is a sequence of modules. A module is the LLVM bitcode of one source, before any optimisation, or the
 * ELF object of one assembly file. The section is not loaded. Linkers concatenate it and strip keeps it, so a
 * shared library or an executable has the modules of all its objects. */
#ifndef GS_TARGETS_BUILD_EMBEDDED_CODE_H
#define GS_TARGETS_BUILD_EMBEDDED_CODE_H

#include "targets/build/elf_file.h"

#define GS_CODE_SECTION ".greystate.code"

typedef struct gs_code_module {
    const uint8_t *bytes; /* owned by the Elf handle */
    size_t size;
    bool is_bitcode;
} gs_code_module;

/* Returns an array of the gs_code_module entries of elf. It is empty if the section is missing or damaged. */
GArray *gs_list_embedded_modules(Elf *elf);

#endif
