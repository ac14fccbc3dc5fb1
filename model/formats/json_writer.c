/* Writing models as JSON: tables of names, and for each state a row of next states and a row of outputs. */
#include "model/formats/dialect.h"
#include "model/moore.h"

static void append_names(GString *text, const char *key, const gs_names *names, uint32_t count) {
    json_auto_t *array = json_array();
    for (gs_symbol symbol = 0; symbol < count; symbol++)
        json_array_append_new(array, json_string(gs_names_get(names, symbol)));
    char *serialized = json_dumps(array, 0);
    g_string_append_printf(text, ",\n \"%s\": %s", key, serialized);
    free(serialized);
}

/* Formatted directly, since Jansson would allocate an object for each number. */
static void append_table(GString *text, const gs_mealy *machine, bool is_output_table) {
    g_string_append_printf(text, ",\n \"%s\": [", is_output_table ? "output" : "next");
    for (gs_state state = 0; state < machine->state_count; state++) {
        g_string_append(text, state ? ",\n  [" : "\n  [");
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_edge edge = gs_mealy_get_edge(machine, state, input);
            if (input)
                g_string_append_c(text, ',');
            if (edge.output == GS_MISSING_OUTPUT)
                g_string_append(text, "null");
            else
                gs_string_append_number(text, is_output_table ? edge.output : edge.to);
        }
        g_string_append_c(text, ']');
    }
    g_string_append_c(text, ']');
}

void gs_mealy_write_json(const gs_mealy *machine, GString *text) {
    g_autoptr(gs_mealy) moore =
        gs_moore_find_output_conflict(machine) != GS_ABSENT ? gs_moore_minimize(machine) : nullptr;
    machine = moore ? moore : machine;
    g_string_append_printf(text, "{\"format\": %d, \"kind\": \"%s\", \"states\": %u", GS_JSON_FORMAT_VERSION,
                           gs_machine_kind_get_name(machine->kind), machine->state_count);
    if (machine->state_names)
        append_names(text, "state_names", machine->state_names, machine->state_count);
    append_names(text, "inputs", machine->input_names, machine->input_count);
    append_names(text, "outputs", machine->output_names, gs_names_get_count(machine->output_names));
    if (machine->kind != GS_MEALY)
        g_string_append_printf(text, ",\n \"initial_output\": %u", machine->initial_output);
    append_table(text, machine, false);
    append_table(text, machine, true);
    g_string_append(text, "}\n");
}
