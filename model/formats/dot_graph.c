/* Interprets the attributes of a graph that cgraph has parsed. */
#include "model/formats/dot_graph.h"

#include "model/formats/dialect.h"
#include "model/formats/dot_parser.h"

static char *get_attribute(void *object, char *name) {
    char *value = agget(object, name);
    return value ? value : "";
}

/* `values` is a list that ends in NULL. */
static bool has_any_value(void *object, char *name, const char *const *values) {
    const char *value = get_attribute(object, name);
    while (*values && g_ascii_strcasecmp(value, *values) != 0)
        values++;
    return *values;
}

#define HAS_VALUE(object, name, ...) has_any_value(object, name, (const char *[]){__VA_ARGS__, nullptr})

static bool is_true(void *object, char *name) {
    return HAS_VALUE(object, name, "true", "yes", "1");
}

static bool has_style(void *object, const char *style) {
    return strstr(get_attribute(object, "style"), style);
}

/* Labels */

/* Appends what the escape sequence with `letter` stands for in a label of object. Returns false if it does
 * not stand for a name. */
static bool append_object_name(GString *text, void *object, char letter) {
    bool is_node = agobjkind(object) == AGNODE;
    if (letter == 'G' || (is_node && letter == 'N')) {
        g_string_append(text, agnameof(letter == 'G' ? agroot(object) : object));
        return true;
    }
    if (is_node || !letter || !strchr("TEH", letter))
        return false;
    Agedge_t *edge = object;
    g_string_append(text, letter != 'H' ? agnameof(agtail(edge)) : "");
    g_string_append(text, letter == 'E' ? "->" : "");
    g_string_append(text, letter != 'T' ? agnameof(aghead(edge)) : "");
    return true;
}

static gs_symbol intern_label(gs_dot_graph *graph, void *object, char *attribute) {
    char *value = get_attribute(object, attribute);
    if (!*value)
        return 0;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const char *cursor = value; *cursor; cursor++) {
        if (*cursor == '\\' && append_object_name(text, object, cursor[1]))
            cursor++;
        else if (*cursor == '\\' && cursor[1] == '\\')
            g_string_append_len(text, cursor++, 2);
        else
            g_string_append_c(text, *cursor);
    }
    g_autofree char *label =
        aghtmlstr(value) ? gs_dot_convert_html_label(text->str) : gs_dot_convert_quoted_label(text->str);
    return gs_names_intern(graph->labels, label);
}

static bool is_blank_label(const gs_dot_graph *graph, gs_symbol label) {
    return gs_dot_is_blank(gs_dot_graph_get_text(graph, label));
}

/* Nodes */

static void copy_node(gs_dot_graph *graph, Agnode_t *node) {
    gs_names_intern(graph->node_names, agnameof(node));
    gs_symbol label = intern_label(graph, node, "label");
    bool is_accepting = HAS_VALUE(node, "shape", "doublecircle", "doubleoctagon") ||
                        HAS_VALUE(node, "peripheries", "2") || is_true(node, "accepting");
    gs_dot_node result = {
        .label = label,
        .external_label = intern_label(graph, node, "xlabel"),
        .is_accepting = is_accepting,
        .has_acceptance = is_accepting || *get_attribute(node, "accepting"),
        .is_initial = is_true(node, "initial") || has_style(node, "initial"),
        .is_highlighted =
            HAS_VALUE(node, "color", "red") || is_true(node, "root") ||
            (*agnameof(node) && strcmp(get_attribute(agroot(node), "root"), agnameof(node)) == 0),
        .is_bold = has_style(node, "bold") || g_ascii_strtod(get_attribute(node, "penwidth"), nullptr) > 1,
        .is_point = HAS_VALUE(node, "shape", "point") || has_style(node, "invis"),
        .is_decoration =
            HAS_VALUE(node, "shape", "none", "plain", "plaintext") || is_blank_label(graph, label),
    };
    gs_push(graph->nodes, result);
}

/* Edges */

static bool report_edge(Agedge_t *edge, const char *problem, gs_fault *fault) {
    g_autofree char *tail = gs_model_format_name(agnameof(agtail(edge)));
    g_autofree char *head = gs_model_format_name(agnameof(aghead(edge)));
    return gs_fault_set(fault, "the edge %s -> %s %s", tail, head, problem);
}

/* Any of the four label attributes may hold the transition. Beside "input / output", a label with no slash
 * is an annotation. */
static bool select_edge_label(gs_dot_graph *graph, Agedge_t *edge, gs_symbol *label, gs_fault *fault) {
    static char *const attributes[] = {"xlabel", "taillabel", "headlabel"};
    *label = intern_label(graph, edge, "label");
    for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++) {
        gs_symbol other = intern_label(graph, edge, attributes[i]);
        if (other == *label || is_blank_label(graph, other))
            continue;
        if (is_blank_label(graph, *label))
            *label = other;
        else if (!strchr(gs_dot_graph_get_text(graph, *label), '/') ||
                 strchr(gs_dot_graph_get_text(graph, other), '/'))
            return report_edge(edge,
                               "has more than one of label, xlabel, taillabel and headlabel\n"
                               "  Write it as [label=\"input / output\"].",
                               fault);
    }
    return true;
}

static bool copy_edge(gs_dot_graph *graph, Agedge_t *edge, gs_fault *fault) {
    gs_dot_edge forward = {.from = gs_names_find(graph->node_names, agnameof(agtail(edge))),
                           .to = gs_names_find(graph->node_names, agnameof(aghead(edge)))};
    if (!select_edge_label(graph, edge, &forward.label, fault))
        return false;
    bool has_label = !is_blank_label(graph, forward.label);
    if (has_style(edge, "invis") && !g_str_has_prefix(agnameof(agtail(edge)), GS_DOT_START_PREFIX))
        return !has_label || /* it only constrains the layout */
               report_edge(edge, "is invisible, but has a label\n  Remove the label, or style=invis.", fault);
    if (*get_attribute(edge, "ltail") || *get_attribute(edge, "lhead"))
        return report_edge(edge, "joins a cluster (ltail or lhead)\n  Draw an edge for each state.", fault);
    bool points_to_head = !HAS_VALUE(edge, "dir", "back", "none") && !HAS_VALUE(edge, "arrowhead", "none");
    bool points_to_tail = HAS_VALUE(edge, "dir", "back", "both") && !HAS_VALUE(edge, "arrowtail", "none");
    if (!points_to_head && !points_to_tail && has_label && forward.from != forward.to)
        return report_edge(edge, "has no direction\n  Remove dir=none or arrowhead=none.", fault);
    if (points_to_head || !points_to_tail)
        gs_push(graph->edges, forward);
    if (points_to_tail && (has_label || !points_to_head))
        gs_push(graph->edges, (gs_dot_edge){forward.to, forward.from, forward.label});
    return true;
}

static bool copy_graph(gs_dot_graph *graph, Agraph_t *parsed, gs_fault *fault) {
    graph->is_declared_partial = is_true(parsed, "partial");
    /* cgraph lists edges by their endpoints, and numbers them from 1 in file order. */
    size_t edge_count = (size_t)agnedges(parsed);
    g_autofree Agedge_t **edges = g_new0(Agedge_t *, edge_count);
    for (Agnode_t *node = agfstnode(parsed); node; node = agnxtnode(parsed, node)) {
        copy_node(graph, node);
        for (Agedge_t *edge = agfstout(parsed, node); edge; edge = agnxtout(parsed, edge))
            edges[AGSEQ(edge) - 1] = edge;
    }
    for (size_t i = 0; i < edge_count; i++)
        if (!copy_edge(graph, edges[i], fault))
            return false;
    return true;
}

gs_dot_graph *gs_dot_graph_create(void) {
    gs_dot_graph *graph = g_new0(gs_dot_graph, 1);
    graph->node_names = gs_names_create();
    graph->labels = gs_names_create();
    gs_names_intern(graph->labels, (char[]){GS_DOT_QUOTED, '\0'});
    return graph;
}

gs_dot_graph *gs_dot_graph_parse(const char *text, gs_fault *fault) {
    Agraph_t *parsed = gs_dot_parse_digraph(text, fault);
    if (!parsed)
        return nullptr;
    g_autoptr(gs_dot_graph) graph = gs_dot_graph_create();
    bool is_copied = copy_graph(graph, parsed, fault);
    agclose(parsed);
    return is_copied ? g_steal_pointer(&graph) : nullptr;
}

void gs_dot_graph_destroy(gs_dot_graph *graph) {
    gs_names_unref(graph->node_names);
    gs_names_unref(graph->labels);
    gs_release(graph->nodes);
    gs_release(graph->edges);
    g_free(graph);
}
