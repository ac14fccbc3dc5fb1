#include "targets/command/code_dependencies.h"

#include "base/subprocess.h"

#include <glob.h>

void gs_append_existing_file(GPtrArray *paths, const char *directory, const char *path) {
    g_autofree char *absolute_path = g_canonicalize_filename(path, directory);
    if (g_file_test(absolute_path, G_FILE_TEST_IS_REGULAR))
        g_ptr_array_add(paths, g_steal_pointer(&absolute_path));
}

/* Returns the first group of each match of pattern in text. */
static GPtrArray *list_matches(const char *pattern, const char *text) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    GPtrArray *groups = g_ptr_array_new_with_free_func(g_free);
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr))
        g_ptr_array_add(groups, g_match_info_fetch(match, 1));
    return groups;
}

/* Runs a tool in the directory of scope, with the value that `variable` has there. Returns its stdout, which
 * is empty if it fails. */
static char *run_in_scope(const gs_command_scope *scope, const char *variable, const char *program,
                          const char *option, const char *operand) {
    const char *value = g_environ_getenv(scope->environment, variable);
    g_autofree char *assignment = g_strconcat(variable, "=", value, nullptr);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(command, "env", "-C", scope->directory, assignment, program, option, operand,
                        nullptr);
    char *output = nullptr;
    return gs_run_subprocess(command, &output, "", &(gs_fault){}) ? output : g_strdup("");
}

/* Only the dynamic linker knows its search order: RPATH, $ORIGIN, its cache and the processor's features. */
void gs_list_shared_libraries(GPtrArray *paths, const gs_command_scope *scope, const char *path) {
    g_autofree char *listing = run_in_scope(scope, "LD_LIBRARY_PATH", "ldd", "--", path);
    g_autoptr(GPtrArray) libraries = list_matches("^\\t(?:.* => )?(.*) \\(0x[0-9a-f]+\\)$", listing);
    for (guint i = 0; i < libraries->len; i++)
        gs_append_existing_file(paths, scope->directory, libraries->pdata[i]);
}

char **gs_query_python_path(const gs_command_scope *scope, const char *interpreter_path) {
    g_autofree char *listing = run_in_scope(
        scope, "PYTHONPATH", interpreter_path, "-c",
        "import os, sys\n"
        "for p in sys.path:\n"
        "    if p and ('-packages' in p or not p.startswith(os.path.dirname(os.__file__))): print(p)");
    return g_strsplit(g_strchomp(listing), "\n", -1);
}

static void append_module_files(GPtrArray *paths, const char *directory, const char *module) {
    g_auto(GStrv) components = g_strsplit(module, ".", -1);
    g_autoptr(GString) stem = g_string_new(directory);
    for (char **component = components; *component && g_file_test(stem->str, G_FILE_TEST_IS_DIR);
         component++) {
        g_string_append_printf(stem, "/%s", *component);
        g_autofree char *source = g_strconcat(stem->str, ".py", nullptr);
        g_autofree char *extension_pattern = g_strconcat(stem->str, ".*so", nullptr);
        gs_append_existing_file(paths, directory, source);
        gs_append_existing_file(paths, stem->str, "__init__.py");
        glob_t extensions = {};
        glob(extension_pattern, 0, nullptr, &extensions);
        for (size_t i = 0; i < extensions.gl_pathc; i++)
            gs_append_existing_file(paths, directory, extensions.gl_pathv[i]);
        globfree(&extensions);
    }
}

void gs_list_python_module(GPtrArray *paths, char *const *directories, const char *module) {
    for (char *const *directory = directories; *directory; directory++)
        append_module_files(paths, *directory, module);
}

/* One leading dot is the package of the script, and each further dot is its parent. */
static void append_imported_module(GPtrArray *paths, char *const *directories, const char *script_directory,
                                   const char *module) {
    size_t dot_count = strspn(module, ".");
    g_autoptr(GString) package_directory = g_string_new(script_directory);
    for (size_t i = 1; i < dot_count; i++)
        g_string_append(package_directory, "/..");
    append_module_files(paths, package_directory->str, module + dot_count);
    if (dot_count == 0)
        gs_list_python_module(paths, directories, module);
}

void gs_list_python_imports(GPtrArray *paths, char *const *directories, const char *script_directory,
                            const char *text) {
    g_autoptr(GPtrArray) statements = list_matches(
        "(?:^|[;:])[ \\t]*((?:from[ \\t]+[\\w.]+[ \\t]+)?import[ \\t]+(?:\\([^)]*|[^\\n#;]*))", text);
    for (guint i = 0; i < statements->len; i++) {
        g_autoptr(GPtrArray) names = list_matches("([\\w.*]+)", statements->pdata[i]);
        bool has_package = strcmp(names->pdata[0], "from") == 0;
        const char *package = has_package ? names->pdata[1] : "";
        const char *separator = has_package && !g_str_has_suffix(package, ".") ? "." : "";
        for (guint j = has_package ? 3 : 1; j < names->len; j++) {
            g_autofree char *module = g_strconcat(package, separator, names->pdata[j], nullptr);
            append_imported_module(paths, directories, script_directory, module);
        }
    }
}

void gs_list_required_modules(GPtrArray *paths, const char *directory, const char *text) {
    static const char *const prefixes[] = {"", "lib/", "node_modules/"};
    static const char *const suffixes[] = {".js", ".json", ".node", "/index.js", ".rb", ".pm", ".lua"};
    g_autoptr(GPtrArray) names =
        list_matches("\\b(?:require(?:_relative)?|use|from|import)[ \\t(\"']+([-\\w./:@]+)", text);
    for (guint i = 0; i < names->len; i++)
        for (size_t prefix = 0; prefix < G_N_ELEMENTS(prefixes); prefix++)
            for (size_t suffix = 0; suffix < G_N_ELEMENTS(suffixes); suffix++) {
                g_autofree char *path =
                    g_strconcat(prefixes[prefix], names->pdata[i], suffixes[suffix], nullptr);
                gs_append_existing_file(paths, directory, g_strdelimit(path, ":", '/'));
            }
}

void gs_list_quoted_files(GPtrArray *paths, const char *directory, const char *text) {
    g_autoptr(GPtrArray) names = list_matches("[\"']([-\\w./+]+)(?=[ \"'])", text);
    for (guint i = 0; i < names->len; i++)
        gs_append_existing_file(paths, directory, names->pdata[i]);
}
