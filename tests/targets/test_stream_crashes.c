#include "targets/backends/stream/stream_backend.h"
#include "tests/targets/stream_queries.h"

static const char *const server_commands[] = {
    FAULTY_SYSTEM " @",         FAULTY_SYSTEM " @ forks",      FAULTY_SYSTEM " @ reaps",
    FAULTY_SYSTEM " @ threads", "cd . && " FAULTY_SYSTEM " @", FAULTY_SYSTEM " @; sleep 1000",
    FAULTY_SYSTEM " @ | cat"};

static gs_target *open_server(const char *command) {
    return open_faulty_system(create_server_spec(command));
}

static void assert_crash_sites_and_destroy(gs_target *target) {
    for (int round = 0; round < 3; round++) {
        assert_string_equal(run_query(target, "ping write ping"), "ok | crash:SIGSEGV | (halted)");
        assert_string_equal(run_query(target, "read"), "crash:SIGSEGV");
        assert_string_equal(run_query(target, "assert"), "crash:SIGABRT");
        assert_string_equal(run_query(target, "helper status"), "ok | ok");
    }
    assert_string_equal(
        format_findings(target),
        "crash:SIGSEGV after ping write\ncrash:SIGSEGV after read\ncrash:SIGABRT after assert\n");
    assert_contains(target->findings.at[0].source_location, "write_null_pointer at faulty_system.c:");
    assert_contains(target->findings.at[1].source_location, "read_null_pointer at faulty_system.c:");
    assert_contains(target->findings.at[2].source_location, "handle_faulty_command at faulty_system.c:");
    assert_contains(target->findings.at[2].report, "Assertion `strcmp(command, \"assert\") != 0' failed");
    gs_target_destroy(target);
}

static void crash_in_any_process_of_a_server_is_one_finding_per_site(void **state) {
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(server_commands); i++)
        assert_crash_sites_and_destroy(open_server(server_commands[i]));
}

static void crash_in_any_process_of_a_program_is_one_finding_per_site(void **state) {
    (void)state;
    static const char *const commands[] = {FAULTY_SYSTEM, FAULTY_SYSTEM "; true",
                                           "cat | " FAULTY_SYSTEM " | cat"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        assert_crash_sites_and_destroy(open_faulty_system((gs_target_spec){.exec_command = commands[i]}));
}

static void fault_whose_handler_exits_is_a_crash(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_server(FAULTY_SYSTEM " @ forks");
    assert_string_equal(run_query(target, "handled"), "crash:SIGSEGV");
    assert_contains(target->findings.at[0].source_location, "write_null_pointer");
}

static void sanitizer_error_has_its_label_site_and_report(void **state) {
    (void)state;
    const gs_target_spec specs[] = {create_server_spec(SANITIZED_SYSTEM " @ forks"),
                                    {.exec_command = SANITIZED_SYSTEM},
                                    /* Leak detection excludes a tracer. */
                                    create_server_spec("ASAN_OPTIONS=detect_leaks=1 " SANITIZED_SYSTEM " @")};
    for (size_t i = 0; i < G_N_ELEMENTS(specs); i++) {
        g_autoptr(gs_target) target = open_faulty_system(specs[i]);
        assert_string_equal(run_query(target, "overflow"), "crash:heap-buffer-overflow");
        assert_string_equal(run_query(target, "dangle"), "crash:heap-use-after-free");
        assert_string_equal(run_query(target, "shift"), "crash:invalid-shift-exponent");
        assert_string_equal(run_query(target, "quit"), specs[i].exec_command ? "exit:0" : "(closed)");
        assert_int_equal(target->findings.count, specs[i].exec_command ? 4 : 3);
        assert_contains(target->findings.at[1].report, "AddressSanitizer: heap-use-after-free on address");
        assert_contains(target->findings.at[1].source_location, "misuse_heap at faulty_system.c:");
        assert_contains(target->findings.at[2].report, "runtime error: shift exponent 50");
    }
}

static void untraced_tree_reports_sanitizer_errors_and_shell_statuses(void **state) {
    (void)state;
    g_autoptr(gs_target) server = open_server("ASAN_OPTIONS=detect_leaks=1 " SANITIZED_SYSTEM " @ forks");
    assert_string_equal(run_query(server, "dangle"), "crash:heap-use-after-free");
    g_autoptr(gs_target) program =
        open_faulty_system((gs_target_spec){.exec_command = ": detect_leaks=1; " FAULTY_SYSTEM "; exit $?"});
    assert_string_equal(run_query(program, "write"), "crash:SIGSEGV");
}

static void program_that_fails_under_a_tracer_runs_without_one(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_faulty_system(
        (gs_target_spec){.exec_command = "grep -q 'TracerPid:.0' /proc/self/status && exec " FAULTY_SYSTEM});
    assert_string_equal(run_query(target, "ping write"), "ok | crash:SIGSEGV");
    assert_int_equal(target->findings.count, 1);
}

static void assert_intermittent_crash_and_destroy(gs_target *target) {
    for (int round = 0; round < 12; round++)
        assert_string_equal(run_query(target, "login ping status"), "ok | ok | authenticated");
    assert_int_equal(target->findings.count, 1);
    assert_contains(format_findings(target), "crash:SIGABRT after login");
    gs_target_destroy(target);
}

static void intermittent_crash_is_a_finding_and_changes_no_output(void **state) {
    (void)state;
    static const char *const points[] = {"accept", "banner", "reset", "ping"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(points); i++) {
        gs_target_spec spec = create_server_spec(
            gs_format_string(FAULTY_SYSTEM " @ crash=%s %s", points[i / 2], i % 2 ? "forks" : ""));
        spec.reset_line = "reset";
        assert_intermittent_crash_and_destroy(open_faulty_system(spec));
    }
    assert_intermittent_crash_and_destroy(open_faulty_system(
        (gs_target_spec){.exec_command = FAULTY_SYSTEM " crash=reset", .reset_line = "reset"}));
}

static void crash_at_disconnect_belongs_to_the_word_before_it(void **state) {
    (void)state;
    for (size_t i = 0; i < 4; i++) {
        g_autoptr(gs_target) target =
            open_server(gs_format_string("%s crash=disconnect", server_commands[i]));
        assert_string_equal(run_query(target, "ping login"), "ok | ok");
        assert_string_equal(run_query(target, "status"), "ok");
        assert_string_equal(format_findings(target), "crash:SIGABRT after ping login\n");
    }
}

static void save_findings(void *context, const gs_target *target,
                          [[maybe_unused]] const gs_finding *finding) {
    *(const char **)context = format_findings(target);
}

static void crash_at_the_last_disconnect_is_recorded(void **state) {
    (void)state;
    const char *findings = "";
    /* The wait at shutdown is bounded, so a server may miss it under load. */
    for (int attempt = 0; attempt < 20 && !*findings; attempt++) {
        gs_target_spec spec = create_server_spec(FAULTY_SYSTEM " @ forks crash=disconnect");
        spec.monitor = (gs_target_monitor){.on_finding = save_findings, .context = (void *)&findings};
        g_autoptr(gs_target) target = open_faulty_system(spec);
        run_query(target, "login");
    }
    assert_string_equal(findings, "crash:SIGABRT after login\n");
}

static void truncated_sanitizer_report_adds_no_site(void **state) {
    (void)state;
    gs_write_text("script", "read line; echo '==1==ERROR: AddressSanitizer: double-free on address' >&2\n"
                            "[ $line = ping ] && exit 1\n"
                            "echo '    #0 0x1 in release /a/b.c:7:3' >&2; exit 1\n");
    g_autoptr(gs_target) target = open_faulty_system((gs_target_spec){.exec_command = "sh script"});
    assert_string_equal(run_query(target, "login"), "crash:double-free");
    assert_string_equal(run_query(target, "ping"), "crash:double-free");
    assert_int_equal(target->findings.count, 1);
    assert_string_equal(target->findings.at[0].source_location, "release at b.c:7");
}

static void crash_after_a_response_belongs_to_its_step(void **state) {
    (void)state;
    const gs_target_spec specs[] = {create_server_spec(FAULTY_SYSTEM " @ forks"),
                                    create_server_spec(FAULTY_SYSTEM " @ polls"),
                                    {.exec_command = FAULTY_SYSTEM, .reset_line = "reset"}};
    for (size_t i = 0; i < G_N_ELEMENTS(specs); i++) {
        g_autoptr(gs_target) target = open_faulty_system(specs[i]);
        for (int round = 0; round < 250; round++)
            assert_string_equal(run_query(target, "after"), "ok");
        assert_string_equal(run_query(target, "login after"), "ok | crash:SIGSEGV");
        assert_string_equal(format_findings(target), "crash:SIGSEGV after login after\n");
    }
}

static void server_without_address_reuse_is_restarted(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_server(FAULTY_SYSTEM " @ exclusive");
    gint64 start_us = g_get_monotonic_time();
    for (int round = 0; round < 5; round++) {
        assert_string_equal(run_query(target, "quit"), "(closed)");
        assert_string_equal(run_query(target, "write"), "crash:SIGSEGV");
    }
    assert_in_range(g_get_monotonic_time() - start_us, 0, 55 * G_USEC_PER_SEC); /* less than TIME_WAIT */
}

static void crash_is_recorded_if_the_restart_fails(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_server("mkdir started && " FAULTY_SYSTEM " @");
    gs_symbol input = gs_alphabet_parse_input(target->alphabet, "write");
    gs_target_step(target, input);
    assert_contains(target->fault.text, "the server did not start");
    assert_string_equal(format_findings(target), "crash:SIGSEGV after write\n");
}

static void failure_of_a_shared_server_invalidates_the_other_instances(void **state) {
    (void)state;
    gs_target_spec spec = create_server_spec(FAULTY_SYSTEM " @ threads");
    g_autoptr(gs_target) owner = open_faulty_system(spec);
    spec.is_server_shared = true;
    g_autoptr(gs_target) worker = open_faulty_system(spec);
    gs_target_begin_sharing(owner);
    assert_string_equal(run_query(worker, "ping quit"), "ok | (closed)");
    assert_true(gs_target_end_sharing(owner));

    gs_target_begin_sharing(owner);
    for (int round = 0; round < 100 && !gs_target_is_stopped(worker); round++) {
        gs_target_reset(worker);
        run_named_inputs(worker, "write");
    }
    assert_int_equal(worker->stop_reason, GS_STOP_INCONSISTENT);
    assert_int_equal(worker->findings.count, 0);
    assert_false(gs_target_end_sharing(owner));
    assert_string_equal(format_findings(owner), "crash:SIGSEGV after \n");
    assert_string_equal(run_query(owner, "write"), "crash:SIGSEGV");
    assert_string_equal(format_findings(owner), "crash:SIGSEGV after write\n");

    gs_target_begin_sharing(owner);
    worker->stop_reason = GS_RUNNING;
    assert_string_equal(run_query(worker, "ping"), "ok");
    run_query(worker, "spin");
    assert_false(gs_target_end_sharing(owner));
    assert_string_equal(run_query(owner, "ping"), "ok");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(crash_in_any_process_of_a_server_is_one_finding_per_site),
        gs_scratch_test(crash_in_any_process_of_a_program_is_one_finding_per_site),
        gs_scratch_test(fault_whose_handler_exits_is_a_crash),
        gs_scratch_test(sanitizer_error_has_its_label_site_and_report),
        gs_scratch_test(untraced_tree_reports_sanitizer_errors_and_shell_statuses),
        gs_scratch_test(program_that_fails_under_a_tracer_runs_without_one),
        gs_scratch_test(intermittent_crash_is_a_finding_and_changes_no_output),
        gs_scratch_test(crash_at_disconnect_belongs_to_the_word_before_it),
        gs_scratch_test(crash_at_the_last_disconnect_is_recorded),
        gs_scratch_test(truncated_sanitizer_report_adds_no_site),
        gs_scratch_test(crash_after_a_response_belongs_to_its_step),
        gs_scratch_test(server_without_address_reuse_is_restarted),
        gs_scratch_test(crash_is_recorded_if_the_restart_fails),
        gs_scratch_test(failure_of_a_shared_server_invalidates_the_other_instances),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
