#include "targets/build/link_inputs.h"

#include "base/subprocess.h"
#include "base/text.h"
#include "targets/build/compiler.h"
#include "targets/build/elf_file.h"
#include "targets/build/file_kind.h"

typedef enum argument_origin {
    ORIGIN_SOURCE, /* a prebuilt file among the sources */
    ORIGIN_COMPILER_FLAG,
    ORIGIN_LINKER_FLAG, /* from -Wl or -Xlinker */
    ORIGIN_DEPENDENCY,  /* what a shared library with a substitute would have loaded */
} argument_origin;

typedef struct link_argument {
    char *text;
    argument_origin origin;
    gs_library *library; /* the file that it names, or NULL */
} link_argument;

struct gs_link_inputs {
    const gs_build_sources *sources;
    GArray *arguments;    /* link_argument */
    GPtrArray *libraries; /* gs_library, one for each distinct file */
    bool keeps_shared_libraries;
};

static link_argument *get_argument(const gs_link_inputs *inputs, guint index) {
    return &g_array_index(inputs->arguments, link_argument, index);
}

/* Joins "-l NAME" and "-L DIRECTORY" into one argument. */
static void add_argument(gs_link_inputs *inputs, const char *text, argument_origin origin) {
    link_argument *last = inputs->arguments->len ? get_argument(inputs, inputs->arguments->len - 1) : nullptr;
    if (last && (g_str_equal(last->text, "-l") || g_str_equal(last->text, "-L"))) {
        g_autofree char *option = last->text;
        last->text = g_strconcat(option, text, nullptr);
        return;
    }
    g_array_append_val(inputs->arguments, ((link_argument){.text = g_strdup(text), .origin = origin}));
}

static void clear_argument(void *argument) {
    g_free(((link_argument *)argument)->text);
}

gs_link_inputs *gs_link_inputs_create(const gs_build_sources *sources) {
    gs_link_inputs *inputs = g_new(gs_link_inputs, 1);
    *inputs =
        (gs_link_inputs){.sources = sources,
                         .arguments = g_array_new(false, false, sizeof(link_argument)),
                         .libraries = g_ptr_array_new_with_free_func((GDestroyNotify)gs_library_destroy)};
    g_array_set_clear_func(inputs->arguments, clear_argument);
    for (guint i = 0; i < sources->prebuilt_files->len; i++)
        add_argument(inputs, sources->prebuilt_files->pdata[i], ORIGIN_SOURCE);
    g_auto(GStrv) flags = gs_expand_response_files((char **)sources->flags->pdata, sources->flags->len);
    for (char **flag = flags; *flag; flag++) {
        if (g_str_has_prefix(*flag, "-Wl,")) {
            g_auto(GStrv) parts = g_strsplit(*flag + strlen("-Wl,"), ",", -1);
            for (char **part = parts; *part; part++)
                add_argument(inputs, *part, ORIGIN_LINKER_FLAG);
        } else if (g_str_equal(*flag, "-Xlinker") && flag[1]) {
            add_argument(inputs, *++flag, ORIGIN_LINKER_FLAG);
        } else if (!gs_is_standard_flag(*flag)) { /* the link also compiles a C file */
            add_argument(inputs, *flag, ORIGIN_COMPILER_FLAG);
        }
    }
    return inputs;
}

void gs_link_inputs_destroy(gs_link_inputs *inputs) {
    g_array_unref(inputs->arguments);
    g_ptr_array_unref(inputs->libraries);
    g_free(inputs);
}

/* Resolving arguments to files */

static bool names_file(const char *argument, const char *path) {
    if (!g_str_has_prefix(argument, "-l"))
        return g_str_equal(argument, path);
    const char *name = argument + strlen("-l");
    g_autofree char *static_name = g_strdup_printf("lib%s.a", name);
    g_autofree char *shared_name = g_strdup_printf("lib%s.so", name);
    return *name == ':'
               ? g_str_equal(basename(path), basename(name + 1))
               : g_str_equal(basename(path), static_name) || g_str_equal(basename(path), shared_name);
}

static const char *find_traced_file(const char *argument, char *const *trace) {
    for (; *trace; trace++)
        if (names_file(argument, *trace) && g_file_test(*trace, G_FILE_TEST_IS_REGULAR))
            return gs_is_toolchain_file(*trace) ? nullptr : *trace;
    return nullptr;
}

static bool is_substituted(const gs_link_inputs *inputs, const gs_library *library) {
    return library && library->members->len &&
           !(library->kind == GS_LIBRARY_SHARED && inputs->keeps_shared_libraries);
}

static gs_library *find_library(const gs_link_inputs *inputs, const char *path) {
    g_autofree char *real_path = realpath(path, nullptr);
    for (guint i = 0; i < inputs->libraries->len; i++) {
        gs_library *library = inputs->libraries->pdata[i];
        g_autofree char *library_path = realpath(library->path, nullptr);
        if (g_strcmp0(library_path, real_path) == 0)
            return library;
    }
    return nullptr;
}

static GPtrArray *list_dynamic_strings(const gs_library *library, int64_t tag) {
    g_autoptr(Elf) elf =
        library->kind == GS_LIBRARY_SHARED ? gs_elf_open(library->path, &(gs_fault){}) : nullptr;
    g_autoptr(GPtrArray) strings = gs_elf_list_dynamic_strings(elf, tag);
    GPtrArray *copies = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < strings->len; i++)
        gs_append_arguments(copies, strings->pdata[i], nullptr);
    return copies;
}

/* Returns the directories in which the dependencies of library may be, separated by colons. */
static GString *get_search_path(const gs_link_inputs *inputs, const gs_library *library) {
    GString *search_path = g_string_new(nullptr);
    for (const int64_t *tag = (const int64_t[]){DT_RUNPATH, DT_RPATH, DT_NULL}; *tag != DT_NULL; tag++) {
        g_autoptr(GPtrArray) values = list_dynamic_strings(library, *tag);
        if (values->len)
            g_string_append_printf(search_path, "%s:", (const char *)values->pdata[0]);
    }
    for (guint i = 0; i < inputs->arguments->len; i++)
        if (g_str_has_prefix(get_argument(inputs, i)->text, "-L"))
            g_string_append_printf(search_path, "%s:", get_argument(inputs, i)->text + strlen("-L"));
    g_autofree char *origin = g_path_get_dirname(library->path);
    g_string_append(search_path, origin);
    g_string_replace(search_path, "${ORIGIN}", origin, 0);
    g_string_replace(search_path, "$ORIGIN", origin, 0);
    return search_path;
}

static bool open_library(gs_link_inputs *inputs, guint argument_index, const char *path, gs_fault *fault);

static bool add_dependency(gs_link_inputs *inputs, const char *name, char **directories, gs_fault *fault) {
    for (; *directories; directories++) {
        g_autofree char *directory = g_canonicalize_filename(*directories, nullptr);
        g_autofree char *path = g_canonicalize_filename(name, directory);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        g_autofree char *runpath_option = g_strconcat("-rpath=", directory, nullptr);
        add_argument(inputs, runpath_option, ORIGIN_DEPENDENCY);
        add_argument(inputs, path, ORIGIN_DEPENDENCY);
        return open_library(inputs, inputs->arguments->len - 1, path, fault);
    }
    g_autofree char *option = g_strconcat("-l:", name, nullptr);
    add_argument(inputs, option, ORIGIN_DEPENDENCY);
    return true;
}

static bool add_dependencies(gs_link_inputs *inputs, const gs_library *library, gs_fault *fault) {
    g_autoptr(GPtrArray) names = list_dynamic_strings(library, DT_NEEDED);
    g_autoptr(GString) search_path = get_search_path(inputs, library);
    g_auto(GStrv) directories = g_strsplit(search_path->str, ":", -1);
    for (guint i = 0; i < names->len; i++)
        if (!gs_is_toolchain_file(names->pdata[i]) &&
            !add_dependency(inputs, names->pdata[i], directories, fault))
            return false;
    return true;
}

static bool open_library(gs_link_inputs *inputs, guint argument_index, const char *path, gs_fault *fault) {
    gs_library *library = get_argument(inputs, argument_index)->library = find_library(inputs, path);
    if (library)
        return true;
    library = gs_library_open(inputs->sources, path, inputs->libraries->len, fault);
    if (!library)
        return false;
    g_ptr_array_add(inputs->libraries, library);
    get_argument(inputs, argument_index)->library = library;
    return !library->members->len || add_dependencies(inputs, library, fault);
}

/* Such a library would load the original beside the substitute, and each would have its own variables. */
static bool needs_substituted_library(const gs_link_inputs *inputs, const gs_library *library) {
    g_autoptr(GPtrArray) needed_names = list_dynamic_strings(library, DT_NEEDED);
    g_autoptr(GPtrArray) substituted = gs_link_inputs_list_substituted(inputs);
    for (guint i = 0; i < substituted->len; i++) {
        const gs_library *other = substituted->pdata[i];
        g_autoptr(GPtrArray) sonames = list_dynamic_strings(other, DT_SONAME);
        if (g_ptr_array_find_with_equal_func(
                needed_names, sonames->len ? sonames->pdata[0] : basename(other->path), g_str_equal, nullptr))
            return true;
    }
    return false;
}

bool gs_link_inputs_open_libraries(gs_link_inputs *inputs, char *const *trace, gs_fault *fault) {
    for (guint i = 0, count = inputs->arguments->len; i < count; i++) {
        const char *path = find_traced_file(get_argument(inputs, i)->text, trace);
        if (path && !open_library(inputs, i, path, fault))
            return false;
    }
    for (guint i = 0; i < inputs->libraries->len; i++) {
        const gs_library *library = inputs->libraries->pdata[i];
        if (!library->members->len && needs_substituted_library(inputs, library))
            inputs->keeps_shared_libraries = true;
    }
    return true;
}

GPtrArray *gs_link_inputs_list_substituted(const gs_link_inputs *inputs) {
    GPtrArray *libraries = g_ptr_array_new();
    for (guint i = 0; i < inputs->libraries->len; i++)
        if (is_substituted(inputs, inputs->libraries->pdata[i]))
            g_ptr_array_add(libraries, inputs->libraries->pdata[i]);
    return libraries;
}

bool gs_link_inputs_keep_shared_libraries(gs_link_inputs *inputs) {
    g_autoptr(GPtrArray) before = gs_link_inputs_list_substituted(inputs);
    inputs->keeps_shared_libraries = true;
    g_autoptr(GPtrArray) after = gs_link_inputs_list_substituted(inputs);
    return after->len < before->len;
}

/* Writing arguments */

/* Returns true if the argument at index decides which static code is linked. */
static bool selects_static_code(const gs_link_inputs *inputs, guint index) {
#define OPTIONS_WITH_VALUE "-(u|-?(wrap|undefined|defsym))"
    const link_argument *argument = get_argument(inputs, index);
    if (argument->library)
        return argument->library->kind != GS_LIBRARY_SHARED;
    return argument->origin == ORIGIN_SOURCE ||
           g_regex_match_simple("^(" OPTIONS_WITH_VALUE "(=|$)|--?((no-)?whole-archive|(push|pop)-state|"
                                "(start|end)-group|allow-multiple-definition)$|-[()]$)",
                                argument->text, G_REGEX_RAW, 0) ||
           (index && g_regex_match_simple("^" OPTIONS_WITH_VALUE "$", get_argument(inputs, index - 1)->text,
                                          G_REGEX_RAW, 0));
}

/* An object or a shared library is linked whole, and only once. */
static void append_substitute(const gs_link_inputs *inputs, const gs_library *library, GPtrArray *command,
                              gs_build_variant variant) {
    g_autofree char *path = gs_library_get_substitute_path(library, inputs->sources, variant);
    if (library->kind == GS_LIBRARY_ARCHIVE)
        gs_append_arguments(command, path, nullptr);
    else if (!g_ptr_array_find_with_equal_func(command, path, g_str_equal, nullptr))
        gs_append_arguments(command, "-Wl,--push-state,--whole-archive", path, "-Wl,--pop-state", nullptr);
}

void gs_link_inputs_append_arguments(const gs_link_inputs *inputs, GPtrArray *command,
                                     gs_build_variant variant, gs_reset_mode reset_mode) {
    for (guint i = 0; i < inputs->arguments->len; i++) {
        const link_argument *argument = get_argument(inputs, i);
        if (is_substituted(inputs, argument->library))
            append_substitute(inputs, argument->library, command, variant);
        else if ((argument->origin == ORIGIN_DEPENDENCY && inputs->keeps_shared_libraries) ||
                 (reset_mode == GS_RESET_BY_SNAPSHOT && !selects_static_code(inputs, i)))
            continue;
        else if (reset_mode == GS_RESET_BY_SNAPSHOT && argument->library) /* there is no -L */
            gs_append_arguments(command, argument->library->path, nullptr);
        else if (argument->origin >= ORIGIN_LINKER_FLAG)
            gs_append_arguments(command, "-Xlinker", argument->text, nullptr);
        else
            gs_append_arguments(command, argument->text, nullptr);
    }
    g_autoptr(GPtrArray) libraries = gs_link_inputs_list_substituted(inputs);
    for (guint i = 0; i < libraries->len; i++) { /* so that the linker discards what no step can reach */
        g_autofree char *path = gs_library_get_substitute_path(libraries->pdata[i], inputs->sources, variant);
        g_ptr_array_add(command, g_strconcat("-Wl,--exclude-libs=", basename(path), nullptr));
    }
}

/* Reading the trace */

static void add_name(gs_names *names, const char *name) {
    g_autofree char *valid_name = gs_text_escape_bytes(name, strlen(name));
    gs_names_intern(names, valid_name);
}

static bool is_object_file(const char *path) {
    g_autoptr(Elf) elf = gs_elf_open(path, &(gs_fault){});
    GElf_Ehdr header;
    return elf && gelf_getehdr(elf, &header) && header.e_type == ET_REL;
}

/* Returns the file whose code a line adds to the link, or NULL. GNU ld writes a member of an archive as
 * "(ARCHIVE)MEMBER", or by its own path if the archive is thin. */
static char *get_traced_path(const char *line) {
    if (g_file_test(line, G_FILE_TEST_EXISTS))
        return is_object_file(line) ? g_strdup(line) : nullptr;
    const char *end = *line == '(' ? strrchr(line, ')') : nullptr;
    return end ? g_strndup(line + 1, (size_t)(end - line - 1)) : nullptr;
}

static void read_trace_line(gs_link_inputs *inputs, const char *line, gs_names *uninstrumented_objects) {
    g_autofree char *path = get_traced_path(line);
    if (path && !g_str_has_prefix(path, inputs->sources->scratch_directory)) {
        if (!gs_is_toolchain_file(path))
            add_name(uninstrumented_objects, basename(path));
        return;
    }
    for (guint i = 0; path && i < inputs->libraries->len; i++) {
        gs_library_member *member = gs_library_find_traced_member(inputs->libraries->pdata[i], line);
        if (member)
            member->is_linked = true;
        if (member && !member->is_bitcode)
            add_name(uninstrumented_objects, member->name);
    }
}

void gs_link_inputs_read_trace(gs_link_inputs *inputs, char *const *trace, gs_names *uninstrumented_objects) {
    for (; *trace; trace++)
        read_trace_line(inputs, *trace, uninstrumented_objects);
    /* The trace has only the temporary object of an assembly file. */
    for (guint i = 0; i < inputs->arguments->len; i++) {
        const link_argument *argument = get_argument(inputs, i);
        if (argument->origin == ORIGIN_SOURCE && gs_is_assembly_file(argument->text))
            add_name(uninstrumented_objects, basename(argument->text));
    }
}
