/* Descriptions of a run's verdict and stop reason, shared by the terminal and the HTML report. */
#ifndef GS_CLI_VERDICT_TEXT_H
#define GS_CLI_VERDICT_TEXT_H

#include <jansson.h>

/* Returns a phrase that names the inputs which the verdict is about. Free with g_free. */
char *gs_describe_alphabet(const json_t *report);
/* Returns a sentence on what the verdict guarantees about the model. Free with g_free. */
char *gs_describe_verdict(const json_t *report);
/* Returns a sentence on why the run stopped, or that it is still running. */
const char *gs_describe_stop_reason(const json_t *report);

#endif
