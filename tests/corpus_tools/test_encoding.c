#include "base/libc/random.h"
#include "corpus_tools/dictionary.h"
#include "tests/support/process.h"

/* The first input carries bytes. */
static gs_alphabet *create_alphabet(const char *const *names) {
    gs_alphabet *alphabet = gs_alphabet_create();
    gs_fault fault = {};
    for (size_t i = 0; names[i]; i++)
        require(gs_alphabet_declare_input(alphabet, names[i], i ? nullptr : "A\"\n", i ? 0 : 3, &fault));
    return alphabet;
}

#define CREATE_ALPHABET(...) create_alphabet((const char *const[]){__VA_ARGS__, nullptr})

static void assert_decodes_to(gs_alphabet *alphabet, gs_encoding encoding, const char *bytes, size_t size,
                              const char *expected, size_t expected_unknown_count) {
    g_autoptr(gs_word_reader) reader = gs_word_reader_create(alphabet);
    gs_word word = {};
    assert_int_equal(gs_word_reader_decode(reader, encoding, (const uint8_t *)bytes, size, &word),
                     expected_unknown_count);
    g_autofree char *text = gs_alphabet_quote_word(alphabet, word.at, word.count);
    assert_string_equal(text, expected);
    gs_word_free(&word);
}

#define assert_text_decodes_to(alphabet, literal, expected, unknown)                                         \
    assert_decodes_to(alphabet, GS_ENCODING_TEXT, literal, sizeof(literal) - 1, expected, unknown)

static void text_decoding_ignores_bom_utf16_line_endings_and_quotes(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("a", "bb", "7");
    assert_text_decodes_to(alphabet, "a bb 7", "a bb 7", 0);
    assert_text_decodes_to(alphabet,
                           "\xef\xbb\xbf"
                           "a\r\n\r\n  bb,\t7 ,\r\n",
                           "a bb 7", 0);
    assert_text_decodes_to(alphabet,
                           "\xff\xfe"
                           "a\0 \0b\0b\0\r\0\n\0"
                           "7\0",
                           "a bb 7", 0);
    assert_text_decodes_to(alphabet, "\"a\",'bb',+007", "a bb 7", 0);
    assert_text_decodes_to(alphabet, "", "", 0);
}

static void unknown_tokens_are_skipped_and_counted(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("a", "bb", "7");
    assert_text_decodes_to(alphabet, "a b \xff\x01 bb a\0 77 \"a 7", "a bb 7", 5);
    g_autoptr(gs_alphabet) numbers = CREATE_ALPHABET("3", "1", "200");
    assert_decodes_to(numbers, GS_ENCODING_BYTES, "\x01\x02\xc8\x03\x00", 5, "1 200 3", 2);
}

static void names_that_contain_separators_use_the_longest_match(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("SYN(V,V,0)", "log", "log in", "in");
    assert_text_decodes_to(alphabet, "SYN(V,V,0),log in,log\nin log out", "'SYN(V,V,0)' 'log in' log in log",
                           1);
}

static void words_with_arbitrary_names_and_messages_round_trip(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet =
        CREATE_ALPHABET("send it", "a,b", " edge ", "two\nlines", "\"q\"", "“q”", "é:");
    g_autoptr(gs_word_reader) reader = gs_word_reader_create(alphabet);
    gs_random random = {3};
    gs_word word = {}, decoded = {};
    gs_alphabet_add_extension(alphabet, gs_alphabet_intern_message(alphabet, 0, "new, one", 8));
    for (unsigned round = 0; round < 400; round++) {
        gs_encoding encoding = round % 2 ? GS_ENCODING_TEXT : GS_ENCODING_FUZZ;
        for (word.count = 0; word.count < 12;) {
            uint64_t bytes = gs_random_draw_u64(&random);
            gs_symbol input = gs_random_draw_below(&random, 10);
            if (input >= 8)
                input = gs_alphabet_intern_message(alphabet, 0, &bytes,
                                                   gs_random_draw_below(&random, sizeof bytes));
            gs_push(word, input);
        }
        g_autoptr(GString) encoded = g_string_new(nullptr);
        require(gs_word_encode(alphabet, encoding, word.at, word.count, encoded, &(gs_fault){}));
        g_autofree char *expected = gs_alphabet_quote_word(alphabet, word.at, word.count);
        assert_int_equal(
            gs_word_reader_decode(reader, encoding, (uint8_t *)encoded->str, encoded->len, &decoded), 0);
        g_autofree char *text = gs_alphabet_quote_word(alphabet, decoded.at, decoded.count);
        assert_string_equal(text, expected);
    }
    gs_word_free(&word);
    gs_word_free(&decoded);
}

static void a_message_name_never_collides_with_a_declared_input(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("say", "say:x");
    assert_int_equal(gs_alphabet_add_extension(alphabet, gs_alphabet_intern_message(alphabet, 0, "x", 1)), 2);
    assert_text_decodes_to(alphabet, "say:x say:\\x78", "say:x 'say:\\x78'", 0);
}

static void the_bytes_encoding_rejects_an_input_name_outside_0_to_255(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("9", "256");
    g_autoptr(GString) encoded = g_string_new(nullptr);
    gs_fault fault = {};
    assert_false(gs_word_encode(alphabet, GS_ENCODING_BYTES, (gs_symbol[]){0, 1}, 2, encoded, &fault));
    assert_string_equal(encoded->str, "\x09");
    assert_contains(fault.text, "\"256\"");
}

static void alphabet_extensions_are_formatted_as_a_dictionary(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("say");
    g_autofree char *empty_dictionary = gs_dictionary_format_extensions(alphabet);
    assert_null(empty_dictionary);
    gs_alphabet_add_extension(alphabet, gs_alphabet_intern_message(alphabet, 0, "X \"\\\n", 5));
    g_autofree char *dictionary = gs_dictionary_format_extensions(alphabet);
    assert_string_equal(dictionary, "# say:X\\x20\"\\x5c\\n\ndiscovered_0=\"X \\x22\\x5c\\x0a\"\n");
}

/* Returns the word of a file that a user wrote, then each logged output as [STEP=TEXT], then the first
 * unknown token. */
static const char *describe_file(gs_alphabet *alphabet, gs_encoding encoding, const char *contents) {
    g_autoptr(gs_word_reader) reader = gs_word_reader_create(alphabet);
    gs_word word = {};
    const gs_trace_details *details = gs_word_reader_decode_file(
        reader, encoding, "trace", (const uint8_t *)contents, strlen(contents), &word);
    g_autofree char *inputs = gs_alphabet_quote_word(alphabet, word.at, word.count);
    g_autoptr(GString) text = g_string_new(details->is_abbadingo ? "Abbadingo" : inputs);
    for (size_t i = 0; i < details->logged_outputs.count; i++)
        g_string_append_printf(text, "[%zu=%s]", details->logged_outputs.at[i].step,
                               details->logged_outputs.at[i].text);
    if (details->first_unknown)
        g_string_append_printf(text, " %s", details->first_unknown);
    gs_word_free(&word);
    return gs_format_string("%s", text->str);
}

#define assert_trace_equal(alphabet, contents, expected)                                                     \
    assert_string_equal(describe_file(alphabet, GS_ENCODING_TEXT, contents), expected)

static void traces_may_have_typography_comments_and_semicolons(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("a", "log in", "it’s", "#", "x;y");
    assert_trace_equal(alphabet, "a\u00a0lo\u200bg\u202fin\ufeff “log in”,‘a’", "a 'log in' 'log in' a");
    assert_trace_equal(alphabet, "it's it’s", "'it’s' 'it’s'");
    assert_trace_equal(alphabet, "## a a\ra;\"a\";x;y; # a:1;2/3 #a", "a a 'x;y' '#' 'a:1;2/3'");
    assert_trace_equal(alphabet, "a\ra\r\nb a", "a a a line 3: \"b\"");
}

static void logged_outputs_are_separated_from_inputs(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("a", "GET", "GET /x", "b/c");
    assert_trace_equal(alphabet, "a / a\r\nGET /x / 200 GET /y \nb/c -> \na",
                       "a 'GET /x' b/c a[0=a][1=200 GET /y][2=]");
    assert_trace_equal(alphabet, "a/1 GET/2 x;a/3", "a GET a[0=1][1=2 x][2=3]");
    assert_trace_equal(alphabet, "a -> GET -> a", "a GET a line 1: \"->\"");
    g_autoptr(gs_alphabet) operators = CREATE_ALPHABET("1", "/");
    assert_trace_equal(operators, "1 / 1", "1 / 1");
    assert_text_decodes_to(alphabet, "a / GET # a a;a", "a GET a", 3);
}

static void abbadingo_files_are_distinguished_from_numeric_traces(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("0", "1", "2", "3", "9");
    assert_trace_equal(alphabet, "\ufeff2 2\r\n1 0\r\n\r\n0 2 0 1\r\n", "Abbadingo");
    assert_trace_equal(alphabet, "9 2\n1 1 0\n1 1 1\n0 2 0 0\n0 3 1", "Abbadingo");
    assert_trace_equal(alphabet, "2 2\n1 2\n0 1\n", "2 2 1 2 0 1");
    assert_trace_equal(alphabet, "1 2\n", "1 2");
}

static void raw_decoding_uses_the_longest_message(void **state) {
    (void)state;
    g_autoptr(gs_alphabet) alphabet = CREATE_ALPHABET("say", "abstract");
    require(gs_alphabet_declare_input(alphabet, "long", "LIST -a", 7, &(gs_fault){}));
    require(gs_alphabet_declare_input(alphabet, "list", "LIST", 4, &(gs_fault){}));
    assert_string_equal(describe_file(alphabet, GS_ENCODING_RAW, "LIST -aA\"\nLIST\r\nLIST\n"),
                        "long say list list");
    assert_string_equal(describe_file(alphabet, GS_ENCODING_RAW, "LIST -b\nLIST"),
                        "list list offset 4: \" -b\\n\"");
    g_autoptr(GString) encoded = g_string_new(nullptr);
    gs_fault fault = {};
    assert_false(gs_word_encode(alphabet, GS_ENCODING_RAW, (gs_symbol[]){3, 0, 1}, 3, encoded, &fault));
    assert_string_equal(encoded->str, "LISTA\"\n");
    assert_contains(fault.text, "\"abstract\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_decoding_ignores_bom_utf16_line_endings_and_quotes),
        cmocka_unit_test(unknown_tokens_are_skipped_and_counted),
        cmocka_unit_test(names_that_contain_separators_use_the_longest_match),
        cmocka_unit_test(words_with_arbitrary_names_and_messages_round_trip),
        cmocka_unit_test(a_message_name_never_collides_with_a_declared_input),
        cmocka_unit_test(the_bytes_encoding_rejects_an_input_name_outside_0_to_255),
        cmocka_unit_test(alphabet_extensions_are_formatted_as_a_dictionary),
        gs_scratch_test(traces_may_have_typography_comments_and_semicolons),
        gs_scratch_test(logged_outputs_are_separated_from_inputs),
        gs_scratch_test(abbadingo_files_are_distinguished_from_numeric_traces),
        gs_scratch_test(raw_decoding_uses_the_longest_message),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
