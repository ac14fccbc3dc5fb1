/* --resume after the inputs have changed. */
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"

#include <sys/stat.h>

#define FIXTURES GS_SOURCE_DIR "/tests/engine/fixtures/bd91617"

/* A counter modulo 4 that aborts on "check" at 3. Each step appends the word so far to queries.log. */
static void write_device(void) {
    gs_write_text("device.sh",
                  "#!/bin/sh\ncount=0 word=\nwhile read -r input; do\n"
                  "word=\"$word $input\"; echo \"$word\" >>queries.log\ncase $input in\n"
                  "up) count=$(((count + 1) % 4)) ;;\nclear) count=0 ;;\n"
                  "check) [ $count = 3 ] && kill -ABRT $$ ;;\nesac\necho $((count == 2))\ndone\n");
    chmod("device.sh", 0755);
}

static gs_process *learn_device(const char *inputs, const char *options) {
    return gs_run_shell(gs_format_string(
        "greystate learn --exec ./device.sh --inputs %s --jobs 1 --oracles w %s", inputs, options));
}

static void expect_fresh_result(void) {
    assert_contains(gs_expect_status(gs_run_greystate("diff", "run/model.dot", "fresh/model.dot"), 0)->out,
                    "equivalent");
    json_t *report = gs_read_json("run/report.json"), *fresh_report = gs_read_json("fresh/report.json");
    static const char *const keys[] = {"verdict", "states", "alphabet", "unreachable"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        json_t *actual = json_object_get(report, keys[i]), *expected = json_object_get(fresh_report, keys[i]);
        assert_true(actual == expected || json_equal(actual, expected));
    }
    json_t *findings = json_object_get(fresh_report, "findings");
    assert_int_equal(json_array_size(json_object_get(report, "findings")), json_array_size(findings));
    assert_int_equal(gs_count_files("run/findings/*"), 2 * json_array_size(findings));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *expected = json_array_get(findings, i);
        json_t *actual = gs_find_reported_finding(report, gs_json_get_string(expected, "label"));
        assert_true(json_is_true(json_object_get(actual, "confirmed")));
        assert_string_equal(gs_join_finding_inputs(actual), gs_join_finding_inputs(expected));
    }
    assert_false(gs_path_exists("run/model-edited-1.dot"));
}

static void an_input_is_accepted_in_any_position(void **) {
    write_device();
    static const char *const lists[] = {"clear,up,check", "up,clear,check", "check,up,clear"};
    gs_expect_status(learn_device("up,check", "-o original"), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        gs_expect_status(gs_run_shell("rm -rf run fresh && cp -R original run"), 0);
        gs_expect_status(learn_device(lists[i], "-o fresh"), 0);
        gs_expect_status(learn_device(lists[i], "-o run --resume"), 0);
        expect_fresh_result();
    }
}

/* --reference ends a run before the audit, which repeats queries on purpose. */
static void cached_responses_are_kept_and_evidence_is_not(void **) {
    write_device();
    gs_expect_status(learn_device("clear,check,up", "-o fresh"), 0);
    gs_expect_status(learn_device("up,check", "-o run"), 0);
    assert_string_equal(gs_json_get_string(gs_read_json("run/report.json"), "verdict"), "tested");
    assert_contains(gs_read_text("queries.log"), " up check up up check\n");
    remove("queries.log");
    gs_expect_status(learn_device("clear,check,up", "-o run --resume --reference fresh/model.dot"), 0);
    json_t *report = gs_read_json("run/report.json");
    assert_string_equal(gs_json_get_string(report, "stopped_by"), "reference");
    assert_string_equal(gs_json_get_string(report, "verdict"), "incomplete");
    /* Only the finding runs again without the new input: the other lines are prefixes of new words. */
    assert_string_equal(
        gs_run_shell("awk 'NF == 1 && NR > 1 { print last } { last = $0 } END { print last }' queries.log | "
                     "grep -v clear | sort -u")
            ->out,
        "");
}

static void a_removed_or_redefined_input_is_refused_and_the_run_is_kept(void **) {
    write_device();
    gs_write_text("inputs.dict", "a=\"up\"\nb=\"check\"\n");
    gs_expect_status(learn_device("@inputs.dict", "-o run"), 0);
    const char *report_text = gs_read_text("run/report.json");
    gs_write_text("inputs.dict", "a=\"up\"\nc=\"clear\"\n");
    gs_expect_error(learn_device("@inputs.dict", "-o run --resume"), "\"b\" has been removed");
    gs_write_text("inputs.dict", "a=\"clear\"\nb=\"check\"\nc=\"up\"\n");
    gs_expect_error(learn_device("@inputs.dict", "-o run --resume"), "\"a\" has been redefined");
    assert_string_equal(gs_read_text("run/report.json"), report_text);
    gs_write_text("inputs.dict", "c=\"clear\"\na=\"up\"\nb=\"check\"\n");
    gs_expect_status(learn_device("@inputs.dict", "-o run --resume"), 0);
    gs_write_text("device.sh", gs_format_string("%s# changed\n", gs_read_text("device.sh")));
    gs_write_text("inputs.dict", "c=\"clear\"\na=\"up\"\nb=\"check\"\nd=\"other\"\n");
    gs_expect_error(learn_device("@inputs.dict", "-o run --resume"), "the target has changed");
}

static void write_counter(const char *inputs, int modulus) {
    gs_write_text("counter.c",
                  gs_format_string("#include <greystate/harness.h>\nconst gs_input gs_inputs[] = {%s, {0}};\n"
                                   "static int count;\n"
                                   "void gs_step(unsigned input, const uint8_t *data, size_t size) {\n"
                                   "    char name = gs_inputs[input].name[0];\n"
                                   "    if (name == 'u') count = (count + 1) %% %d;\n"
                                   "    if (name == 'c' && count == 2) gs_error(\"two\");\n"
                                   "    if (name == 'c' && count == 4) gs_error(\"four\");\n"
                                   "    if (name == 'n' && count == 1) gs_error(\"new\");\n"
                                   "    gs_output(count ? \"positive\" : \"zero\");\n}\n",
                                   inputs, modulus));
}

static void a_harness_that_gained_an_input_keeps_only_what_still_holds(void **) {
    static const char *const modes[] = {"--seed=1", "--black-box"};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        gs_expect_status(gs_run_shell("rm -rf run fresh"), 0);
        write_counter("{\"up\"}, {\"check\"}", 5);
        assert_non_null(
            gs_find_reported_finding(gs_learn_without_fuzzer("counter.c", "run", modes[i]), "four"));
        write_counter("{\"new\"}, {\"up\"}, {\"check\"}", 3);
        gs_learn_without_fuzzer("counter.c", "fresh", modes[i]);
        gs_learn_without_fuzzer("counter.c", "run", modes[i], "--resume");
        expect_fresh_result();
        assert_contains(gs_read_text("run/report.json"), "1 did not recur");
        gs_learn_without_fuzzer("counter.c", "run", modes[i], "--resume");
        expect_fresh_result();
    }
    write_counter("{\"new\"}, {\"up\"}, {\"other\"}, {\"more\"}", 3);
    gs_expect_error(gs_run_greystate("learn", "counter.c", "-o", "run", "--resume", "--fuzzer", "none"),
                    "\"check\" has been removed");
}

/* The run has a discovered input, and a finding that needs it. */
static void discovered_inputs_follow_the_added_ones(void **) {
    gs_expect_status(gs_run_shell("cp -R '" FIXTURES "/server-run' run && cp '" FIXTURES "/server.c' ."), 0);
    json_t *before =
        gs_learn_without_fuzzer("server.c", "run", "--resume", "--timeout", "0.1", "--time", "0.001");
    const char *dictionary = gs_read_text("run/discovered.dict");
    gs_expect_status(gs_run_shell("sed -i 's/{0}/{.name = \"added\"}, {0}/' server.c"), 0);
    json_t *after =
        gs_learn_without_fuzzer("server.c", "run", "--resume", "--timeout", "0.1", "--oracles", "hads");
    assert_int_equal(gs_json_get_integer(after, "inputs"), gs_json_get_integer(before, "inputs") + 1);
    assert_string_equal(gs_read_text("run/discovered.dict"), dictionary);
    json_t *findings = json_object_get(before, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        assert_non_null(
            gs_find_reported_finding(after, gs_json_get_string(json_array_get(findings, i), "label")));
}

/* The replay never ends, because the counter is unbounded. Its allowance would be over five seconds. */
static void new_states_count_against_the_time_limit(void **) {
    gs_write_text("device.sh", "#!/bin/sh\ncount=0\nwhile read -r input; do\ncase $input in\n"
                               "up) count=$((count + 1)) ;;\ndown) count=$((count - (count > 0))) ;;\nesac\n"
                               "echo $((count == 0))\ndone\n");
    chmod("device.sh", 0755);
    gs_expect_status(learn_device("up,down", "-o run --time 2"), 0);
    const char *earlier_model = gs_read_text("run/model.dot");
    for (int i = 0; i < 2; i++) {
        double earlier_s = json_number_value(json_object_get(gs_read_json("run/report.json"), "seconds"));
        gs_expect_status(learn_device("up,down,other", "-o run --resume --time 0.5"), 0);
        json_t *report = gs_read_json("run/report.json");
        assert_string_equal(gs_json_get_string(report, "stopped_by"), "time");
        assert_int_equal(gs_json_get_integer(report, "inputs"), 3);
        assert_true(json_number_value(json_object_get(report, "seconds")) < earlier_s + 7);
        assert_string_equal(gs_read_text("run/model-2-inputs.dot"), earlier_model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(an_input_is_accepted_in_any_position),
        gs_scratch_test(cached_responses_are_kept_and_evidence_is_not),
        gs_scratch_test(a_removed_or_redefined_input_is_refused_and_the_run_is_kept),
        gs_scratch_test(a_harness_that_gained_an_input_keeps_only_what_still_holds),
        gs_scratch_test(discovered_inputs_follow_the_added_ones),
        gs_scratch_test(new_states_count_against_the_time_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
