#include "cli/help.h"

#include "cli/options.h"
#include "cli/terminal/word_wrap.h"

#include <stdio.h>

enum { DESCRIPTION_COLUMN = 28 };

const char gs_help_target_text[] =
    "TARGET is a harness or a RERS problem (a C or C++ file, built on the way and cached), a directory from "
    "greystate build, a .dot model, or a black box named by --exec or --connect together with --inputs.";
const char gs_help_exit_status_text[] =
    "The exit status is 0 when the work is done, also with findings or after Ctrl-C in learn; 1 for a "
    "disagreement, such as two models that differ, a property that fails, or a finding under "
    "--fail-on-finding; and 2 for bad usage, bad input, "
    "a failure or an interrupted test. Ctrl-C ends the other commands with 130.";

char *gs_help_format_option(const gs_option *option) {
    GString *text = g_string_new(nullptr);
    if (option->short_name)
        g_string_append_printf(text, "-%c, ", option->short_name);
    g_string_append_printf(text, "--%s", option->name);
    if (option->metavar)
        g_string_append_printf(text, " %s", option->metavar);
    return g_string_free(text, FALSE);
}

void gs_help_print_overview(const char *prefix) {
    puts("greystate: " GS_TAGLINE "\n\nUsage: greystate COMMAND [OPTIONS] [ARGUMENTS]\n\nCommands:");
    g_autoptr(GPtrArray) commands = gs_list_commands();
    for (guint i = 0; i < commands->len; i++) {
        const gs_command *command = commands->pdata[i];
        g_autofree char *heading = g_strconcat("  ", command->name, nullptr);
        if (command->summary && g_str_has_prefix(command->name, prefix))
            gs_print_wrapped_text(stdout, heading, 20, command->summary);
    }
    puts("\nStart with:              greystate learn harness.c -o run --time 60\n"
         "Options and examples:    greystate COMMAND --help\n"
         "The version:             greystate --version\n");
    gs_print_wrapped_text(stdout, "", 0, gs_help_exit_status_text);
}

static void print_option(const gs_option *option) {
    g_autofree char *synopsis = gs_help_format_option(option);
    g_autofree char *heading = g_strconcat("  ", synopsis, nullptr);
    gs_print_wrapped_text(stdout, heading, DESCRIPTION_COLUMN, option->help);
    const char *name = nullptr, *summary = nullptr;
    for (size_t i = 0; option->get_choice && (name = option->get_choice(i, &summary)); i++) {
        g_autofree char *choice_heading = g_strconcat("      ", name, nullptr);
        gs_print_wrapped_text(stdout, choice_heading, DESCRIPTION_COLUMN + 2, summary ? summary : "");
    }
}

void gs_help_print_command(const gs_command *command) {
    printf("Usage: greystate %s %s\n", command->name, command->usage);
    if (command->summary)
        printf("\n%s\n", command->summary);
    if (strstr(command->usage, "TARGET")) {
        putchar('\n');
        gs_print_wrapped_text(stdout, "", 0, gs_help_target_text);
    }
    if (gs_command_get_option(command, 0))
        puts("\nOptions:");
    const gs_option *option = nullptr;
    for (size_t i = 0; (option = gs_command_get_option(command, i)); i++)
        print_option(option);
    if (command->examples) {
        puts("\nExamples:");
        g_auto(GStrv) lines = g_strsplit(command->examples, "\n", -1);
        for (char **line = lines; *line; line++)
            if (**line)
                printf("  %s\n", *line);
    }
}
