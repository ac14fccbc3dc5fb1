/* --help, and the text that the manual shares with it. */
#ifndef GS_CLI_HELP_H
#define GS_CLI_HELP_H

#include "cli/command.h"

#define GS_TAGLINE "learn a program's state machine while a fuzzer runs on it"

/* One paragraph each. */
extern const char gs_help_target_text[], gs_help_exit_status_text[];

/* Returns the option's synopsis, such as "-o, --output DIR". Free with g_free. */
char *gs_help_format_option(const gs_option *option);

/* Lists the commands whose names start with the prefix. */
void gs_help_print_overview(const char *prefix);
void gs_help_print_command(const gs_command *command);

#endif
