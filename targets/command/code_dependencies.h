/* Finds the files that a program or a script loads, without executing it. Each function appends the paths of
 * existing files to `paths`, which frees them with g_free. */
#ifndef GS_TARGETS_COMMAND_CODE_DEPENDENCIES_H
#define GS_TARGETS_COMMAND_CODE_DEPENDENCIES_H

#include <glib.h>

/* The context in which a command runs. */
typedef struct gs_command_scope {
    char *directory; /* absolute */
    char **environment;
} gs_command_scope;

/* Appends the absolute form of path, relative to directory, if it is a regular file. */
void gs_append_existing_file(GPtrArray *paths, const char *directory, const char *path);
/* The shared libraries that the dynamic linker loads for the ELF file at path. */
void gs_list_shared_libraries(GPtrArray *paths, const gs_command_scope *scope, const char *path);

/* Returns the directories in which the Python at interpreter_path finds modules, other than its standard
 * library. Free the result with g_strfreev. */
char **gs_query_python_path(const gs_command_scope *scope, const char *interpreter_path);
/* The files of the dotted name `module` and of its packages, in each of directories. */
void gs_list_python_module(GPtrArray *paths, char *const *directories, const char *module);
/* The modules that the Python source `text`, a file of script_directory, imports. */
void gs_list_python_imports(GPtrArray *paths, char *const *directories, const char *script_directory,
                            const char *text);
/* The modules in directory that the JavaScript, Ruby, Perl or Lua source `text` requires. */
void gs_list_required_modules(GPtrArray *paths, const char *directory, const char *text);
/* The files in directory that the string literals of `text` name. They may be data. */
void gs_list_quoted_files(GPtrArray *paths, const char *directory, const char *text);

#endif
