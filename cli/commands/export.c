/* greystate export: converts a model to another format. */
#include "base/file.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/model_loader.h"
#include "cli/option_choice.h"
#include "cli/page/graphviz.h"
#include "cli/terminal/progress.h"
#include "model/formats/model_file.h"
#include "model/minimize.h"
#include "model/moore.h"

#include <stdio.h>

enum { FORMAT_DOT, FORMAT_JSON, FORMAT_SVG, FORMAT_SMV };
enum { MAX_DRAWN_STATES = 150, MAX_DRAWN_EDGES = 700, LAYOUT_TIMEOUT_SECONDS = 5 };

static const char *format_name, *output_path;
static bool use_folding, use_minimization;

static const char *get_format_choice(size_t index, const char **summary) {
    static const char *const choices[][2] = {
        [FORMAT_DOT] = {"dot", "the dialect of the Automata Wiki"},
        [FORMAT_JSON] = {"json", "tables of names, next states and outputs"},
        [FORMAT_SVG] = {"svg", "a picture"},
        [FORMAT_SMV] = {"smv", "a module for NuSMV"},
        {},
    };
    *summary = choices[index][1];
    return choices[index][0];
}

static const gs_option options[] = {
    {"format", "FORMAT", GS_OPTION_STRING, &format_name,
     .help = "what to write; by default the ending of --output", .get_choice = get_format_choice},
    {"output", "FILE", GS_OPTION_STRING, &output_path, .help = "write here, not to standard output",
     .short_name = 'o'},
    {"minimize", nullptr, GS_OPTION_FLAG, &use_minimization, .help = "merge states that behave alike"},
    {"fold", nullptr, GS_OPTION_FLAG, &use_folding, .help = "in a picture, leave out rejections and sinks"},
    {},
};

static bool append_svg(const gs_mealy *model, GString *text, gs_fault *fault) {
    gs_graph_view_options view_options = {
        .use_folding = use_folding, .max_state_count = MAX_DRAWN_STATES, .max_edge_count = MAX_DRAWN_EDGES};
    g_autoptr(gs_graph_view) view = nullptr;
    g_autofree char *svg =
        gs_graphviz_render_model(model, view_options, LAYOUT_TIMEOUT_SECONDS, &view, fault);
    gs_progress_stop();
    if (!svg)
        return false;
    if (!view->is_complete)
        fputs("greystate: note: the model is too large to draw whole; dashed states have more transitions\n",
              stderr);
    g_string_append(text, svg);
    return true;
}

static bool select_format(size_t *format, gs_fault *fault) {
    g_autofree char *file_name = output_path ? g_path_get_basename(output_path) : nullptr;
    const char *extension = file_name ? strrchr(file_name, '.') : nullptr;
    if (!format_name && !extension)
        return gs_fault_set(fault, "export needs --format dot, json, svg or smv");
    return gs_option_find_choice("format", format_name ? format_name : extension + 1, get_format_choice,
                                 format, fault) &&
           (!use_folding || *format == FORMAT_SVG ||
            gs_fault_set(fault, "--fold is for pictures; use it with --format svg"));
}

static bool append_model(const gs_mealy *model, const gs_model_evidence *evidence, size_t format,
                         GString *text, gs_fault *fault) {
    if (format == FORMAT_DOT || format == FORMAT_JSON) {
        (format == FORMAT_DOT ? gs_model_file_write_dot : gs_model_file_write_json)(model, evidence, text);
        return true;
    }
    if (format == FORMAT_SMV)
        gs_mealy_write_smv(model, text);
    else if (!append_svg(model, text, fault))
        return false;
    if (!gs_model_evidence_is_exact(evidence))
        g_string_append_printf(text, format == FORMAT_SMV ? "-- %s %s\n" : "<!-- %s %s -->\n",
                               "The target may differ from this model, whose verdict is:",
                               gs_model_verdict_get_name(evidence->verdict));
    return true;
}

/* Returns NULL if model is exported as it is. A Moore machine or DFA is minimized by default, unless that
 * would lose a state's name or only renumber the states. */
static gs_mealy *minimize_model(const gs_mealy *model) {
    if (!use_minimization && (model->kind == GS_MEALY || model->state_names))
        return nullptr;
    g_autoptr(gs_mealy) minimal_model =
        model->kind == GS_MEALY ? gs_mealy_minimize(model) : gs_moore_minimize(model);
    gs_mealy_inherit_state_names(minimal_model, model);
    return use_minimization || minimal_model->state_count < model->state_count
               ? g_steal_pointer(&minimal_model)
               : nullptr;
}

static bool export_model(const gs_arguments *arguments, gs_fault *fault) {
    size_t format = FORMAT_DOT;
    if (arguments->count != 1)
        return gs_fault_set(
            fault, "export takes one model\n  For example:  greystate export run/model.dot --format svg");
    gs_progress_start("exporting the model");
    g_auto(gs_model_evidence) evidence = {};
    if (!select_format(&format, fault))
        return false;
    g_autoptr(gs_mealy) loaded_model = (format == FORMAT_SMV ? gs_cli_load_model : gs_cli_load_partial_model)(
        arguments->at[0], &evidence, fault);
    if (!loaded_model)
        return false;
    g_autoptr(gs_mealy) minimal_model = minimize_model(loaded_model);
    const gs_mealy *model = minimal_model ? minimal_model : loaded_model;
    g_autoptr(GString) text = g_string_new(nullptr);
    if (!append_model(model, &evidence, format, text, fault))
        return false;
    gs_progress_stop();
    if (output_path) {
        gs_cli_catch_interrupts(); /* a write is atomic, but has a temporary file */
        return gs_file_write(output_path, text->str, text->len, fault);
    }
    fwrite(text->str, 1, text->len, stdout);
    return true;
}

static int execute_export_command(const gs_arguments *arguments, gs_fault *fault) {
    return export_model(arguments, fault) ? GS_EXIT_SUCCESS : GS_EXIT_ERROR;
}

static const gs_command command = {
    .name = "export",
    .usage = "MODEL --format dot|json|svg|smv [OPTION...]",
    .summary = "Write a model as DOT, JSON, SVG or NuSMV",
    .examples = "greystate export run/model.dot --format json\n"
                "greystate export run/model.dot --fold -o model.svg",
    .option_groups = {options},
    .run = execute_export_command,
};
GS_REGISTER_COMMAND(command);
