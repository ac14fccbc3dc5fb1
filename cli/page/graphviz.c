#include "cli/page/graphviz.h"

#include "base/filter_process.h"
#include "base/text.h"
#include "model/formats/formats.h"

enum { MAX_NAME_LENGTH = 40, MAX_GROUPS_PER_EDGE = 3, LABEL_LINE_WIDTH = 24, MIN_EDGE_COUNT = 20 };

GString *gs_graphviz_begin_graph(void) {
    return g_string_new(
        "digraph model {\n"
        "graph [nodesep=0.35 ranksep=0.16 pad=0.2 nslimit=4 mclimit=0.5 fontname=Helvetica];\n"
        "node [fontname=Helvetica fontsize=13 shape=circle margin=0 width=0.44 style=filled "
        "fillcolor=\"#eef2f7\" color=\"#51607a\"];\n"
        "edge [fontname=Helvetica fontsize=13 color=\"#8793a8\" arrowsize=0.7];\n");
}

void gs_graphviz_append_text(GString *dot, const char *text, size_t max_length) {
    g_autofree char *printable_text = gs_text_make_printable(text);
    const char *cursor = printable_text;
    for (size_t length = 0; *cursor && length < max_length; length++, cursor = g_utf8_next_char(cursor)) {
        gunichar character = g_utf8_get_char(cursor);
        if (character == '"' || character == '\\')
            g_string_append_c(dot, '\\');
        if (character == '&')
            g_string_append(dot, "&amp;");
        else /* XML forbids U+FFFE and U+FFFF */
            g_string_append_unichar(dot, character == 0xfffe || character == 0xffff ? 0xfffd : character);
    }
    if (*cursor)
        g_string_append(dot, "…");
}

void gs_graphviz_append_name(GString *dot, const char *name) {
    gs_graphviz_append_text(dot, name, MAX_NAME_LENGTH);
}

char *gs_graphviz_render_svg(const GString *dot, unsigned timeout_seconds, gs_fault *fault) {
    return gs_run_filter_process((const char *[]){"dot", "-Tsvg", nullptr}, "graphviz", dot, timeout_seconds,
                                 nullptr, fault);
}

static void append_node(GString *dot, const gs_graph_view *view, uint32_t node_index) {
    const gs_mealy *model = view->model;
    gs_view_node node = view->nodes.at[node_index];
    g_string_append_printf(dot, "b%u [id=b%u label=\"", node_index, node_index);
    if (node.finding_label) {
        gs_graphviz_append_name(dot, node.finding_label);
        g_string_append(dot,
                        "\" class=finding shape=box style=\"rounded,filled\" height=0.3 margin=\"0.12,0.04\" "
                        "fillcolor=\"#fdecea\" color=\"#c4372b\"];\n");
        return;
    }
    const char *output = gs_names_get(model->output_names, node.incoming_output);
    g_autofree char *name = gs_mealy_format_state_name(model, node.state);
    gs_graphviz_append_name(dot, name);
    if (model->kind == GS_MOORE)
        gs_graphviz_append_name(g_string_append(dot, "\\n"), output);
    if (model->state_names && model->kind != GS_DFA) /* a circle round a long name is large */
        g_string_append(dot, "\" shape=\"ellipse");
    g_string_append_printf(dot, "\"%s%s];\n", node.is_truncated ? " style=\"filled,dashed\"" : "",
                           model->kind == GS_DFA && strcmp(output, GS_ACCEPT) == 0 ? " shape=doublecircle"
                                                                                   : "");
}

/* Appends "a, b, c +2 / output": the edge's inputs from first_index on that have the same output as the input
 * at first_index, or all of them if outputs are not shown. Sets is_written for each, and returns their
 * count. */
static size_t append_input_group(GString *dot, const gs_graph_view *view, const gs_view_edge *edge,
                                 size_t first_index, bool *is_written) {
    const gs_mealy *model = view->model;
    gs_state state = view->nodes.at[edge->from].state;
    bool show_outputs = model->kind == GS_MEALY && !view->nodes.at[edge->to].finding_label;
    gs_symbol output = gs_mealy_get_edge(model, state, edge->inputs.at[first_index]).output;
    size_t start_offset = dot->len;
    size_t input_count = 0;
    size_t named_count = 0;
    for (size_t i = first_index; i < edge->inputs.count; i++) {
        const char *name = gs_names_get(model->input_names, edge->inputs.at[i]);
        if (show_outputs && gs_mealy_get_edge(model, state, edge->inputs.at[i]).output != output)
            continue;
        is_written[i] = true;
        if (input_count++ == 0 || dot->len - start_offset + strlen(name) <= LABEL_LINE_WIDTH)
            gs_graphviz_append_name(g_string_append(dot, named_count++ ? ", " : " "), name);
    }
    if (input_count > named_count)
        g_string_append_printf(dot, " +%zu", input_count - named_count);
    if (show_outputs) {
        const char *name = gs_names_get(model->output_names, output);
        gs_graphviz_append_name(g_string_append(dot, dot->len - start_offset + strlen(name) > LABEL_LINE_WIDTH
                                                         ? " /\\n "
                                                         : " / "),
                                name);
    }
    return input_count;
}

static void append_edge_label(GString *dot, const gs_graph_view *view, const gs_view_edge *edge) {
    g_autofree bool *is_written = g_new0(bool, edge->inputs.count);
    size_t remaining_count = edge->inputs.count;
    for (size_t first_index = 0, group_count = 0; remaining_count > 0 && group_count < MAX_GROUPS_PER_EDGE;
         first_index++)
        if (!is_written[first_index])
            remaining_count -= append_input_group(g_string_append(dot, group_count++ ? "\\n" : ""), view,
                                                  edge, first_index, is_written);
    if (remaining_count > 0)
        g_string_append_printf(dot, "\\n and %zu more", remaining_count);
}

static GString *serialize_view(const gs_graph_view *view) {
    GString *dot = gs_graphviz_begin_graph();
    g_string_append(dot, "start [id=start shape=point width=0.08 fillcolor=\"#51607a\"];\n");
    for (uint32_t node_index = 0; node_index < view->nodes.count; node_index++)
        append_node(dot, view, node_index);
    g_string_append(dot, "start -> b0 [id=entry];\n");
    for (size_t i = 0; i < view->edges.count; i++) {
        const gs_view_edge *edge = &view->edges.at[i];
        g_string_append_printf(dot, "b%u -> b%u [id=a%zu label=\"", edge->from, edge->to, i);
        if (edge->is_elided)
            g_string_append(dot, " …\" style=\"dashed");
        else
            append_edge_label(dot, view, edge);
        g_string_append(dot, "\"];\n");
    }
    if (!view->is_complete && view->options.path_count == 0)
        g_string_append_printf(
            dot, "label=\"Part of the model: %zu of %u states. Dashed states have more transitions.\";\n",
            view->state_count, view->model->state_count);
    return g_string_append(dot, "}\n");
}

char *gs_graphviz_render_model(const gs_mealy *model, gs_graph_view_options options, unsigned timeout_seconds,
                               gs_graph_view **view, gs_fault *fault) {
    while (options.max_edge_count >= MIN_EDGE_COUNT && !gs_fault_is_set(fault)) {
        g_autoptr(gs_graph_view) candidate_view = gs_graph_view_create(model, &options);
        g_autoptr(GString) dot = serialize_view(candidate_view);
        char *svg = gs_graphviz_render_svg(dot, timeout_seconds, fault);
        if (svg) {
            *view = g_steal_pointer(&candidate_view);
            return svg;
        }
        options.max_edge_count = candidate_view->edges.count / 2;
        options.max_state_count = MIN(options.max_state_count, options.max_edge_count * 2 / 3);
    }
    gs_fault_set(
        fault,
        "Graphviz could not lay out the model\n  See whether it works:  echo 'digraph {a}' | dot -Tsvg");
    return nullptr;
}
