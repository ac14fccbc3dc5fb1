/* Setup shared by the commands that take TARGET CORPUS... */
#ifndef GS_CLI_CORPUS_JOB_H
#define GS_CLI_CORPUS_JOB_H

#include "cli/command.h"
#include "corpus_tools/observer.h"
#include "corpus_tools/stream.h"
#include "model/evidence.h"
#include "targets/build/manifest.h"
#include "targets/build/symbolizer.h"

/* --encoding. */
extern const gs_option gs_corpus_options[];

typedef struct gs_corpus_job {
    gs_target *target;
    gs_mealy *model;            /* may be NULL */
    gs_model_evidence evidence; /* of the model */
    gs_symbolizer *symbolizer;  /* NULL unless the target is built */
    gs_manifest *manifest;      /* likewise */
    gs_observer observer;
    gs_corpus_stream stream;
} gs_corpus_job;

/* Opens the target, with edge counters and sanitizers if available, loads the model unless model_path is
 * NULL, and validates the corpora. */
gs_corpus_job *gs_corpus_job_open(const gs_arguments *arguments, const char *model_path, gs_fault *fault);
void gs_corpus_job_close(gs_corpus_job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gs_corpus_job, gs_corpus_job_close)

/* Prints the counts of skipped files and tokens on one line, unless all are 0. */
void gs_corpus_job_print_skipped(const gs_corpus_job *job);
/* Prints how many entries were ended before the full timeout, unless none was. */
void gs_corpus_job_print_assumed_timeouts(double entry_count);
/* Fails if output_directory, the value of -o, is NULL. */
bool gs_corpus_require_output_directory(const char *output_directory, gs_fault *fault);

#endif
