#include "corpus_tools/raw_decoder.h"

#include <stdlib.h>

/* The non-empty declared messages in lexicographic order, so that those with one prefix are a range. */
struct gs_raw_decoder {
    GS_VECTOR(gs_message) messages;
};

static int compare_messages(const void *left, const void *right) {
    const gs_message *a = left, *b = right;
    int order = memcmp(a->data, b->data, MIN(a->size, b->size));
    return order                ? order
           : a->size != b->size ? (a->size > b->size) - (a->size < b->size)
                                : (int)a->declared_input - (int)b->declared_input;
}

gs_raw_decoder *gs_raw_decoder_create(const gs_alphabet *alphabet) {
    gs_raw_decoder *decoder = g_new0(gs_raw_decoder, 1);
    for (gs_symbol input = 0; input < alphabet->declared_count; input++)
        if (alphabet->messages.at[input].size)
            gs_push(decoder->messages, alphabet->messages.at[input]);
    if (decoder->messages.count)
        qsort(decoder->messages.at, decoder->messages.count, sizeof(gs_message), compare_messages);
    return decoder;
}

void gs_raw_decoder_destroy(gs_raw_decoder *decoder) {
    gs_release(decoder->messages);
    g_free(decoder);
}

/* Returns the first index in [low, high) whose message has at least min_byte at offset, or high. */
static size_t find_lower_bound(const gs_message *messages, size_t low, size_t high, size_t offset,
                               unsigned min_byte) {
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (messages[middle].size > offset && messages[middle].data[offset] >= min_byte)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static const gs_message *find_longest_message(const gs_raw_decoder *decoder, const uint8_t *bytes,
                                              size_t size) {
    const gs_message *messages = decoder->messages.at, *longest = nullptr;
    size_t low = 0, high = decoder->messages.count;
    for (size_t offset = 0; offset < size && low < high; offset++) {
        low = find_lower_bound(messages, low, high, offset, bytes[offset]);
        high = find_lower_bound(messages, low, high, offset, bytes[offset] + 1U);
        if (low < high && messages[low].size == offset + 1)
            longest = &messages[low];
    }
    return longest;
}

/* The inputs of a line-based target are declared without the line terminator that it receives. */
static size_t measure_line_terminator(const gs_message *previous, const uint8_t *bytes, size_t size) {
    if (!previous || previous->data[previous->size - 1] < ' ')
        return 0;
    return bytes[0] == '\n' ? 1 : size >= 2 && memcmp(bytes, "\r\n", 2) == 0 ? 2 : 0;
}

void gs_raw_decoder_read_word(const gs_raw_decoder *decoder, const uint8_t *bytes, size_t size, gs_word *word,
                              gs_trace_details *details) {
    const gs_message *previous = nullptr;
    for (size_t offset = 0; offset < size;) {
        const gs_message *message = find_longest_message(decoder, bytes + offset, size - offset);
        size_t known_size =
            message ? message->size : measure_line_terminator(previous, bytes + offset, size - offset);
        if (message)
            gs_push(*word, message->declared_input);
        previous = message;
        details->known_bytes += known_size;
        offset += known_size;
        if (known_size)
            continue;
        size_t start = offset++;
        while (offset < size && !find_longest_message(decoder, bytes + offset, size - offset))
            offset++;
        gs_trace_details_add_unknown(details, (const char *)bytes + start, offset - start, "offset", start);
    }
}
