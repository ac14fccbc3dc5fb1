#include "targets/backends/stream/response.h"

#include <string.h>

static const char unclassified_text_id[] = "text";
static const char empty_label[] = "(empty)";
static const char hexadecimal_digits[] = "0123456789abcdef";

static bool is_binary_control(char byte) {
    return g_ascii_iscntrl(byte) && (!byte || !strchr("\n\r\t\x1b", byte));
}

static bool has_binary_control(const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (is_binary_control(bytes[i]))
            return true;
    return false;
}

bool gs_response_is_text(const char *bytes, size_t size) {
    return !has_binary_control(bytes, size) && g_utf8_validate_len(bytes, size, nullptr);
}

/* A line that ends in CRLF belongs to a text protocol, whatever it contains. Text in an 8-bit encoding is a
 * line, or is mostly ASCII. */
static bool is_binary_message(const char *bytes, size_t size) {
    if (gs_response_is_text(bytes, size) || (size >= 2 && memcmp(bytes + size - 2, "\r\n", 2) == 0))
        return false;
    size_t ascii_count = 0;
    for (size_t i = 0; i < size; i++)
        ascii_count += (unsigned char)bytes[i] < 0x80;
    return has_binary_control(bytes, size) || (bytes[size - 1] != '\n' && 2 * ascii_count <= size);
}

bool gs_response_is_binary_protocol(const gs_alphabet *alphabet) {
    size_t binary_count = 0;
    for (gs_symbol input = 0; input < alphabet->declared_count; input++) {
        const gs_message *message = gs_alphabet_get_message(alphabet, input);
        binary_count += message->size && is_binary_message((const char *)message->data, message->size);
    }
    return 2 * binary_count >= alphabet->declared_count;
}

/* Returns the size of the UTF-8 character at `cursor`, or 0 if its first byte is invalid. */
static size_t get_character_size(const char *cursor, const char *end) {
    if ((unsigned char)*cursor < 0x80)
        return 1;
    return g_unichar_validate(g_utf8_get_char_validated(cursor, end - cursor))
               ? (size_t)(g_utf8_next_char(cursor) - cursor)
               : 0;
}

/* Returns `bytes` as UTF-8, in which each invalid byte has become the Latin-1 character of its value. If
 * source_offsets is not NULL, it gets the offset in `bytes` for each offset in the result. */
static GString *decode_text(const char *bytes, size_t size, size_t *source_offsets) {
    GString *text = g_string_sized_new(size);
    for (size_t offset = 0; offset < size;) {
        size_t start = text->len, character_size = get_character_size(bytes + offset, bytes + size);
        if (character_size)
            g_string_append_len(text, bytes + offset, (gssize)character_size);
        else
            g_string_append_unichar(text, (unsigned char)bytes[offset]);
        for (size_t i = start; source_offsets && i < text->len; i++)
            source_offsets[i] = offset;
        offset += MAX(character_size, 1);
    }
    if (source_offsets)
        source_offsets[text->len] = size;
    return text;
}

bool gs_response_format_set_pattern(gs_response_format *format, const char *pattern, gs_fault *fault) {
    g_autoptr(GError) error = nullptr;
    g_autoptr(GString) decoded_pattern = decode_text(pattern, strlen(pattern), nullptr);
    format->is_byte_pattern = format->is_binary && strstr(pattern, "\\x");
    format->pattern =
        format->is_byte_pattern
            ? g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY, 0, &error)
            : g_regex_new(decoded_pattern->str, G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF, 0, &error);
    return format->pattern ||
           gs_fault_set(fault, "--classify is not a regular expression: %s", error->message);
}

void gs_response_format_clear(gs_response_format *format) {
    g_clear_pointer(&format->pattern, g_regex_unref);
}

static bool is_white_space(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* Appends the non-blank lines to `text`, without trailing white space. */
static void append_lines(const char *bytes, size_t size, GString *text) {
    for (const char *line_start = bytes, *end = bytes + size; line_start < end;) {
        const char *line_end = memchr(line_start, '\n', (size_t)(end - line_start));
        const char *next_line = line_end ? line_end + 1 : end;
        for (line_end = next_line; line_end > line_start && is_white_space(line_end[-1]);)
            line_end--;
        if (line_end > line_start && text->len)
            g_string_append_c(text, '\n');
        g_string_append_len(text, line_start, line_end - line_start);
        line_start = next_line;
    }
}

static void append_hexadecimal(const char *bytes, size_t size, GString *name) {
    for (size_t i = 0; i < size; i++) {
        g_string_append_c(name, hexadecimal_digits[(unsigned char)bytes[i] >> 4]);
        g_string_append_c(name, hexadecimal_digits[bytes[i] & 15]);
    }
}

/* Replaces `text` by the first match, or by that match's groups. Returns false if there is no match. */
static bool apply_pattern(const gs_response_format *format, GString *text) {
    g_autoptr(GString) source = g_string_new_len(text->str, (gssize)text->len);
    g_autofree size_t *offsets = format->is_binary ? nullptr : g_new(size_t, 2 * text->len + 1);
    g_autoptr(GString) decoded = offsets ? decode_text(text->str, text->len, offsets) : nullptr;
    const GString *subject = decoded ?: source;
    g_autoptr(GMatchInfo) match = nullptr;
    if (!g_regex_match_full(format->pattern, subject->str, (gssize)subject->len, 0, 0, &match, nullptr))
        return false;
    g_string_truncate(text, 0);
    int group_count = g_match_info_get_match_count(match);
    for (int group = group_count > 1, start = 0, end = 0; group < group_count; group++) {
        if (!g_match_info_fetch_pos(match, group, &start, &end) || start >= end)
            continue;
        if (text->len)
            g_string_append_c(text, ' ');
        if (format->is_byte_pattern)
            append_hexadecimal(source->str + start, (size_t)(end - start), text);
        else if (offsets)
            g_string_append_len(text, source->str + offsets[start], (gssize)(offsets[end] - offsets[start]));
        else
            g_string_append_len(text, source->str + start, end - start);
    }
    return true;
}

static bool is_reserved_name(const char *name) {
    return g_str_equal(name, "(none)") || g_str_equal(name, "(halted)");
}

/* Returns true if the byte at `index` would be read as a line separator, as the start of an escape, or as the
 * start of a label of greystate's. A separator has a line after it, and no white space before it. */
static bool is_ambiguous(const char *text, size_t size, size_t index) {
    const char *cursor = text + index;
    bool is_label_candidate = index == 0 && strlen(text) == size;
    switch (*cursor) {
    case '+':
        return index > 0 && index + 1 < size && !is_white_space(cursor[-1]);
    case '\\':
        return (cursor[1] == 'x' && g_ascii_isxdigit(cursor[2]) && g_ascii_isxdigit(cursor[3])) ||
               (is_label_candidate && is_reserved_name(cursor + 1));
    default:
        return is_label_candidate && (g_str_equal(text, empty_label) || g_str_equal(text, GS_CLOSED_LABEL));
    }
}

static void append_escaped_text(const GString *text, GString *name) {
    if (is_reserved_name(text->str) && strlen(text->str) == text->len)
        g_string_append_c(name, '\\');
    for (size_t index = 0; index < text->len;) {
        const char *cursor = text->str + index;
        size_t size = get_character_size(cursor, text->str + text->len);
        if (size == 0 || is_binary_control(*cursor) || is_ambiguous(text->str, text->len, index))
            append_hexadecimal(cursor, 1, g_string_append(name, "\\x"));
        else if (size == 1)
            g_string_append_c(name, *cursor == '\n' ? '+' : *cursor);
        else
            g_string_append_len(name, cursor, (gssize)size);
        index += MAX(size, 1);
    }
}

static void format_text(const gs_response_format *format, const char *bytes, size_t size, GString *name) {
    g_autoptr(GString) text = g_string_sized_new(size);
    append_lines(bytes, size, text);
    if (format->pattern)
        apply_pattern(format, text);
    append_escaped_text(text, name);
}

static void format_binary(const gs_response_format *format, const char *bytes, size_t size, GString *name) {
    if (format->is_byte_pattern && apply_pattern(format, g_string_append_len(name, bytes, (gssize)size)))
        return;
    append_hexadecimal(bytes, size, g_string_truncate(name, 0));
    if (format->pattern && !format->is_byte_pattern)
        apply_pattern(format, name);
}

void gs_response_format_name(const gs_response_format *format, const char *bytes, size_t size,
                             GString *name) {
    g_string_truncate(name, 0);
    if (size == 0)
        return;
    (format->is_binary ? format_binary : format_text)(format, bytes, size, name);
    if (name->len == 0)
        g_string_assign(name, empty_label);
}

const char *gs_response_format_get_id(const gs_response_format *format) {
    return format->is_binary ? "binary" : format->pattern ? "classified text" : unclassified_text_id;
}

/* Format 1 wrote a response in hexadecimal if it was not text, and escaped nothing. So any class, and any
 * name of a binary protocol, may stem from the other spelling. */
bool gs_response_is_format_1_name_valid(const char *format_id, const char *name) {
    size_t size = strlen(name);
    bool is_valid =
        g_str_equal(format_id, unclassified_text_id) && (size % 2 || strspn(name, hexadecimal_digits) < size);
    for (size_t index = 0; index < size && is_valid; index++)
        is_valid = !is_ambiguous(name, size, index);
    return is_valid;
}
