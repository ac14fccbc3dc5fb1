/* Small harnesses for end-to-end tests. Call these from a gs_scratch_test. */
#ifndef GS_TESTS_SUPPORT_HARNESSES_H
#define GS_TESTS_SUPPORT_HARNESSES_H

#include "tests/support/process.h"

/* Writes NAME.c: the common includes, the inputs a, b and c, declarations, and a gs_step with step_body, in
 * which `input` is 0, 1 or 2. Returns the file name. */
const char *gs_write_harness(const char *name, const char *declarations, const char *step_body);
/* Learns with no fuzzer and one job into the directory `run`, expecting status 0, and returns the report. */
#define gs_learn_without_fuzzer(target, run, ...)                                                            \
    (gs_expect_status(                                                                                       \
         gs_run_greystate("learn", (target), "-o", (run), "--fuzzer", "none", "--jobs", "1", ##__VA_ARGS__), \
         0),                                                                                                 \
     gs_read_json(gs_format_string("%s/report.json", (run))))

const char *gs_json_get_string(const json_t *object, const char *key);
json_int_t gs_json_get_integer(const json_t *object, const char *key);
/* Returns the first finding in report with this label, or NULL. */
json_t *gs_find_reported_finding(const json_t *report, const char *label);
/* Returns the inputs of finding, separated by spaces. */
const char *gs_join_finding_inputs(const json_t *finding);

#endif
