/* Each example harness yields the finding that its comments document. */
#include "tests/support/process.h"

static void expect_finding(const char *example_name, const char *expected_label, size_t expected_length,
                           json_int_t expected_state_count) {
    const char *source_path = gs_format_string(GS_SOURCE_DIR "/targets/examples/%s.c", example_name);
    gs_expect_status(gs_run_greystate("learn", source_path, "-o", "run", "--fuzzer", "none", "--jobs", "1"),
                     0);
    json_t *report = gs_read_json("run/report.json"), *findings = json_object_get(report, "findings");
    assert_int_equal(json_array_size(findings), 1);
    assert_string_equal(json_string_value(json_object_get(json_array_get(findings, 0), "label")),
                        expected_label);
    assert_int_equal(json_array_size(json_object_get(json_array_get(findings, 0), "inputs")),
                     expected_length);
    assert_int_equal(json_integer_value(json_object_get(report, "states")), expected_state_count);
    assert_string_not_equal(json_string_value(json_object_get(report, "verdict")), "incomplete");
}

static void turnstile_example_reports_free_ride(void **state) {
    (void)state;
    expect_finding("turnstile", "free_ride", 4, 6);
}

static void undo_example_reports_unsaved_work_looks_saved(void **state) {
    (void)state;
    expect_finding("undo", "unsaved_work_looks_saved", 13, 188);
}

static void ftp_example_reports_sigsegv_on_resume_after_logout(void **state) {
    (void)state;
    expect_finding("ftp", "crash:SIGSEGV", 11, 14);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(turnstile_example_reports_free_ride),
        gs_scratch_test(undo_example_reports_unsaved_work_looks_saved),
        gs_scratch_test(ftp_example_reports_sigsegv_on_resume_after_logout),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
