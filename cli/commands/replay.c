#include "corpus_tools/replay.h"
#include "cli/corpus_job.h"
#include "cli/finding_text.h"
#include "cli/target_options.h"
#include "cli/terminal/format.h"
#include "cli/terminal/progress.h"

#include <stdio.h>

enum { WORD_WIDTH = 400 }; /* characters printed per word; --json does not truncate */

static const char *model_path;
static bool fail_on_finding, use_json;

static const gs_option options[] = {
    {"model", "MODEL", GS_OPTION_STRING, &model_path,
     .help = "compare every step with this model, and exit with status 1 if one disagrees"},
    {"fail-on-finding", nullptr, GS_OPTION_FLAG, &fail_on_finding,
     .help = "exit with status 1 if an entry ends in a finding"},
    {"json", nullptr, GS_OPTION_FLAG, &use_json, .help = "print the result as JSON"},
    {},
};

static void print_count(const char *title, double count) {
    g_autofree char *text = gs_format_count(count);
    printf("%-12s %s\n", title, text);
}

/* If uninstrumented_objects is not NULL, the total omits their code, so a percentage would mislead. */
static void print_coverage(const json_t *report, const char *key, const char *uninstrumented_objects) {
    const json_t *coverage = json_object_get(report, key);
    if (!coverage)
        return;
    double covered = gs_json_get_number(coverage, "covered"), total = gs_json_get_number(coverage, "total");
    g_autofree char *covered_text = gs_format_count(covered);
    g_autofree char *total_text = gs_format_count(total);
    printf("%-12s %s of %s covered", key, covered_text, total_text);
    if (uninstrumented_objects)
        printf(" in the instrumented code; no coverage of %s\n", uninstrumented_objects);
    else
        printf(" (%.1f%%)\n", 100 * covered / MAX(total, 1));
}

static void print_witness(const json_t *witness) {
    g_autofree char *word = gs_format_word(json_object_get(witness, "inputs"), WORD_WIDTH);
    g_autofree char *file = gs_format_string_field(witness, "file");
    g_autofree char *other_count_text = gs_format_count(gs_json_get_number(witness, "entries") - 1);
    printf("    inputs  %s\n", word);
    if (!*file)
        return;
    printf("    file    %s", file);
    printf(strcmp(other_count_text, "0") != 0 ? " and %s more\n" : "\n", other_count_text);
}

static void print_findings(const json_t *findings) {
    print_count("findings", (double)json_array_size(findings));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        g_autofree char *label = gs_format_string_field(json_array_get(findings, i), "label");
        printf("  %s\n", label);
        print_witness(json_array_get(findings, i));
        gs_print_finding_details(stdout, json_array_get(findings, i));
    }
}

/* source_key is "model" or "trace". */
static void print_disagreement_list(const json_t *disagreements, const char *source_key) {
    for (size_t i = 0; i < json_array_size(disagreements); i++) {
        g_autofree char *expected_output =
            gs_format_string_field(json_array_get(disagreements, i), source_key);
        g_autofree char *target_output = gs_format_string_field(json_array_get(disagreements, i), "target");
        printf("  the target gives  %s  where the %s has  %s\n", target_output, source_key, expected_output);
        print_witness(json_array_get(disagreements, i));
    }
}

static void print_disagreements(const json_t *report) {
    const json_t *disagreements = json_object_get(report, "disagreements");
    g_autofree char *beyond_model_text = gs_format_count(gs_json_get_number(report, "beyond_model"));
    g_autofree char *disagreement_count_text =
        gs_format_count_with_noun((double)json_array_size(disagreements), "disagreement");
    printf("model        %s", disagreement_count_text);
    printf(strcmp(beyond_model_text, "0") != 0 ? "; entries compared only up to a mutated message: %s\n"
                                               : "\n",
           beyond_model_text);
    print_disagreement_list(disagreements, "model");
    double unjudged_step_count = gs_json_get_number(report, "unjudged_steps");
    g_autofree char *unjudged_text = gs_format_count_with_noun(unjudged_step_count, "step");
    if (unjudged_step_count > 0)
        printf("not judged   %s, at or after a transition that the model does not have\n", unjudged_text);
}

static void print_trace_disagreements(const json_t *disagreements) {
    g_autofree char *count_text =
        gs_format_count_with_noun((double)json_array_size(disagreements), "disagreement");
    if (json_array_size(disagreements))
        printf("traces       %s\n", count_text);
    print_disagreement_list(disagreements, "trace");
}

static void print_report(const gs_corpus_job *job, const json_t *report) {
    print_count("entries", gs_json_get_number(report, "entries"));
    gs_corpus_job_print_skipped(job);
    print_count("steps", gs_json_get_number(report, "steps"));
    g_autofree char *uninstrumented_objects =
        job->manifest ? gs_manifest_format_uninstrumented_objects(job->manifest) : nullptr;
    print_coverage(report, "edges", uninstrumented_objects);
    print_coverage(report, "states", nullptr);
    print_coverage(report, "transitions", nullptr);
    print_findings(json_object_get(report, "findings"));
    gs_corpus_job_print_assumed_timeouts(gs_json_get_number(report, "assumed_timeouts"));
    print_trace_disagreements(json_object_get(report, "trace_disagreements"));
    if (job->model)
        print_disagreements(report);
    if (json_array_size(json_object_get(report, "disagreements")) &&
        !gs_model_evidence_is_exact(&job->evidence))
        printf(
            "The model's verdict is %s, so a disagreement may be an error of the model, and no change in the "
            "target.\n",
            gs_model_verdict_get_name(job->evidence.verdict));
    if (json_is_false(json_object_get(report, "complete")))
        puts("The replay ended early: this covers only a part of the corpus.");
}

static int execute_replay_command(const gs_arguments *arguments, gs_fault *fault) {
    g_autoptr(gs_corpus_job) job = gs_corpus_job_open(arguments, model_path, fault);
    if (!job)
        return GS_EXIT_ERROR;
    gs_progress_start("replaying entries");
    json_auto_t *report = gs_corpus_replay(&job->stream, &job->observer, job->symbolizer, fault);
    gs_progress_stop();
    if (job->evidence.verdict != GS_MODEL_NO_VERDICT)
        json_object_set_new(report, "model_verdict",
                            json_string(gs_model_verdict_get_name(job->evidence.verdict)));
    if (job->manifest)
        json_object_set_new(json_object_get(report, "edges"), "uninstrumented",
                            gs_manifest_serialize_names(job->manifest->uninstrumented_objects));
    if (use_json) {
        json_dumpf(report, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        putchar('\n');
    } else {
        print_report(job, report);
    }
    bool has_failed = json_array_size(json_object_get(report, "disagreements")) ||
                      json_array_size(json_object_get(report, "trace_disagreements")) ||
                      (fail_on_finding && json_array_size(json_object_get(report, "findings")));
    return gs_fault_is_set(fault) ? GS_EXIT_ERROR : has_failed ? GS_EXIT_DISAGREEMENT : GS_EXIT_SUCCESS;
}

static const gs_command command = {
    .name = "replay",
    .usage = "TARGET CORPUS... [--model MODEL] [--encoding NAME] [--fail-on-finding] [--json]",
    .summary = "Run a corpus, and report its findings, its coverage and where a model disagrees",
    .examples = "greystate replay server.c out/\n"
                "greystate replay server.c corpus/ --model model.dot --fail-on-finding\n"
                "greystate replay Problem12.c traces/ --encoding text --json",
    .option_groups = {options, gs_corpus_options, gs_target_options},
    .run = execute_replay_command,
};
GS_REGISTER_COMMAND(command);
