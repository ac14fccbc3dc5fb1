/* A crash is in the report whichever process of the run saw it. */
#include "plugin/shared_model/paths.h"
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"

/* The only input is the message "GET", so only a fuzzer sends any other. */
static void build_message_target(const char *step_body, const char *build_option) {
    gs_build_test_target(
        gs_format_string("#include <greystate/harness.h>\n#include <stdlib.h>\n"
                         "const gs_input gs_inputs[] = {GS_MESSAGE(\"get\", \"GET\"), {0}};\n"
                         "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                         "%s\ngs_output(\"ok\");\n}\n",
                         step_body),
        build_option);
}

/* The chain has no corpus oracle. */
static gs_process *start_fuzzed_run(const char *fuzzer_name) {
    gs_process *process = gs_start_process("greystate", "learn", "target", "-o", "run", "--oracles", "w",
                                           "--fuzzer", fuzzer_name, "--jobs", "1", "--time", "1000");
    gs_wait_until(gs_assert_running(process) && gs_path_exists("run/report.json"));
    return process;
}

static json_t *read_first_finding(void) {
    return json_array_get(json_object_get(gs_read_json("run/report.json"), "findings"), 0);
}

static json_t *stop_and_read_only_finding(gs_process *process) {
    gs_expect_status(gs_interrupt_process(process), 0);
    assert_int_equal(json_array_size(json_object_get(gs_read_json("run/report.json"), "findings")), 1);
    assert_int_equal(gs_count_files("run/findings/*"), 2);
    return read_first_finding();
}

static json_t *fuzz_until_finding(const char *fuzzer_name) {
    gs_process *process = start_fuzzed_run(fuzzer_name);
    gs_wait_until(gs_assert_running(process) && json_object_get(read_first_finding(), "confirmed"));
    return stop_and_read_only_finding(process);
}

static void expect_fuzzer_crash(const char *fuzzer_name) {
    build_message_target("if (size > 3) abort();", nullptr);
    json_t *finding = fuzz_until_finding(fuzzer_name);
    assert_string_equal(gs_json_get_string(finding, "label"), "crash:SIGABRT");
    assert_string_equal(gs_json_get_string(finding, "place"), "gs_step at harness.c:5");
    assert_true(json_is_true(json_object_get(finding, "confirmed")));
    assert_contains(gs_run_shell(gs_json_get_string(finding, "command"))->out, "crash:SIGABRT");
}

static void a_crash_of_afl_is_reported_without_the_corpus_oracle(void **) {
    expect_fuzzer_crash("afl");
}

static void a_crash_of_libfuzzer_is_reported_without_the_corpus_oracle(void **) {
    expect_fuzzer_crash("libfuzzer");
}

static void a_crash_that_only_the_fuzzer_sees_is_reported_unconfirmed(void **) {
    build_message_target("if (size > 3 && getenv(\"__AFL_SHM_ID\")) gs_error(\"fuzzer only\");", nullptr);
    json_t *finding = fuzz_until_finding("afl");
    assert_string_equal(gs_json_get_string(finding, "label"), "fuzzer only");
    assert_true(json_is_false(json_object_get(finding, "confirmed")));
}

static void a_sanitizer_finding_on_a_mutated_message_has_its_report(void **) {
    build_message_target("char *volatile block = calloc(4, 1);\n"
                         "gs_hint(0, block[size > 3 ? 4 : 0] == 77);\nfree(block);",
                         "--sanitize");
    json_t *finding = fuzz_until_finding("afl");
    assert_contains(gs_json_get_string(finding, "label"), "heap-buffer-overflow");
    assert_true(json_is_true(json_object_get(finding, "confirmed")));
    assert_contains(gs_json_get_string(finding, "report"), "READ of size 1");
    assert_contains(gs_read_text(gs_format_string("run/%s", gs_json_get_string(finding, "file"))),
                    "READ of size 1");
}

/* No fuzzer inverts the hash, so the test writes the crash file itself. */
static void a_crash_that_is_saved_as_the_run_stops_is_reported(void **) {
    uint64_t secret_hash = 0;
    for (const char *byte = "secret-word"; *byte; byte++)
        secret_hash = (secret_hash ^ (uint8_t)*byte) * 0x9e3779b97f4a7c15;
    build_message_target(
        gs_format_string("uint64_t hash = 0;\n"
                         "for (size_t i = 0; i < size; i++) hash = (hash ^ data[i]) * 0x9e3779b97f4a7c15;\n"
                         "if (hash == %" G_GUINT64_FORMAT "U) gs_error(\"secret\");",
                         secret_hash),
        nullptr);
    gs_write_text("word", "get:secret-word");
    gs_expect_status(
        gs_run_greystate("corpus", "convert", "target", "word", "--encoding", "text", "-o", "encoded"), 0);
    gs_process *process = start_fuzzed_run("libfuzzer");
    assert_int_equal(
        rename(gs_get_matching_file("encoded/*", 0), "run/" GS_LIBFUZZER_CRASH_DIRECTORY "/crash-1"), 0);
    json_t *finding = stop_and_read_only_finding(process);
    assert_string_equal(gs_json_get_string(finding, "label"), "secret");
    assert_string_equal(gs_join_finding_inputs(finding), "get:secret-word");
}

/* With several jobs, the queries to a black box run in the workers. */
static void a_crash_that_one_worker_sees_once_is_reported_and_assumed_rare(void **) {
    gs_write_text("device.sh", "n=0; while read i; do [ $i = up ] && n=$(((n + 1) % 3))\n"
                               "[ $i$n = look2 ] && mkdir crashed 2>/dev/null && kill -ABRT $$\n"
                               "echo $n; done");
    gs_expect_status(gs_run_greystate("learn", "--exec", "sh device.sh", "--inputs", "up,look", "-o", "run",
                                      "--jobs", "3", "--oracles", "w", "--no-checkup"),
                     0);
    json_t *report = gs_read_json("run/report.json");
    assert_string_equal(gs_json_get_string(report, "verdict"), "tested");
    assert_int_equal(gs_json_get_integer(report, "states"), 3);
    assert_true(
        json_is_false(json_object_get(gs_find_reported_finding(report, "crash:SIGABRT"), "confirmed")));
    assert_contains(gs_read_text("run/report.json"), "\"name\": \"rare_failure\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_crash_of_afl_is_reported_without_the_corpus_oracle),
        gs_scratch_test(a_crash_of_libfuzzer_is_reported_without_the_corpus_oracle),
        gs_scratch_test(a_crash_that_only_the_fuzzer_sees_is_reported_unconfirmed),
        gs_scratch_test(a_sanitizer_finding_on_a_mutated_message_has_its_report),
        gs_scratch_test(a_crash_that_is_saved_as_the_run_stops_is_reported),
        gs_scratch_test(a_crash_that_one_worker_sees_once_is_reported_and_assumed_rare),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
