/* The fuzzer's input encoding, version 1. Depends only on libc.
 *
 *   file    = [F7 'G' '1'] record*
 *   record  = index [payload]              a payload is recognized only after an input that carries bytes
 *   index   = one byte                     00..7F
 *           | three bytes, big-endian      80 00 00 + index, from index 128 on
 *   payload = FE bytes FE                  inserting and deleting bytes inside it keeps the framing
 *           | FD size bytes                for bytes that contain FE; the size is three bytes, big-endian
 *
 * Every byte string decodes. An index is taken modulo the number of declared inputs, an alphabet of at most
 * 128 inputs reads every index as one byte, and a truncated record ends with the file. What the encoder
 * writes does not depend on the alphabet, so it keeps its meaning when inputs are appended. */
#ifndef GS_CORPUS_TOOLS_CODEC_H
#define GS_CORPUS_TOOLS_CODEC_H

#include <stddef.h>
#include <stdint.h>

#define GS_MAGIC "\xf7G1"

enum {
    GS_MAGIC_SIZE = sizeof GS_MAGIC - 1,
    GS_SHORT_INDEX_LIMIT = 0x80, /* an index below this is one byte */
    GS_PAYLOAD_LENGTH_PREFIXED = 0xfd,
    GS_PAYLOAD_DELIMITED = 0xfe,
    GS_RECORD_OVERHEAD = 7, /* maximum size of a record, excluding its payload */
};

typedef struct gs_record {
    uint32_t input;      /* index of a declared input */
    uint32_t size;       /* of the payload; at most GS_MAX_MESSAGE_BYTES */
    const uint8_t *data; /* the payload, inside the decoded bytes; NULL for the input as it was declared */
} gs_record;

typedef struct gs_codec {
    uint32_t input_count;
    const bool *has_payload;
    uint8_t single_byte_inputs[256]; /* by byte; GS_SHORT_INDEX_LIMIT if the record may be longer */
} gs_codec;

/* input_count is the number of declared inputs, at least 1. has_payload[i] is true if input i carries bytes.
 * The array is borrowed, and may be NULL if no input does. */
void gs_codec_init(gs_codec *codec, uint32_t input_count, const bool *has_payload);

static inline bool gs_codec_has_payloads(const gs_codec *codec) {
    return codec->has_payload && __builtin_memchr(codec->has_payload, true, codec->input_count);
}

/* Decoding: call gs_decoder_create, then gs_decode_record until it returns false. */

typedef struct gs_decoder {
    const gs_codec *codec;
    const uint8_t *cursor, *end;
} gs_decoder;

static inline bool gs_has_magic(const uint8_t *bytes, size_t size) {
    return size >= GS_MAGIC_SIZE && __builtin_memcmp(bytes, GS_MAGIC, GS_MAGIC_SIZE) == 0;
}

static inline gs_decoder gs_decoder_create(const gs_codec *codec, const uint8_t *bytes, size_t size) {
    return (gs_decoder){codec, gs_has_magic(bytes, size) ? bytes + GS_MAGIC_SIZE : bytes,
                        size ? bytes + size : bytes};
}

/* Slow path of gs_decode_record: decodes any record at cursor < end, and returns the position after it. */
const uint8_t *gs_decode_record_slow(const gs_codec *codec, const uint8_t *cursor, const uint8_t *end,
                                     gs_record *record);

/* Decodes the next record. Returns false at the end of the bytes. */
static inline bool gs_decode_record(gs_decoder *decoder, gs_record *record) {
    if (decoder->cursor == decoder->end)
        return false;
    uint8_t input = decoder->codec->single_byte_inputs[*decoder->cursor];
    if (input < GS_SHORT_INDEX_LIMIT) {
        *record = (gs_record){.input = input};
        decoder->cursor++;
    } else {
        decoder->cursor = gs_decode_record_slow(decoder->codec, decoder->cursor, decoder->end, record);
    }
    return true;
}

/* Encoding. Each call returns the number of bytes written. If capacity is too small, it writes nothing and
 * returns 0. */

size_t gs_encode_magic(uint8_t *out, size_t capacity);
/* Slow path of gs_encode_record: encodes any record. */
size_t gs_encode_record_slow(const gs_record *record, uint8_t *out, size_t capacity);

/* Only an input that carries bytes may have a payload, and the payload must not overlap `out`. */
static inline size_t gs_encode_record(const gs_record *record, uint8_t *out, size_t capacity) {
    if (record->data || record->input >= GS_SHORT_INDEX_LIMIT || capacity == 0)
        return gs_encode_record_slow(record, out, capacity);
    *out = (uint8_t)record->input;
    return 1;
}

#endif
