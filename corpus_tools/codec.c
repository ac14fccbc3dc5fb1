#include "corpus_tools/codec.h"

#include "base/libc/limits.h"

#include <string.h>

enum { UINT24_SIZE = 3, LONG_INDEX_BASE = GS_SHORT_INDEX_LIMIT << 16 };

static_assert((LONG_INDEX_BASE + GS_MAX_INPUT_COUNT) >> 16 < 0xf7,
              "no index starts like the magic prefix or a payload");

static bool is_long_index(const gs_codec *codec, unsigned byte) {
    return codec->input_count > GS_SHORT_INDEX_LIMIT && byte >= GS_SHORT_INDEX_LIMIT;
}

static bool accepts_payload(const gs_codec *codec, uint32_t input) {
    return codec->has_payload && codec->has_payload[input];
}

static size_t get_minimum(size_t a, size_t b) {
    return a < b ? a : b;
}

void gs_codec_init(gs_codec *codec, uint32_t input_count, const bool *has_payload) {
    codec->input_count = input_count;
    codec->has_payload = has_payload;
    for (unsigned byte = 0; byte < sizeof codec->single_byte_inputs; byte++) {
        bool is_complete_record = !is_long_index(codec, byte) && !accepts_payload(codec, byte % input_count);
        codec->single_byte_inputs[byte] =
            (uint8_t)(is_complete_record ? byte % input_count : GS_SHORT_INDEX_LIMIT);
    }
}

/* Bytes past the end count as zero. */
static uint32_t read_uint24(const uint8_t **cursor, const uint8_t *end) {
    uint32_t number = 0;
    for (int i = 0; i < UINT24_SIZE; i++)
        number = number << 8 | (*cursor < end ? *(*cursor)++ : 0);
    return number;
}

static uint8_t *write_uint24(uint8_t *out, uint32_t number) {
    for (int i = UINT24_SIZE; i-- > 0;)
        *out++ = (uint8_t)(number >> 8 * i);
    return out;
}

const uint8_t *gs_decode_record_slow(const gs_codec *codec, const uint8_t *cursor, const uint8_t *end,
                                     gs_record *record) {
    uint32_t index = is_long_index(codec, *cursor) ? read_uint24(&cursor, end) - LONG_INDEX_BASE : *cursor++;
    *record = (gs_record){.input = index % codec->input_count};
    if (cursor == end || (*cursor != GS_PAYLOAD_DELIMITED && *cursor != GS_PAYLOAD_LENGTH_PREFIXED) ||
        !accepts_payload(codec, record->input))
        return cursor;
    bool is_delimited = *cursor++ == GS_PAYLOAD_DELIMITED;
    size_t size = is_delimited ? GS_MAX_MESSAGE_BYTES : read_uint24(&cursor, end);
    size = get_minimum(get_minimum(size, GS_MAX_MESSAGE_BYTES), (size_t)(end - cursor));
    const uint8_t *delimiter = is_delimited ? memchr(cursor, GS_PAYLOAD_DELIMITED, size) : nullptr;
    record->data = cursor;
    record->size = (uint32_t)(delimiter ? (size_t)(delimiter - cursor) : size);
    cursor += record->size;
    return cursor + (is_delimited && cursor < end && *cursor == GS_PAYLOAD_DELIMITED);
}

size_t gs_encode_magic(uint8_t *out, size_t capacity) {
    if (capacity < GS_MAGIC_SIZE)
        return 0;
    for (size_t i = 0; i < GS_MAGIC_SIZE; i++)
        out[i] = (uint8_t)GS_MAGIC[i];
    return GS_MAGIC_SIZE;
}

size_t gs_encode_record_slow(const gs_record *record, uint8_t *out, size_t capacity) {
    bool has_long_index = record->input >= GS_SHORT_INDEX_LIMIT;
    bool is_delimited = record->data && !memchr(record->data, GS_PAYLOAD_DELIMITED, record->size);
    size_t size = has_long_index ? UINT24_SIZE : 1;
    if (record->data)
        size += (size_t)(is_delimited ? 2 : 1 + UINT24_SIZE) + record->size;
    if (size > capacity)
        return 0;
    if (has_long_index)
        out = write_uint24(out, LONG_INDEX_BASE + record->input);
    else
        *out++ = (uint8_t)record->input;
    if (!record->data)
        return size;
    *out++ = is_delimited ? GS_PAYLOAD_DELIMITED : GS_PAYLOAD_LENGTH_PREFIXED;
    if (is_delimited)
        out[record->size] = GS_PAYLOAD_DELIMITED;
    else
        out = write_uint24(out, record->size);
    memcpy(out, record->data, record->size);
    return size;
}
