#include "targets/build/compiler.h"

#include "base/subprocess.h"

#define DEFAULT_COMPILER "clang-22"
#define COMPILER_VARIABLE "GREYSTATE_CLANG"
#define REMEDY                                                                                               \
    "\n  Install " DEFAULT_COMPILER " with its runtime, or set " COMPILER_VARIABLE                           \
    " to the name or path of another clang."

char *gs_compiler_find(gs_fault *fault) {
    const char *override = g_getenv(COMPILER_VARIABLE);
    bool has_override = override && *override;
    const char *name = has_override ? override : DEFAULT_COMPILER;
    g_autofree char *path = g_find_program_in_path(name);
    if (path)
        return g_canonicalize_filename(path, nullptr);
    gs_fault_set(fault, "cannot find the compiler %s%s" REMEDY, name,
                 has_override ? ", which " COMPILER_VARIABLE " names" : " on PATH");
    return nullptr;
}

unsigned gs_compiler_query_version(const char *compiler_path, gs_fault *fault) {
    static const char marker[] = "clang version ";
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(command, compiler_path, "--version", nullptr);
    g_autofree char *banner = nullptr;
    g_autofree char *error_prefix = g_strdup_printf("the compiler %s does not run" REMEDY, compiler_path);
    if (!gs_run_subprocess(command, &banner, error_prefix, fault))
        return 0;
    const char *match = strstr(banner, marker);
    unsigned version = match ? (unsigned)g_ascii_strtoull(match + strlen(marker), nullptr, 10) : 0;
    if (!version)
        gs_fault_set(fault, "the compiler %s is not a clang" REMEDY, compiler_path);
    return version;
}

/* A file that cannot be expanded stays as it is, for the compiler to read or to report. */
static void expand_argument(GStrvBuilder *builder, const char *argument, unsigned depth) {
    enum { MAX_DEPTH = 8 };
    g_autofree char *text = nullptr;
    g_auto(GStrv) words = nullptr;
    if (*argument != '@' || depth == MAX_DEPTH || !g_file_test(argument + 1, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(argument + 1, &text, nullptr, nullptr) ||
        !g_shell_parse_argv(g_strdelimit(text, "\r", ' '), nullptr, &words, nullptr))
        g_strv_builder_add(builder, argument);
    for (char **word = words; word && *word; word++)
        expand_argument(builder, *word, depth + 1);
}

char **gs_expand_response_files(char *const *arguments, size_t argument_count) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < argument_count; i++)
        expand_argument(builder, arguments[i], 0);
    return g_strv_builder_end(builder);
}
