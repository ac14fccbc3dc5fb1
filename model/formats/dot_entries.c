/* Splits edge labels into entries, at line breaks and at the separators of lists. */
#include "model/formats/dot_reader.h"

#include "base/typography.h"

/* Returns whether label is "input<br/>output" rather than a transition on each line. has_slashes_in_inputs
 * says that a slash is no evidence against it, unless it is between spaces. */
static bool has_break_separator(const char *label, bool has_slashes_in_inputs) {
    const char *line_break = *label == GS_DOT_HTML ? strchr(label, '\n') : nullptr;
    if (!line_break || strchr(line_break + 1, '\n'))
        return false;
    return !g_strstr_len(label, line_break - label, has_slashes_in_inputs ? " / " : "/") &&
           !g_str_has_prefix(line_break + 1 + strspn(line_break + 1, " "), "/ ");
}

/* In the diagrams of RFCs, a horizontal rule separates the input from the output. */
static bool is_horizontal_rule(const char *line) {
    return g_regex_match_simple("^[-_─—]{3,}$", line, G_REGEX_DEFAULT, G_REGEX_MATCH_DEFAULT);
}

static bool starts_with_spaced_slash(const char *line) {
    return *line == '/' && (!line[1] || line[1] == ' ');
}

/* Either end of line counts as a space. */
static bool has_spaced_slash(const char *line) {
    return strstr(line, " / ") || g_str_has_suffix(line, " /") || starts_with_spaced_slash(line);
}

/* Returns "input / output", with each slash in the first input_length bytes of input escaped. */
static char *join_transition(const char *input, size_t input_length, const char *output) {
    GString *text = g_string_new_len(input, (gssize)input_length);
    g_string_replace(text, "/", "&#47;", 0);
    g_string_append_printf(text, " /%s%s", *output ? " " : "", output);
    return g_string_free(text, FALSE);
}

/* Returns `entry` joined with `line` if the separator is at the line break between them, or else NULL. */
static char *join_wrapped_line(const char *entry, const char *line, bool follows_rule) {
    size_t length = strlen(entry);
    const char *slash = strchr(entry, '/');
    if (g_str_has_suffix(entry, " /") && !strstr(entry, " / "))
        return follows_rule || !has_spaced_slash(line) ? join_transition(entry, length - strlen(" /"), line)
                                                       : nullptr;
    if (starts_with_spaced_slash(line) && !has_spaced_slash(entry))
        return join_transition(entry, length, line + 1 + (line[1] == ' '));
    bool is_only_slash = slash ? !slash[1] && !strchr(line, '/') : *line == '/';
    return is_only_slash ? g_strjoin(" ", entry, line, nullptr) : nullptr;
}

static void append_lines(gs_dot_entries *entries, const char *text, uint32_t edge_index) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    bool follows_rule = false;
    for (size_t i = 0; lines[i]; i++) {
        const char *line = gs_trim_blanks(lines[i]);
        if (!*line)
            continue;
        bool is_rule = entries->count && is_horizontal_rule(line);
        if (is_rule)
            line = "/";
        char *joined =
            entries->count ? join_wrapped_line(gs_last(*entries).text, line, follows_rule) : nullptr;
        if (joined)
            g_free(gs_pop(*entries).text);
        gs_push(*entries, (gs_dot_entry){joined ? joined : g_strdup(line), edge_index});
        follows_rule = is_rule;
    }
}

/* In "a / snd\nSYN/ACK", the second line may be a transition or the rest of the output. */
static bool check_slash_spacing(gs_dot_reader *reader, gs_dot_edge edge, const gs_dot_entries *lines) {
    bool has_spaced = false, has_bare = false;
    for (size_t i = 0; i < lines->count; i++) {
        has_spaced |= has_spaced_slash(lines->at[i].text);
        has_bare |= !has_spaced_slash(lines->at[i].text) && strchr(lines->at[i].text, '/');
    }
    return !has_spaced || !has_bare ||
           gs_fault_set(reader->fault,
                        "%s has a line that may be a transition, or part of a wrapped name\n"
                        "  Write each transition on one line, as \"input / output\".",
                        gs_dot_format_edge(reader, edge));
}

const char *gs_dot_find_separator(const char *cursor, const char *end, const char *separators) {
    for (size_t depth = 0; cursor < end; cursor += MAX(gs_dot_measure_reference(cursor), 1)) {
        if (strchr(separators, *cursor) && (*cursor != ',' || depth == 0))
            return cursor;
        if (strchr("([{", *cursor))
            depth++;
        else if (strchr(")]}", *cursor) && depth > 0)
            depth--;
    }
    return end;
}

/* Returns whether each item between the `separator`s of text has exactly one slash, which has spaces around
 * it if any slash in text does. */
static bool is_uniform_list(const char *text, const char *separator) {
    const char *end = strchr(text, '\0');
    const char *slash = strstr(text, " / ") ? " / " : "/";
    for (const char *cursor = text, *item_end = nullptr; cursor <= end; cursor = item_end + 1) {
        item_end = gs_dot_find_separator(cursor, end, separator);
        const char *first = g_strstr_len(cursor, item_end - cursor, slash);
        if (!first || g_strstr_len(first + 1, item_end - first - 1, slash))
            return false;
    }
    return true;
}

/* Appends line, or each transition of "a / x | b / y", "a/x; b/y" or "a/x, b/y". */
static void append_list_items(const gs_dot_graph *graph, gs_dot_entry line, gs_dot_entries *entries) {
    static const char *const separators[] = {"|", ";", ","};
    const char *separator = "";
    bool may_be_list = !graph->has_writer_header && !graph->is_declared_partial && !strchr(line.text, '\n');
    for (size_t i = 0; may_be_list && !*separator && i < G_N_ELEMENTS(separators); i++)
        if (strstr(line.text, separators[i]) && is_uniform_list(line.text, separators[i]))
            separator = separators[i];
    const char *end = strchr(line.text, '\0');
    for (const char *cursor = line.text, *item_end = nullptr; cursor < end; cursor = item_end + 1) {
        item_end = gs_dot_find_separator(cursor, end, separator);
        gs_push(*entries, (gs_dot_entry){g_strndup(cursor, (size_t)(item_end - cursor)), line.edge_index});
    }
}

bool gs_dot_list_entries(gs_dot_reader *reader, gs_dot_entries *entries) {
    const gs_dot_graph *graph = reader->graph;
    uint32_t label_count = gs_names_get_count(graph->labels);
    g_autofree bool *is_listed = g_new0(bool, label_count);
    bool uses_break_separators = false;
    for (size_t i = 0; i < graph->edges.count && !uses_break_separators; i++)
        uses_break_separators =
            has_break_separator(gs_names_get(graph->labels, graph->edges.at[i].label), false);
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        gs_dot_edge edge = graph->edges.at[i];
        if (is_listed[edge.label])
            continue;
        is_listed[edge.label] = true;
        if (!gs_dot_check_markup(reader, edge.label))
            return false;
        const char *text = gs_dot_graph_get_text(graph, edge.label);
        g_auto(gs_dot_entries) lines = {};
        if (strchr(text, '\n') &&
            !has_break_separator(gs_names_get(graph->labels, edge.label), uses_break_separators))
            append_lines(&lines, text, i);
        else if (*text)
            gs_push(lines, (gs_dot_entry){g_strdup(text), i});
        if (lines.count == 0)
            return gs_fault_set(
                reader->fault,
                "the edge %s -> %s has no label\n  Write it as [label=\"input / output\"]. If it "
                "marks the initial state, start it at __start0.",
                gs_dot_format_node(reader, edge.from), gs_dot_format_node(reader, edge.to));
        if (!check_slash_spacing(reader, edge, &lines))
            return false;
        for (size_t line = 0; line < lines.count; line++)
            append_list_items(graph, lines.at[line], entries);
    }
    return true;
}

void gs_dot_entries_clear(gs_dot_entries *entries) {
    for (size_t i = 0; i < entries->count; i++)
        g_free(entries->at[i].text);
    gs_release(*entries);
}
