#include "base/libc/limits.h"
#include "targets/input_list.h"
#include "tests/support/process.h"

/* Returns each input as [NAME=BYTES], with unprintable bytes as <HEX>, or else the error message. */
static const char *load_input_list(const char *list) {
    gs_fault fault = {};
    gs_alphabet *alphabet = gs_input_list_load(list, &fault);
    g_autoptr(GString) text = g_string_new(fault.text);
    for (gs_symbol input = 0; alphabet && input < alphabet->declared_count; input++) {
        const gs_message *message = gs_alphabet_get_message(alphabet, input);
        g_string_append_printf(text, "[%s=", gs_names_get(alphabet->names, input));
        for (size_t i = 0; i < message->size; i++)
            g_string_append_printf(text, g_ascii_isprint(message->data[i]) ? "%c" : "<%x>", message->data[i]);
        g_string_append_c(text, ']');
    }
    if (alphabet && !gs_alphabet_is_line_based(alphabet))
        g_string_append(text, " as they are");
    gs_alphabet_destroy(alphabet);
    return gs_format_string("%s", text->str);
}

static const char *load_input_file(const char *text) {
    gs_write_text("inputs", text);
    return load_input_list("@inputs");
}

static void list_entries_are_named_by_their_text(void **state) {
    (void)state;
    assert_string_equal(load_input_list("a, USER bob ,c,"), "[a=a][USER bob=USER bob][c=c]");
    assert_contains(load_input_list("a,b,a"), "two inputs are named \"a\"");
    assert_contains(load_input_list(" , "), "no inputs");
}

static void file_uses_afl_dictionary_syntax(void **state) {
    (void)state;
    assert_string_equal(
        load_input_file("# a comment\nuser=\"USER bob\"\nkey@0 = \"a\\\\\\\"b\"\n\"QUIT\"\n\"\"\n"),
        "[user=USER bob][key=a\\\"b][QUIT=QUIT][(empty)=]");
    assert_string_equal(load_input_file("ping=\"\\xc0\\x00\"\n"), "[ping=<c0><0>] as they are");
    assert_string_equal(load_input_file("\"NOOP\\r\\n\""), "[NOOP=NOOP<d><a>] as they are");
}

static void file_with_bom_and_crlf_is_parsed(void **state) {
    (void)state;
    assert_string_equal(load_input_file("\xef\xbb\xbf"
                                        "a=\"1\"  \r\n\r\n\tb=\"2\"\r\n"),
                        "[a=1][b=2]");
}

static void commas_inside_brackets_and_quotes_do_not_split(void **state) {
    (void)state;
    assert_string_equal(load_input_list("OPEN(x,f(y, 1),0), SET [1,2],z"),
                        "[OPEN(x,f(y, 1),0)=OPEN(x,f(y, 1),0)][SET [1,2]=SET [1,2]][z=z]");
    assert_string_equal(load_input_list("{\"a\":\"},\",\"b\":2}"),
                        "[{\"a\":\"},\",\"b\":2}={\"a\":\"},\",\"b\":2}]");
    assert_string_equal(load_input_list("say \"a,b\",c"), "[say \"a,b\"=say \"a,b\"][c=c]");
    assert_string_equal(load_input_list("\"a,b\", 'c',“d”,\",\""), "[a,b=a,b][c=c][d=d][,=,]");
    assert_contains(load_input_list("[a, b]"), "remove the enclosing pair");
    assert_contains(load_input_list("\"a,b\""), "remove the enclosing pair");
}

static void brackets_and_quotes_are_also_inputs(void **state) {
    (void)state;
    assert_string_equal(load_input_list("(,),{, a,}"), "[(=(][)=)][{={][a=a][}=}]");
    assert_string_equal(load_input_list("push(,pop),f(x,y"), "[push(=push(][pop)=pop)][f(x=f(x][y=y]");
    assert_string_equal(load_input_list("don't,won't,\",'"), "[don't=don't][won't=won't][\"=\"]['=']");
    assert_string_equal(load_input_list("\"a\",\"b\""), "[\"a\"=\"a\"][\"b\"=\"b\"]");
}

static void unicode_blanks_around_entries_are_ignored(void **state) {
    (void)state;
    assert_string_equal(load_input_list("a,\u00a0b\u200b,\u00a0"), "[a=a][b=b]");
    assert_string_equal(load_input_file("\u00a0a\u00a0=\u00a0\"1\"\u200b\n\ufeff# b\n"), "[a=1]");
}

static void repeated_entries_are_merged_and_repeated_names_numbered(void **state) {
    (void)state;
    assert_string_equal(load_input_file("\"GET\"\n\"PUT\"\n\"GET\"\n"), "[GET=GET][PUT=PUT]");
    assert_string_equal(load_input_file("a=\"1\"\na=\"2\"\na_2=\"3\"\na=\"2\"\n"), "[a=1][a_3=2][a_2=3]");
    assert_string_equal(load_input_file("\"if \"\n\"if\"\n\"x\"\nx=\"y\"\n"),
                        "[if_2=if ][if=if][x_2=x][x=y]");
}

static void levels_select_entries(void **state) {
    (void)state;
    assert_string_equal(load_input_file("a=\"1\"\nb@1=\"2\"\nc@2[0]=\"3\"\nd@e=\"4\"\n"),
                        "[a=1][b=2][c=3][d@e=4]");
    assert_string_equal(load_input_list("@inputs@0"), "[a=1][d@e=4]");
    assert_string_equal(load_input_list("@inputs@1"), "[a=1][b=2][d@e=4]");
    assert_string_equal(load_input_list("@inputs@2"), "[a=1][b=2][c=3][d@e=4]");
    gs_write_text("inputs@2", "\"other\"\n");
    assert_string_equal(load_input_list("@inputs@2"), "[other=other]");
    gs_write_text("inputs", "a@5=\"1\"\nb@3=\"2\"\n");
    assert_contains(load_input_list("@inputs@1"), "use --inputs @inputs@3");
}

static void each_file_of_a_directory_is_an_input(void **state) {
    (void)state;
    g_autofree char *long_text = g_strnfill(129, 'x');
    gs_write_text("tokens/t10", "\"\\\r\n");
    gs_write_text("tokens/t9", "GET");
    gs_write_text("tokens/# x", "PUT");
    gs_write_text("tokens/empty", "");
    gs_write_text("tokens/README", long_text);
    gs_write_text("tokens/subdirectory/empty", "");
    assert_string_equal(load_input_list("@tokens"), "[PUT=PUT][t9=GET][t10=\"\\<d><a>] as they are");
    gs_write_text("tokens/long", long_text);
    assert_contains(load_input_list("@tokens"), long_text);
    assert_contains(load_input_list("@tokens@1"), "have no levels");
    assert_contains(load_input_list("@tokens/subdirectory"), "no non-empty file");
    gs_write_text("tokens/http.dict", long_text);
    assert_contains(load_input_list("@tokens"), "[http.dict=xxx");
    gs_write_text("dictionaries/http.dict", long_text);
    assert_contains(load_input_list("@dictionaries"), "dictionaries/http.dict is a dictionary");
}

static void malformed_lines_keep_their_evident_meaning(void **state) {
    (void)state;
    assert_string_equal(load_input_file("tag=\"<a b=\"c\">\"\n"), "[tag=<a b=\"c\">]");
    assert_string_equal(load_input_file("a=\"1\" # one\nb \"2\",\nc=“3”\nd=\"4\n"), "[a=1][b=2][c=3][d=4]");
    assert_string_equal(load_input_file("a=\"\\d\\.\"\nb=\"\\\"\nc=\"é\\0\"\n"),
                        "[a=\\d\\.][b=\\][c=<c3><a9>\\0]");
    assert_string_equal(load_input_file("# no \"quotes\"\nUSER bob\n<=\nx=\n"),
                        "[USER bob=USER bob][<==<=][x==x=]");
}

static void ambiguous_file_is_rejected_with_line_number(void **state) {
    (void)state;
    assert_contains(load_input_file("\"a\", \"b\",\n"), "inputs:1: write each input");
    assert_contains(load_input_file("a=\"first\nsecond\"\n"), "inputs:2: write each input");
    assert_contains(load_input_file("quit\nuser=USER bob\n"), "inputs:2: write each input");
    assert_contains(load_input_file("a,b,c\n"), "inputs:1: write each input");
    assert_contains(load_input_file("# nothing\n"), "no inputs");
    assert_contains(load_input_list("@absent"), "cannot read absent");
}

static void alphabet_of_70000_inputs_is_supported(void **state) {
    (void)state;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (int i = 0; i < 70000; i++)
        g_string_append_printf(text, "i%d=\"%d\"\n", i, i);
    gs_write_text("inputs", text->str);
    assert_string_equal(
        gs_expect_status(gs_run_greystate("run", "--exec", "cat", "--inputs", "@inputs", "i69999"), 0)->out,
        "69999\n");
}

static void oversized_message_is_rejected(void **state) {
    (void)state;
    g_autofree char *bytes = g_strnfill(GS_MAX_MESSAGE_BYTES + 1, 'x');
    assert_contains(load_input_file(gs_format_string("big=\"%s\"\n", bytes)), "the limit is 1048576");
}

static void what_afl_loads_with_warnings_is_read_literally(void **) {
    assert_string_equal(load_input_file("a=\"\\footerl\"\nb=\"\\b\\x4\\012\\'e9\"\n"),
                        "[a=\\footerl][b=\\b\\x4\\012\\'e9]");
    assert_string_equal(load_input_file("a=\"1\"\n\nUSER bob\n"), "[a=1][USER bob=USER bob]");
    static const char bytes[] = "a=\"1\"\nb=\"x\0y\"\n";
    assert_true(g_file_set_contents("inputs", bytes, sizeof bytes - 1, nullptr));
    assert_string_equal(load_input_list("@inputs"), "[a=1][b=x<0>y] as they are");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        gs_scratch_test(list_entries_are_named_by_their_text),
        gs_scratch_test(file_uses_afl_dictionary_syntax),
        gs_scratch_test(file_with_bom_and_crlf_is_parsed),
        gs_scratch_test(commas_inside_brackets_and_quotes_do_not_split),
        gs_scratch_test(brackets_and_quotes_are_also_inputs),
        gs_scratch_test(unicode_blanks_around_entries_are_ignored),
        gs_scratch_test(repeated_entries_are_merged_and_repeated_names_numbered),
        gs_scratch_test(levels_select_entries),
        gs_scratch_test(each_file_of_a_directory_is_an_input),
        gs_scratch_test(malformed_lines_keep_their_evident_meaning),
        gs_scratch_test(ambiguous_file_is_rejected_with_line_number),
        gs_scratch_test(alphabet_of_70000_inputs_is_supported),
        gs_scratch_test(oversized_message_is_rejected),
        gs_scratch_test(what_afl_loads_with_warnings_is_read_literally),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
