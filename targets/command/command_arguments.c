#include "targets/command/command_arguments.h"

#include <string.h>

/* The reserved words and built-in commands of dash and bash that can start a command of literal words. Some
 * are also programs, which behave differently. */
static const char shell_commands[] =
    " . : alias bg break builtin case cd chdir command continue coproc declare do done echo elif else esac"
    " eval exec exit export false fc fg fi for function getopts hash if in jobs kill let local printf pwd"
    " read readonly return select set shift source test then time times trap true type typeset ulimit umask"
    " unalias unset until wait while ";

/* Lists the characters that are known to be literal, so any other syntax is left to the shell. */
static bool has_only_literal_words(const char *command) {
    char quote = '\0';
    for (const char *cursor = command; *cursor; cursor++) {
        bool is_ordinary =
            g_ascii_isalnum(*cursor) || (unsigned char)*cursor >= 0x80 || strchr(" \t_-+./:,@%=", *cursor);
        if (quote ? *cursor == quote : *cursor == '\'' || *cursor == '"')
            quote = quote ? '\0' : *cursor;
        else if (quote ? quote == '"' && strchr("$`\\", *cursor) : !is_ordinary)
            return false;
    }
    return true;
}

static bool is_program_name(const char *word) {
    g_autofree char *entry = g_strconcat(" ", word, " ", nullptr);
    return !strchr(word, '=') && !strstr(shell_commands, entry);
}

char **gs_build_command_arguments(const char *command, GError **error) {
    g_auto(GStrv) words = nullptr;
    if (has_only_literal_words(command) && !g_shell_parse_argv(command, nullptr, &words, error))
        return nullptr;
    if (words && is_program_name(words[0]))
        return g_steal_pointer(&words);
    return g_strdupv((char *[]){"/bin/sh", "-c", (char *)command, nullptr});
}
