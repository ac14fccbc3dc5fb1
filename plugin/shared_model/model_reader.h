/* Reads the shared model files of a run, which may be created, replaced or removed at any time. Depends only
 * on libc. */
#ifndef GS_PLUGIN_SHARED_MODEL_MODEL_READER_H
#define GS_PLUGIN_SHARED_MODEL_MODEL_READER_H

#include "plugin/shared_model/paths.h"
#include "plugin/shared_model/shared_model_file.h"
#include "plugin/shared_model/state_statistics.h"

/* Reads a monotonic clock that is cheap enough to read once per execution. */
uint64_t gs_get_coarse_time_ms(void);

/* Detects that a file was replaced. Initialize with {0} and set path; an empty path never reports a
 * change. */
typedef struct gs_file_watcher {
    gs_path path;
    uint64_t version, next_poll_time_ms;
} gs_file_watcher;

/* Returns true if the file has a version that gs_file_watcher_open_model has not seen. Calls stat at most
 * once per poll interval. */
bool gs_file_watcher_has_changed(gs_file_watcher *watcher);
/* Opens the current version of the file into model. Returns false if it is missing or corrupt. */
bool gs_file_watcher_open_model(gs_file_watcher *watcher, gs_shared_model *model);

/* The description of the target and the latest learned model, for use inside a fuzzer. */
typedef struct gs_model_reader {
    gs_shared_model target_model;
    /* The latest learned model. Until one exists, target_model: a single state with any output. */
    const gs_shared_model *model;
    gs_state_statistics *statistics; /* NULL while there is no learned model */
    gs_file_watcher watcher;
    gs_codec codec;

    /* Private. */
    gs_shared_model learned_model;
    gs_path statistics_path;
    bool *has_payload;
} gs_model_reader;

/* run_directory may be NULL. reader points into itself, so it must not be moved. */
bool gs_model_reader_open(gs_model_reader *reader, const char *target_directory, const char *run_directory,
                          gs_fault *fault);
/* Loads the latest model if it is compatible with the target. A model stays valid after its file is
 * removed. */
void gs_model_reader_reload(gs_model_reader *reader);
void gs_model_reader_close(gs_model_reader *reader);

#endif
