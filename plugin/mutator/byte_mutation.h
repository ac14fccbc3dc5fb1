/* Byte-level mutation of one message. Depends only on libc. */
#ifndef GS_PLUGIN_MUTATOR_BYTE_MUTATION_H
#define GS_PLUGIN_MUTATOR_BYTE_MUTATION_H

#include "base/libc/random.h"
#include "plugin/shared_model/model_reader.h"

/* The fuzzer's built-in byte mutator. Mutates data in place and returns the new size. */
typedef size_t gs_havoc_function(uint8_t *data, size_t size, size_t capacity);

/* Returns a value in [1, 2^max_log2], with every order of magnitude equally likely. */
static inline uint32_t gs_random_draw_log_uniform(gs_random *random, unsigned max_log2) {
    return 1 + gs_random_draw_below(random, 2U << gs_random_draw_below(random, max_log2));
}

static inline uint32_t min_u32(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

/* Returns the size of data[0..size) without its line terminator, which most mutations preserve. */
size_t gs_get_message_body_size(const uint8_t *data, size_t size);
/* Mutates data[0..size) in place and returns the new size. havoc may be NULL. */
size_t gs_mutate_message_bytes(const gs_model_reader *model_reader, gs_random *random,
                               gs_havoc_function *havoc, uint8_t *data, size_t size, size_t capacity);

#endif
