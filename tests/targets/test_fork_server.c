#include "tests/targets/built_targets.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static gs_target *open_isolated_harness() {
    return open_harness((gs_target_spec){.is_isolated = true, .timeout_s = GS_TEST_TIMEOUT_S});
}

static void with_gs_reset_a_child_is_reused_until_a_finding(void **) {
    build_harness("void gs_reset(void) {}", "if (input == 1) gs_error(\"failed\");\n"
                                            "gs_output(\"%d\", getpid());");
    g_autoptr(gs_target) target = open_isolated_harness();
    g_autofree char *first_pid = g_strdup(query_letters(target, "a"));
    assert_string_equal(query_letters(target, "a"), first_pid);
    expect_finding(target, "b", "failed");
    assert_string_not_equal(query_letters(target, "a"), first_pid);
}

static void an_exit_is_reported_although_gs_init_ignores_sigchld(void **) {
    build_harness("#include <signal.h>\nvoid gs_init(void) { signal(SIGCHLD, SIG_IGN); }",
                  "if (input == 1) raise(SIGKILL);\n"
                  "gs_output(\"%s\", signal(SIGCHLD, SIG_IGN) == SIG_IGN ? \"ignored\" : \"default\");",
                  "--fork");
    g_autoptr(gs_target) target = open_isolated_harness();
    assert_string_equal(query_letters(target, "a"), "ignored");
    expect_finding(target, "b", "crash:SIGKILL");
}

static void expect_no_writer(int descriptor) {
    struct pollfd reader = {.fd = descriptor};
    assert_int_equal(poll(&reader, 1, GS_TEST_TIMEOUT_S * 1000), 1);
    assert_int_equal(reader.revents, POLLHUP);
}

static void descendants_terminate_with_their_child_and_with_the_server(void **) {
    build_harness("#include <fcntl.h>",
                  "if (input == 0 && open(\"fifo\", O_WRONLY) >= 0 && fork() == 0) for (;;) pause();\n"
                  "gs_output(\"done\");",
                  "--fork");
    assert_int_equal(mkfifo("fifo", 0600), 0);
    int descriptor = open("fifo", O_RDONLY | O_NONBLOCK);
    gs_target *target = open_isolated_harness();
    assert_string_equal(query_letters(target, "a"), "done");
    assert_string_equal(query_letters(target, "b"), "done");
    expect_no_writer(descriptor);
    assert_string_equal(query_letters(target, "a"), "done");
    gs_target_destroy(target);
    expect_no_writer(descriptor);
    close(descriptor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(with_gs_reset_a_child_is_reused_until_a_finding),
        gs_scratch_test(an_exit_is_reported_although_gs_init_ignores_sigchld),
        gs_scratch_test(descendants_terminate_with_their_child_and_with_the_server),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
