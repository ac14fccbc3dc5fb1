/* The subgraph of a model to render: a subset of its states, with parallel transitions merged into edges. */
#ifndef GS_CLI_PAGE_GRAPH_VIEW_H
#define GS_CLI_PAGE_GRAPH_VIEW_H

#include "model/mealy.h"

/* A path from the initial state that the rendered graph must be able to highlight. */
typedef struct gs_view_path {
    gs_word inputs;            /* GS_ABSENT is an input that the model lacks */
    const char *finding_label; /* of its last step, which the model may not have yet; or NULL */
} gs_view_path;

typedef struct gs_graph_view_options {
    bool use_folding; /* omit rejections and sinks, and give each finding its own node */
    size_t max_state_count, max_edge_count; /* a larger model is truncated; paths have priority */
    const gs_view_path *paths;              /* in descending priority */
    size_t path_count;
} gs_graph_view_options;

typedef struct gs_view_node {
    gs_state state; /* GS_ABSENT for a finding */
    const char *finding_label;
    gs_symbol incoming_output; /* an output of a transition into the state */
    bool is_truncated;         /* some of its transitions exceeded the limits */
} gs_view_node;

typedef struct gs_view_edge {
    uint32_t from, to; /* node indices */
    gs_word inputs;
    bool is_elided; /* represents steps through omitted states */
} gs_view_edge;

/* Node 0 is the initial state. */
typedef struct gs_graph_view {
    const gs_mealy *model;
    gs_graph_view_options options;
    GS_VECTOR(gs_view_node) nodes;
    GS_VECTOR(gs_view_edge) edges;
    gs_words path_edges; /* edge indices of each path; empty if it exceeded the limits */
    size_t state_count;  /* number of nodes that are states */
    bool is_complete;    /* only folded states and transitions are omitted */

    /* Private. */
    gs_map state_nodes, edge_indices, added_transitions;
    GHashTable *finding_nodes;
    bool *is_rejection;     /* indexed by output */
    bool *is_foldable_sink; /* indexed by state */
} gs_graph_view;

/* Makes a constant number of passes over `model`. Each state of a Moore machine or DFA must have one output.
 */
gs_graph_view *gs_graph_view_create(const gs_mealy *model, const gs_graph_view_options *options);
void gs_graph_view_destroy(gs_graph_view *view);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_graph_view, gs_graph_view_destroy)

#endif
