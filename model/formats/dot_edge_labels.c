/* Splits the entries of edge labels into inputs and outputs. Each distinct label is parsed once. */
#include "model/formats/dot_reader.h"

typedef struct step_parser {
    gs_dot_reader *reader;
    gs_dot_steps *result;
    bool has_spaced_slashes;      /* every entry has " / ", so a bare slash is part of a name */
    const char *input_separators; /* of the current entry */
} step_parser;

static void append_step(step_parser *self, const char *start, const char *end, gs_symbol output) {
    gs_push(self->result->steps, (gs_dot_step){gs_dot_intern_name(self->result->inputs, start, end), output});
}

/* Appends a step for each input in [start, end). Text that has only separators is one input. */
static void parse_inputs(step_parser *self, const char *start, const char *end, gs_symbol output) {
    size_t previous_count = self->result->steps.count;
    for (const char *cursor = start, *name_end = nullptr; *self->input_separators && cursor < end;
         cursor = name_end + 1) {
        name_end = gs_dot_find_separator(cursor, end, self->input_separators);
        if (cursor + strspn(cursor, " \t") < name_end)
            append_step(self, cursor, name_end, output);
    }
    if (self->result->steps.count == previous_count)
        append_step(self, start, end, output);
}

/* [start, end) must have a newline or a slash. A slash after a space, as in "GET /a / 200", starts a path. */
static const char *find_output_separator(const step_parser *self, const char *start, const char *end) {
    size_t length = (size_t)(end - start);
    const char *line_break = memchr(start, '\n', length);
    if (line_break)
        return line_break;
    const char *slash = memchr(start, '/', length);
    const char *spaced_slash = memmem(start, length, " / ", strlen(" / "));
    return spaced_slash && (self->has_spaced_slashes || slash == start || slash[-1] == ' ') ? spaced_slash + 1
                                                                                            : slash;
}

static void parse_inputs_and_output(step_parser *self, const char *start, const char *end) {
    const char *separator = find_output_separator(self, start, end);
    parse_inputs(self, start, separator, gs_dot_intern_name(self->reader->outputs, separator + 1, end));
}

/* Returns whether text has the form "a/x, b/y" or "a/x; b/y". */
static bool is_transition_list(const char *text, const char *end) {
    for (const char *cursor = text, *item_end = nullptr; cursor <= end; cursor = item_end + 1) {
        item_end = gs_dot_find_separator(cursor, end, ",;");
        if (!memchr(cursor, '/', (size_t)(item_end - cursor)))
            return false;
    }
    return true;
}

static void parse_entry(step_parser *self, const char *text, gs_dot_list_syntax syntax) {
    const char *end = strchr(text, '\0');
    if (self->reader->kind != GS_MEALY) {
        parse_inputs(self, text, end, GS_NONE);
    } else if (syntax == GS_DOT_LISTS_EVERYWHERE && is_transition_list(text, end)) {
        for (const char *cursor = text, *item_end = nullptr; cursor < end; cursor = item_end + 1) {
            item_end = gs_dot_find_separator(cursor, end, ",;");
            parse_inputs_and_output(self, cursor, item_end);
        }
    } else {
        parse_inputs_and_output(self, text, end);
    }
}

void gs_dot_parse_steps(gs_dot_reader *reader, const gs_dot_entries *entries, gs_dot_list_syntax syntax,
                        gs_dot_steps *steps) {
    const gs_dot_graph *graph = reader->graph;
    step_parser self = {.reader = reader, .result = steps, .has_spaced_slashes = true};
    for (size_t i = 0; i < entries->count; i++)
        self.has_spaced_slashes &= strstr(entries->at[i].text, " / ") || strchr(entries->at[i].text, '\n');
    steps->inputs = gs_names_create();
    gs_resize(steps->label_ranges, gs_names_get_count(graph->labels));
    for (size_t i = 0; i < entries->count; i++) {
        gs_symbol label = graph->edges.at[entries->at[i].edge_index].label;
        gs_dot_range *range = &steps->label_ranges.at[label];
        if (range->end == 0)
            range->start = (uint32_t)steps->steps.count;
        bool is_html = *gs_names_get(graph->labels, label) == GS_DOT_HTML;
        self.input_separators = syntax == GS_DOT_LISTS_EVERYWHERE ? ",|\n" : is_html ? "|\n" : "";
        parse_entry(&self, entries->at[i].text, syntax);
        range->end = (uint32_t)steps->steps.count;
    }
}

void gs_dot_steps_clear(gs_dot_steps *steps) {
    gs_names_unref(steps->inputs);
    gs_release(steps->steps);
    gs_release(steps->label_ranges);
}
