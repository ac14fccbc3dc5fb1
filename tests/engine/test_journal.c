/* The journal on a stalled disk, under a lock, and with corrupt records. */
#include "base/file_sync.h"
#include "base/libc/random.h"
#include "engine/storage/record_table.h"
#include "tests/support/fuzzers.h"
#include "tests/support/harnesses.h"

#include <signal.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { MAX_DELAY_S = 20, CORRUPTION_COUNT = 40, PAGE_BYTES = 4096 };

#define FIXTURES GS_SOURCE_DIR "/tests/engine/fixtures/bd91617"
#define LEARN_DEVICE "greystate learn --exec ./device.sh --inputs up,check --jobs 1 --oracles w -o run"
#define LEARN_COUNTER "greystate learn --exec ./counter.sh --inputs a,b --jobs 1 -o run"
#define LEARN_CAT "greystate learn --exec cat --inputs a,b,c,d --jobs 1 -o run --time 100"
#define STALLED_DISK                                                                                         \
    "ASAN_OPTIONS=\"$ASAN_OPTIONS:verify_asan_link_order=0\" LD_PRELOAD='" GS_STALLED_SYNC_PATH "' "

/* Its model has no end. */
static void write_counter(void) {
    gs_write_text("counter.sh", "#!/bin/sh\nn=0; while read -r input; do echo $((n = n + 1)); done\n");
    chmod("counter.sh", 0755);
}

static void expect_prompt_exit(gs_process *process, const char *expected_stop_cause) {
    gint64 start_time_us = g_get_monotonic_time();
    gs_expect_status(process, 0);
    assert_in_range(g_get_monotonic_time() - start_time_us, 0, MAX_DELAY_S * G_USEC_PER_SEC);
    assert_string_equal(gs_json_get_string(gs_read_json("run/report.json"), "stopped_by"),
                        expected_stop_cause);
}

static off_t get_file_size(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

static void expect_no_steps_lost(void) {
    gs_record_table *table = gs_record_table_open("run", &(gs_cancellation){});
    g_autoptr(GVariant) counts = gs_record_table_load_single(table, GS_RECORD_COUNTS);
    gs_record_table_close(table);
    require(counts);
    guint64 step_count = 0;
    g_variant_get_child(counts, 2, "t", &step_count);
    assert_int_equal(step_count, gs_json_get_integer(gs_read_json("run/report.json"), "steps"));
}

static void the_replay_of_an_unbounded_counter_obeys_the_time_limit(void **) {
    write_counter();
    gs_expect_status(gs_run_shell(LEARN_COUNTER " --time 1"), 0);
    expect_prompt_exit(gs_start_process("sh", "-c", "exec " LEARN_COUNTER " --resume --time 0.01"), "time");
}

static void the_time_limit_does_not_wait_for_a_stalled_disk(void **) {
    write_counter();
    expect_prompt_exit(gs_start_process("sh", "-c", STALLED_DISK "exec " LEARN_COUNTER " --time 1.5"),
                       "time");
    /* Nothing was synced, so the database file must still have only its header page. */
    assert_int_equal(get_file_size("run/journal.sqlite"), PAGE_BYTES);
    expect_no_steps_lost();
}

/* A checkpoint syncs three paths before it writes the database file, and one after. */
static void sigint_abandons_a_checkpoint_at_either_sync(void **) {
    for (int fast_count = 0; fast_count <= 3; fast_count += 3) {
        gs_expect_status(gs_run_shell("rm -rf run sync-*"), 0);
        gs_process *process = gs_start_process(
            "sh", "-c",
            gs_format_string("GS_FAST_SYNC_COUNT=%d " STALLED_DISK "exec " LEARN_CAT, fast_count));
        gs_wait_until(gs_assert_running(process) &&
                      gs_path_exists(gs_format_string("sync-%d", fast_count + 1)));
        off_t wal_size = get_file_size("run/journal.sqlite-wal");
        kill(-process->pid, SIGINT);
        expect_prompt_exit(process, "interrupted");
        assert_true(get_file_size("run/journal.sqlite-wal") > wal_size); /* appended to, and not reused */
        assert_int_equal(get_file_size("run/journal.sqlite") > PAGE_BYTES, fast_count > 0);
        expect_no_steps_lost();
    }
}

static void learn_device(void) {
    gs_expect_status(gs_run_program("cp", FIXTURES "/device.sh", "."), 0);
    gs_expect_status(gs_run_shell(LEARN_DEVICE), 0);
    assert_false(gs_path_exists("run/journal.sqlite-wal"));
}

static sqlite3 *open_journal(void) {
    sqlite3 *database = nullptr;
    assert_int_equal(sqlite3_open("run/journal.sqlite", &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, "PRAGMA synchronous = OFF", nullptr, nullptr, nullptr),
                     SQLITE_OK);
    return database;
}

static void execute_sql(const char *sql) {
    sqlite3 *database = open_journal();
    assert_int_equal(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(database);
}

static void an_unusable_journal_is_reported_with_its_cause(void **) {
    learn_device();
    sqlite3 *database = open_journal();
    assert_int_equal(sqlite3_exec(database, "BEGIN EXCLUSIVE", nullptr, nullptr, nullptr), SQLITE_OK);
    gs_expect_error(gs_run_shell(LEARN_DEVICE " --resume"), "locked by another process");
    sqlite3_close(database);
    gs_expect_status(gs_run_shell(LEARN_DEVICE " --resume"), 0);
    execute_sql("PRAGMA user_version = 99");
    gs_expect_error(gs_run_shell(LEARN_DEVICE " --resume"), "format 99, from a later greystate");
    gs_expect_error(gs_run_shell("truncate -s 5000 run/journal.sqlite && " LEARN_DEVICE " --resume"),
                    "is corrupt");
    gs_write_text("run/journal.sqlite", "This is not the header of a database.");
    gs_expect_error(gs_run_shell(LEARN_DEVICE " --resume"), "is corrupt: file is not a database");
    gs_expect_error(
        gs_run_shell("rm run/journal.sqlite && mkdir run/journal.sqlite && " LEARN_DEVICE " --resume"),
        "Is a directory");
}

/* Returns SQL that damages one record. If the record has no key, its position is its identity. */
static const char *generate_corruption(gs_random *random) {
    static const char *const statements[] = {
        "DELETE FROM records",
        "UPDATE records SET body = substr(body, 1, length(body) / 2)",
        "UPDATE records SET body = NULL",
        "UPDATE records SET body = 7",
        "UPDATE OR REPLACE records SET kind = kind + 1",
        "UPDATE records SET key = 1000000",
    };
    sqlite3 *database = open_journal();
    sqlite3_stmt *statement = nullptr;
    sqlite3_prepare_v2(database,
                       "SELECT rowid, hex(body) FROM records WHERE kind = ? ORDER BY (rowid * ?) % 1009", -1,
                       &statement, nullptr);
    do {
        sqlite3_reset(statement);
        sqlite3_bind_int(statement, 1, (int)gs_random_draw_below(random, GS_RECORD_KIND_COUNT));
        sqlite3_bind_int(statement, 2, (int)gs_random_draw_below(random, 1009));
    } while (sqlite3_step(statement) != SQLITE_ROW || sqlite3_column_bytes(statement, 1) == 0);
    g_autofree char *body = g_strdup((const char *)sqlite3_column_text(statement, 1));
    char *digit = body + gs_random_draw_below(random, (uint32_t)strlen(body));
    *digit = "0123456789abcdef"[g_ascii_xdigit_value(*digit) ^ 1 << gs_random_draw_below(random, 4)];
    size_t index = gs_random_draw_below(random, 2 * G_N_ELEMENTS(statements));
    const char *sql = gs_format_string("%s WHERE rowid = %d",
                                       index < G_N_ELEMENTS(statements)
                                           ? statements[index]
                                           : gs_format_string("UPDATE records SET body = x'%s'", body),
                                       sqlite3_column_int(statement, 0));
    sqlite3_finalize(statement);
    sqlite3_close(database);
    return sql;
}

static gs_process *resume_corrupt_copy(const char *original_directory, gs_random *random) {
    gs_expect_status(gs_run_shell(gs_format_string("rm -rf run && cp -R '%s' run", original_directory)), 0);
    const char *sql = generate_corruption(random);
    execute_sql(sql);
    gs_process *process = gs_run_shell(LEARN_DEVICE " --resume");
    if (process->status != 0 && process->status != 2)
        fail_msg("status %d after %s\n%s", process->status, sql, process->err);
    return process;
}

static void every_corrupt_record_is_detected(void **) {
    learn_device();
    assert_int_equal(rename("run", "original"), 0);
    gs_random random = {1};
    for (int i = 0; i < CORRUPTION_COUNT; i++) {
        gs_expect_error(resume_corrupt_copy("original", &random), "is corrupt: a record of");
        assert_string_equal(gs_read_text("run/report.json"), gs_read_text("original/report.json"));
        assert_string_equal(gs_read_text("run/model.dot"), gs_read_text("original/model.dot"));
    }
}

/* Format 1 has no checksums. */
static void a_corrupt_record_of_format_1_gives_an_error_or_the_right_model(void **) {
    gs_expect_status(gs_run_program("cp", FIXTURES "/device.sh", "."), 0);
    gs_random random = {2};
    for (int i = 0; i < CORRUPTION_COUNT / 4; i++) {
        gs_process *process = resume_corrupt_copy(FIXTURES "/device-run", &random);
        assert_null(strstr(process->err, "learner's process"));
        if (process->status == 0)
            gs_expect_status(gs_run_greystate("diff", "run/model.dot", FIXTURES "/device-run/model.dot"), 0);
    }
}

static void a_cancelled_sync_leaves_no_zombie(void **) {
    g_autofree char *preload = g_strdup(g_getenv("LD_PRELOAD"));
    g_setenv("LD_PRELOAD", GS_STALLED_SYNC_PATH, TRUE);
    gs_cancellation cancellation = {.deadline_us = g_get_monotonic_time() + G_USEC_PER_SEC / 4};
    bool is_synced = gs_sync_files((const char *[]){".", nullptr}, &cancellation);
    g_setenv("LD_PRELOAD", preload ? preload : "", TRUE);
    assert_false(is_synced);
    gs_wait_until(waitid(P_ALL, 0, &(siginfo_t){}, WEXITED | WNOHANG | WNOWAIT) < 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(the_time_limit_does_not_wait_for_a_stalled_disk),
        gs_scratch_test(sigint_abandons_a_checkpoint_at_either_sync),
        gs_scratch_test(the_replay_of_an_unbounded_counter_obeys_the_time_limit),
        gs_scratch_test(an_unusable_journal_is_reported_with_its_cause),
        gs_scratch_test(every_corrupt_record_is_detected),
        gs_scratch_test(a_corrupt_record_of_format_1_gives_an_error_or_the_right_model),
        gs_scratch_test(a_cancelled_sync_leaves_no_zombie),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
