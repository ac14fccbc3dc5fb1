/* Reading models as JSON, and checking that their keys and tables are consistent. */
#include "model/access.h"
#include "model/formats/dialect.h"
#include "model/moore.h"

uint32_t gs_json_parse_index(const json_t *value, size_t bound) {
    double number = json_is_number(value) ? json_number_value(value) : -1;
    return number >= 0 && number < (double)bound && number == (uint32_t)number ? (uint32_t)number : GS_ABSENT;
}

static bool read_names(const json_t *root, const char *key, gs_names *names, gs_word *symbols,
                       gs_fault *fault) {
    const json_t *array = json_object_get(root, key);
    for (size_t i = 0; i < json_array_size(array) && json_is_string(json_array_get(array, i)); i++)
        gs_push(*symbols, gs_names_intern(names, json_string_value(json_array_get(array, i))));
    bool is_valid = symbols->count > 0 && symbols->count == json_array_size(array);
    if (!is_valid)
        gs_fault_set(fault, "\"%s\" must be a list of names", key);
    return is_valid;
}

static bool read_kind(const json_t *root, gs_mealy *machine, const gs_word *outputs, gs_fault *fault) {
    const char *kind = json_string_value(json_object_get(root, "kind"));
    while (g_strcmp0(kind, gs_machine_kind_get_name(machine->kind)) != 0)
        if (machine->kind++ == GS_DFA)
            return gs_fault_set(fault, "\"kind\" must be \"mealy\", \"moore\" or \"dfa\"");
    if (machine->kind == GS_MEALY)
        return !json_object_get(root, "initial_output") ||
               gs_fault_set(fault,
                            "\"initial_output\" is for the kinds \"moore\" and \"dfa\", not \"mealy\"");
    uint32_t initial_index = gs_json_parse_index(json_object_get(root, "initial_output"), outputs->count);
    if (initial_index == GS_ABSENT)
        return gs_fault_set(fault, "\"initial_output\" must be an index into \"outputs\"");
    machine->initial_output = outputs->at[initial_index];
    return true;
}

static bool read_tables(const json_t *root, gs_mealy *machine, const gs_word *outputs, gs_fault *fault) {
    const json_t *next_table = json_object_get(root, "next");
    const json_t *output_table = json_object_get(root, "output");
    size_t state_count = json_array_size(next_table);
    if (state_count == 0 || json_array_size(output_table) != state_count)
        return gs_fault_set(fault, "\"next\" and \"output\" must each have a row for every state");
    const json_t *declared_count = json_object_get(root, "states");
    if (declared_count && json_number_value(declared_count) != (double)state_count)
        return gs_fault_set(fault,
                            "\"states\" must be the number of rows in \"next\" and \"output\", which is %zu",
                            state_count);
    if (!gs_model_check_size(state_count, machine->input_count, fault))
        return false;
    while (machine->state_count < state_count) {
        gs_state state = gs_mealy_add_state(machine);
        const json_t *next_row = json_array_get(next_table, state);
        const json_t *output_row = json_array_get(output_table, state);
        if (MAX(json_array_size(next_row), json_array_size(output_row)) > machine->input_count)
            return gs_fault_set(fault, "state %u has more transitions than there are inputs", state);
        for (gs_symbol input = 0; input < machine->input_count; input++) {
            gs_state to = gs_json_parse_index(json_array_get(next_row, input), state_count);
            uint32_t output_index = gs_json_parse_index(json_array_get(output_row, input), outputs->count);
            if (json_is_null(json_array_get(next_row, input)) &&
                json_is_null(json_array_get(output_row, input))) {
                gs_mealy_set(machine, state, input, state, GS_MISSING_OUTPUT);
                continue;
            }
            if (to == GS_ABSENT || output_index == GS_ABSENT) {
                g_autofree char *name = gs_model_format_name(gs_names_get(machine->input_names, input));
                return gs_fault_set(fault, "state %u has no valid \"%s\" for the input %s", state,
                                    to == GS_ABSENT ? "next" : "output", name);
            }
            gs_mealy_set(machine, state, input, to, outputs->at[output_index]);
        }
    }
    return true;
}

static bool read_state_names(const json_t *root, gs_mealy *machine, gs_fault *fault) {
    if (!json_object_get(root, "state_names"))
        return true;
    gs_word symbols = {};
    machine->state_names = gs_names_create();
    bool is_valid = read_names(root, "state_names", machine->state_names, &symbols, fault) &&
                    symbols.count == machine->state_count &&
                    gs_names_get_count(machine->state_names) == symbols.count;
    gs_release(symbols);
    return is_valid ||
           gs_fault_set(fault, "\"state_names\" must have a different name for each of the %u states",
                        machine->state_count);
}

static bool check_dfa_output(const gs_mealy *machine, gs_symbol output, gs_fault *fault) {
    const char *name = gs_names_get(machine->output_names, output);
    if (strcmp(name, GS_ACCEPT) == 0 || strcmp(name, GS_REJECT) == 0)
        return true;
    g_autofree char *printable_name = gs_model_format_name(name);
    return gs_fault_set(fault,
                        "the outputs of a DFA are \"" GS_ACCEPT "\" and \"" GS_REJECT "\", not \"%s\"\n"
                        "  Rename the output, or set \"kind\" to \"moore\".",
                        printable_name);
}

static bool check_state_outputs(const gs_mealy *machine, gs_fault *fault) {
    gs_state state = gs_moore_find_output_conflict(machine);
    if (state != GS_ABSENT)
        return gs_fault_set(
            fault,
            "state %u has two outputs\n  All transitions into a state need the same \"output\", "
            "and those into state 0 need \"initial_output\". Otherwise \"kind\" is \"mealy\".",
            state);
    if (machine->kind != GS_DFA)
        return true;
    for (size_t i = 0; i < machine->edges.count; i++)
        if (machine->edges.at[i].output != GS_MISSING_OUTPUT &&
            !check_dfa_output(machine, machine->edges.at[i].output, fault))
            return false;
    return check_dfa_output(machine, machine->initial_output, fault);
}

static bool check_inputs_used(const gs_mealy *machine, gs_fault *fault) {
    for (gs_symbol input = 0; input < machine->input_count; input++) {
        gs_state state = 0;
        while (state < machine->state_count && !gs_mealy_has_edge(machine, state, input))
            state++;
        if (state == machine->state_count) {
            g_autofree char *name = gs_model_format_name(gs_names_get(machine->input_names, input));
            return gs_fault_set(
                fault, "no state has a transition on the input %s\n  Remove it from \"inputs\".", name);
        }
    }
    return true;
}

/* The rules of a partial DOT model, so that the export of this one is valid. */
static bool check_partial_machine(const gs_mealy *machine, gs_fault *fault) {
    gs_access_tree access = {};
    gs_access_tree_build(&access, machine);
    gs_state state = 0;
    while (state < machine->state_count && access.nodes.at[state].depth != GS_ABSENT)
        state++;
    gs_access_tree_free(&access);
    return state == machine->state_count
               ? check_inputs_used(machine, fault)
               : gs_fault_set(fault, "it is partial, and state 0 does not reach state %u", state);
}

/* Other keys are annotations, unless their names say that they define the machine. */
static bool check_keys(json_t *root, gs_fault *fault) {
    static const char machine_key_pattern[] =
        "^(?!(?-i)initial_output$)(init(ial)?|start(ing)?|accept(ing|ed|ance)?|final|transition|edge)s?"
        "([-_ ]?(state|node|location|output|index|id|name|set|table|list|function)s?)*$";
    for (void *iterator = json_object_iter(root); iterator;
         iterator = json_object_iter_next(root, iterator)) {
        const char *key = json_object_iter_key(iterator);
        if (g_regex_match_simple(machine_key_pattern, key, G_REGEX_CASELESS, G_REGEX_MATCH_DEFAULT)) {
            g_autofree char *name = gs_model_format_name(key);
            return gs_fault_set(fault,
                                "\"%s\" is not a key of a model\n  State 0 is the initial state, and "
                                "\"next\" and \"output\" define the rest.",
                                name);
        }
    }
    return true;
}

static bool report_syntax_error(const json_error_t *error, gs_fault *fault) {
    /* Jansson leaves the text empty after most failed allocations. */
    if (!*error->text || json_error_code(error) == json_error_out_of_memory)
        return gs_fault_set(fault, "there is not enough memory to parse it");
    if (g_str_has_suffix(error->text, "near '/'") || g_str_has_suffix(error->text, "near '#'"))
        return gs_fault_set(
            fault, "line %d: JSON has no comments\n  Remove it, or make it the value of a key \"comment\".",
            error->line);
    g_autofree char *cause = gs_model_format_name(error->text);
    return gs_fault_set(fault, "line %d: %s", error->line, cause);
}

static bool check_format(const json_t *root, const json_error_t *error, gs_fault *fault) {
    if (!root)
        return report_syntax_error(error, fault);
    if (!json_object_get(root, "next"))
        return gs_fault_set(
            fault,
            "it is JSON, but not a model\n  Give a run's model.dot, or a file from `greystate export`.");
    return json_number_value(json_object_get(root, "format")) == GS_JSON_FORMAT_VERSION ||
           gs_fault_set(fault, "\"format\" must be the number %d", GS_JSON_FORMAT_VERSION);
}

gs_mealy *gs_json_parse_model(const char *text, gs_fault *fault) {
    json_error_t error;
    json_auto_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    gs_names *input_names = gs_names_create();
    gs_names *output_names = gs_names_create_outputs();
    gs_word inputs = {};
    gs_word outputs = {};
    gs_mealy *machine = nullptr;
    if (check_format(root, &error, fault) && check_keys(root, fault) &&
        read_names(root, "inputs", input_names, &inputs, fault) &&
        read_names(root, "outputs", output_names, &outputs, fault) &&
        (inputs.count == gs_names_get_count(input_names) ||
         gs_fault_set(fault, "two inputs have the same name"))) {
        machine = gs_mealy_create(input_names, output_names);
        if (!read_kind(root, machine, &outputs, fault) || !read_tables(root, machine, &outputs, fault) ||
            !read_state_names(root, machine, fault) || !check_state_outputs(machine, fault) ||
            (!gs_mealy_is_complete(machine) && !check_partial_machine(machine, fault)))
            gs_mealy_destroy(g_steal_pointer(&machine));
    }
    gs_release(inputs);
    gs_release(outputs);
    gs_names_unref(input_names);
    gs_names_unref(output_names);
    return machine;
}
