/* The fuzzer processes that `greystate learn` starts, monitors and stops. Their files are in RUN/fuzzer. */
#ifndef GS_PLUGIN_FUZZER_POOL_H
#define GS_PLUGIN_FUZZER_POOL_H

#include "base/libc/fault.h"

#include <glib.h>

typedef enum gs_fuzzer_kind { GS_FUZZER_AFL, GS_FUZZER_LIBFUZZER } gs_fuzzer_kind;

typedef struct gs_fuzzer_pool_options {
    gs_fuzzer_kind kind;
    const char *target_directory; /* output of `build`; missing drivers are linked */
    const char *run_directory;    /* an existing campaign in it is resumed */
    unsigned instance_count;      /* at least 1 */
    int niceness;                 /* added to the niceness of the caller */
    uint64_t seed;
    double timeout_s; /* per step; 0 for the default */
} gs_fuzzer_pool_options;

typedef struct gs_fuzzer_pool_status {
    unsigned running_count;
    uint64_t execution_count; /* since gs_fuzzer_pool_start */
    uint64_t corpus_entry_count;
    const char *failure_message; /* of the first instance that exited, or nullptr; owned by the pool */
} gs_fuzzer_pool_status;

typedef struct gs_fuzzer_pool gs_fuzzer_pool;

/* Starts no process and writes no file. Fails with installation instructions if the fuzzer is missing. */
gs_fuzzer_pool *gs_fuzzer_pool_create(const gs_fuzzer_pool_options *options, gs_fault *fault);
/* Returns the corpus directory that the learner watches, in the fuzz encoding. It exists after
 * gs_fuzzer_pool_create_directories. */
const char *gs_fuzzer_pool_get_corpus_directory(const gs_fuzzer_pool *pool);
bool gs_fuzzer_pool_create_directories(gs_fuzzer_pool *pool, gs_fault *fault);
/* Call at any time after gs_fuzzer_pool_create_directories; a very short run may omit the call. Each instance
 * has its own process group, and terminates when the calling thread does, for any reason. The caller must not
 * reap the instances, as waitpid(-1) would. */
bool gs_fuzzer_pool_start(gs_fuzzer_pool *pool, gs_fault *fault);
/* Never blocks. Also advances a shutdown that gs_fuzzer_pool_request_stop has begun. */
gs_fuzzer_pool_status gs_fuzzer_pool_poll_status(gs_fuzzer_pool *pool);
/* Begins the shutdown, and does not block. It is complete once gs_fuzzer_pool_poll_status returns a
 * running_count of 0. May be called repeatedly. */
void gs_fuzzer_pool_request_stop(gs_fuzzer_pool *pool);
/* Terminates and reaps the instances, within about 0.2 s. A gs_crash_reader then finds every crash that they
 * saw, and the campaign can be resumed. gs_fuzzer_pool_poll_status still returns the final counts. */
void gs_fuzzer_pool_stop(gs_fuzzer_pool *pool);
/* Also stops the instances. pool may be nullptr. */
void gs_fuzzer_pool_destroy(gs_fuzzer_pool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_fuzzer_pool, gs_fuzzer_pool_destroy)

#endif
