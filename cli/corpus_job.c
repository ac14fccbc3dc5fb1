#include "cli/corpus_job.h"

#include "cli/model_loader.h"
#include "cli/target_options.h"
#include "cli/terminal/format.h"
#include "cli/terminal/progress.h"

#include <stdio.h>

static const char *encoding_name;

const gs_option gs_corpus_options[] = {
    {"encoding", "NAME", GS_OPTION_STRING, &encoding_name, .get_choice = gs_encoding_get_name,
     .help = "how the corpus's files spell a word; not needed for the inputs of our own fuzzers"},
    {},
};

gs_corpus_job *gs_corpus_job_open(const gs_arguments *arguments, const char *model_path, gs_fault *fault) {
    g_autoptr(gs_corpus_job) job = g_new0(gs_corpus_job, 1);
    gs_arguments corpora = *arguments;
    gs_target_spec spec;
    gs_progress_start("opening the target and the corpus");
    if (!gs_encoding_find(encoding_name, &job->stream.encoding, fault) ||
        !gs_cli_parse_target(&corpora, &spec, fault))
        return nullptr;
    if (corpora.count == 0) {
        gs_fault_set(fault,
                     "no corpus is named\n  After the target, give the output directory of afl-fuzz, a "
                     "directory of inputs, or single files.");
        return nullptr;
    }
    spec.use_coverage_build = spec.use_sanitizer_build = true;
    g_autoptr(gs_mealy) model =
        model_path ? gs_cli_load_partial_model(model_path, &job->evidence, fault) : nullptr;
    job->target = model || !model_path ? gs_cli_open_interruptible_target(&spec, fault) : nullptr;
    if (job->target && model)
        job->model = gs_mealy_adapt_partial_to_target(model, job->target, fault);
    if (!job->target || (model && !job->model))
        return nullptr;
    job->symbolizer = gs_cli_create_symbolizer(&spec);
    if (job->symbolizer && !(job->manifest = gs_manifest_read(spec.path, fault)))
        return nullptr;
    job->observer =
        (gs_observer){.target = job->target, .model = job->model, .may_assume_timeouts = spec.timeout_s == 0};
    job->stream.monitor = (gs_corpus_monitor){spec.monitor.cancellation, gs_progress_set_count};
    job->stream.paths = (const char *const *)corpora.at;
    job->stream.path_count = (size_t)corpora.count;
    job->stream.alphabet = job->target->alphabet;
    return gs_corpus_stream_check_paths(&job->stream, fault) ? g_steal_pointer(&job) : nullptr;
}

void gs_corpus_job_close(gs_corpus_job *job) {
    gs_observer_free(&job->observer);
    gs_manifest_destroy(job->manifest);
    gs_symbolizer_destroy(job->symbolizer);
    gs_model_evidence_clear(&job->evidence);
    gs_mealy_destroy(job->model);
    gs_target_destroy(job->target);
    g_free(job);
}

void gs_corpus_job_print_skipped(const gs_corpus_job *job) {
    const gs_corpus_counts *counts = &job->stream.counts;
    const struct {
        uint64_t count;
        const char *noun;
    } skip_reasons[] = {
        {counts->file_counts[GS_FILE_EMPTY], "empty file"},
        {counts->file_counts[GS_FILE_UNREADABLE], "unreadable file"},
        {counts->file_counts[GS_FILE_OVERSIZED], "oversized file"},
        {counts->unknown_token_count, "unknown token"},
    };
    g_autoptr(GString) line = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(skip_reasons); i++) {
        g_autofree char *count_text =
            gs_format_count_with_noun((double)skip_reasons[i].count, skip_reasons[i].noun);
        if (skip_reasons[i].count)
            g_string_append_printf(line, line->len ? ", %s" : "%s", count_text);
    }
    if (counts->file_counts[GS_FILE_OVERSIZED])
        g_string_append_printf(line, " (a file may have %d MiB)", GS_MAX_ENTRY_BYTES >> 20);
    if (line->len)
        printf("skipped      %s\n", line->str);
}

void gs_corpus_job_print_assumed_timeouts(double entry_count) {
    g_autofree char *count_text = gs_format_count_with_noun(entry_count, "file");
    if (entry_count > 0)
        printf("unfinished   %s, ended early at a step that resembles a hang; with --timeout, none is\n",
               count_text);
}

bool gs_corpus_require_output_directory(const char *output_directory, gs_fault *fault) {
    return output_directory || gs_fault_set(fault, "no output directory is named: add -o DIR");
}
