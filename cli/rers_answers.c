#include "cli/rers_answers.h"

#include "cli/option_choice.h"
#include "cli/terminal/format.h"

#include <stdio.h>

static const char *track_name;

static const char *get_track_choice(size_t index, const char **summary) {
    static const char *const choices[][2] = {
        [GS_RERS_LTL] = {"ltl", "whether each property holds"},
        [GS_RERS_REACHABILITY] = {"reachability", "whether each error can be reached"},
        {},
    };
    *summary = choices[index][1];
    return choices[index][0];
}

const gs_option gs_rers_options[] = {
    {"rers", "TRACK", GS_OPTION_STRING, &track_name, .help = "print the answers as the RERS challenge's CSV",
     .get_choice = get_track_choice},
    {},
};

bool gs_cli_get_rers_track(gs_rers_track *track, gs_fault *fault) {
    size_t index = GS_RERS_NONE;
    bool is_valid = !track_name || gs_option_find_choice("rers", track_name, get_track_choice, &index, fault);
    *track = (gs_rers_track)index;
    return is_valid;
}

static void print_ltl_answers(const json_t *results) {
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const json_t *holds = json_object_get(result, "holds");
        g_autofree char *id = gs_format_string_field(result, "id");
        if (json_is_boolean(holds) && !json_is_false(json_object_get(result, "confirmed")))
            printf("%s,%s\n", id, json_is_true(holds) ? "true" : "false");
    }
}

static void insert_error_answer(GTree *errors, const json_t *label, char *answer) {
    const char *text = json_string_value(label);
    guint64 error_number = 0;
    if (text && g_str_has_prefix(text, "error_") &&
        g_ascii_string_to_unsigned(text + strlen("error_"), 10, 0, G_MAXINT, &error_number, nullptr))
        g_tree_insert(errors, GUINT_TO_POINTER(error_number), answer);
}

static int compare_numbers(const void *a, const void *b) {
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

static void print_reachability_answers(const json_t *report) {
    g_autoptr(GTree) errors = g_tree_new(compare_numbers);
    const json_t *unreachable_errors = json_object_get(report, "unreachable");
    const json_t *findings = json_object_get(report, "findings");
    if (g_strcmp0(json_string_value(json_object_get(report, "verdict")), "exhaustive") == 0)
        for (size_t i = 0; i < json_array_size(unreachable_errors); i++)
            insert_error_answer(errors, json_array_get(unreachable_errors, i), "false");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (!json_is_false(json_object_get(json_array_get(findings, i), "confirmed")))
            insert_error_answer(errors, json_object_get(json_array_get(findings, i), "label"), "true");
    for (GTreeNode *node = g_tree_node_first(errors); node; node = g_tree_node_next(node))
        printf("%d,%s\n", GPOINTER_TO_INT(g_tree_node_key(node)), (const char *)g_tree_node_value(node));
}

void gs_rers_print_answers(gs_rers_track track, const json_t *report) {
    if (track == GS_RERS_LTL)
        print_ltl_answers(json_object_get(report, "properties"));
    else
        print_reachability_answers(report);
}
