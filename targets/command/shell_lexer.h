/* Splits a POSIX shell command into tokens, without executing any of it. */
#ifndef GS_TARGETS_COMMAND_SHELL_LEXER_H
#define GS_TARGETS_COMMAND_SHELL_LEXER_H

#include <glib.h>

typedef enum gs_shell_token_kind {
    GS_SHELL_WORD,
    GS_SHELL_REDIRECTION, /* such as < or >>; the next word is its operand */
    GS_SHELL_SEPARATOR,   /* any other operator; the next word begins a command */
} gs_shell_token_kind;

typedef struct gs_shell_token {
    gs_shell_token_kind kind;
    GString *spelling;      /* equal for two tokens that differ only in quoting that has no effect */
    GString *value;         /* unquoted, with each variable replaced; '$' stands for an unknown part */
    GString *substitutions; /* the commands of $(...) and `...`, one a line */
} gs_shell_token;

/* Reads the token at *cursor and advances it. Returns false at the end of the text. Variables are looked up
 * in environment. Initialize token with {}, and clear it in either case. */
bool gs_shell_read_token(const char **cursor, char **environment, gs_shell_token *token);
void gs_shell_token_clear(gs_shell_token *token);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gs_shell_token, gs_shell_token_clear)

#endif
