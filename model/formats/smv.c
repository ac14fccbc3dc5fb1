/* Models for NuSMV, with synchronous semantics: a step holds a state, an input and its output. */
#include "base/text.h"
#include "model/formats/dialect.h"

#include <assert.h>

/* Returns an identifier for each name: prefix and the name, or prefix and the symbol number if the name is
 * not valid in NuSMV. In that case, appends a comment with the name to text. */
static char **create_identifiers(GString *text, const gs_names *names, uint32_t count, const char *prefix) {
    char **identifiers = g_new0(char *, count + 1);
    for (gs_symbol symbol = 0; symbol < count; symbol++) {
        const char *name = gs_names_get(names, symbol);
        if (!name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")]) {
            identifiers[symbol] = g_strdup_printf("%s_%s", prefix, name);
        } else {
            g_autofree char *printable_name = gs_text_make_printable(name);
            identifiers[symbol] = g_strdup_printf("%s%u", prefix, symbol);
            g_string_append_printf(text, "-- %s is \"%s\"\n", identifiers[symbol], printable_name);
        }
    }
    return identifiers;
}

/* Appends a case expression, by state and input, for the output or, if outputs is NULL, the next state. */
static void append_cases(GString *text, const gs_mealy *machine, char **inputs, char **outputs) {
    for (gs_state state = 0; state < machine->state_count; state++) {
        g_string_append_printf(text, "    state = %u : case", state);
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, state, input);
            g_string_append(text, " input = ");
            g_string_append(text, inputs[input]);
            g_string_append(text, " : ");
            if (outputs)
                g_string_append(text, outputs[edge.output]);
            else
                gs_string_append_number(text, edge.to);
            g_string_append_c(text, ';');
        }
        g_string_append(text, " esac;\n");
    }
    g_string_append(text, "  esac;\n");
}

void gs_mealy_write_smv(const gs_mealy *machine, GString *text) {
    if (machine->state_count == 0) { /* NuSMV has no empty range */
        g_string_append(text, "MODULE main\n");
        return;
    }
    assert(gs_mealy_is_complete(machine));
    const gs_names *output_names = machine->output_names;
    g_auto(GStrv) inputs = create_identifiers(text, machine->input_names, machine->input_count, "in");
    g_auto(GStrv) outputs = create_identifiers(text, output_names, gs_names_get_count(output_names), "out");
    g_autofree char *input_list = g_strjoinv(", ", inputs);
    g_autofree char *output_list = g_strjoinv(", ", outputs);
    g_auto(GStrv) states = create_identifiers(text, machine->state_names,
                                              machine->state_names ? machine->state_count : 0, "state");
    /* NuSMV turns a variable that has one value into a constant, and rejects an assignment to it. */
    bool has_one_state = machine->state_count == 1;
    g_string_append(text, "MODULE main\nVAR\n");
    if (!has_one_state)
        g_string_append_printf(text, "  state : 0..%u;\n", machine->state_count - 1);
    g_string_append_printf(text, "  input : {%s};\n  output : {%s};\n", input_list, output_list);
    if (has_one_state || machine->state_names)
        g_string_append(text, has_one_state ? "DEFINE\n  state := 0;\n" : "DEFINE\n");
    for (gs_state state = 0; states[state]; state++)
        g_string_append_printf(text, "  %s := %u;\n", states[state], state);
    g_string_append(text, "ASSIGN\n");
    if (!has_one_state) {
        g_string_append(text, "  init(state) := 0;\n  next(state) := case\n");
        append_cases(text, machine, inputs, nullptr);
    }
    g_string_append(text, "  output := case\n");
    append_cases(text, machine, inputs, outputs);
}
