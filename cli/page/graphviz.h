/* SVG rendering by Graphviz's `dot`, which runs as a subprocess with a timeout. */
#ifndef GS_CLI_PAGE_GRAPHVIZ_H
#define GS_CLI_PAGE_GRAPHVIZ_H

#include "base/libc/fault.h"
#include "cli/page/graph_view.h"

/* Returns the header of a DOT graph, with the default attributes. */
GString *gs_graphviz_begin_graph(void);
/* Appends `text` to a quoted label, escaped, on one line and truncated to max_length characters. */
void gs_graphviz_append_text(GString *dot, const char *text, size_t max_length);
/* Like gs_graphviz_append_text, with the maximum length for a symbol name in a label. */
void gs_graphviz_append_name(GString *dot, const char *name);
/* Returns the graph as SVG; free with g_free. On timeout, returns NULL and sets no fault. */
char *gs_graphviz_render_svg(const GString *dot, unsigned timeout_seconds, gs_fault *fault);

/* Returns the model as SVG, in which node N has the id bN and edge N the id aN; free with g_free. On timeout,
 * retries with a smaller subgraph. Sets *view to the subgraph that was rendered. */
char *gs_graphviz_render_model(const gs_mealy *model, gs_graph_view_options options, unsigned timeout_seconds,
                               gs_graph_view **view, gs_fault *fault);

#endif
