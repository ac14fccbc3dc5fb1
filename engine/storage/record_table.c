/* SQLite's own fsync calls cannot be cancelled, so they are turned off, and run_checkpoint orders the writes
 * instead. A commit only appends to the write-ahead log (WAL), whose frames have checksums, so a power
 * failure leaves a prefix of the commits. The database file is written only once the WAL is on the disk, and
 * the WAL is reused only once the database file is. */
#include "engine/storage/record_table.h"

#include "base/file_sync.h"
#include "base/hash.h"
#include "base/system_error.h"
#include "base/text.h"
#include "base/vector.h"
#include "engine/storage/finding_records.h"

#include <assert.h>
#include <errno.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHECKPOINT_FRAME_COUNT = 2000, /* pages in the WAL */
    CLOSE_TIMEOUT_US = 200'000,    /* for the last checkpoint of a run that has a deadline */
    FIRST_FORMAT_WITH_CHECKSUMS = 3,
};

static const struct {
    const char *type, *description;
} kinds[GS_RECORD_KIND_COUNT] = {
    [GS_RECORD_COUNTEREXAMPLE] = {"au", "counterexamples"},
    [GS_RECORD_INTERESTING_INPUT] = {"au", "interesting inputs"},
    [GS_RECORD_IDENTITY] = {"s", "the target's identity"},
    [GS_RECORD_EXTENSION] = {"s", "discovered inputs"},
    [GS_RECORD_OUTPUT] = {"s", "outputs"},
    [GS_RECORD_NODES] = {"au", "cached responses"},         /* the parent, input and output of each */
    [GS_RECORD_FORMAT_1_FINDING] = {"(stdas)", "findings"}, /* label, location, seconds, inputs */
    [GS_RECORD_COUNTS] = {"(dtt)", "counters"},             /* seconds, resets, steps */
    [GS_RECORD_FINDING] = {GS_FINDING_RECORD_TYPE, "findings"},
    [GS_RECORD_EVIDENCE] = {"(tibu)", "evidence"},         /* as gs_evidence */
    [GS_RECORD_MODEL_DIGESTS] = {"(tt)", "model digests"}, /* of the last model written, and the one before */
    [GS_RECORD_DECLARED_INPUTS] = {"a(smay)", "declared inputs"}, /* name, message */
    [GS_RECORD_STALE_FINDING] = {GS_FINDING_RECORD_TYPE, "findings"},
    [GS_RECORD_RESPONSE_FORMAT] = {"s", "the response format"},
    [GS_RECORD_CHECKSUMS] = {"at", "checksums"}, /* by kind */
};

struct gs_record_table {
    const char *run_directory;
    char *path;
    const gs_cancellation *cancellation;
    sqlite3 *database;
    sqlite3_stmt *insert_statement;
    int format;
    bool is_format_current;
    int wal_frame_count, checkpoint_frame_count;
    gs_fault fault;
    /* By kind: the hash of each record, and their sum. */
    GS_VECTOR(uint64_t) hashes[GS_RECORD_KIND_COUNT];
    uint64_t checksums[GS_RECORD_KIND_COUNT];
};

/* Errors */

static void report_corruption(gs_record_table *table, const char *cause) {
    g_autofree char *directory = gs_text_quote_argument(table->run_directory ? table->run_directory : ".");
    gs_fault_set(
        &table->fault,
        "%s is corrupt: %s\n  Restore it from a backup, or start a new run, which can use this one's "
        "findings:  --corpus %s/findings",
        table->path, cause, directory);
}

void gs_record_table_reject(gs_record_table *table, gs_record_kind kind) {
    g_autofree char *cause = g_strdup_printf("a record of %s is invalid or missing", kinds[kind].description);
    report_corruption(table, cause);
}

/* SQLite keeps errno only for CANTOPEN and IOERR. It opens a file that is not writable as read-only. */
static int get_system_error(const gs_record_table *table, int status) {
    if (status == SQLITE_READONLY || sqlite3_db_readonly(table->database, "main") == 1)
        return access(table->path, W_OK) == 0 && access(table->run_directory, W_OK) == 0 ? 0 : errno;
    int error = 0;
    if (status == SQLITE_CANTOPEN || status == SQLITE_IOERR)
        error = sqlite3_system_errno(table->database);
    return status == SQLITE_NOMEM ? ENOMEM : error;
}

static bool check_status(gs_record_table *table, int status) {
    if (gs_fault_is_set(&table->fault) || status == SQLITE_OK || status == SQLITE_DONE ||
        status == SQLITE_ROW)
        return !gs_fault_is_set(&table->fault);
    int error = get_system_error(table, status);
    const char *cause = sqlite3_errmsg(table->database);
    if (error)
        gs_fault_set_system_error(&table->fault, error, "cannot use %s", table->path);
    else if (status == SQLITE_BUSY)
        gs_fault_set(&table->fault,
                     "%s is locked by another process, such as an sqlite3 shell\n"
                     "  Close it there, and go on with --resume.",
                     table->path);
    else if (status == SQLITE_FULL || status == SQLITE_IOERR)
        gs_fault_set(&table->fault,
                     "cannot use %s: %s\n  The run is kept as it last was. Make room on the disk, and go on "
                     "with --resume.",
                     table->path, cause);
    else if (status == SQLITE_CANTOPEN)
        gs_fault_set(&table->fault, "cannot use %s: %s", table->path, cause);
    else /* the statements are constant, so any other error comes from the file */
        report_corruption(table, cause);
    return false;
}

bool gs_record_table_check(const gs_record_table *table, gs_fault *fault) {
    return !gs_fault_is_set(&table->fault) || gs_fault_set(fault, "%s", table->fault.text);
}

static bool execute_sql(gs_record_table *table, const char *sql) {
    return !gs_fault_is_set(&table->fault) &&
           check_status(table, sqlite3_exec(table->database, sql, nullptr, nullptr, nullptr));
}

/* Returns NULL after an error. */
static sqlite3_stmt *prepare_statement(gs_record_table *table, const char *sql) {
    sqlite3_stmt *statement = nullptr;
    if (!gs_fault_is_set(&table->fault))
        check_status(table, sqlite3_prepare_v2(table->database, sql, -1, &statement, nullptr));
    return statement;
}

static bool fetch_row(gs_record_table *table, sqlite3_stmt *statement) {
    int status = statement ? sqlite3_step(statement) : SQLITE_DONE;
    return check_status(table, status) && status == SQLITE_ROW;
}

/* Reading */

static sqlite3_stmt *select_records(gs_record_table *table, gs_record_kind kind) {
    sqlite3_stmt *statement =
        prepare_statement(table, "SELECT body, key FROM records WHERE kind = ? ORDER BY key, rowid");
    if (statement)
        sqlite3_bind_int(statement, 1, (int)kind);
    return statement;
}

GPtrArray *gs_record_table_load(gs_record_table *table, gs_record_kind kind) {
    GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
    sqlite3_stmt *statement = select_records(table, kind);
    while (fetch_row(table, statement)) {
        const void *body = sqlite3_column_blob(statement, 0);
        g_autoptr(GBytes) bytes = g_bytes_new(body, (gsize)sqlite3_column_bytes(statement, 0));
        GVariant *record = g_variant_new_from_bytes(G_VARIANT_TYPE(kinds[kind].type), bytes, FALSE);
        g_ptr_array_add(records, g_variant_ref_sink(record));
        /* GLib replaces a value of a fixed-size type with zeros if it has another size. */
        if (!g_variant_is_normal_form(record) || g_variant_get_size(record) != g_bytes_get_size(bytes))
            gs_record_table_reject(table, kind);
    }
    sqlite3_finalize(statement);
    if (gs_fault_is_set(&table->fault))
        g_ptr_array_set_size(records, 0);
    return records;
}

GVariant *gs_record_table_load_single(gs_record_table *table, gs_record_kind kind) {
    g_autoptr(GPtrArray) records = gs_record_table_load(table, kind);
    if (records->len > 1)
        gs_record_table_reject(table, kind);
    return records->len == 1 ? g_variant_ref(records->pdata[0]) : nullptr;
}

/* Checksums */

static void update_checksum(gs_record_table *table, gs_record_kind kind, size_t index, const void *body,
                            size_t size) {
    assert(index <= table->hashes[kind].count);
    if (index == table->hashes[kind].count)
        gs_push(table->hashes[kind], 0);
    uint64_t hash = gs_hash_bytes(index, body, size);
    table->checksums[kind] += hash - table->hashes[kind].at[index];
    table->hashes[kind].at[index] = hash;
}

static void compute_checksum(gs_record_table *table, gs_record_kind kind) {
    sqlite3_stmt *statement = select_records(table, kind);
    for (size_t index = 0; fetch_row(table, statement); index++) {
        const void *body = sqlite3_column_blob(statement, 0);
        update_checksum(table, kind, index, body, (size_t)sqlite3_column_bytes(statement, 0));
        if (sqlite3_column_type(statement, 1) != SQLITE_NULL &&
            sqlite3_column_int64(statement, 1) != (sqlite3_int64)index)
            gs_record_table_reject(table, kind);
    }
    sqlite3_finalize(statement);
}

static void verify_checksums(gs_record_table *table) {
    g_autoptr(GVariant) record = gs_record_table_load_single(table, GS_RECORD_CHECKSUMS);
    gsize count = 0;
    const uint64_t *expected = record ? g_variant_get_fixed_array(record, &count, sizeof *expected) : nullptr;
    if (record ? count != GS_RECORD_CHECKSUMS : table->format >= FIRST_FORMAT_WITH_CHECKSUMS)
        gs_record_table_reject(table, GS_RECORD_CHECKSUMS);
    for (gs_record_kind kind = 0; kind < GS_RECORD_KIND_COUNT; kind++) {
        compute_checksum(table, kind);
        if (kind < MIN(count, GS_RECORD_CHECKSUMS) && expected[kind] != table->checksums[kind])
            gs_record_table_reject(table, kind);
    }
}

/* Writing */

static bool begin_transaction(gs_record_table *table) {
    return !gs_fault_is_set(&table->fault) &&
           (!sqlite3_get_autocommit(table->database) || execute_sql(table, "BEGIN"));
}

/* An appended record has no key, as in format 1, and its rowid gives its index. */
static void insert_record(gs_record_table *table, gs_record_kind kind, size_t index, bool has_key,
                          GVariant *record) {
    g_autoptr(GVariant) owned_record = g_variant_ref_sink(record);
    assert(g_variant_is_of_type(record, G_VARIANT_TYPE(kinds[kind].type)));
    if (!begin_transaction(table))
        return;
    sqlite3_stmt *statement = table->insert_statement;
    const void *body = g_variant_get_data(record);
    update_checksum(table, kind, index, body, g_variant_get_size(record));
    sqlite3_bind_int(statement, 1, (int)kind);
    if (has_key)
        sqlite3_bind_int64(statement, 2, (sqlite3_int64)index);
    else
        sqlite3_bind_null(statement, 2);
    sqlite3_bind_blob64(statement, 3, body, g_variant_get_size(record), SQLITE_STATIC);
    check_status(table, sqlite3_step(statement));
    sqlite3_reset(statement);
}

void gs_record_table_put(gs_record_table *table, gs_record_kind kind, size_t index, GVariant *record) {
    insert_record(table, kind, index, true, record);
}

void gs_record_table_append(gs_record_table *table, gs_record_kind kind, GVariant *record) {
    insert_record(table, kind, table->hashes[kind].count, false, record);
}

void gs_record_table_delete(gs_record_table *table, gs_record_kind kind) {
    g_autofree char *sql = g_strdup_printf("DELETE FROM records WHERE kind = %d", kind);
    if (begin_transaction(table))
        execute_sql(table, sql);
    table->hashes[kind].count = table->checksums[kind] = 0;
}

void gs_record_table_commit(gs_record_table *table) {
    gs_record_table_put(table, GS_RECORD_CHECKSUMS, 0,
                        g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, table->checksums,
                                                  GS_RECORD_CHECKSUMS, sizeof *table->checksums));
    if (!table->is_format_current) {
        g_autofree char *sql = g_strdup_printf("PRAGMA user_version = %d", GS_JOURNAL_FORMAT);
        table->is_format_current = execute_sql(table, sql);
    }
    execute_sql(table, "COMMIT");
}

/* The connection */

static int store_frame_count(void *table, sqlite3 *, const char *, int frame_count) {
    ((gs_record_table *)table)->wal_frame_count = frame_count;
    return SQLITE_OK;
}

static int read_format(gs_record_table *table) {
    sqlite3_stmt *statement = prepare_statement(table, "PRAGMA user_version");
    int format = fetch_row(table, statement) ? sqlite3_column_int(statement, 0) : 0;
    sqlite3_finalize(statement);
    if (format > GS_JOURNAL_FORMAT)
        gs_fault_set(&table->fault, "%s has format %d, from a later greystate: this one reads format %d",
                     table->run_directory, format, GS_JOURNAL_FORMAT);
    return format;
}

/* Returns the format. */
static int open_database(gs_record_table *table) {
    if (!check_status(table, sqlite3_open(table->path, &table->database)))
        return 0;
    sqlite3_db_config(table->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    sqlite3_wal_hook(table->database, store_frame_count, table); /* replaces the automatic checkpoints */
    execute_sql(table, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF");
    int format = read_format(table);
    execute_sql(table, "PRAGMA journal_mode = WAL");
    if (format == 0)
        execute_sql(table, "CREATE TABLE IF NOT EXISTS records "
                           "(kind INTEGER, key INTEGER, body BLOB, UNIQUE (kind, key))");
    table->insert_statement = prepare_statement(table, "INSERT OR REPLACE INTO records VALUES (?, ?, ?)");
    return format;
}

static void close_database(gs_record_table *table) {
    g_clear_pointer(&table->insert_statement, sqlite3_finalize);
    g_clear_pointer(&table->database, sqlite3_close);
}

gs_record_table *gs_record_table_open(const char *run_directory, const gs_cancellation *cancellation) {
    gs_record_table *table = g_new(gs_record_table, 1);
    /* The path is absolute, since SQLite reads "file:" as a URI. */
    g_autofree char *current_directory = g_get_current_dir();
    *table = (gs_record_table){
        .run_directory = run_directory,
        .path = run_directory ? g_build_filename(g_path_is_absolute(run_directory) ? "" : current_directory,
                                                 run_directory, GS_JOURNAL_FILE, nullptr)
                              : g_strdup(":memory:"),
        .cancellation = cancellation,
        .checkpoint_frame_count = CHECKPOINT_FRAME_COUNT};
    table->format = open_database(table);
    verify_checksums(table);
    /* The first commit stores the identity and the format. */
    if (table->hashes[GS_RECORD_IDENTITY].count != (table->format != 0))
        gs_record_table_reject(table, GS_RECORD_IDENTITY);
    return table;
}

int gs_record_table_get_format(const gs_record_table *table) {
    return table->format;
}

static const char *get_wal_path(const gs_record_table *table) {
    return sqlite3_filename_wal(sqlite3_db_filename(table->database, nullptr));
}

/* Returns true if the WAL is no longer needed. */
static bool run_checkpoint(gs_record_table *table, const gs_cancellation *cancellation) {
    const char *wal_path = get_wal_path(table);
    g_autofree char *directory = g_path_get_dirname(wal_path);
    return gs_sync_files((const char *[]){table->path, wal_path, directory, nullptr}, cancellation) &&
           sqlite3_wal_checkpoint(table->database, nullptr) == SQLITE_OK &&
           gs_sync_files((const char *[]){table->path, nullptr}, cancellation);
}

void gs_record_table_checkpoint_if_due(gs_record_table *table) {
    if (table->wal_frame_count < table->checkpoint_frame_count || gs_fault_is_set(&table->fault) ||
        !sqlite3_get_autocommit(table->database))
        return;
    /* After a truncation new frames go to new blocks, so no part of the old WAL can survive among them. */
    if (run_checkpoint(table, table->cancellation) &&
        sqlite3_wal_checkpoint_v2(table->database, nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr) ==
            SQLITE_OK) {
        table->wal_frame_count = 0;
    } else { /* this connection might overwrite the WAL, and a new one appends to it */
        close_database(table);
        open_database(table);
    }
    table->checkpoint_frame_count = table->wal_frame_count + CHECKPOINT_FRAME_COUNT;
}

/* A WAL that stays is part of the database, as after SIGKILL. */
static bool can_remove_wal(gs_record_table *table) {
    struct stat status;
    if (!table->run_directory || !table->insert_statement || stat(get_wal_path(table), &status) != 0)
        return false;
    gs_cancellation cancellation = *table->cancellation;
    if (cancellation.deadline_us)
        cancellation.deadline_us = g_get_monotonic_time() + CLOSE_TIMEOUT_US;
    return status.st_size == 0 || run_checkpoint(table, &cancellation);
}

void gs_record_table_close(gs_record_table *table) {
    if (can_remove_wal(table))
        sqlite3_db_config(table->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
    close_database(table);
    for (size_t i = 0; i < G_N_ELEMENTS(table->hashes); i++)
        gs_release(table->hashes[i]);
    g_free(table->path);
    g_free(table);
}
