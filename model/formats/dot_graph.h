/* A DOT file's nodes and edges in flat tables. */
#ifndef GS_MODEL_FORMATS_DOT_GRAPH_H
#define GS_MODEL_FORMATS_DOT_GRAPH_H

#include "base/libc/fault.h"
#include "model/names.h"

/* The first character of a label. The rest is its text, with '\n' between lines, and with character
 * references still encoded, since an encoded character is never a separator. */
enum : char {
    GS_DOT_QUOTED = '"',
    GS_DOT_HTML = '<',
    GS_DOT_UNSUPPORTED_HTML = '!', /* the rest is the markup */
};

typedef struct gs_dot_node {
    gs_symbol label, external_label;
    bool is_accepting;
    bool has_acceptance; /* it is accepting, or has accepting=false */
    bool is_initial;     /* by an attribute that has no other meaning */
    bool is_highlighted; /* by an attribute that some tools use for the initial state */
    bool is_bold;
    bool is_point;      /* or invisible */
    bool is_decoration; /* it has no border, or no text */
} gs_dot_node;

/* An arrow, in the direction in which it is drawn. */
typedef struct gs_dot_edge {
    uint32_t from, to;
    gs_symbol label;
} gs_dot_edge;

/* All tables are in file order. */
typedef struct gs_dot_graph {
    gs_names *node_names;
    gs_names *labels; /* label 0 is the empty one */
    GS_VECTOR(gs_dot_node) nodes;
    GS_VECTOR(gs_dot_edge) edges;
    bool has_writer_header;   /* it starts with GS_DOT_HEADER, so an output may look like a list */
    bool is_declared_partial; /* it has the attribute partial=true */
} gs_dot_graph;

gs_dot_graph *gs_dot_graph_create(void);
/* Parses arbitrary DOT with cgraph. */
gs_dot_graph *gs_dot_graph_parse(const char *text, gs_fault *fault);
/* Returns the same graph for text in the layout of gs_mealy_write_dot, and NULL for any other text. */
gs_dot_graph *gs_dot_graph_scan(const char *text);
void gs_dot_graph_destroy(gs_dot_graph *graph);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_dot_graph, gs_dot_graph_destroy)

/* These convert the value of a label attribute to a label of gs_dot_graph. Free the result with g_free. */
char *gs_dot_convert_quoted_label(const char *value);
char *gs_dot_convert_html_label(const char *markup);

static inline const char *gs_dot_graph_get_text(const gs_dot_graph *graph, gs_symbol label) {
    return gs_names_get(graph->labels, label) + 1;
}

#endif
