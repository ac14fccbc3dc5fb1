/* Dispatches to a command, and converts its result into an error message and an exit status. */
#include "base/system_error.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/interrupt.h"
#include "cli/options.h"
#include "cli/out_of_memory.h"
#include "cli/suggestion.h"
#include "cli/terminal/progress.h"

#include <errno.h>
#include <stdio.h>

/* Returns the number of leading elements of argv that form the command's name, or 0 if they do not match. */
static int match_command_name(const gs_command *command, char *const *argv) {
    g_auto(GStrv) name_parts = g_strsplit(command->name, " ", -1);
    int matched_count = 0;
    for (; name_parts[matched_count]; matched_count++)
        if (!argv[matched_count] || !g_str_equal(name_parts[matched_count], argv[matched_count]))
            return 0;
    return matched_count;
}

static bool is_help_argument(const char *argument) {
    return argument &&
           (g_str_equal(argument, "--help") || g_str_equal(argument, "-h") || g_str_equal(argument, "help"));
}

static int run_command(const gs_command *command, char **argv, bool is_help_requested, gs_fault *fault) {
    gs_arguments arguments = {.at = argv, .count = (int)g_strv_length(argv)};
    if (!is_help_requested && !command->takes_raw_arguments &&
        !gs_options_parse(command, argv, &arguments, &is_help_requested, fault))
        return GS_EXIT_ERROR;
    if (!is_help_requested)
        return command->run(&arguments, fault);
    gs_help_print_command(command);
    return GS_EXIT_SUCCESS;
}

/* argv matches no command, but argv[0] may be a command group, such as "corpus". */
static int handle_unknown_command(const GPtrArray *commands, char **argv, bool is_help_requested,
                                  gs_fault *fault) {
    g_autofree char *group_prefix = g_strconcat(argv[0], " ", nullptr);
    g_autoptr(GString) subcommand_names = g_string_new(nullptr);
    gs_suggestion suggestion = {.query = argv[0]};
    for (guint i = 0; i < commands->len; i++) {
        const gs_command *command = commands->pdata[i];
        if (g_str_has_prefix(command->name, group_prefix))
            g_string_append_printf(subcommand_names, "%s%s", subcommand_names->len ? ", " : "",
                                   command->name + strlen(group_prefix));
        if (command->summary)
            gs_suggestion_add_candidate(&suggestion, command->name);
    }
    if (subcommand_names->len && (is_help_requested || is_help_argument(argv[1]))) {
        gs_help_print_overview(group_prefix);
        return GS_EXIT_SUCCESS;
    }
    if (subcommand_names->len)
        gs_fault_set(fault, "%s must be followed by one of: %s", argv[0], subcommand_names->str);
    else if (suggestion.best_match)
        gs_fault_set(fault, "there is no command '%s'\n  Did you mean '%s'?", argv[0], suggestion.best_match);
    else
        gs_fault_set(fault, "there is no command '%s'\n  See the commands:  greystate --help", argv[0]);
    return GS_EXIT_ERROR;
}

static int dispatch_command(char **argv, gs_fault *fault) {
    if (!*argv) {
        gs_help_print_overview("");
        gs_fault_set(fault, "name a command");
        return GS_EXIT_ERROR;
    }
    if (g_str_equal(*argv, "--version")) {
        puts("greystate " GS_VERSION);
        return GS_EXIT_SUCCESS;
    }
    bool is_help_requested = is_help_argument(*argv);
    if (is_help_requested && !*++argv) {
        gs_help_print_overview("");
        return GS_EXIT_SUCCESS;
    }
    g_autoptr(GPtrArray) commands = gs_list_commands();
    for (guint i = 0; i < commands->len; i++) {
        int matched_count = match_command_name(commands->pdata[i], argv);
        if (matched_count)
            return run_command(commands->pdata[i], argv + matched_count, is_help_requested, fault);
    }
    return handle_unknown_command(commands, argv, is_help_requested, fault);
}

static void print_fault(const gs_fault *fault) {
    fputs("greystate: ", stderr);
    g_auto(GStrv) lines = g_strsplit(fault->text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable_line = gs_text_make_printable(*line);
        if (*printable_line || line[1])
            fprintf(stderr, "%s\n", printable_line);
    }
}

int main(int argc, char **argv) {
    gs_cli_handle_allocation_failures(argc > 1 && g_str_equal(argv[1], "worker"));
    signal(SIGXFSZ, SIG_IGN); /* an oversized write must fail with EFBIG instead */
    gs_fault fault = {};
    int status = dispatch_command(argv + (argc > 0), &fault);
    gs_progress_stop();
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        gs_fault_set_system_error(&fault, errno ? errno : EIO, "cannot write to standard output");
        status = GS_EXIT_ERROR;
    }
    gs_cli_exit_if_interrupted();
    if (status == GS_EXIT_ERROR && gs_fault_is_set(&fault))
        print_fault(&fault);
    return status;
}
