/* Locates greystate's installation prefix. The build tree has the same layout. */
#ifndef GS_BASE_INSTALL_PREFIX_H
#define GS_BASE_INSTALL_PREFIX_H

/* Resolves relative_path, such as "bin/greystate", against the prefix. Free the result with g_free. */
char *gs_get_install_path(const char *relative_path);

#endif
