#include "cli/page/html_graph.h"

#include "cli/page/graphviz.h"
#include "model/moore.h"

/* These limits keep the graph legible and its layout time below a second. Each finding raises the limits on
 * states and edges. */
enum {
    MAX_DRAWN_STATES = 48,
    MAX_DRAWN_EDGES = 150,
    MAX_DRAWN_FINDINGS = 60,
    MAX_DRAWN_LASSOS = 200,
    LAYOUT_TIMEOUT_SECONDS = 2
};
enum { MAX_LISTED_TRANSITIONS = 200, MAX_LISTED_OUTPUTS = 200 };

typedef GS_VECTOR(gs_view_path) path_vector;

/* Appends the inputs in `items`, an array of input names or of lasso steps, to `word`. */
static void append_inputs(const gs_mealy *model, const json_t *items, gs_word *word) {
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *name = json_string_value(json_is_object(item) ? json_object_get(item, "input") : item);
        gs_symbol input = name ? gs_names_find(model->input_names, name) : GS_ABSENT;
        gs_push(*word, input < model->input_count ? input : GS_ABSENT);
    }
}

/* Appends a path for each finding, then one for each property, which is empty unless the property is
 * violated. Lassos are omitted above MAX_DRAWN_STATES, where they would displace the findings. Returns the
 * number of finding paths. */
static size_t collect_paths(const json_t *report, const gs_mealy *model, path_vector *paths) {
    const json_t *findings = json_object_get(report, "findings");
    const json_t *properties = json_object_get(report, "properties");
    size_t finding_count = MIN(json_array_size(findings), MAX_DRAWN_FINDINGS);
    for (size_t i = 0; i < finding_count; i++) {
        const json_t *finding = json_array_get(findings, i);
        gs_push(*paths,
                (gs_view_path){.finding_label = json_string_value(json_object_get(finding, "label"))});
        append_inputs(model, json_object_get(finding, "inputs"), &gs_last(*paths).inputs);
    }
    for (size_t i = 0;
         model->state_count <= MAX_DRAWN_STATES && i < MIN(json_array_size(properties), MAX_DRAWN_LASSOS);
         i++) {
        gs_push(*paths, (gs_view_path){});
        append_inputs(model, json_object_get(json_array_get(properties, i), "prefix"),
                      &gs_last(*paths).inputs);
        append_inputs(model, json_object_get(json_array_get(properties, i), "loop"), &gs_last(*paths).inputs);
    }
    return finding_count;
}

static size_t get_known_prefix_length(const gs_word *word) {
    size_t length = 0;
    while (length < word->count && word->at[length] != GS_ABSENT)
        length++;
    return length;
}

static json_t *serialize_path(const gs_mealy *model, const gs_view_path *path, const gs_word *path_edges) {
    json_t *edge_indices = json_array();
    g_autoptr(GHashTable) listed_edges = g_hash_table_new(nullptr, nullptr);
    for (size_t i = 0; i < path_edges->count; i++)
        if (g_hash_table_add(listed_edges, GUINT_TO_POINTER(path_edges->at[i])))
            json_array_append_new(edge_indices, json_integer(path_edges->at[i]));
    json_t *outputs = json_array();
    gs_symbol output_symbols[MAX_LISTED_OUTPUTS];
    size_t length = MIN(get_known_prefix_length(&path->inputs), MAX_LISTED_OUTPUTS);
    gs_mealy_run_word(model, 0, path->inputs.at, length, output_symbols);
    for (size_t i = 0; i < length; i++)
        json_array_append_new(outputs, json_string(gs_names_get(model->output_names, output_symbols[i])));
    return json_pack("{so so}", "arrows", edge_indices, "outputs", outputs);
}

static json_t *serialize_node(const gs_mealy *model, gs_view_node node) {
    if (node.finding_label)
        return json_pack("{ss}", "finding", node.finding_label);
    json_t *transitions = json_array();
    for (gs_symbol input = 0; input < MIN(model->input_count, MAX_LISTED_TRANSITIONS); input++) {
        gs_edge edge = gs_mealy_get_edge(model, node.state, input);
        json_array_append_new(transitions,
                              json_pack("[s s I]", gs_names_get(model->input_names, input),
                                        gs_names_get(model->output_names, edge.output), (json_int_t)edge.to));
    }
    return json_pack("{sI so}", "state", (json_int_t)node.state, "transitions", transitions);
}

/* Returns the model state of each entry of the report's "energy" array. */
static json_t *list_energy_states(const json_t *report, const gs_mealy *model) {
    const json_t *energy = json_object_get(report, "energy");
    json_t *states = json_array();
    for (size_t i = 0; i < json_array_size(energy); i++) {
        gs_word word = {};
        append_inputs(model, json_object_get(json_array_get(energy, i), "inputs"), &word);
        json_array_append_new(states,
                              get_known_prefix_length(&word) < word.count
                                  ? json_null()
                                  : json_integer(gs_mealy_run_word(model, 0, word.at, word.count, nullptr)));
        gs_release(word);
    }
    return states;
}

static json_t *serialize_view(const gs_graph_view *view, const path_vector *paths, size_t finding_count) {
    json_t *nodes = json_array();
    json_t *edges = json_array();
    json_t *findings = json_array();
    json_t *lassos = json_array();
    for (size_t i = 0; i < view->nodes.count; i++)
        json_array_append_new(nodes, serialize_node(view->model, view->nodes.at[i]));
    for (size_t i = 0; i < view->edges.count; i++)
        json_array_append_new(edges,
                              json_pack("[ii]", (int)view->edges.at[i].from, (int)view->edges.at[i].to));
    for (size_t i = 0; i < paths->count; i++)
        json_array_append_new(i < finding_count ? findings : lassos,
                              serialize_path(view->model, &paths->at[i], &view->path_edges.at[i]));
    return json_pack("{sb sb si so so so so}", "whole", view->is_complete, "folded",
                     view->options.use_folding, "shown", (int)view->state_count, "boxes", nodes, "arrows",
                     edges, "findings", findings, "lassos", lassos);
}

json_t *gs_html_render_graph(const json_t *report, const gs_mealy *model, GString *markup) {
    if (!model || model->state_count == 0)
        return json_pack("{ss}", "problem", "There is no model yet.");
    g_autoptr(gs_mealy) moore = model->kind != GS_MEALY ? gs_moore_minimize(model) : nullptr;
    model = moore ? moore : model;
    path_vector paths = {};
    size_t finding_count = collect_paths(report, model, &paths);
    gs_graph_view_options options = {.use_folding = !moore,
                                     .max_state_count = MAX_DRAWN_STATES + finding_count / 2,
                                     .max_edge_count = MAX_DRAWN_EDGES + finding_count,
                                     .paths = paths.at,
                                     .path_count = paths.count};
    gs_fault fault = {};
    g_autoptr(gs_graph_view) view = nullptr;
    g_autofree char *svg = gs_graphviz_render_model(model, options, LAYOUT_TIMEOUT_SECONDS, &view, &fault);
    const char *svg_element = svg ? strstr(svg, "<svg") : nullptr;
    json_t *graph = svg_element ? serialize_view(view, &paths, finding_count) : json_object();
    if (svg_element)
        g_string_append(markup, svg_element);
    else
        json_object_set_new(graph, "problem", json_sprintf("The model was not drawn: %s", fault.text));
    json_object_set_new(graph, "energy", list_energy_states(report, model));
    for (size_t i = 0; i < paths.count; i++)
        gs_release(paths.at[i].inputs);
    gs_release(paths);
    return graph;
}
