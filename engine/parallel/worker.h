/* A worker: a process with its own target instance. It explores on a replica of the hypothesis, or answers
 * queries for a black box. Only words are exchanged, so it may run on another host. */
#ifndef GS_ENGINE_PARALLEL_WORKER_H
#define GS_ENGINE_PARALLEL_WORKER_H

#include "engine/config.h"
#include "engine/parallel/message_channel.h"

/* Returns the body of GS_MESSAGE_SETUP, or NULL on failure. With config->use_mpi it includes the target's
 * files. */
GVariant *gs_worker_build_setup_message(const gs_engine_config *config, bool is_exploring, uint64_t seed,
                                        size_t memory_limit_bytes, gs_fault *fault);
/* Handles messages until the learner sends GS_MESSAGE_QUIT or disconnects. Failures are sent to the learner,
 * which reports them. */
void gs_worker_run_loop(gs_message_channel *learner_channel);

#endif
