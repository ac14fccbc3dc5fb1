#include "targets/backends/stream/stream_backend.h"
#include "tests/targets/stream_queries.h"

static const double long_timeout_s = 1000;

static void observed_ends_need_no_timeout_and_no_assumption(void **state) {
    (void)state;
    gs_target_spec specs[] = {create_server_spec(FAULTY_SYSTEM " @"),
                              create_server_spec(FAULTY_SYSTEM " @ forks"),
                              create_server_spec("cd . && " FAULTY_SYSTEM " @ threads"),
                              {.exec_command = FAULTY_SYSTEM " | cat", .reset_line = "reset"}};
    for (size_t i = 0; i < G_N_ELEMENTS(specs); i++) {
        specs[i].timeout_s = long_timeout_s;
        g_autoptr(gs_target) target = open_faulty_system(specs[i]);
        for (int round = 0; round < 20; round++)
            assert_string_equal(run_query(target, "quiet login quiet status"),
                                "(none) | ok | (none) | authenticated");
        assert_int_equal(target->assumptions, 0);
    }
}

static void response_after_60_timeouts_is_read(void **state) {
    (void)state;
    gs_target_spec specs[] = {create_server_spec(FAULTY_SYSTEM " @ threads"),
                              create_server_spec(FAULTY_SYSTEM " @ polls"),
                              {.exec_command = FAULTY_SYSTEM, .reset_line = "reset"}};
    for (size_t i = 0; i < G_N_ELEMENTS(specs); i++) {
        specs[i].timeout_s = 0.01;
        g_autoptr(gs_target) target = open_faulty_system(specs[i]);
        for (int round = 0; round < 250; round++)
            assert_string_equal(run_query(target, "more"), "ok");
        assert_string_equal(run_query(target, "login more"), "ok | ok+more");
        assert_string_equal(run_query(target, "late"), "ok");
    }
}

/* Returns a target that has learned that the response to `input` is one line. Its server polls, so that no
 * end can be observed. */
static gs_target *open_trained_server(const char *input) {
    gs_target *target = open_faulty_system(create_server_spec(FAULTY_SYSTEM " @ polls"));
    for (int round = 0; round < 3; round++) {
        run_query(target, "login");
        assert_string_equal(run_query(target, input), "ok");
    }
    assert_int_equal(target->assumptions, GS_ASSUMES_RESPONSE_END);
    return target;
}

/* Runs "login INPUT", whose last end is predicted wrongly unless this process is descheduled. Returns true if
 * the output is the wrong one. */
static bool mispredict_end(gs_target *target, const char *input) {
    return g_str_equal(run_query(target, gs_format_string("login %s", input)), "ok | ok");
}

static void assert_inconsistency_and_resume(gs_target *target, const char *word) {
    assert_int_equal(target->stop_reason, GS_STOP_INCONSISTENT);
    assert_string_equal(format_word(target, &target->inconsistent_word), word);
    target->stop_reason = GS_RUNNING;
}

static void data_after_a_returned_output_is_an_inconsistency(void **state) {
    (void)state;
    for (int is_at_disconnect = 0; is_at_disconnect < 2; is_at_disconnect++) {
        g_autoptr(gs_target) target = open_trained_server("notify");
        if (mispredict_end(target, "notify")) {
            g_usleep(G_USEC_PER_SEC / 2);
            if (is_at_disconnect)
                gs_target_reset(target);
            else
                run_named_inputs(target, "status");
            assert_inconsistency_and_resume(target, "login notify");
        }
        assert_string_equal(run_query(target, "login notify status"), "ok | ok+notification | authenticated");
    }
}

static void crash_after_a_returned_output_is_an_inconsistency(void **state) {
    (void)state;
    g_autoptr(gs_target) target = open_trained_server("expire");
    if (mispredict_end(target, "expire")) {
        g_usleep(G_USEC_PER_SEC / 2);
        run_named_inputs(target, "status");
        assert_inconsistency_and_resume(target, "login expire");
    }
    assert_string_equal(run_query(target, "login expire"), "ok | crash:SIGSEGV");
    assert_string_equal(format_findings(target), "crash:SIGSEGV after login expire\n");
}

static void verification_refutes_a_model_with_a_truncated_response(void **state) {
    (void)state;
    gs_target_spec spec = create_server_spec(FAULTY_SYSTEM " @ polls");
    spec.input_list = "login,status,notify";
    g_autoptr(gs_target) target = gs_target_open_spec(&spec, &(gs_fault){});
    require(target);
    run_query(target, "login status");
    gs_symbol ok = gs_target_intern_output(target, "ok", 2);
    g_autoptr(gs_mealy) model = gs_mealy_for(target);
    gs_mealy_add_state(model);
    gs_mealy_add_state(model);
    const gs_edge edges[] = {
        {1, ok}, {0, ok}, {0, ok}, {1, ok}, {1, gs_names_intern(target->outputs, "authenticated")}, {1, ok}};
    memcpy(model->edges.at, edges, sizeof edges);
    gs_target_verify_assumptions(target, model);
    assert_inconsistency_and_resume(target, "login notify");
    gs_last(model->edges).output = gs_names_intern(target->outputs, "ok+notification");
    gs_target_verify_assumptions(target, model);
    assert_int_equal(target->stop_reason, GS_RUNNING);
}

static void late_second_part_from_an_unobserved_server_is_corrected(void **state) {
    (void)state;
    gs_target_spec spec = create_server_spec(FAULTY_SYSTEM " @");
    g_autoptr(gs_target) owner = open_faulty_system(spec);
    gs_target_begin_sharing(owner);
    g_autoptr(gs_target) target =
        open_faulty_system((gs_target_spec){.connect_address = spec.connect_address});
    for (int round = 0; round < 3; round++)
        assert_string_equal(run_query(target, "more login"), "ok | ok");
    assert_string_equal(run_query(target, "login more status"), "ok | ok+more | authenticated");
    assert_int_equal(target->assumptions, GS_ASSUMES_RESPONSE_END);
}

static void cancelled_step_leaves_no_result_and_a_reset_recovers(void **state) {
    (void)state;
    gs_target_spec specs[] = {create_server_spec(FAULTY_SYSTEM " @"),
                              {.exec_command = FAULTY_SYSTEM, .reset_line = "reset"}};
    for (size_t i = 0; i < G_N_ELEMENTS(specs); i++) {
        gs_cancellation token = {};
        specs[i].timeout_s = long_timeout_s;
        specs[i].monitor.cancellation = &token;
        g_autoptr(gs_target) target = open_faulty_system(specs[i]);
        token.deadline_us = g_get_monotonic_time() + G_USEC_PER_SEC / 10;
        assert_string_equal(run_named_inputs(target, "spin"), "(halted)");
        assert_int_equal(target->stop_reason, GS_STOP_REQUESTED);
        token.deadline_us = 0;
        target->stop_reason = GS_RUNNING;
        assert_string_equal(run_query(target, "quiet status"), "(none) | ok");
        assert_int_equal(target->findings.count, 0);
        assert_int_equal(target->assumptions, 0);
    }
}

static void cancellation_ends_the_wait_for_a_start(void **state) {
    (void)state;
    gs_target_spec specs[] = {create_server_spec("sleep 1000; : @"), {.exec_command = "sleep 1000"}};
    for (size_t i = 0; i < G_N_ELEMENTS(specs); i++) {
        gs_fault fault = {};
        specs[i].input_list = "ping";
        specs[i].monitor.cancellation = &(gs_cancellation){.deadline_us = g_get_monotonic_time() + 50'000};
        assert_null(gs_target_open_spec(&specs[i], &fault));
        assert_contains(fault.text, "stopped");
    }
}

static void busy_helper_process_is_no_hang(void **state) {
    (void)state;
    g_autoptr(gs_target) target =
        open_faulty_system((gs_target_spec){.exec_command = "while :; do :; done & exec " FAULTY_SYSTEM,
                                            .timeout_s = 0.05,
                                            .reset_line = "reset"});
    assert_string_equal(run_query(target, "login status"), "ok | authenticated");
    assert_int_equal(target->findings.count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(observed_ends_need_no_timeout_and_no_assumption),
        gs_scratch_test(response_after_60_timeouts_is_read),
        gs_scratch_test(data_after_a_returned_output_is_an_inconsistency),
        gs_scratch_test(crash_after_a_returned_output_is_an_inconsistency),
        gs_scratch_test(verification_refutes_a_model_with_a_truncated_response),
        gs_scratch_test(late_second_part_from_an_unobserved_server_is_corrected),
        gs_scratch_test(cancelled_step_leaves_no_result_and_a_reset_recovers),
        gs_scratch_test(cancellation_ends_the_wait_for_a_start),
        gs_scratch_test(busy_helper_process_is_no_hang),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
