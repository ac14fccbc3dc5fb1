#include "targets/backends/stream/process/crash_site.h"

#include "base/hash.h"

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>

typedef struct frame_search {
    Dwfl *session;
    gs_map *name_cache;
    unsigned frame_count;
    gs_crash_site site;
} frame_search;

bool gs_is_runtime_frame(const char *function, const char *path) {
    /* Function names identify a runtime that is linked statically. */
    static const char function_pattern[] =
        "^(__|_IO_|_int_|_ZN\\d+__|_ZSt9terminate|operator (new|delete)|"
        "(abort|raise|gsignal|pthread_kill|malloc_printerr|printf_common|malloc|c?free|realloc)$)";
    static const char path_pattern[] =
        "(^|/)(lib(c|m|pthread|gcc_s|stdc\\+\\+|c\\+\\+(abi)?|(a|ub|t|l|hwa)san|clang_rt)[.-][^/]*so|"
        "ld-linux|ld-musl|\\[vdso|(libsanitizer|compiler-rt|sysdeps)/)";
    return (function && g_regex_match_simple(function_pattern, function, G_REGEX_RAW, 0)) ||
           (path && g_regex_match_simple(path_pattern, path, G_REGEX_RAW, 0));
}

/* dwfl_module_getsrc needs .debug_aranges, which clang does not emit. */
static Dwarf_Line *find_source_line(Dwfl_Module *module, Dwarf_Addr address) {
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias));)
        if (dwarf_haspc(unit, address - bias) > 0)
            return dwarf_getsrc_die(unit, address - bias);
    return nullptr;
}

static GQuark intern_source_location(Dwfl_Module *module, Dwarf_Addr address, const char *module_name,
                                     uint64_t offset) {
    const char *function = dwfl_module_addrname(module, address);
    Dwarf_Line *row = find_source_line(module, address);
    const char *source_path = dwarf_linesrc(row, nullptr, nullptr);
    int line = 0;
    dwarf_lineno(row, &line);
    g_autofree char *source_name = source_path && line ? g_path_get_basename(source_path) : nullptr;
    g_autofree char *position = source_name ? g_strdup_printf("%s:%d", source_name, line)
                                            : g_strdup_printf("%s+0x%" PRIx64, module_name, offset);
    g_autofree char *text = function ? g_strconcat(function, " at ", position, nullptr) : g_strdup(position);
    return g_quark_from_string(text);
}

static int visit_frame(Dwfl_Frame *frame, void *context) {
    enum { MAX_FRAME_COUNT = 64 };
    frame_search *search = context;
    Dwarf_Addr address = 0;
    bool is_activation = false;
    if (++search->frame_count > MAX_FRAME_COUNT || !dwfl_frame_pc(frame, &address, &is_activation))
        return DWARF_CB_ABORT;
    address -= !is_activation; /* the byte before a return address is the call's */
    Dwfl_Module *module = dwfl_addrmodule(search->session, address);
    Dwarf_Addr start = 0;
    const char *path = dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
    /* The path comes first: a symbol lookup would load the runtime's debug information. */
    if (!path || gs_is_runtime_frame(nullptr, path) ||
        gs_is_runtime_frame(dwfl_module_addrname(module, address), nullptr))
        return DWARF_CB_OK;
    g_autofree char *module_name = g_path_get_basename(path);
    uint64_t location = gs_hash_bytes(address - start, module_name, strlen(module_name));
    if (gs_map_get(search->name_cache, location) == GS_ABSENT)
        gs_map_put(search->name_cache, location,
                   intern_source_location(module, address, module_name, address - start));
    search->site = (gs_crash_site){location, g_quark_to_string(gs_map_get(search->name_cache, location))};
    return DWARF_CB_ABORT;
}

gs_crash_site gs_find_crash_site(pid_t process_id, pid_t thread_id, gs_map *name_cache) {
    /* dwfl_standard_find_debuginfo may download from a debuginfod server. */
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_build_id_find_debuginfo};
    frame_search search = {.session = dwfl_begin(&callbacks), .name_cache = name_cache};
    if (search.session && dwfl_linux_proc_report(search.session, thread_id) == 0 &&
        dwfl_report_end(search.session, nullptr, nullptr) == 0 &&
        dwfl_linux_proc_attach(search.session, process_id, true) == 0)
        dwfl_getthread_frames(search.session, thread_id, visit_frame, &search);
    dwfl_end(search.session);
    return search.site;
}
