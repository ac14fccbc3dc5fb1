#include "plugin/shared_model/model_reader.h"

#include "base/libc/random.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

enum { POLL_INTERVAL_MS = 50 };

uint64_t gs_get_coarse_time_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* A missing file counts as unchanged. */
static uint64_t get_file_version(const gs_file_watcher *watcher) {
    struct stat status;
    if (stat(watcher->path.text, &status) != 0)
        return watcher->version;
    return gs_hash_combine(gs_hash_combine(status.st_ino, (uint64_t)status.st_mtim.tv_sec),
                           (uint64_t)status.st_mtim.tv_nsec);
}

bool gs_file_watcher_has_changed(gs_file_watcher *watcher) {
    uint64_t now_ms = gs_get_coarse_time_ms();
    if (now_ms < watcher->next_poll_time_ms)
        return false;
    watcher->next_poll_time_ms = now_ms + POLL_INTERVAL_MS;
    return get_file_version(watcher) != watcher->version;
}

bool gs_file_watcher_open_model(gs_file_watcher *watcher, gs_shared_model *model) {
    gs_fault ignored_fault = {};
    watcher->version = get_file_version(watcher);
    return gs_shared_model_open(model, watcher->path.text, &ignored_fault);
}

static bool has_machine(const gs_shared_model *model) {
    return model->header.declared_input_count && model->header.state_count && model->header.sample_count;
}

bool gs_model_reader_open(gs_model_reader *reader, const char *target_directory, const char *run_directory,
                          gs_fault *fault) {
    *reader = (gs_model_reader){.model = &reader->target_model};
    gs_path path = gs_path_join(target_directory, GS_TARGET_MODEL_FILE);
    gs_fault cause = {};
    if (!gs_shared_model_open(&reader->target_model, path.text, &cause))
        return gs_fault_set(fault, "%s\n  Make the target's directory with: greystate build SOURCE -o DIR",
                            cause.text);
    uint32_t declared_input_count = reader->target_model.header.declared_input_count;
    reader->has_payload =
        has_machine(&reader->target_model) ? calloc(declared_input_count, sizeof(bool)) : nullptr;
    if (!reader->has_payload) {
        gs_model_reader_close(reader);
        return gs_fault_set(fault, "%s describes no target: build the target again", path.text);
    }
    for (uint32_t input = 0; input < declared_input_count; input++)
        reader->has_payload[input] = reader->target_model.messages[input].size != GS_SHARED_MODEL_NONE;
    gs_codec_init(&reader->codec, declared_input_count, reader->has_payload);
    if (run_directory) {
        reader->watcher.path = gs_path_join(run_directory, GS_LEARNED_MODEL_FILE);
        reader->statistics_path = gs_path_join(run_directory, GS_STATE_STATISTICS_FILE);
    }
    gs_model_reader_reload(reader);
    return true;
}

void gs_model_reader_reload(gs_model_reader *reader) {
    gs_shared_model model;
    if (!gs_file_watcher_open_model(&reader->watcher, &model))
        return;
    if (!has_machine(&model) ||
        model.header.declared_input_count != reader->target_model.header.declared_input_count) {
        gs_shared_model_close(&model);
        return;
    }
    gs_shared_model_close(&reader->learned_model);
    reader->learned_model = model;
    reader->model = &reader->learned_model;
    /* The model may come from a new learner, which has its own file. */
    gs_state_statistics_unmap(reader->statistics);
    reader->statistics = gs_state_statistics_map(reader->statistics_path.text, false);
}

void gs_model_reader_close(gs_model_reader *reader) {
    gs_shared_model_close(&reader->target_model);
    gs_shared_model_close(&reader->learned_model);
    gs_state_statistics_unmap(reader->statistics);
    reader->statistics = nullptr;
    free(reader->has_payload);
    reader->has_payload = nullptr;
}
