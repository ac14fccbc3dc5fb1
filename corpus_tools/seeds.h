/* Exporting a model as a corpus. */
#ifndef GS_CORPUS_TOOLS_SEEDS_H
#define GS_CORPUS_TOOLS_SEEDS_H

#include "corpus_tools/encoding.h"
#include "corpus_tools/monitor.h"
#include "model/mealy.h"

enum {
    GS_MAX_EXPORTED_FILE_COUNT = 1 << 22,
    GS_MAX_EXPORTED_INPUT_COUNT = 1 << 30, /* in all files together */
};

/* The model's inputs are the alphabet's. */
typedef struct gs_seed_export {
    const gs_mealy *model;
    const gs_alphabet *alphabet;
    gs_encoding encoding;
    gs_corpus_monitor monitor;
    bool use_transition_cover;        /* one word per transition, instead of per state and finding label */
    size_t seed_count, finding_count; /* files written */
} gs_seed_export;

/* Creates output_directory, with seeds/, inputs.dict and findings/. Words that end in a finding are stored
 * separately, because a fuzzer stops at a seed that crashes. Leaves no files if it fails or is cancelled. */
bool gs_corpus_export(gs_seed_export *export, const char *output_directory, gs_fault *fault);

#endif
