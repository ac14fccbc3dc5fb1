/* Finds the initial state of a DOT graph, and the states that it reaches. */
#include "model/formats/dot_reader.h"

#define ADD_START_EDGE "  Mark the initial state with an edge:  __start0 -> STATE;"

typedef struct node_degree {
    bool has_incoming_edge, has_other_successor;
    uint32_t outgoing_count;
} node_degree;

static bool has_initial_name(const char *name) {
    static const char *const names[] = {"s0", "q0", "0", "start", "init", "initial", nullptr};
    g_autofree char *lower_case_name = g_ascii_strdown(name + strspn(name, "_"), -1);
    return g_strv_contains(names, lower_case_name);
}

static bool is_start_edge(const gs_dot_graph *graph, const node_degree *degrees, gs_dot_edge edge) {
    const char *name = gs_names_get(graph->node_names, edge.from);
    if (*name == '_' && g_str_has_prefix(name, GS_DOT_START_PREFIX))
        return true;
    if (degrees[edge.from].has_incoming_edge || degrees[edge.from].outgoing_count > 1)
        return false;
    gs_dot_node node = graph->nodes.at[edge.from];
    const char *label = gs_dot_graph_get_text(graph, edge.label);
    if (node.is_point)
        return !strpbrk(label, "/\n");
    if (node.is_decoration)
        return gs_dot_is_blank(label) || g_ascii_strcasecmp(label, "start") == 0;
    /* s0 is a state, whose edge lacks its label. */
    return !*label && has_initial_name(name) && !strchr(name, '0');
}

/* Sets *initial_node to node, unless it is already another. */
static bool propose_node(gs_dot_reader *self, uint32_t *initial_node, uint32_t node, const char *conflict) {
    if (*initial_node != GS_ABSENT && *initial_node != node)
        return gs_fault_set(self->fault, "both %s and %s %s", gs_dot_format_node(self, *initial_node),
                            gs_dot_format_node(self, node), conflict);
    *initial_node = node;
    return true;
}

/* Leaves *initial_node alone if no state is marked. */
static bool remove_start_edges(gs_dot_reader *self, const node_degree *degrees, uint32_t *initial_node) {
    static const char conflict[] = "are initial states\n  Keep one edge from __start0, and no other mark.";
    gs_dot_graph *graph = self->graph;
    size_t transition_count = 0;
    for (size_t i = 0; i < graph->edges.count; i++) {
        gs_dot_edge edge = graph->edges.at[i];
        if (!is_start_edge(graph, degrees, edge))
            graph->edges.at[transition_count++] = edge;
        else if (degrees[edge.from].has_incoming_edge)
            return gs_fault_set(self->fault,
                                "an edge leads to %s, which marks the initial state\n"
                                "  If it is a state, give it another name.",
                                gs_dot_format_node(self, edge.from));
        else if (!propose_node(self, initial_node, edge.to, conflict))
            return false;
    }
    graph->edges.count = transition_count;
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (graph->nodes.at[node].is_initial && !propose_node(self, initial_node, node, conflict))
            return false;
    return transition_count > 0 || gs_fault_set(self->fault, "it has no transitions");
}

/* The ways in which a node suggests that it is the initial state. */
enum { HINT_NAME = 1, HINT_ZERO = 2, HINT_ANNOTATION = 4, HINT_BOLD = 8 };

/* Returns the length of name without the digits at its end. */
static size_t measure_stem(const char *name) {
    size_t length = strlen(name);
    while (length > 0 && g_ascii_isdigit(name[length - 1]))
        length--;
    return length;
}

static unsigned get_name_hints(const char *name) {
    if (strcmp(name + measure_stem(name), "0") == 0)
        return HINT_ZERO;
    return has_initial_name(name) ? HINT_NAME : 0;
}

/* Only in a Mealy machine is a label sure to be a name, and not an output. */
static unsigned get_hints(const gs_dot_graph *graph, uint32_t node, bool is_mealy, const GRegex *annotation) {
    const char *text = gs_dot_get_node_text(graph, node);
    const char *external_text = gs_dot_graph_get_text(graph, graph->nodes.at[node].external_label);
    bool has_annotation = g_regex_match(annotation, text, G_REGEX_MATCH_DEFAULT, nullptr) ||
                          g_regex_match(annotation, external_text, G_REGEX_MATCH_DEFAULT, nullptr);
    return get_name_hints(gs_names_get(graph->node_names, node)) |
           (is_mealy ? get_name_hints(text) | (get_name_hints(external_text) & HINT_NAME) : 0) |
           (has_annotation ? HINT_ANNOTATION : 0) | (graph->nodes.at[node].is_bold ? HINT_BOLD : 0);
}

/* As st1 has, if other_name is st9. */
static bool has_lower_number(const char *name, const char *other_name) {
    size_t length = measure_stem(name);
    return name[length] && length == measure_stem(other_name) && strncmp(name, other_name, length) == 0 &&
           g_ascii_strtoull(name + length, nullptr, 10) < g_ascii_strtoull(other_name + length, nullptr, 10);
}

/* Returns a node with a hint that likely_node lacks, or else likely_node. If is_by_order, only the order of
 * the edges chose likely_node, so weaker hints count too. */
static uint32_t find_competing_node(const gs_dot_graph *graph, const node_degree *degrees,
                                    uint32_t likely_node, bool is_by_order) {
    g_autoptr(GRegex) annotation =
        g_regex_new("\\binitial\\b|[(\\[]\\h*+(init|start)(\\h++state)?\\h*+[)\\]]|\\bstart state\\b",
                    G_REGEX_CASELESS, G_REGEX_MATCH_DEFAULT, nullptr);
    bool is_mealy = strchr(gs_dot_graph_get_text(graph, graph->edges.at[0].label), '/');
    unsigned likely_hints = get_hints(graph, likely_node, is_mealy, annotation);
    uint32_t weak_node = likely_node;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (node == likely_node || !degrees[node].has_other_successor)
            continue;
        bool has_weak_hint = (is_mealy && graph->nodes.at[node].is_accepting) ||
                             has_lower_number(gs_names_get(graph->node_names, node),
                                              gs_names_get(graph->node_names, likely_node));
        if (get_hints(graph, node, is_mealy, annotation) & ~likely_hints)
            return node;
        if (is_by_order && has_weak_hint)
            weak_node = node;
    }
    return weak_node;
}

/* The red node, as LearnLib marks it, or s0, or else the start of the first edge. A state that has no way out
 * is red because it is an error state. Fails if another state looks initial. */
static bool infer_initial_node(gs_dot_reader *self, const node_degree *degrees, uint32_t *initial_node) {
    static const char conflict[] = "could be the initial state\n" ADD_START_EDGE;
    const gs_dot_graph *graph = self->graph;
    *initial_node = gs_names_find(graph->node_names, "s0");
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (graph->nodes.at[node].is_highlighted && degrees[node].has_other_successor &&
            !propose_node(self, initial_node, node, conflict))
            return false;
    bool is_by_order = *initial_node == GS_ABSENT;
    if (is_by_order)
        *initial_node = graph->edges.at[0].from;
    return propose_node(self, initial_node, find_competing_node(graph, degrees, *initial_node, is_by_order),
                        conflict);
}

static bool *find_reachable_nodes(const gs_dot_graph *graph, uint32_t initial_node) {
    /* A list of edges for each node. Entries are edge indices plus one. */
    g_autofree uint32_t *heads = g_new0(uint32_t, graph->nodes.count);
    g_autofree uint32_t *next = g_new(uint32_t, graph->edges.count);
    for (uint32_t i = 0; i < graph->edges.count; i++) {
        next[i] = heads[graph->edges.at[i].from];
        heads[graph->edges.at[i].from] = i + 1;
    }
    bool *is_reachable = g_new0(bool, graph->nodes.count);
    gs_word stack = {};
    gs_push(stack, initial_node);
    is_reachable[initial_node] = true;
    while (stack.count > 0)
        for (uint32_t entry = heads[gs_pop(stack)]; entry; entry = next[entry - 1]) {
            uint32_t to = graph->edges.at[entry - 1].to;
            if (!is_reachable[to])
                gs_push(stack, to);
            is_reachable[to] = true;
        }
    gs_release(stack);
    return is_reachable;
}

static void number_states(gs_dot_reader *self, uint32_t initial_node) {
    const gs_dot_graph *graph = self->graph;
    g_autofree bool *is_reachable = find_reachable_nodes(graph, initial_node);
    gs_push(self->state_nodes, initial_node);
    gs_resize(self->node_states, graph->nodes.count);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (node == initial_node)
            continue;
        self->node_states.at[node] = is_reachable[node] ? (gs_state)self->state_nodes.count : GS_ABSENT;
        if (is_reachable[node])
            gs_push(self->state_nodes, node);
    }
    self->unreachable_node = GS_ABSENT;
    for (size_t i = 0; i < graph->edges.count && self->unreachable_node == GS_ABSENT; i++)
        if (!is_reachable[graph->edges.at[i].from])
            self->unreachable_node = graph->edges.at[i].from;
}

static node_degree *count_degrees(const gs_dot_graph *graph) {
    node_degree *degrees = g_new0(node_degree, graph->nodes.count + 1);
    for (size_t i = 0; i < graph->edges.count; i++) {
        gs_dot_edge edge = graph->edges.at[i];
        degrees[edge.to].has_incoming_edge = true;
        degrees[edge.from].has_other_successor |= edge.to != edge.from;
        degrees[edge.from].outgoing_count++;
    }
    return degrees;
}

bool gs_dot_find_states(gs_dot_reader *reader) {
    g_autofree node_degree *degrees = count_degrees(reader->graph);
    uint32_t initial_node = GS_ABSENT;
    if (!remove_start_edges(reader, degrees, &initial_node))
        return false;
    bool is_marked = initial_node != GS_ABSENT;
    if (!is_marked && !infer_initial_node(reader, degrees, &initial_node))
        return false;
    number_states(reader, initial_node);
    return is_marked || reader->unreachable_node == GS_ABSENT ||
           gs_fault_set(
               reader->fault,
               "no initial state is marked, and the likely one, %s, does not reach %s\n" ADD_START_EDGE,
               gs_dot_format_node(reader, initial_node),
               gs_dot_format_node(reader, reader->unreachable_node));
}
