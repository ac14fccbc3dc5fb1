/* The LTL options of a command, and the terminal output of the results. */
#ifndef GS_CLI_LTL_OPTIONS_H
#define GS_CLI_LTL_OPTIONS_H

#include "cli/command.h"
#include "oracle/ltl/ltl_oracle.h"

/* --ltl, --mapping and --semantics. */
extern const gs_option gs_ltl_options[];

/* Loads the properties that gs_ltl_options specify, over the alphabet `inputs`. Without --ltl, sets *ltl to
 * NULL. A property that is not translated when `cancellation` is cancelled stays undecided. */
bool gs_cli_load_ltl(const gs_names *inputs, const gs_cancellation *cancellation, gs_ltl **ltl,
                     gs_fault *fault);

/* Returns a short label, such as "holds, proved", for one result of gs_ltl_check_final_model. */
const char *gs_cli_describe_ltl_result(const json_t *result);
/* Prints each result, with its lasso, and a line of totals. */
void gs_cli_print_ltl_results(const json_t *results);
/* Warns on stderr about each output that occurs in a formula but on no transition of the model. */
void gs_cli_warn_unused_outputs(const json_t *results);

#endif
