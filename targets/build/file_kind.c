#include "targets/build/file_kind.h"

#include <glib.h>

static bool has_extension(const char *path, const char *alternatives) {
    g_autofree char *pattern = g_strdup_printf("\\.(%s)\\z", alternatives);
    return g_regex_match_simple(pattern, path, G_REGEX_RAW, 0);
}

bool gs_is_source_file(const char *path) {
    return g_str_has_suffix(path, ".c") || gs_is_cxx_file(path);
}

bool gs_is_cxx_file(const char *path) {
    return has_extension(path, "cc|cp|cpp|cxx|c\\+\\+|C|CC|CPP|CXX");
}

bool gs_is_assembly_file(const char *path) {
    return has_extension(path, "s|S");
}

bool gs_is_prebuilt_file(const char *path) {
    return gs_is_assembly_file(path) || has_extension(path, "o|a|so(\\.[0-9]+)*");
}

bool gs_is_toolchain_file(const char *path) {
#define STANDARD_LIBRARY "lib(c|c_nonshared|m|mvec|dl|rt|pthread|gcc_s|stdc\\+\\+)"
    static const char pattern[] =
        "/lib(64)?/(gcc|clang|greystate)/|/(ld-linux[^/]*|" STANDARD_LIBRARY "\\.so[.0-9]*)\\z|"
        "(^|/usr)/lib(64)?/([^/]*-linux-gnu/)?(crt[in]\\.o|" STANDARD_LIBRARY "\\.a)\\z";
    g_autofree char *absolute_path = g_canonicalize_filename(path, "/");
    return g_regex_match_simple(pattern, absolute_path, G_REGEX_RAW, 0);
}
