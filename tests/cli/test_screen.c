#include "cli/terminal/format.h"
#include "cli/terminal/frame.h"
#include "cli/terminal/screen.h"
#include "tests/support/process.h"

static json_t *create_sample_report(void) {
    return gs_parse_json(
        "{\"verdict\": \"tested\", \"extra_states\": 2, \"stopped_by\": \"time\", \"states\": 12345,"
        " \"inputs\": 7, \"seconds\": 3, \"steps\": 6000000, \"paths\": 9, \"target\": \"a.c\","
        " \"fuzzer\": {\"name\": \"afl\", \"status\": \"running\", \"runs\": 5, \"corpus\": 2},"
        " \"oracles\": [{\"name\": \"w\", \"tests\": 10, \"counterexamples\": 4, \"cost\": 50}],"
        " \"timeline\": [{\"seconds\": 1, \"states\": 5}, {\"seconds\": 3, \"states\": 12345}],"
        " \"findings\": [{\"label\": \"bad\\u001b[2J\\n\", \"inputs\": [\"a\\u009b\", \"b\"], \"seconds\": 1,"
        " \"confirmed\": false}]}");
}

static void frame_fits_any_terminal_size_and_has_no_control_characters(void **state) {
    (void)state;
    json_t *report = create_sample_report();
    for (unsigned size = 1; size < 100; size++) {
        gs_frame_style style = {.column_count = size, .row_count = 1 + size / 3, .use_unicode = true};
        g_autoptr(GPtrArray) lines = gs_frame_render(report, 1, &style);
        assert_true(lines->len < style.row_count);
        for (guint i = 0; i < lines->len; i++) {
            assert_true(g_utf8_strlen(lines->pdata[i], -1) < size);
            for (const char *cursor = lines->pdata[i]; *cursor; cursor = g_utf8_next_char(cursor))
                assert_false(g_unichar_iscntrl(g_utf8_get_char(cursor)));
        }
    }
}

static void frame_shows_the_metrics_the_fuzzer_and_each_oracle(void **state) {
    (void)state;
    g_autoptr(GPtrArray) lines =
        gs_frame_render(create_sample_report(), 2e6, &(gs_frame_style){.column_count = 80, .row_count = 24});
    g_ptr_array_add(lines, nullptr);
    g_autofree char *text = g_strjoinv("\n", (char **)lines->pdata);
    static const char *const expected_substrings[] = {"12,345", "2.0M",           "afl", "running",
                                                      "100%",   "bad\\x1b[2J\\n", "_#"};
    for (size_t i = 0; i < G_N_ELEMENTS(expected_substrings); i++)
        assert_contains(text, expected_substrings[i]);
}

static void log_lists_each_finding_once_and_backs_off_exponentially(void **state) {
    (void)state;
    json_t *report = create_sample_report();
    FILE *log_file = fopen("log", "w");
    require(log_file);
    gs_screen *screen = gs_screen_create(log_file);
    for (int tick = 0; tick < 2400; tick++) {
        json_object_set_new(report, "seconds", json_real(tick / 4.0));
        gs_screen_update(screen, report);
    }
    gs_screen_destroy(screen);
    fclose(log_file);
    g_auto(GStrv) lines = g_strsplit(gs_read_text("log"), "\n", -1);
    g_auto(GStrv) split_at_finding = g_strsplit(gs_read_text("log"), "found bad", -1);
    assert_in_range(g_strv_length(lines), 5, 15);
    assert_int_equal(g_strv_length(split_at_finding), 2);
    assert_null(strchr(gs_read_text("log"), '\033'));
}

static void summary_lists_the_verdict_the_witnesses_and_only_existing_files(void **state) {
    (void)state;
    gs_write_text("run/model.dot", "");
    FILE *log_file = fopen("log", "w");
    require(log_file);
    gs_screen_print_summary(log_file, create_sample_report(), "run");
    fclose(log_file);
    const char *text = gs_read_text("log");
    assert_contains(text, "more than 2 states beyond");
    assert_contains(text, "after  a\\x9b b  (not confirmed");
    assert_contains(text, "run/model.dot");
    assert_null(strstr(text, "report.html"));
}

static void long_words_are_run_length_encoded_and_elided_in_the_middle(void **state) {
    (void)state;
    json_t *word = gs_parse_json("[\"open\"]");
    for (int i = 0; i < 40; i++)
        json_array_append_new(word, json_string("put"));
    json_array_append_new(word, json_string("take"));
    g_autofree char *full_text = gs_format_word(word, 80);
    g_autofree char *truncated_text = gs_format_word(word, 8);
    assert_string_equal(full_text, "open put*40 take");
    assert_string_equal(truncated_text, "open ... take (42 inputs)");
}

static void terminal_status_is_redrawn_in_place_and_replaced_by_the_summary(void **state) {
    (void)state;
    gs_process *learn_process = gs_start_process(
        "sh", "-c",
        "{ until [ -e enough ]; do sleep 0.05; done; printf '\\003'; } | NO_COLOR=1 TERM=xterm script -qec"
        " 'exec greystate learn --exec cat --inputs a -o run --time 1000' /dev/null");
    gs_wait_until(!gs_is_process_running(learn_process) || strstr(learn_process->out, "Agreystate"));
    gs_write_text("enough", "");
    assert_contains(gs_expect_status(learn_process, 0)->out, "A\033[J1 state, 1 input, 0 findings");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(frame_fits_any_terminal_size_and_has_no_control_characters),
        gs_scratch_test(frame_shows_the_metrics_the_fuzzer_and_each_oracle),
        gs_scratch_test(log_lists_each_finding_once_and_backs_off_exponentially),
        gs_scratch_test(summary_lists_the_verdict_the_witnesses_and_only_existing_files),
        gs_scratch_test(terminal_status_is_redrawn_in_place_and_replaced_by_the_summary),
        gs_scratch_test(long_words_are_run_length_encoded_and_elided_in_the_middle),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
