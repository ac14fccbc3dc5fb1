#include "model/formats/dot_parser.h"

#include "base/text.h"
#include "model/formats/dialect.h"

/* cgraph passes error messages to a callback that has no context, and is not re-entrant itself. */
static char error_message[512];

static int append_error_message(char *fragment) {
    g_strlcat(error_message, fragment, sizeof error_message);
    return 0;
}

static int read_text(void *channel, char *buffer, int size) {
    const char **remaining = channel;
    size_t count = strnlen(*remaining, (size_t)size);
    memcpy(buffer, *remaining, count);
    *remaining += count;
    return (int)count;
}

static Agiodisc_t io_discipline = {.afread = read_text};
static Agiddisc_t id_discipline;
static Agdisc_t discipline = {&AgMemDisc, &id_discipline, &io_discipline};

/* Makes every edge anonymous. A second edge with the same key would overwrite the label of the first. */
static long map_name_to_id(void *state, int object_type, char *name, IDTYPE *id, int should_create) {
    if (object_type != AGEDGE)
        return AgIdDisc.map(state, object_type, name, id, should_create);
    return should_create && AgIdDisc.map(state, object_type, nullptr, id, should_create);
}

/* Overwrites the keyword `strict`, under which a parallel edge would overwrite the label of the first. */
static void remove_strict_keyword(char *text) {
    char *keyword = text + gs_model_skip_comments(text);
    size_t length = strlen("strict");
    if (g_ascii_strncasecmp(keyword, "strict", length) == 0 && !g_ascii_isalnum(keyword[length]))
        memset(keyword, ' ', length);
}

/* After a text that ends inside a comment or a string, cgraph would parse the next file as its continuation.
 * The text below closes one nesting level of either, and parses as a graph once none is open. */
static void reset_scanner(size_t max_depth) {
    Agraph_t *empty_graph = nullptr;
    for (size_t depth = 0; !empty_graph && depth <= max_depth; depth++)
        empty_graph = agread(&(const char *){"/*\">*/digraph{}"}, &discipline);
    if (empty_graph)
        agclose(empty_graph);
}

static Agraph_t *read_graph(const char *text, gs_fault *fault) {
    size_t size = strlen(text);
    error_message[0] = '\0';
    agusererrf previous_handler = agseterrf(append_error_message);
    agreseterrors();
    agreadline(1);
    Agraph_t *graph = agread(&text, &discipline);
    /* Reading to the end also empties the scanner's buffer for the next file. */
    for (Agraph_t *extra_graph = nullptr; graph && (extra_graph = agread(&text, &discipline));
         agclose(extra_graph))
        gs_fault_set(fault, "it holds more than one graph\n  Keep each model in a file of its own.");
    /* cgraph only warns about a name such as 1a, which it reads as two nodes. */
    if (strstr(error_message, "Error: ") || strstr(error_message, "syntax ambiguity")) {
        g_autofree char *cause = gs_text_make_printable(g_strchomp(g_strdelimit(error_message, "\n", ' ')));
        gs_fault_set(fault, "it is neither DOT nor JSON. Graphviz says:\n  %s", cause);
    } else if (!graph) {
        gs_fault_set(fault, "it holds no graph");
    } else if (!agisdirected(graph)) {
        gs_fault_set(fault, "its edges have no direction\n  A model is a digraph.");
    }
    reset_scanner(size);
    agseterrf(previous_handler);
    if (graph && gs_fault_is_set(fault))
        agclose(g_steal_pointer(&graph));
    return graph;
}

Agraph_t *gs_dot_parse_digraph(const char *text, gs_fault *fault) {
    id_discipline = AgIdDisc;
    id_discipline.map = map_name_to_id;
    /* Graphviz's own default, without which a node with no label has label="". */
    agattr(nullptr, AGNODE, "label", "\\N");
    g_autofree char *multigraph_text = g_strdup(text);
    remove_strict_keyword(multigraph_text);
    return read_graph(multigraph_text, fault);
}
