#include "cli/finding_text.h"

#include "base/text.h"

#include <glib.h>

static void print_field(FILE *stream, const char *heading, const json_t *value) {
    if (!json_is_string(value))
        return;
    g_autofree char *text = g_strstrip(g_strdup(json_string_value(value)));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable_line = gs_text_make_printable(*line);
        fprintf(stream, "    %-7s %s\n", line == lines ? heading : "", printable_line);
    }
}

void gs_print_finding_details(FILE *stream, const json_t *details) {
    print_field(stream, "source", json_object_get(details, "source_location"));
    print_field(stream, "report", json_object_get(details, "report"));
}
