#include "cli/terminal/format.h"

#include "base/text.h"

#include <glib.h>

double gs_json_get_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

char *gs_format_string_field(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return gs_text_make_printable(text ? text : "");
}

char *gs_format_count(double count) {
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "%.0f", count);
    for (gssize offset = (gssize)text->len - 3; offset > 0; offset -= 3)
        g_string_insert_c(text, offset, ',');
    return g_string_free(text, FALSE);
}

char *gs_format_count_with_noun(double count, const char *noun) {
    g_autofree char *count_text = gs_format_count(count);
    return g_strdup_printf("%s %s%s", count_text, noun, count == 1 ? "" : "s");
}

char *gs_format_abbreviated_count(double count) {
    if (count < 999.5)
        return g_strdup_printf("%.0f", count);
    const char *unit = "kMGT";
    for (count /= 1000; count >= 999.95 && unit[1]; unit++)
        count /= 1000;
    return g_strdup_printf("%.1f%c", count, *unit);
}

char *gs_format_duration(double seconds) {
    unsigned long whole_seconds = (unsigned long)MAX(seconds, 0);
    if (whole_seconds < 10)
        return g_strdup_printf("%.*f s", whole_seconds ? 1 : 2, seconds);
    if (whole_seconds < 120)
        return g_strdup_printf("%lu s", whole_seconds);
    if (whole_seconds < 3600)
        return g_strdup_printf("%lu min %02lu s", whole_seconds / 60, whole_seconds % 60);
    return g_strdup_printf("%lu h %02lu min", whole_seconds / 3600, whole_seconds / 60 % 60);
}

enum { MIN_RUN_LENGTH = 4 }; /* shorter runs of one input are not run-length encoded */

/* Formats the input at offset *consumed_count from one end of the word, with its repetitions among the
 * remaining_count unformatted inputs, and advances *consumed_count. */
static char *format_next_run(const json_t *inputs, bool is_from_end, size_t *consumed_count,
                             size_t remaining_count) {
    size_t first_index = is_from_end ? json_array_size(inputs) - 1 - *consumed_count : *consumed_count,
           run_length = 1;
    const json_t *input = json_array_get(inputs, first_index);
    while (run_length < remaining_count &&
           json_equal(input, json_array_get(inputs, is_from_end ? first_index - run_length
                                                                : first_index + run_length)))
        run_length++;
    g_autofree char *name = gs_text_make_printable(json_is_string(input) ? json_string_value(input) : "");
    *consumed_count += run_length < MIN_RUN_LENGTH ? 1 : run_length;
    return run_length < MIN_RUN_LENGTH ? g_strconcat(" ", name, nullptr)
                                       : g_strdup_printf(" %s*%zu", name, run_length);
}

char *gs_format_word(const json_t *inputs, size_t width) {
    size_t input_count = json_array_size(inputs), head_count = 0, tail_count = 0;
    if (!input_count)
        return g_strdup("(no input)");
    g_autoptr(GString) head = g_string_new(nullptr);
    g_autoptr(GString) tail = g_string_new(nullptr);
    while (head_count + tail_count < input_count && head->len + tail->len <= width) {
        bool is_from_end = tail->len < head->len;
        g_autofree char *run_text =
            format_next_run(inputs, is_from_end, is_from_end ? &tail_count : &head_count,
                            input_count - head_count - tail_count);
        if (is_from_end)
            g_string_prepend(tail, run_text);
        else
            g_string_append(head, run_text);
    }
    if (head_count + tail_count == input_count)
        return g_strconcat(head->str + 1, tail->str, nullptr);
    g_autofree char *length_text = gs_format_count_with_noun((double)input_count, "input");
    return g_strdup_printf("%s ...%s (%s)", head->str + 1, tail->str, length_text);
}
