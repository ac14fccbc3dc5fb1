/* The SQLite database under the journal: one table of records, each a GVariant whose type follows from its
 * kind. The records of a kind form an array, and each commit stores a checksum of every array.
 *
 * The first error is kept, and every later operation does nothing. gs_record_table_check reports it. */
#ifndef GS_ENGINE_STORAGE_RECORD_TABLE_H
#define GS_ENGINE_STORAGE_RECORD_TABLE_H

#include "base/cancellation.h"
#include "base/libc/fault.h"

#define GS_JOURNAL_FILE "journal.sqlite"

/* Format 2 added evidence. Format 3 added the checksums and the declared inputs. */
enum { GS_JOURNAL_FORMAT = 3 };

/* These values are part of the file format. */
typedef enum gs_record_kind {
    GS_RECORD_COUNTEREXAMPLE,
    GS_RECORD_INTERESTING_INPUT,
    GS_RECORD_IDENTITY,
    GS_RECORD_EXTENSION,
    GS_RECORD_OUTPUT,
    GS_RECORD_NODES,
    GS_RECORD_FORMAT_1_FINDING,
    GS_RECORD_COUNTS,
    GS_RECORD_FINDING,
    GS_RECORD_EVIDENCE,
    GS_RECORD_MODEL_DIGESTS,
    GS_RECORD_DECLARED_INPUTS,
    GS_RECORD_STALE_FINDING,
    GS_RECORD_RESPONSE_FORMAT,
    GS_RECORD_CHECKSUMS,
    GS_RECORD_KIND_COUNT
} gs_record_kind;

typedef struct gs_record_table gs_record_table;

/* Opens or creates the table in `run_directory`, or in memory if that is NULL, and verifies its checksums.
 * `cancellation` ends a wait for the disk, and must outlive the table. */
gs_record_table *gs_record_table_open(const char *run_directory, const gs_cancellation *cancellation);
void gs_record_table_close(gs_record_table *table);
/* The format that the table had when it was opened, or 0 if it is new. */
int gs_record_table_get_format(const gs_record_table *table);
/* Returns false, with the cause and the remedy, if any operation has failed. */
bool gs_record_table_check(const gs_record_table *table, gs_fault *fault);
/* Fails the table as corrupt, because of a record of `kind`. */
void gs_record_table_reject(gs_record_table *table, gs_record_kind kind);

/* Returns the records of `kind`, in order, or none after an error. */
GPtrArray *gs_record_table_load(gs_record_table *table, gs_record_kind kind);
/* Returns the record of a kind that has at most one, or NULL. */
GVariant *gs_record_table_load_single(gs_record_table *table, gs_record_kind kind);

/* These begin a transaction if there is none, and take a floating reference. `index` is at most the number of
 * records of the kind. */
void gs_record_table_put(gs_record_table *table, gs_record_kind kind, size_t index, GVariant *record);
void gs_record_table_append(gs_record_table *table, gs_record_kind kind, GVariant *record);
void gs_record_table_delete(gs_record_table *table, gs_record_kind kind);
/* Ends the transaction, and leaves the table in GS_JOURNAL_FORMAT. Never waits for the disk. */
void gs_record_table_commit(gs_record_table *table);
/* Moves the write-ahead log into the database if it has grown large. Waits for the disk until cancelled. */
void gs_record_table_checkpoint_if_due(gs_record_table *table);

#endif
