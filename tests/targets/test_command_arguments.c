/* Compares the effect of a command with that of "/bin/sh -c COMMAND". */
#include "base/libc/random.h"
#include "targets/command/command_arguments.h"
#include "tests/support/process.h"

#include <sys/stat.h>

enum { COMMAND_COUNT = 4000, MAX_PART_COUNT = 6 };

/* Returns the exit status and standard output. */
static const char *run_arguments(char **arguments) {
    g_autofree char *output = nullptr;
    int wait_status = -1;
    g_spawn_sync(nullptr, arguments, nullptr,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, nullptr,
                 nullptr, &output, nullptr, &wait_status, nullptr);
    return gs_format_string("%d %s", wait_status, output ?: "");
}

/* Returns true if `command` runs without a shell. */
static bool expect_shell_result(const char *command) {
    char *shell_arguments[] = {"/bin/sh", "-c", (char *)command, nullptr};
    g_auto(GStrv) arguments = gs_build_command_arguments(command, nullptr);
    if (arguments && g_strv_equal((const char *const *)arguments, (const char *const *)shell_arguments))
        return false;
    const char *expected = run_arguments(shell_arguments);
    const char *actual = arguments ? run_arguments(arguments) : "512 "; /* the status of a syntax error */
    if (!g_str_equal(actual, expected))
        fail_msg("<%s> gave <%s>, expected <%s>", command, actual, expected);
    return arguments != nullptr;
}

static void create_programs(void) {
    gs_write_text("show", "#!/bin/sh\nprintf '<%s>' \"$name\" \"$@\"\n");
    assert_int_equal(chmod("show", 0700), 0);
    gs_write_text("node1", "");
}

static void random_commands_get_the_arguments_of_the_shell(void **) {
    static const char *const starts[] = {"./show ",         "./show ",   "./show ",         " './show' ",
                                         "\t./sh\"ow\" ",   "echo -e ",  " name=a ./show ", "exec\t./show ",
                                         "command ./show ", "! ./show ", "'eval' ./show "};
    static const char *const parts[] = {
        " ",    " ",      "\t",       "a",       "b=c",  "'",     "\"",    "''",    "\"\"",
        "' #'", "\" #\"", "\xe9",     "'\\'",    "\\",   "\\ ",   "#",     "\n",    "\\\n",
        "'\n'", "\r",     "$HOME",    "`:`",     "~",    "*",     "node?", "{a,b}", ";",
        "2>&1", "%",      "node[12]", "\"\\a\"", "'$a'", "\"'\"", "'\"'",  "=",     "<node1"};
    create_programs();
    gs_random random = {12};
    unsigned direct_count = 0;
    for (int i = 0; i < COMMAND_COUNT; i++) {
        g_autoptr(GString) command =
            g_string_new(starts[gs_random_draw_below(&random, G_N_ELEMENTS(starts))]);
        for (uint32_t count = 1 + gs_random_draw_below(&random, MAX_PART_COUNT); count > 0; count--)
            g_string_append(command, parts[gs_random_draw_below(&random, G_N_ELEMENTS(parts))]);
        direct_count += expect_shell_result(command->str);
    }
    assert_in_range(direct_count, COMMAND_COUNT / 20, COMMAND_COUNT);
}

static void built_in_commands_are_run_by_the_shell(void **) {
    create_programs();
    static const char *const commands[] = {". ./show",    "cd .",  ":", "echo -e a",
                                           "printf %q a", "umask", "if"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        expect_shell_result(commands[i]);
}

static void a_program_gets_expanded_arguments(void **) {
    create_programs();
    gs_write_text("respond", "while read -r line; do echo \"$#:$*\"; done\n");
    gs_process *process =
        gs_run_greystate("run", "--exec", "sh respond node[12] room\\ #4 # it's", "--inputs", "a", "a");
    assert_string_equal(gs_expect_status(process, 0)->out, "2:node1 room #4\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(random_commands_get_the_arguments_of_the_shell),
        gs_scratch_test(built_in_commands_are_run_by_the_shell),
        gs_scratch_test(a_program_gets_expanded_arguments),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
