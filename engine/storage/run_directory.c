#include "engine/storage/run_directory.h"

#include "base/file.h"
#include "base/system_error.h"
#include "engine/storage/record_table.h"
#include "plugin/shared_model/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LOCK_ATTEMPTS = 50, LOCK_RETRY_DELAY_US = 10000 };

#define RESERVE_FILE ".report-reserve"

static constexpr off_t MIN_RESERVE_BYTES = 1 << 16;

static char *build_path(const gs_run_directory *directory, const char *name) {
    return g_build_filename(directory->path, name, nullptr);
}

/* A fuzzer's mutator creates fuzzer/ before it starts the learner. */
static bool is_unused_directory(const char *path) {
    static const char *const ignored_names[] = {"lock",       "fuzzer",     "findings",
                                                "lost+found", RESERVE_FILE, nullptr};
    g_autoptr(GDir) listing = g_dir_open(path, 0, nullptr);
    for (const char *name = nullptr; listing && (name = g_dir_read_name(listing));)
        if (!g_strv_contains(ignored_names, name))
            return false;
    g_autofree char *findings_path = g_build_filename(path, "findings", nullptr);
    g_autoptr(GDir) findings_listing = g_dir_open(findings_path, 0, nullptr);
    return !findings_listing || !g_dir_read_name(findings_listing);
}

/* Retries, because the processes of a killed run do not exit immediately. */
static bool acquire_lock(gs_run_directory *directory, gs_fault *fault) {
    g_autofree char *path = build_path(directory, "lock");
    directory->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (directory->lock_fd < 0)
        return gs_fault_set_system_error(fault, errno, "cannot write in the run directory %s",
                                         directory->path);
    for (int i = 0; i < MAX_LOCK_ATTEMPTS; i++) {
        if (flock(directory->lock_fd, LOCK_EX | LOCK_NB) == 0)
            return true;
        if (errno != EWOULDBLOCK)
            return gs_fault_set_system_error(fault, errno, "cannot lock %s", path);
        g_usleep(LOCK_RETRY_DELAY_US);
    }
    return gs_fault_set(
        fault, "another process is using the run directory %s\n  Stop that run, or name another directory.",
        directory->path);
}

static bool check_usable(gs_run_directory *directory, bool should_resume, gs_fault *fault) {
    g_autofree char *journal_path = build_path(directory, GS_JOURNAL_FILE);
    directory->is_resumed = g_file_test(journal_path, G_FILE_TEST_EXISTS);
    if (directory->is_resumed && !should_resume)
        return gs_fault_set(
            fault, "%s already holds a run\n  Go on with it by adding --resume, or name another directory.",
            directory->path);
    return directory->is_resumed || is_unused_directory(directory->path) ||
           gs_fault_set(fault, "%s already holds other files\n  Name a new or empty directory for the run.",
                        directory->path);
}

bool gs_run_directory_acquire(gs_run_directory *directory, const char *path, bool should_resume,
                              gs_fault *fault) {
    *directory = (gs_run_directory){.path = path, .is_created = !g_file_test(path, G_FILE_TEST_EXISTS)};
    g_autofree char *findings_path = build_path(directory, "findings");
    /* Checked again under the lock, since another run may have started in between. */
    return check_usable(directory, should_resume, fault) && gs_directory_create(path, fault) &&
           acquire_lock(directory, fault) && check_usable(directory, should_resume, fault) &&
           gs_directory_create(findings_path, fault);
}

static char *format_report(const json_t *report) {
    g_autofree char *text = json_dumps(report, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    return g_strconcat(text, "\n", nullptr);
}

bool gs_run_directory_write_report(const gs_run_directory *directory, const json_t *report, gs_fault *fault) {
    g_autofree char *path = build_path(directory, "report.json"),
                    *reserve_path = build_path(directory, RESERVE_FILE);
    g_autofree char *text = format_report(report);
    if (!gs_file_write_unsynced(path, text, strlen(text), fault))
        return false;
    int reserve_fd = open(reserve_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (reserve_fd >= 0) { /* if this fails, so will the next write, with the reserve as it was */
        posix_fallocate(reserve_fd, 0, (off_t)(2 * strlen(text)) + MIN_RESERVE_BYTES);
        close(reserve_fd);
    }
    return true;
}

/* Overwriting allocated blocks and renaming need no free space. */
static bool write_into_reserve(const char *reserve_path, const char *path, const json_t *report) {
    g_autofree char *text = format_report(report);
    size_t size = strlen(text);
    g_autofree char *resolved_path = gs_path_resolve_links(path);
    struct stat status = {};
    bool is_existing = lstat(resolved_path, &status) == 0;
    int reserve_fd = is_existing && !S_ISREG(status.st_mode) ? -1 : open(reserve_path, O_WRONLY | O_CLOEXEC);
    if (reserve_fd < 0)
        return false;
    if (is_existing)
        fchmod(reserve_fd, status.st_mode & ALLPERMS);
    bool is_written =
        write(reserve_fd, text, size) == (ssize_t)size && ftruncate(reserve_fd, (off_t)size) == 0;
    return close(reserve_fd) == 0 && is_written && rename(reserve_path, resolved_path) == 0;
}

bool gs_run_directory_write_last_report(const gs_run_directory *directory, const json_t *report,
                                        gs_fault *fault) {
    g_autofree char *path = build_path(directory, "report.json"),
                    *reserve_path = build_path(directory, RESERVE_FILE);
    g_autofree char *text = format_report(report);
    bool is_written = gs_file_write_unsynced(path, text, strlen(text), fault);
    if (!is_written) {
        json_auto_t *failure_report = json_copy((json_t *)report);
        gs_report_set_failure(failure_report, fault);
        static const char *const optional_keys[] = {"timeline", "energy", "alphabet", "findings"};
        for (size_t i = 0;
             !write_into_reserve(reserve_path, path, failure_report) && i < G_N_ELEMENTS(optional_keys); i++)
            json_object_set_new(failure_report, optional_keys[i], json_array());
    }
    unlink(reserve_path);
    return is_written;
}

void gs_report_set_failure(json_t *report, const gs_fault *fault) {
    g_autofree char *text = g_utf8_make_valid(fault->text, -1);
    json_object_update_new(
        report, json_pack("{ss ss ss}", "verdict", "incomplete", "stopped_by", "failure", "error", text));
    json_object_del(report, "unreachable");
    json_object_del(report, "unreachable_by_alphabet");
}

uint32_t gs_run_directory_read_proven_state_count(const char *path) {
    g_autofree char *report_path = g_build_filename(path, "report.json", nullptr);
    json_t *report =
        g_file_test(report_path, G_FILE_TEST_IS_REGULAR) ? json_load_file(report_path, 0, nullptr) : nullptr;
    bool is_exhaustive = g_strcmp0(json_string_value(json_object_get(report, "verdict")), "exhaustive") == 0;
    uint32_t state_count =
        is_exhaustive ? (uint32_t)json_integer_value(json_object_get(report, "states")) : 0;
    json_decref(report);
    return state_count;
}

void gs_run_directory_remove_findings(const char *path) {
    static const char *const patterns[] = {"findings/[0-9][0-9][0-9]*-*.{txt,fuzz}",
                                           GS_CRASH_RECORD_DIRECTORY "/*",
                                           GS_LIBFUZZER_CRASH_DIRECTORY "/*",
                                           GS_AFL_OUTPUT_DIRECTORY "/*/{crashes,hangs}*/*",
                                           GS_LEARNED_MODEL_FILE,
                                           GS_IMPORT_QUEUE_FILE};
    g_autofree char *escaped_path = g_regex_escape_string(path, -1); /* covers glob's special characters */
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        g_autofree char *pattern = g_build_filename(escaped_path, patterns[i], nullptr);
        glob_t matches = {};
        glob(pattern, GLOB_BRACE | GLOB_NOSORT, nullptr, &matches);
        for (size_t j = 0; j < matches.gl_pathc; j++)
            unlink(matches.gl_pathv[j]);
        globfree(&matches);
    }
}

void gs_run_directory_roll_back(const gs_run_directory *directory) {
    static const char *const created_names[] = {GS_JOURNAL_FILE, GS_JOURNAL_FILE "-wal", "findings", "lock"};
    for (size_t i = 0; i < G_N_ELEMENTS(created_names) && !directory->is_resumed; i++) {
        g_autofree char *path = build_path(directory, created_names[i]);
        remove(path);
    }
    if (directory->is_created)
        gs_directory_remove(directory->path);
}
