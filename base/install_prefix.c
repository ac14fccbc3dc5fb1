#include "base/install_prefix.h"

#include <dlfcn.h>
#include <glib.h>
#include <link.h>
#include <stdlib.h>

/* This code is linked into PREFIX/bin/PROGRAM or PREFIX/lib/libgreystate.so. */
char *gs_get_install_path(const char *relative_path) {
    static const char anchor = 0;
    Dl_info info;
    struct link_map *object = nullptr;
    dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP);
    g_autofree char *object_path = realpath(*object->l_name ? object->l_name : "/proc/self/exe", nullptr);
    g_autofree char *path =
        g_build_filename(object_path ? object_path : ".", "..", "..", relative_path, nullptr);
    return g_canonicalize_filename(path, nullptr);
}
