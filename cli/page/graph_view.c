#include "cli/page/graph_view.h"

/* A sink with at least MIN_SINK_IN_DEGREE predecessors is folded, since its edges make the graph illegible.
 * So is a trap (a set of at most MAX_TRAP_SIZE states with no outgoing transition) at a state whose
 * predecessors number at least MIN_TRAP_IN_DEGREE and half of the model's states. */
enum { MIN_SINK_IN_DEGREE = 4, MIN_TRAP_IN_DEGREE = 8, MAX_TRAP_SIZE = 4 };

/* Folding */

/* In RERS, the rejection output is "invalid_input". Otherwise, a rejection is an output that occurs on
 * self-loops of two or more different inputs. */
static bool *find_rejection_outputs(const gs_mealy *model) {
    uint32_t output_count = gs_names_get_count(model->output_names);
    bool *is_rejection = g_new0(bool, output_count);
    gs_symbol invalid_input_output = gs_names_find(model->output_names, "invalid_input");
    is_rejection[GS_NONE] = true;
    if (invalid_input_output != GS_ABSENT) {
        is_rejection[invalid_input_output] = true;
        return is_rejection;
    }
    g_autofree gs_symbol *first_input = g_new0(gs_symbol, output_count); /* plus one */
    for (gs_state state = 0; state < model->state_count; state++)
        for (gs_symbol input = 0; input < model->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(model, state, input);
            if (edge.output == GS_MISSING_OUTPUT)
                continue;
            if (edge.to == state && !first_input[edge.output])
                first_input[edge.output] = input + 1;
            is_rejection[edge.output] |= edge.to == state && first_input[edge.output] != input + 1;
        }
    return is_rejection;
}

static bool is_trap(const gs_mealy *model, gs_state state) {
    gs_state members[MAX_TRAP_SIZE] = {state};
    size_t member_count = 1;
    for (size_t i = 0; i < member_count; i++)
        for (gs_symbol input = 0; input < model->input_count; input++) {
            gs_state to = gs_mealy_get_edge(model, members[i], input).to;
            size_t member_index = 0;
            while (member_index < member_count && members[member_index] != to)
                member_index++;
            if (member_index == MAX_TRAP_SIZE)
                return false;
            if (member_index == member_count)
                members[member_count++] = to;
        }
    return true;
}

static bool *find_foldable_sinks(const gs_mealy *model) {
    g_autofree uint32_t *in_degrees = g_new0(uint32_t, model->state_count);
    g_autofree gs_state *last_predecessor = g_new0(gs_state, model->state_count); /* plus one */
    for (gs_state state = 0; state < model->state_count; state++)
        for (gs_symbol input = 0; input < model->input_count; input++) {
            gs_state to = gs_mealy_get_edge(model, state, input).to;
            in_degrees[to] += to != state && last_predecessor[to] != state + 1;
            last_predecessor[to] = state + 1;
        }
    bool *is_foldable = g_new0(bool, model->state_count);
    for (gs_state state = 1; state < model->state_count; state++)
        is_foldable[state] =
            (in_degrees[state] >= MIN_SINK_IN_DEGREE && gs_mealy_is_sink(model, state)) ||
            (in_degrees[state] >= MAX(MIN_TRAP_IN_DEGREE, model->state_count / 2) && is_trap(model, state));
    return is_foldable;
}

static bool is_finding(const gs_graph_view *view, gs_edge edge) {
    return view->options.use_folding && edge.output != GS_HALTED && gs_mealy_is_halted(view->model, edge.to);
}

static bool is_folded(const gs_graph_view *view, gs_state from, gs_edge edge) {
    return view->options.use_folding && !is_finding(view, edge) &&
           (edge.output == GS_HALTED || view->is_foldable_sink[edge.to] ||
            (edge.to == from && view->is_rejection[edge.output]));
}

/* Nodes and edges. A request that exceeds max_state_count or max_edge_count returns GS_ABSENT. */

static uint32_t get_state_node(gs_graph_view *view, gs_edge incoming_edge, bool may_add) {
    if (may_add && gs_map_get(&view->state_nodes, incoming_edge.to) == GS_ABSENT &&
        view->state_count < view->options.max_state_count) {
        gs_map_put(&view->state_nodes, incoming_edge.to, (uint32_t)view->nodes.count);
        gs_push(view->nodes,
                (gs_view_node){.state = incoming_edge.to, .incoming_output = incoming_edge.output});
        view->state_count++;
    }
    return gs_map_get(&view->state_nodes, incoming_edge.to);
}

static uint32_t get_finding_node(gs_graph_view *view, const char *label) {
    if (!g_hash_table_contains(view->finding_nodes, label)) {
        g_hash_table_insert(view->finding_nodes, (char *)label, GSIZE_TO_POINTER(view->nodes.count));
        gs_push(view->nodes, (gs_view_node){.state = GS_ABSENT, .finding_label = label});
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(view->finding_nodes, label));
}

static bool has_edge_capacity(const gs_graph_view *view) {
    return view->edges.count < view->options.max_edge_count;
}

/* If is_elided is true, `input` is ignored. */
static uint32_t add_edge(gs_graph_view *view, uint32_t from, uint32_t to, gs_symbol input, bool is_elided) {
    uint64_t key = gs_pack_pair(from, to) | (uint64_t)is_elided << 63;
    uint32_t edge_index = gs_map_get(&view->edge_indices, key);
    if (edge_index == GS_ABSENT) {
        if (!has_edge_capacity(view))
            return GS_ABSENT;
        edge_index = (uint32_t)view->edges.count;
        gs_map_put(&view->edge_indices, key, edge_index);
        gs_push(view->edges, (gs_view_edge){.from = from, .to = to, .is_elided = is_elided});
    }
    if (!is_elided && gs_map_get(&view->added_transitions, gs_pack_pair(edge_index, input)) == GS_ABSENT) {
        gs_map_put(&view->added_transitions, gs_pack_pair(edge_index, input), 0);
        gs_push(view->edges.at[edge_index].inputs, input);
    }
    return edge_index;
}

/* Paths */

typedef struct path_trace {
    GS_VECTOR(gs_edge) steps; /* the path's transitions, up to a finding or an unknown input */
    const char *finding_label;
    size_t length; /* of the path, up to its finding */
} path_trace;

static path_trace trace_path(const gs_graph_view *view, const gs_view_path *path) {
    path_trace trace = {.finding_label = path->finding_label, .length = path->inputs.count};
    gs_state state = 0;
    for (size_t i = 0;
         i + (path->finding_label != nullptr) < path->inputs.count && path->inputs.at[i] != GS_ABSENT; i++) {
        gs_edge edge = gs_mealy_get_edge(view->model, state, path->inputs.at[i]);
        if (is_finding(view, edge)) {
            if (!path->finding_label) {
                trace.finding_label = gs_names_get(view->model->output_names, edge.output);
                trace.length = i + 1;
            }
            break;
        }
        gs_push(trace.steps, edge);
        state = edge.to;
    }
    return trace;
}

/* Adds states round-robin from both ends: the last and first state of every path, then the next ones
 * inward. */
static void add_path_states(gs_graph_view *view, const path_trace *traces, size_t trace_count) {
    for (size_t depth = 0; depth < view->options.max_state_count; depth++)
        for (size_t i = 0; i < 2 * trace_count; i++) {
            const path_trace *trace = &traces[i % trace_count];
            if (depth < trace->steps.count)
                get_state_node(
                    view, trace->steps.at[i < trace_count ? trace->steps.count - 1 - depth : depth], true);
        }
}

static void add_path_edges(gs_graph_view *view, const gs_view_path *path, const path_trace *trace,
                           gs_word *path_edges) {
    uint32_t from = 0;
    size_t from_step = 0; /* number of steps up to the node `from` */
    for (size_t step = 1; step <= trace->length; step++) {
        uint32_t to = GS_ABSENT;
        if (step <= trace->steps.count)
            to = get_state_node(view, trace->steps.at[step - 1], false);
        else if (step == trace->length && trace->finding_label && has_edge_capacity(view))
            to = get_finding_node(view, trace->finding_label);
        if (to == GS_ABSENT)
            continue;
        gs_symbol input = path->inputs.at[step - 1];
        uint32_t edge_index = add_edge(view, from, to, input, step - from_step > 1 || input == GS_ABSENT);
        if (edge_index == GS_ABSENT) {
            path_edges->count = 0;
            return;
        }
        gs_push(*path_edges, edge_index);
        from = to;
        from_step = step;
    }
}

/* Remaining transitions */

/* Traverses breadth first from the existing nodes. With is_spanning_pass, adds only edges to new nodes, so
 * that these are connected before max_edge_count is reached. */
static void add_transitions(gs_graph_view *view, bool is_spanning_pass) {
    for (uint32_t from = 0; from < view->nodes.count; from++) {
        gs_state state = view->nodes.at[from].state;
        for (gs_symbol input = 0; state != GS_ABSENT && input < view->model->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(view->model, state, input);
            if (edge.output == GS_MISSING_OUTPUT || is_folded(view, state, edge))
                continue;
            size_t previous_node_count = view->nodes.count;
            const char *label = gs_names_get(view->model->output_names, edge.output);
            uint32_t to = GS_ABSENT;
            if (!is_finding(view, edge))
                to = get_state_node(view, edge, is_spanning_pass && has_edge_capacity(view));
            else if (has_edge_capacity(view) || g_hash_table_contains(view->finding_nodes, label))
                to = get_finding_node(view, label);
            if (is_spanning_pass && view->nodes.count == previous_node_count)
                continue;
            if (to == GS_ABSENT || add_edge(view, from, to, input, false) == GS_ABSENT) {
                view->nodes.at[from].is_truncated = true;
                view->is_complete = false;
            }
        }
    }
}

gs_graph_view *gs_graph_view_create(const gs_mealy *model, const gs_graph_view_options *options) {
    gs_graph_view *view = g_new(gs_graph_view, 1);
    *view = (gs_graph_view){.model = model,
                            .is_complete = true,
                            .options = *options,
                            .finding_nodes = g_hash_table_new(g_str_hash, g_str_equal),
                            .is_rejection = find_rejection_outputs(model),
                            .is_foldable_sink = find_foldable_sinks(model)};
    get_state_node(view, (gs_edge){0, model->initial_output}, true);
    g_autofree path_trace *traces = g_new(path_trace, options->path_count + 1);
    for (size_t i = 0; i < options->path_count; i++)
        traces[i] = trace_path(view, &options->paths[i]);
    add_path_states(view, traces, options->path_count);
    gs_resize(view->path_edges, options->path_count);
    for (size_t i = 0; i < options->path_count; i++) {
        add_path_edges(view, &options->paths[i], &traces[i], &view->path_edges.at[i]);
        gs_release(traces[i].steps);
    }
    add_transitions(view, true);
    add_transitions(view, false);
    return view;
}

void gs_graph_view_destroy(gs_graph_view *view) {
    for (size_t i = 0; i < view->edges.count; i++)
        gs_release(view->edges.at[i].inputs);
    gs_release(view->edges);
    gs_release(view->nodes);
    gs_words_free(&view->path_edges);
    gs_map_free(&view->state_nodes);
    gs_map_free(&view->edge_indices);
    gs_map_free(&view->added_transitions);
    g_hash_table_destroy(view->finding_nodes);
    g_free(view->is_rejection);
    g_free(view->is_foldable_sink);
    g_free(view);
}
