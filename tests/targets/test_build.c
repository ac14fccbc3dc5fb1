#include "tests/support/harnesses.h"

static const char rers_problem[] =
    "#include <stdio.h>\n#include <assert.h>\n#include <math.h>\n#include <stdlib.h>\n"
    "extern void __VERIFIER_error(int);\nint inputs[] = {5, 2, 7};\nint phase = 1, cf = 1;\n"
    "void errorCheck() { if (phase == 3) { cf = 0; __VERIFIER_error(4); } if (phase == 9) "
    "__VERIFIER_error(11); }\n"
    "void calculate_output(int input) { cf = 1;\n"
    "  if (phase == 1 && input == 5) { cf = 0; phase = 2; printf(\"%d\\n\", -21); fflush(stdout); }\n"
    "  if (cf && phase == 2 && input == inputs[2]) { cf = 0; phase = 3; printf(\"%d\\n\", 22); "
    "fflush(stdout); }\n"
    "  errorCheck(); if (cf == 1) fprintf(stderr, \"Invalid input: %d\\n\", input); }\n"
    "int main() { while (1) { int input; scanf(\"%d\", &input); calculate_output(input); } }\n";

static void a_rers_problem_needs_no_harness(void **state) {
    (void)state;
    gs_write_text("problem.c", rers_problem);
    assert_string_equal(gs_expect_status(gs_run_greystate("run", "problem.c", "2", "5", "7", "5"), 0)->out,
                        "invalid_input\n-21\nerror_4\n(halted)\n");
    json_t *report = gs_learn_without_fuzzer("problem.c", "run");
    assert_string_equal(gs_json_get_string(report, "verdict"), "exhaustive");
    assert_int_equal(gs_json_get_integer(report, "states"), 3);
    assert_string_equal(gs_join_finding_inputs(gs_find_reported_finding(report, "error_4")), "5 7");
    assert_true(json_equal(json_object_get(report, "unreachable"), gs_parse_json("[\"error_11\"]")));
    assert_string_equal(gs_read_text("problem.c"), rers_problem);
}

static void the_runtime_overrides_the_error_function_of_a_rers_problem(void **state) {
    (void)state;
    gs_write_text(
        "problem.c",
        gs_format_string("%svoid __VERIFIER_error(int i) { fprintf(stderr, \"error_%%d\", i); assert(0); }",
                         rers_problem));
    json_t *report = gs_learn_without_fuzzer("problem.c", "run");
    assert_string_equal(gs_join_finding_inputs(gs_find_reported_finding(report, "error_4")), "5 7");
    assert_true(json_equal(json_object_get(report, "unreachable"), gs_parse_json("[\"error_11\"]")));
}

static void outputs_are_joined_and_a_finding_replaces_them(void **state) {
    (void)state;
    gs_write_harness("t", "",
                     "if (input) { gs_output(\"x\"); gs_output(\"%d%%\", 7); puts(\"noise\"); }\n"
                     "if (input == 2) gs_error(\"bad %s\", \"\\x1b\\xff\");");
    assert_string_equal(gs_expect_status(gs_run_greystate("run", "t.c", "a", "b", "c", "a"), 0)->out,
                        "(none)\nx+7%\nbad \\x1b\\xff\n(halted)\n");
    gs_expect_error(gs_run_greystate("run", "t.c", "d"), "no input \"d\"");
}

static void invalid_sources_are_rejected_with_the_cause(void **state) {
    (void)state;
    static const char preamble[] = "#include <greystate/harness.h>\n"
                                   "void gs_step(unsigned i, const uint8_t *d, size_t n) {}\n";
    const char *const cases[][2] = {
        {"int x = ;", "does not compile"},
        {"int x;", "define no gs_step"},
        {"int inputs[] = {1}; static void __VERIFIER_error(int n) { __builtin_trap(); }\n"
         "void calculate_output(int n) { __builtin_printf(\"%p\", __VERIFIER_error); }",
         "remove its `static`"},
        {preamble, "does not define gs_inputs"},
        {gs_format_string("%sconst gs_input gs_inputs[] = {{0}};", preamble), "has no inputs"},
        {gs_format_string("%sconst gs_input gs_inputs[] = {{\"x\"}, {\"x\"}, {0}};", preamble),
         "two inputs are named \"x\""},
        {gs_read_text(gs_write_harness("u", "void missing(void);", "missing();")), "missing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        gs_write_text("bad.c", cases[i][0]);
        gs_expect_error(gs_run_greystate("build", "bad.c", "-o", "out"), cases[i][1]);
        assert_false(gs_path_exists("out"));
    }
    gs_expect_error(gs_run_greystate("learn", "nowhere.c", "-o", "run"), "cannot read nowhere.c");
    gs_write_text("mine/afl", "precious");
    gs_expect_error(gs_run_greystate("build", "u.c", "-o", "mine"), "holds other files");
    assert_string_equal(gs_read_text("mine/afl"), "precious");
}

static void a_header_change_invalidates_the_cached_build(void **state) {
    (void)state;
    gs_write_text("odd dir/answer $#.h", "#define ANSWER \"old\"\n");
    gs_write_harness("t", "#include \"odd dir/answer $#.h\"", "gs_output(ANSWER);");
    assert_string_equal(gs_run_greystate("run", "t.c", "a")->out, "old\n");
    gs_write_text("odd dir/answer $#.h", "#define ANSWER \"newer\"\n");
    assert_string_equal(gs_run_greystate("run", "t.c", "a")->out, "newer\n");
}

static void an_output_above_the_size_limit_is_rejected(void **state) {
    (void)state;
    gs_expect_error(gs_run_greystate("run", gs_write_harness("t", "", "gs_output(\"%70000d\", 1);"), "a"),
                    "limit of 65536 bytes");
}

static void an_unusable_manifest_is_refused_with_the_command_that_rebuilds_it(void **state) {
    (void)state;
    gs_write_harness("t", "", "gs_output(\"ok\");");
    gs_expect_status(gs_run_greystate("build", "t.c", "-o", "built", "--fork"), 0);
    gs_expect_status(gs_run_shell("sed -i 's/\"fork\"/\"unknown\"/' built/target.json"), 0);
    gs_expect_error(gs_run_greystate("run", "built", "a"), "has a damaged target.json");
    gs_expect_status(gs_run_shell("sed -i 's/\"format\": 2/\"format\": 3/' built/target.json"), 0);
    gs_process *refusal = gs_run_greystate("run", "built", "a");
    gs_expect_error(refusal, "another version of greystate");
    assert_contains(gs_expect_status(gs_run_shell(strstr(refusal->err, "greystate build ")), 0)->out,
                    "--fork");
    assert_string_equal(gs_run_greystate("run", "built", "a")->out, "ok\n");
}

static void a_build_of_format_1_opens_unless_its_proof_would_be_false(void **state) {
    (void)state;
    const char *downgrade =
        "sed -i '/format_1/d; s/\"format\": 2/\"format\": 1/; s/\"fork\"/\"snapshot\"/' built/target.json";
    gs_expect_status(
        gs_run_greystate("build", gs_write_harness("t", "", "gs_output(\"ok\");"), "-o", "built"), 0);
    gs_expect_status(gs_run_shell(downgrade), 0);
    assert_string_equal(gs_run_greystate("run", "built", "a")->out, "ok\n");
    gs_write_harness("t", "unsigned value;", "__builtin_ia32_rdrand32_step(&value);");
    gs_expect_status(gs_run_greystate("build", "t.c", "-o", "built", "--", "-mrdrnd"), 0);
    gs_expect_status(gs_run_shell(downgrade), 0);
    gs_expect_error(gs_run_greystate("run", "built", "a"), "Build it again");
}

static void an_unwritable_cache_is_reported_with_a_remedy(void **state) {
    (void)state;
    gs_write_harness("t", "", "");
    gs_expect_error(gs_run_shell("XDG_CACHE_HOME=$PWD/t.c greystate run t.c a"), "Set XDG_CACHE_HOME");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_rers_problem_needs_no_harness),
        gs_scratch_test(the_runtime_overrides_the_error_function_of_a_rers_problem),
        gs_scratch_test(outputs_are_joined_and_a_finding_replaces_them),
        gs_scratch_test(invalid_sources_are_rejected_with_the_cause),
        gs_scratch_test(a_header_change_invalidates_the_cached_build),
        gs_scratch_test(an_unusable_manifest_is_refused_with_the_command_that_rebuilds_it),
        gs_scratch_test(a_build_of_format_1_opens_unless_its_proof_would_be_false),
        gs_scratch_test(an_unwritable_cache_is_reported_with_a_remedy),
        gs_scratch_test(an_output_above_the_size_limit_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
