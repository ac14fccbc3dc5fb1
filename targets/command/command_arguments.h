/* Runs a shell command without a shell where that makes no difference, which saves an exec for each start. */
#ifndef GS_TARGETS_COMMAND_COMMAND_ARGUMENTS_H
#define GS_TARGETS_COMMAND_COMMAND_ARGUMENTS_H

#include <glib.h>

/* Returns the words of `command` if it is a program with literal arguments, and otherwise "/bin/sh", "-c" and
 * `command`. Returns NULL and sets `error` if it is empty or has an unmatched quote. Free with g_strfreev. */
char **gs_build_command_arguments(const char *command, GError **error);

#endif
