#include "plugin/mutator/operand_replacement.h"
#include "tests/support/check.h"

#include <glib.h>

/* A string literal, which may contain NUL bytes. */
typedef struct byte_string {
    const char *data;
    size_t size;
} byte_string;

#define BYTES(literal) ((byte_string){literal, sizeof(literal) - 1})

typedef struct edit_results {
    byte_string message, expected_message;
    unsigned edit_count, match_count, colorization_count;
} edit_results;

static void apply_edit(void *context, gs_message_edit edit) {
    edit_results *results = context;
    require(edit.offset + edit.removed_size <= results->message.size);
    g_autoptr(GString) edited = g_string_new_len(results->message.data, (gssize)results->message.size);
    g_string_erase(edited, (gssize)edit.offset, (gssize)edit.removed_size);
    g_string_insert_len(edited, (gssize)edit.offset, (const char *)edit.inserted, (gssize)edit.inserted_size);
    bool is_match = edited->len == results->expected_message.size;
    for (size_t i = 0; is_match && i < edited->len; i++)
        is_match = results->expected_message.data[i] == '?'
                       ? g_ascii_islower(edited->str[i])
                       : results->expected_message.data[i] == edited->str[i];
    results->edit_count++;
    results->match_count += is_match;
    results->colorization_count += edit.is_colorization;
}

/* In expected_message, a question mark stands for any lowercase letter. */
static edit_results generate_edits(gs_comparison_entry entry, unsigned observed_index, byte_string message,
                                   byte_string expected_message) {
    edit_results results = {.message = message, .expected_message = expected_message};
    gs_operand_replacer replacer = {.random = &(gs_random){}, .on_edit = apply_edit, .context = &results};
    /* An exact copy lets the sanitizers detect a read past the message. */
    g_autofree uint8_t *copy = g_memdup2(message.data, message.size);
    gs_operand_replacer_set_message(&replacer, copy, message.size);
    gs_operand_replacer_generate_edits(&replacer, &entry, observed_index);
    return results;
}

#define assert_replaces(entry, message, expected_message)                                                    \
    assert_true(generate_edits(entry, 0, BYTES(message), BYTES(expected_message)).match_count > 0)
#define assert_no_edits(entry, message)                                                                      \
    assert_int_equal(generate_edits(entry, 0, BYTES(message), BYTES("")).edit_count, 0)

static gs_comparison_entry compare_integers(uint8_t size, uint64_t first, uint64_t second) {
    return (gs_comparison_entry){
        .kind = GS_COMPARE_INTEGERS, .sizes = {size, size}, .integers = {first, second}};
}

static gs_comparison_entry compare_bytes(gs_comparison_kind kind, byte_string first, byte_string second) {
    gs_comparison_entry entry = {.kind = kind, .sizes = {(uint8_t)first.size, (uint8_t)second.size}};
    memcpy(entry.bytes[0], first.data, first.size);
    memcpy(entry.bytes[1], second.data, second.size);
    return entry;
}

static gs_comparison_entry compare_strings(const char *first, const char *second) {
    return compare_bytes(GS_COMPARE_STRINGS, (byte_string){first, strlen(first)},
                         (byte_string){second, strlen(second)});
}

static void integers_are_replaced_in_both_byte_orders(void **) {
    assert_replaces(compare_integers(1, 'x', 0xfe), "<x>", "<\xfe>");
    assert_replaces(compare_integers(2, 0x3231, 0x4241), "<12>", "<AB>");
    assert_replaces(compare_integers(2, 0x3132, 0x4241), "<12>", "<BA>");
    assert_replaces(compare_integers(4, 0x34333231, 0x44434241), "<1234>", "<ABCD>");
    assert_replaces(compare_integers(8, 0x3837363534333231, 0x4847464544434241), "<12345678>", "<ABCDEFGH>");
    assert_replaces(compare_integers(8, 0x3132333435363738, 0x4847464544434241), "<12345678>", "<HGFEDCBA>");
    assert_no_edits(compare_integers(4, 0x34333231, 0x44434241), "<12x4>");
}

static void either_operand_can_be_the_observed_one(void **) {
    assert_true(generate_edits(compare_integers(2, 0x4241, 0x3231), 1, BYTES("12"), BYTES("AB")).match_count);
    assert_true(generate_edits(compare_strings("QUIT", "HELO"), 1, BYTES("HELO"), BYTES("QUIT")).match_count);
}

static void widened_and_narrowed_fields_are_replaced(void **) {
    assert_replaces(compare_integers(8, 'x', 'y'), "<x>", "<y>");
    assert_replaces(compare_integers(4, 0x333231, 0x434241), "<123>", "<ABC>");
    assert_replaces(compare_integers(4, 0xffffff80, 0xfffffff0), "<\x80>", "<\xf0>");
    assert_replaces(compare_integers(4, 'x', 0xfffffffe), "<x\0\0\0>", "<\xfe\xff\xff\xff>");
    assert_replaces(compare_integers(2, 0x3231, 0x4241), "<12345678>", "<AB345678>");
    assert_no_edits(compare_integers(4, 'x', 0x10000), "<x>");
}

static void neighbours_are_tried_except_for_a_switch(void **) {
    gs_comparison_entry entry = compare_integers(2, 0x3231, 0x4200);
    assert_replaces(entry, "12", "\x01\x42");
    assert_replaces(entry, "12", "\xff\x41");
    entry.kind = GS_COMPARE_CASE;
    assert_replaces(entry, "12", "\x00\x42");
    assert_int_equal(generate_edits(entry, 0, BYTES("12"), BYTES("\x01\x42")).match_count, 0);
}

static void field_in_zeroed_buffer_extends_the_message(void **) {
    assert_replaces(compare_integers(4, 0x3231, 0x44434241), "<12", "<ABCD");
    assert_replaces(compare_integers(1, 0, 'x'), "KEY\r\n", "KEYx\r\n");
    assert_replaces(compare_integers(1, 0, 'x'), "", "x");
}

static void numerals_are_replaced_in_their_notation(void **) {
    assert_replaces(compare_integers(8, 12, UINT64_MAX), "N 12\n", "N 18446744073709551615\n");
    assert_replaces(compare_integers(4, 12, (uint32_t)-70000), "N 12\n", "N -70000\n");
    assert_replaces(compare_integers(4, (uint32_t)-12, 70000), "N -12\n", "N 70001\n");
    assert_replaces(compare_integers(4, 12, 345), "N 000012;", "N 000345;");
    assert_replaces(compare_integers(4, 0x1f, 0xc0ffee), "N 0x1f;", "N 0xc0ffee;");
    assert_replaces(compare_integers(4, 0x1f, 0xc0ffee), "N 1F;", "N C0FFEE;");
    assert_replaces(compare_integers(4, 0x62, 7), "1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9*62",
                    "1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9*07");
    assert_replaces(compare_integers(2, 70000 % 65536, 9), "N 70000;", "N 9;");
}

static void size_comparison_resizes_the_body(void **) {
    assert_replaces(compare_integers(8, 5, 9), "KEY\r\n", "KEY????\r\n");
    assert_replaces(compare_integers(8, 5, 9), "KEY\r\n", "KEY?????\r\n");
    assert_replaces(compare_integers(4, 5, 2), "SAY hello\n", "SAY he\n");
    assert_no_edits(compare_integers(8, 3, 1 << 30), "KEY");
}

static void strings_are_replaced_at_any_length(void **) {
    assert_replaces(compare_strings("bob", "administrator"), "USER bob\r\n", "USER administrator\r\n");
    assert_replaces(compare_strings("administrator", "x"), "USER administrator 1", "USER x 1");
    assert_replaces(compare_strings("HELO", "XDEBUG"), "helo x\n", "XDEBUG x\n");
    assert_replaces(compare_strings("GO\r\n", "STOP"), "GO\r\n", "STOP\r\n");
    assert_replaces(compare_strings("GO\r\n", "STOP\n"), "GO\r\n", "STOP\n");
    assert_replaces(compare_strings("", "key"), "AUTH\n", "AUTH key\n");
    assert_no_edits(compare_strings("PASS", "USER"), "PUT x\n");
}

static void memory_blocks_are_overwritten(void **) {
    assert_replaces(compare_bytes(GS_COMPARE_MEMORY, BYTES("a\0b\0"), BYTES("\0\1\2\3")), "<a\0b\0>",
                    "<\0\1\2\3>");
    assert_replaces(compare_bytes(GS_COMPARE_MEMORY, BYTES("ab\xaa\xaa\xaa"), BYTES("MAGIC")), "<ab",
                    "<MAGIC");
    assert_replaces(compare_bytes(GS_COMPARE_MEMORY, BYTES("ab\0\0\0"), BYTES("MAGIC")), "<ab>", "<MAGIC>");
}

static void needle_is_appended_to_its_haystack(void **) {
    assert_replaces(compare_bytes(GS_COMPARE_SUBSTRING, BYTES("SAY hi\n"), BYTES("key")), "SAY hi\n",
                    "SAY hikey\n");
}

static void ambiguous_operand_is_colorized(void **) {
    static const char zeros[1000];
    gs_comparison_entry entry = compare_integers(8, 0, 0x4847464544434241);
    edit_results results = generate_edits(entry, 0, (byte_string){zeros, sizeof zeros}, BYTES(""));
    assert_in_range(results.colorization_count, 1, 32);
    assert_in_range(results.edit_count, 1, 256);
    assert_int_equal(generate_edits(entry, 0, (byte_string){zeros, 10}, BYTES("")).colorization_count, 0);
}

/* A target can overwrite the log. apply_edit checks each range. */
static void edits_stay_inside_the_message_for_any_entry(void **) {
    static const char alphabet[] = {0, 0, 1, '0', '9', 'f', '-', '\r', '\n', '\xff'};
    gs_random random = {};
    unsigned edit_count = 0;
    for (int iteration = 0; iteration < 20000; iteration++) {
        char message[48];
        for (size_t i = 0; i < sizeof message; i++)
            message[i] = alphabet[gs_random_draw_below(&random, sizeof alphabet)];
        gs_comparison_entry entry = {.kind = (gs_comparison_kind)gs_random_draw_below(&random, 8)};
        for (size_t i = 0; i < 2; i++) {
            entry.sizes[i] = (uint8_t)gs_random_draw_below(&random, iteration % 4 ? 9 : 256);
            memcpy(entry.bytes[i], message + gs_random_draw_below(&random, 32),
                   gs_random_draw_below(&random, 16));
        }
        byte_string prefix = {message, gs_random_draw_below(&random, sizeof message)};
        edit_count += generate_edits(entry, 0, prefix, BYTES("")).edit_count;
    }
    assert_true(edit_count > 20000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_replaced_in_both_byte_orders),
        cmocka_unit_test(either_operand_can_be_the_observed_one),
        cmocka_unit_test(widened_and_narrowed_fields_are_replaced),
        cmocka_unit_test(neighbours_are_tried_except_for_a_switch),
        cmocka_unit_test(field_in_zeroed_buffer_extends_the_message),
        cmocka_unit_test(numerals_are_replaced_in_their_notation),
        cmocka_unit_test(size_comparison_resizes_the_body),
        cmocka_unit_test(strings_are_replaced_at_any_length),
        cmocka_unit_test(memory_blocks_are_overwritten),
        cmocka_unit_test(needle_is_appended_to_its_haystack),
        cmocka_unit_test(ambiguous_operand_is_colorized),
        cmocka_unit_test(edits_stay_inside_the_message_for_any_entry),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
