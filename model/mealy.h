/* Mealy machines. A machine starts in state 0, and its states keep their numbers.
 *
 * A machine is complete, unless it comes from a function that is documented to read partial ones. A missing
 * transition is stored as a self-loop with the output GS_MISSING_OUTPUT, so every edge has a valid successor.
 *
 * A Moore machine or a DFA is stored as the Mealy machine whose transitions have the output of their
 * successor state, plus initial_output. Only reading, writing and comparing use that field. */
#ifndef GS_MODEL_MEALY_H
#define GS_MODEL_MEALY_H

#include "model/names.h"

/* The output of a missing transition. It is not an index into output_names. */
static constexpr gs_symbol GS_MISSING_OUTPUT = GS_ABSENT;

typedef struct gs_edge {
    gs_state to;
    gs_symbol output;
} gs_edge;

typedef enum gs_machine_kind { GS_MEALY, GS_MOORE, GS_DFA } gs_machine_kind;

struct gs_mealy {
    uint32_t state_count, input_count; /* input_count lags input_names until gs_mealy_add_input */
    GS_VECTOR(gs_edge) edges;          /* at state * input_count + input */
    gs_names *input_names, *output_names;
    gs_names *state_names; /* from a model file, and not copied; NULL if each state is named s<number> */
    gs_names *dropped_state_names; /* of the unreachable states in a DOT file; not copied, and may be NULL */
    gs_machine_kind kind;
    gs_symbol initial_output; /* of a Moore machine or DFA */
    /* Together these identify the machine's content within a process, which its address does not. */
    uint64_t id;       /* unique to this machine */
    uint64_t revision; /* incremented by every change */

    /* Private to validation.c: what gs_mealy_set has been given. */
    gs_state max_successor;
    gs_symbol max_output;
    char *range_error; /* describes the first call that it refused */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_mealy, gs_mealy_destroy)

/* Returns a machine with no states, which shares the name tables `inputs` and `outputs`. */
gs_mealy *gs_mealy_create(gs_names *inputs, gs_names *outputs);
/* Like gs_mealy_create, with the alphabets and kind of `other`. */
gs_mealy *gs_mealy_create_like(const gs_mealy *other);
gs_mealy *gs_mealy_copy(const gs_mealy *machine);
/* Returns a copy over `inputs`, which starts with machine's inputs. The others have no transitions. */
gs_mealy *gs_mealy_extend_inputs(const gs_mealy *machine, gs_names *inputs);
/* Returns the name of state in the model file, or else s<number>. Free the result with g_free. */
char *gs_mealy_format_state_name(const gs_mealy *machine, gs_state state);
/* Adds one input, with a self-loop in every state. */
void gs_mealy_add_input(gs_mealy *machine);

static inline gs_edge gs_mealy_get_edge(const gs_mealy *machine, gs_state from, gs_symbol input) {
    return machine->edges.at[(size_t)from * machine->input_count + input];
}

static inline bool gs_mealy_has_edge(const gs_mealy *machine, gs_state from, gs_symbol input) {
    return gs_mealy_get_edge(machine, from, input).output != GS_MISSING_OUTPUT;
}

/* Returns whether no transition is missing. Takes time linear in the machine's size. */
bool gs_mealy_is_complete(const gs_mealy *machine);

/* Returns the state that word reaches from `from`. Fills outputs[0..length) unless it is NULL. */
gs_state gs_mealy_run_word(const gs_mealy *machine, gs_state from, const gs_symbol *word, size_t length,
                           gs_symbol *outputs);
/* Returns the length of the shortest prefix of word on which machine differs from `outputs`, or 0. */
size_t gs_mealy_find_mismatch(const gs_mealy *machine, const gs_symbol *word, const gs_symbol *outputs,
                              size_t length);
/* Returns whether every transition of state is a self-loop. */
bool gs_mealy_is_sink(const gs_mealy *machine, gs_state state);
/* Returns whether state is the sink after a finding, whose outputs are all GS_HALTED. */
bool gs_mealy_is_halted(const gs_mealy *machine, gs_state state);
/* Does `word`, or a prefix of it, end in the finding with this label? */
bool gs_mealy_halts_with(const gs_mealy *machine, const gs_word *word, const char *label);

#endif
