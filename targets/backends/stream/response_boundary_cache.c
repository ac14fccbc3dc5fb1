#include "targets/backends/stream/response_boundary_cache.h"

#include "base/hash.h"

enum {
    EVIDENCE_THRESHOLD = 2,
    INCOMPLETE = GS_ABSENT - 1, /* sentinel evidence value */
    MAX_PREFIX_BYTES = 1024,    /* of the prefixes recorded as incomplete */
    MAX_CLASS_COUNT = 1 << 20,  /* bounds memory if responses never repeat */
};

/* Responses are in one class if they have the same name and line count, or, if they are not lines of text,
 * the same name and size. */
static uint64_t hash_response_class(gs_response_boundary_cache *cache, uint32_t request_id, const char *bytes,
                                    size_t size) {
    if (!cache->format.pattern)
        return gs_hash_bytes(request_id, bytes, size);
    if (!cache->name_buffer)
        cache->name_buffer = g_string_new(nullptr);
    gs_response_format_name(&cache->format, bytes, size, cache->name_buffer);
    uint32_t line_count = 0;
    for (size_t i = 0; i < size; i++)
        line_count += bytes[i] == '\n';
    bool is_lines = !cache->format.is_binary && size && bytes[size - 1] == '\n';
    uint32_t length_code = is_lines ? 2 * line_count : 2 * (uint32_t)size + 1;
    return gs_hash_bytes(gs_pack_pair(request_id, length_code), cache->name_buffer->str,
                         cache->name_buffer->len);
}

uint64_t gs_response_boundary_cache_hash_class(gs_response_boundary_cache *cache, uint32_t request_id,
                                               const GString *response) {
    return hash_response_class(cache, request_id, response->str, response->len);
}

bool gs_response_boundary_cache_is_complete(const gs_response_boundary_cache *cache, uint64_t class_hash) {
    uint32_t evidence = gs_map_get(&cache->evidence_by_class, class_hash);
    return evidence >= EVIDENCE_THRESHOLD && evidence < INCOMPLETE;
}

void gs_response_boundary_cache_record_incomplete(gs_response_boundary_cache *cache, uint32_t request_id,
                                                  const GString *response, size_t prefix_size) {
    if (cache->evidence_by_class.count < 2 * MAX_CLASS_COUNT)
        gs_map_put(&cache->evidence_by_class,
                   hash_response_class(cache, request_id, response->str, prefix_size), INCOMPLETE);
}

void gs_response_boundary_cache_record_complete(gs_response_boundary_cache *cache, uint32_t request_id,
                                                const GString *response, unsigned evidence) {
    uint64_t key = hash_response_class(cache, request_id, response->str, response->len);
    uint32_t previous_evidence = gs_map_get(&cache->evidence_by_class, key);
    if (previous_evidence == INCOMPLETE || cache->evidence_by_class.count >= MAX_CLASS_COUNT)
        return;
    gs_map_put(&cache->evidence_by_class, key,
               previous_evidence == GS_ABSENT ? evidence
                                              : MIN(previous_evidence + evidence, EVIDENCE_THRESHOLD));
    if (previous_evidence != GS_ABSENT)
        return;
    bool is_text = !cache->format.is_binary && gs_response_is_text(response->str, response->len);
    for (size_t prefix_size = 0; prefix_size < MIN(response->len, MAX_PREFIX_BYTES); prefix_size++)
        if (prefix_size == 0 || !is_text || response->str[prefix_size - 1] == '\n')
            gs_response_boundary_cache_record_incomplete(cache, request_id, response, prefix_size);
}

void gs_response_boundary_cache_free(gs_response_boundary_cache *cache) {
    gs_response_format_clear(&cache->format);
    if (cache->name_buffer)
        g_string_free(cache->name_buffer, TRUE);
    gs_map_free(&cache->evidence_by_class);
}
