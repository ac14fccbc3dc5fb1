/* File names and environment variables shared by the learner and the fuzzers. Depends only on libc. */
#ifndef GS_PLUGIN_SHARED_MODEL_PATHS_H
#define GS_PLUGIN_SHARED_MODEL_PATHS_H

#include <limits.h>

/* Relative to the target directory. */
#define GS_AFL_PROGRAM "afl"
#define GS_LIBFUZZER_PROGRAM "libfuzzer"
#define GS_SEEDS_DIRECTORY "seeds"
#define GS_TARGET_MODEL_FILE "target.guide" /* the declared inputs and the tokens */
#define GS_LEARNER_PATH_FILE "learner.path" /* path of the greystate that linked the drivers */

/* Relative to the run directory. */
#define GS_FUZZER_DIRECTORY "fuzzer"
#define GS_LEARNED_MODEL_FILE GS_FUZZER_DIRECTORY "/model.guide"    /* hypothesis and energies */
#define GS_IMPORT_QUEUE_FILE GS_FUZZER_DIRECTORY "/words.guide"     /* findings, interesting inputs */
#define GS_STATE_STATISTICS_FILE GS_FUZZER_DIRECTORY "/.statistics" /* see state_statistics.h */
#define GS_POOL_CONTROL_FILE GS_FUZZER_DIRECTORY "/runs"            /* optional; see pool_control.h */
#define GS_AFL_OUTPUT_DIRECTORY GS_FUZZER_DIRECTORY "/afl"
#define GS_LIBFUZZER_CORPUS_DIRECTORY GS_FUZZER_DIRECTORY "/corpus"
#define GS_LIBFUZZER_CRASH_DIRECTORY GS_FUZZER_DIRECTORY "/crashes"
/* Hidden, so that a command that reads a run directory as a corpus does not take the records for inputs. */
#define GS_CRASH_RECORD_DIRECTORY GS_FUZZER_DIRECTORY "/.crash-records"

#define GS_TARGET_VARIABLE "GREYSTATE_TARGET"
#define GS_RUN_VARIABLE "GREYSTATE_RUN"
#define GS_OPTIONS_VARIABLE "GREYSTATE_OPTIONS"
#define GS_NO_LEARNER_VARIABLE "GREYSTATE_NO_LEARNER"
#define GS_KEEP_GOING_VARIABLE "GREYSTATE_KEEP_GOING"
#define GS_COMPARISON_LOG_VARIABLE "GREYSTATE_COMPARISON_FD" /* from the plugin to DIR/afl */

typedef struct gs_path {
    char text[PATH_MAX];
} gs_path;

/* Returns an empty path, which names no file, if the result does not fit in PATH_MAX bytes. */
gs_path gs_path_join(const char *directory, const char *name);
/* Returns the directory that contains path. */
gs_path gs_path_get_parent(const char *path);
gs_path gs_path_make_absolute(const char *path);
/* Creates directory and its missing parents. */
bool gs_path_create_directories(const char *directory);

/* Returns the value of the environment variable name, or NULL if it is unset or empty. */
const char *gs_environment_get_variable(const char *name);
/* Returns true if the environment variable name is neither unset, empty nor "0". */
bool gs_environment_is_enabled(const char *name);

#endif
