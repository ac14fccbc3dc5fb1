#include "targets/build/compiler_wrapper.h"

#include "base/subprocess.h"
#include "targets/build/embedded_code.h"
#include "targets/build/file_kind.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Where clang embeds bitcode. It cannot stay there: ar and nm pass such an object to any installed LTO
 * plugin, and one of an older LLVM then prints an error and finds no symbols. */
#define CLANG_BITCODE_SECTION ".llvmbc"

/* What a command line of clang produces. The strings are borrowed from the arguments. */
typedef struct compiler_invocation {
    bool writes_machine_code; /* to a file: an object, a library or an executable */
    bool is_compile_only;
    const char *output_path; /* NULL without -o */
    GPtrArray *inputs;       /* may also have the values of unknown options */
    bool has_assembly_language;
} compiler_invocation;

static bool is_any_of(const char *argument, const char *const *names) {
    return g_strv_contains(names, argument);
}

#define IS_ANY_OF(argument, ...) is_any_of(argument, (const char *const[]){__VA_ARGS__, nullptr})

/* Returns the value of the option at *cursor if it is `name`, and advances past a separate value. */
static const char *take_option_value(char *const **cursor, const char *name) {
    if (!g_str_has_prefix(**cursor, name))
        return nullptr;
    const char *suffix = **cursor + strlen(name);
    return *suffix || !(*cursor)[1] ? suffix : *++*cursor;
}

static void parse_invocation(char *const *arguments, compiler_invocation *invocation) {
    invocation->writes_machine_code = true;
    for (char *const *cursor = arguments; *cursor; cursor++) {
        const char *value = nullptr;
        if (IS_ANY_OF(*cursor, "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xclang", "-mllvm", "-MF", "-MT",
                      "-MQ", "-include"))
            cursor += cursor[1] != nullptr;
        else if (IS_ANY_OF(*cursor, "-E", "-S", "-M", "-MM", "-fsyntax-only", "-emit-llvm", "-###"))
            invocation->writes_machine_code = false;
        else if (g_str_equal(*cursor, "-c"))
            invocation->is_compile_only = true;
        else if ((value = take_option_value(&cursor, "--output=")) ||
                 (value = take_option_value(&cursor, "--output")) ||
                 (value = take_option_value(&cursor, "-o")))
            invocation->output_path = value;
        else if ((value = take_option_value(&cursor, "-x")))
            invocation->has_assembly_language = g_str_has_prefix(value, "assembler");
        else if (**cursor != '-' || g_str_equal(*cursor, "-"))
            g_ptr_array_add(invocation->inputs, *cursor);
    }
    if (g_strcmp0(invocation->output_path, "-") == 0)
        invocation->writes_machine_code = false;
}

/* Under -Werror, a flag that a stage does not use would otherwise be an error. */
static void append_quiet_flags(GPtrArray *command, const char *const *flags) {
    gs_append_arguments(command, "--start-no-unused-arguments", nullptr);
    for (; *flags; flags++)
        gs_append_arguments(command, *flags, nullptr);
    gs_append_arguments(command, "--end-no-unused-arguments", nullptr);
}

/* The user's arguments override the default flags. Every stage gets the flags that define macros. */
static GPtrArray *create_command(const char *compiler_path, gs_compiler_language language,
                                 char *const *arguments, const compiler_invocation *invocation) {
    static const char *const default_flags[] = {"-g", GS_FRONT_END_FLAGS, GS_COMPARISON_CALL_FLAGS, nullptr};
    static const char *const required_flags[] = {"-fPIC", "-fno-lto", nullptr};
    static const char *const embedding_flags[] = {"-fno-discard-value-names", "-Xclang",
                                                  "-fembed-bitcode=bitcode", nullptr};
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(command, compiler_path, language == GS_LANGUAGE_CXX ? "--driver-mode=g++" : nullptr,
                        nullptr);
    append_quiet_flags(command, default_flags);
    if (invocation->writes_machine_code)
        append_quiet_flags(command, embedding_flags);
    /* The required flags follow the last argument that may contradict them. At the very end, they could
     * become inputs after "--", or the value of an option that lacks one. */
    char *const *rest = arguments;
    for (char *const *cursor = arguments; *cursor && !g_str_equal(*cursor, "--"); cursor++)
        if (**cursor == '@' ||
            g_regex_match_simple("^-f(no-)?(pic|pie|lto)", *cursor, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            rest = cursor + 1;
    for (; arguments < rest; arguments++)
        gs_append_arguments(command, *arguments, nullptr);
    append_quiet_flags(command, required_flags);
    for (; *rest; rest++)
        gs_append_arguments(command, *rest, nullptr);
    g_ptr_array_add(command, nullptr);
    return command;
}

static void request_parent_death_signal(void *) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* gs_launch_process would close the descriptor behind an argument such as /dev/fd/63. */
static bool run_command(GPtrArray *command, int *exit_status, gs_fault *fault) {
    int wait_status = 0;
    g_autoptr(GError) error = nullptr;
    if (!g_spawn_sync(nullptr, (char **)command->pdata, nullptr,
                      G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CHILD_INHERITS_STDIN,
                      request_parent_death_signal, nullptr, nullptr, nullptr, &wait_status, &error))
        return gs_fault_set(fault, "%s", error->message);
    *exit_status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
    return true;
}

/* Gives the file at output_path its GS_CODE_SECTION, if it is an ELF file that clang has compiled. */
static bool finish_output(const char *output_path, bool is_assembled, gs_fault *fault) {
    g_autoptr(Elf) elf =
        g_file_test(output_path, G_FILE_TEST_IS_REGULAR) ? gs_elf_open(output_path, &(gs_fault){}) : nullptr;
    bool has_bitcode = elf && gs_elf_find_section(elf, nullptr, CLANG_BITCODE_SECTION);
    if (!has_bitcode && !(elf && is_assembled && !gs_elf_find_section(elf, nullptr, GS_CODE_SECTION)))
        return true;
    g_autofree char *absolute_path = g_canonicalize_filename(output_path, nullptr);
    g_autofree char *option = has_bitcode
                                  ? g_strdup("--rename-section=" CLANG_BITCODE_SECTION "=" GS_CODE_SECTION)
                                  : g_strconcat("--add-section=" GS_CODE_SECTION "=", absolute_path, nullptr);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(command, "objcopy", option, absolute_path, nullptr);
    g_autofree char *error_prefix = g_strdup_printf("cannot add " GS_CODE_SECTION " to %s:", output_path);
    return gs_run_subprocess(command, nullptr, error_prefix, fault);
}

static char *get_default_object_path(const char *input) {
    g_autofree char *name = g_path_get_basename(input);
    const char *extension = strrchr(name, '.');
    return g_strdup_printf("%.*s.o", (int)(extension ? (size_t)(extension - name) : strlen(name)), name);
}

static bool finish_outputs(const compiler_invocation *invocation, gs_fault *fault) {
    const GPtrArray *inputs = invocation->inputs;
    if (!invocation->is_compile_only)
        return !inputs->len ||
               finish_output(invocation->output_path ? invocation->output_path : "a.out", false, fault);
    for (guint i = 0; i < inputs->len; i++) {
        g_autofree char *default_path = get_default_object_path(inputs->pdata[i]);
        if (!finish_output(invocation->output_path ? invocation->output_path : default_path,
                           invocation->has_assembly_language || gs_is_assembly_file(inputs->pdata[i]), fault))
            return false;
    }
    return true;
}

bool gs_run_wrapped_compiler(gs_compiler_language language, char *const *arguments, int *exit_status,
                             gs_fault *fault) {
    g_autofree char *compiler_path = gs_compiler_find(fault);
    if (!compiler_path)
        return false;
    g_auto(GStrv) expanded_arguments = gs_expand_response_files(arguments, g_strv_length((char **)arguments));
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    compiler_invocation invocation = {.inputs = inputs};
    parse_invocation(expanded_arguments, &invocation);
    g_autoptr(GPtrArray) command = create_command(compiler_path, language, arguments, &invocation);
    /* After an error in one source, the objects of the others still exist. */
    return run_command(command, exit_status, fault) &&
           (!invocation.writes_machine_code || finish_outputs(&invocation, fault));
}
