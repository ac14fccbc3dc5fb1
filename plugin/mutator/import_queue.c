#include "plugin/mutator/import_queue.h"

#include <string.h>

enum {
    INTERESTING_INPUT_PERIOD = 4, /* at most one execution in this many */
    /* A fuzzer discards a run that times out under load, so findings are retried with exponential backoff. */
    INITIAL_RETRY_DELAY_MS = 2000,
};

static void schedule_retry(gs_import_queue *queue, uint64_t delay_ms) {
    queue->retry_delay_ms = delay_ms;
    queue->retry_time_ms = gs_get_coarse_time_ms() + delay_ms;
}

void gs_import_queue_open(gs_import_queue *queue, const char *run_directory) {
    *queue = (gs_import_queue){};
    if (run_directory)
        queue->watcher.path = gs_path_join(run_directory, GS_IMPORT_QUEUE_FILE);
}

/* Call only between two passes over the findings. */
static void refresh_queue(gs_import_queue *queue) {
    gs_shared_model file;
    if (gs_file_watcher_has_changed(&queue->watcher) && gs_file_watcher_open_model(&queue->watcher, &file)) {
        gs_shared_model_close(&queue->file);
        queue->file = file;
        queue->finding_index = queue->interesting_input_index = 0;
        queue->imported_finding_serial = queue->max_finding_serial;
    } else if (queue->finding_index && gs_get_coarse_time_ms() >= queue->retry_time_ms) {
        queue->finding_index = 0;
        queue->imported_finding_serial = 0;
        schedule_retry(queue, 2 * queue->retry_delay_ms);
    }
}

static size_t copy_blob(const gs_import_queue *queue, gs_shared_model_blob blob, uint8_t *output) {
    memcpy(output, queue->file.blob_data + blob.offset, blob.size);
    return blob.size;
}

size_t gs_import_queue_pop_input(gs_import_queue *queue, uint8_t *output, size_t capacity,
                                 const char **operator_name) {
    if (queue->finding_index == queue->file.header.finding_count)
        refresh_queue(queue);
    while (queue->finding_index < queue->file.header.finding_count) {
        gs_shared_model_blob blob = queue->file.findings[queue->finding_index++];
        if (blob.tag > queue->max_finding_serial) {
            queue->max_finding_serial = blob.tag;
            schedule_retry(queue, INITIAL_RETRY_DELAY_MS);
        }
        if (blob.tag > queue->imported_finding_serial && blob.size <= capacity) {
            *operator_name = "finding";
            return copy_blob(queue, blob, output);
        }
    }
    if (++queue->poll_count % INTERESTING_INPUT_PERIOD)
        return 0;
    while (queue->interesting_input_index < queue->file.header.interesting_input_count) {
        gs_shared_model_blob blob = queue->file.interesting_inputs[queue->interesting_input_index++];
        if (blob.tag > queue->max_interesting_input_serial && blob.size <= capacity) {
            queue->max_interesting_input_serial = blob.tag;
            *operator_name = "discovery";
            return copy_blob(queue, blob, output);
        }
    }
    return 0;
}

void gs_import_queue_close(gs_import_queue *queue) {
    gs_shared_model_close(&queue->file);
}
