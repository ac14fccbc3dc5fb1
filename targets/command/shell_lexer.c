#include "targets/command/shell_lexer.h"

#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

/* Marks in a spelling the parts that the shell expands. */
static const char expansion_marker = '\1';

void gs_shell_token_clear(gs_shell_token *token) {
    if (!token->spelling)
        return;
    g_string_free(token->spelling, true);
    g_string_free(token->value, true);
    g_string_free(token->substitutions, true);
    *token = (gs_shell_token){};
}

static void append_literal(gs_shell_token *token, const char *text, size_t length) {
    g_string_append_len(token->spelling, text, (gssize)length);
    g_string_append_len(token->value, text, (gssize)length);
}

/* Returns the length of the text before the `close` that balances it, or before the end. */
static size_t measure_enclosed_text(const char *text, char open, char close) {
    size_t length = 0;
    for (unsigned depth = 0; text[length] && (text[length] != close || depth-- > 0); length++)
        depth += text[length] == open;
    return length;
}

/* expression is NAME, or NAME:-DEFAULT. Returns nullptr if its value is unknown. */
static const char *expand_parameter(const char *expression, char **environment) {
    g_autofree char *name = g_strndup(expression, strspn(expression, NAME_CHARACTERS));
    const char *suffix = expression + strlen(name), *value = g_environ_getenv(environment, name);
    if (g_str_has_prefix(suffix, ":-"))
        return value && *value ? value : suffix + strlen(":-");
    return *suffix ? nullptr : value;
}

/* Reads the expansion that starts with the '$' or '`' at text, and returns its end. */
static const char *read_expansion(const char *text, bool is_quoted, char **environment,
                                  gs_shell_token *token) {
    const char *delimiters = *text == '`' ? "``" : text[1] == '(' ? "()" : text[1] == '{' ? "{}" : "\0";
    char open = delimiters[0], close = delimiters[1];
    const char *start = text + (open && open != '`' ? 2 : 1);
    size_t length = open ? measure_enclosed_text(start, open, close) : strspn(start, NAME_CHARACTERS);
    g_autofree char *expression = g_strndup(start, length);
    bool is_command = open == '(' || open == '`';
    const char *value = !is_command                      ? expand_parameter(expression, environment)
                        : strcmp(expression, "pwd") == 0 ? expand_parameter("PWD", environment)
                                                         : nullptr;
    if (is_command)
        g_string_append_printf(token->substitutions, "%s\n", expression);
    g_string_append_printf(token->spelling, "%c%d%d%s%c", expansion_marker, is_quoted, is_command, expression,
                           expansion_marker);
    g_string_append(token->value, value ? value : "$");
    return start + length + (open && start[length]);
}

static const char *read_word(const char *text, char **environment, gs_shell_token *token) {
    const char *home = g_environ_getenv(environment, "HOME");
    if (home && g_str_has_prefix(text, "~/")) {
        append_literal(token, home, strlen(home));
        text++;
    }
    for (char quote = '\0'; *text && (quote || !strchr(" \t\n|&;()<>", *text));) {
        if (quote ? *text == quote : *text == '\'' || *text == '"') {
            quote = quote ? '\0' : *text;
            text++;
        } else if (quote != '\'' && (*text == '$' || *text == '`')) {
            text = read_expansion(text, quote, environment, token);
        } else if (quote != '\'' && *text == '\\' && text[1] && (!quote || strchr("$`\"\\\n", text[1]))) {
            append_literal(token, text + 1, text[1] != '\n');
            text += 2;
        } else {
            if (!quote && strchr("*?[", *text))
                g_string_append_c(token->spelling, expansion_marker);
            append_literal(token, text++, 1);
        }
    }
    return text;
}

static const char *skip_blanks_and_comment(const char *text) {
    while (*text == ' ' || *text == '\t' || g_str_has_prefix(text, "\\\n"))
        text += *text == '\\' ? 2 : 1;
    return *text == '#' ? text + strcspn(text, "\n") : text;
}

bool gs_shell_read_token(const char **cursor, char **environment, gs_shell_token *token) {
    gs_shell_token_clear(token);
    *token =
        (gs_shell_token){GS_SHELL_WORD, g_string_new(nullptr), g_string_new(nullptr), g_string_new(nullptr)};
    const char *text = skip_blanks_and_comment(*cursor);
    size_t descriptor_length = strspn(text, G_CSET_DIGITS), length = 0;
    if (text[descriptor_length] == '<' || text[descriptor_length] == '>') {
        token->kind = GS_SHELL_REDIRECTION;
        length = descriptor_length + strspn(text + descriptor_length, "<>&|");
    } else if (*text && strchr("\n|&;()", *text)) {
        token->kind = GS_SHELL_SEPARATOR;
        length = 1;
    }
    append_literal(token, text, length);
    *cursor = length ? text + length : read_word(text, environment, token);
    return *text != '\0';
}
