/* The learner's workers: local processes, or the other ranks under MPI. Their findings are recorded in the
 * learner's target. A counterexample counts only after that target reproduces it, except for the responses of
 * a black box, which are audited. */
#ifndef GS_ENGINE_PARALLEL_WORKER_POOL_H
#define GS_ENGINE_PARALLEL_WORKER_POOL_H

#include "engine/config.h"
#include "engine/parallel/message_channel.h"

#include <sys/types.h>

enum { GS_WORKER_SOCKET_FD = 3 }; /* the descriptor of `greystate worker` */

typedef struct gs_worker {
    gs_message_channel *channel;
    pid_t pid;            /* 0 under MPI */
    uint32_t query_index; /* the query in progress, or GS_ABSENT */
} gs_worker;

typedef struct gs_worker_pool {
    gs_engine_config config;
    gs_target *target; /* the learner's */
    bool is_exploring;
    size_t memory_limit_bytes; /* per worker */
    GS_VECTOR(gs_worker) workers;
    unsigned started_count;

    /* Received results, which the learner consumes. */
    gs_words counterexample_candidates, interesting_inputs;
    char *exit_label;                             /* how the first worker that died did so, or NULL */
    uint64_t reset_count, step_count, test_count; /* of explorers; queries are counted in `target` */

    GVariant *replica;
    gs_word word;
} gs_worker_pool;

/* Starts config->job_count workers, or one fewer if `is_exploring` or under MPI, where the learner is one of
 * the jobs. Reports failures through `target`. */
gs_worker_pool *gs_worker_pool_create(const gs_engine_config *config, gs_target *target, bool is_exploring,
                                      size_t memory_limit_bytes);
/* For a run under MPI that did not use the other ranks: they must still receive GS_MESSAGE_QUIT. */
gs_worker_pool *gs_worker_pool_create_idle(const gs_engine_config *config);
/* Ends the workers, and takes in their last messages. */
void gs_worker_pool_stop(gs_worker_pool *pool);
/* After gs_worker_pool_stop. */
void gs_worker_pool_destroy(gs_worker_pool *pool);

/* Processes pending messages, and restarts any worker that has exited. Returns the body of the next
 * GS_MESSAGE_RESPONSE and sets *query_index, or returns NULL if no message is pending. */
GVariant *gs_worker_pool_poll_response(gs_worker_pool *pool, uint32_t *query_index);
void gs_worker_pool_wait_for_io(gs_worker_pool *pool, int timeout_ms);
void gs_worker_pool_broadcast_model(gs_worker_pool *pool, const gs_mealy *hypothesis);
/* Sends an interesting input to the workers. */
void gs_worker_pool_broadcast_word(gs_worker_pool *pool, const gs_word *word);
/* Returns the resident memory of the local workers. */
uint64_t gs_worker_pool_get_resident_bytes(const gs_worker_pool *pool);
/* Returns the resident memory of process `pid`, excluding shared pages. */
uint64_t gs_read_resident_bytes(pid_t pid);

/* Pushes a wrapper onto the unwrapped pool->target, whose prefetch runs words in parallel on the workers. */
void gs_parallel_backend_push(gs_worker_pool *pool);

#endif
