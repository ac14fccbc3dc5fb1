/* Learned response boundaries, which avoid waiting for a timeout after every response.
 *
 * A *request_id* identifies what the system responds to: an input, the reset line, or the start of a
 * session. */
#ifndef GS_TARGETS_BACKENDS_STREAM_RESPONSE_BOUNDARY_CACHE_H
#define GS_TARGETS_BACKENDS_STREAM_RESPONSE_BOUNDARY_CACHE_H

#include "base/map.h"
#include "targets/backends/stream/response.h"

/* Initialize with {}, and set `format`. */
typedef struct gs_response_boundary_cache {
    gs_response_format format; /* owned */
    gs_map evidence_by_class;  /* by request id and response class: evidence of completeness */
    GString *name_buffer;
} gs_response_boundary_cache;

/* Returns the key of the class of `response`, as a response to request_id. */
uint64_t gs_response_boundary_cache_hash_class(gs_response_boundary_cache *cache, uint32_t request_id,
                                               const GString *response);
/* Returns true if responses of the class have always been complete, and timeouts have shown that twice. */
bool gs_response_boundary_cache_is_complete(const gs_response_boundary_cache *cache, uint64_t class_hash);
/* Records that no data followed `response`, and that its proper prefixes are therefore incomplete.
 * `evidence` is the number of timeouts that showed it. */
void gs_response_boundary_cache_record_complete(gs_response_boundary_cache *cache, uint32_t request_id,
                                                const GString *response, unsigned evidence);
/* Records that more data followed the first `prefix_size` bytes of `response`. */
void gs_response_boundary_cache_record_incomplete(gs_response_boundary_cache *cache, uint32_t request_id,
                                                  const GString *response, size_t prefix_size);
void gs_response_boundary_cache_free(gs_response_boundary_cache *cache);

#endif
