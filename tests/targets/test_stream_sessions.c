/* The start and the end of a session: late greetings, disconnects, and restarts by a supervisor. */
#include "targets/backends/stream/session.h"
#include "tests/support/harnesses.h"
#include "tests/targets/stream_queries.h"

#include <signal.h>

#define SERVER "python3 -S '" GS_SOURCE_DIR "/tests/targets/session_server.py'"
#define INPUTS "login,status,crash,quit,notify"

typedef struct external_server {
    gs_process *process;
    gs_target_spec spec;
} external_server;

static external_server start_server(const char *arguments) {
    unsigned port = find_free_port();
    gs_process *process =
        gs_start_process("sh", "-c", gs_format_string("exec " SERVER " --port %u %s", port, arguments));
    gs_wait_until(gs_is_process_running(process) && strstr(process->out, "listening"));
    return (external_server){process,
                             {.connect_address = format_loopback_address(port), .input_list = INPUTS}};
}

static gs_target *open_target(gs_target_spec spec) {
    gs_fault fault = {};
    gs_target *target = gs_target_open_spec(&spec, &fault);
    assert_string_equal(fault.text, "");
    require(target);
    return target;
}

static void expect_unshifted_outputs(gs_target_spec spec) {
    spec.input_list = INPUTS;
    spec.timeout_s = 0.04;
    g_autoptr(gs_target) target = open_target(spec);
    for (int round = 0; round < 3; round++)
        assert_string_equal(run_query(target, "login status"), "ack_login | ack_status");
    assert_int_equal(target->findings.count, 0);
}

static void late_greeting_of_an_external_server_shifts_no_output(void **) {
    static const char *const cases[] = {"--greeting 0.5", "--greeting 0 0.1 0.4", "--greeting 0.5 --late 100",
                                        "--greeting 0.2 0.3 --late 0001"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_unshifted_outputs(start_server(cases[i]).spec);
}

static void late_greeting_of_a_child_process_shifts_no_output(void **) {
    unsigned port = find_free_port();
    expect_unshifted_outputs(
        (gs_target_spec){.connect_address = format_loopback_address(port),
                         .server_command = gs_format_string(SERVER " --port %u --greeting 0.2 0.3", port)});
    expect_unshifted_outputs((gs_target_spec){.exec_command = SERVER " --greeting 0 0.5"});
}

static void late_greeting_between_responses_is_no_output(void **) {
    gs_target_spec spec = start_server("--greeting 0.5 --concurrent").spec;
    g_autoptr(gs_target) target = open_target(spec);
    assert_string_equal(run_query(target, "login status quit notify"),
                        "ack_login | ack_status | ack_quit | ack_notify");
}

static void late_greeting_that_the_probe_misses_is_no_output(void **) {
    gs_target_spec spec = start_server("--greeting 0.35 --late x1").spec;
    spec.timeout_s = 0.04;
    g_autoptr(gs_target) target = open_target(spec);
    assert_string_equal(run_query(target, "status"), "ack_status");
}

static void server_without_greeting_gets_no_probe(void **) {
    gs_target_spec spec = start_server("").spec;
    spec.timeout_s = 0.3;
    g_autoptr(gs_target) target = open_target(spec);
    assert_string_equal(run_query(target, "status"), "ack_status");
    assert_int_equal(target->reset_count, 2); /* the word and its replay */
}

static void disconnect_causes_no_reset(void **) {
    external_server server = start_server("--closing-lines 3");
    server.spec.timeout_s = 0.15;
    g_autoptr(gs_target) target = open_target(server.spec);
    for (int round = 0; round < 5; round++)
        run_query(target, "status");
    gs_session session;
    require(gs_session_init(&session, &server.spec, target, &(gs_fault){}));
    run_query(target, "quit");
    require(gs_session_open(&session));
    gs_session_send_input(&session, gs_alphabet_parse_input(target->alphabet, "notify"));
    g_usleep(G_USEC_PER_SEC / 2); /* for the notification, which stays unread */
    gs_session_close(&session);
    run_query(target, "quit");
    gs_session_free(&session);
    require(gs_is_process_running(server.process));
    assert_contains(server.process->out, "closed");
    assert_null(strstr(server.process->out, "reset"));
}

static void endless_writer_is_disconnected(void **) {
    g_autoptr(gs_target) target = open_target(start_server("--greeting 0 --closing-lines -1").spec);
    for (int round = 0; round < 3; round++)
        assert_string_equal(run_query(target, "status"), "ack_status");
}

static void crash_is_a_finding_and_the_restart_is_awaited(void **) {
    static const char *const cases[] = {"", "--greeting 0", "--proxy"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(gs_target) target = open_target(start_server(cases[i]).spec);
        assert_string_equal(run_query(target, "quit status"), "(closed) | (closed)");
        assert_int_equal(target->findings.count, 0);
        assert_string_equal(run_query(target, "login crash status"), "ack_login | (closed) | (closed)");
        assert_string_equal(run_query(target, "login status"), "ack_login | ack_status");
        assert_string_equal(format_findings(target), "server_down after login crash\n");
    }
}

static void restart_within_a_word_changes_no_output(void **) {
    g_autoptr(gs_target) target = open_target(start_server("").spec);
    static const char *const cases[][2] = {{"status login", "ack_status | ack_login"},
                                           {"login status login", "ack_login | ack_status | ack_login"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        gs_write_text("restart", "");
        assert_string_equal(run_query(target, cases[i][0]), cases[i][1]);
        assert_false(gs_path_exists("restart"));
    }
}

static void learning_survives_restarts(void **) {
    gs_expect_status(gs_run_greystate("learn", "--connect", start_server("").spec.connect_address, "--inputs",
                                      "login,crash", "--oracles", "w", "-o", "run"),
                     0);
    json_t *report = gs_read_json("run/report.json");
    assert_int_equal(gs_json_get_integer(report, "states"), 3);
    const json_t *finding = json_array_get(json_object_get(report, "findings"), 0);
    assert_string_equal(gs_json_get_string(finding, "label"), "server_down");
    assert_true(json_equal(json_object_get(finding, "inputs"), gs_parse_json("[\"login\", \"crash\"]")));
    assert_true(json_is_true(json_object_get(finding, "confirmed")));
}

static void wait_for_a_restart_ends_by_cancellation_or_with_an_error(void **) {
    external_server server = start_server("");
    gs_cancellation token = {};
    server.spec.monitor.cancellation = &token;
    g_autoptr(gs_target) target = open_target(server.spec);
    run_query(target, "quit");
    gs_session session;
    require(gs_session_init(&session, &server.spec, target, &(gs_fault){}) && gs_session_open(&session));
    gs_session_send_input(&session, 0);
    gs_session_close(&session);
    kill(-server.process->pid, SIGKILL);
    gs_wait_for_exit(server.process);
    g_usleep(G_USEC_PER_SEC / 5);
    token.deadline_us = g_get_monotonic_time() + G_USEC_PER_SEC / 2;
    assert_false(gs_session_open(&session));
    assert_int_equal(target->stop_reason, GS_STOP_REQUESTED);
    assert_string_equal(format_findings(target), "server_down after login\n");
    token.deadline_us = 0;
    target->stop_reason = GS_RUNNING;
    session.restarts.outage_start_us -= 20LL * G_USEC_PER_SEC;
    assert_false(gs_session_open(&session));
    assert_contains(target->fault.text, "was not restarted within 20 s");
    assert_contains(target->fault.text, "Its last inputs:  login");
    gs_session_free(&session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(late_greeting_of_an_external_server_shifts_no_output),
        gs_scratch_test(late_greeting_of_a_child_process_shifts_no_output),
        gs_scratch_test(late_greeting_between_responses_is_no_output),
        gs_scratch_test(late_greeting_that_the_probe_misses_is_no_output),
        gs_scratch_test(server_without_greeting_gets_no_probe),
        gs_scratch_test(disconnect_causes_no_reset),
        gs_scratch_test(endless_writer_is_disconnected),
        gs_scratch_test(crash_is_a_finding_and_the_restart_is_awaited),
        gs_scratch_test(restart_within_a_word_changes_no_output),
        gs_scratch_test(learning_survives_restarts),
        gs_scratch_test(wait_for_a_restart_ends_by_cancellation_or_with_an_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
