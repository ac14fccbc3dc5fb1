/* greystate check: LTL properties of a model. */
#include "cli/interrupt.h"
#include "cli/ltl_options.h"
#include "cli/model_loader.h"
#include "cli/rers_answers.h"
#include "cli/terminal/progress.h"
#include "model/minimize.h"

#include <stdio.h>

static bool use_json;

static const gs_option options[] = {
    {"json", nullptr, GS_OPTION_FLAG, &use_json, .help = "print the answers as JSON"},
    {},
};

/* Prints the RERS reachability answers. A model can show that an error is reachable, but never that it is
 * unreachable. */
static void print_reachable_errors(const gs_mealy *model) {
    json_auto_t *report = json_pack("{s[]}", "findings");
    g_autofree bool *is_listed = g_new0(bool, gs_names_get_count(model->output_names));
    for (size_t i = 0; i < model->edges.count; i++) {
        gs_symbol output = model->edges.at[i].output;
        if (!is_listed[output])
            json_array_append_new(json_object_get(report, "findings"),
                                  json_pack("{ss}", "label", gs_names_get(model->output_names, output)));
        is_listed[output] = true;
    }
    gs_rers_print_answers(GS_RERS_REACHABILITY, report);
}

/* Removes the keys that tell an answer about the model from one about its target. */
static void remove_target_evidence(json_t *results) {
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_object_del(json_array_get(results, i), "proved");
        json_object_del(json_array_get(results, i), "confirmed");
    }
}

static bool has_violation(const json_t *results) {
    for (size_t i = 0; i < json_array_size(results); i++)
        if (json_is_false(json_object_get(json_array_get(results, i), "holds")))
            return true;
    return false;
}

static int check_properties(const gs_mealy *model, const gs_model_evidence *evidence, gs_ltl *ltl,
                            gs_rers_track track, gs_fault *fault) {
    gs_ltl_summary result_counts;
    gs_progress_start("checking the properties");
    json_t *results =
        gs_ltl_check_final_model(ltl, model, nullptr, gs_cli_catch_interrupts(), false, &result_counts);
    gs_progress_stop();
    const char *verdict = gs_model_verdict_get_name(evidence->verdict);
    json_auto_t *report = json_pack("{si so ss*}", "format", 1, "properties", results, "verdict", verdict);
    if (gs_model_evidence_is_exact(evidence) || track == GS_RERS_LTL)
        remove_target_evidence(results);
    if (track == GS_RERS_LTL) {
        gs_rers_print_answers(track, report);
    } else if (use_json) {
        json_dumpf(report, stdout, JSON_INDENT(1));
        putchar('\n');
    } else {
        gs_cli_print_ltl_results(results);
    }
    fflush(stdout);
    gs_cli_warn_unused_outputs(results);
    if (!gs_model_evidence_is_exact(evidence))
        fprintf(stderr, "greystate: note: the model's verdict is %s, so its target may have other answers\n",
                verdict);
    if (result_counts.undecided_count == 0)
        return has_violation(results) ? GS_EXIT_DISAGREEMENT : GS_EXIT_SUCCESS;
    gs_fault_set(
        fault,
        "%zu of the properties were not checked: their product with the model has over %" G_GUINT64_FORMAT
        " transitions\n  Split them into smaller formulas.",
        result_counts.undecided_count, GS_MAX_PRODUCT_ARC_COUNT);
    return GS_EXIT_ERROR;
}

static int execute_check_command(const gs_arguments *arguments, gs_fault *fault) {
    gs_rers_track track = GS_RERS_NONE;
    if (arguments->count != 1)
        gs_fault_set(
            fault,
            "check takes one model\n  For example:  greystate check run/model.dot --ltl properties.ltl");
    else if (gs_cli_get_rers_track(&track, fault) && track != GS_RERS_NONE && use_json)
        gs_fault_set(fault, "--json and --rers each choose the output; give one of them");
    gs_progress_start("loading the model and the properties");
    g_auto(gs_model_evidence) evidence = {};
    g_autoptr(gs_mealy) loaded_model =
        gs_fault_is_set(fault) ? nullptr : gs_cli_load_model(arguments->at[0], &evidence, fault);
    g_autoptr(gs_ltl) ltl = nullptr;
    if (!loaded_model || !gs_cli_load_ltl(loaded_model->input_names, nullptr, &ltl, fault))
        return GS_EXIT_ERROR;
    g_autoptr(gs_mealy) model = gs_mealy_minimize(loaded_model);
    if (track == GS_RERS_REACHABILITY) {
        gs_progress_stop();
        print_reachable_errors(model);
        return GS_EXIT_SUCCESS;
    }
    if (ltl)
        return check_properties(model, &evidence, ltl, track, fault);
    gs_fault_set(fault,
                 "check needs --ltl FILE, with one formula a line, such as: G !out(\"crash:SIGSEGV\")");
    return GS_EXIT_ERROR;
}

static const gs_command command = {
    .name = "check",
    .usage = "MODEL --ltl FILE [OPTION...]",
    .summary = "Check LTL properties on a model",
    .examples = "greystate check run/model.dot --ltl properties.ltl\n"
                "greystate check run/model.dot --ltl Problem1.txt --mapping Problem1.mapping --rers ltl",
    .option_groups = {gs_ltl_options, options, gs_rers_options},
    .run = execute_check_command,
};
GS_REGISTER_COMMAND(command);
