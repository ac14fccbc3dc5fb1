/* Decides from its labels and shapes which kind of automaton a DOT graph is. */
#include "model/formats/dot_reader.h"

static bool is_input_only(const char *text) {
    return !strpbrk(text, "/\n") || strcmp(text, "/") == 0;
}

static bool has_slash_separator(const char *text) {
    return strchr(text, '/') && !is_input_only(text);
}

static bool has_spaced_slash(const char *text) {
    return strstr(text, " / ");
}

static bool lacks_spaced_slash(const char *text) {
    return !has_spaced_slash(text);
}

/* As in "GET /a" and "/a". */
static bool has_path(const char *text) {
    const char *slash = strchr(text, '/');
    return slash && (slash == text || slash[-1] == ' ') && slash[1] && slash[1] != ' ' && !strchr(text, '\n');
}

static bool has_output(const char *text) {
    return !is_input_only(text);
}

/* As AALpy writes them: "a / push(x)", "a / pop(x)" and "a / ('state', 'call')". */
static bool has_stack_operation(const char *text) {
    return strstr(text, " / push(") || strstr(text, " / pop(") || strstr(text, " / ('");
}

/* As AALpy writes them: "input:0.5" in a Markov decision process, and "0.5" in a Markov chain. */
static bool has_probability(const char *text) {
    return g_regex_match_simple("(^|:) *(0?\\.\\d+|1\\.0+|[\\d.]+e-\\d+) *$", text, G_REGEX_DEFAULT,
                                G_REGEX_MATCH_DEFAULT);
}

static bool lacks_probability(const char *text) {
    return !has_probability(text) && !g_str_has_suffix(text, ":1") && strcmp(text, "1") != 0;
}

static const gs_dot_entry *find_entry(const gs_dot_entries *entries, bool (*is_match)(const char *text)) {
    for (size_t i = 0; i < entries->count; i++)
        if (is_match(entries->at[i].text))
            return &entries->at[i];
    return nullptr;
}

static const char *format_entry(gs_dot_reader *self, const gs_dot_entry *entry) {
    return gs_dot_format_edge(self, self->graph->edges.at[entry->edge_index]);
}

static bool has_acceptance(const gs_dot_graph *graph) {
    for (size_t node = 0; node < graph->nodes.count; node++)
        if (graph->nodes.at[node].has_acceptance)
            return true;
    return false;
}

static bool has_separator_in_every_state(const gs_dot_reader *self, char separator) {
    for (size_t state = 0; state < self->state_nodes.count; state++)
        if (!strchr(gs_dot_get_node_text(self->graph, self->state_nodes.at[state]), separator))
            return false;
    return true;
}

/* Every edge has a slash or a line break. */
static bool check_mealy(gs_dot_reader *self, const gs_dot_entries *entries) {
    const gs_dot_entry *entry =
        has_separator_in_every_state(self, '|') ? find_entry(entries, lacks_spaced_slash) : nullptr;
    return !entry || gs_fault_set(self->fault,
                                  "its states are labelled \"name|output\", but %s may have an output too\n"
                                  "  Write an output as \"input / output\", or a slash in an input as &#47;.",
                                  format_entry(self, entry));
}

/* If the states may have the outputs, "GET /a" may be an input alone. */
static bool check_paths(gs_dot_reader *self, const gs_dot_entries *entries) {
    const gs_dot_entry *entry =
        find_entry(entries, has_spaced_slash) ? nullptr : find_entry(entries, has_path);
    return !entry || !(has_acceptance(self->graph) || has_separator_in_every_state(self, '/')) ||
           gs_fault_set(self->fault,
                        "it may be a DFA or Moore machine, and %s may be an input alone, or have an output\n"
                        "  Write a slash in an input as &#47;, or an output as \"input / output\".",
                        format_entry(self, entry));
}

/* The minimal DFA that rejects every word has no mark of its kind. LearnLib labels its state 0. */
static bool is_empty_dfa(const gs_dot_reader *self) {
    uint32_t node = self->state_nodes.at[0];
    const char *name = gs_names_get(self->graph->node_names, node);
    const char *text = gs_dot_graph_get_text(self->graph, self->graph->nodes.at[node].label);
    return self->state_nodes.count == 1 && !self->graph->nodes.at[node].external_label &&
           (gs_dot_is_blank(text) || strcmp(text, name) == 0 ||
            (strcmp(name, "s0") == 0 && strcmp(text, "0") == 0));
}

/* Where no state is sure to have an output, the second line of a label may be one. */
static bool check_single_lines(gs_dot_reader *self, const gs_dot_entries *entries) {
    for (size_t i = 1; i < entries->count; i++)
        if (entries->at[i].edge_index == entries->at[i - 1].edge_index)
            return gs_fault_set(self->fault,
                                "%s may have two inputs, or an input and an output\n"
                                "  Write it as \"input / output\", or label each state \"name|output\".",
                                format_entry(self, &entries->at[i]));
    return true;
}

/* input_only_entry has no output, so the states must have them. */
static bool detect_state_output_kind(gs_dot_reader *self, const gs_dot_entries *entries,
                                     const gs_dot_entry *input_only_entry) {
    const char *initial_text = gs_dot_get_node_text(self->graph, self->state_nodes.at[0]);
    const gs_dot_entry *output_entry = nullptr;
    if (strpbrk(initial_text, "|/")) {
        self->kind = GS_MOORE;
        output_entry = find_entry(entries, has_spaced_slash);
    } else if (has_acceptance(self->graph)) {
        self->kind = GS_DFA;
        output_entry = find_entry(entries, has_slash_separator);
    } else {
        self->kind = is_empty_dfa(self) ? GS_DFA : GS_MOORE;
        self->has_bare_outputs = self->kind == GS_MOORE;
        output_entry = find_entry(entries, has_output);
        if (!output_entry && !check_single_lines(self, entries))
            return false;
    }
    return !output_entry || gs_fault_set(self->fault,
                                         "%s has no output for \"%s\"\n  Write each transition on one line, "
                                         "as \"input / output\". In a Moore "
                                         "machine or DFA, write a slash in an input as &#47;.",
                                         format_entry(self, input_only_entry),
                                         gs_dot_format_text(self, input_only_entry->text));
}

bool gs_dot_detect_kind(gs_dot_reader *reader, const gs_dot_entries *entries) {
    const gs_dot_entry *entry =
        has_acceptance(reader->graph) ? find_entry(entries, has_stack_operation) : nullptr;
    if (entry)
        return gs_fault_set(
            reader->fault,
            "it is a pushdown automaton: %s uses a stack\n  A model is a finite-state machine.",
            format_entry(reader, entry));
    const gs_dot_entry *input_only_entry = find_entry(entries, is_input_only);
    if (!input_only_entry)
        return check_mealy(reader, entries) && check_paths(reader, entries);
    if (!detect_state_output_kind(reader, entries, input_only_entry))
        return false;
    entry = reader->has_bare_outputs && !find_entry(entries, lacks_probability)
                ? find_entry(entries, has_probability)
                : nullptr;
    return !entry ||
           gs_fault_set(reader->fault, "it is stochastic: %s has a probability\n  A model is deterministic.",
                        format_entry(reader, entry));
}
