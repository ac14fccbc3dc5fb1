/* cgraph takes about 8 microseconds and 400 bytes for an edge, which is too much for a learned model of a
 * million states. So the few statements that such a file consists of are recognised here, one a line:
 *
 *     digraph g {
 *     __start0 [label="" shape="none"];
 *     __start0 -> s0;
 *     s0 [shape="circle" label="s0"];
 *     s0 -> s1 [label="input / output"];
 *     }
 *     // a comment
 */
#include "model/formats/dialect.h"
#include "model/formats/dot_graph.h"

typedef struct dot_scanner {
    gs_dot_graph *graph;
    const char *cursor;
    GString *text;
    gs_map nodes_by_number; /* the node that s<number> names */
} dot_scanner;

static bool consume_token(dot_scanner *self, const char *token) {
    size_t length = strlen(token);
    bool is_match = strncmp(self->cursor, token, length) == 0;
    self->cursor += is_match ? length : 0;
    return is_match;
}

static bool parse_node(dot_scanner *self, uint32_t *node) {
    const char *start = self->cursor;
    uint64_t key = 1; /* the leading 1 distinguishes s01 from s1 */
    if (consume_token(self, "s"))
        for (; g_ascii_isdigit(*self->cursor) && self->cursor - start < 16; self->cursor++)
            key = key * 10 + (uint64_t)(*self->cursor - '0');
    else if (consume_token(self, "__start0"))
        key = 0;
    else
        return false;
    *node = gs_map_get(&self->nodes_by_number, key);
    if (*node == GS_ABSENT) {
        g_autofree char *name = g_strndup(start, (size_t)(self->cursor - start));
        *node = gs_names_intern(self->graph->node_names, name);
        gs_map_put(&self->nodes_by_number, key, *node);
        gs_push(self->graph->nodes, (gs_dot_node){});
    }
    return true;
}

/* The cursor must be after the opening quote. */
static bool parse_string(dot_scanner *self) {
    size_t length = strcspn(self->cursor, "\"\\\n");
    g_string_append_len(g_string_truncate(self->text, 1), self->cursor, (gssize)length);
    self->cursor += length;
    return consume_token(self, "\"");
}

static bool parse_attributes(dot_scanner *self, gs_dot_node *attributes) {
    if (!consume_token(self, " ["))
        return true;
    do {
        if (consume_token(self, "label=\"")) {
            if (!parse_string(self))
                return false;
            attributes->label = gs_names_intern(self->graph->labels, self->text->str);
        } else if (consume_token(self, "shape=\"") && parse_string(self)) {
            const char *shape = self->text->str + 1;
            attributes->is_accepting = attributes->has_acceptance = strcmp(shape, "doublecircle") == 0;
            if (!attributes->is_accepting && strcmp(shape, "circle") != 0 && strcmp(shape, "record") != 0)
                return false;
        } else {
            return false;
        }
    } while (consume_token(self, " "));
    return consume_token(self, "]");
}

static bool parse_statement(dot_scanner *self) {
    uint32_t from = 0;
    uint32_t to = 0;
    if (!parse_node(self, &from))
        return false;
    if (!consume_token(self, " -> ")) {
        /* A node without text may mark the initial state, which is for gs_dot_graph_parse to decide. */
        gs_dot_node *node = &self->graph->nodes.at[from];
        return parse_attributes(self, node) && consume_token(self, ";\n") &&
               !gs_dot_is_blank(gs_dot_graph_get_text(self->graph, node->label));
    }
    gs_dot_node attributes = {};
    if (!parse_node(self, &to) || !parse_attributes(self, &attributes))
        return false;
    gs_push(self->graph->edges, (gs_dot_edge){from, to, attributes.label});
    return consume_token(self, ";\n");
}

gs_dot_graph *gs_dot_graph_scan(const char *text) {
    g_autoptr(gs_dot_graph) graph = gs_dot_graph_create();
    g_autoptr(GString) label = g_string_append_c(g_string_new(nullptr), GS_DOT_QUOTED);
    dot_scanner self = {.graph = graph, .cursor = text, .text = label};
    bool is_recognized = consume_token(&self, "digraph g {\n__start0 [label=\"\" shape=\"none\"];\n");
    while (is_recognized && !consume_token(&self, "}"))
        is_recognized = parse_statement(&self);
    gs_map_free(&self.nodes_by_number);
    if (consume_token(&self, "\n//"))
        self.cursor += strcspn(self.cursor, "\n");
    return is_recognized && !self.cursor[strspn(self.cursor, "\n")] ? g_steal_pointer(&graph) : nullptr;
}
