#include "cli/sarif_report.h"
#include "tests/support/harnesses.h"

static json_t *get_run(const json_t *log) {
    return json_array_get(json_object_get(log, "runs"), 0);
}

static json_t *get_result(const json_t *log, size_t index) {
    json_t *result = json_array_get(json_object_get(get_run(log), "results"), index);
    require(result);
    return result;
}

/* findings is the JSON text of an array. */
static json_t *convert_findings(const char *findings) {
    json_auto_t *report = json_loads(gs_format_string("{\"findings\": %s}", findings), 0, nullptr);
    require(report);
    return gs_sarif_build_log(report, "/work tree");
}

static const char *get_fingerprint(const json_t *log, size_t index) {
    return gs_json_get_string(json_object_get(get_result(log, index), "partialFingerprints"),
                              "greystateFinding/v1");
}

static void assert_location(const json_t *result, const char *expected_uri, int expected_line,
                            const char *expected_function) {
    const char *uri = nullptr, *function = nullptr;
    int line = 0;
    require(json_unpack(json_object_get(result, "locations"), "[{s{s{ss} s{si}} s[{ss}]}]",
                        "physicalLocation", "artifactLocation", "uri", &uri, "region", "startLine", &line,
                        "logicalLocations", "name", &function) == 0);
    assert_string_equal(uri, expected_uri);
    assert_int_equal(line, expected_line);
    assert_string_equal(function, expected_function);
}

static void paths_are_relative_only_under_the_source_root(void **) {
    json_auto_t *log = convert_findings(
        "[{\"label\": \"a\", \"place\": \"f at x.c:7\", \"source_file\": \"/work tree/my src/x.c\"},"
        " {\"label\": \"b\", \"place\": \"n::g(int)+0x1f at x.c:8\", \"source_file\": \"/work tree2/x.c\"},"
        " {\"label\": \"c\", \"place\": \"h at a:b.c:9\"},"
        " {\"label\": \"d\", \"place\": \"h+0x10\"}, {\"label\": \"e\"}]");
    assert_location(get_result(log, 0), "my%20src/x.c", 7, "f");
    assert_location(get_result(log, 1), "file:///work%20tree2/x.c", 8, "n::g(int)");
    assert_location(get_result(log, 2), "a%3Ab.c", 9, "h");
    const json_t *location = json_array_get(json_object_get(get_result(log, 3), "locations"), 0);
    assert_non_null(json_object_get(location, "logicalLocations"));
    assert_null(json_object_get(location, "physicalLocation"));
    assert_int_equal(json_array_size(json_object_get(get_result(log, 4), "locations")), 0);
}

static void fingerprints_are_distinct_and_survive_edits_and_other_words(void **) {
    json_auto_t *log = convert_findings("[{\"label\": \"a\", \"place\": \"f at x.c:7\", \"inputs\": [\"p\"]},"
                                        " {\"label\": \"a\", \"place\": \"f at x.c:9\"},"
                                        " {\"label\": \"a\", \"place\": \"g at x.c:9\"}]");
    json_auto_t *later_log = convert_findings("[{\"label\": \"a\", \"place\": \"g at x.c:2\"},"
                                              " {\"label\": \"a\", \"place\": \"f at x.c:31\"},"
                                              " {\"label\": \"a\", \"place\": \"f at x.c:20\"}]");
    for (size_t i = 0; i < 3; i++) {
        assert_string_equal(get_fingerprint(log, i), get_fingerprint(later_log, i));
        assert_string_not_equal(get_fingerprint(log, i), get_fingerprint(log, (i + 1) % 3));
        assert_int_equal(gs_json_get_integer(get_result(log, i), "ruleIndex"), 0);
    }
}

static void unconfirmed_finding_is_a_warning_and_its_text_stays_text(void **) {
    json_auto_t *log =
        convert_findings("[{\"label\": \"{0} [x](1)\", \"inputs\": [\"p\", \"q\"], \"confirmed\": false}]");
    assert_string_equal(gs_json_get_string(get_result(log, 0), "level"), "warning");
    assert_contains(gs_json_get_string(json_object_get(get_result(log, 0), "message"), "text"),
                    "{{0}} [x] (1) after the inputs: p q.");
}

static json_t *learn_and_convert(const char *harness, const char *run_directory, int expected_status) {
    gs_expect_status(gs_run_greystate("learn", harness, "-o", run_directory, "--fuzzer", "none", "--jobs",
                                      "1", "--fail-on-finding"),
                     expected_status);
    return json_loads(
        gs_expect_status(gs_run_greystate("report", run_directory, "--format", "sarif"), 0)->out, 0, nullptr);
}

static void finding_fails_learn_and_is_a_result(void **) {
    require(g_mkdir_with_parents("src", 0777) == 0);
    json_auto_t *log = learn_and_convert(
        gs_write_harness("src/faulty", "static int last;",
                         "if (last == 1 && input == 2) gs_error(\"bad\"); gs_output(\"%d\", last = input);"),
        "run", 1);
    const json_t *result = get_result(log, 0);
    assert_string_equal(gs_json_get_string(result, "ruleId"), "bad");
    assert_string_equal(gs_json_get_string(result, "level"), "error");
    assert_string_equal(gs_join_finding_inputs(json_object_get(result, "properties")), "b c");
    const char *place =
        gs_json_get_string(gs_find_reported_finding(gs_read_json("run/report.json"), "bad"), "place");
    assert_location(result, "src/faulty.c", (int)strtol(strchr(place, ':') + 1, nullptr, 10), "gs_step");
    gs_expect_error(gs_run_greystate("report", "run", "--format", "xml"), "sarif");
    gs_expect_error(gs_run_greystate("report", "run", "--format", "sarif", "--rers", "ltl"), "--rers");
}

static void run_without_findings_succeeds_with_empty_results(void **) {
    json_auto_t *log =
        learn_and_convert(gs_write_harness("correct", "", "gs_output(\"%u\", input);"), "run", 0);
    const json_t *results = json_object_get(get_run(log), "results");
    assert_true(json_is_array(results));
    assert_int_equal(json_array_size(results), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(paths_are_relative_only_under_the_source_root),
        gs_scratch_test(fingerprints_are_distinct_and_survive_edits_and_other_words),
        gs_scratch_test(unconfirmed_finding_is_a_warning_and_its_text_stays_text),
        gs_scratch_test(finding_fails_learn_and_is_a_result),
        gs_scratch_test(run_without_findings_succeeds_with_empty_results),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
