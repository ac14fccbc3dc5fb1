/* The *observed* operand is the one that is assumed to come from the message, and the *expected* operand is
 * the other. The *body* of a message is all but its line terminator. */
#include "plugin/mutator/operand_replacement.h"

#include "plugin/mutator/byte_mutation.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_MATCH_COUNT = 16,        /* offsets that are tried for one encoding of an operand */
    MIN_PARTIAL_MATCH_BYTES = 4, /* of a block or string that the message has only the start of */
    MAX_FILL_BYTES = 4096,       /* random bytes in one edit */
    MAX_NUMERAL_BYTES = 32,
};

static size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The removed range is cut at the end of the message, so an overwrite there extends the message. */
static void emit_edit(const gs_operand_replacer *replacer, size_t offset, size_t removed_size,
                      const void *inserted, size_t inserted_size) {
    replacer->on_edit(replacer->context,
                      (gs_message_edit){offset, min_size(removed_size, replacer->size - offset), inserted,
                                        inserted_size, false});
}

/* Letters are valid in most fields, and being random they identify their offset in a later trace. */
static void emit_random_fill(const gs_operand_replacer *replacer, gs_message_edit edit) {
    uint8_t letters[MAX_FILL_BYTES];
    for (size_t i = 0; i < edit.inserted_size; i++)
        letters[i] = (uint8_t)('a' + gs_random_draw_below(replacer->random, 26));
    edit.inserted = letters;
    replacer->on_edit(replacer->context, edit);
}

/* Which bytes the path to the comparison depends on is unknown. They are usually in a header, so ever shorter
 * suffixes of the body are randomized. */
static void emit_colorizations(const gs_operand_replacer *replacer, size_t first_match_offset) {
    for (size_t kept_size = 0; first_match_offset + kept_size < replacer->body_size;
         kept_size += 1 + kept_size / 2) {
        size_t offset = first_match_offset + kept_size;
        size_t fill_size = min_size(replacer->body_size - offset, MAX_FILL_BYTES);
        emit_random_fill(replacer, (gs_message_edit){offset, fill_size, nullptr, fill_size, true});
    }
}

/* Searching */

typedef struct match_list {
    size_t offsets[MAX_MATCH_COUNT];
    size_t count;
    bool is_truncated;
} match_list;

static void add_match(match_list *matches, size_t offset) {
    if (matches->count < MAX_MATCH_COUNT)
        matches->offsets[matches->count++] = offset;
    else
        matches->is_truncated = true;
}

static uint8_t fold_case(uint8_t byte) {
    return byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
}

/* Returns the first offset of byte from start on, or the size of the message. */
static size_t find_byte(const gs_operand_replacer *replacer, size_t start, uint8_t byte) {
    const uint8_t *match = memchr(replacer->folded_message + start, fold_case(byte), replacer->size - start);
    return match ? (size_t)(match - replacer->folded_message) : replacer->size;
}

/* Returns the length of the longest prefix of pattern at offset. */
static size_t measure_match(const gs_operand_replacer *replacer, size_t offset, const uint8_t *pattern,
                            size_t pattern_size) {
    size_t max_size = min_size(pattern_size, replacer->size - offset);
    size_t size = 0;
    while (size < max_size && replacer->folded_message[offset + size] == fold_case(pattern[size]))
        size++;
    return size;
}

static size_t trim_trailing_zeros(const uint8_t *bytes, size_t size) {
    while (size && bytes[size - 1] == 0)
        size--;
    return size;
}

/* Integers */

static uint64_t truncate_integer(uint64_t value, unsigned size) {
    return size < sizeof value ? value & ((UINT64_C(1) << 8 * size) - 1) : value;
}

static int64_t extend_sign(uint64_t value, unsigned size) {
    unsigned shift = 64 - 8 * size;
    return (int64_t)(value << shift) >> shift;
}

typedef struct integer_pair {
    uint64_t observed;
    uint64_t expected[3];
    unsigned expected_count;
    unsigned size; /* of the comparison, in bytes */
} integer_pair;

/* Returns true if value, of size bytes, can be a field of field_size bytes that was widened. */
static bool fits_field(uint64_t value, unsigned size, unsigned field_size) {
    return value == truncate_integer(value, field_size) ||
           extend_sign(value, size) == extend_sign(value, field_size);
}

static void encode_field(uint8_t *bytes, uint64_t value, unsigned field_size, bool is_big_endian) {
    for (unsigned i = 0; i < field_size; i++)
        bytes[is_big_endian ? field_size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

/* A target often copies a message into a zeroed buffer, so a field may continue past the end of the body with
 * zeros. */
static match_list find_field(const gs_operand_replacer *replacer, const uint8_t *field, size_t field_size) {
    match_list matches = {};
    size_t significant_size = trim_trailing_zeros(field, field_size);
    for (size_t offset = find_byte(replacer, 0, *field); offset < replacer->size && !matches.is_truncated;
         offset = find_byte(replacer, offset + 1, *field)) {
        size_t match_size = measure_match(replacer, offset, field, field_size);
        size_t end = offset + match_size;
        if (match_size == field_size ||
            (match_size >= significant_size && (end == replacer->size || end == replacer->body_size)))
            add_match(&matches, offset);
    }
    if (significant_size == 0)
        add_match(&matches, replacer->body_size);
    return matches;
}

static void replace_field(const gs_operand_replacer *replacer, size_t offset, const uint8_t *field,
                          size_t field_size) {
    emit_edit(replacer, offset, field_size, field, field_size);
    if (offset <= replacer->body_size && offset + field_size > replacer->body_size)
        emit_edit(replacer, offset, replacer->body_size - offset, field, field_size);
}

static void replace_binary_fields(const gs_operand_replacer *replacer, const integer_pair *pair,
                                  bool is_big_endian) {
    bool is_colorized = is_big_endian; /* once serves both byte orders */
    for (unsigned field_size = 1; field_size <= pair->size; field_size++) {
        if (!fits_field(pair->observed, pair->size, field_size) ||
            !fits_field(pair->expected[0], pair->size, field_size))
            continue;
        uint8_t field[sizeof(uint64_t)] = {};
        encode_field(field, pair->observed, field_size, is_big_endian);
        match_list matches = find_field(replacer, field, field_size);
        if (matches.count == 0)
            break;
        if (matches.is_truncated && !is_colorized)
            emit_colorizations(replacer, matches.offsets[0]);
        is_colorized |= matches.is_truncated;
        for (unsigned i = 0; i < pair->expected_count; i++) {
            encode_field(field, pair->expected[i], field_size, is_big_endian);
            for (size_t j = 0; j < matches.count; j++)
                replace_field(replacer, matches.offsets[j], field, field_size);
        }
    }
}

/* Keeps the case of numeral, and its width if it is hexadecimal or has leading zeros. A decimal is written
 * both signed and unsigned. */
static void replace_numeral(const gs_operand_replacer *replacer, const gs_numeral *numeral, uint64_t value,
                            unsigned size) {
    const uint8_t *digits = replacer->message + numeral->offset;
    bool has_uppercase = false;
    for (size_t i = 0; i < numeral->size; i++)
        has_uppercase |= isupper(digits[i]) != 0;
    int width = numeral->base == 16 || digits[0] == '0' ? (int)numeral->size : 0;
    char text[MAX_NUMERAL_BYTES + 1];
    int length = snprintf(text, sizeof text,
                          numeral->base == 10 ? "%0*" PRIu64
                          : has_uppercase     ? "%0*" PRIX64
                                              : "%0*" PRIx64,
                          width, value);
    emit_edit(replacer, numeral->offset, numeral->size, text, (size_t)length);
    if (numeral->base == 10 && extend_sign(value, size) < 0) {
        length = snprintf(text, sizeof text, "%" PRId64, extend_sign(value, size));
        emit_edit(replacer, numeral->offset, numeral->size, text, (size_t)length);
    }
}

static void replace_numerals(const gs_operand_replacer *replacer, const integer_pair *pair) {
    for (size_t i = 0; i < replacer->numeral_count; i++)
        if (truncate_integer(replacer->numerals[i].value, pair->size) == pair->observed)
            for (unsigned j = 0; j < pair->expected_count; j++)
                replace_numeral(replacer, &replacer->numerals[i], pair->expected[j], pair->size);
}

/* Assumes that the observed operand is the size of the message or of its last part. */
static void resize_body(const gs_operand_replacer *replacer, const integer_pair *pair) {
    if (pair->size < sizeof(uint32_t) || pair->observed > replacer->size)
        return;
    for (unsigned i = 0; i < pair->expected_count; i++) {
        uint64_t expected = pair->expected[i];
        if (expected > pair->observed && expected - pair->observed <= MAX_FILL_BYTES)
            emit_random_fill(replacer, (gs_message_edit){.offset = replacer->body_size,
                                                         .inserted_size = expected - pair->observed});
        else if (expected < pair->observed && pair->observed - expected <= replacer->body_size)
            emit_edit(replacer, replacer->body_size - (pair->observed - expected), pair->observed - expected,
                      "", 0);
    }
}

static void replace_integer(const gs_operand_replacer *replacer, const gs_comparison_entry *entry,
                            unsigned observed_index) {
    unsigned size = entry->sizes[0];
    if (size == 0 || size > sizeof(uint64_t))
        return;
    uint64_t expected = entry->integers[!observed_index];
    /* The log does not tell equality from order, so the neighbours of expected are tried too. */
    integer_pair pair = {.observed = truncate_integer(entry->integers[observed_index], size),
                         .expected = {truncate_integer(expected, size), truncate_integer(expected + 1, size),
                                      truncate_integer(expected - 1, size)},
                         .expected_count = entry->kind == GS_COMPARE_CASE ? 1 : 3,
                         .size = size};
    resize_body(replacer, &pair);
    replace_numerals(replacer, &pair);
    replace_binary_fields(replacer, &pair, false);
    replace_binary_fields(replacer, &pair, true);
}

/* Memory and strings */

/* Finds the longest prefix of pattern in the message, and stores its size. What follows the message in the
 * target's memory is unknown, so a prefix that ends the body counts however short it is. */
static match_list find_longest_prefix(const gs_operand_replacer *replacer, const uint8_t *pattern,
                                      size_t pattern_size, size_t *match_size) {
    match_list matches = {};
    size_t min_match_size = min_size(trim_trailing_zeros(pattern, pattern_size), MIN_PARTIAL_MATCH_BYTES);
    *match_size = 0;
    for (size_t offset = find_byte(replacer, 0, *pattern); offset < replacer->size;
         offset = find_byte(replacer, offset + 1, *pattern)) {
        size_t size = measure_match(replacer, offset, pattern, pattern_size);
        if (size == 0 || size < *match_size || (size < min_match_size && offset + size < replacer->body_size))
            continue;
        if (size > *match_size)
            matches = (match_list){};
        *match_size = size;
        add_match(&matches, offset);
    }
    if (matches.count == 0 && min_match_size == 0)
        add_match(&matches, replacer->body_size);
    return matches;
}

static void replace_bytes(const gs_operand_replacer *replacer, const gs_comparison_entry *entry,
                          unsigned observed_index) {
    const uint8_t *expected = entry->bytes[!observed_index];
    size_t expected_size = min_size(entry->sizes[!observed_index], GS_MAX_OPERAND_BYTES);
    size_t match_size = 0;
    match_list matches =
        find_longest_prefix(replacer, entry->bytes[observed_index],
                            min_size(entry->sizes[observed_index], GS_MAX_OPERAND_BYTES), &match_size);
    if (matches.is_truncated)
        emit_colorizations(replacer, matches.offsets[0]);
    for (size_t i = 0; i < matches.count; i++) {
        size_t offset = matches.offsets[i];
        size_t size_in_body =
            min_size(match_size, replacer->body_size - min_size(offset, replacer->body_size));
        emit_edit(replacer, offset, size_in_body, expected, expected_size);
        if (entry->kind == GS_COMPARE_SUBSTRING)
            emit_edit(replacer, offset + size_in_body, 0, expected, expected_size);
        else
            emit_edit(replacer, offset, entry->kind == GS_COMPARE_MEMORY ? expected_size : match_size,
                      expected, expected_size);
        /* An empty operand may be an argument that the message lacks. */
        if (match_size == 0) {
            uint8_t argument[1 + GS_MAX_OPERAND_BYTES] = {' '};
            memcpy(argument + 1, expected, expected_size);
            emit_edit(replacer, offset, 0, argument, 1 + expected_size);
        }
    }
}

void gs_operand_replacer_generate_edits(const gs_operand_replacer *replacer, const gs_comparison_entry *entry,
                                        unsigned observed_index) {
    if (gs_is_integer_comparison(entry))
        replace_integer(replacer, entry, observed_index);
    else
        replace_bytes(replacer, entry, observed_index);
}

/* Numerals */

/* byte is in lower case. Returns base if it is not a digit. */
static unsigned parse_digit(uint8_t byte, unsigned base) {
    unsigned digit = byte <= '9' ? byte - (unsigned)'0' : byte >= 'a' ? byte - (unsigned)'a' + 10 : base;
    return digit < base ? digit : base;
}

static void find_numerals(gs_operand_replacer *replacer, unsigned base) {
    const uint8_t *message = replacer->folded_message;
    size_t max_count = replacer->numeral_count + GS_MAX_NUMERAL_COUNT / 2;
    for (size_t offset = 0; offset < replacer->size && replacer->numeral_count < max_count; offset++) {
        gs_numeral numeral = {.offset = offset, .base = base};
        bool is_negative = base == 10 && message[offset] == '-';
        offset += is_negative;
        for (; offset < replacer->size && parse_digit(message[offset], base) < base; offset++)
            numeral.value = numeral.value * base + parse_digit(message[offset], base);
        numeral.size = offset - numeral.offset;
        numeral.value = is_negative ? -numeral.value : numeral.value;
        if (numeral.size > is_negative && numeral.size <= MAX_NUMERAL_BYTES)
            replacer->numerals[replacer->numeral_count++] = numeral;
    }
}

void gs_operand_replacer_set_message(gs_operand_replacer *replacer, const uint8_t *message, size_t size) {
    assert(size <= GS_MAX_TRACED_MESSAGE_BYTES);
    for (size_t i = 0; i < size; i++)
        replacer->folded_message[i] = fold_case(message[i]);
    replacer->message = message;
    replacer->size = size;
    replacer->body_size = gs_get_message_body_size(message, size);
    replacer->numeral_count = 0;
    find_numerals(replacer, 10);
    find_numerals(replacer, 16);
}
