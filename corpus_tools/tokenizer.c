#include "corpus_tools/tokenizer.h"

#include "base/text.h"
#include "base/typography.h"
#include "corpus_tools/abbadingo.h"

struct gs_tokenizer {
    gs_alphabet *alphabet;
    GHashTable *inputs_by_name; /* a declared name, escaped by format_input, to its input plus one */
    GHashTable *name_prefixes;  /* each prefix of such a name that a separator or punctuation follows */
    GString *token;
};

static bool is_separator(char byte) {
    return g_ascii_isspace(byte) || byte == '\v' || byte == ',';
}

static const char *skip_separators(const char *cursor, const char *end) {
    while (cursor < end && is_separator(*cursor))
        cursor++;
    return cursor;
}

/* Returns the size of the / or -> between an input and its logged output, or 0. */
static size_t measure_output_marker(const char *cursor, const char *end) {
    if (cursor < end && *cursor == '/')
        return 1;
    return end - cursor >= 2 && memcmp(cursor, "->", 2) == 0 ? 2 : 0;
}

/* Returns the end of the token at cursor, which has at least one byte unless cursor is end. */
static const char *skip_token(const char *cursor, const char *end, bool stops_at_punctuation) {
    cursor += cursor < end;
    while (cursor < end && !is_separator(*cursor) &&
           !(stops_at_punctuation && (*cursor == ';' || measure_output_marker(cursor, end))))
        cursor++;
    return cursor;
}

/* Returns the name of input on one line. What reading would lose is escaped: a leading or trailing separator,
 * and a character that gs_normalize_typography replaces. */
static char *format_input(const gs_alphabet *alphabet, gs_symbol input) {
    g_autofree char *name = gs_alphabet_format_input(alphabet, input);
    g_autofree char *line = gs_text_make_printable(name);
    GString *text = g_string_new(nullptr);
    for (const char *cursor = line, *end = strchr(line, '\0'); cursor < end;) {
        const char *next = g_utf8_next_char(cursor);
        bool is_escaped = next - cursor > 1
                              ? gs_skip_blanks(cursor, next) == next || gs_read_quote(cursor, next).size
                              : is_separator(*cursor) && (cursor == line || next == end);
        for (; cursor < next; cursor++)
            g_string_append_printf(text, is_escaped ? "\\x%02x" : "%c", (unsigned char)*cursor);
    }
    return g_string_free(text, FALSE);
}

void gs_tokenizer_write_input(const gs_alphabet *alphabet, gs_symbol input, GString *text) {
    g_autofree char *line = format_input(alphabet, input);
    g_string_append_c(g_string_append(text, line), '\n');
}

/* Takes ownership of name. The first input with a name keeps it. */
static void add_name(gs_tokenizer *tokenizer, char *name, gs_symbol input) {
    if (g_hash_table_contains(tokenizer->inputs_by_name, name)) {
        g_free(name);
        return;
    }
    const char *end = name + strlen(name);
    for (const char *cursor = skip_token(name, end, true); cursor < end;
         cursor = skip_token(cursor, end, true))
        g_hash_table_add(tokenizer->name_prefixes, g_strndup(name, (size_t)(cursor - name)));
    g_hash_table_insert(tokenizer->inputs_by_name, name, GUINT_TO_POINTER(input + 1));
}

gs_tokenizer *gs_tokenizer_create(gs_alphabet *alphabet) {
    gs_tokenizer *tokenizer = g_new(gs_tokenizer, 1);
    *tokenizer = (gs_tokenizer){alphabet, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
                                g_string_new(nullptr)};
    for (gs_symbol input = 0; input < alphabet->declared_count; input++)
        add_name(tokenizer, format_input(alphabet, input), input);
    for (gs_symbol input = 0; input < alphabet->declared_count; input++) {
        const char *name = gs_names_get(alphabet->names, input);
        if (!g_str_is_ascii(name))
            add_name(tokenizer, g_string_free(gs_normalize_typography(name, strlen(name)), FALSE), input);
    }
    return tokenizer;
}

void gs_tokenizer_destroy(gs_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    g_hash_table_destroy(tokenizer->inputs_by_name);
    g_hash_table_destroy(tokenizer->name_prefixes);
    g_string_free(tokenizer->token, TRUE);
    g_free(tokenizer);
}

/* Returns the input that tokenizer->token names, or GS_ABSENT. A number may have a sign and leading zeros. */
static gs_symbol find_input(gs_tokenizer *tokenizer) {
    const char *token = tokenizer->token->str;
    gs_symbol input = GPOINTER_TO_UINT(g_hash_table_lookup(tokenizer->inputs_by_name, token)) - 1;
    gint64 number = 0;
    if (input == GS_ABSENT && g_ascii_string_to_signed(token, 10, G_MININT64, G_MAXINT64, &number, nullptr)) {
        char canonical_number[24];
        g_snprintf(canonical_number, sizeof canonical_number, "%" G_GINT64_FORMAT, number);
        input = gs_names_find(tokenizer->alphabet->names, canonical_number);
    }
    return input == GS_ABSENT ? gs_alphabet_parse_input(tokenizer->alphabet, token) : input;
}

typedef struct text_parser {
    gs_tokenizer *tokenizer;
    gs_trace_details *details;
    const char *start, *end;
    bool has_trace_syntax; /* semicolons, comments and logged outputs */
    bool has_marker_chain; /* a -> b -> c was seen, so a marker does not introduce an output */
} text_parser;

static bool is_message_token(const gs_tokenizer *tokenizer) {
    const char *token = tokenizer->token->str;
    return strchr(token, ':') && !g_hash_table_contains(tokenizer->inputs_by_name, token);
}

/* Reads the longest name at start, and sets *token_end after it. If there is none, skips one token. */
static gs_symbol read_name(const text_parser *self, const char *start, const char *end,
                           const char **token_end) {
    gs_tokenizer *tokenizer = self->tokenizer;
    gs_symbol longest_match = GS_ABSENT;
    *token_end = skip_token(start, end, self->has_trace_syntax);
    for (const char *cursor = *token_end; !memchr(start, '\0', (size_t)(cursor - start));) {
        g_string_append_len(g_string_truncate(tokenizer->token, 0), start, cursor - start);
        gs_symbol input = find_input(tokenizer);
        /* Punctuation is part of the bytes of NAME:BYTES. */
        if (input != GS_ABSENT && cursor < end && !is_separator(*cursor) && is_message_token(tokenizer)) {
            *token_end = cursor = skip_token(cursor, end, false);
            continue;
        }
        if (input != GS_ABSENT) {
            longest_match = input;
            *token_end = cursor;
        }
        if (cursor == end || !g_hash_table_contains(tokenizer->name_prefixes, tokenizer->token->str))
            break;
        cursor = skip_token(cursor, end, self->has_trace_syntax);
    }
    return longest_match;
}

/* Like read_name, but the name may be quoted, as in a spreadsheet or on a command line. */
static gs_symbol read_token(const text_parser *self, const char *start, const char **token_end) {
    gs_symbol input = read_name(self, start, self->end, token_end);
    if (input != GS_ABSENT || (*start != '"' && *start != '\''))
        return input;
    const char *closing_quote = memchr(start + 1, *start, (size_t)(self->end - start - 1));
    if (!closing_quote || closing_quote == start + 1 ||
        skip_token(closing_quote, self->end, self->has_trace_syntax) != closing_quote + 1)
        return GS_ABSENT;
    const char *inner_end = nullptr;
    input = read_name(self, start + 1, closing_quote, &inner_end);
    if (input == GS_ABSENT || inner_end != closing_quote)
        return GS_ABSENT;
    *token_end = closing_quote + 1;
    return input;
}

static bool is_line_end(const text_parser *self, const char *cursor) {
    return cursor == self->end || *cursor == '\n' || *cursor == '\r';
}

static const char *skip_spaces(const text_parser *self, const char *cursor) {
    while (cursor < self->end && (*cursor == ' ' || *cursor == '\t'))
        cursor++;
    return cursor;
}

/* The text between an input and its output, such as " / ". */
typedef struct step_infix {
    const char *start;
    size_t size;
} step_infix;

static bool is_step_start(const text_parser *self, const char *cursor, step_infix infix) {
    return !is_line_end(self, cursor) && read_token(self, cursor, &cursor) != GS_ABSENT &&
           (size_t)(self->end - cursor) >= infix.size && memcmp(cursor, infix.start, infix.size) == 0;
}

/* An output extends to the end of its line, or to the next input that the same infix follows. */
static const char *find_output_end(const text_parser *self, const char *cursor, step_infix infix) {
    for (; !is_line_end(self, cursor); cursor++)
        if ((is_separator(*cursor) || *cursor == ';') && cursor + 1 < self->end && !is_separator(cursor[1]) &&
            is_step_start(self, cursor + 1, infix))
            break;
    return cursor;
}

/* Reads the output of `step`, if one follows its input at cursor. Returns the position after it. */
static const char *read_logged_output(text_parser *self, const char *cursor, size_t step) {
    const char *marker = skip_spaces(self, cursor), *marker_end = nullptr;
    size_t marker_size = measure_output_marker(marker, self->end);
    if (!marker_size || self->has_marker_chain || read_token(self, marker, &marker_end) != GS_ABSENT)
        return cursor;
    const char *start = skip_spaces(self, marker + marker_size);
    step_infix infix = {cursor, (size_t)(start - cursor)};
    self->has_marker_chain = is_step_start(self, start, infix);
    if (self->has_marker_chain)
        return cursor;
    const char *end = find_output_end(self, start, infix);
    gs_push(self->details->logged_outputs,
            (gs_logged_output){step, g_strchomp(gs_text_escape_bytes(start, (size_t)(end - start)))});
    return end;
}

static size_t get_line_number(const text_parser *self, const char *position) {
    size_t line_number = 1;
    for (const char *cursor = self->start; cursor < position; cursor++)
        line_number += *cursor == '\n' || (*cursor == '\r' && cursor[1] != '\n');
    return line_number;
}

/* Handles [start, token_end), which names no input. Returns the position of the next token. */
static const char *skip_other_token(const text_parser *self, const char *start, const char *token_end) {
    if (self->has_trace_syntax && *start == ';')
        return start + 1;
    if (self->has_trace_syntax && *start == '#') {
        while (!is_line_end(self, token_end))
            token_end++;
        return token_end;
    }
    gs_trace_details_add_unknown(self->details, start, (size_t)(token_end - start), "line",
                                 self->details->unknown_count ? 0 : get_line_number(self, start));
    return token_end;
}

static GString *decode_text(const char *bytes, size_t size) {
    g_autofree char *converted = nullptr;
    gsize converted_size = 0;
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        converted = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", nullptr, &converted_size, nullptr);
    return converted ? gs_normalize_typography(converted, converted_size)
                     : gs_normalize_typography(size ? bytes : "", size);
}

void gs_tokenizer_read_word(gs_tokenizer *tokenizer, const uint8_t *bytes, size_t size, gs_word *word,
                            gs_trace_details *details) {
    g_autoptr(GString) text = decode_text((const char *)bytes, size);
    text_parser self = {tokenizer, details, text->str, text->str + text->len,
                        .has_trace_syntax = !details->is_from_fuzzer};
    details->is_abbadingo = self.has_trace_syntax && gs_is_abbadingo_text(text->str, text->len);
    for (const char *cursor = self.start; (cursor = skip_separators(cursor, self.end)) < self.end;) {
        const char *start = cursor;
        gs_symbol input = read_token(&self, start, &cursor);
        if (input == GS_ABSENT) {
            cursor = skip_other_token(&self, start, cursor);
            continue;
        }
        gs_push(*word, input);
        details->known_bytes += (size_t)(cursor - start);
        if (self.has_trace_syntax)
            cursor = read_logged_output(&self, cursor, word->count - 1);
    }
}
