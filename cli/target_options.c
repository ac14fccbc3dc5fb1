#include "cli/target_options.h"

#include "base/text.h"
#include "cli/interrupt.h"
#include "targets/build/build.h"

static gs_target_spec parsed_spec;
static const char *target_argument;

static const char *get_response_format(size_t index, const char **summary) {
    static const char *const choices[][2] = {
        {"text", "lines, joined by +"}, {"binary", "bytes in hexadecimal"}, {}};
    *summary = choices[index][1];
    return choices[index][0];
}

const gs_option gs_target_options[] = {
    {"exec", "COMMAND", GS_OPTION_STRING, &parsed_spec.exec_command,
     .help = "the target is a program that reads and writes lines"},
    {"connect", "HOST:PORT", GS_OPTION_STRING, &parsed_spec.connect_address,
     .help = "the target is a TCP server"},
    {"inputs", "LIST", GS_OPTION_STRING, &parsed_spec.input_list,
     .help = "the alphabet of --exec or --connect: a,b,c, or @FILE in AFL's dictionary syntax"},
    {"timeout", "SECONDS", GS_OPTION_SECONDS, &parsed_spec.timeout_s,
     .help = "how long to wait for one step"},
    {"classify", "REGEX", GS_OPTION_STRING, &parsed_spec.classify_pattern,
     .help = "reduce each response to the part that matches"},
    {"responses", "FORMAT", GS_OPTION_STRING, &parsed_spec.response_format,
     .help = "how responses are spelled, by default as most inputs are", .get_choice = get_response_format},
    {"reset-line", "TEXT", GS_OPTION_STRING, &parsed_spec.reset_line,
     .help = "send this line to reset, instead of starting again"},
    {"server", "COMMAND", GS_OPTION_STRING, &parsed_spec.server_command,
     .help = "start the server of --connect, and restart it if it dies"},
    {"fresh", nullptr, GS_OPTION_FLAG, &parsed_spec.use_fresh_process,
     .help = "a new process of the target or server for every word"},
    {},
};

bool gs_cli_parse_target(gs_arguments *arguments, gs_target_spec *spec, gs_fault *fault) {
    *spec = parsed_spec;
    if (spec->exec_command || spec->connect_address)
        return true;
    if (arguments->count == 0)
        return gs_fault_set(
            fault, "no target is named\n  Give a C or C++ file, a directory from `greystate build`, a .dot "
                   "model, --exec or --connect.");
    spec->path = target_argument = *arguments->at++;
    arguments->count--;
    arguments->count_before_separator = MAX(arguments->count_before_separator - 1, 0);
    if (!gs_is_source_file(spec->path) || g_file_test(spec->path, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *build_directory = gs_build_get_cached_directory(spec->path, fault);
    spec->path = g_intern_string(build_directory);
    return build_directory != nullptr;
}

char *gs_cli_format_target_arguments(void) {
    GString *command = g_string_new(nullptr);
    if (target_argument) {
        g_autofree char *path = gs_text_quote_argument(target_argument);
        g_string_append(command, path);
    }
    for (const gs_option *option = gs_target_options; option->name; option++) {
        g_autofree char *value = nullptr;
        if (option->type == GS_OPTION_STRING && *(const char **)option->value)
            value = gs_text_quote_argument(*(const char **)option->value);
        else if (option->type == GS_OPTION_SECONDS && *(double *)option->value > 0)
            value = g_strdup_printf("%g", *(double *)option->value);
        if (option->type == GS_OPTION_FLAG && *(bool *)option->value)
            g_string_append_printf(command, " --%s", option->name);
        if (value)
            g_string_append_printf(command, "%s--%s %s", command->len ? " " : "", option->name, value);
    }
    return g_string_free(command, FALSE);
}

gs_target *gs_cli_open_target(const gs_target_spec *spec, gs_fault *fault) {
    gs_target *target = gs_target_open_spec(spec, fault);
    if (target) {
        g_free(target->command_arguments);
        target->command_arguments = gs_cli_format_target_arguments();
    }
    return target;
}

gs_target *gs_cli_open_interruptible_target(gs_target_spec *spec, gs_fault *fault) {
    /* Loading a model polls no token, and leaves nothing to clean up. */
    spec->monitor.cancellation = gs_spec_is_model(spec) ? nullptr : gs_cli_catch_interrupts();
    gs_target *target = gs_cli_open_target(spec, fault);
    if (target)
        target->monitor.cancellation = spec->monitor.cancellation = gs_cli_catch_interrupts();
    return target;
}

gs_symbolizer *gs_cli_create_symbolizer(const gs_target_spec *spec) {
    return spec->path && !gs_spec_is_model(spec) ? gs_symbolizer_create(spec->path) : nullptr;
}
