/* Classifies the files that a user names, by their extension, as a compiler does. */
#ifndef GS_TARGETS_BUILD_FILE_KIND_H
#define GS_TARGETS_BUILD_FILE_KIND_H

#define GS_SOURCE_EXTENSIONS ".c, .cc, .cpp, .cxx or .C"

/* Returns true for a C or C++ source. */
bool gs_is_source_file(const char *path);
bool gs_is_cxx_file(const char *path);
bool gs_is_assembly_file(const char *path);
/* Returns true for an object, a library or an assembly file, which go to the link. */
bool gs_is_prebuilt_file(const char *path);
/* Returns true for a file that the compiler or greystate adds to a link, and for the C and C++ libraries. */
bool gs_is_toolchain_file(const char *path);

#endif
