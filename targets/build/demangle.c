#include "targets/build/demangle.h"

#include <glib.h>

/* From the Itanium C++ ABI. It has no C header. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *buffer_size, int *status);

bool gs_is_mangled(const char *symbol) {
    return g_str_has_prefix(symbol, "_Z");
}

char *gs_demangle_symbol(const char *symbol) {
    char *name = gs_is_mangled(symbol) ? __cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr;
    return name ? name : g_strdup(symbol);
}
