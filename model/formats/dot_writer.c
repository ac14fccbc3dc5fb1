/* Writing DOT in the dialect of the Automata Wiki, one statement a line. */
#include "model/formats/dialect.h"
#include "model/moore.h"

typedef struct dot_writer {
    GString *text;
    const gs_mealy *machine;
    bool has_identifier_names; /* so the names of the states can be those of the nodes */
    char **state_names;        /* escaped, as are the next two; NULL if machine has none */
    char **inputs, **outputs;
} dot_writer;

static char **escape_names(const gs_names *names, const char *reserved) {
    char **escaped = g_new0(char *, gs_names_get_count(names) + 1);
    for (gs_symbol symbol = 0; symbol < gs_names_get_count(names); symbol++)
        escaped[symbol] = gs_dot_escape_name(gs_names_get(names, symbol), reserved);
    return escaped;
}

/* AALpy reads only unquoted node names. Graphviz limits their length. */
static bool are_identifiers(const gs_names *names) {
    g_autoptr(GRegex) identifier = g_regex_new(
        "^(?!" GS_DOT_START_PREFIX "|(?i:node|edge|(di|sub)?graph|strict)\\z)[A-Za-z_][A-Za-z0-9_]{0,255}\\z",
        G_REGEX_DEFAULT, G_REGEX_MATCH_DEFAULT, nullptr);
    for (gs_symbol symbol = 0; symbol < gs_names_get_count(names); symbol++)
        if (!g_regex_match(identifier, gs_names_get(names, symbol), G_REGEX_MATCH_DEFAULT, nullptr))
            return false;
    return true;
}

static void append_node_name(dot_writer *self, gs_state state) {
    if (self->has_identifier_names) {
        g_string_append(self->text, self->state_names[state]);
    } else {
        g_string_append_c(self->text, self->state_names ? 'n' : 's'); /* s3 with the label 3 reads as s3 */
        gs_string_append_number(self->text, state);
    }
}

/* Leaves the label open, after the state's name. */
static void open_node(dot_writer *self, gs_state state, const char *attributes) {
    append_node_name(self, state);
    g_string_append(self->text, " [");
    g_string_append(self->text, attributes);
    g_string_append(self->text, " label=\"");
    if (self->state_names)
        g_string_append(self->text, self->state_names[state]);
    else
        append_node_name(self, state);
}

static void close_label(dot_writer *self, const char *separator, const char *output) {
    if (output) {
        g_string_append(self->text, separator);
        g_string_append(self->text, output);
    }
    g_string_append(self->text, "\"];\n");
}

static void append_edges(dot_writer *self) {
    const gs_mealy *machine = self->machine;
    for (gs_state state = 0; state < machine->state_count; state++)
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, state, input);
            if (edge.output == GS_MISSING_OUTPUT)
                continue;
            append_node_name(self, state);
            g_string_append(self->text, " -> ");
            append_node_name(self, edge.to);
            g_string_append(self->text, " [label=\"");
            g_string_append(self->text, self->inputs[input]);
            close_label(self, " / ", machine->kind == GS_MEALY ? self->outputs[edge.output] : nullptr);
        }
}

static void append_mealy_nodes(dot_writer *self) {
    for (gs_state state = 0; state < self->machine->state_count; state++) {
        open_node(self, state, "shape=\"circle\"");
        close_label(self, nullptr, nullptr);
    }
}

static void append_moore_nodes(dot_writer *self) {
    g_autofree gs_symbol *state_outputs = gs_moore_list_state_outputs(self->machine);
    for (gs_state state = 0; state < self->machine->state_count; state++) {
        open_node(self, state, "shape=\"record\"");
        close_label(self, "|", self->outputs[state_outputs[state]]);
    }
}

static void append_dfa_nodes(dot_writer *self) {
    const gs_mealy *machine = self->machine;
    g_autofree gs_symbol *state_outputs = gs_moore_list_state_outputs(machine);
    gs_symbol accept = gs_names_find(machine->output_names, GS_ACCEPT);
    /* Without an accepting state, only this attribute tells a DFA from a graph that lacks its outputs. */
    const char *rejecting_attributes = "shape=\"circle\" accepting=\"false\"";
    for (gs_state state = 0; state < machine->state_count; state++)
        if (state_outputs[state] == accept)
            rejecting_attributes = "shape=\"circle\"";
    for (gs_state state = 0; state < machine->state_count; state++) {
        open_node(self, state,
                  state_outputs[state] == accept ? "shape=\"doublecircle\"" : rejecting_attributes);
        close_label(self, nullptr, nullptr);
    }
}

static void append_statements(const gs_mealy *machine, GString *text) {
    static void (*const append_nodes[])(dot_writer *) = {
        [GS_MEALY] = append_mealy_nodes, [GS_MOORE] = append_moore_nodes, [GS_DFA] = append_dfa_nodes};
    g_auto(GStrv) inputs = escape_names(machine->input_names, "/");
    g_auto(GStrv) outputs = escape_names(machine->output_names, machine->kind == GS_MEALY ? "" : "|{}<>");
    g_auto(GStrv) state_names = machine->state_names ? escape_names(machine->state_names, "/|{}<>") : nullptr;
    dot_writer self = {text,        machine, state_names && are_identifiers(machine->state_names),
                       state_names, inputs,  outputs};
    if (!gs_mealy_is_complete(machine))
        g_string_append(text, "partial=true;\n");
    g_string_append(text, "__start0 -> ");
    append_node_name(&self, 0);
    g_string_append(text, ";\n");
    append_nodes[machine->kind](&self);
    append_edges(&self);
}

void gs_mealy_write_dot(const gs_mealy *machine, GString *text) {
    g_string_append(text, GS_DOT_HEADER);
    if (machine->state_count > 0) {
        g_autoptr(gs_mealy) moore =
            gs_moore_find_output_conflict(machine) != GS_ABSENT ? gs_moore_minimize(machine) : nullptr;
        append_statements(moore ? moore : machine, text);
    }
    g_string_append(text, "}\n");
}
