#include "cli/ltl_options.h"

#include "base/text.h"
#include "cli/option_choice.h"
#include "cli/terminal/format.h"

#include <stdio.h>

enum { INPUT_LIST_WIDTH = 200 }; /* characters */

static const char *formula_path, *mapping_path, *semantics_name;

static const char *get_semantics_choice(size_t index, const char **summary) {
    static const char *const choices[][2] = {
        [GS_LTL_ALTERNATING] = {"alternating", "an input and its output are two steps (the default)"},
        [GS_LTL_SYNCHRONOUS] = {"synchronous", "an input and its output are one step"},
        {},
    };
    *summary = choices[index][1];
    return choices[index][0];
}

const gs_option gs_ltl_options[] = {
    {"ltl", "FILE", GS_OPTION_STRING, &formula_path,
     .help = "LTL properties, one a line, or a RERS formula file"},
    {"mapping", "FILE", GS_OPTION_STRING, &mapping_path,
     .help = "the RERS file that maps iA or oZ to a number"},
    {"semantics", "NAME", GS_OPTION_STRING, &semantics_name, .help = "what one step of a formula is",
     .get_choice = get_semantics_choice},
    {},
};

bool gs_cli_load_ltl(const gs_names *inputs, const gs_cancellation *cancellation, gs_ltl **ltl,
                     gs_fault *fault) {
    *ltl = nullptr;
    if (!formula_path)
        return !(mapping_path || semantics_name) ||
               gs_fault_set(fault, "--mapping and --semantics need --ltl FILE");
    size_t semantics = GS_LTL_ALTERNATING;
    if (semantics_name &&
        !gs_option_find_choice("semantics", semantics_name, get_semantics_choice, &semantics, fault))
        return false;
    *ltl = gs_ltl_create(gs_properties_load(formula_path, mapping_path, (gs_ltl_semantics)semantics, inputs,
                                            cancellation, fault));
    return *ltl != nullptr;
}

const char *gs_cli_describe_ltl_result(const json_t *result) {
    const json_t *holds = json_object_get(result, "holds");
    const json_t *is_verified = json_object_get(result, json_is_true(holds) ? "proved" : "confirmed");
    if (json_is_true(holds))
        return !is_verified                ? "holds"
               : json_is_true(is_verified) ? "holds, proved for the model's inputs"
                                           : "holds in the model";
    if (json_is_false(holds))
        return !is_verified                ? "violated"
               : json_is_true(is_verified) ? "violated, confirmed"
                                           : "violated in the model only";
    return "not checked: undecided within the limits of size and time";
}

static void print_steps(const char *heading, const json_t *steps) {
    for (size_t i = 0; i < json_array_size(steps); i++) {
        g_autofree char *input = gs_format_string_field(json_array_get(steps, i), "input");
        g_autofree char *output = gs_format_string_field(json_array_get(steps, i), "output");
        printf("    %-9s %s / %s\n", i == 0 ? heading : "", input, output);
    }
}

void gs_cli_print_ltl_results(const json_t *results) {
    size_t satisfied_count = 0;
    size_t violated_count = 0;
    const json_t *proved_inputs = nullptr;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        g_autofree char *id = gs_format_string_field(result, "id");
        g_autofree char *description = gs_format_string_field(result, "description");
        g_autofree char *formula = gs_format_string_field(result, "formula");
        printf("%s: %s\n", id, gs_cli_describe_ltl_result(result));
        if (*description)
            printf("    # %s\n", description);
        printf("    %s\n", formula);
        print_steps("first", json_object_get(result, "prefix"));
        print_steps("for ever", json_object_get(result, "loop"));
        proved_inputs = proved_inputs ? proved_inputs : json_object_get(result, "proved_for_inputs");
        satisfied_count += json_is_true(json_object_get(result, "holds"));
        violated_count += json_is_false(json_object_get(result, "holds"));
    }
    printf("\nProperties: %zu. Holding: %zu. Violated: %zu.\n", json_array_size(results), satisfied_count,
           violated_count);
    if (!proved_inputs)
        return;
    g_autofree char *input_list = gs_format_word(proved_inputs, INPUT_LIST_WIDTH);
    printf("A proof covers only sequences of these inputs: %s\n", input_list);
}

void gs_cli_warn_unused_outputs(const json_t *results) {
    g_autoptr(GHashTable) reported_outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *outputs = json_object_get(json_array_get(results, i), "never_given");
        g_autofree char *id = gs_format_string_field(json_array_get(results, i), "id");
        for (size_t k = 0; k < json_array_size(outputs); k++) {
            char *name = gs_text_make_printable(json_string_value(json_array_get(outputs, k)));
            if (g_hash_table_add(reported_outputs, name))
                fprintf(stderr,
                        "greystate: note: the model never gives the output \"%s\", which property %s names\n",
                        name, id);
        }
    }
}
