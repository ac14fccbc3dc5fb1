#include "targets/backends/stream/response.h"
#include "tests/support/process.h"

#define FORMAT_NAME(is_binary, pattern, bytes) format_name(is_binary, pattern, bytes, sizeof(bytes) - 1)
#define TEXT_NAME(pattern, bytes) FORMAT_NAME(false, pattern, bytes)
#define BINARY_NAME(pattern, bytes) FORMAT_NAME(true, pattern, bytes)

static const char *format_name(bool is_binary, const char *pattern, const char *bytes, size_t size) {
    gs_response_format format = {.is_binary = is_binary};
    require(!pattern || gs_response_format_set_pattern(&format, pattern, &(gs_fault){}));
    g_autoptr(GString) name = g_string_new(nullptr);
    gs_response_format_name(&format, bytes, size, name);
    gs_response_format_clear(&format);
    return gs_format_string("%s", name->str);
}

static void unambiguous_text_is_not_escaped(void **) {
    assert_string_equal(TEXT_NAME(nullptr, "250-a \r\n\r\n250 b\r\n"), "250-a+250 b");
    assert_string_equal(TEXT_NAME(nullptr, "+OK\r\n+OK +0100 a+"), "+OK++OK +0100 a+");
    assert_string_equal(TEXT_NAME(nullptr, "C:\\new\\x caf\xc3\xa9\n"), "C:\\new\\x caf\xc3\xa9");
    assert_string_equal(TEXT_NAME(nullptr, "(none)\n"), "\\(none)");
    assert_string_equal(TEXT_NAME(nullptr, "\r\n"), "(empty)");
}

static void other_bytes_in_text_are_escaped_singly(void **) {
    assert_string_equal(TEXT_NAME(nullptr, "caf\xe9\0\a\f\n"), "caf\\xe9\\x00\\x07\\x0c");
    assert_string_equal(TEXT_NAME(nullptr, "1+1 \\xe9\n"), "1\\x2b1 \\x5cxe9");
    assert_string_equal(TEXT_NAME(nullptr, "(closed)\n"), "\\x28closed)");
}

/* Covers every sequence of up to five parts that has no blank line and no white space at a line end. */
static void different_texts_have_different_names(void **) {
    static const char *const parts[] = {"+",    "\n",   " ",  "\\",     "x2b",    "x5c",
                                        "\xc3", "\xa9", "\1", "(none)", "(empty)"};
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_hash_table_add(names, g_strdup("(none)"));
    g_hash_table_add(names, g_strdup("(empty)"));
    g_autoptr(GString) text = g_string_new(nullptr), name = g_string_new(nullptr);
    constexpr size_t base = G_N_ELEMENTS(parts);
    for (size_t code = 1; code <= base * base * base * base * base; code++) {
        g_string_truncate(text, 0);
        for (size_t remainder = code; remainder; remainder = (remainder - 1) / base)
            g_string_append(text, parts[(remainder - 1) % base]);
        if (text->str[0] == '\n' || g_ascii_isspace(text->str[text->len - 1]) || strstr(text->str, "\n\n") ||
            strstr(text->str, " \n"))
            continue;
        gs_response_format_name(&(gs_response_format){}, text->str, text->len, name);
        if (!g_hash_table_add(names, g_strdup(name->str)))
            fail_msg("two responses have the name %s", name->str);
    }
}

static void text_is_classified_in_any_encoding(void **) {
    assert_string_equal(TEXT_NAME("^\\d+", "250 caf\xe9 \xff\xc3 17\r\n"), "250");
    assert_string_equal(TEXT_NAME("^\\d+", "\0\1\n250 ok"), "250");
    assert_string_equal(TEXT_NAME("^\\w+", "caf\xc3\xa9 \xff"), "caf\xc3\xa9");
    assert_string_equal(TEXT_NAME("(\\w+) (.)$", "\xe0: caf\xe9 \x85\n"), "caf\\xe9 \\x85");
    assert_string_equal(TEXT_NAME("caf\xe9", "1 caf\xe9"), "caf\\xe9");
    assert_string_equal(TEXT_NAME("caf\xc3\xa9", "1 caf\xe9"), "caf\\xe9");
    assert_string_equal(TEXT_NAME("^a\\x00.", "a\0bc"), "a\\x00b");
}

static void binary_responses_are_hexadecimal_even_if_printable(void **) {
    assert_string_equal(BINARY_NAME(nullptr, "@! \n"), "4021200a");
    assert_string_equal(BINARY_NAME("^..", "@!"), "40");
    assert_string_equal(BINARY_NAME("^(..)....(..)", "\n\0\n\xff\1"), "0a ff");
}

static void a_pattern_with_byte_escapes_matches_bytes(void **) {
    assert_string_equal(BINARY_NAME("^(\\x30).\\x00(.)$", "0\n\0\xff"), "30 ff");
    assert_string_equal(BINARY_NAME("^\\x30", "\0\n0"), "000a30");
    assert_string_equal(BINARY_NAME("^[\\x80-\\xff]", "\xc3\xa9"), "c3");
}

static const char *get_echoed_output(const char *dictionary, const char *options) {
    gs_write_text("inputs.dict", gs_format_string("first=\"A\"\n%s", dictionary));
    const char *command =
        gs_format_string("greystate run --exec cat --inputs @inputs.dict %s first", options);
    return gs_expect_status(gs_run_shell(command), 0)->out;
}

static void the_format_follows_most_inputs_or_the_option(void **) {
    assert_string_equal(get_echoed_output("b=\"\\x01\"\n", ""), "410a\n");
    assert_string_equal(get_echoed_output("b=\"\\xff\\xf1\"\n", ""), "410a\n");
    assert_string_equal(get_echoed_output("b=\"\\x01\"\nc=\"C\"\n", ""), "A\n");
    assert_string_equal(get_echoed_output("b=\"caf\\xe9\"\n", ""), "A\n");
    assert_string_equal(get_echoed_output("b=\"\\x00\\r\\n\"\n", ""), "A\n");
    assert_string_equal(get_echoed_output("b=\"\\x01\"\n", "--responses text"), "A\n");
    assert_string_equal(get_echoed_output("", "--responses binary"), "410a\n");
    gs_expect_error(gs_run_greystate("run", "--exec", "cat", "--inputs", "a", "--responses", "hex", "a"),
                    "text or binary");
}

static void format_1_names_are_valid_only_if_unambiguous(void **) {
    const char *text_id = gs_response_format_get_id(&(gs_response_format){});
    assert_true(gs_response_is_format_1_name_valid(text_id, "+OK 250"));
    static const char *const names[] = {"4002", "a+b", "\\xe9", "(closed)", "(empty)", "\\(none)"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_false(gs_response_is_format_1_name_valid(text_id, names[i]));
    assert_false(gs_response_is_format_1_name_valid(
        gs_response_format_get_id(&(gs_response_format){.is_binary = true}), "OK"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(unambiguous_text_is_not_escaped),
        gs_scratch_test(other_bytes_in_text_are_escaped_singly),
        gs_scratch_test(different_texts_have_different_names),
        gs_scratch_test(text_is_classified_in_any_encoding),
        gs_scratch_test(binary_responses_are_hexadecimal_even_if_printable),
        gs_scratch_test(a_pattern_with_byte_escapes_matches_bytes),
        gs_scratch_test(the_format_follows_most_inputs_or_the_option),
        gs_scratch_test(format_1_names_are_valid_only_if_unambiguous),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
