/* What diff, check, replay and export say about a model whose run did not test all of it. */
#include "model/formats/model_file.h"
#include "tests/support/harnesses.h"

static const char incomplete_report[] = "{\"verdict\": \"incomplete\"}";
static const char exhaustive_report[] = "{\"verdict\": \"exhaustive\"}";

/* Writes a model whose output is `last_output` for the input_count-th `a` in a row, and otherwise "ok". */
static const char *write_counter(const char *path, int input_count, const char *last_output) {
    const char *edges = "";
    for (int from = 0; from < input_count; from++)
        edges =
            gs_format_string("%ss%d -> s%d [label=\"a / %s\"]; s%d -> s0 [label=\"b / ok\"]\n", edges, from,
                             (from + 1) % input_count, from + 1 == input_count ? last_output : "ok", from);
    gs_write_text(path, gs_format_string("digraph { __start0 -> s0\n%s}\n", edges));
    return path;
}

static void attach_report(const char *path, const char *report, uint32_t verified_state_count) {
    gs_fault fault = {};
    g_autoptr(gs_mealy) model = gs_mealy_load(path, &fault);
    require(model);
    assert_true(gs_model_file_save(model, gs_parse_json(report), verified_state_count, path, &fault));
}

static const char *format_tested_report(int extra_state_count) {
    return gs_format_string("{\"verdict\": \"tested\", \"extra_states\": %d}", extra_state_count);
}

static gs_process *expect_diff_status(const char *left_path, const char *right_path, int expected_status) {
    gs_expect_status(gs_run_greystate("diff", right_path, left_path), expected_status);
    return gs_expect_status(gs_run_greystate("diff", left_path, right_path), expected_status);
}

static void untested_part_of_an_incomplete_model_is_no_difference(void **) {
    attach_report(write_counter("old.dot", 3, "full"), incomplete_report, 2);
    write_counter("new.dot", 5, "full");
    gs_process *process = expect_diff_status("old.dot", "new.dot", 2);
    assert_contains(process->err, "verdict incomplete");
    assert_contains(process->out, "greystate run FIRST_TARGET a a a\n");
    assert_null(strstr(process->out, "They differ"));
    json_t *result =
        gs_parse_json(gs_expect_status(gs_run_greystate("diff", "old.dot", "new.dot", "--json"), 2)->out);
    assert_int_equal(json_array_size(json_object_get(result, "differences")), 0);
    assert_int_equal(json_array_size(json_object_get(result, "not_established")), 1);
    assert_string_equal(gs_json_get_string(result, "left_verdict"), "incomplete");
    assert_contains(expect_diff_status("old.dot", "old.dot", 0)->out, "may still differ");
}

static void transitions_that_both_runs_verified_are_a_difference(void **) {
    attach_report(write_counter("old.dot", 3, "full"), incomplete_report, 3);
    attach_report(write_counter("new.dot", 5, "full"), incomplete_report, 3);
    assert_contains(expect_diff_status("old.dot", "new.dot", 1)->out, "They differ after 3 inputs");
}

static void tested_model_differs_only_within_its_bound(void **) {
    attach_report(write_counter("deep.dot", 4, "full"), format_tested_report(1), 0);
    attach_report(write_counter("flat.dot", 1, "ok"), format_tested_report(2), 0);
    assert_contains(expect_diff_status("flat.dot", "deep.dot", 2)->err, "verdict tested");
    attach_report("flat.dot", format_tested_report(3), 0);
    expect_diff_status("flat.dot", "deep.dot", 1);
}

/* Both are models of a target that counts `a` and `b`, from runs that each found one counter. */
static void tested_models_of_equal_size_may_have_missed_different_states(void **) {
    attach_report(write_counter("a.dot", 5, "full"), format_tested_report(1), 0);
    write_counter("b.dot", 5, "full");
    gs_expect_status(gs_run_shell("sed -i 's/\"a /\"c /; s/\"b /\"a /; s/\"c /\"b /' b.dot"), 0);
    attach_report("b.dot", format_tested_report(1), 0);
    expect_diff_status("a.dot", "b.dot", 2);
    attach_report("b.dot", exhaustive_report, 0);
    expect_diff_status("a.dot", "b.dot", 1);
}

static void only_a_confirmed_finding_is_a_difference(void **) {
    attach_report(write_counter("old.dot", 1, "ok"), exhaustive_report, 0);
    for (int is_confirmed = 0; is_confirmed < 2; is_confirmed++) {
        attach_report(write_counter("new.dot", 3, "crash"),
                      gs_format_string("{\"verdict\": \"incomplete\", \"findings\": [{\"label\": \"crash\", "
                                       "\"inputs\": [\"a\", \"a\", \"a\"], \"confirmed\": %s}]}",
                                       is_confirmed ? "true" : "false"),
                      0);
        expect_diff_status("old.dot", "new.dot", is_confirmed ? 1 : 2);
    }
    attach_report("old.dot", format_tested_report(1), 0);
    expect_diff_status("old.dot", "new.dot", 2);
}

static void discovered_input_is_no_difference(void **) {
    gs_write_text("old.dot", "digraph { p -> p [label=\"a/x\"] }");
    gs_write_text("new.dot", "digraph { p -> p [label=\"a/x\"]; p -> p [label=\"a:HELP/y\"] }");
    expect_diff_status("old.dot", "new.dot", 1);
    attach_report("new.dot", format_tested_report(1), 0);
    assert_contains(expect_diff_status("old.dot", "new.dot", 0)->out, "discovered input a:HELP");
}

static void write_run_report(const char *verdict, const char *stop_reason) {
    gs_write_text(
        "run/report.json",
        gs_format_string("{\"format\": 1, \"verdict\": \"%s\", \"stopped_by\": \"%s\", \"states\": 3, "
                         "\"inputs\": 2, \"extra_states\": 1, \"target\": \"counter.c\"}",
                         verdict, stop_reason));
}

static void model_without_evidence_takes_the_verdict_of_its_run_directory(void **) {
    write_counter("run/model.dot", 3, "full");
    write_counter("new.dot", 5, "full");
    write_run_report("incomplete", "time");
    assert_contains(expect_diff_status("run/model.dot", "new.dot", 2)->out, "greystate run counter.c a a a");
    write_run_report("tested", "running");
    expect_diff_status("run/model.dot", "new.dot", 2);
    write_run_report("tested", "converged");
    expect_diff_status("run/model.dot", "new.dot", 1);
}

static void edited_model_has_no_verdict(void **) {
    attach_report(write_counter("run/model.dot", 3, "full"), incomplete_report, 0);
    write_run_report("incomplete", "time");
    write_counter("new.dot", 5, "full");
    gs_expect_status(gs_run_shell("sed -i 's/full/edited/' run/model.dot"), 0);
    json_t *result = gs_parse_json(
        gs_expect_status(gs_run_greystate("diff", "run/model.dot", "new.dot", "--json"), 1)->out);
    assert_true(json_is_null(json_object_get(result, "left_verdict")));
}

static void export_keeps_the_verdict(void **) {
    attach_report(write_counter("m.dot", 3, "full"), incomplete_report, 0);
    write_counter("new.dot", 5, "full");
    gs_expect_status(gs_run_greystate("export", "m.dot", "-o", "m.json"), 0);
    gs_expect_status(gs_run_greystate("export", "m.json", "--minimize", "-o", "again.dot"), 0);
    expect_diff_status("again.dot", "new.dot", 2);
    assert_string_equal(gs_expect_status(gs_run_program("dot", "-Tcanon", "again.dot"), 0)->err, "");
    assert_contains(gs_run_greystate("export", "m.dot", "--format", "smv")->out, "verdict is: incomplete");
}

static void moore_machine_keeps_its_verdict(void **) {
    gs_write_text("m.dot", "digraph { p [shape=doublecircle]; p -> q -> q [label=a] }");
    attach_report("m.dot", incomplete_report, 0);
    assert_contains(expect_diff_status("m.dot", "m.dot", 0)->out, "verdict incomplete");
}

static void export_takes_the_format_from_the_file_name_only(void **) {
    write_counter("run.dot/m", 1, "ok");
    gs_expect_error(gs_run_greystate("export", "run.dot/m", "-o", "run.dot/copy"), "needs --format");
}

static void check_and_replay_attribute_their_answers_to_the_model(void **) {
    attach_report(write_counter("m.dot", 3, "full"), incomplete_report, 0);
    gs_write_text("p.ltl", "G !out(crash)\nG !out(full)\n");
    gs_process *process = gs_expect_status(gs_run_greystate("check", "m.dot", "--ltl", "p.ltl"), 1);
    assert_contains(process->out, "0: holds in the model\n");
    assert_contains(process->out, "1: violated in the model only\n");
    assert_contains(process->err, "verdict is incomplete");
    gs_write_text("corpus/entry", "a a a");
    process = gs_run_greystate("replay", write_counter("target.dot", 5, "full"), "corpus", "--encoding",
                               "text", "--model", "m.dot");
    assert_contains(gs_expect_status(process, 1)->out, "may be an error of the model");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(untested_part_of_an_incomplete_model_is_no_difference),
        gs_scratch_test(transitions_that_both_runs_verified_are_a_difference),
        gs_scratch_test(tested_model_differs_only_within_its_bound),
        gs_scratch_test(tested_models_of_equal_size_may_have_missed_different_states),
        gs_scratch_test(only_a_confirmed_finding_is_a_difference),
        gs_scratch_test(discovered_input_is_no_difference),
        gs_scratch_test(model_without_evidence_takes_the_verdict_of_its_run_directory),
        gs_scratch_test(edited_model_has_no_verdict),
        gs_scratch_test(export_keeps_the_verdict),
        gs_scratch_test(moore_machine_keeps_its_verdict),
        gs_scratch_test(export_takes_the_format_from_the_file_name_only),
        gs_scratch_test(check_and_replay_attribute_their_answers_to_the_model),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
