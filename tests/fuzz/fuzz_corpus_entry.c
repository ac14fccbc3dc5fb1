/* A corpus file, in each encoding. Every decoded word must round-trip. */
#include "corpus_tools/encoding.h"

#include <stdlib.h>

/* Edge cases for `text`, numbers for `bytes`, and with use_long_indices enough for three-byte indices. */
static gs_alphabet *create_alphabet(bool use_long_indices) {
    static const char *const names[] = {"say", "say:x",   "a b", "a",         "b,",
                                        "'q'", "f(x, y)", "-1",  "two\nlines"};
    gs_alphabet *alphabet = gs_alphabet_create();
    gs_fault fault = {};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        gs_alphabet_declare_input(alphabet, names[i], i ? nullptr : "hi", i ? 0 : 2, &fault);
    for (unsigned number = 0; number < (use_long_indices ? 130 : 4); number++) {
        g_autofree char *name = g_strdup_printf("%u", number);
        gs_alphabet_declare_input(alphabet, name, number == 129 ? "" : nullptr, 0, &fault);
    }
    return alphabet;
}

static bool is_same_message(const gs_message *a, const gs_message *b) {
    return a->declared_input == b->declared_input && a->size == b->size &&
           (!a->size || !memcmp(a->data, b->data, a->size));
}

static void check_round_trip(gs_alphabet *alphabet, gs_word_reader *reader, gs_encoding encoding,
                             const gs_word *word) {
    g_autoptr(GString) encoded = g_string_new(nullptr);
    gs_word decoded = {};
    if (!gs_word_encode(alphabet, encoding, word->at, word->count, encoded, &(gs_fault){}))
        abort();
    const gs_trace_details *details = gs_word_reader_decode_file(
        reader, encoding, "trace", (const uint8_t *)encoded->str, encoded->len, &decoded);
    if (details->unknown_count || details->logged_outputs.count || decoded.count != word->count)
        abort();
    for (size_t i = 0; i < decoded.count; i++)
        if (!is_same_message(gs_alphabet_get_message(alphabet, decoded.at[i]),
                             gs_alphabet_get_message(alphabet, word->at[i])))
            abort();
    gs_word_free(&decoded);
}

static void check_logged_outputs(const gs_trace_details *details, const gs_word *word) {
    if (details->logged_outputs.count && gs_last(details->logged_outputs).step >= word->count)
        abort();
    gs_names *output_names = gs_names_create_outputs();
    gs_trace_check_outputs(details, "trace", &(gs_word){}, output_names, &(gs_fault){});
    gs_names_unref(output_names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gs_alphabet *alphabet = create_alphabet(size % 4 == 0);
    gs_word_reader *reader = gs_word_reader_create(alphabet);
    gs_word word = {};
    for (gs_encoding encoding = 0; encoding < GS_ENCODING_COUNT; encoding++) {
        double score = gs_word_reader_score_encoding(reader, encoding, data, size);
        gs_word_reader_decode(reader, encoding, data, size, &word);
        check_logged_outputs(gs_word_reader_decode_file(reader, encoding, "trace", data, size, &word), &word);
        if (score < 0 || score > 1 || word.count > size)
            abort();
        check_round_trip(alphabet, reader, GS_ENCODING_FUZZ, &word);
        check_round_trip(alphabet, reader, GS_ENCODING_TEXT, &word);
    }
    gs_word_free(&word);
    gs_word_reader_destroy(reader);
    gs_alphabet_destroy(alphabet);
    return 0;
}
