#include "base/text.h"
#include "cli/corpus_job.h"
#include "cli/interrupt.h"
#include "cli/target_options.h"
#include "cli/terminal/format.h"
#include "cli/terminal/progress.h"
#include "corpus_tools/observer.h"
#include "corpus_tools/seeds.h"
#include "model/formats/formats.h"
#include "targets/backends/simulated_backend.h"

#include <stdio.h>

static const char *output_directory, *encoding_name;
static bool use_transition_cover;

static const gs_option options[] = {
    {"output", "DIR", GS_OPTION_STRING, &output_directory,
     .help = "the new directory for seeds/, findings/ and inputs.dict", .short_name = 'o'},
    {"encoding", "NAME", GS_OPTION_STRING, &encoding_name, .get_choice = gs_encoding_get_name,
     .help = "the encoding to write (default: fuzz)"},
    {"transitions", nullptr, GS_OPTION_FLAG, &use_transition_cover,
     .help = "write a word for every transition, and not only for every state"},
    {},
};

static bool check_no_discovered_inputs(const gs_names *names, gs_fault *fault) {
    for (gs_symbol input = 0; input < gs_names_get_count(names); input++) {
        const char *name = gs_names_get(names, input);
        if (gs_is_discovered_input_name(names, name))
            return gs_fault_set(
                fault,
                "the model's input \"%s\" looks like a discovered message, which only its target can "
                "encode\n  Name the target first:  greystate corpus export TARGET MODEL -o DIR",
                name);
    }
    return true;
}

/* Without a TARGET argument, opens a simulation of the model as the target. */
static gs_target *open_target(gs_arguments arguments, const gs_mealy *model, gs_encoding encoding,
                              gs_fault *fault) {
    if (arguments.count == 2) {
        gs_target_spec spec;
        return gs_cli_parse_target(&arguments, &spec, fault) ? gs_cli_open_interruptible_target(&spec, fault)
                                                             : nullptr;
    }
    return encoding != GS_ENCODING_FUZZ || check_no_discovered_inputs(model->input_names, fault)
               ? gs_simulated_target_open(model, fault)
               : nullptr;
}

static void print_export_summary(const gs_seed_export *export, bool has_target) {
    g_autofree char *printable_directory = gs_text_make_printable(output_directory);
    g_autofree char *seed_count_text = gs_format_count((double)export->seed_count);
    g_autofree char *finding_count_text = gs_format_count((double)export->finding_count);
    printf("seeds        %s, in %s/seeds\ndictionary   %s/inputs.dict\n", seed_count_text,
           printable_directory, printable_directory);
    if (export->finding_count)
        printf("findings     %s, in %s/findings\n", finding_count_text, printable_directory);
    if (!has_target && export->encoding == GS_ENCODING_FUZZ)
        puts("Inputs are numbered in the model's order. If the model was not learned from the target as it "
             "now\n"
             "stands, name the target first:  greystate corpus export TARGET MODEL -o DIR");
}

static int execute_corpus_export_command(const gs_arguments *arguments, gs_fault *fault) {
    gs_seed_export export = {.use_transition_cover = use_transition_cover};
    if (arguments->count != 1 && arguments->count != 2)
        gs_fault_set(fault, "give one model, or a target and its model");
    if (gs_fault_is_set(fault) || !gs_corpus_require_output_directory(output_directory, fault) ||
        !gs_encoding_find(encoding_name, &export.encoding, fault))
        return GS_EXIT_ERROR;
    export.encoding = gs_encoding_resolve_default(export.encoding);
    gs_progress_start("exporting seeds");
    g_autoptr(gs_mealy) loaded_model = gs_mealy_load(arguments->at[arguments->count - 1], fault);
    g_autoptr(gs_target) target =
        loaded_model ? open_target(*arguments, loaded_model, export.encoding, fault) : nullptr;
    g_autoptr(gs_mealy) model = target ? gs_mealy_adapt_to_target(loaded_model, target, fault) : nullptr;
    if (!model)
        return GS_EXIT_ERROR;
    export.model = model;
    export.alphabet = target->alphabet;
    export.monitor = (gs_corpus_monitor){gs_cli_catch_interrupts(), gs_progress_set_count};
    if (!gs_corpus_export(&export, output_directory, fault))
        return GS_EXIT_ERROR;
    gs_progress_stop();
    print_export_summary(&export, arguments->count == 2);
    return GS_EXIT_SUCCESS;
}

static const gs_command command = {
    .name = "corpus export",
    .usage = "[TARGET] MODEL -o DIR [--encoding NAME] [--transitions]",
    .summary = "Write a model as seeds and a dictionary for any fuzzer",
    .examples = "greystate corpus export server.c run/model.dot -o start/\n"
                "greystate corpus export model.dot -o traces/ --encoding text --transitions",
    .option_groups = {options},
    .run = execute_corpus_export_command,
};
GS_REGISTER_COMMAND(command);
