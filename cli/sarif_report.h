/* The findings of a run in SARIF 2.1.0, which code-scanning services and editors read. */
#ifndef GS_CLI_SARIF_REPORT_H
#define GS_CLI_SARIF_REPORT_H

#include <jansson.h>

/* Returns the SARIF log for report, the contents of a report.json. A source file under source_root, an
 * absolute path, is named relative to it. */
json_t *gs_sarif_build_log(const json_t *report, const char *source_root);

#endif
