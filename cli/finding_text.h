/* Prints a finding for run and replay. */
#ifndef GS_CLI_FINDING_TEXT_H
#define GS_CLI_FINDING_TEXT_H

#include <jansson.h>
#include <stdio.h>

/* Prints the source location and the report in `details`, from gs_finding_serialize_details, indented. */
void gs_print_finding_details(FILE *stream, const json_t *details);

#endif
