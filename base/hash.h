#ifndef GS_BASE_HASH_H
#define GS_BASE_HASH_H

#include "base/libc/random.h"

#include <xxhash.h>

/* Combines hash with the hash of `bytes`. XXH3's seed parameter is unsuitable: on a short input, a low bit of
 * the seed can cancel one of the bytes. */
static inline uint64_t gs_hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    return gs_hash_combine(hash, XXH3_64bits(bytes, size));
}

#endif
