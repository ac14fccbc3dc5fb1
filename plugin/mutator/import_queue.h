/* Imports the learner's findings and interesting inputs into the fuzzer as mutants. This is immediate,
 * whereas the fuzzer's own import mechanisms take minutes and skip crashes. Depends only on libc. */
#ifndef GS_PLUGIN_MUTATOR_IMPORT_QUEUE_H
#define GS_PLUGIN_MUTATOR_IMPORT_QUEUE_H

#include "plugin/shared_model/model_reader.h"

typedef struct gs_import_queue {
    gs_file_watcher watcher;
    gs_shared_model file;
    uint32_t finding_index, interesting_input_index; /* next entries to import */
    uint64_t imported_finding_serial; /* findings up to this serial number came from earlier files */
    uint64_t max_finding_serial, max_interesting_input_serial; /* among the imported entries */
    uint64_t retry_time_ms, retry_delay_ms;
    unsigned poll_count;
} gs_import_queue;

/* run_directory may be NULL. */
void gs_import_queue_open(gs_import_queue *queue, const char *run_directory);
/* Copies the next due input to output and returns its size, or 0 if none is due. Sets *operator_name to
 * "finding" or "discovery". */
size_t gs_import_queue_pop_input(gs_import_queue *queue, uint8_t *output, size_t capacity,
                                 const char **operator_name);
void gs_import_queue_close(gs_import_queue *queue);

#endif
