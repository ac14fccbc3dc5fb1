#include "targets/build/embedded_code.h"

static const char bitcode_magic[] = "BC\xc0\xde";

/* After its magic number, a bitstream is a sequence of blocks. Each has a 32-bit word that begins with
 * ENTER_SUBBLOCK in two bits, then its length in such words. Returns 0 if a block exceeds `size`. */
static size_t measure_bitcode(const uint8_t *bytes, size_t size) {
    enum { ABBREVIATION_MASK = 3, ENTER_SUBBLOCK = 1 };
    uint32_t header[2];
    size_t offset = strlen(bitcode_magic);
    while (offset + sizeof header <= size && (bytes[offset] & ABBREVIATION_MASK) == ENTER_SUBBLOCK) {
        memcpy(header, bytes + offset, sizeof header);
        offset += sizeof header + header[1] * sizeof *header;
    }
    return offset <= size ? offset : 0;
}

/* Assemblers write the section headers last. Returns 0 if bytes is no object of at most `size` bytes. */
static size_t measure_object(const uint8_t *bytes, size_t size) {
    Elf64_Ehdr header;
    if (size < sizeof header || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return 0;
    memcpy(&header, bytes, sizeof header);
    size_t table_size = (size_t)header.e_shnum * header.e_shentsize;
    return header.e_shoff <= size && table_size <= size - header.e_shoff ? header.e_shoff + table_size : 0;
}

static bool split_section(GArray *modules, const uint8_t *bytes, size_t size) {
    for (const uint8_t *end = bytes + size; bytes < end;) {
        size_t remaining_size = (size_t)(end - bytes);
        gs_code_module module = {.bytes = bytes,
                                 .is_bitcode = remaining_size >= strlen(bitcode_magic) &&
                                               memcmp(bytes, bitcode_magic, strlen(bitcode_magic)) == 0};
        module.size = (module.is_bitcode ? measure_bitcode : measure_object)(bytes, remaining_size);
        if (!module.size)
            return false;
        g_array_append_val(modules, module);
        bytes += module.size;
    }
    return true;
}

GArray *gs_list_embedded_modules(Elf *elf) {
    GArray *modules = g_array_new(false, false, sizeof(gs_code_module));
    for (Elf_Scn *section = nullptr; (section = gs_elf_find_section(elf, section, GS_CODE_SECTION));) {
        const Elf_Data *data = elf_rawdata(section, nullptr);
        if (!data || !data->d_buf || !split_section(modules, data->d_buf, data->d_size))
            return g_array_set_size(modules, 0);
    }
    return modules;
}
