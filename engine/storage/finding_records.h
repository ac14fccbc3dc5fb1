/* Findings as records of the journal. */
#ifndef GS_ENGINE_STORAGE_FINDING_RECORDS_H
#define GS_ENGINE_STORAGE_FINDING_RECORDS_H

#include "engine/findings/finding_store.h"

/* Label, status, variant, location, seconds, source location, report, shortest word, whether it is confirmed,
 * confirmed word, its outputs, and merged index. */
#define GS_FINDING_RECORD_TYPE "(syytdmsmsasbasasu)"

/* These return floating references. */
GVariant *gs_serialize_finding_record(const gs_finding_store *store, const gs_finding_record *record);
GVariant *gs_migrate_format_1_finding(GVariant *record);

/* A run lasts less than a thousand years. False for NaN. */
static inline bool gs_is_valid_elapsed_time(double elapsed_s) {
    return elapsed_s >= 0 && elapsed_s < 3e10;
}

/* Returns false if the record is not valid. */
[[nodiscard]] bool gs_restore_finding_record(gs_finding_store *store, GVariant *variant);

#endif
