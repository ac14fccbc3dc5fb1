/* Fixtures for end-to-end tests: a scratch directory, file access and child processes.
 *
 * List a test as gs_scratch_test(name). It then runs in a new, empty working directory, with the built
 * greystate first on PATH and XDG_CACHE_HOME in the build tree. The fixture owns all return values: teardown
 * frees the memory, kills the process groups that still run, and removes the directory (unless
 * GS_KEEP_SCRATCH is set). An error in any of these functions fails the test.
 *
 * GS_SOURCE_DIR and GS_BUILD_DIR are string literals: the absolute paths of the two trees. */
#ifndef GS_TESTS_SUPPORT_PROCESS_H
#define GS_TESTS_SUPPORT_PROCESS_H

#include "tests/support/check.h"

#include <glib.h>
#include <jansson.h>
#include <sys/types.h>

#define GS_PROGRAM GS_BUILD_DIR "/bin/greystate"

/* The timeout for a process or a condition. It is long because test machines may be under load. */
enum { GS_TEST_TIMEOUT_S = 120 };

int gs_set_up_scratch_directory(void **state);
int gs_tear_down_scratch_directory(void **state);
#define gs_scratch_test(test)                                                                                \
    cmocka_unit_test_setup_teardown(test, gs_set_up_scratch_directory, gs_tear_down_scratch_directory)

/* Files. Writing creates missing parent directories. */

const char *gs_format_string(const char *format, ...) G_GNUC_PRINTF(1, 2);
void gs_write_text(const char *path, const char *text);
void gs_write_bytes(const char *path, const void *bytes, size_t size);
const char *gs_read_text(const char *path);
bool gs_path_exists(const char *path);
json_t *gs_read_json(const char *path);
json_t *gs_parse_json(const char *text);

/* Programs */

typedef struct gs_process {
    pid_t pid;             /* also its process group */
    int status;            /* the exit status, or 128 plus the signal; -1 while it runs */
    const char *out, *err; /* stdout and stderr as of the last gs_is_process_running or gs_wait_for_exit */
    const char *command;
} gs_process;

/* Starts a program from PATH, with empty standard input. To set environment variables, start "env". */
gs_process *gs_start_process_argv(const char *const *arguments);
bool gs_is_process_running(gs_process *process);
/* Waits for process to exit, and returns it. */
gs_process *gs_wait_for_exit(gs_process *process);

#define gs_start_process(...) gs_start_process_argv((const char *const[]){__VA_ARGS__, nullptr})
#define gs_run_program(...) gs_wait_for_exit(gs_start_process(__VA_ARGS__))
#define gs_run_shell(script) gs_run_program("sh", "-c", (script))
#define gs_run_greystate(...) gs_run_program("greystate", __VA_ARGS__)

/* Fails the test, showing the output of process, unless it exits with expected_status. Returns process. */
gs_process *gs_expect_status(gs_process *process, int expected_status);
/* Expects exit status 2 and a stderr that contains message. */
void gs_expect_error(gs_process *process, const char *message);

/* Polls condition until it is true. Fails the test after GS_TEST_TIMEOUT_S. */
#define gs_wait_until(condition)                                                                             \
    for (gint64 since_ = g_get_monotonic_time(); !(condition);)                                              \
    gs_sleep_before_retry(since_, #condition)
void gs_sleep_before_retry(gint64 start_time_us, const char *condition_text);

#endif
