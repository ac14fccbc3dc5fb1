#include "corpus_tools/encoding.h"

#include "base/file.h"
#include "base/text.h"
#include "corpus_tools/codec.h"
#include "corpus_tools/raw_decoder.h"
#include "corpus_tools/tokenizer.h"

struct gs_word_reader {
    gs_alphabet *alphabet;
    gs_codec codec;
    bool *has_payload;
    gs_symbol inputs_by_byte[256]; /* the input whose name is the byte's value, or GS_ABSENT */
    gs_tokenizer *tokenizer;
    gs_raw_decoder *raw_decoder;
    gs_trace_details details; /* of the last file */
};

static const struct {
    const char *name, *summary;
} encodings[GS_ENCODING_COUNT] = {
    [GS_ENCODING_FUZZ] = {"fuzz", "what the fuzzers of a built target read and write"},
    [GS_ENCODING_TEXT] = {"text", "input names, separated by white space or commas"},
    [GS_ENCODING_BYTES] = {"bytes", "one byte an input, for inputs that are named by numbers"},
    [GS_ENCODING_RAW] = {"raw", "the bytes of the declared messages, concatenated, as in AFLNet"},
};

const char *gs_encoding_get_name(size_t encoding, const char **summary) {
    if (encoding >= GS_ENCODING_COUNT)
        return nullptr;
    if (summary)
        *summary = encodings[encoding].summary;
    return encodings[encoding].name;
}

bool gs_encoding_find(const char *name, gs_encoding *encoding, gs_fault *fault) {
    for (*encoding = 0; *encoding < GS_ENCODING_COUNT; ++*encoding)
        if (g_strcmp0(name, encodings[*encoding].name) == 0)
            return true;
    return !name || gs_fault_set(fault, "there is no encoding \"%s\": choose fuzz, text, bytes or raw", name);
}

static void write_record(const gs_alphabet *alphabet, gs_symbol input, GString *encoded) {
    const gs_message *message = gs_alphabet_get_message(alphabet, input);
    gs_record record = {.input = message->declared_input};
    if (input != message->declared_input)
        record = (gs_record){message->declared_input, (uint32_t)message->size, message->data};
    size_t start = encoded->len, capacity = GS_RECORD_OVERHEAD + (size_t)record.size;
    g_string_set_size(encoded, start + capacity);
    g_string_truncate(encoded, start + gs_encode_record(&record, (uint8_t *)encoded->str + start, capacity));
}

/* Returns the name of a declared input as a number from 0 to 255, or -1. */
static int get_input_byte(const gs_alphabet *alphabet, gs_symbol input) {
    guint64 number = 0;
    return input < alphabet->declared_count &&
                   g_ascii_string_to_unsigned(gs_names_get(alphabet->names, input), 10, 0, 255, &number,
                                              nullptr)
               ? (int)number
               : -1;
}

static bool report_unencodable_input(const gs_alphabet *alphabet, gs_symbol input, const char *restriction,
                                     gs_fault *fault) {
    g_autofree char *name = gs_alphabet_format_input(alphabet, input);
    g_autofree char *printable_name = gs_text_make_printable(name);
    return gs_fault_set(fault, "the encoding %s, and not \"%s\": choose fuzz or text", restriction,
                        printable_name);
}

static bool write_byte(const gs_alphabet *alphabet, gs_symbol input, GString *encoded, gs_fault *fault) {
    int byte = get_input_byte(alphabet, input);
    if (byte < 0)
        return report_unencodable_input(alphabet, input, "\"bytes\" holds only inputs named 0 to 255", fault);
    g_string_append_c(encoded, (char)byte);
    return true;
}

static bool write_message(const gs_alphabet *alphabet, gs_symbol input, GString *encoded, gs_fault *fault) {
    const gs_message *message = gs_alphabet_get_message(alphabet, input);
    if (!message->size)
        return report_unencodable_input(alphabet, input, "\"raw\" holds only inputs that carry bytes", fault);
    g_string_append_len(encoded, (const char *)message->data, (gssize)message->size);
    return true;
}

bool gs_word_encode(const gs_alphabet *alphabet, gs_encoding encoding, const gs_symbol *word, size_t length,
                    GString *encoded, gs_fault *fault) {
    encoding = gs_encoding_resolve_default(encoding);
    if (encoding == GS_ENCODING_FUZZ)
        g_string_append(encoded, GS_MAGIC);
    for (size_t i = 0; i < length; i++) {
        if (encoding == GS_ENCODING_FUZZ)
            write_record(alphabet, word[i], encoded);
        else if (encoding == GS_ENCODING_TEXT)
            gs_tokenizer_write_input(alphabet, word[i], encoded);
        else if (!(encoding == GS_ENCODING_BYTES ? write_byte : write_message)(alphabet, word[i], encoded,
                                                                               fault))
            return false;
    }
    return true;
}

bool gs_word_save(const gs_alphabet *alphabet, gs_encoding encoding, const gs_symbol *word, size_t length,
                  const char *path, gs_fault *fault) {
    g_autoptr(GString) encoded = g_string_new(nullptr);
    return gs_word_encode(alphabet, encoding, word, length, encoded, fault) &&
           gs_file_write(path, encoded->str, encoded->len, fault);
}

gs_word_reader *gs_word_reader_create(gs_alphabet *alphabet) {
    gs_word_reader *reader = g_new0(gs_word_reader, 1);
    reader->alphabet = alphabet;
    reader->has_payload = g_new(bool, alphabet->declared_count);
    reader->tokenizer = gs_tokenizer_create(alphabet);
    reader->raw_decoder = gs_raw_decoder_create(alphabet);
    memset(reader->inputs_by_byte, 0xff, sizeof reader->inputs_by_byte);
    for (gs_symbol input = 0; input < alphabet->declared_count; input++) {
        reader->has_payload[input] = alphabet->messages.at[input].data != nullptr;
        int byte = get_input_byte(alphabet, input);
        if (byte >= 0)
            reader->inputs_by_byte[byte] = input;
    }
    gs_codec_init(&reader->codec, alphabet->declared_count, reader->has_payload);
    return reader;
}

void gs_word_reader_destroy(gs_word_reader *reader) {
    if (!reader)
        return;
    gs_tokenizer_destroy(reader->tokenizer);
    gs_raw_decoder_destroy(reader->raw_decoder);
    gs_trace_details_clear(&reader->details);
    g_free(reader->has_payload);
    g_free(reader);
}

static void decode_bytes(gs_word_reader *reader, const uint8_t *bytes, size_t size, gs_word *word) {
    gs_reserve(*word, size);
    for (size_t i = 0; i < size; i++)
        if (reader->inputs_by_byte[bytes[i]] != GS_ABSENT)
            word->at[word->count++] = reader->inputs_by_byte[bytes[i]];
        else
            gs_trace_details_add_unknown(&reader->details, (const char *)bytes + i, 1, "offset", i);
    reader->details.known_bytes = word->count;
}

static void decode_records(gs_word_reader *reader, const uint8_t *bytes, size_t size, gs_word *word) {
    gs_reserve(*word, size);
    gs_record record;
    for (gs_decoder decoder = gs_decoder_create(&reader->codec, bytes, size);
         gs_decode_record(&decoder, &record);)
        word->at[word->count++] =
            record.data ? gs_alphabet_intern_message(reader->alphabet, record.input, record.data, record.size)
                        : record.input;
}

static const gs_trace_details *decode_word(gs_word_reader *reader, gs_encoding encoding, bool is_from_fuzzer,
                                           const uint8_t *bytes, size_t size, gs_word *word) {
    word->count = 0;
    gs_trace_details_clear(&reader->details);
    reader->details.is_from_fuzzer = is_from_fuzzer;
    if (gs_encoding_resolve_default(encoding) == GS_ENCODING_FUZZ || gs_has_magic(bytes, size))
        decode_records(reader, bytes, size, word);
    else if (encoding == GS_ENCODING_TEXT)
        gs_tokenizer_read_word(reader->tokenizer, bytes, size, word, &reader->details);
    else if (encoding == GS_ENCODING_RAW)
        gs_raw_decoder_read_word(reader->raw_decoder, bytes, size, word, &reader->details);
    else
        decode_bytes(reader, bytes, size, word);
    return &reader->details;
}

/* afl-fuzz names a file id:000123,... or id_000123, and libFuzzer by its SHA-1, after a prefix such as
 * crash-. */
static bool is_fuzzer_file_name(const char *path) {
    enum { AFL_ID_DIGIT_COUNT = 6, SHA1_DIGIT_COUNT = 40 };
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *hyphen = strrchr(name, '-');
    if (g_str_has_prefix(name, "id:") || g_str_has_prefix(name, "id_"))
        return strspn(name + strlen("id:"), G_CSET_DIGITS) >= AFL_ID_DIGIT_COUNT;
    return strspn(hyphen ? hyphen + 1 : name, G_CSET_DIGITS "abcdef") == SHA1_DIGIT_COUNT;
}

const gs_trace_details *gs_word_reader_decode_file(gs_word_reader *reader, gs_encoding encoding,
                                                   const char *path, const uint8_t *bytes, size_t size,
                                                   gs_word *word) {
    return decode_word(reader, encoding, is_fuzzer_file_name(path), bytes, size, word);
}

size_t gs_word_reader_decode(gs_word_reader *reader, gs_encoding encoding, const uint8_t *bytes, size_t size,
                             gs_word *word) {
    return decode_word(reader, encoding, true, bytes, size, word)->unknown_count;
}

/* Returns the total size of the records whose index has the form that the encoder writes. */
static size_t count_well_formed_bytes(const gs_word_reader *reader, const uint8_t *bytes, size_t size) {
    size_t count = 0;
    gs_decoder decoder = gs_decoder_create(&reader->codec, bytes, size);
    gs_record record;
    for (const uint8_t *start = decoder.cursor; gs_decode_record(&decoder, &record); start = decoder.cursor) {
        uint8_t index[GS_RECORD_OVERHEAD] = {};
        gs_encode_record(&(gs_record){.input = record.input}, index, sizeof index);
        count += *start == *index ? (size_t)(decoder.cursor - start) : 0;
    }
    return count;
}

double gs_word_reader_score_encoding(gs_word_reader *reader, gs_encoding encoding, const uint8_t *bytes,
                                     size_t size) {
    if (size == 0 || gs_has_magic(bytes, size))
        return encoding == GS_ENCODING_FUZZ;
    if (encoding == GS_ENCODING_FUZZ)
        return (double)count_well_formed_bytes(reader, bytes, size) / (double)size;
    gs_word word = {};
    const gs_trace_details *details = decode_word(reader, encoding, false, bytes, size, &word);
    gs_word_free(&word);
    gs_alphabet_clear_transients(reader->alphabet);
    return (double)details->known_bytes / (double)MAX(details->known_bytes + details->unknown_bytes, 1);
}
