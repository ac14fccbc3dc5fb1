/* A Mealy machine that shares no code with model/, so that a test can check greystate's results with it. */
#ifndef GS_TESTS_SUPPORT_REFERENCE_MACHINE_H
#define GS_TESTS_SUPPORT_REFERENCE_MACHINE_H

enum { GS_REFERENCE_MAX_STATES = 256, GS_REFERENCE_MAX_INPUTS = 40 };

typedef struct gs_reference_edge {
    unsigned next_state;
    const char *output;
} gs_reference_edge;

/* State 0 is initial. All strings are from g_intern_string, and so are compared by address. */
typedef struct gs_reference_machine {
    unsigned state_count, input_count;
    const char *input_names[GS_REFERENCE_MAX_INPUTS];
    gs_reference_edge edges[GS_REFERENCE_MAX_STATES][GS_REFERENCE_MAX_INPUTS];
} gs_reference_machine;

/* Reads the DOT that greystate writes. Returns NULL unless that is a complete machine within the limits. The
 * caller frees the result with g_free. */
gs_reference_machine *gs_reference_parse_dot(const char *text);
/* The caller frees the result with g_free. */
char *gs_reference_format_dot(const gs_reference_machine *machine);
/* The two machines must have the same inputs in the same order. */
bool gs_reference_is_equivalent(const gs_reference_machine *machine, const gs_reference_machine *other);
/* Returns the number of states of the minimal equivalent machine. */
unsigned gs_reference_count_minimal_states(const gs_reference_machine *machine);
/* Does a reachable state give `output` for `input`? */
bool gs_reference_has_output(const gs_reference_machine *machine, unsigned input, const char *output);

#endif
