/* Parsing of a command line with a command's option tables. */
#ifndef GS_CLI_OPTIONS_H
#define GS_CLI_OPTIONS_H

#include "cli/command.h"

/* Returns the option at `index`, counted across the command's option groups, or NULL after the last. */
const gs_option *gs_command_get_option(const gs_command *command, size_t index);

/* Stores the values of the options in the NULL-terminated `argv`, and moves the positional arguments to its
 * front, where `arguments` then points. At --help or -h, sets *is_help_requested and returns early. */
bool gs_options_parse(const gs_command *command, char **argv, gs_arguments *arguments,
                      bool *is_help_requested, gs_fault *fault);

#endif
