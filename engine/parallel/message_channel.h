/* A message channel between two processes, over a socket or MPI. Sending never blocks, so two busy endpoints
 * cannot deadlock. */
#ifndef GS_ENGINE_PARALLEL_MESSAGE_CHANNEL_H
#define GS_ENGINE_PARALLEL_MESSAGE_CHANNEL_H

#include "base/libc/fault.h"

#include <glib.h>

typedef enum gs_message_type {
    /* Learner to supervisor. */
    GS_MESSAGE_REPORT,       /* s: JSON with the keys of the report that have changed */
    GS_MESSAGE_MODEL,        /* a machine; also learner to worker, as the replica */
    GS_MESSAGE_STOP_FUZZERS, /* b; the supervisor answers with the same once they have stopped */
    GS_MESSAGE_RESTART,      /* s: why the run must go on with a new process for every word */
                             /* Learner to worker. */
    GS_MESSAGE_SETUP,        /* a{sv}: see worker.c */
    GS_MESSAGE_QUERY,        /* a word */
    GS_MESSAGE_QUIT,         /* b; the worker answers with the same */
    /* Worker to learner. */
    GS_MESSAGE_RESPONSE,                 /* (asyt): the outputs, and the status and location of the last */
    GS_MESSAGE_COUNTEREXAMPLE_CANDIDATE, /* a word that refutes the replica */
    GS_MESSAGE_FINDING,                  /* see gs_serialize_finding */
    GS_MESSAGE_INCONSISTENCY,            /* a word that gave two different outputs */
    GS_MESSAGE_PROGRESS,                 /* (ttt): resets, steps and tests since the last such message */
    GS_MESSAGE_WORKER_FAILURE,           /* s */
    /* Both directions. */
    GS_MESSAGE_INTERESTING_INPUT, /* a word to add to the seeds of the receiver */
} gs_message_type;

typedef struct gs_message_channel gs_message_channel;

/* Takes ownership of `socket_fd`. */
gs_message_channel *gs_message_channel_create_for_socket(int socket_fd);
/* Requires gs_mpi_initialize. */
gs_message_channel *gs_message_channel_create_for_rank(unsigned rank);
void gs_message_channel_destroy(gs_message_channel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_message_channel, gs_message_channel_destroy)

/* Consumes `body` if it is a floating reference. */
void gs_message_channel_send(gs_message_channel *channel, gs_message_type type, GVariant *body);
/* Returns the body of the next message, which the caller unrefs, or NULL if none is pending. Also advances
 * pending sends. */
GVariant *gs_message_channel_receive(gs_message_channel *channel, gs_message_type *type);
/* Returns true if the peer has disconnected. Earlier messages may still be pending. */
bool gs_message_channel_is_closed(const gs_message_channel *channel);
/* Returns the number of unsent bytes. */
size_t gs_message_channel_get_backlog_bytes(const gs_message_channel *channel);
/* Waits until one of `channels` may be ready for I/O, or for `timeout_ms`. */
void gs_message_channel_wait_any(gs_message_channel *const *channels, size_t channel_count, int timeout_ms);
/* Waits until all bytes are sent, or the peer has disconnected. */
void gs_message_channel_flush(gs_message_channel *channel);

/* Reads *rank and *rank_count from the launcher's environment variables: 0 and 1 without a launcher. */
void gs_mpi_get_rank(unsigned *rank, unsigned *rank_count);
bool gs_mpi_initialize(gs_fault *fault);
void gs_mpi_finalize(void);

#endif
