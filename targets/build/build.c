#include "targets/build/build.h"

#include "base/file.h"
#include "base/install_prefix.h"
#include "base/subprocess.h"
#include "base/system_error.h"
#include "base/text.h"
#include "targets/build/compiler.h"
#include "targets/build/dependency_manifest.h"
#include "targets/build/elf_file.h"
#include "targets/build/ir_module.h"
#include "targets/build/link.h"
#include "targets/build/link_inputs.h"
#include "targets/build/manifest.h"
#include "targets/build/snapshot_check.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define SCRATCH_PREFIX ".building-"

typedef struct build_context {
    const gs_build_options *options;
    gs_build_sources sources;
    const char *output_directory; /* absolute */
    gs_manifest *manifest;
    GPtrArray *modules; /* gs_ir_module */
    bool has_reset;
    gs_fault comparison_build_fault; /* set by the thread that builds the comparison variant */
} build_context;

static bool classify_sources(build_context *self, gs_fault *fault) {
    for (size_t i = 0; i < self->options->source_count; i++) {
        char *source = self->options->sources[i];
        if (access(source, R_OK) != 0)
            return gs_fault_set_system_error(fault, errno, "cannot read %s", source);
        bool is_source = gs_is_source_file(source);
        if (!is_source && !gs_is_prebuilt_file(source))
            return gs_fault_set(
                fault, "%s is neither a C or C++ source (" GS_SOURCE_EXTENSIONS ") nor an object or library",
                source);
        g_ptr_array_add(is_source ? self->sources.files : self->sources.prebuilt_files, source);
        self->sources.has_cxx_source |= gs_is_cxx_file(source);
    }
    for (size_t i = 0; i < self->options->flag_count; i++)
        g_ptr_array_add(self->sources.flags, self->options->flags[i]);
    return self->sources.files->len || gs_fault_set(fault, "there is no C or C++ source to build");
}

static bool read_module(build_context *self, const char *path, gs_fault *fault) {
    gs_ir_module *module = gs_ir_module_read(path, fault);
    if (module)
        g_ptr_array_add(self->modules, module);
    return module != nullptr;
}

/* Reads the IR of the sources, and of the members of libraries that are linked. */
static bool read_modules(build_context *self, gs_fault *fault) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < self->sources.files->len; i++)
        g_ptr_array_add(paths, gs_get_intermediate_path(&self->sources, GS_VARIANT_FAST, i, "ll"));
    g_autoptr(GPtrArray) libraries = gs_link_inputs_list_substituted(self->sources.link_inputs);
    bool is_read = true;
    for (guint i = 0; is_read && i < libraries->len; i++)
        is_read = gs_library_translate_members(libraries->pdata[i], &self->sources, paths, fault);
    g_ptr_array_set_size(self->modules, 0);
    for (guint i = 0; is_read && i < paths->len; i++)
        is_read = read_module(self, paths->pdata[i], fault);
    return is_read;
}

/* The symbols that the objects of the sources define. */
typedef struct defined_symbols {
    GHashTable *sizes; /* from the name of a global symbol to its size */
    bool has_static_error_function, has_duplicate_variable;
} defined_symbols;

static bool add_defined_symbols(defined_symbols *defined, const char *object_path, gs_fault *fault) {
    g_autoptr(Elf) elf = gs_elf_open(object_path, fault);
    if (!elf)
        return false;
    g_autoptr(GArray) symbols = gs_elf_list_symbols(elf, SHT_SYMTAB);
    for (guint i = 0; i < symbols->len; i++) {
        const gs_elf_symbol *symbol = &g_array_index(symbols, gs_elf_symbol, i);
        if (symbol->is_local)
            defined->has_static_error_function |= strcmp(symbol->name, "__VERIFIER_error") == 0;
        else if (symbol->is_defined) {
            size_t size =
                MAX(symbol->size, GPOINTER_TO_SIZE(g_hash_table_lookup(defined->sizes, symbol->name)));
            bool is_new = g_hash_table_insert(defined->sizes, g_strdup(symbol->name), GSIZE_TO_POINTER(size));
            defined->has_duplicate_variable |= !is_new && symbol->type == STT_OBJECT;
        }
    }
    return true;
}

static bool detect_target_kind(build_context *self, const defined_symbols *defined, gs_fault *fault) {
    bool is_harness = g_hash_table_contains(defined->sizes, "gs_step");
    self->sources.is_rers = !is_harness && g_hash_table_contains(defined->sizes, "calculate_output");
    self->has_reset = is_harness && g_hash_table_contains(defined->sizes, "gs_reset");
    if (!is_harness && !self->sources.is_rers)
        return gs_fault_set(
            fault, "the sources define no gs_step, so they are not a harness, and no calculate_output, "
                   "so they are not a RERS problem\n  A harness includes <greystate/harness.h> and "
                   "defines gs_inputs and gs_step, neither of them static.");
    if (self->sources.is_rers && defined->has_static_error_function)
        return gs_fault_set(fault,
                            "the problem's own __VERIFIER_error would hide its errors: remove its `static`");
    /* Users define __VERIFIER_error to run a problem standalone. The runtime's definition must override it.
     */
    self->sources.use_weak_error_function =
        self->sources.is_rers && g_hash_table_contains(defined->sizes, "__VERIFIER_error");
    self->sources.use_common_symbols = defined->has_duplicate_variable;
    const char *input_table_name = is_harness ? "gs_inputs" : "inputs";
    self->sources.input_table_size = GPOINTER_TO_SIZE(g_hash_table_lookup(defined->sizes, input_table_name));
    return g_hash_table_contains(defined->sizes, input_table_name) ||
           gs_fault_set(fault, "the target has no inputs: it does not define %s[]", input_table_name);
}

/* Compiles a second time if the symbols of the first objects call for other flags. */
static bool compile_fast_variant(build_context *self, gs_fault *fault) {
    if (!gs_compile_sources(&self->sources, GS_VARIANT_FAST, fault))
        return false;
    defined_symbols defined = {.sizes = self->sources.symbol_sizes};
    for (guint i = 0; i < self->sources.files->len; i++) {
        g_autofree char *path = gs_get_intermediate_path(&self->sources, GS_VARIANT_FAST, i, "o");
        if (!add_defined_symbols(&defined, path, fault))
            return false;
    }
    return detect_target_kind(self, &defined, fault) &&
           (!(self->sources.use_weak_error_function || self->sources.use_common_symbols) ||
            gs_compile_sources(&self->sources, GS_VARIANT_FAST, fault));
}

static bool build_substitutes(const build_context *self, gs_build_variant variant, gs_fault *fault) {
    g_autoptr(GPtrArray) libraries = gs_link_inputs_list_substituted(self->sources.link_inputs);
    for (guint i = 0; i < libraries->len; i++)
        if (!gs_library_build_substitute(libraries->pdata[i], &self->sources, variant, fault))
            return false;
    return true;
}

/* A link with every flag shows which files the flags name, and reports a flag that the linker rejects. */
static bool open_libraries(build_context *self, gs_fault *fault) {
    gs_build_sources *sources = &self->sources;
    if (!sources->flags->len && !sources->prebuilt_files->len)
        return true;
    g_auto(GStrv) trace = gs_link_for_inspection(sources, GS_RESET_BY_FORK, fault)
                              ? gs_read_link_trace(sources, fault)
                              : nullptr;
    return trace && gs_link_inputs_open_libraries(sources->link_inputs, trace, fault) &&
           build_substitutes(self, GS_VARIANT_FAST, fault);
}

static bool prepare_cxx_support(gs_build_sources *sources, gs_fault *fault) {
    g_autoptr(GPtrArray) libraries = gs_link_inputs_list_substituted(sources->link_inputs);
    sources->has_cxx = sources->has_cxx_source;
    for (guint i = 0; i < libraries->len; i++)
        sources->has_cxx |= ((const gs_library *)libraries->pdata[i])->has_cxx;
    return !sources->has_cxx || gs_compile_exception_handler(sources, fault);
}

static bool write_input_list(build_context *self, gs_fault *fault) {
    g_autofree char *object_path = g_build_filename(self->sources.scratch_directory, GS_FAST_OBJECT, nullptr);
    g_autofree char *path = g_build_filename(self->sources.scratch_directory, "inputs", nullptr);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(command, gs_get_install_path("lib/greystate/runner"));
    gs_append_arguments(command, object_path, path, nullptr);
    return gs_run_subprocess(command, nullptr, "the target did not start:", fault);
}

static bool read_input_list(build_context *self, gs_fault *fault) {
    g_autofree char *path = g_build_filename(self->sources.scratch_directory, "inputs", nullptr);
    size_t size = 0;
    g_autofree char *list = gs_file_read(path, &size, fault);
    if (!list)
        return false;
    for (char *name = list, *bytes = nullptr; name < list + size;) {
        long length = strtol(name + strlen(name) + 1, &bytes, 10);
        self->sources.has_messages |= length >= 0;
        if (!gs_alphabet_declare_input(self->manifest->alphabet, name, length < 0 ? nullptr : bytes + 1,
                                       (size_t)MAX(length, 0), fault))
            return false;
        name = bytes + 1 + MAX(length, 0);
    }
    return size > 0 ||
           gs_fault_set(fault, "the target has no inputs: list at least one in gs_inputs, before the {0}");
}

/* Finds out which code is linked, from a link without shared libraries. */
static bool inspect_static_code(build_context *self, gs_fault *fault) {
    g_auto(GStrv) trace = gs_link_for_inspection(&self->sources, GS_RESET_BY_SNAPSHOT, fault)
                              ? gs_read_link_trace(&self->sources, fault)
                              : nullptr;
    if (!trace)
        return false;
    gs_names_unref(self->manifest->uninstrumented_objects);
    self->manifest->uninstrumented_objects = gs_names_create();
    gs_link_inputs_read_trace(self->sources.link_inputs, trace, self->manifest->uninstrumented_objects);
    return read_modules(self, fault);
}

static bool add_shared_libraries(build_context *self, gs_fault *fault) {
    g_autofree char *object_path = g_build_filename(self->sources.scratch_directory, GS_FAST_OBJECT, nullptr);
    g_autoptr(Elf) elf = gs_elf_open(object_path, fault);
    if (!elf)
        return false;
    g_autoptr(GPtrArray) paths = gs_elf_list_dynamic_strings(elf, DT_NEEDED);
    for (guint i = 0; i < paths->len; i++) {
        const char *name = basename(paths->pdata[i]);
        g_autofree char *valid_name = gs_text_escape_bytes(name, strlen(name));
        if (!gs_is_toolchain_file(name))
            gs_names_intern(self->manifest->uninstrumented_objects, valid_name);
    }
    return true;
}

static bool link_without_snapshots(build_context *self, const GPtrArray *reasons, gs_fault *fault) {
    gs_manifest *manifest = self->manifest;
    manifest->reset_mode =
        self->has_reset && !self->options->use_fork_reset ? GS_RESET_BY_HARNESS : GS_RESET_BY_FORK;
    g_autofree char *clauses = gs_join_snapshot_obstacles(reasons);
    g_free(manifest->reset_reason);
    manifest->reset_reason = g_strdup_printf("No snapshots, because %s%s.", clauses,
                                             self->has_reset ? "" : "; and it defines no gs_reset");
    return gs_link_variant(&self->sources, GS_VARIANT_FAST, manifest->reset_mode, fault) &&
           add_shared_libraries(self, fault) && write_input_list(self, fault);
}

static bool link_and_load_target(build_context *self, gs_fault *fault) {
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    if (self->options->use_fork_reset)
        g_ptr_array_add(reasons, g_strdup("--fork was given"));
    if (!inspect_static_code(self, fault) ||
        !gs_find_snapshot_obstacles(&self->sources, self->modules, self->manifest->uninstrumented_objects,
                                    reasons, fault))
        return false;
    gs_fault load_fault = {};
    if (!reasons->len && !write_input_list(self, &load_fault)) {
        const char *last_line = strrchr(load_fault.text, '\n');
        g_ptr_array_add(reasons, g_strdup_printf("it does not load with them (%s)",
                                                 last_line ? last_line + 1 : load_fault.text));
    }
    if (reasons->len)
        return link_without_snapshots(self, reasons, fault);
    self->manifest->reset_mode = GS_RESET_BY_SNAPSHOT;
    g_free(self->manifest->reset_reason);
    self->manifest->reset_reason = g_strdup("All of the target's state is in its own variables and heap.");
    return true;
}

/* The substitute of a shared library may not link, for instance if it has versioned symbols. */
static bool link_fast_variant(build_context *self, gs_fault *fault) {
    gs_fault first_fault = {};
    if (link_and_load_target(self, &first_fault))
        return true;
    return (gs_link_inputs_keep_shared_libraries(self->sources.link_inputs) &&
            link_and_load_target(self, &(gs_fault){})) ||
           gs_fault_set(fault, "%s", first_fault.text);
}

static bool build_variant(build_context *self, gs_build_variant variant, gs_reset_mode reset_mode,
                          gs_fault *fault) {
    return gs_compile_sources(&self->sources, variant, fault) && build_substitutes(self, variant, fault) &&
           gs_link_variant(&self->sources, variant, reset_mode, fault);
}

/* Snapshots do not cover a sanitizer's heap, and a gs_reset that snapshots made redundant may be
 * incomplete. */
static bool build_sanitized_variant(build_context *self, gs_fault *fault) {
    gs_reset_mode reset_mode =
        self->manifest->reset_mode == GS_RESET_BY_HARNESS ? GS_RESET_BY_HARNESS : GS_RESET_BY_FORK;
    self->manifest->has_sanitizer_build = true;
    return build_variant(self, GS_VARIANT_SANITIZED, reset_mode, fault) &&
           gs_link_sanitized_runner(&self->sources, fault);
}

static void *build_comparison_variant(void *context) {
    build_context *self = context;
    build_variant(self, GS_VARIANT_COMPARISON, GS_RESET_BY_SNAPSHOT, &self->comparison_build_fault);
    return nullptr;
}

static bool build_remaining_variants(build_context *self, gs_fault *fault) {
    GThread *comparison_thread = self->manifest->reset_mode == GS_RESET_BY_SNAPSHOT
                                     ? g_thread_new(nullptr, build_comparison_variant, self)
                                     : nullptr;
    bool is_built = build_variant(self, GS_VARIANT_COVERAGE, self->manifest->reset_mode, fault) &&
                    (!self->options->use_sanitizers || build_sanitized_variant(self, fault));
    if (comparison_thread)
        g_thread_join(comparison_thread);
    return is_built && (!gs_fault_is_set(&self->comparison_build_fault) ||
                        gs_fault_set(fault, "%s", self->comparison_build_fault.text));
}

static void collect_error_labels(build_context *self) {
    for (guint i = 0; i < self->modules->len; i++) {
        g_autoptr(GPtrArray) labels =
            gs_ir_module_list_error_labels(self->modules->pdata[i], self->sources.is_rers);
        for (guint j = 0; j < labels->len; j++)
            gs_names_intern(self->manifest->error_labels, labels->pdata[j]);
    }
}

static bool run_build_steps(build_context *self, gs_fault *fault) {
    if (!classify_sources(self, fault))
        return false;
    g_autoptr(gs_link_inputs) link_inputs = self->sources.link_inputs = gs_link_inputs_create(&self->sources);
    self->sources.compiler_version = gs_compiler_query_version(self->sources.compiler_path, fault);
    if (!self->sources.compiler_version || !gs_translate_sources(&self->sources, fault) ||
        !compile_fast_variant(self, fault) || !open_libraries(self, fault) ||
        !prepare_cxx_support(&self->sources, fault) || !link_fast_variant(self, fault) ||
        !read_input_list(self, fault) || !build_remaining_variants(self, fault))
        return false;
    collect_error_labels(self);
    return gs_dependency_manifest_write(&self->sources, self->output_directory, self->manifest, fault) &&
           gs_manifest_write(self->manifest, self->sources.scratch_directory, fault);
}

/* Moves the build outputs into directory. Deletes outputs of the previous build that this one did not
 * produce, including the fuzzer executables. */
static bool install_outputs(const char *scratch_directory, const char *directory, gs_fault *fault) {
    static const char *const names[] = {GS_MANIFEST_FILE,
                                        "afl",
                                        "libfuzzer",
                                        GS_FAST_OBJECT,
                                        GS_COVERAGE_OBJECT,
                                        GS_COMPARISON_OBJECT,
                                        GS_SANITIZED_OBJECT,
                                        GS_SANITIZED_RUNNER,
                                        GS_DEPENDENCY_RULE_FILE,
                                        GS_DEPENDENCY_MANIFEST_FILE};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *source_path = g_build_filename(scratch_directory, names[i], nullptr);
        g_autofree char *destination_path = g_build_filename(directory, names[i], nullptr);
        if (rename(source_path, destination_path) != 0 &&
            (errno != ENOENT || (unlink(destination_path) != 0 && errno != ENOENT)))
            return gs_fault_set_system_error(fault, errno, "cannot write %s", destination_path);
    }
    return true;
}

static bool prepare_output_directory(const char *directory, gs_fault *fault) {
    g_autofree char *manifest_path = g_build_filename(directory, GS_MANIFEST_FILE, nullptr);
    g_autoptr(GDir) listing =
        g_file_test(manifest_path, G_FILE_TEST_EXISTS) ? nullptr : g_dir_open(directory, 0, nullptr);
    for (const char *name = nullptr; listing && (name = g_dir_read_name(listing));)
        if (!g_str_has_prefix(name, SCRATCH_PREFIX))
            return gs_fault_set(fault, "%s holds other files: build into a new directory", directory);
    return gs_directory_create(directory, fault);
}

bool gs_build_target_directory(const gs_build_options *options, const char *directory, gs_fault *fault) {
    bool did_exist = g_file_test(directory, G_FILE_TEST_EXISTS);
    g_autofree char *compiler_path = gs_compiler_find(fault);
    if (!compiler_path || !prepare_output_directory(directory, fault))
        return false;
    g_autofree char *absolute_path = g_canonicalize_filename(directory, nullptr);
    g_autofree char *scratch_directory = g_build_filename(absolute_path, SCRATCH_PREFIX "XXXXXX", nullptr);
    if (!g_mkdtemp(scratch_directory))
        return gs_fault_set_system_error(fault, errno, "cannot write in %s", directory);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GPtrArray) prebuilt = g_ptr_array_new();
    g_autoptr(GPtrArray) flags = g_ptr_array_new();
    g_autoptr(gs_manifest) manifest = gs_manifest_create();
    g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func((GDestroyNotify)gs_ir_module_destroy);
    g_autofree bool *uses_older_standard = g_new0(bool, options->source_count);
    g_autoptr(GHashTable) symbol_sizes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    build_context self = {.options = options,
                          .sources = {.scratch_directory = scratch_directory,
                                      .files = files,
                                      .prebuilt_files = prebuilt,
                                      .flags = flags,
                                      .compiler_path = compiler_path,
                                      .uses_older_standard = uses_older_standard,
                                      .symbol_sizes = symbol_sizes},
                          .output_directory = absolute_path,
                          .modules = modules,
                          .manifest = manifest};
    bool is_built = run_build_steps(&self, fault) && install_outputs(scratch_directory, directory, fault);
    gs_directory_remove(scratch_directory);
    if (!is_built && !did_exist)
        rmdir(directory);
    return is_built;
}
