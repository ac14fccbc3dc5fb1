#include "tests/targets/stream_queries.h"
#include "tests/targets/subject.h"

#include <signal.h>

#define INPUTS "user,pass,get,logout,quiet,warn,two,more,late,binary,nonce,spawn,segv,exit,stall,flood,quit"

/* Long enough that a delay under load is not classified as an empty response. */
static const double default_timeout_s = 0.05;
static const double long_timeout_s = 1000;

static gs_target *open_target(gs_target_spec spec) {
    gs_fault fault = {};
    spec.input_list = spec.input_list ? spec.input_list : INPUTS;
    spec.timeout_s = spec.timeout_s > 0 ? spec.timeout_s : default_timeout_s;
    gs_target *target = gs_target_open_spec(&spec, &fault);
    assert_string_equal(fault.text, "");
    require(target);
    return target;
}

static gs_target *open_server(gs_target_spec spec, const char *arguments) {
    unsigned port = find_free_port();
    spec.connect_address = format_loopback_address(port);
    spec.server_command = format_server_command(port, arguments);
    return open_target(spec);
}

static const char *get_open_error(gs_target_spec spec) {
    gs_fault fault = {};
    assert_null(gs_target_open_spec(&spec, &fault));
    return gs_format_string("%s", fault.text);
}

static void assert_logins_and_destroy(gs_target *target) {
    for (int i = 0; i < 3; i++) {
        assert_string_equal(run_query(target, "user pass get"),
                            "331 password please | 230 welcome | 200 secret");
        assert_string_equal(run_query(target, "get"), "530 denied");
    }
    gs_target_destroy(target);
}

static void program_is_reset_by_restart_or_reset_line(void **state) {
    (void)state;
    assert_logins_and_destroy(open_target((gs_target_spec){.exec_command = SUBJECT}));
    assert_logins_and_destroy(open_target((gs_target_spec){.exec_command = SUBJECT, .reset_line = "reset"}));
    assert_logins_and_destroy(
        open_target((gs_target_spec){.exec_command = SUBJECT " greets polls", .reset_line = "reset"}));
}

static void buffered_program_output_is_received(void **state) {
    (void)state;
    assert_logins_and_destroy(open_target((gs_target_spec){.exec_command = SUBJECT " buffered greets"}));
    assert_logins_and_destroy(
        open_target((gs_target_spec){.exec_command = SUBJECT " buffered polls", .reset_line = "reset"}));
    g_autoptr(gs_target) python = open_target(
        (gs_target_spec){.exec_command = "python3 -c 'import sys\nfor line in sys.stdin: print(len(line))'"});
    assert_string_equal(run_query(python, "get logout"), "4 | 7");
}

static void blocked_read_completes_response_before_timeout(void **state) {
    (void)state;
    static const char *const commands[] = {SUBJECT " buffered", "cd . && " SUBJECT "; true"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(gs_target) target =
            open_target((gs_target_spec){.exec_command = commands[i], .timeout_s = long_timeout_s});
        assert_string_equal(
            run_query(target, "quiet warn two user late binary"),
            "(none) | no such thing | 250-first+250 second | 331 password please | at last |  \\x02\\x00");
    }
}

static void crash_exit_or_hang_is_a_finding_and_next_word_runs(void **state) {
    (void)state;
    g_autoptr(gs_target) target =
        open_target((gs_target_spec){.exec_command = SUBJECT, .reset_line = "reset"});
    assert_string_equal(run_query(target, "segv get"), "crash:SIGSEGV | (halted)");
    assert_string_equal(run_query(target, "get exit"), "530 denied | exit:3");
    assert_false(gs_target_has_timed_out(target));
    assert_string_equal(run_query(target, "stall"), "hang");
    assert_true(gs_target_has_timed_out(target));
    assert_int_equal(target->findings.count, 3);
    assert_logins_and_destroy(g_steal_pointer(&target));
}

static void delayed_response_is_not_attributed_to_next_input(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_server((gs_target_spec){.timeout_s = 0.08}, "");
    assert_string_equal(run_query(target, "late"), "(none)");
    assert_string_equal(run_query(target, "user late get"), "331 password please | at last | 530 denied");
}

static void state_dependent_second_line_is_not_attributed_to_next_input(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_server((gs_target_spec){.timeout_s = 0.1}, "");
    for (int i = 0; i < 4; i++)
        assert_string_equal(run_query(target, "more"), "250 ok");
    assert_string_equal(run_query(target, "user more get"),
                        "331 password please | 250 ok+251 and mail | 530 denied");
    assert_string_equal(run_query(target, "user more"), "331 password please | 250 ok+251 and mail");
}

static void each_word_uses_a_new_connection(void **state) {
    (void)state;
    assert_logins_and_destroy(open_server((gs_target_spec){}, "greets"));
    assert_logins_and_destroy(open_server((gs_target_spec){.reset_line = "reset"}, "shared"));
    assert_logins_and_destroy(open_server((gs_target_spec){.use_fresh_process = true}, "shared"));
}

static void empty_response_and_closed_connection_are_outputs(void **state) {
    (void)state;
    static const char *const server_arguments[] = {"", "once"};
    for (size_t i = 0; i < G_N_ELEMENTS(server_arguments); i++) {
        g_autoptr(gs_target) target = open_server((gs_target_spec){}, server_arguments[i]);
        for (int round = 0; round < 2; round++)
            assert_string_equal(run_query(target, "quiet quit get get"),
                                "(none) | 221 bye | (closed) | (closed)");
        assert_int_equal(target->findings.count, 0);
    }
}

static void server_termination_is_a_finding_and_causes_restart(void **state) {
    (void)state;
    gs_target *target = open_server((gs_target_spec){.timeout_s = 0.1}, "");
    assert_string_equal(run_query(target, "segv get"), "crash:SIGSEGV | (halted)");
    assert_string_equal(run_query(target, "exit"), "exit:3");
    assert_logins_and_destroy(target);
}

static void closed_connections_skip_time_wait(void **state) {
    (void)state;
    enum { WORD_COUNT = 500 };
    unsigned port = find_free_port();
    g_autoptr(gs_target) target = open_target((gs_target_spec){
        .connect_address = format_loopback_address(port), .server_command = format_server_command(port, "")});
    for (int i = 0; i < WORD_COUNT; i++)
        assert_string_equal(run_query(target, "get"), "530 denied");
    g_auto(GStrv) time_wait_entries =
        g_strsplit(gs_read_text("/proc/net/tcp"), gs_format_string(":%04X 06 ", port), -1);
    assert_in_range(g_strv_length(time_wait_entries), 0, WORD_COUNT / 10);
}

static void classify_pattern_maps_response_to_class(void **state) {
    (void)state;
    g_autoptr(gs_target) code_target =
        open_target((gs_target_spec){.exec_command = SUBJECT, .classify_pattern = "^\\d+"});
    assert_string_equal(run_query(code_target, "nonce two warn quiet flood"),
                        "200 | 250 | no such thing | (none) | 214");
    g_autoptr(gs_target) group_target = open_target(
        (gs_target_spec){.exec_command = SUBJECT, .classify_pattern = "^(\\d)\\d\\d (\\w+)|^ (\\x02)"});
    assert_string_equal(run_query(group_target, "nonce two binary"), "2 token | 2 second | \\x02");
}

static void oversized_response_is_rejected(void **state) {
    (void)state;
    gs_expect_error(gs_run_greystate("run", "--exec", SUBJECT, "--inputs", "flood", "flood"), "--classify");
}

static void input_is_not_interpreted_by_shell(void **state) {
    (void)state;
    g_autoptr(gs_target) target =
        open_target((gs_target_spec){.exec_command = "cat 2>&1", .input_list = "$(>made);`>made`"});
    assert_string_equal(run_query(target, "$(>made);`>made`"), "$(>made);`>made`");
    assert_false(gs_path_exists("made"));
}

static bool has_exited(const char *pid) {
    g_autofree char *status = nullptr;
    return !g_file_get_contents(gs_format_string("/proc/%s/stat", pid), &status, nullptr, nullptr) ||
           strstr(status, ") Z");
}

static void sigkill_of_parent_terminates_all_descendants(void **state) {
    (void)state;
    unsigned port = find_free_port();
    gs_write_text("script", "sleep 1000 &\necho $$ $! > pids.new; mv pids.new pids; wait\n");
    const char *const option_sets[][4] = {
        {"--exec", "sh script", "--classify", "."},
        {"--server", "sh script", "--connect", format_loopback_address(port)}};
    for (size_t i = 0; i < G_N_ELEMENTS(option_sets); i++) {
        gs_process *process =
            gs_start_process("greystate", "run", option_sets[i][0], option_sets[i][1], option_sets[i][2],
                             option_sets[i][3], "--timeout", "1000", "--inputs", "a", "a");
        gs_wait_until(gs_path_exists("pids"));
        g_auto(GStrv) pids = g_strsplit_set(gs_read_text("pids"), " \n", -1);
        assert_false(has_exited(pids[0]) || has_exited(pids[1]));
        kill(process->pid, SIGKILL);
        gs_wait_until(has_exited(pids[0]) && has_exited(pids[1]));
        unlink("pids");
    }
}

static void restart_terminates_forked_processes(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_target((gs_target_spec){.exec_command = SUBJECT});
    g_auto(GStrv) pids = g_strsplit(run_query(target, "spawn"), " ", -1);
    assert_false(has_exited(pids[1]));
    run_query(target, "get");
    gs_wait_until(has_exited(pids[0]) && has_exited(pids[1]));
}

static void start_failure_reports_its_cause(void **state) {
    (void)state;
    assert_contains(get_open_error((gs_target_spec){.exec_command = "./absent", .input_list = "a"}),
                    "there is no program \"./absent\"");
    const char *message = get_open_error((gs_target_spec){
        .exec_command = "echo no licence >&2; exit 7", .input_list = "a", .timeout_s = long_timeout_s});
    assert_contains(message, "did not start: it gave exit:7");
    assert_contains(message, "| no licence");
    const char *address = format_loopback_address(find_free_port());
    assert_contains(get_open_error((gs_target_spec){.connect_address = address, .input_list = "a"}),
                    "Connection refused");
    assert_contains(get_open_error((gs_target_spec){.connect_address = address,
                                                    .server_command = "echo bad config; exit 1",
                                                    .input_list = "a"}),
                    "| bad config");
    assert_contains(
        get_open_error((gs_target_spec){.exec_command = SUBJECT, .reset_line = "segv", .input_list = "a"}),
        "crashes on reset: the line \"segv\" gave crash:SIGSEGV");
}

static void only_one_instance_starts_the_server(void **state) {
    (void)state;
    unsigned port = find_free_port();
    gs_target_spec spec = {.connect_address = format_loopback_address(port),
                           .server_command = format_server_command(port, ""),
                           .input_list = INPUTS};
    g_autoptr(gs_target) owner = open_target(spec);
    assert_contains(get_open_error(spec), "something already listens");
    assert_string_equal(run_query(owner, "quit get"), "221 bye | (closed)");
    spec.is_server_shared = true;
    assert_logins_and_destroy(open_target(spec));
}

static void invalid_option_combinations_are_rejected(void **state) {
    (void)state;
    assert_contains(get_open_error((gs_target_spec){}), "name a target");
    assert_contains(get_open_error((gs_target_spec){.exec_command = "cat", .path = "."}), "only one");
    assert_contains(get_open_error((gs_target_spec){.exec_command = "cat"}), "needs --inputs");
    assert_contains(
        get_open_error((gs_target_spec){.exec_command = "cat", .input_list = "a", .server_command = "cat"}),
        "needs --connect");
    assert_contains(get_open_error((gs_target_spec){.path = "a.dot", .classify_pattern = "a"}),
                    "--classify is for");
    assert_contains(
        get_open_error((gs_target_spec){.exec_command = "cat", .input_list = "a", .classify_pattern = "("}),
        "not a regular");
    assert_contains(get_open_error((gs_target_spec){.exec_command = "cat 'a", .input_list = "a"}),
                    "not a command");
    assert_contains(get_open_error((gs_target_spec){.connect_address = "127.0.0.1", .input_list = "a"}),
                    "HOST:PORT");
    assert_contains(get_open_error((gs_target_spec){.connect_address = "127.0.0.1:65536", .input_list = "a"}),
                    "HOST:PORT");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(program_is_reset_by_restart_or_reset_line),
        gs_scratch_test(buffered_program_output_is_received),
        gs_scratch_test(blocked_read_completes_response_before_timeout),
        gs_scratch_test(crash_exit_or_hang_is_a_finding_and_next_word_runs),
        gs_scratch_test(delayed_response_is_not_attributed_to_next_input),
        gs_scratch_test(state_dependent_second_line_is_not_attributed_to_next_input),
        gs_scratch_test(each_word_uses_a_new_connection),
        gs_scratch_test(empty_response_and_closed_connection_are_outputs),
        gs_scratch_test(server_termination_is_a_finding_and_causes_restart),
        gs_scratch_test(closed_connections_skip_time_wait),
        gs_scratch_test(classify_pattern_maps_response_to_class),
        gs_scratch_test(oversized_response_is_rejected),
        gs_scratch_test(input_is_not_interpreted_by_shell),
        gs_scratch_test(sigkill_of_parent_terminates_all_descendants),
        gs_scratch_test(restart_terminates_forked_processes),
        gs_scratch_test(start_failure_reports_its_cause),
        gs_scratch_test(only_one_instance_starts_the_server),
        gs_scratch_test(invalid_option_combinations_are_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
