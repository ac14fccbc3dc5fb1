#include "plugin/mutator/byte_mutation.h"

#include <ctype.h>
#include <string.h>

enum { MAX_RUN_LENGTH_LOG2 = 12 };

typedef struct message_buffer {
    const gs_model_reader *model_reader;
    gs_random *random;
    uint8_t *data;
    size_t size, capacity;
} message_buffer;

typedef struct byte_range {
    size_t start, size;
} byte_range;

typedef struct byte_slice {
    const void *data;
    size_t size;
} byte_slice;

static uint32_t draw_below(message_buffer *message, size_t bound) {
    return gs_random_draw_below(message->random, bound);
}

/* Resizes range to size bytes. Returns its start, or NULL if the message would exceed its capacity. */
static uint8_t *resize_range(message_buffer *message, byte_range range, size_t size) {
    if (message->size - range.size + size > message->capacity)
        return nullptr;
    uint8_t *start = message->data + range.start;
    memmove(start + size, start + range.size, message->size - range.start - range.size);
    message->size = message->size - range.size + size;
    return start;
}

static void replace_range(message_buffer *message, byte_range range, byte_slice replacement) {
    uint8_t *start = resize_range(message, range, replacement.size);
    if (start)
        memcpy(start, replacement.data, replacement.size);
}

size_t gs_get_message_body_size(const uint8_t *data, size_t size) {
    while (size && (data[size - 1] == '\n' || data[size - 1] == '\r'))
        size--;
    return size;
}

static byte_range get_body_range(const message_buffer *message) {
    return (byte_range){0, gs_get_message_body_size(message->data, message->size)};
}

static bool is_identifier_byte(uint8_t byte) {
    return isalnum(byte) || byte == '_';
}

static byte_range find_identifier_range(const message_buffer *message, size_t offset) {
    size_t start = offset;
    while (start && is_identifier_byte(message->data[start - 1]))
        start--;
    while (offset < message->size && is_identifier_byte(message->data[offset]))
        offset++;
    return (byte_range){start, offset - start};
}

static byte_range draw_identifier_range(message_buffer *message) {
    return find_identifier_range(message, draw_below(message, get_body_range(message).size + 1));
}

static byte_range draw_range(message_buffer *message) {
    size_t start = draw_below(message, message->size + 1);
    size_t size = gs_random_draw_log_uniform(message->random, 5);
    return (byte_range){start, size < message->size - start ? size : message->size - start};
}

static byte_slice draw_number(message_buffer *message) {
    static const char *const numbers[] = {"0",          "1",          "-1",          "2",
                                          "127",        "128",        "255",         "256",
                                          "32768",      "65535",      "65536",       "2147483647",
                                          "2147483648", "4294967295", "-2147483649", "18446744073709551616"};
    const char *number = numbers[draw_below(message, sizeof numbers / sizeof *numbers)];
    return (byte_slice){number, strlen(number)};
}

/* Returns a random string constant of the target, or a number if it has none. */
static byte_slice draw_token(message_buffer *message) {
    const gs_shared_model *target_model = &message->model_reader->target_model;
    if (target_model->header.token_count == 0)
        return draw_number(message);
    gs_shared_model_blob token = target_model->tokens[draw_below(message, target_model->header.token_count)];
    return (byte_slice){target_model->blob_data + token.offset, token.size};
}

static void replace_body_with_token(message_buffer *message) {
    replace_range(message, get_body_range(message), draw_token(message));
}

static void replace_command_with_token(message_buffer *message) {
    replace_range(message, find_identifier_range(message, 0), draw_token(message));
}

static void replace_identifier_with_token(message_buffer *message) {
    replace_range(message, draw_identifier_range(message), draw_token(message));
}

static void append_token_argument(message_buffer *message) {
    byte_range end = {get_body_range(message).size, 0};
    replace_range(message, end, draw_token(message));
    replace_range(message, end, (byte_slice){" ", 1});
}

static void insert_token(message_buffer *message) {
    byte_range range = draw_range(message);
    replace_range(message, (byte_range){range.start, draw_below(message, 2) * range.size},
                  draw_token(message));
}

static void replace_identifier_with_number(message_buffer *message) {
    replace_range(message, draw_identifier_range(message), draw_number(message));
}

static void splice_message_suffix(message_buffer *message) {
    const gs_shared_model *model = message->model_reader->model;
    gs_record other = gs_shared_model_get_message(model, draw_below(message, model->header.input_count));
    if (!other.data)
        return;
    size_t prefix_size = draw_below(message, message->size + 1);
    size_t suffix_offset = draw_below(message, other.size + 1);
    replace_range(message, (byte_range){prefix_size, message->size - prefix_size},
                  (byte_slice){other.data + suffix_offset, other.size - suffix_offset});
}

static void mutate_byte(message_buffer *message) {
    static const uint8_t boundary_values[] = {0, 1, 0x7f, 0x80, 0xff, ' ', '\n', '%'};
    if (message->size == 0)
        return;
    /* Prefer the first 4 bytes, where opcodes and length fields usually are. */
    uint8_t *byte =
        &message->data[draw_below(message, message->size > 4 && draw_below(message, 2) ? 4 : message->size)];
    switch (draw_below(message, 5)) {
    case 0:
        *byte ^= (uint8_t)(1U << draw_below(message, 8));
        break;
    case 1:
        *byte = (uint8_t)(*byte + draw_below(message, 17) - 8);
        break;
    case 2:
        *byte = boundary_values[draw_below(message, sizeof boundary_values)];
        break;
    default:
        *byte = (uint8_t)draw_below(message, 256);
    }
}

static void insert_byte(message_buffer *message) {
    uint8_t byte = (uint8_t)draw_below(message, 256);
    replace_range(message, (byte_range){draw_below(message, message->size + 1), 0}, (byte_slice){&byte, 1});
}

static void insert_byte_run(message_buffer *message) {
    size_t offset = draw_below(message, get_body_range(message).size + 1);
    uint8_t byte = offset ? message->data[offset - 1] : 'A';
    size_t size = gs_random_draw_log_uniform(message->random, MAX_RUN_LENGTH_LOG2);
    uint8_t *start = resize_range(message, (byte_range){offset, 0}, size);
    if (start)
        memset(start, byte, size);
}

static void delete_bytes(message_buffer *message) {
    resize_range(message, draw_range(message), 0);
}

static void duplicate_bytes(message_buffer *message) {
    byte_range range = draw_range(message);
    /* resize_range leaves the original bytes in the inserted range, which duplicates them. */
    resize_range(message, (byte_range){range.start, 0}, range.size);
}

size_t gs_mutate_message_bytes(const gs_model_reader *model_reader, gs_random *random,
                               gs_havoc_function *havoc, uint8_t *data, size_t size, size_t capacity) {
    static void (*const mutations[])(message_buffer *) = {replace_body_with_token,
                                                          replace_body_with_token,
                                                          replace_command_with_token,
                                                          replace_identifier_with_token,
                                                          append_token_argument,
                                                          insert_token,
                                                          replace_identifier_with_number,
                                                          splice_message_suffix,
                                                          mutate_byte,
                                                          mutate_byte,
                                                          mutate_byte,
                                                          mutate_byte,
                                                          insert_byte,
                                                          insert_byte_run,
                                                          delete_bytes,
                                                          duplicate_bytes};
    message_buffer message = {model_reader, random, data, size, capacity};
    if (havoc && size && draw_below(&message, 3) == 0)
        return havoc(data, size, 2 * size + 64 < capacity ? 2 * size + 64 : capacity);
    do
        mutations[draw_below(&message, sizeof mutations / sizeof *mutations)](&message);
    while (draw_below(&message, 3) == 0);
    return message.size;
}
