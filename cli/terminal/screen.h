/* The live status and the final summary of a run, both rendered from the run's report. */
#ifndef GS_CLI_TERMINAL_SCREEN_H
#define GS_CLI_TERMINAL_SCREEN_H

#include <jansson.h>
#include <stdio.h>

typedef struct gs_screen gs_screen;

/* On a terminal, the status is redrawn in place. On other streams, it is logged at increasing intervals. No
 * terminal mode is changed, so a killed run leaves nothing to restore. */
gs_screen *gs_screen_create(FILE *stream);
/* Call this whenever `report` is updated. */
void gs_screen_update(gs_screen *screen, const json_t *report);
/* Erases the status from the terminal and frees `screen`, which may be NULL. */
void gs_screen_destroy(gs_screen *screen);

/* Prints the verdict, the findings with their words, and the output files that exist in run_directory. */
void gs_screen_print_summary(FILE *stream, const json_t *report, const char *run_directory);
/* The part of the summary with the assumptions and the notes. */
void gs_screen_print_remarks(FILE *stream, const json_t *report);

#endif
