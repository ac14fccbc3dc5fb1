#include "base/libc/limits.h"
#include "base/libc/random.h"
#include "corpus_tools/codec.h"
#include "tests/support/check.h"

#include <glib.h>

enum {
    RECORD_COUNT = 20,
    MAX_PAYLOAD_BYTES = 6,
    BUFFER_BYTES = GS_MAGIC_SIZE + RECORD_COUNT * (GS_RECORD_OVERHEAD + MAX_PAYLOAD_BYTES)
};

static const uint32_t alphabet_sizes[] = {1, 2, 10, 127, 128, 129, 255, 256, 1000, GS_MAX_INPUT_COUNT};

/* Every third input carries bytes. */
static bool has_payload[GS_MAX_INPUT_COUNT];

static int init_payload_flags(void **state) {
    (void)state;
    for (size_t i = 0; i < GS_MAX_INPUT_COUNT; i += 3)
        has_payload[i] = true;
    return 0;
}

/* Biased toward the payload markers and zero. */
static uint8_t draw_random_byte(gs_random *random) {
    return (uint8_t)(gs_random_draw_one_in(random, 3)
                         ? GS_PAYLOAD_LENGTH_PREFIXED + gs_random_draw_below(random, 2)
                     : gs_random_draw_one_in(random, 3) ? 0
                                                        : gs_random_draw_u64(random));
}

static void assert_decodes_to(uint32_t input_count, const uint8_t *bytes, size_t size,
                              const gs_record *records, size_t count) {
    gs_codec codec;
    gs_codec_init(&codec, input_count, has_payload);
    gs_decoder decoder = gs_decoder_create(&codec, bytes, size);
    gs_record record = {};
    for (size_t i = 0; i < count; i++) {
        require(gs_decode_record(&decoder, &record));
        assert_int_equal(record.input, records[i].input);
        assert_int_equal(record.data != nullptr, records[i].data != nullptr);
        assert_int_equal(record.size, records[i].size);
        if (record.data)
            assert_memory_equal(record.data, records[i].data, record.size);
    }
    assert_false(gs_decode_record(&decoder, &record));
}

static size_t encode_records(const gs_record *records, size_t count, uint8_t *encoded, size_t capacity) {
    size_t size = gs_encode_magic(encoded, capacity);
    for (size_t i = 0; i < count; i++) {
        size_t record_size = gs_encode_record(&records[i], encoded + size, capacity - size);
        assert_in_range(record_size, 1, GS_RECORD_OVERHEAD + records[i].size);
        size += record_size;
    }
    return size;
}

static void the_stored_format_is_fixed(void **state) {
    (void)state;
    const gs_record records[] = {
        {.input = 1}, {3, 2, (const uint8_t *)"hi"}, {0, 1, (const uint8_t *)"\xfe"}, {.input = 0x12345}};
    const char expected[] = "\xf7G1\x01\x03\xfehi\xfe\x00\xfd\x00\x00\x01\xfe\x81\x23\x45";
    uint8_t encoded[BUFFER_BYTES];
    assert_int_equal(encode_records(records, 4, encoded, sizeof encoded), sizeof expected - 1);
    assert_memory_equal(encoded, expected, sizeof expected - 1);
}

static void encoded_records_decode_identically_in_every_larger_alphabet(void **state) {
    (void)state;
    gs_random random = {1};
    for (size_t round = 0; round < 3000; round++) {
        size_t first_size_index = round % G_N_ELEMENTS(alphabet_sizes);
        gs_record records[RECORD_COUNT];
        uint8_t payloads[RECORD_COUNT][MAX_PAYLOAD_BYTES], encoded[BUFFER_BYTES];
        for (size_t i = 0; i < RECORD_COUNT; i++) {
            records[i] =
                (gs_record){.input = gs_random_draw_below(&random, alphabet_sizes[first_size_index])};
            for (size_t j = 0; j < MAX_PAYLOAD_BYTES; j++)
                payloads[i][j] = draw_random_byte(&random);
            if (has_payload[records[i].input] && gs_random_draw_one_in(&random, 2))
                records[i] = (gs_record){records[i].input,
                                         gs_random_draw_below(&random, MAX_PAYLOAD_BYTES + 1), payloads[i]};
        }
        size_t size = encode_records(records, RECORD_COUNT, encoded, sizeof encoded);
        for (size_t size_index = first_size_index; size_index < G_N_ELEMENTS(alphabet_sizes); size_index++)
            assert_decodes_to(alphabet_sizes[size_index], encoded, size, records, RECORD_COUNT);
    }
}

static void every_byte_string_decodes_to_records_that_round_trip(void **state) {
    (void)state;
    gs_random random = {2};
    for (size_t round = 0; round < 20000; round++) {
        uint32_t input_count = alphabet_sizes[round % G_N_ELEMENTS(alphabet_sizes)];
        size_t size = gs_random_draw_below(&random, RECORD_COUNT) + 1, count = 0;
        g_autofree uint8_t *bytes = g_malloc(size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = draw_random_byte(&random);
        gs_codec codec;
        gs_codec_init(&codec, input_count, has_payload);
        gs_record records[RECORD_COUNT + 1];
        for (gs_decoder decoder = gs_decoder_create(&codec, bytes, size);
             gs_decode_record(&decoder, &records[count]); count++) {
            gs_record record = records[count];
            require(count < size && record.input < input_count);
            require(!record.data || (has_payload[record.input] && record.data > bytes &&
                                     record.data + record.size <= bytes + size));
        }
        uint8_t encoded[BUFFER_BYTES];
        assert_decodes_to(input_count, encoded, encode_records(records, count, encoded, sizeof encoded),
                          records, count);
    }
}

static void in_a_small_alphabet_each_byte_is_one_record_and_inputs_are_equally_likely(void **state) {
    (void)state;
    uint8_t bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)i;
    for (uint32_t input_count = 1; input_count <= GS_SHORT_INDEX_LIMIT; input_count++) {
        gs_codec codec;
        gs_codec_init(&codec, input_count, nullptr);
        unsigned counts[GS_SHORT_INDEX_LIMIT] = {}, record_count = 0;
        gs_record record;
        for (gs_decoder decoder = gs_decoder_create(&codec, bytes, sizeof bytes);
             gs_decode_record(&decoder, &record); record_count++)
            counts[record.input]++;
        assert_int_equal(record_count, 256);
        for (uint32_t input = 0; input < input_count; input++)
            assert_in_range(counts[input], 256 / input_count, 256 / input_count + 1);
    }
}

static void a_payload_is_truncated_at_the_message_size_limit(void **state) {
    (void)state;
    size_t size = GS_MAX_MESSAGE_BYTES + 3;
    g_autofree uint8_t *bytes = memset(g_malloc(size), 1, size);
    memcpy(bytes, (uint8_t[]){0, GS_PAYLOAD_DELIMITED}, 2);
    const gs_record records[] = {{0, GS_MAX_MESSAGE_BYTES, bytes + 2}, {.input = 1}};
    assert_decodes_to(2, bytes, size, records, 2);
    bytes[size - 1] = GS_PAYLOAD_DELIMITED;
    assert_decodes_to(2, bytes, size, records, 1);
}

static void a_record_that_exceeds_the_capacity_is_not_written(void **state) {
    (void)state;
    uint8_t encoded[5] = {};
    assert_int_equal(gs_encode_record(&(gs_record){3, 3, (const uint8_t *)"abc"}, encoded, sizeof encoded),
                     0);
    assert_int_equal(gs_encode_record(&(gs_record){.input = 1}, encoded, 0), 0);
    assert_int_equal(gs_encode_magic(encoded, GS_MAGIC_SIZE - 1), 0);
    assert_memory_equal(encoded, "\0\0\0\0", sizeof encoded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_format_is_fixed),
        cmocka_unit_test(encoded_records_decode_identically_in_every_larger_alphabet),
        cmocka_unit_test(every_byte_string_decodes_to_records_that_round_trip),
        cmocka_unit_test(in_a_small_alphabet_each_byte_is_one_record_and_inputs_are_equally_likely),
        cmocka_unit_test(a_payload_is_truncated_at_the_message_size_limit),
        cmocka_unit_test(a_record_that_exceeds_the_capacity_is_not_written),
    };
    return cmocka_run_group_tests(tests, init_payload_flags, nullptr);
}
