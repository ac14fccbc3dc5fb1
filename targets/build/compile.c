#include "targets/build/compile.h"

#include "base/install_prefix.h"
#include "base/subprocess.h"
#include "targets/build/compiler.h"
#include "targets/build/file_kind.h"
#include "targets/build/manifest.h"

#include <sys/stat.h>

enum {
    LARGE_SOURCE_BYTES = 1 << 18,      /* above this size, optimising takes longer than it saves */
    MIN_OPTIMIZING_CLANG_VERSION = 22, /* the first with -opt-disable */
};

static const char *const coverage_flags[] = {
    [GS_VARIANT_FAST] = "-fsanitize-coverage=func,trace-pc,trace-stores",
    [GS_VARIANT_COVERAGE] = "-fsanitize-coverage=inline-8bit-counters,pc-table",
    [GS_VARIANT_SANITIZED] = "-fsanitize-coverage=inline-8bit-counters,pc-table",
    [GS_VARIANT_COMPARISON] = "-fsanitize-coverage=func,trace-pc,trace-loads,trace-cmp",
};

char *gs_get_intermediate_path(const gs_build_sources *sources, gs_build_variant variant, unsigned file_index,
                               const char *extension) {
    return g_strdup_printf("%s/%d-%u.%s", sources->scratch_directory, variant, file_index, extension);
}

void gs_append_install_path(GPtrArray *command, const char *relative_path) {
    g_ptr_array_add(command, gs_get_install_path(relative_path));
}

GPtrArray *gs_create_compiler_command(const gs_build_sources *sources) {
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(command, sources->compiler_path, "-Qunused-arguments", "-fno-color-diagnostics",
                        "-fPIC", nullptr);
    return command;
}

static void append_variant_flags(GPtrArray *command, const gs_build_sources *sources,
                                 gs_build_variant variant) {
    gs_append_arguments(command, coverage_flags[variant], nullptr);
    if ((variant == GS_VARIANT_COVERAGE || variant == GS_VARIANT_SANITIZED) &&
        sources->has_messages) /* exposes comparison operands; pruning would omit those of loop conditions */
        gs_append_arguments(command, "-fsanitize-coverage=trace-cmp,no-prune", GS_COMPARISON_CALL_FLAGS,
                            nullptr);
    if (variant == GS_VARIANT_SANITIZED)
        gs_append_arguments(command, GS_SANITIZER_FLAGS, "-fno-sanitize-recover=all",
                            "-fno-omit-frame-pointer", nullptr);
    /* In every version of clang, this makes both integer and pointer arithmetic wrap. */
    if (variant != GS_VARIANT_SANITIZED || sources->is_rers)
        gs_append_arguments(command, "-fno-strict-overflow", nullptr);
}

static bool is_cxx_source(const gs_build_sources *sources, unsigned file_index) {
    return gs_is_cxx_file(sources->files->pdata[file_index]);
}

/* C17 with these diagnostics off accepts the C that older compilers accepted with a warning. */
static void append_language_flags(GPtrArray *command, const gs_build_sources *sources, unsigned file_index) {
    bool is_older = sources->uses_older_standard[file_index];
    if (is_cxx_source(sources, file_index))
        gs_append_arguments(command, is_older ? "-std=gnu++17" : "-std=gnu++2b", nullptr);
    else
        gs_append_arguments(command, is_older ? "-std=gnu17" : "-std=gnu2x",
                            "-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion",
                            "-Wno-incompatible-pointer-types", "-Wno-incompatible-function-pointer-types",
                            nullptr);
    gs_append_arguments(command, "-w", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE", "-I", nullptr);
    gs_append_install_path(command, "include");
    if (sources->use_common_symbols)
        gs_append_arguments(command, "-fcommon", nullptr);
    if (sources->use_weak_error_function) {
        gs_append_arguments(command, "-include", nullptr);
        gs_append_install_path(command, GS_WEAK_ERRORS_HEADER);
    }
}

/* Keeps each crash site at an address and a line of its own, at any -O level: disables the transformations
 * that merge instructions of different branches, or that move them and drop their line. A clang that cannot
 * disable them does not optimise. */
static void append_crash_site_flags(GPtrArray *command, const gs_build_sources *sources,
                                    gs_build_variant variant) {
    static const char *const llvm_options[] = {
        "-opt-disable=instcombine,mldst-motion,licm",
        "-simplifycfg-sink-common=false",
        "-simplifycfg-hoist-common=false",
        "-simplifycfg-merge-cond-stores=false",
        "-enable-tail-merge=false",
        "-disable-branch-fold",
        "-disable-machine-sink",
        "-hoist-const-loads=false",
    };
    gs_append_arguments(command, "-fno-lto", "-fno-optimize-sibling-calls", nullptr);
    if (sources->compiler_version < MIN_OPTIMIZING_CLANG_VERSION) {
        gs_append_arguments(command, "-O0", nullptr);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(llvm_options); i++)
        gs_append_arguments(command, "-mllvm", llvm_options[i], nullptr);
    /* Without those transformations, a && b is faster as two branches. The comparison variant evaluates both
     * operands, which shows the explorer the comparisons that a false `a` would skip. */
    if (variant != GS_VARIANT_COMPARISON)
        gs_append_arguments(command, "-mllvm", "-simplifycfg-branch-fold-threshold=0", nullptr);
}

bool gs_is_standard_flag(const char *flag) {
    return g_str_has_prefix(flag, "-std=") || g_str_has_prefix(flag, "--std=");
}

/* A -std of the other language would be an error. */
static void append_user_flags(GPtrArray *command, const gs_build_sources *sources, unsigned file_index) {
    for (guint i = 0; i < sources->flags->len; i++) {
        const char *flag = sources->flags->pdata[i];
        if (!sources->has_cxx_source || !gs_is_standard_flag(flag) ||
            (strstr(flag, "++") != nullptr) == is_cxx_source(sources, file_index))
            gs_append_arguments(command, flag, nullptr);
    }
}

/* The user's flags override every flag that precedes them. */
static GPtrArray *create_compile_command(const gs_build_sources *sources, gs_build_variant variant,
                                         unsigned file_index) {
    struct stat status;
    bool is_large =
        stat(sources->files->pdata[file_index], &status) == 0 && status.st_size > LARGE_SOURCE_BYTES;
    GPtrArray *command = gs_create_compiler_command(sources);
    gs_append_arguments(command, is_large ? "-O0" : "-O1", is_large ? "-gline-tables-only" : "-g",
                        GS_FRONT_END_FLAGS, "-fvisibility=hidden", "-ffunction-sections", "-fno-inline",
                        "-fstack-protector-strong", nullptr);
    append_language_flags(command, sources, file_index);
    append_variant_flags(command, sources, variant);
    append_user_flags(command, sources, file_index);
    append_crash_site_flags(command, sources, variant);
    return command;
}

/* Appends the source and the intermediate file that it becomes. Returns the prefix of the command's errors.
 */
static char *append_file_arguments(GPtrArray *command, const gs_build_sources *sources,
                                   gs_build_variant variant, unsigned file_index,
                                   const char *output_extension) {
    const char *file = sources->files->pdata[file_index];
    g_ptr_array_add(command, g_strconcat(file[0] == '-' ? "./" : "", file, nullptr));
    gs_append_arguments(command, "-o", nullptr);
    g_ptr_array_add(command, gs_get_intermediate_path(sources, variant, file_index, output_extension));
    return g_strdup_printf("%s does not compile:", file);
}

static void append_translation_flags(GPtrArray *command) {
    gs_append_arguments(command, "-S", "-emit-llvm", "-g0", "-fno-discard-value-names", "-Xclang",
                        "-disable-llvm-passes", nullptr);
}

static bool translate_file(gs_build_sources *sources, unsigned file_index, bool use_older_standard,
                           gs_fault *fault) {
    sources->uses_older_standard[file_index] = use_older_standard;
    g_autoptr(GPtrArray) command = create_compile_command(sources, GS_VARIANT_FAST, file_index);
    append_translation_flags(command);
    g_autofree char *error_prefix =
        append_file_arguments(command, sources, GS_VARIANT_FAST, file_index, "ll");
    return gs_run_subprocess(command, nullptr, error_prefix, fault);
}

/* A real error is reported under both standards, and the wrong standard adds others. */
static bool set_shorter_fault(gs_fault *fault, const gs_fault *newer_fault, const gs_fault *older_fault) {
    return gs_fault_set(fault, "%s",
                        strlen(older_fault->text) < strlen(newer_fault->text) ? older_fault->text
                                                                              : newer_fault->text);
}

/* If any file of a language is not valid in its newer standard, every file that is valid in the older one is
 * compiled in that, because a shared header may declare different types under the two. */
static bool translate_language(gs_build_sources *sources, gs_compiler_language language, gs_fault *fault) {
    bool is_cxx = language == GS_LANGUAGE_CXX, is_newer = true;
    for (guint i = 0; is_newer && i < sources->files->len; i++)
        is_newer = is_cxx_source(sources, i) != is_cxx || translate_file(sources, i, false, &(gs_fault){});
    for (guint i = 0; !is_newer && i < sources->files->len; i++) {
        gs_fault older_fault = {}, newer_fault = {};
        if (is_cxx_source(sources, i) == is_cxx && !translate_file(sources, i, true, &older_fault) &&
            !translate_file(sources, i, false, &newer_fault))
            return set_shorter_fault(fault, &newer_fault, &older_fault);
    }
    return true;
}

bool gs_translate_sources(gs_build_sources *sources, gs_fault *fault) {
    return translate_language(sources, GS_LANGUAGE_C, fault) &&
           translate_language(sources, GS_LANGUAGE_CXX, fault);
}

bool gs_compile_sources(const gs_build_sources *sources, gs_build_variant variant, gs_fault *fault) {
    g_autoptr(GPtrArray) batch = gs_command_batch_create();
    for (guint i = 0; i < sources->files->len; i++) {
        GPtrArray *command = create_compile_command(sources, variant, i);
        gs_append_arguments(command, "-MD", "-MT", "object", "-c", nullptr);
        gs_command_batch_add(batch, command, append_file_arguments(command, sources, variant, i, "o"));
    }
    return gs_command_batch_run(batch, fault);
}

bool gs_compile_exception_handler(const gs_build_sources *sources, gs_fault *fault) {
    g_autoptr(GPtrArray) command = gs_create_compiler_command(sources);
    for (guint i = 0; i < sources->flags->len; i++) /* those that select the C++ library */
        if (g_regex_match_simple("^--?(stdlib|sysroot|gcc-[a-z-]+)=", sources->flags->pdata[i], G_REGEX_RAW,
                                 0))
            gs_append_arguments(command, sources->flags->pdata[i], nullptr);
    gs_append_arguments(command, "-std=gnu++17", "-O1", "-fvisibility=hidden", "-c", "-o", nullptr);
    g_ptr_array_add(command,
                    g_build_filename(sources->scratch_directory, GS_EXCEPTION_HANDLER_OBJECT, nullptr));
    gs_append_install_path(command, "lib/greystate/exception_handler.cc");
    return gs_run_subprocess(command, nullptr,
                             "cannot compile C++ (are the headers of libstdc++ installed?):", fault);
}

/* The front end has already run, so its flags for inlining, the stack protector and ASan have no effect. */
GPtrArray *gs_create_bitcode_command(const gs_build_sources *sources, gs_build_variant variant,
                                     const char *bitcode_path, const char *object_path) {
    GPtrArray *command = gs_create_compiler_command(sources);
    gs_append_arguments(command, "-O1", "-w", "-ffunction-sections", "-mllvm", "-force-attribute=sspstrong",
                        nullptr);
    if (sources->compiler_version >= MIN_OPTIMIZING_CLANG_VERSION)
        gs_append_arguments(command, "-mllvm", "-opt-disable=inline", nullptr);
    if (variant == GS_VARIANT_SANITIZED)
        gs_append_arguments(command, "-mllvm", "-force-attribute=sanitize_address",
                            "-fno-sanitize-address-use-odr-indicator", nullptr);
    append_variant_flags(command, sources, variant);
    append_crash_site_flags(command, sources, variant);
    gs_append_arguments(command, "-c", bitcode_path, "-o", object_path, nullptr);
    return command;
}

GPtrArray *gs_create_disassembly_command(const gs_build_sources *sources, const char *bitcode_path,
                                         const char *ir_path) {
    GPtrArray *command = gs_create_compiler_command(sources);
    append_translation_flags(command);
    gs_append_arguments(command, "-w", bitcode_path, "-o", ir_path, nullptr);
    return command;
}
