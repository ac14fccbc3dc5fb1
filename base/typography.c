#include "base/typography.h"

#include <string.h>

/* Returns 0 for invalid UTF-8, and at end. */
static gunichar read_character(const char *cursor, const char *end) {
    gunichar character = cursor < end ? g_utf8_get_char_validated(cursor, end - cursor) : 0;
    return g_unichar_validate(character) ? character : 0;
}

/* Returns the byte size of the blank at cursor, or 0. */
static size_t measure_blank(const char *cursor, const char *end) {
    if (cursor < end && (unsigned char)*cursor < 0x80)
        return g_ascii_isspace(*cursor) || *cursor == '\v';
    gunichar character = read_character(cursor, end);
    bool is_blank = g_unichar_isspace(character) || g_unichar_type(character) == G_UNICODE_FORMAT;
    return is_blank ? (size_t)(g_utf8_next_char(cursor) - cursor) : 0;
}

const char *gs_skip_blanks(const char *cursor, const char *end) {
    for (size_t size = 0; (size = measure_blank(cursor, end));)
        cursor += size;
    return cursor;
}

char *gs_trim_blanks(char *text) {
    char *end = text + strlen(text);
    text += gs_skip_blanks(text, end) - text;
    for (char *last = nullptr;
         (last = g_utf8_find_prev_char(text, end)) && measure_blank(last, end) == (size_t)(end - last);)
        end = last;
    *end = '\0';
    return text;
}

gs_quote gs_read_quote(const char *cursor, const char *end) {
    switch (read_character(cursor, end)) {
    case '"':
    case '\'':
        return (gs_quote){*cursor, 1};
    case U'“':
    case U'”':
    case U'„':
        return (gs_quote){'"', sizeof "“" - 1};
    case U'‘':
    case U'’':
    case U'‚':
        return (gs_quote){'\'', sizeof "‘" - 1};
    default:
        return (gs_quote){};
    }
}

GString *gs_normalize_typography(const char *bytes, size_t size) {
    GString *text = g_string_sized_new(size);
    for (const char *cursor = bytes, *end = bytes + size; cursor < end;) {
        gunichar character = (unsigned char)*cursor < 0x80 ? 0 : read_character(cursor, end);
        gs_quote quote = character ? gs_read_quote(cursor, end) : (gs_quote){};
        size_t blank_size = character ? measure_blank(cursor, end) : 0;
        if (!blank_size)
            g_string_append_c(text, quote.size ? quote.ascii_form : *cursor);
        else if (g_unichar_isspace(character))
            g_string_append_c(text, ' ');
        cursor += MAX(blank_size + quote.size, 1);
    }
    return text;
}
