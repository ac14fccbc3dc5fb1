/* Names inside DOT labels. */
#include "model/formats/dialect.h"

#include "base/typography.h"

/* Graphviz's scanner rejects a string segment longer than 16 KB. It drops a backslash before a newline. */
enum { MAX_SEGMENT_BYTES = 4000 };

/* Returns the character of the reference at cursor, or 0. Sets *reference_end to the end of the reference. */
static gunichar parse_character_reference(const char *cursor, const char **reference_end) {
    static const struct {
        const char *text;
        gunichar character;
    } entities[] = {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}};
    if (*cursor != '&')
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(entities); i++)
        if (strncmp(cursor, entities[i].text, strlen(entities[i].text)) == 0) {
            *reference_end = cursor + strlen(entities[i].text);
            return entities[i].character;
        }
    if (cursor[1] != '#')
        return 0;
    bool is_hexadecimal = cursor[2] == 'x';
    const char *digits = cursor + 2 + is_hexadecimal;
    if (!g_ascii_isxdigit(*digits))
        return 0;
    char *end = nullptr;
    guint64 code_point = g_ascii_strtoull(digits, &end, is_hexadecimal ? 16 : 10);
    *reference_end = end + 1;
    return *end == ';' && code_point <= 0x10ffff && g_unichar_validate((gunichar)code_point)
               ? (gunichar)code_point
               : 0;
}

size_t gs_dot_measure_reference(const char *cursor) {
    const char *reference_end = nullptr;
    return parse_character_reference(cursor, &reference_end) ? (size_t)(reference_end - cursor) : 0;
}

bool gs_dot_is_blank(const char *text) {
    return !*gs_skip_blanks(text, strchr(text, '\0'));
}

char *gs_dot_escape_format_characters(const char *text) {
    GString *escaped = g_string_new(nullptr);
    const char *copied_end = text;
    for (const char *cursor = text; *cursor; cursor++)
        if ((unsigned char)*cursor >= 0xc0 && g_unichar_type(g_utf8_get_char(cursor)) == G_UNICODE_FORMAT) {
            g_string_append_len(escaped, copied_end, cursor - copied_end);
            g_string_append_printf(escaped, "&#%u;", g_utf8_get_char(cursor));
            copied_end = g_utf8_next_char(cursor);
        }
    if (escaped->len)
        g_string_append(escaped, copied_end);
    return g_string_free(escaped, escaped->len == 0);
}

char *gs_dot_escape_name(const char *name, const char *reserved) {
    GString *text = g_string_new(*name ? "" : " "); /* an empty label counts as absent */
    size_t segment_start = 0;
    for (const char *cursor = name, *next = nullptr, *reference_end = nullptr; *cursor; cursor = next) {
        next = g_utf8_next_char(cursor);
        if (text->len - segment_start > MAX_SEGMENT_BYTES)
            segment_start = g_string_append(text, "\\\n")->len;
        bool is_outer_blank = (cursor == name || !*next) && gs_skip_blanks(cursor, next) == next;
        if (g_ascii_iscntrl(*cursor) || *cursor == '"' || *cursor == '\\' || is_outer_blank ||
            strchr(reserved, *cursor) || parse_character_reference(cursor, &reference_end))
            g_string_append_printf(text, "&#%u;", g_utf8_get_char(cursor));
        else
            g_string_append_len(text, cursor, next - cursor);
    }
    return g_string_free(text, FALSE);
}

char *gs_dot_unescape_name(const char *start, const char *end) {
    char *name = g_strndup(start, start < end ? (size_t)(end - start) : 0);
    char *destination = name; /* a character is never longer than its reference */
    for (const char *cursor = gs_trim_blanks(name), *reference_end = nullptr; *cursor;) {
        gunichar character = parse_character_reference(cursor, &reference_end);
        if (character) {
            destination += g_unichar_to_utf8(character, destination);
            cursor = reference_end;
        } else {
            *destination++ = *cursor++;
        }
    }
    *destination = '\0';
    return name;
}

gs_symbol gs_dot_intern_name(gs_names *names, const char *start, const char *end) {
    g_autofree char *name = gs_dot_unescape_name(start, end);
    return gs_names_intern(names, name);
}
