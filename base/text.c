#include "base/text.h"

#include <glib.h>
#include <string.h>

char *gs_text_escape_bytes(const void *bytes, size_t size) {
    GString *text = g_string_sized_new(size);
    for (const char *cursor = bytes, *end = cursor + size; cursor < end;) {
        const char *valid_end = nullptr;
        g_utf8_validate_len(cursor, (gsize)(end - cursor), &valid_end);
        g_string_append_len(text, cursor, valid_end - cursor);
        cursor = valid_end;
        if (cursor < end)
            g_string_append_printf(text, "\\x%02x", (unsigned char)*cursor++);
    }
    return g_string_free(text, FALSE);
}

char *gs_text_make_printable(const char *text) {
    g_autofree char *valid = gs_text_escape_bytes(text, strlen(text));
    GString *line = g_string_new(nullptr);
    for (const char *cursor = valid; *cursor; cursor = g_utf8_next_char(cursor)) {
        gunichar character = g_utf8_get_char(cursor);
        if (!g_unichar_iscntrl(character))
            g_string_append_unichar(line, character);
        else if (character == '\n' || character == '\r' || character == '\t')
            g_string_append(line, character == '\n' ? "\\n" : character == '\r' ? "\\r" : "\\t");
        else
            g_string_append_printf(line, "\\x%02x", character);
    }
    return g_string_free(line, FALSE);
}

char *gs_text_quote_argument(const char *text) {
    static const char safe_characters[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./:,@%";
    return *text && !text[strspn(text, safe_characters)] ? g_strdup(text) : g_shell_quote(text);
}
