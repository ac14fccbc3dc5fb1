#include "plugin/crash_reader.h"

#include "base/exit_status.h"
#include "base/hash.h"
#include "base/map.h"
#include "plugin/shared_model/crash_record.h"
#include "plugin/shared_model/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* File times are coarse, so a file or directory that was modified this recently may change again without a
 * new modification time. */
static constexpr gint64 MTIME_RESOLUTION_US = G_USEC_PER_SEC;

typedef enum directory_kind {
    DIRECTORY_AFL_OUTPUT,
    DIRECTORY_AFL_INSTANCE,
    DIRECTORY_AFL_CRASHES,
    DIRECTORY_AFL_HANGS,
    DIRECTORY_LIBFUZZER_ARTIFACTS,
    DIRECTORY_RECORDS,
} directory_kind;

typedef struct watched_directory {
    char *path;
    directory_kind kind;
    gint64 listed_mtime_us; /* the listing is current while the directory has this time; 0 if it is stale */
    GHashTable *entry_names;
} watched_directory;

typedef struct crash_file {
    const watched_directory *directory;
    const char *name; /* owned by directory->entry_names */
} crash_file;

struct gs_crash_reader {
    GPtrArray *fuzzer_directories; /* of watched_directory; a scan appends the subdirectories that it finds */
    watched_directory *record_directory;
    GQueue records, saved_files, incomplete_files; /* of crash_file */
    gs_map returned_inputs;                        /* input hash to the gs_step_status that it had */
    gs_build_variant default_variant;

    /* The file that was loaded last. */
    char *contents, *label;
    gs_fuzzer_crash crash;
};

static watched_directory *create_watched_directory(const char *parent, const char *name,
                                                   directory_kind kind) {
    watched_directory *directory = g_new(watched_directory, 1);
    *directory =
        (watched_directory){.path = g_build_filename(parent, name, nullptr),
                            .kind = kind,
                            .entry_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr)};
    return directory;
}

static void destroy_watched_directory(void *pointer) {
    watched_directory *directory = pointer;
    g_hash_table_unref(directory->entry_names);
    g_free(directory->path);
    g_free(directory);
}

static void watch_directory(gs_crash_reader *reader, const char *parent, const char *name,
                            directory_kind kind) {
    g_ptr_array_add(reader->fuzzer_directories, create_watched_directory(parent, name, kind));
}

gs_crash_reader *gs_crash_reader_create(const char *run_directory, const char *fuzzer_directory) {
    gs_crash_reader *reader = g_new0(gs_crash_reader, 1);
    reader->default_variant = GS_VARIANT_COVERAGE;
    reader->record_directory =
        create_watched_directory(run_directory, GS_CRASH_RECORD_DIRECTORY, DIRECTORY_RECORDS);
    reader->fuzzer_directories = g_ptr_array_new_with_free_func(destroy_watched_directory);
    watch_directory(reader, run_directory, GS_AFL_OUTPUT_DIRECTORY, DIRECTORY_AFL_OUTPUT);
    watch_directory(reader, run_directory, GS_LIBFUZZER_CRASH_DIRECTORY, DIRECTORY_LIBFUZZER_ARTIFACTS);
    if (fuzzer_directory)
        watch_directory(reader, fuzzer_directory, nullptr, DIRECTORY_AFL_OUTPUT);
    return reader;
}

void gs_crash_reader_set_default_variant(gs_crash_reader *reader, gs_build_variant variant) {
    reader->default_variant = variant;
}

void gs_crash_reader_destroy(gs_crash_reader *reader) {
    if (!reader)
        return;
    g_queue_clear_full(&reader->records, g_free);
    g_queue_clear_full(&reader->saved_files, g_free);
    g_queue_clear_full(&reader->incomplete_files, g_free);
    g_ptr_array_unref(reader->fuzzer_directories);
    destroy_watched_directory(reader->record_directory);
    gs_map_free(&reader->returned_inputs);
    g_free(reader->contents);
    g_free(reader->label);
    g_free(reader);
}

/* Listing */

static gint64 get_mtime_us(const struct stat *status) {
    return status->st_mtim.tv_sec * G_USEC_PER_SEC + status->st_mtim.tv_nsec / 1000;
}

static bool is_recently_modified(const struct stat *status) {
    return ABS(g_get_real_time() - get_mtime_us(status)) < MTIME_RESOLUTION_US;
}

static void enqueue_file(GQueue *queue, const watched_directory *directory, const char *name) {
    g_queue_push_tail(queue, g_memdup2(&(crash_file){directory, name}, sizeof(crash_file)));
}

static void add_entry(gs_crash_reader *reader, const watched_directory *directory, const char *name) {
    switch (directory->kind) {
    case DIRECTORY_AFL_OUTPUT: {
        g_autofree char *path = g_build_filename(directory->path, name, nullptr);
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && strcmp(name, "greystate") != 0)
            watch_directory(reader, directory->path, name, DIRECTORY_AFL_INSTANCE);
        break;
    }
    case DIRECTORY_AFL_INSTANCE:
        if (g_str_has_prefix(name, "crashes") || g_str_has_prefix(name, "hangs"))
            watch_directory(reader, directory->path, name,
                            *name == 'c' ? DIRECTORY_AFL_CRASHES : DIRECTORY_AFL_HANGS);
        break;
    case DIRECTORY_AFL_CRASHES:
    case DIRECTORY_AFL_HANGS:
    case DIRECTORY_LIBFUZZER_ARTIFACTS:
        if (strcmp(name, "README.txt") != 0 && !g_str_has_prefix(name, "slow-unit-"))
            enqueue_file(&reader->saved_files, directory, name);
        break;
    case DIRECTORY_RECORDS:
        enqueue_file(&reader->records, directory, name);
        break;
    }
}

static void list_directory(gs_crash_reader *reader, watched_directory *directory) {
    struct stat status;
    if (stat(directory->path, &status) != 0 || get_mtime_us(&status) == directory->listed_mtime_us)
        return;
    bool may_change_unnoticed = is_recently_modified(&status);
    g_autoptr(GDir) entries = g_dir_open(directory->path, 0, nullptr);
    directory->listed_mtime_us = !entries || may_change_unnoticed ? 0 : get_mtime_us(&status);
    for (const char *name = nullptr; entries && (name = g_dir_read_name(entries));) {
        if (*name == '.' || g_hash_table_contains(directory->entry_names, name))
            continue;
        char *owned_name = g_strdup(name);
        g_hash_table_add(directory->entry_names, owned_name);
        add_entry(reader, directory, owned_name);
    }
}

/* Loading */

/* Both fuzzers create a file under its final name and then fill it. The kernel refuses a read lease while
 * any process has the file open for writing. Where leases are unavailable, the age of the file decides. */
static bool is_being_written(const char *path) {
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    /* A writer that breaks the lease would otherwise send SIGIO, which is fatal by default. */
    fcntl(descriptor, F_SETSIG, SIGURG);
    int lease_error = fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0 ? 0 : errno;
    struct stat status;
    bool is_incomplete =
        lease_error == EAGAIN || (fstat(descriptor, &status) == 0 && (lease_error || status.st_size == 0) &&
                                  is_recently_modified(&status));
    close(descriptor);
    return is_incomplete;
}

static bool is_locked(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool has_lock_holder = flock(descriptor, LOCK_SH | LOCK_NB) != 0;
    close(descriptor);
    return has_lock_holder;
}

static bool parse_record(const char *contents, size_t size, gs_fuzzer_crash *crash) {
    gs_crash_record_header header;
    if (size < sizeof header)
        return false;
    memcpy(&header, contents, sizeof header);
    uint64_t text_size = (uint64_t)header.label_size + header.report_size;
    if (header.magic != GS_CRASH_RECORD_MAGIC || !header.label_size || !header.report_size ||
        text_size > size - sizeof header || header.input_size > size - sizeof header - text_size ||
        header.status == GS_STEP_OK || header.status > GS_STEP_ASSUMED_TIMEOUT ||
        (header.variant != GS_VARIANT_COVERAGE && header.variant != GS_VARIANT_SANITIZED))
        return false;
    const char *label = contents + sizeof header;
    const char *report = label + header.label_size;
    *crash = (gs_fuzzer_crash){.input = (const uint8_t *)label + text_size,
                               .input_size = header.input_size,
                               .executed_size = MIN(header.executed_size, header.input_size),
                               .status = (gs_step_status)header.status,
                               .variant = (gs_build_variant)header.variant,
                               .label = label,
                               .location = header.location,
                               .report = *report ? report : nullptr};
    return label[header.label_size - 1] == '\0' && report[header.report_size - 1] == '\0';
}

static char *format_crash_label(const char *file_name) {
    const char *field = strstr(file_name, ",sig:");
    long signal_number = field ? strtol(field + strlen(",sig:"), nullptr, 10) : 0;
    return signal_number > 0 && signal_number < NSIG
               ? gs_format_exit_status(W_EXITCODE(0, (int)signal_number))
               : g_strdup("crash");
}

/* A fuzzer's timeout applies to a whole input, and its memory limit to the whole campaign, so neither shows
 * that a step failed. */
static void describe_saved_file(gs_crash_reader *reader, const crash_file *file, size_t size) {
    bool was_ended_early = file->directory->kind == DIRECTORY_AFL_HANGS ||
                           g_str_has_prefix(file->name, "timeout-") || g_str_has_prefix(file->name, "oom-");
    g_free(reader->label);
    reader->label = was_ended_early ? g_strdup(GS_HANG_LABEL) : format_crash_label(file->name);
    reader->crash = (gs_fuzzer_crash){.input = (const uint8_t *)reader->contents,
                                      .input_size = size,
                                      .status = was_ended_early ? GS_STEP_ASSUMED_TIMEOUT : GS_STEP_FINDING,
                                      .variant = reader->default_variant,
                                      .label = reader->label};
}

static uint64_t hash_input(const gs_fuzzer_crash *crash) {
    return gs_hash_bytes(0, crash->input, crash->input_size);
}

/* An assumed timeout may be discarded, so it does not stand for a crash on the same input. */
static bool is_duplicate(const gs_crash_reader *reader, const gs_fuzzer_crash *crash) {
    uint32_t earlier_status = gs_map_get(&reader->returned_inputs, hash_input(crash));
    if (earlier_status == GS_ABSENT)
        return false;
    return crash->status == GS_STEP_ASSUMED_TIMEOUT ||
           (!crash->is_label_exact && earlier_status != GS_STEP_ASSUMED_TIMEOUT);
}

/* Loads file into reader->crash. Returns false if it has no crash to return now. */
static bool load_file(gs_crash_reader *reader, const crash_file *file) {
    g_autofree char *path = g_build_filename(file->directory->path, file->name, nullptr);
    bool is_record = file->directory->kind == DIRECTORY_RECORDS;
    bool is_in_flight_record = is_record && g_str_has_prefix(file->name, GS_IN_FLIGHT_RECORD_PREFIX);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    if (is_record ? is_in_flight_record && is_locked(path) : is_being_written(path)) {
        enqueue_file(&reader->incomplete_files, file->directory, file->name);
        return false;
    }
    size_t size = 0;
    g_clear_pointer(&reader->contents, g_free);
    if (!g_file_get_contents(path, &reader->contents, &size, nullptr) || size == 0)
        return false;
    if (!is_record)
        describe_saved_file(reader, file, size);
    else if (!parse_record(reader->contents, size, &reader->crash))
        return false;
    reader->crash.is_label_exact = is_record && !is_in_flight_record;
    return !is_duplicate(reader, &reader->crash);
}

/* Loads the next unread crash. Returns the queue whose head is its file, or nullptr if there is none. */
static GQueue *load_next_crash(gs_crash_reader *reader) {
    GQueue *queues[] = {&reader->records, &reader->saved_files};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        for (; !g_queue_is_empty(queues[i]); g_free(g_queue_pop_head(queues[i])))
            if (load_file(reader, g_queue_peek_head(queues[i])))
                return queues[i];
    return nullptr;
}

bool gs_crash_reader_scan(gs_crash_reader *reader) {
    while (!g_queue_is_empty(&reader->incomplete_files))
        g_queue_push_tail(&reader->saved_files, g_queue_pop_head(&reader->incomplete_files));
    for (guint i = 0; i < reader->fuzzer_directories->len; i++)
        list_directory(reader, reader->fuzzer_directories->pdata[i]);
    /* A driver writes its record before the fuzzer saves the input, so this order never lists a saved file
     * without its record. */
    list_directory(reader, reader->record_directory);
    return load_next_crash(reader) != nullptr;
}

bool gs_crash_reader_read_next(gs_crash_reader *reader, gs_fuzzer_crash *crash) {
    GQueue *queue = load_next_crash(reader);
    if (!queue)
        return false;
    g_free(g_queue_pop_head(queue));
    *crash = reader->crash;
    gs_map_put(&reader->returned_inputs, hash_input(crash), crash->status);
    return true;
}
