/* report.html, as rendered by headless Chromium. */
#include "model/formats/formats.h"
#include "tests/support/process.h"

#include <unistd.h>

static const char markup_injection[] = "</script><img src=x onerror=alert(1)>{{data}}\"'&amp;\\N";

/* Writes a counter model and its report. increment_input advances, and outputs finding_label in the last
 * state; `down` decrements, and is rejected in the initial state. */
static void write_run_directory(uint32_t counter_state_count, const char *increment_input,
                                const char *finding_label, const char *verdict) {
    gs_names *inputs = gs_names_create();
    gs_names *outputs = gs_names_create_outputs();
    gs_names_intern(inputs, increment_input);
    gs_names_intern(inputs, "down");
    gs_symbol ok = gs_names_intern(outputs, "ok");
    g_autoptr(gs_mealy) model = gs_mealy_create(inputs, outputs);
    json_t *word = json_array();
    for (gs_state state = 0; state < counter_state_count; state++) {
        gs_mealy_add_state(model);
        gs_mealy_set(model, state, 0, state + 1,
                     state + 1 < counter_state_count ? ok : gs_names_intern(outputs, finding_label));
        gs_mealy_set(model, state, 1, state ? state - 1 : 0,
                     state ? ok : gs_names_intern(outputs, "invalid_input"));
        json_array_append_new(word, json_string(increment_input));
    }
    gs_state sink = gs_mealy_add_state(model);
    gs_mealy_set(model, sink, 0, sink, GS_HALTED);
    gs_mealy_set(model, sink, 1, sink, GS_HALTED);
    gs_names_unref(inputs);
    gs_names_unref(outputs);
    json_auto_t *report = json_pack(
        "{si ss ss si si sf s[s] s[ss] s[{ss so ss sb}] s[{ss si si si}] s[{s[s] si}] s[{sf si}] "
        "s[{ss sb sb} {ss sb sb}]}",
        "format", 1, "verdict", verdict, "target", finding_label, "states", (int)model->state_count, "inputs",
        2, "seconds", 2.0, "notes", finding_label, "unreachable", "error_10", "error_2", "findings", "label",
        finding_label, "inputs", word, "command", "greystate run t up", "learned", true, "oracles", "name",
        "corpus", "tests", 96, "cost", 1234, "counterexamples", 7, "energy", "inputs", increment_input,
        "spent", 555, "timeline", "seconds", 1.0, "states", 1, "properties", "id", "0", "holds", true,
        "proved", false, "id", "1", "holds", false, "confirmed", false);
    gs_write_text("run/report.json", "");
    gs_fault fault = {};
    assert_int_equal(json_dump_file(report, "run/report.json", 0), 0);
    assert_true(gs_mealy_save(model, "run/model.dot", &fault));
}

/* Returns the DOM of the page's body after its script has run, up to the data element. */
static const char *render_report_body(void) {
    g_autofree char *working_directory = g_get_current_dir();
    gs_process *browser = gs_expect_status(
        gs_run_program("env", gs_format_string("HOME=%s", working_directory), "chromium", "--headless",
                       "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                       "--disable-component-update", "--disable-sync", "--user-data-dir=browser",
                       "--enable-logging=stderr", "--dump-dom",
                       gs_format_string("file://%s/run/report.html", working_directory),
                       geteuid() == 0 ? "--no-sandbox" : nullptr),
        0);
    if (strstr(browser->err, ":CONSOLE"))
        fail_msg("the page complains:\n%s", browser->err);
    const char *body = strstr(browser->out, "<body");
    const char *data = strstr(browser->out, "<script id=\"data\"");
    require(body && data);
    return gs_format_string("%.*s", (int)(data - body), body);
}

static size_t count_occurrences(const char *text, const char *substring) {
    size_t count = 0;
    for (; (text = strstr(text, substring)); text++)
        count++;
    return count;
}

static void page_renders_the_report_and_escapes_target_strings(void **state) {
    (void)state;
    write_run_directory(3, markup_injection, markup_injection, "exhaustive");
    gs_expect_status(gs_run_greystate("report", "run"), 0);
    const char *page = render_report_body();
    assert_null(strstr(page, "<img"));
    assert_contains(
        page,
        "<span class=\"name bad\">&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;{{data}}\"'&amp;amp;\\N<");
    assert_contains(page, "the model is exact");
    assert_int_equal(count_occurrences(page, "class=\"edge lit\""), 3);
    assert_int_equal(count_occurrences(page, "class=\"edge"), 1 + 3 + 2);
    assert_null(strstr(page, "invalid_input"));
    assert_null(strstr(page, "(halted)"));
    assert_contains(page, "<pre>greystate run t up</pre>");
    assert_int_equal(count_occurrences(page, "class=\"curve\""), 3);
    assert_contains(page, ">1.23K<");
    assert_contains(page, ">555<");
    assert_contains(page, "holds in the model");
    assert_contains(page, "violated in the model only");
}

static void large_model_is_reduced_to_the_states_near_its_finding(void **state) {
    (void)state;
    write_run_directory(20000, "up", "crash:SIGSEGV", "incomplete");
    gs_expect_status(gs_run_greystate("report", "run"), 0);
    const char *page = render_report_body();
    assert_contains(page, "states round the findings, of 20,001");
    assert_contains(page, ">s19999</text>");
    assert_contains(page, "class=\"node finding lit\"");
    assert_contains(page, "× 19,999");
    assert_in_range(count_occurrences(page, "class=\"node"), 20, 100);
}

static void page_is_generated_without_a_model(void **state) {
    (void)state;
    gs_write_text("run/report.json", "{\"format\": 1}");
    gs_expect_status(gs_run_greystate("report", "run"), 0);
    const char *page = render_report_body();
    assert_contains(page, "There is no model yet.");
    assert_contains(page, "No state has had any yet.");
}

static void page_reports_missing_graphviz(void **state) {
    (void)state;
    write_run_directory(2, "up", "hang", "tested");
    gs_expect_status(gs_run_program("env", "PATH=.", GS_PROGRAM, "report", "run"), 0);
    assert_contains(gs_read_text("run/report.html"), "Install the package graphviz");
}

static void rers_answers_omit_undecided_results(void **state) {
    (void)state;
    write_run_directory(2, "up", "error_9", "exhaustive");
    assert_string_equal(gs_expect_status(gs_run_greystate("report", "run", "--rers", "reachability"), 0)->out,
                        "2,false\n9,true\n10,false\n");
    write_run_directory(2, "up", "error_9", "tested");
    assert_string_equal(gs_expect_status(gs_run_greystate("report", "run", "--rers", "reachability"), 0)->out,
                        "9,true\n");
    assert_string_equal(gs_expect_status(gs_run_greystate("report", "run", "--rers", "ltl"), 0)->out,
                        "0,true\n");
}

static void invalid_run_directory_is_rejected(void **state) {
    (void)state;
    gs_expect_error(gs_run_greystate("report", "."), "greystate learn");
    gs_write_text("report.json", "{");
    gs_expect_error(gs_run_greystate("report", "."), "damaged");
    gs_write_text("report.json", "{\"format\": 2}");
    gs_expect_error(gs_run_greystate("report", "."), "format 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(page_renders_the_report_and_escapes_target_strings),
        gs_scratch_test(large_model_is_reduced_to_the_states_near_its_finding),
        gs_scratch_test(page_is_generated_without_a_model),
        gs_scratch_test(page_reports_missing_graphviz),
        gs_scratch_test(rers_answers_omit_undecided_results),
        gs_scratch_test(invalid_run_directory_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
