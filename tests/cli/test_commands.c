/* Command dispatch, help, and the documents generated from the command table. */
#include "tests/support/process.h"

static void version_and_help_are_written_to_stdout(void **state) {
    (void)state;
    assert_string_equal(gs_expect_status(gs_run_greystate("--version"), 0)->out,
                        "greystate " GS_VERSION "\n");
    const char *overview = gs_expect_status(gs_run_greystate("--help"), 0)->out;
    assert_contains(overview, "\n  build ");
    assert_null(strstr(overview, "manual"));
    assert_string_equal(gs_expect_status(gs_run_greystate("help", "run"), 0)->out,
                        gs_expect_status(gs_run_greystate("run", "x.c", "-h"), 0)->out);
    assert_contains(gs_expect_status(gs_run_greystate("corpus", "--help"), 0)->out, "corpus minimize");
}

static void unknown_command_is_rejected_with_a_suggestion(void **state) {
    (void)state;
    gs_expect_error(gs_run_program("greystate"), "name a command");
    gs_expect_error(gs_run_greystate("biuld"), "Did you mean 'build'?");
    gs_expect_error(gs_run_greystate("minimize"), "Did you mean 'corpus minimize'?");
    gs_expect_error(gs_run_greystate("corpus", "shrink"), "minimize");
    gs_expect_error(gs_run_greystate("run", "--repaet", "3"), "Did you mean --repeat?");
}

static void error_messages_escape_control_characters(void **state) {
    (void)state;
    gs_expect_error(gs_run_greystate("\033[2J\r\xc2\x9b"), "'\\x1b[2J\\r\\x9b'");
}

static void write_error_on_stdout_is_reported(void **state) {
    (void)state;
    gs_expect_error(gs_run_shell("greystate --help >/dev/full"), "cannot write to standard output");
}

static void learn_refuses_a_piped_dictionary(void **state) {
    (void)state;
    gs_expect_error(gs_run_shell("echo a | greystate learn --exec cat --inputs @/dev/stdin -o run"),
                    "the dictionary /dev/stdin is a pipe");
}

/* Appends --help, so that the preceding options are parsed, but the command is not run. */
static void check_example(const char *example) {
    g_auto(GStrv) argv = nullptr;
    require(g_shell_parse_argv(strstr(example, "greystate "), nullptr, &argv, nullptr));
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    for (char **argument = argv; *argument && !g_str_equal(*argument, "--") && !g_str_equal(*argument, "|");
         argument++)
        g_ptr_array_add(command, *argument);
    g_ptr_array_add(command, "--help");
    g_ptr_array_add(command, nullptr);
    assert_contains(gs_expect_status(gs_start_process_argv((const char *const *)command->pdata), 0)->out,
                    "Usage:");
}

static void every_command_has_examples_whose_options_exist(void **state) {
    (void)state;
    g_auto(GStrv) sections =
        g_strsplit(gs_expect_status(gs_run_greystate("manual", "markdown"), 0)->out, "\n## ", -1);
    require(g_strv_length(sections) > 5);
    for (char **section = sections + 1; *section; section++) {
        assert_contains(*section, "Examples:");
        g_auto(GStrv) lines = g_strsplit(strstr(*section, "Examples:"), "\n", -1);
        for (char **line = lines; *line; line++)
            if (strstr(*line, "greystate "))
                check_example(*line);
    }
}

static void command_reference_matches_generated_markdown(void **state) {
    (void)state;
    if (!g_str_equal(gs_expect_status(gs_run_greystate("manual", "markdown"), 0)->out,
                     gs_read_text(GS_SOURCE_DIR "/docs/commands.md")))
        fail_msg("%s", "run: build/bin/greystate manual markdown > docs/commands.md");
}

static void the_manual_page_formats_without_warnings(void **state) {
    (void)state;
    gs_process *man =
        gs_run_shell("greystate manual man >page && LC_ALL=C.UTF-8 MANWIDTH=120 man --warnings -l page");
    assert_string_equal(gs_expect_status(man, 0)->err, "");
    assert_contains(man->out, "--repeat N");
}

static const char *get_completions(const char *command_line) {
    const char *script =
        gs_format_string("source <(greystate manual bash); COMP_WORDS=(greystate %s);"
                         "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _greystate; echo -n ${COMPREPLY[*]}",
                         command_line);
    return gs_expect_status(gs_run_program("bash", "-c", script), 0)->out;
}

static void bash_completes_commands_options_and_choices(void **state) {
    (void)state;
    assert_string_equal(get_completions("bu"), "build");
    assert_string_equal(get_completions("corpus mi"), "minimize");
    assert_string_equal(get_completions("run x.c --rep"), "--repeat");
    assert_string_equal(get_completions("export --format s"), "svg smv");
    assert_string_equal(get_completions("export --format = d"), "dot");
    assert_string_equal(get_completions("learn --oracles w,mut"), "w,mutation");
    assert_string_equal(get_completions("run ''"), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(version_and_help_are_written_to_stdout),
        gs_scratch_test(unknown_command_is_rejected_with_a_suggestion),
        gs_scratch_test(error_messages_escape_control_characters),
        gs_scratch_test(write_error_on_stdout_is_reported),
        gs_scratch_test(learn_refuses_a_piped_dictionary),
        gs_scratch_test(every_command_has_examples_whose_options_exist),
        gs_scratch_test(command_reference_matches_generated_markdown),
        gs_scratch_test(the_manual_page_formats_without_warnings),
        gs_scratch_test(bash_completes_commands_options_and_choices),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
