/* C++ symbols as the source spells them. */
#ifndef GS_TARGETS_BUILD_DEMANGLE_H
#define GS_TARGETS_BUILD_DEMANGLE_H

bool gs_is_mangled(const char *symbol);
/* Returns a copy of symbol if it is not mangled. Free the result with g_free. */
char *gs_demangle_symbol(const char *symbol);

#endif
