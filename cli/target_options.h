/* The TARGET argument of a command, and its options. */
#ifndef GS_CLI_TARGET_OPTIONS_H
#define GS_CLI_TARGET_OPTIONS_H

#include "cli/command.h"
#include "targets/build/symbolizer.h"
#include "targets/spec.h"

/* --exec, --connect, --inputs, --timeout and the rest. */
extern const gs_option gs_target_options[];

/* Fills `spec` from gs_target_options and, without --exec or --connect, from the first positional argument,
 * which it removes from `arguments`. A source is built, or found in the cache. The strings in `spec` are
 * valid until the program exits. */
bool gs_cli_parse_target(gs_arguments *arguments, gs_target_spec *spec, gs_fault *fault);
/* Returns the arguments that specify the target, quoted for a shell. Free with g_free. */
char *gs_cli_format_target_arguments(void);
/* Opens the back end of `spec` without wrappers, and sets target->command_arguments to the user's target
 * arguments. */
gs_target *gs_cli_open_target(const gs_target_spec *spec, gs_fault *fault);
/* Like gs_cli_open_target. From then on Ctrl-C stops the target instead of the process, as cli/interrupt.h
 * describes, and spec->monitor has the token. */
gs_target *gs_cli_open_interruptible_target(gs_target_spec *spec, gs_fault *fault);
/* Returns NULL unless `spec` names a built target. */
gs_symbolizer *gs_cli_create_symbolizer(const gs_target_spec *spec);

#endif
