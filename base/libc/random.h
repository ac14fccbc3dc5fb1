/* Seeded random numbers and integer hashing. Depends only on libc. */
#ifndef GS_BASE_LIBC_RANDOM_H
#define GS_BASE_LIBC_RANDOM_H

#include <stdint.h>

/* Any value of state is a valid seed. */
typedef struct gs_random {
    uint64_t state;
} gs_random;

/* A bijection in which every input bit affects every output bit (the SplitMix64 finalizer). */
static inline uint64_t gs_mix_bits(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

/* Extends the hash of a sequence by one value. */
static inline uint64_t gs_hash_combine(uint64_t hash, uint64_t value) {
    return gs_mix_bits(hash + 0x9e3779b97f4a7c15U) ^ value;
}

static inline uint64_t gs_random_draw_u64(gs_random *random) {
    return gs_mix_bits(random->state += 0x9e3779b97f4a7c15U);
}

/* In [0, bound), for a bound of at most 2^32. */
static inline uint32_t gs_random_draw_below(gs_random *random, uint64_t bound) {
    return (uint32_t)(((gs_random_draw_u64(random) >> 32) * bound) >> 32);
}

/* In [0, 1). */
static inline double gs_random_draw_fraction(gs_random *random) {
    return (double)(gs_random_draw_u64(random) >> 11) * 0x1p-53;
}

static inline bool gs_random_draw_one_in(gs_random *random, uint32_t n) {
    return gs_random_draw_below(random, n) == 0;
}

#endif
