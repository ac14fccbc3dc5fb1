/* Answers to the RERS challenge, as its CSV: a line "NUMBER,true" or "NUMBER,false" for each. */
#ifndef GS_CLI_RERS_ANSWERS_H
#define GS_CLI_RERS_ANSWERS_H

#include "cli/command.h"

#include <jansson.h>

typedef enum gs_rers_track { GS_RERS_LTL, GS_RERS_REACHABILITY, GS_RERS_NONE } gs_rers_track;

/* --rers. */
extern const gs_option gs_rers_options[];
bool gs_cli_get_rers_track(gs_rers_track *track, gs_fault *fault);

/* Prints the answers for `track`, from the report's "properties", or its "findings" and "unreachable".
 * Undecided answers are omitted, since the challenge penalizes a wrong answer. */
void gs_rers_print_answers(gs_rers_track track, const json_t *report);

#endif
