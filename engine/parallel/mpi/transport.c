#include "engine/parallel/mpi/transport.h"

#include <mpi.h>
#include <stdlib.h>

typedef struct pending_send {
    MPI_Request request;
    void (*release)(void *);
    void *owner;
    struct pending_send *next;
} pending_send;

static pending_send *pending_sends;

static void initialize_mpi(void) {
    MPI_Init(nullptr, nullptr);
}

static void release_completed_sends(void) {
    for (pending_send **link = &pending_sends; *link;) {
        pending_send *message = *link;
        int is_complete = 0;
        MPI_Test(&message->request, &is_complete, MPI_STATUS_IGNORE);
        if (is_complete) {
            *link = message->next;
            message->release(message->owner);
            free(message);
        } else {
            link = &message->next;
        }
    }
}

static void send_bytes(int rank, const void *bytes, size_t size, void (*release)(void *), void *owner) {
    pending_send *message = malloc(sizeof *message);
    if (!message)
        abort();
    *message = (pending_send){.release = release, .owner = owner, .next = pending_sends};
    pending_sends = message;
    MPI_Isend(bytes, (int)size, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &message->request);
    release_completed_sends();
} /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test completes the request */

static bool probe_message(int rank, size_t *size) {
    release_completed_sends();
    MPI_Status status;
    int has_message = 0, byte_count = 0;
    MPI_Iprobe(rank, 0, MPI_COMM_WORLD, &has_message, &status);
    if (has_message)
        MPI_Get_count(&status, MPI_BYTE, &byte_count);
    *size = (size_t)byte_count;
    return has_message;
}

static void receive_bytes(int rank, void *bytes, size_t size) {
    MPI_Recv(bytes, (int)size, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void finalize_mpi(void) {
    while (pending_sends)
        release_completed_sends();
    MPI_Finalize();
}

__attribute__((visibility("default"))) const gs_transport gs_mpi_transport = {
    initialize_mpi, send_bytes, probe_message, receive_bytes, finalize_mpi};
