/* Open MPI, behind a module that is loaded only under mpirun, so that nothing else depends on it. */
#ifndef GS_ENGINE_PARALLEL_MPI_TRANSPORT_H
#define GS_ENGINE_PARALLEL_MPI_TRANSPORT_H

#include <stddef.h>

#define GS_TRANSPORT_SYMBOL "gs_mpi_transport"

/* MPI's own error handler ends the job on any failure. */
typedef struct gs_transport {
    void (*initialize)(void);
    /* Never blocks. `bytes` must remain valid until `release` is called with `owner`. */
    void (*send)(int rank, const void *bytes, size_t size, void (*release)(void *), void *owner);
    /* Returns true and sets *size if a message from `rank` is pending. Also advances pending sends. */
    bool (*probe)(int rank, size_t *size);
    void (*receive)(int rank, void *bytes, size_t size);
    /* Waits for all pending sends to complete, and finalises MPI. */
    void (*finalize)(void);
} gs_transport;

#endif
