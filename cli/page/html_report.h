/* report.html: one self-contained file that works offline. Its markup, style and scripts are in cli/page/. */
#ifndef GS_CLI_PAGE_HTML_REPORT_H
#define GS_CLI_PAGE_HTML_REPORT_H

#include "base/libc/fault.h"
#include "model/mealy.h"

#include <jansson.h>

/* Replaces report.html in run_directory. `model` should be the one in model.dot, and may be NULL. If it
 * cannot be rendered, the page shows the reason, and the call still succeeds. */
bool gs_html_report_write(const char *run_directory, const json_t *report, const gs_mealy *model,
                          gs_fault *fault);

#endif
