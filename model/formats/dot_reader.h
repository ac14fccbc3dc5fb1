/* The stages that convert a DOT graph to a machine. Each returns false after setting reader->fault. */
#ifndef GS_MODEL_FORMATS_DOT_READER_H
#define GS_MODEL_FORMATS_DOT_READER_H

#include "model/formats/dialect.h"
#include "model/formats/dot_graph.h"

typedef struct gs_dot_reader {
    gs_dot_graph *graph;
    gs_fault *fault;
    GPtrArray *message_strings; /* owns the names quoted in error messages */

    gs_word state_nodes;       /* the reachable nodes in file order, the initial one first */
    gs_word node_states;       /* by node; GS_ABSENT if it is unreachable */
    uint32_t unreachable_node; /* one that has a transition, or GS_ABSENT */

    gs_machine_kind kind;
    bool has_bare_outputs; /* a Moore machine in which a state's whole label is its output */
    gs_names *outputs;
    gs_word state_outputs; /* of a Moore machine or DFA */
} gs_dot_reader;

/* These return text for an error message. The reader owns it. */
const char *gs_dot_format_text(gs_dot_reader *reader, const char *text);
const char *gs_dot_format_node(gs_dot_reader *reader, uint32_t node);
/* `the edge a -> b, labelled "x",` */
const char *gs_dot_format_edge(gs_dot_reader *reader, gs_dot_edge edge);
/* Fails if label has markup that cannot be reduced to text. */
bool gs_dot_check_markup(gs_dot_reader *reader, gs_symbol label);

/* dot_initial_state.c */

/* Removes the edges that mark the initial state, and sets state_nodes, node_states and unreachable_node. */
bool gs_dot_find_states(gs_dot_reader *reader);

/* dot_entries.c */

/* One transition of an edge label, or a list of them. */
typedef struct gs_dot_entry {
    char *text;
    uint32_t edge_index; /* of the first edge with this label */
} gs_dot_entry;

typedef GS_VECTOR(gs_dot_entry) gs_dot_entries;

/* Appends the entries of each distinct label. One has a newline only if it is "input<br/>output". */
bool gs_dot_list_entries(gs_dot_reader *reader, gs_dot_entries *entries);
void gs_dot_entries_clear(gs_dot_entries *entries);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gs_dot_entries, gs_dot_entries_clear)

/* Returns the first of `separators` in [cursor, end), or end. Skips character references, and commas inside
 * brackets, which separate arguments. */
const char *gs_dot_find_separator(const char *cursor, const char *end, const char *separators);

/* dot_edge_labels.c */

typedef struct gs_dot_step {
    gs_symbol input, output;
} gs_dot_step;

typedef struct gs_dot_range {
    uint32_t start, end;
} gs_dot_range;

/* What each distinct edge label means. Start from {}. */
typedef struct gs_dot_steps {
    gs_names *inputs;
    GS_VECTOR(gs_dot_step) steps;
    GS_VECTOR(gs_dot_range) label_ranges; /* by label: its steps */
} gs_dot_steps;

typedef enum gs_dot_list_syntax {
    GS_DOT_LISTS_IN_HTML,    /* only a bar in an HTML label separates inputs */
    GS_DOT_LISTS_EVERYWHERE, /* so do a comma and a bar in any label */
} gs_dot_list_syntax;

/* Needs reader->kind. */
void gs_dot_parse_steps(gs_dot_reader *reader, const gs_dot_entries *entries, gs_dot_list_syntax syntax,
                        gs_dot_steps *steps);
void gs_dot_steps_clear(gs_dot_steps *steps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gs_dot_steps, gs_dot_steps_clear)

/* dot_kind.c */

/* Sets kind and has_bare_outputs. Fails for a stochastic or pushdown automaton. */
bool gs_dot_detect_kind(gs_dot_reader *reader, const gs_dot_entries *entries);

/* dot_node_labels.c */

/* Returns the text that Graphviz draws in node, or its name if there is none that can be read. */
const char *gs_dot_get_node_text(const gs_dot_graph *graph, uint32_t node);
/* Sets state_outputs. Needs reader->kind. */
bool gs_dot_parse_state_outputs(gs_dot_reader *reader);
/* Returns a name for each state, or NULL if each is s<number>. */
gs_names *gs_dot_parse_state_names(const gs_dot_reader *reader);

#endif
