/* Functions shared by the readers and writers of model files. */
#ifndef GS_MODEL_FORMATS_DIALECT_H
#define GS_MODEL_FORMATS_DIALECT_H

#include "model/formats/formats.h"

#include <jansson.h>

static constexpr int GS_JSON_FORMAT_VERSION = 1;

/* A node whose name starts with this is no state: its edge leads to the initial state. */
#define GS_DOT_START_PREFIX "__start"

/* The first lines of each DOT file that gs_mealy_write_dot writes. */
#define GS_DOT_HEADER "digraph g {\n__start0 [label=\"\" shape=\"none\"];\n"

/* text must be valid UTF-8 with Unix line endings. Error messages omit the file name. */
gs_mealy *gs_dot_parse_model(const char *text, gs_fault *fault);
gs_mealy *gs_json_parse_model(const char *text, gs_fault *fault);

/* Returns value if it is a whole number in [0, bound), and otherwise GS_ABSENT. */
uint32_t gs_json_parse_index(const json_t *value, size_t bound);

/* Escapes name for a quoted DOT label. Each character that would not round-trip or is in `reserved` becomes a
 * character reference such as &#47;, which Graphviz renders as the character. Free the result with g_free. */
char *gs_dot_escape_name(const char *name, const char *reserved);
/* Trims and unescapes the label text in [start, end). Free the result with g_free. */
char *gs_dot_unescape_name(const char *start, const char *end);
/* Interns the result of gs_dot_unescape_name in names. */
gs_symbol gs_dot_intern_name(gs_names *names, const char *start, const char *end);
/* Returns the length of the character reference at cursor, or 0. */
size_t gs_dot_measure_reference(const char *cursor);
/* Returns a copy of text with a reference for each invisible format character, or NULL if it has none. */
char *gs_dot_escape_format_characters(const char *text);
/* Returns whether text has only blanks, as base/typography.h defines them. */
bool gs_dot_is_blank(const char *text);

/* Returns the length of the white space and the DOT comments at the start of text. */
size_t gs_model_skip_comments(const char *text);
/* Returns name for an error message: printable, and truncated if it is long. Free the result with g_free. */
char *gs_model_format_name(const char *name);

/* Fails if a transition table of state_count by input_count exceeds the documented limits. */
bool gs_model_check_size(size_t state_count, size_t input_count, gs_fault *fault);

/* Several times as fast as printf, which matters in a file of ten million lines. */
static inline void gs_string_append_number(GString *text, uint32_t number) {
    char digits[10];
    size_t first_index = sizeof digits;
    do
        digits[--first_index] = (char)('0' + number % 10);
    while (number /= 10);
    g_string_append_len(text, digits + first_index, (gssize)(sizeof digits - first_index));
}

#endif
