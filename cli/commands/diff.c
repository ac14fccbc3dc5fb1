/* greystate diff: compares two models. Text and SVG are generated from the JSON that --json prints. */
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/model_comparison.h"
#include "cli/page/graphviz.h"
#include "cli/terminal/format.h"
#include "cli/terminal/progress.h"

#include <stdio.h>

enum { MAX_DRAWN_WORDS = 20, MAX_DRAWN_STEPS = 16, MAX_LABEL_LENGTH = 200, LAYOUT_TIMEOUT_SECONDS = 10 };

static uint64_t max_word_count = 5;
static bool use_json;
static const char *svg_path;

static const gs_option options[] = {
    {"limit", "N", GS_OPTION_COUNT, &max_word_count, .help = "show at most this many words (5)"},
    {"draw", "FILE", GS_OPTION_STRING, &svg_path, .help = "also draw the words, as SVG"},
    {"json", nullptr, GS_OPTION_FLAG, &use_json, .help = "print the result as JSON"},
    {},
};

static size_t count_entries(const json_t *result, const char *key) {
    return json_array_size(json_object_get(result, key));
}

static const char *get_symbol_name(const json_t *difference, const char *key, size_t step) {
    const char *name = json_string_value(json_array_get(json_object_get(difference, key), step));
    return name ? name : "(at the start)";
}

static size_t get_last_step(const json_t *difference) {
    return json_array_size(json_object_get(difference, "left")) - 1;
}

/* `marks` has the characters that begin the last step of the left and of the right model. */
static void print_difference(const json_t *difference, const char *heading, const char *marks) {
    g_autofree char *length_text =
        gs_format_count_with_noun((double)count_entries(difference, "inputs"), "input");
    printf("\n%s after %s:\n", heading, length_text);
    for (size_t step = 0, last_step = get_last_step(difference); step <= last_step; step++) {
        g_autofree char *input = gs_text_make_printable(get_symbol_name(difference, "inputs", step));
        g_autofree char *left = gs_text_make_printable(get_symbol_name(difference, "left", step));
        g_autofree char *right = gs_text_make_printable(get_symbol_name(difference, "right", step));
        printf("%c %s / %s\n", step < last_step ? ' ' : marks[0], input, left);
        if (step == last_step)
            printf("%c %s / %s\n", marks[1], input, right);
    }
}

static void print_deciding_command(const json_t *difference, const char *key, const char *path) {
    g_autofree char *command = gs_format_string_field(difference, key);
    if (*command)
        printf("The run of %s is not known to have tested this word. Run it on that target:\n  %s\n", path,
               command);
}

static void print_inputs(const json_t *result, const char *key, const char *owner, const char *noun) {
    for (size_t i = 0; i < count_entries(result, key); i++) {
        g_autofree char *name =
            gs_text_make_printable(json_string_value(json_array_get(json_object_get(result, key), i)));
        printf("Only %s has the %s %s\n", owner, noun, name);
    }
}

static bool has_different_inputs(const json_t *result) {
    return count_entries(result, "only_left") || count_entries(result, "only_right");
}

static bool has_list_separator(const json_t *result, const char *key) {
    for (size_t i = 0; i < count_entries(result, key); i++)
        if (strpbrk(get_symbol_name(result, key, i), ",|"))
            return true;
    return false;
}

static bool has_verdict(const json_t *result, const char *verdict) {
    return g_strcmp0(json_string_value(json_object_get(result, "left_verdict")), verdict) == 0 ||
           g_strcmp0(json_string_value(json_object_get(result, "right_verdict")), verdict) == 0;
}

static bool print_partial_note(const json_t *result, const char *key, const char *path) {
    bool is_partial = json_is_true(json_object_get(result, key));
    if (is_partial)
        printf("%s is partial: only the transitions that it has are compared.\n", path);
    return is_partial;
}

static void print_result(const json_t *result, char *const *paths) {
    if (json_is_true(json_object_get(result, "equivalent"))) {
        puts("The models are equivalent.");
        if (has_verdict(result, "incomplete"))
            puts("A model has the verdict incomplete, so their targets may still differ.");
        return;
    }
    g_autofree char *left = gs_text_make_printable(paths[0]);
    g_autofree char *right = gs_text_make_printable(paths[1]);
    printf("--- %s\n+++ %s\n", left, right);
    bool is_partial = print_partial_note(result, "left_partial", left);
    is_partial |= print_partial_note(result, "right_partial", right);
    print_inputs(result, "only_left", left, "input");
    print_inputs(result, "only_right", right, "input");
    print_inputs(result, "discovered_inputs", "one model", "discovered input");
    if (is_partial && (has_list_separator(result, "only_left") || has_list_separator(result, "only_right")))
        puts("A list of inputs is not split in a partial model. Write each transition on a line of its own.");
    if (count_entries(result, "differences") + count_entries(result, "not_established") == 0)
        puts(has_different_inputs(result)
                 ? "The models differ in their inputs, and in no output that both specify."
             : is_partial ? "On the words that both specify, the models agree."
                          : "On the inputs that they share, the models agree.");
    for (size_t i = 0; i < count_entries(result, "differences"); i++)
        print_difference(json_array_get(json_object_get(result, "differences"), i), "They differ", "-+");
    for (size_t i = 0; i < count_entries(result, "not_established"); i++) {
        const json_t *difference = json_array_get(json_object_get(result, "not_established"), i);
        print_difference(difference, "Not established: the models predict different outputs", "<>");
        print_deciding_command(difference, "left_command", left);
        print_deciding_command(difference, "right_command", right);
    }
}

/* Adds the word of `difference` to a prefix tree. A node's ID is the hash of the word that leads to it. */
static void draw_difference(GString *dot, GHashTable *drawn_edges, const json_t *difference) {
    size_t last_step = get_last_step(difference);
    uint64_t source_node = 0;
    uint64_t destination_node = 0;
    for (size_t step = 0; step <= last_step; step++) {
        destination_node = gs_mix_bits(
            gs_hash_combine(destination_node, g_str_hash(get_symbol_name(difference, "inputs", step))));
        size_t elided_count = last_step > MAX_DRAWN_STEPS ? last_step - MAX_DRAWN_STEPS : 0;
        bool is_elided = step >= MAX_DRAWN_STEPS / 2 && step < MAX_DRAWN_STEPS / 2 + elided_count;
        if (is_elided && step + 1 < MAX_DRAWN_STEPS / 2 + elided_count)
            continue;
        if (g_hash_table_add(drawn_edges, GSIZE_TO_POINTER(destination_node ^ gs_mix_bits(source_node)))) {
            g_string_append_printf(dot, "n%" G_GUINT64_FORMAT " -> n%" G_GUINT64_FORMAT " [label=\" ",
                                   source_node, destination_node);
            if (is_elided)
                g_string_append_printf(dot, "%zu more\" style=\"dashed", elided_count);
            else
                gs_graphviz_append_name(dot, get_symbol_name(difference, "inputs", step));
            if (!is_elided && step < last_step)
                gs_graphviz_append_name(g_string_append(dot, " / "),
                                        get_symbol_name(difference, "left", step));
            g_string_append(dot, "\"];\n");
        }
        source_node = destination_node;
    }
    g_string_append_printf(dot,
                           "n%" G_GUINT64_FORMAT " [shape=box style=\"rounded,filled\" margin=\"0.12,0.06\" "
                           "fillcolor=\"#fdecea\" color=\"#c4372b\" label=\"− ",
                           destination_node);
    gs_graphviz_append_text(dot, get_symbol_name(difference, "left", last_step), MAX_LABEL_LENGTH);
    gs_graphviz_append_text(g_string_append(dot, "\\l+ "), get_symbol_name(difference, "right", last_step),
                            MAX_LABEL_LENGTH);
    g_string_append(dot, "\\l\"];\n");
}

static bool write_difference_svg(const json_t *result, char *const *paths, gs_fault *fault) {
    const json_t *differences = json_object_get(result, "differences");
    g_autoptr(GString) dot = gs_graphviz_begin_graph();
    g_autoptr(GHashTable) drawn_edges = g_hash_table_new(nullptr, nullptr);
    g_string_append(dot, "node [label=\"\" width=0.2];\nn0 [label=start];\nlabelloc=t;\nlabel=\"");
    gs_graphviz_append_text(g_string_append(dot, "− "), paths[0], MAX_LABEL_LENGTH);
    gs_graphviz_append_text(g_string_append(dot, "\\l+ "), paths[1], MAX_LABEL_LENGTH);
    if (json_array_size(differences) == 0)
        g_string_append(dot, count_entries(result, "not_established") ? "\\lNo difference is established."
                                                                      : "\\lNo word tells them apart.");
    g_string_append(dot, "\\l\";\n");
    for (size_t i = 0; i < MIN(json_array_size(differences), MAX_DRAWN_WORDS); i++)
        draw_difference(dot, drawn_edges, json_array_get(differences, i));
    g_autofree char *svg = gs_graphviz_render_svg(g_string_append(dot, "}\n"), LAYOUT_TIMEOUT_SECONDS, fault);
    gs_cli_catch_interrupts(); /* a write is atomic, but has a temporary file */
    return svg ? gs_file_write(svg_path, svg, strlen(svg), fault)
               : gs_fault_set(fault, "Graphviz could not lay out the words\n  Try a smaller --limit.");
}

static int get_exit_status(const json_t *result, gs_fault *fault) {
    if (count_entries(result, "differences") || has_different_inputs(result))
        return GS_EXIT_DISAGREEMENT;
    if (count_entries(result, "not_established") == 0)
        return GS_EXIT_SUCCESS;
    gs_fault_set(
        fault,
        "no difference is established: a model has the verdict %s, and they differ only on words that "
        "its run is not known to have tested\n"
        "  Run the words above, or test a target against the other model:  greystate test TARGET MODEL",
        has_verdict(result, "incomplete") ? "incomplete" : "tested");
    return GS_EXIT_ERROR;
}

static int execute_diff_command(const gs_arguments *arguments, gs_fault *fault) {
    if (arguments->count != 2) {
        gs_fault_set(fault,
                     "diff takes two models\n  For example:  greystate diff old/model.dot new/model.dot");
        return GS_EXIT_ERROR;
    }
    gs_progress_start("comparing the models");
    json_auto_t *result = gs_compare_model_files(arguments->at[0], arguments->at[1], max_word_count, fault);
    if (!result || (svg_path && !write_difference_svg(result, arguments->at, fault)))
        return GS_EXIT_ERROR;
    gs_progress_stop();
    if (use_json) {
        json_dumpf(result, stdout, JSON_INDENT(1));
        putchar('\n');
    } else {
        print_result(result, arguments->at);
    }
    return get_exit_status(result, fault);
}

static const gs_command command = {
    .name = "diff",
    .usage = "MODEL MODEL [OPTION...]",
    .summary = "Show the shortest words on which two models differ",
    .examples = "greystate diff old/model.dot new/model.dot\n"
                "greystate diff old/model.dot new/model.dot --limit 10 --draw changes.svg",
    .option_groups = {options},
    .run = execute_diff_command,
};
GS_REGISTER_COMMAND(command);
