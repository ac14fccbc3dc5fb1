/* greystate manual: generates the manual page, command reference and completion from the command table. */
#include "cli/help.h"
#include "cli/options.h"

#include <stdio.h>

static const char option_syntax_text[] =
    "Options may stand before or after the arguments, as --name VALUE or --name=VALUE. Everything after -- "
    "is "
    "an argument. A time is in seconds, or has a unit as in 10m, 2h or 1d. A size is written as 512M or 4G.";

/* The syntax of one document format. Each pair is an element's opening and closing delimiter. */
typedef struct markup_format {
    const char *name, *preamble;
    const char *section[2], *paragraph[2], *literal[2], *option[2], *description[2], *choice[2];
    const char *table_header;
    void (*print_character)(char character, bool is_literal);
} markup_format;

static void print_roff_character(char character, bool is_literal) {
    (void)is_literal;
    if (strchr(".'", character))
        fputs("\\&", stdout);
    if (strchr("-\\", character))
        fputs(character == '-' ? "\\-" : "\\e", stdout);
    else
        putchar(character);
}

static void print_markdown_character(char character, bool is_literal) {
    if (!is_literal && strchr("|*<\\", character))
        putchar('\\');
    putchar(character);
}

static const markup_format markup_formats[] = {
    {.name = "man",
     .preamble = ".TH GREYSTATE 1 \"\" \"greystate " GS_VERSION "\"\n.SH NAME\ngreystate \\- " GS_TAGLINE
                 "\n.SH SYNOPSIS\n.B greystate\nCOMMAND [OPTIONS] [ARGUMENTS]\n.SH DESCRIPTION\n",
     .section = {".SH greystate ", "\n"},
     .paragraph = {".PP\n", "\n"},
     .literal = {".PP\n.RS 4\n.EX\n", "\n.EE\n.RE\n"},
     .table_header = "",
     .option = {".TP\n\\fB", "\\fR\n"},
     .description = {"", "\n"},
     .choice = {"\n.br\n\\fI", "\\fR"},
     .print_character = print_roff_character},
    {.name = "markdown",
     .preamble = "# Commands\n\n<!-- Made by: greystate manual markdown > docs/commands.md -->\n",
     .section = {"\n## ", "\n"},
     .paragraph = {"\n", "\n"},
     .literal = {"\n```\n", "\n```\n"},
     .table_header = "\n| Option | Meaning |\n|---|---|\n",
     .option = {"| `", "` | "},
     .description = {"", " |\n"},
     .choice = {"<br>`", "`"},
     .print_character = print_markdown_character},
};

static void print_escaped_text(const markup_format *format, const char *text, bool is_literal) {
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    for (const char *cursor = trimmed; *cursor; cursor++)
        format->print_character(*cursor, is_literal);
}

static void print_element(const markup_format *format, const char *const *delimiters, const char *text) {
    fputs(delimiters[0], stdout);
    print_escaped_text(format, text, delimiters == format->literal);
    fputs(delimiters[1], stdout);
}

static void print_option(const markup_format *format, const gs_option *option) {
    g_autofree char *synopsis = gs_help_format_option(option);
    print_element(format, format->option, synopsis);
    fputs(format->description[0], stdout);
    print_escaped_text(format, option->help, false);
    const char *name = nullptr, *summary = nullptr;
    for (size_t i = 0; option->get_choice && (name = option->get_choice(i, &summary)); i++) {
        print_element(format, format->choice, name);
        if (summary) {
            fputs(": ", stdout);
            print_escaped_text(format, summary, false);
        }
    }
    fputs(format->description[1], stdout);
}

static void print_document(const markup_format *format, const GPtrArray *commands) {
    fputs(format->preamble, stdout);
    print_element(format, format->paragraph, gs_help_target_text);
    print_element(format, format->paragraph, option_syntax_text);
    print_element(format, format->paragraph, gs_help_exit_status_text);
    for (guint i = 0; i < commands->len; i++) {
        const gs_command *command = commands->pdata[i];
        g_autofree char *usage = g_strjoin(" ", "greystate", command->name, command->usage, nullptr);
        print_element(format, format->section, command->name);
        print_element(format, format->literal, usage);
        print_element(format, format->paragraph, command->summary);
        if (gs_command_get_option(command, 0))
            fputs(format->table_header, stdout);
        const gs_option *option = nullptr;
        for (size_t j = 0; (option = gs_command_get_option(command, j)); j++)
            print_option(format, option);
        if (command->examples) {
            print_element(format, format->paragraph, "Examples:");
            print_element(format, format->literal, command->examples);
        }
    }
}

static void print_command_completion(const gs_command *command) {
    printf("    '%s '*)\n        case $previous in\n", command->name);
    g_autoptr(GString) option_names = g_string_new("--help");
    const gs_option *option = nullptr;
    for (size_t i = 0; (option = gs_command_get_option(command, i)); i++) {
        g_string_append_printf(option_names, " --%s", option->name);
        if (!option->get_choice)
            continue;
        printf("        --%s) words='", option->name);
        const char *name = nullptr, *summary = nullptr;
        for (size_t j = 0; (name = option->get_choice(j, &summary)); j++)
            printf("%s ", name);
        puts("' ;;");
    }
    printf("        *) [[ $current == -* ]] && words='%s' ;;\n        esac ;;\n", option_names->str);
}

/* If there is no completion candidate, bash falls back on file names. */
static void print_completion_script(const GPtrArray *commands) {
    puts("# Bash completion for greystate.\n_greystate() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' "
         "head=''\n"
         "    local typed=\"${COMP_WORDS[*]:1:COMP_CWORD - 1} \" name\n"
         "    [[ $current == = ]] && current=''\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    case $typed in");
    for (guint i = 0; i < commands->len; i++)
        print_command_completion(commands->pdata[i]);
    fputs("    *)\n        typed=${typed# }\n        for name in --help --version", stdout);
    for (guint i = 0; i < commands->len; i++)
        printf(" '%s'", ((const gs_command *)commands->pdata[i])->name);
    puts("; do\n"
         "            [[ $name == \"$typed\"* ]] && name=${name#\"$typed\"} && words+=\" ${name%% *}\"\n"
         "        done ;;\n    esac\n"
         "    [[ $current == *,* ]] && head=${current%,*},\n"
         "    mapfile -t COMPREPLY < <(compgen -P \"$head\" -W \"$words\" -- \"${current##*,}\")\n"
         "}\ncomplete -o default -F _greystate greystate");
}

static int execute_manual_command(const gs_arguments *arguments, gs_fault *fault) {
    g_autoptr(GPtrArray) commands = gs_list_commands();
    for (guint i = commands->len; i-- > 0;)
        if (!((const gs_command *)commands->pdata[i])->summary)
            g_ptr_array_remove_index(commands, i);
    const char *format_name = arguments->count == 1 ? arguments->at[0] : "";
    if (g_str_equal(format_name, "bash")) {
        print_completion_script(commands);
        return GS_EXIT_SUCCESS;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(markup_formats); i++)
        if (g_str_equal(format_name, markup_formats[i].name)) {
            print_document(&markup_formats[i], commands);
            return GS_EXIT_SUCCESS;
        }
    gs_fault_set(fault, "manual takes one of: man, markdown, bash");
    return GS_EXIT_ERROR;
}

static const gs_command command = {
    .name = "manual", .usage = "man|markdown|bash", .run = execute_manual_command};
GS_REGISTER_COMMAND(command);
