#include "plugin/driver/import_hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct slot_search {
    gs_import_slots *slots;
    const gs_import_hook *hooks;
    size_t hook_count;
} slot_search;

/* Returns 0 if object has no such entry. glibc has already added the load bias to an address. */
static uintptr_t get_dynamic_value(const struct link_map *object, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* Returns the replacement for the function that relocation imports, or nullptr. */
static gs_any_function *find_replacement(const slot_search *search, const struct link_map *object,
                                         const Elf64_Rela *relocation) {
    if (ELF64_R_TYPE(relocation->r_info) != R_X86_64_JUMP_SLOT &&
        ELF64_R_TYPE(relocation->r_info) != R_X86_64_GLOB_DAT)
        return nullptr;
    const Elf64_Sym *symbols = (const Elf64_Sym *)get_dynamic_value(object, DT_SYMTAB);
    const char *name =
        (const char *)get_dynamic_value(object, DT_STRTAB) + symbols[ELF64_R_SYM(relocation->r_info)].st_name;
    for (size_t i = 0; i < search->hook_count; i++)
        if (strcmp(name, search->hooks[i].symbol) == 0)
            return search->hooks[i].replacement;
    return nullptr;
}

static bool add_slot(gs_import_slots *slots, uintptr_t address, gs_any_function *replacement) {
    gs_import_slot *resized = realloc(slots->at, (slots->count + 1) * sizeof *resized);
    if (!resized)
        return false;
    slots->at = resized;
    slots->at[slots->count++] = (gs_import_slot){(gs_any_function **)address, replacement};
    uintptr_t page_size = (uintptr_t)getpagesize();
    return mprotect((void *)(address - address % page_size), page_size, PROT_READ | PROT_WRITE) == 0;
}

static bool search_relocations(const slot_search *search, const struct link_map *object,
                               Elf64_Sxword table_tag, Elf64_Sxword size_tag) {
    const Elf64_Rela *relocations = (const Elf64_Rela *)get_dynamic_value(object, table_tag);
    size_t relocation_count = relocations ? get_dynamic_value(object, size_tag) / sizeof *relocations : 0;
    for (size_t i = 0; i < relocation_count; i++) {
        gs_any_function *replacement = find_replacement(search, object, &relocations[i]);
        if (replacement && !add_slot(search->slots, object->l_addr + relocations[i].r_offset, replacement))
            return false;
    }
    return true;
}

bool gs_import_slots_find(gs_import_slots *slots, const gs_import_hook *hooks, size_t hook_count,
                          gs_fault *fault) {
    slot_search search = {slots, hooks, hook_count};
    /* The first object is the executable. */
    for (const struct link_map *object = _r_debug.r_map->l_next; object; object = object->l_next) {
        size_t previous_count = slots->count;
        if (!search_relocations(&search, object, DT_JMPREL, DT_PLTRELSZ) ||
            !search_relocations(&search, object, DT_RELA, DT_RELASZ))
            return gs_fault_set(fault, "cannot hook the imports of %s: %s", object->l_name, strerror(errno));
        if (slots->count > previous_count && !dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD))
            return gs_fault_set(fault, "cannot keep %s loaded", object->l_name);
    }
    return true;
}

void gs_import_slots_toggle_hooks(gs_import_slots *slots) {
    for (gs_import_slot *slot = slots->at; slot < slots->at + slots->count; slot++) {
        gs_any_function *active_function = *slot->address;
        *slot->address = slot->inactive_function;
        slot->inactive_function = active_function;
    }
}
