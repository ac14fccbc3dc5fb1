#include "corpus_tools/dictionary.h"

#include "base/text.h"
#include "corpus_tools/codec.h"

enum {
    MAX_TOKEN_BYTES = 128, /* the limit of afl-fuzz */
    MAX_COMMENT_LENGTH = 200,
};

/* A label holds only letters, digits and underscores, so the input's name goes in a comment. */
static void append_name_comment(GString *dictionary, const gs_alphabet *alphabet, gs_symbol input) {
    g_autofree char *name = gs_text_make_printable(gs_names_get(alphabet->names, input));
    g_autofree char *truncated_name =
        g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MAX_COMMENT_LENGTH));
    g_string_append_printf(dictionary, "# %s\n", truncated_name);
}

static void append_token(GString *dictionary, const char *label, gs_symbol number, const void *data,
                         size_t size) {
    if (size == 0 || size > MAX_TOKEN_BYTES) {
        g_string_append_printf(dictionary, "# (left out: a token has 1 to %d bytes)\n", MAX_TOKEN_BYTES);
        return;
    }
    g_string_append_printf(dictionary, "%s_%u=\"", label, number);
    for (const uint8_t *cursor = data, *end = cursor + size; cursor < end; cursor++) {
        bool is_literal = g_ascii_isprint(*cursor) && *cursor != '"' && *cursor != '\\';
        g_string_append_printf(dictionary, is_literal ? "%c" : "\\x%02x", *cursor);
    }
    g_string_append(dictionary, "\"\n");
}

char *gs_dictionary_format_extensions(const gs_alphabet *alphabet) {
    if (alphabet->messages.count == alphabet->declared_count)
        return nullptr;
    GString *dictionary = g_string_new(nullptr);
    for (gs_symbol input = alphabet->declared_count; input < alphabet->messages.count; input++) {
        const gs_message *message = gs_alphabet_get_message(alphabet, input);
        append_name_comment(dictionary, alphabet, input);
        append_token(dictionary, "discovered", input - alphabet->declared_count, message->data,
                     message->size);
    }
    return g_string_free(dictionary, FALSE);
}

char *gs_dictionary_format_inputs(const gs_alphabet *alphabet, gs_encoding encoding, gs_fault *fault) {
    g_autoptr(GString) dictionary = g_string_new(nullptr);
    g_autoptr(GString) encoded = g_string_new(nullptr);
    for (gs_symbol input = 0; input < alphabet->messages.count; input++) {
        if (!gs_word_encode(alphabet, encoding, &input, 1, g_string_truncate(encoded, 0), fault))
            return nullptr;
        size_t magic_size = gs_has_magic((const uint8_t *)encoded->str, encoded->len) ? GS_MAGIC_SIZE : 0;
        append_name_comment(dictionary, alphabet, input);
        append_token(dictionary, "input", input, encoded->str + magic_size, encoded->len - magic_size);
        const gs_message *message = gs_alphabet_get_message(alphabet, input);
        if (magic_size && message->data)
            append_token(dictionary, "message", input, message->data, message->size);
    }
    return g_string_free(g_steal_pointer(&dictionary), FALSE);
}
