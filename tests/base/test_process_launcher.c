#include "base/filter_process.h"
#include "base/process_launcher.h"
#include "base/subprocess.h"
#include "tests/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHELL_ARGUMENTS(script) ((char *[]){"sh", "-c", (script), nullptr})

/* Returns the stdout of a process that must succeed. */
static const char *capture_stdout(gs_launch_options options) {
    g_autoptr(GString) output = g_string_new(nullptr);
    int wait_status = -1;
    assert_int_equal(gs_capture_subprocess(options, nullptr, (GString *[]){output, nullptr}, &wait_status),
                     0);
    assert_int_equal(wait_status, 0);
    return gs_format_string("%s", output->str);
}

static void assert_launch_error(gs_launch_options options, int expected_error) {
    pid_t pid = -1;
    assert_int_equal(gs_launch_process(&options, &pid), expected_error);
    assert_int_equal(pid, 0);
    assert_int_equal(waitpid(-1, nullptr, WNOHANG), -1);
}

static bool fail_with_edom(const void *) {
    errno = EDOM;
    return false;
}

static void a_failed_launch_returns_errno_and_leaves_no_child(void **) {
    char *arguments[] = {"greystate-missing-program", nullptr};
    assert_launch_error((gs_launch_options){.arguments = arguments}, ENOENT);
    gs_write_text("program", "not a program\n");
    assert_launch_error((gs_launch_options){.path = "program", .arguments = arguments}, EACCES);
    assert_int_equal(chmod("program", 0700), 0);
    assert_launch_error((gs_launch_options){.path = "program", .arguments = arguments}, ENOEXEC);
    assert_launch_error((gs_launch_options){.arguments = arguments, .before_exec = fail_with_edom}, EDOM);
    assert_launch_error((gs_launch_options){.arguments = arguments, .streams = {INT_MAX}}, EBADF);
}

static void only_the_requested_descriptors_are_open(void **) {
    gs_write_text("extra", "extra text\n");
    int descriptor = open("extra", O_RDONLY);
    int unrequested_descriptor = fcntl(descriptor, F_DUPFD, 20);
    assert_string_equal(capture_stdout((gs_launch_options){
                            .arguments = SHELL_ARGUMENTS("ls /proc/$$/fd; readlink /proc/$$/fd/0; cat <&3"),
                            .streams = {GS_NULL_DESCRIPTOR, GS_NULL_DESCRIPTOR, GS_NULL_DESCRIPTOR},
                            .extra_descriptor = &descriptor}),
                        "0\n1\n2\n3\n/dev/null\nextra text\n");
    close(descriptor);
    close(unrequested_descriptor);
}

static void a_source_may_have_the_number_of_another_destination(void **) {
    gs_write_text("input", "input text\n");
    int saved_stdin = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    int descriptor = open("input", O_RDONLY | O_CLOEXEC);
    const char *output = capture_stdout((gs_launch_options){.arguments = SHELL_ARGUMENTS("cat; cat <&3"),
                                                            .streams = {GS_NULL_DESCRIPTOR},
                                                            .extra_descriptor = &descriptor});
    dup2(saved_stdin, STDIN_FILENO);
    close(saved_stdin);
    assert_int_equal(descriptor, STDIN_FILENO);
    assert_string_equal(output, "input text\n");
}

static bool has_sigusr1(const char *field, bool inherits_ignored_signals) {
    const char *status =
        capture_stdout((gs_launch_options){.arguments = (char *[]){"cat", "/proc/self/status", nullptr},
                                           .inherits_ignored_signals = inherits_ignored_signals});
    const char *line = strstr(status, field);
    require(line);
    return g_ascii_strtoull(line + strlen(field), nullptr, 16) >> (SIGUSR1 - 1) & 1;
}

static void signal_dispositions_and_the_mask_are_reset(void **) {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_BLOCK, &mask, nullptr);
    signal(SIGUSR1, SIG_IGN);
    assert_false(has_sigusr1("SigIgn:", false));
    assert_true(has_sigusr1("SigIgn:", true));
    assert_false(has_sigusr1("SigBlk:", true));
    signal(SIGUSR1, SIG_DFL);
    sigset_t mask_after_launch;
    sigprocmask(SIG_UNBLOCK, &mask, &mask_after_launch);
    assert_true(sigismember(&mask_after_launch, SIGUSR1));
    assert_false(sigismember(&mask_after_launch, SIGUSR2));
}

static void the_child_has_the_requested_group_and_niceness(void **) {
    for (gs_process_group group = GS_INHERIT_PROCESS_GROUP; group <= GS_NEW_SESSION; group++) {
        gs_launch_options options = {.arguments = (char *[]){"sleep", "1000", nullptr},
                                     .process_group = group,
                                     .parent_death_signal = SIGKILL,
                                     .niceness = 1};
        pid_t pid = 0;
        require(gs_launch_process(&options, &pid) == 0);
        assert_int_equal(getpgid(pid), group == GS_INHERIT_PROCESS_GROUP ? getpgid(0) : pid);
        assert_int_equal(getsid(pid), group == GS_NEW_SESSION ? pid : getsid(0));
        assert_int_equal(getpriority(PRIO_PROCESS, (id_t)pid),
                         MIN(getpriority(PRIO_PROCESS, 0) + 1, PRIO_MAX - 1));
        kill(pid, SIGKILL);
        waitpid(pid, nullptr, 0);
    }
}

static bool run_shell_tool(const char *script, char **output, gs_fault *fault) {
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    gs_append_arguments(arguments, "sh", "-c", script, nullptr);
    return gs_run_subprocess(arguments, output, "prefix", fault);
}

static void a_tool_may_write_more_than_a_pipe_holds_to_both_streams(void **) {
    g_autofree char *output = nullptr;
    gs_fault fault = {};
    require(run_shell_tool("yes | head -c 300000 >&2; yes | head -c 300000", &output, &fault));
    assert_int_equal(strlen(output), 300000);
    assert_false(run_shell_tool("echo reason >&2; exit 1", nullptr, &fault));
    assert_string_equal(fault.text, "prefix\nreason");
}

static void a_tool_terminates_with_its_parent(void **) {
    assert_int_equal(mkfifo("fifo", 0600), 0);
    pid_t parent_pid = fork();
    require(parent_pid >= 0);
    if (parent_pid == 0)
        _exit(run_shell_tool("exec sleep 1000 >fifo", nullptr, &(gs_fault){}));
    struct pollfd reader = {.fd = open("fifo", O_RDONLY)}; /* blocks until the tool has started */
    kill(parent_pid, SIGKILL);
    waitpid(parent_pid, nullptr, 0);
    assert_int_equal(poll(&reader, 1, GS_TEST_TIMEOUT_S * 1000), 1);
    assert_int_equal(reader.revents, POLLHUP);
    close(reader.fd);
}

static void a_filter_reads_its_input_under_a_cpu_limit(void **) {
    g_autoptr(GString) input = g_string_new("input\n");
    g_autofree char *output = gs_run_filter_process((const char *[]){"sh", "-c", "cat; ulimit -t", nullptr},
                                                    "dash", input, 7, nullptr, &(gs_fault){});
    assert_string_equal(output, "input\n7\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(a_failed_launch_returns_errno_and_leaves_no_child),
        gs_scratch_test(only_the_requested_descriptors_are_open),
        gs_scratch_test(a_source_may_have_the_number_of_another_destination),
        gs_scratch_test(signal_dispositions_and_the_mask_are_reset),
        gs_scratch_test(the_child_has_the_requested_group_and_niceness),
        gs_scratch_test(a_tool_may_write_more_than_a_pipe_holds_to_both_streams),
        gs_scratch_test(a_tool_terminates_with_its_parent),
        gs_scratch_test(a_filter_reads_its_input_under_a_cpu_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
