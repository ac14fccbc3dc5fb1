/* The file is a sequence of NUL-terminated strings: for each dependency its path, then its size and mtime. */
#include "targets/build/dependency_manifest.h"

#include "base/file.h"
#include "base/install_prefix.h"
#include "base/text.h"
#include "targets/build/file_kind.h"
#include "targets/build/link.h"
#include "targets/build/link_inputs.h"

#include <sys/stat.h>

static char *format_file_metadata(const char *path) {
    struct stat status = {};
    stat(path, &status);
    return g_strdup_printf("%ld %ld.%ld", (long)status.st_size, (long)status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec);
}

/* An upgrade changes greystate's and the system's headers, but not the target. */
static bool is_toolchain_header(const char *path) {
    return g_str_has_prefix(path, "/usr/include/") || strstr(path, "/lib/clang/") ||
           strstr(path, "/include/c++/") || g_str_has_suffix(path, "/greystate/harness.h");
}

/* Make's syntax, as clang writes it: "object:", then paths with spaces and '#' escaped and '$' doubled. */
static void parse_dependency_rule(GPtrArray *paths, const char *rule) {
    g_autoptr(GString) path = g_string_new(nullptr);
    for (const char *cursor = rule + strlen("object:"); *cursor; cursor++) {
        if ((*cursor == '\\' && (cursor[1] == ' ' || cursor[1] == '#')) ||
            (*cursor == '$' && cursor[1] == '$')) {
            g_string_append_c(path, *++cursor);
        } else if (*cursor != ' ' && *cursor != '\n' && !(*cursor == '\\' && cursor[1] == '\n')) {
            g_string_append_c(path, *cursor);
        } else if (path->len) {
            g_ptr_array_add(paths, g_strdup(path->str));
            g_string_truncate(path, 0);
        }
    }
}

static void append_make_path(GString *rule, const char *path) {
    for (const char *cursor = path; *cursor; cursor++)
        g_string_append_printf(rule, "%s%c",
                               *cursor == '$'          ? "$"
                               : strchr(" #", *cursor) ? "\\"
                                                       : "",
                               *cursor);
}

static bool add_source_dependencies(GPtrArray *paths, const gs_build_sources *sources, gs_fault *fault) {
    for (guint i = 0; i < sources->files->len; i++) {
        g_autofree char *path = gs_get_intermediate_path(sources, GS_VARIANT_FAST, i, "d");
        g_autofree char *rule = gs_file_read(path, nullptr, fault);
        if (!rule)
            return false;
        parse_dependency_rule(paths, rule);
    }
    for (guint i = 0; i < sources->prebuilt_files->len; i++)
        g_ptr_array_add(paths, g_strdup(sources->prebuilt_files->pdata[i]));
    return true;
}

/* Adds the files whose code the flags brought into the link. Other shared libraries can change without a
 * new build, so targets/identity.c hashes those. */
static bool add_link_dependencies(GPtrArray *paths, const gs_build_sources *sources, gs_fault *fault) {
    g_auto(GStrv) lines = gs_read_link_trace(sources, fault);
    if (!lines)
        return false;
    g_autoptr(GPtrArray) libraries = gs_link_inputs_list_substituted(sources->link_inputs);
    for (guint i = 0; i < libraries->len; i++)
        g_ptr_array_add(paths, g_strdup(((const gs_library *)libraries->pdata[i])->path));
    for (char **line = lines; *line; line++)
        if ((g_str_has_suffix(*line, ".a") || g_str_has_suffix(*line, ".o")) &&
            !g_str_has_prefix(*line, sources->scratch_directory) && g_file_test(*line, G_FILE_TEST_EXISTS) &&
            !gs_is_toolchain_file(*line))
            g_ptr_array_add(paths, g_strdup(*line));
    return true;
}

static void hash_field(GChecksum *checksum, const char *bytes, size_t size) {
    g_checksum_update(checksum, (const guchar *)&size, sizeof size);
    g_checksum_update(checksum, (const guchar *)bytes, (gssize)size);
}

static char *compute_identity(const GPtrArray *paths, const gs_build_sources *sources) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    hash_field(checksum, (const char *)&sources->compiler_version, sizeof sources->compiler_version);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *contents = nullptr;
        gsize size = 0;
        if (!is_toolchain_header(paths->pdata[i]) &&
            !g_str_has_suffix(paths->pdata[i], GS_WEAK_ERRORS_HEADER) &&
            g_file_get_contents(paths->pdata[i], &contents, &size, nullptr))
            hash_field(checksum, contents, size);
    }
    for (guint i = 0; i < sources->flags->len; i++)
        hash_field(checksum, sources->flags->pdata[i], strlen(sources->flags->pdata[i]));
    return g_strdup(g_checksum_get_string(checksum));
}

/* Journals of format 1 hold this hash, so its definition is fixed, including the text of the header. */
static char *compute_format_1_identity(const GPtrArray *paths, const gs_build_sources *sources) {
    static const char weak_errors_text[] = "/* Read before a RERS problem that defines this function, so "
                                           "that the runtime's definition wins. */\n"
                                           "#pragma weak __VERIFIER_error\n";
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *contents = nullptr;
        gsize size = 0;
        if (g_str_has_suffix(paths->pdata[i], GS_WEAK_ERRORS_HEADER))
            g_checksum_update(checksum, (const guchar *)weak_errors_text, -1);
        else if (!is_toolchain_header(paths->pdata[i]) &&
                 g_file_get_contents(paths->pdata[i], &contents, &size, nullptr))
            g_checksum_update(checksum, (const guchar *)contents, (gssize)size);
    }
    for (guint i = 0; i < sources->flags->len; i++)
        g_checksum_update(checksum, sources->flags->pdata[i], -1);
    return g_strdup(g_checksum_get_string(checksum));
}

static bool write_dependency_files(const GPtrArray *paths, const char *scratch_directory,
                                   const char *output_directory, gs_fault *fault) {
    g_autoptr(GString) entries = g_string_new(nullptr);
    g_autoptr(GString) rule = g_string_new(nullptr);
    append_make_path(rule, output_directory);
    g_string_append(rule, "/" GS_MANIFEST_FILE ":");
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *absolute_path = g_canonicalize_filename(paths->pdata[i], nullptr);
        g_autofree char *metadata = format_file_metadata(absolute_path);
        g_string_append_printf(entries, "%s%c%s%c", absolute_path, 0, metadata, 0);
        append_make_path(g_string_append(rule, " \\\n  "), absolute_path);
    }
    g_string_append_c(rule, '\n');
    g_autofree char *entries_path = g_build_filename(scratch_directory, GS_DEPENDENCY_MANIFEST_FILE, nullptr);
    g_autofree char *rule_path = g_build_filename(scratch_directory, GS_DEPENDENCY_RULE_FILE, nullptr);
    return gs_file_write(entries_path, entries->str, entries->len, fault) &&
           gs_file_write(rule_path, rule->str, rule->len, fault);
}

bool gs_dependency_manifest_write(const gs_build_sources *sources, const char *output_directory,
                                  gs_manifest *manifest, gs_fault *fault) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!add_source_dependencies(paths, sources, fault))
        return false;
    manifest->format_1_identity_hash = compute_format_1_identity(paths, sources);
    if (!add_link_dependencies(paths, sources, fault))
        return false;
    manifest->identity_hash = compute_identity(paths, sources);
    g_ptr_array_add(paths, g_strdup(sources->compiler_path));
    g_ptr_array_add(paths, gs_get_install_path("bin/greystate"));
    g_ptr_array_add(paths, gs_get_install_path("lib/greystate/libruntime.a"));
    return write_dependency_files(paths, sources->scratch_directory, output_directory, fault);
}

/* Returns the strings of the dependency manifest in directory. There are none if it is unreadable. */
static GPtrArray *read_entries(const char *directory) {
    g_autofree char *path = g_build_filename(directory, GS_DEPENDENCY_MANIFEST_FILE, nullptr);
    size_t size = 0;
    g_autofree char *text = gs_file_read(path, &size, &(gs_fault){});
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
    for (size_t offset = 0; text && offset < size; offset += strlen(text + offset) + 1)
        g_ptr_array_add(entries, g_strdup(text + offset));
    return entries;
}

bool gs_dependency_manifest_is_current(const char *directory) {
    g_autoptr(GPtrArray) entries = read_entries(directory);
    bool is_current = entries->len > 0 && entries->len % 2 == 0;
    for (guint i = 0; is_current && i < entries->len; i += 2) {
        g_autofree char *current_metadata = format_file_metadata(entries->pdata[i]);
        is_current = strcmp(entries->pdata[i + 1], current_metadata) == 0;
    }
    return is_current;
}

char *gs_dependency_manifest_format_sources(const char *directory) {
    g_autoptr(GPtrArray) entries = read_entries(directory);
    GString *arguments = g_string_new(nullptr);
    for (guint i = 0; i < entries->len; i += 2) {
        g_autofree char *argument = gs_text_quote_argument(entries->pdata[i]);
        if ((gs_is_source_file(entries->pdata[i]) || gs_is_prebuilt_file(entries->pdata[i])) &&
            !strstr(argument, "/lib/greystate/"))
            g_string_append_printf(arguments, "%s%s", arguments->len ? " " : "", argument);
    }
    return g_string_free(g_string_append(arguments, arguments->len ? "" : "SOURCE..."), false);
}
