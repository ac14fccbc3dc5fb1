#include "targets/alphabet.h"

#include "base/libc/limits.h"
#include "base/text.h"

gs_alphabet *gs_alphabet_create(void) {
    gs_alphabet *alphabet = g_new0(gs_alphabet, 1);
    alphabet->names = gs_names_create();
    return alphabet;
}

void gs_alphabet_destroy(gs_alphabet *alphabet) {
    if (!alphabet)
        return;
    alphabet->pinned_transient_count = 0;
    gs_alphabet_clear_transients(alphabet);
    for (size_t i = 0; i < alphabet->messages.count; i++)
        g_free(alphabet->messages.at[i].data);
    gs_release(alphabet->messages);
    gs_release(alphabet->transients);
    gs_names_unref(alphabet->names);
    g_free(alphabet);
}

/* An empty message still has non-NULL data, which distinguishes it from an abstract input. */
static gs_message copy_message(uint32_t declared_input, const void *data, size_t size) {
    return (gs_message){declared_input, data ? memcpy(g_malloc0(size + 1), data, size) : nullptr, size};
}

bool gs_alphabet_declare_input(gs_alphabet *alphabet, const char *name, const void *data, size_t size,
                               gs_fault *fault) {
    g_autofree char *text = gs_text_escape_bytes(name, strlen(name));
    if (!*text)
        return gs_fault_set(fault, "input %u has an empty name", alphabet->declared_count + 1);
    if (gs_names_find(alphabet->names, text) != GS_ABSENT)
        return gs_fault_set(fault, "two inputs are named \"%s\": give each a name of its own", text);
    if (alphabet->declared_count == GS_MAX_INPUT_COUNT)
        return gs_fault_set(fault, "too many inputs: the limit is %d", GS_MAX_INPUT_COUNT);
    if (size > GS_MAX_MESSAGE_BYTES)
        return gs_fault_set(fault, "input \"%s\" has %zu bytes: the limit is %d", text, size,
                            GS_MAX_MESSAGE_BYTES);
    gs_names_intern(alphabet->names, text);
    gs_push(alphabet->messages, copy_message(alphabet->declared_count, data, size));
    if (data)
        alphabet->max_concrete_name_length = MAX(alphabet->max_concrete_name_length, strlen(text));
    alphabet->declared_count++;
    return true;
}

static bool is_same_message(const gs_message *message, uint32_t declared_input, const void *data,
                            size_t size) {
    return message->declared_input == declared_input && message->size == size &&
           memcmp(message->data, data, size) == 0;
}

gs_symbol gs_alphabet_intern_message(gs_alphabet *alphabet, uint32_t declared_input, const void *data,
                                     size_t size) {
    const gs_message *messages = alphabet->messages.at;
    if (!data || !messages[declared_input].data ||
        is_same_message(&messages[declared_input], declared_input, data, size))
        return declared_input;
    for (gs_symbol input = alphabet->declared_count; input < alphabet->messages.count; input++)
        if (is_same_message(&messages[input], declared_input, data, size))
            return input;
    gs_push(alphabet->transients, copy_message(declared_input, data, size));
    return GS_TRANSIENT_FLAG | (gs_symbol)(alphabet->transients.count - 1);
}

gs_symbol gs_alphabet_add_extension(gs_alphabet *alphabet, gs_symbol transient_symbol) {
    g_autofree char *name = gs_alphabet_format_input(alphabet, transient_symbol);
    gs_symbol input = gs_names_intern(alphabet->names, name);
    if (input == alphabet->messages.count) {
        gs_message message = *gs_alphabet_get_message(alphabet, transient_symbol);
        gs_push(alphabet->messages, copy_message(message.declared_input, message.data, message.size));
    }
    return input;
}

void gs_alphabet_pin_transients(gs_alphabet *alphabet) {
    alphabet->pinned_transient_count = alphabet->transients.count;
}

void gs_alphabet_clear_transients(gs_alphabet *alphabet) {
    gs_alphabet_truncate_transients(alphabet, 0);
}

void gs_alphabet_translate_word(gs_alphabet *alphabet, const gs_alphabet *source, const gs_word *word,
                                gs_word *result) {
    gs_resize(*result, word->count);
    for (size_t i = 0; i < word->count; i++) {
        gs_symbol input = word->at[i];
        const gs_message *message = gs_alphabet_get_message(source, input);
        result->at[i] =
            alphabet == source || input < source->declared_count
                ? input
                : gs_alphabet_intern_message(alphabet, message->declared_input, message->data, message->size);
    }
}

void gs_alphabet_truncate_transients(gs_alphabet *alphabet, size_t transient_count) {
    while (alphabet->transients.count > MAX(alphabet->pinned_transient_count, transient_count))
        g_free(gs_pop(alphabet->transients).data);
}

static char *format_message(const gs_alphabet *alphabet, const gs_message *message, bool use_literal_ascii) {
    GString *text = g_string_new(gs_names_get(alphabet->names, message->declared_input));
    g_string_append_c(text, ':');
    for (size_t i = 0; i < message->size; i++) {
        char byte = (char)message->data[i];
        if (use_literal_ascii && (byte == '\r' || byte == '\n'))
            g_string_append(text, byte == '\r' ? "\\r" : "\\n");
        else if (use_literal_ascii && g_ascii_isgraph(byte) && byte != '\\' && byte != ',')
            g_string_append_c(text, byte);
        else
            g_string_append_printf(text, "\\x%02x", message->data[i]);
    }
    return g_string_free(text, FALSE);
}

/* Escapes every byte if the literal form equals the name of a declared input. */
char *gs_alphabet_format_input(const gs_alphabet *alphabet, gs_symbol input) {
    if (!(input & GS_TRANSIENT_FLAG))
        return g_strdup(gs_names_get(alphabet->names, input));
    const gs_message *message = gs_alphabet_get_message(alphabet, input);
    g_autofree char *text = format_message(alphabet, message, true);
    return gs_names_find(alphabet->names, text) < alphabet->declared_count
               ? format_message(alphabet, message, false)
               : g_steal_pointer(&text);
}

static GString *unescape_bytes(const char *text) {
    GString *bytes = g_string_new(nullptr);
    for (const char *cursor = text; *cursor; cursor++) {
        char byte = *cursor;
        if (byte == '\\' && (cursor[1] == 'r' || cursor[1] == 'n')) {
            byte = *++cursor == 'r' ? '\r' : '\n';
        } else if (byte == '\\' && cursor[1] == 'x' && g_ascii_isxdigit(cursor[2]) &&
                   g_ascii_isxdigit(cursor[3])) {
            byte = (char)(g_ascii_xdigit_value(cursor[2]) * 16 + g_ascii_xdigit_value(cursor[3]));
            cursor += 3;
        }
        g_string_append_c(bytes, byte);
    }
    return bytes;
}

gs_symbol gs_alphabet_parse_input(gs_alphabet *alphabet, const char *text) {
    gs_symbol input = gs_names_find(alphabet->names, text);
    for (const char *colon = strchr(text, ':'); colon && input == GS_ABSENT; colon = strchr(colon + 1, ':')) {
        if ((size_t)(colon - text) > alphabet->max_concrete_name_length)
            break;
        g_autofree char *name = g_strndup(text, (size_t)(colon - text));
        gs_symbol declared_input = gs_names_find(alphabet->names, name);
        if (declared_input < alphabet->declared_count && alphabet->messages.at[declared_input].data) {
            g_autoptr(GString) bytes = unescape_bytes(colon + 1);
            if (bytes->len <= GS_MAX_MESSAGE_BYTES)
                input = gs_alphabet_intern_message(alphabet, declared_input, bytes->str, bytes->len);
        }
    }
    return input;
}

void gs_alphabet_import_extensions(gs_alphabet *alphabet, const gs_names *names) {
    for (gs_symbol i = 0; i < gs_names_get_count(names); i++) {
        gs_symbol input = gs_alphabet_parse_input(alphabet, gs_names_get(names, i));
        if (input != GS_ABSENT && input & GS_TRANSIENT_FLAG)
            gs_alphabet_add_extension(alphabet, input);
    }
    gs_alphabet_clear_transients(alphabet);
}

char *gs_alphabet_quote_word(const gs_alphabet *alphabet, const gs_symbol *word, size_t length) {
    GString *line = g_string_new(nullptr);
    for (size_t i = 0; i < length; i++) {
        g_autofree char *name = gs_alphabet_format_input(alphabet, word[i]);
        g_autofree char *argument = gs_text_quote_argument(name);
        g_string_append_printf(line, i ? " %s" : "%s", argument);
    }
    return g_string_free(line, FALSE);
}
