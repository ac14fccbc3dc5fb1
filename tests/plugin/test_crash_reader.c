/* Tests the crash reader on directories that the tests write. */
#include "plugin/crash_reader.h"
#include "plugin/shared_model/crash_record.h"
#include "plugin/shared_model/paths.h"
#include "tests/support/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define INSTANCE_DIRECTORY "run/fuzzer/afl/instance1"

static const char *write_record(const char *name, gs_step_status status, const char *label,
                                const char *input) {
    gs_crash_record_header header = {.magic = GS_CRASH_RECORD_MAGIC,
                                     .location = 42,
                                     .status = status,
                                     .variant = GS_VARIANT_SANITIZED,
                                     .label_size = (uint32_t)strlen(label) + 1,
                                     .report_size = sizeof "report",
                                     .input_size = strlen(input)};
    g_autoptr(GString) bytes = g_string_new_len((const char *)&header, sizeof header);
    g_string_append_len(bytes, label, header.label_size);
    g_string_append_len(bytes, "report", header.report_size);
    g_string_append(bytes, input);
    const char *path = gs_format_string("run/" GS_CRASH_RECORD_DIRECTORY "/%s", name);
    gs_write_bytes(path, bytes->str, bytes->len);
    return path;
}

static gs_fuzzer_crash expect_crash(gs_crash_reader *reader, const char *input, gs_step_status status,
                                    const char *label) {
    gs_fuzzer_crash crash;
    require(gs_crash_reader_scan(reader) && gs_crash_reader_read_next(reader, &crash));
    assert_string_equal(gs_format_string("%.*s", (int)crash.input_size, crash.input), input);
    assert_int_equal(crash.status, status);
    assert_string_equal(crash.label, label);
    return crash;
}

static void records_come_first_and_inputs_are_not_repeated(void **state) {
    (void)state;
    g_autoptr(gs_crash_reader) reader = gs_crash_reader_create("run", nullptr);
    assert_false(gs_crash_reader_scan(reader));
    gs_write_text(INSTANCE_DIRECTORY "/crashes/README.txt", "text");
    gs_write_text(INSTANCE_DIRECTORY "/queue/id:000000", "queued");
    gs_write_text(INSTANCE_DIRECTORY "/crashes/id:000000,sig:06,src:000000", "recorded");
    gs_write_text(INSTANCE_DIRECTORY "/crashes/id:000001,sig:11,src:000000", "saved");
    write_record("first", GS_STEP_FINDING, "error_1", "recorded");

    gs_fuzzer_crash crash = expect_crash(reader, "recorded", GS_STEP_FINDING, "error_1");
    assert_true(crash.is_label_exact);
    assert_int_equal(crash.location, 42);
    assert_int_equal(crash.variant, GS_VARIANT_SANITIZED);
    assert_string_equal(crash.report, "report");
    crash = expect_crash(reader, "saved", GS_STEP_FINDING, "crash:SIGSEGV");
    assert_false(crash.is_label_exact);
    assert_int_equal(crash.variant, GS_VARIANT_COVERAGE);
    assert_null(crash.report);

    require(rename(INSTANCE_DIRECTORY "/crashes", INSTANCE_DIRECTORY "/crashes.2026-01-01-00:00:00") == 0);
    assert_false(gs_crash_reader_scan(reader));
    assert_false(gs_crash_reader_read_next(reader, &crash));
    write_record("second", GS_STEP_FINDING, "error_2", "recorded");
    expect_crash(reader, "recorded", GS_STEP_FINDING, "error_2");
}

static void saved_files_are_labelled_from_their_names(void **state) {
    (void)state;
    g_autoptr(gs_crash_reader) reader = gs_crash_reader_create("run", "out");
    gs_crash_reader_set_default_variant(reader, GS_VARIANT_SANITIZED);
    gs_write_text("out/default/crashes.2026-01-01-00:00:00/id:000000,sig:06,src:000000", "a");
    assert_int_equal(expect_crash(reader, "a", GS_STEP_FINDING, "crash:SIGABRT").variant,
                     GS_VARIANT_SANITIZED);
    gs_write_text("out/second/hangs/id:000000,src:000000", "b");
    expect_crash(reader, "b", GS_STEP_ASSUMED_TIMEOUT, "hang");
    gs_write_text("run/fuzzer/crashes/timeout-0123", "c");
    expect_crash(reader, "c", GS_STEP_ASSUMED_TIMEOUT, "hang");
    gs_write_text("run/fuzzer/crashes/crash-0123", "c");
    expect_crash(reader, "c", GS_STEP_FINDING, "crash");
    gs_write_text("run/fuzzer/crashes/slow-unit-0123", "d");
    assert_false(gs_crash_reader_scan(reader));
}

static void file_is_not_read_while_it_is_being_written(void **state) {
    (void)state;
    g_autoptr(gs_crash_reader) reader = gs_crash_reader_create("run", nullptr);
    gs_write_text("run/fuzzer/crashes/crash-1", "");
    assert_false(gs_crash_reader_scan(reader));
    int descriptor = open("run/fuzzer/crashes/crash-1", O_WRONLY | O_CLOEXEC);
    require(descriptor >= 0 && write(descriptor, "ab", 2) == 2);
    assert_false(gs_crash_reader_scan(reader));
    require(write(descriptor, "cd", 2) == 2 && close(descriptor) == 0);
    gs_wait_until(gs_crash_reader_scan(reader));
    expect_crash(reader, "abcd", GS_STEP_FINDING, "crash");
}

static void truncated_and_temporary_records_are_skipped(void **state) {
    (void)state;
    for (off_t size = 0;
         size < (off_t)(sizeof(gs_crash_record_header) + sizeof "label" + sizeof "report" + strlen("input"));
         size++)
        require(truncate(write_record(gs_format_string("%ld", size), GS_STEP_FINDING, "label", "input"),
                         size) == 0);
    write_record(".temporary", GS_STEP_FINDING, "label", "input");
    g_autoptr(gs_crash_reader) reader = gs_crash_reader_create("run", nullptr);
    assert_false(gs_crash_reader_scan(reader));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(records_come_first_and_inputs_are_not_repeated),
        gs_scratch_test(saved_files_are_labelled_from_their_names),
        gs_scratch_test(file_is_not_read_while_it_is_being_written),
        gs_scratch_test(truncated_and_temporary_records_are_skipped),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
