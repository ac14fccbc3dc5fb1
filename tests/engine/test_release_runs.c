/* Run directories that release 0.1.0 wrote; see fixtures/bd91617/README.md. */
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"

#define FIXTURES GS_SOURCE_DIR "/tests/engine/fixtures/bd91617"
#define SERVER "server.c --timeout 0.1 --fuzzer none"
#define COUNTER "counter.c --fuzzer none"
#define DEVICE "--exec ./device.sh --inputs up,check"

static void copy_fixtures(void) {
    gs_expect_status(gs_run_program("cp", "-R", FIXTURES "/.", "."), 0);
}

static json_t *read_original_report(const char *run_directory) {
    return gs_read_json(gs_format_string(FIXTURES "/%s/report.json", run_directory));
}

static void expect_equal_member(const json_t *actual, const json_t *expected, const char *key) {
    if (!json_equal(json_object_get(actual, key), json_object_get(expected, key)))
        fail_msg("\"%s\" is %s, expected %s", key, json_dumps(json_object_get(actual, key), JSON_ENCODE_ANY),
                 json_dumps(json_object_get(expected, key), JSON_ENCODE_ANY));
}

static void expect_original_findings(const char *run_directory, const json_t *report) {
    const json_t *findings = json_object_get(report, "findings");
    const json_t *originals = json_object_get(read_original_report(run_directory), "findings");
    assert_int_equal(json_array_size(findings), json_array_size(originals));
    assert_int_equal(gs_count_files(gs_format_string("%s/findings/*", run_directory)),
                     2 * json_array_size(originals));
    for (size_t i = 0; i < json_array_size(originals); i++) {
        const json_t *finding = json_array_get(findings, i), *original = json_array_get(originals, i);
        static const char *const keys[] = {"label", "inputs", "seconds", "file"};
        for (size_t j = 0; j < G_N_ELEMENTS(keys); j++)
            expect_equal_member(finding, original, keys[j]);
        assert_false(json_is_false(json_object_get(finding, "confirmed")));
        assert_contains(
            gs_read_text(gs_format_string("%s/%s", run_directory, gs_json_get_string(finding, "file"))),
            gs_json_get_string(finding, "label"));
        const char *fuzz_file =
            gs_get_matching_file(gs_format_string("%s/findings/*.fuzz", run_directory), i);
        gs_expect_status(gs_run_program("cmp", fuzz_file, gs_format_string(FIXTURES "/%s", fuzz_file)), 0);
    }
}

/* Resumes the run, expects its model and its findings to be unchanged, and returns its report. */
static json_t *resume_run(const char *run_directory, const char *target_arguments, const char *options) {
    gs_expect_status(gs_run_shell(gs_format_string("greystate learn %s -o %s --resume --jobs 1 %s",
                                                   target_arguments, run_directory, options)),
                     0);
    json_t *report = gs_read_json(gs_format_string("%s/report.json", run_directory));
    const json_t *original = read_original_report(run_directory);
    expect_equal_member(report, original, "states");
    expect_equal_member(report, original, "inputs");
    assert_true(gs_json_get_integer(report, "steps") >= gs_json_get_integer(original, "steps"));
    assert_int_equal(json_array_size(json_object_get(report, "notes")), 0);
    const char *model_path = gs_format_string("%s/model.dot", run_directory);
    assert_contains(gs_run_greystate("diff", model_path, gs_format_string(FIXTURES "/%s", model_path))->out,
                    "equivalent");
    expect_original_findings(run_directory, report);
    return report;
}

static void report_shows_every_finding(void **) {
    copy_fixtures();
    static const char *const run_directories[] = {"server-run", "counter-run", "device-run"};
    for (size_t i = 0; i < G_N_ELEMENTS(run_directories); i++) {
        gs_expect_status(gs_run_greystate("report", run_directories[i]), 0);
        const char *page = gs_read_text(gs_format_string("%s/report.html", run_directories[i]));
        const json_t *findings = json_object_get(read_original_report(run_directories[i]), "findings");
        require(json_array_size(findings) > 0);
        for (size_t j = 0; j < json_array_size(findings); j++)
            assert_contains(page, strchr(gs_json_get_string(json_array_get(findings, j), "file"), '/') + 1);
    }
}

static void diff_compares_a_stored_model_with_a_new_one(void **) {
    copy_fixtures();
    gs_learn_without_fuzzer("counter.c", "new-run");
    gs_expect_status(gs_run_greystate("diff", "counter-run/model.dot", "new-run/model.dot"), 0);
    gs_expect_status(gs_run_greystate("diff", "device-run/model.dot", "new-run/model.dot"), 1);
}

static void an_incomplete_run_resumes_with_its_discovered_input(void **) {
    copy_fixtures();
    resume_run("server-run", SERVER, "--time 0.001");
    resume_run("server-run", SERVER, "--time 0.001");
    json_t *report = resume_run("server-run", SERVER, "--oracles hads");
    assert_string_equal(gs_json_get_string(report, "verdict"), "tested");
    assert_string_equal(gs_read_text("server-run/discovered.dict"),
                        gs_read_text(FIXTURES "/server-run/discovered.dict"));
    const json_t *finding = gs_find_reported_finding(report, "crash:SIGSEGV");
    assert_true(json_is_true(json_object_get(finding, "confirmed")));
    assert_string_equal(gs_json_get_string(finding, "place"), "gs_step at server.c:22");
}

static void an_exhaustive_run_resumes_and_is_proved_again(void **) {
    copy_fixtures();
    resume_run("counter-run", COUNTER, "--time 0.001");
    resume_run("counter-run", COUNTER, "--time 0.001");
    json_t *report = resume_run("counter-run", COUNTER, "");
    assert_string_equal(gs_json_get_string(report, "verdict"), "exhaustive");
    assert_true(json_equal(json_object_get(report, "unreachable"), gs_parse_json("[\"five\"]")));
}

/* --reference ends the run before the audit, which repeats queries on purpose. So the learner needs nothing
 * but the cache, and only the finding is run again, to confirm it. */
static void a_black_box_resumes_from_its_cached_responses(void **) {
    copy_fixtures();
    const char *options = "--reference '" FIXTURES "/device-run/model.dot'";
    assert_string_equal(gs_json_get_string(resume_run("device-run", DEVICE, options), "stopped_by"),
                        "reference");
    const char *query_log = gs_read_text("queries.log");
    g_auto(GStrv) words = g_strsplit(query_log, "\n", -1);
    for (char **word = words; *word; word++)
        assert_contains(" up up up check", *word);
    resume_run("device-run", DEVICE, options);
    assert_string_equal(gs_read_text("queries.log"), query_log);
    assert_string_equal(gs_json_get_string(resume_run("device-run", DEVICE, "--oracles w"), "verdict"),
                        "tested");
}

static void a_black_box_resumes_with_a_short_time_limit(void **) {
    copy_fixtures();
    resume_run("device-run", DEVICE, "--time 0.001");
    resume_run("device-run", DEVICE, "--time 0.001");
}

static void a_run_with_other_spellings_is_learned_again(void **) {
    copy_fixtures();
    static const char *const cases[][2] = {{"", "caf\\xe9"}, {"--responses binary", "636166e90a"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *command = gs_format_string(
            "greystate learn --exec ./latin1.sh --inputs up,check -o latin1-run --resume --oracles w %s",
            cases[i][0]);
        gs_expect_status(gs_run_shell(command), 0);
        json_t *report = gs_read_json("latin1-run/report.json");
        assert_string_equal(gs_json_get_string(report, "verdict"), "tested");
        assert_null(json_object_get(report, "nondeterminism"));
        expect_equal_member(report, read_original_report("latin1-run"), "states");
        expect_original_findings("latin1-run", report);
        assert_string_equal(gs_run_greystate("run", "latin1-run/model.dot", "check")->out,
                            gs_format_string("%s\n", cases[i][1]));
    }
}

static void a_changed_target_is_rejected_and_the_run_is_kept(void **) {
    copy_fixtures();
    gs_expect_status(gs_run_shell("sed -i 's/% 5/% 6/' counter.c"), 0);
    gs_expect_error(gs_run_greystate("learn", "counter.c", "-o", "counter-run", "--resume"), "has changed");
    gs_write_text("counter.c", gs_read_text(FIXTURES "/counter.c"));
    resume_run("counter-run", COUNTER, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(report_shows_every_finding),
        gs_scratch_test(diff_compares_a_stored_model_with_a_new_one),
        gs_scratch_test(an_incomplete_run_resumes_with_its_discovered_input),
        gs_scratch_test(an_exhaustive_run_resumes_and_is_proved_again),
        gs_scratch_test(a_black_box_resumes_from_its_cached_responses),
        gs_scratch_test(a_black_box_resumes_with_a_short_time_limit),
        gs_scratch_test(a_run_with_other_spellings_is_learned_again),
        gs_scratch_test(a_changed_target_is_rejected_and_the_run_is_kept),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
