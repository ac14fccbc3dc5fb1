#include "base/text.h"
#include "cli/corpus_job.h"
#include "cli/target_options.h"
#include "cli/terminal/format.h"
#include "cli/terminal/progress.h"
#include "corpus_tools/output_directory.h"
#include "corpus_tools/reduce.h"

#include <stdio.h>

static const char *output_directory, *model_path;

static const gs_option options[] = {
    {"output", "DIR", GS_OPTION_STRING, &output_directory,
     .help = "the new directory for the entries that stay", .short_name = 'o'},
    {"model", "MODEL", GS_OPTION_STRING, &model_path,
     .help = "also keep every transition of this model that the corpus takes, and every disagreement"},
    {},
};

/* Without --model, a .dot target is also used as the model: it has transitions to cover, but no code. */
static const char *select_model_path(const gs_arguments *arguments) {
    const char *first_argument = arguments->count > 1 ? arguments->at[0] : "";
    return !model_path && g_str_has_suffix(first_argument, ".dot") ? first_argument : model_path;
}

static int execute_corpus_minimize_command(const gs_arguments *arguments, gs_fault *fault) {
    if (!gs_corpus_require_output_directory(output_directory, fault))
        return GS_EXIT_ERROR;
    g_autoptr(gs_corpus_job) job = gs_corpus_job_open(arguments, select_model_path(arguments), fault);
    gs_progress_start("minimizing the corpus");
    g_auto(gs_output_directory) directory = {.path = output_directory};
    gs_reduction_counts counts = {};
    if (!job || !gs_output_directory_open(&directory, &job->stream, fault) ||
        !gs_corpus_reduce(&job->stream, &job->observer, output_directory, &counts, fault))
        return GS_EXIT_ERROR;
    gs_output_directory_commit(&directory);
    gs_progress_stop();
    g_autofree char *entry_count_text = gs_format_count((double)job->stream.counts.entry_count);
    g_autofree char *kept_count_text = gs_format_count((double)counts.kept_count);
    g_autofree char *printable_directory = gs_text_make_printable(output_directory);
    printf("entries      %s\n", entry_count_text);
    gs_corpus_job_print_skipped(job);
    gs_corpus_job_print_assumed_timeouts((double)counts.assumed_timeout_count);
    printf("kept         %s, in %s\n", kept_count_text, printable_directory);
    return GS_EXIT_SUCCESS;
}

static const gs_command command = {
    .name = "corpus minimize",
    .usage = "TARGET CORPUS... -o DIR [--model MODEL] [--encoding NAME]",
    .summary = "Copy the few entries that keep a corpus's coverage, transitions and findings",
    .examples = "greystate corpus minimize server.c out/ -o regression/ --model run/model.dot",
    .option_groups = {options, gs_corpus_options, gs_target_options},
    .run = execute_corpus_minimize_command,
};
GS_REGISTER_COMMAND(command);
