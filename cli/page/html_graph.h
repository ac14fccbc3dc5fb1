/* The state graph of the HTML report. */
#ifndef GS_CLI_PAGE_HTML_GRAPH_H
#define GS_CLI_PAGE_HTML_GRAPH_H

#include "model/mealy.h"

#include <jansson.h>

/* Appends the <svg> element to `markup`, and returns the metadata with which the page's script annotates and
 * highlights it. If no graph is rendered, the result has the reason under "problem". */
json_t *gs_html_render_graph(const json_t *report, const gs_mealy *model, GString *markup);

#endif
