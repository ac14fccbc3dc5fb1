#include "corpus_tools/abbadingo.h"

#include <glib.h>
#include <string.h>

/* This many lines do not state their own lengths by chance, even if the header's word count is outdated. */
enum { MIN_CONCLUSIVE_WORD_COUNT = 3 };

typedef struct line_summary {
    size_t field_count;
    gint64 numbers[2]; /* the first two fields; -1 for one that does not start with a digit */
} line_summary;

/* Reads the line at *cursor, and advances it to the next. */
static line_summary summarize_line(const char **cursor, const char *end) {
    line_summary line = {.numbers = {-1, -1}};
    for (bool is_in_field = false; *cursor < end;) {
        const char *current = (*cursor)++;
        if (*current == '\n')
            break;
        bool is_field_start = !is_in_field && !g_ascii_isspace(*current);
        is_in_field = !g_ascii_isspace(*current);
        if (is_field_start && line.field_count < 2 && g_ascii_isdigit(*current)) {
            char digits[16] = {};
            memcpy(digits, current, MIN((size_t)(end - current), sizeof digits - 1));
            line.numbers[line.field_count] = g_ascii_strtoll(digits, nullptr, 10);
        }
        line.field_count += is_field_start;
    }
    return line;
}

bool gs_is_abbadingo_text(const char *text, size_t size) {
    const char *end = text + size;
    line_summary header = {};
    while (text < end && !header.field_count)
        header = summarize_line(&text, end);
    if (header.field_count != 2 || header.numbers[0] < 1 || header.numbers[1] < 1)
        return false;
    gint64 word_count = 0;
    while (text < end) {
        line_summary line = summarize_line(&text, end);
        if (line.field_count && (line.numbers[1] < 0 || line.numbers[1] + 2 != (gint64)line.field_count))
            return text == end && word_count >= MIN_CONCLUSIVE_WORD_COUNT; /* a truncated file */
        word_count += line.field_count > 0;
    }
    return word_count == header.numbers[0] || word_count >= MIN_CONCLUSIVE_WORD_COUNT;
}
