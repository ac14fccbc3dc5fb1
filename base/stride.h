/* Stride scheduling (Waldspurger and Weihl): clients share work in proportion to their weights. The engine's
 * tasks, the chain's oracles and the explorer's arms are all scheduled by it. */
#ifndef GS_BASE_STRIDE_H
#define GS_BASE_STRIDE_H

#include <stddef.h>

/* Start from {}. The caller sets is_runnable and tolerance before each selection. */
typedef struct gs_stride_client {
    double virtual_time; /* work done, over the weight at the time */
    double tolerance;    /* virtual time by which it may lead and still go before later clients */
    bool is_runnable;
} gs_stride_client;

static inline void gs_stride_charge(gs_stride_client *client, double work, double weight) {
    client->virtual_time += work / weight;
}

/* Returns the index of the first runnable client whose virtual time is within its tolerance of the least, or
 * client_count if none is runnable. The others are brought up to the least, so they save up no credit. */
size_t gs_stride_select(gs_stride_client *clients, size_t client_count);

#endif
