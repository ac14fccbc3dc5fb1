/* The libc functions that are compatible with snapshots. */
#ifndef GS_TARGETS_BUILD_STATELESS_FUNCTIONS_H
#define GS_TARGETS_BUILD_STATELESS_FUNCTIONS_H

/* Functions that the runtime replaces through --wrap. Each list is separated by spaces. */
extern const char gs_exit_functions[], gs_stdio_functions[], gs_heap_functions[], gs_fortified_functions[],
    gs_cxx_abi_functions[];

/* Returns true if the libc symbol neither reads nor writes state outside its arguments. */
bool gs_is_stateless_function(const char *symbol);
/* Returns true if symbol is in a part of libstdc++ that has snapshots once it is linked statically:
 * allocation, strings, containers, type information and exceptions. */
bool gs_is_self_contained_cxx_symbol(const char *symbol);

#endif
