/* Splits node labels into state names and, in a Moore machine, outputs. */
#include "model/formats/dot_reader.h"

/* Ranges of a node's text. Either may be absent. */
typedef struct node_fields {
    const char *name, *name_end;
    const char *output, *output_end;
} node_fields;

const char *gs_dot_get_node_text(const gs_dot_graph *graph, uint32_t node) {
    const char *label = gs_names_get(graph->labels, graph->nodes.at[node].label);
    return *label == GS_DOT_UNSUPPORTED_HTML || gs_dot_is_blank(label + 1)
               ? gs_names_get(graph->node_names, node)
               : label + 1;
}

/* Skips the <port> before the text of a record's field. */
static const char *skip_port(const char *start, const char *end) {
    const char *cursor = start + strspn(start, " ");
    const char *port_end =
        cursor < end && *cursor == '<' ? memchr(cursor, '>', (size_t)(end - cursor)) : nullptr;
    return port_end && port_end + 1 + strspn(port_end + 1, " ") < end ? port_end + 1 : start;
}

/* Narrows [*start, *end) to the inside of the braces that enclose it. Returns false if there are none. */
static bool remove_braces(const char **start, const char **end) {
    const char *opening = *start + strspn(*start, " ");
    const char *closing =
        opening < *end && *opening == '{' ? memrchr(opening, '}', (size_t)(*end - opening)) : nullptr;
    if (closing) {
        *start = opening + 1;
        *end = closing;
    }
    return closing;
}

/* "name|output" or "name / output". If it is in braces, each field may be too. */
static node_fields split_record(const char *text, const char *separator) {
    node_fields fields = {text, separator, separator + 1, strchr(separator, '\0')};
    if (strchr(separator, '}') && remove_braces(&fields.name, &fields.output_end)) {
        remove_braces(&fields.name, &fields.name_end);
        remove_braces(&fields.output, &fields.output_end);
    }
    if (*separator == '|') {
        fields.name = skip_port(fields.name, fields.name_end);
        fields.output = skip_port(fields.output, fields.output_end);
    }
    return fields;
}

/* The output is the xlabel, or the second of two lines, or the whole label. */
static node_fields split_bare_label(const gs_dot_graph *graph, uint32_t node) {
    const char *text = gs_dot_get_node_text(graph, node);
    const char *end = strchr(text, '\0');
    const char *external_text = gs_dot_graph_get_text(graph, graph->nodes.at[node].external_label);
    const char *line_end = strchrnul(text, '\n');
    if (!gs_dot_is_blank(external_text))
        return (node_fields){text, end, external_text, strchr(external_text, '\0')};
    if (!gs_dot_is_blank(line_end))
        return gs_dot_is_blank(strchrnul(line_end + 1, '\n'))
                   ? (node_fields){text, line_end, line_end + 1, end}
                   : (node_fields){};
    return strcmp(text, gs_names_get(graph->node_names, node)) != 0
               ? (node_fields){.output = text, .output_end = end}
               : (node_fields){};
}

static node_fields split_node_text(const gs_dot_reader *self, uint32_t node) {
    const char *text = gs_dot_get_node_text(self->graph, node);
    if (self->kind != GS_MOORE)
        return (node_fields){.name = text, .name_end = strchr(text, '\0')};
    const char *separator = strchr(text, '|') ? strchr(text, '|') : strchr(text, '/');
    if (self->has_bare_outputs)
        return separator ? (node_fields){} : split_bare_label(self->graph, node);
    return separator ? split_record(text, separator) : (node_fields){};
}

static bool parse_moore_output(gs_dot_reader *self, uint32_t node) {
    gs_dot_node attributes = self->graph->nodes.at[node];
    if (!gs_dot_check_markup(self, attributes.label) || !gs_dot_check_markup(self, attributes.external_label))
        return false;
    node_fields fields = split_node_text(self, node);
    if (!fields.output)
        return gs_fault_set(
            self->fault,
            "state %s has no output in the form that a Moore machine needs, and the edges have none\n"
            "  Label each edge \"input / output\", or each state \"name|output\", or give the "
            "accepting states of a DFA shape=doublecircle.",
            gs_dot_format_node(self, node));
    gs_push(self->state_outputs, gs_dot_intern_name(self->outputs, fields.output, fields.output_end));
    return true;
}

bool gs_dot_parse_state_outputs(gs_dot_reader *reader) {
    for (size_t state = 0; reader->kind != GS_MEALY && state < reader->state_nodes.count; state++) {
        uint32_t node = reader->state_nodes.at[state];
        if (reader->kind == GS_DFA)
            gs_push(reader->state_outputs,
                    gs_names_intern(reader->outputs,
                                    reader->graph->nodes.at[node].is_accepting ? GS_ACCEPT : GS_REJECT));
        else if (!parse_moore_output(reader, node))
            return false;
    }
    return true;
}

/* The name in the label, or else the node's own. LearnLib's label 3 on the node s3 is no other name. */
static char *parse_state_name(const gs_dot_reader *self, uint32_t node) {
    const char *node_name = gs_names_get(self->graph->node_names, node);
    node_fields fields = split_node_text(self, node);
    if (!fields.name)
        return g_strdup(node_name);
    g_autofree char *name = gs_dot_unescape_name(fields.name, fields.name_end);
    return !*name || (*node_name == 's' && g_ascii_isdigit(*name) && strcmp(name, node_name + 1) == 0)
               ? g_strdup(node_name)
               : g_steal_pointer(&name);
}

static bool has_default_names(const gs_dot_reader *self) {
    g_autoptr(GString) default_name = g_string_new("s");
    for (gs_state state = 0; state < self->state_nodes.count; state++) {
        g_autofree char *name = parse_state_name(self, self->state_nodes.at[state]);
        gs_string_append_number(g_string_truncate(default_name, 1), state);
        if (strcmp(name, default_name->str) != 0)
            return false;
    }
    return true;
}

gs_names *gs_dot_parse_state_names(const gs_dot_reader *reader) {
    if (has_default_names(reader))
        return nullptr;
    gs_names *names = gs_names_create();
    for (size_t state = 0; state < reader->state_nodes.count; state++) {
        g_autofree char *name = parse_state_name(reader, reader->state_nodes.at[state]);
        gs_names_intern(names, name);
    }
    if (gs_names_get_count(names) == reader->state_nodes.count)
        return names;
    gs_names_unref(names); /* two states have the same label */
    names = gs_names_create();
    for (size_t state = 0; state < reader->state_nodes.count; state++)
        gs_names_intern(names, gs_names_get(reader->graph->node_names, reader->state_nodes.at[state]));
    return names;
}
