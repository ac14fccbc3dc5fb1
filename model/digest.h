/* A digest of a machine's content, to which evidence about it is tied. */
#ifndef GS_MODEL_DIGEST_H
#define GS_MODEL_DIGEST_H

#include "model/mealy.h"

/* Survives writing and reading the machine. The order of the inputs counts, since it determines the access
 * sequences. */
uint64_t gs_mealy_compute_digest(const gs_mealy *machine);

#endif
